let
    Sales = Parquet.Document(File.Contents("sales.parquet")),
    Grouped = Table.Group(Sales, {"day", "product"}, {
        {"orders", each Table.RowCount(_), Int64.Type},
        {"units", each List.Sum([quantity]), type nullable number},
        {"dearest", each List.Max([price]), type nullable number}
    })
in
    Grouped
