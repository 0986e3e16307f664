section Section1;

shared Year = 2024 meta [IsParameterQuery = true, IsParameterQueryRequired = false, Type = type number];
shared Months = 12 meta [IsParameterQuery = true, IsParameterQueryRequired = false, Type = type number];

[DataDestinations = {[
    Definition = [Kind = "Reference", QueryName = "fares_DataDestination", IsNewTarget = true],
    Settings = [Kind = "Automatic", TypeSettings = [Kind = "Table"]]
]}]
shared fares = let
    Columns = {
        {"VendorID", Int64.Type},
        {"tpep_pickup_datetime", type datetime},
        {"tpep_dropoff_datetime", type datetime},
        {"passenger_count", Int64.Type},
        {"trip_distance", type number},
        {"RatecodeID", Int64.Type},
        {"PULocationID", Int64.Type},
        {"DOLocationID", Int64.Type},
        {"payment_type", Int64.Type},
        {"fare_amount", type number},
        {"tip_amount", type number},
        {"total_amount", type number}
    },
    ReadMonth = (month as number) as table => let
        Path = "trip-data/yellow_tripdata_" & Date.ToText(#date(Year, month, 1), "yyyy-MM") & ".parquet",
        File = Parquet.Document(Web.Contents("https://d37ci6vzurychx.cloudfront.net", [RelativePath = Path])),
        Chosen = Table.SelectColumns(File, List.Transform(Columns, each _{0}), MissingField.UseNull),
        WithYear = Table.AddColumn(Chosen, "year", each Year, Int64.Type)
    in
        Table.AddColumn(WithYear, "month", each month, Int64.Type),
    Combined = Table.Combine(List.Transform({1..Months}, ReadMonth)),
    Typed = Table.TransformColumnTypes(Combined, Columns),
    Labelled = Table.AddColumn(Typed, "loaded_by", each "refresh_trips", type text),
    Stamped = Table.AddColumn(Labelled, "loaded_at", each DateTime.LocalNow(), type datetime)
in
    Stamped;

shared fares_DataDestination = let
    Workspace = Lakehouse.Contents(){[workspaceId = "00000000-0000-0000-0000-000000000000"]}[Data],
    Taxi = Workspace{[lakehouseId = "a6bbb62f-363a-4cc9-82d1-fc1618653153"]}[Data]
in
    Taxi{[Id = "fares", ItemKind = "Table"]}?[Data]?;
