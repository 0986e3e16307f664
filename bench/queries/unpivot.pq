let
    Sales = Parquet.Document(File.Contents("sales.parquet")),
    Chosen = Table.SelectColumns(Sales, {"id", "day", "quantity", "price"}),
    Typed = Table.TransformColumnTypes(Chosen, {{"quantity", type number}}),
    Unpivoted = Table.UnpivotOtherColumns(Typed, {"id", "day"}, "measure", "value"),
    Finished = Table.TransformColumnTypes(Unpivoted, {{"value", type number}})
in
    Finished
