let
    Sales = Table.SelectColumns(Parquet.Document(File.Contents("sales.parquet")), {"id", "customer"}),
    Halve = (number) => if number > 150000 then @Halve(number / 2) else number,
    Halved = Table.AddColumn(Sales, "halved", each Halve([customer]), type number)
in
    Halved
