let
    Source = Csv.Document(File.Contents("sales.csv"), [Delimiter = ",", Encoding = 65001, QuoteStyle = QuoteStyle.Csv]),
    Headed = Table.PromoteHeaders(Source, [PromoteAllScalars = true]),
    Typed = Table.TransformColumnTypes(Headed, {
        {"id", Int64.Type}, {"day", type date}, {"customer", Int64.Type}, {"product", type text},
        {"region", type text}, {"quantity", Int64.Type}, {"price", type number}
    }),
    Tidied = Table.TransformColumns(Typed, {{"product", Text.Trim, type text}, {"region", Text.Upper, type text}}),
    Kept = Table.SelectRows(Tidied, each [quantity] <> null and [quantity] > 0),
    Priced = Table.AddColumn(Kept, "amount", each [quantity] * [price], type number)
in
    Priced
