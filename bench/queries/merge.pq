let
    Sales = Parquet.Document(File.Contents("sales.parquet")),
    Customers = Parquet.Document(File.Contents("customers.parquet")),
    Merged = Table.NestedJoin(Sales, {"customer"}, Customers, {"customer"}, "found", JoinKind.LeftOuter),
    Expanded = Table.ExpandTableColumn(Merged, "found", {"name", "segment"})
in
    Expanded
