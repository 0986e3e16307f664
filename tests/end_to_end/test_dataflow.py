"""Refreshing dataflows and files of M."""

import datetime as dt
from decimal import Decimal

import pytest

from tests.support.dataflows import manual, parameter
from tests.support.definitions import activity, expression, fabric_item, write_json
from tests.support.pipelines import configure, declare, last, run_pipeline
from tests.support.tables import files_below

TWO_ROWS = '#table(type table [id = Int64.Type, name = text], {{1, "a"}, {2, null}})'
ROWS = [{"id": 1, "name": "a"}, {"id": 2, "name": None}]


def test_automatic_settings_replace_the_rows_and_the_columns(flow):
    flow.save(flow.query("t", TWO_ROWS))
    attempt = last(flow.run(), "flow")
    assert attempt["output"]["rowsCopied"] == 2
    assert attempt["details"]["queries"][0]["destination"] == "Lake.t"
    assert flow.rows("t", "id") == ROWS
    columns = "price = Currency.Type, day = date, ok = logical, small = Int16.Type"
    flow.save(
        flow.query("t", f"#table(type table [{columns}], {{{{1.5, #date(2024, 2, 29), true, 3}}}})")
    )
    flow.run()
    assert flow.rows("t") == [
        {"price": Decimal("1.5000"), "day": dt.date(2024, 2, 29), "ok": True, "small": 3}
    ]


def test_append_writes_only_the_mapped_columns(flow):
    flow.save(flow.query("t", TWO_ROWS, manual("Append", {"id": "key"})))
    flow.run()
    flow.run()
    assert [row["key"] for row in flow.rows("t", "key")] == [1, 1, 2, 2]
    assert list(flow.types("t")) == ["key"]


def test_a_fixed_schema_keeps_the_columns_and_refuses_new_ones(flow):
    flow.save(flow.query("t", TWO_ROWS, manual("Replace")))
    flow.run()
    flow.save(flow.query("t", "#table(type table [id = number], {{7}})", manual("Replace")))
    flow.run()
    assert flow.rows("t") == [{"id": 7, "name": None}]
    flow.save(flow.query("t", "#table(type table [extra = number], {{7}})", manual("Replace")))
    assert "extra" in flow.error()
    assert flow.rows("t") == [{"id": 7, "name": None}]


@pytest.mark.parametrize(("method", "count"), [("Replace", 2), ("Append", 4)])
def test_the_default_destination_names_a_table_after_each_query(flow, method, count):
    settings = (
        '[DefaultOutputDestinationSettings = [DestinationDefinition = [Kind = "Reference", '
        f'QueryName = "Default", IsNewTarget = true], UpdateMethod = [Kind = "{method}"]]]\n'
    )
    bound = "[BindToDefaultDestination = true] shared {} = helper;\n"
    members = [bound.format("a"), bound.format("b"), f"shared helper = {TWO_ROWS};\n"]
    flow.save(*members, f"shared Default = {flow.lake};", attributes=settings)
    flow.run()
    flow.run()
    assert sorted(table.name for table in (flow.data / "Tables").iterdir()) == ["a", "b"]
    assert len(flow.rows("a")) == len(flow.rows("b")) == count


def test_a_file_destination_follows_its_configuration(flow):
    settings = (
        '[Kind = "Automatic", TypeSettings = [Kind = "File", TransformationQueryName = "how"]]'
    )
    target = flow.lake + '{[Id = "Files", ItemKind = "Folder"]}[Data]{[Name = "t.csv"]}?[Content]?'
    flow.save(
        flow.query("t", '#table({"id", "name"}, {{1, "é;"}, {2.5, null}})', settings, target),
        'shared how = Csv.OutputConfiguration([Encoding = 1252, Delimiter = ";"]);',
    )
    flow.run()
    flow.run()
    lines = (flow.data / "Files/t.csv").read_text("cp1252").splitlines()
    assert lines == ["id;name", '1;"é;"', "2.5;"]


def test_a_database_destination_is_created_appended_to_and_replaced(flow, postgres):
    warehouse = fabric_item(flow.weft.folder, "Store", "Warehouse")
    configure(flow.weft, connections={warehouse: postgres.binding})
    target = (
        'Fabric.Warehouse(null){[workspaceId = "w"]}[Data]'
        f'{{[warehouseId = "{warehouse}"]}}[Data]'
        '{[Schema = "public", Item = "t"]}?[Data]?'
    )
    for method, count in [("Append", 2), ("Append", 4), ("Replace", 2)]:
        flow.save(flow.query("t", TWO_ROWS, manual(method), target))
        flow.run()
        assert len(postgres("SELECT id FROM t")) == count


def test_a_warehouse_destination_needs_no_binding(flow, warehouse):
    store = fabric_item(flow.weft.folder, "Store", "Warehouse")
    target = (
        f'Fabric.Warehouse(null){{[workspaceId = "w"]}}[Data]{{[warehouseId = "{store}"]}}[Data]'
        '{[Schema = "dbo", Item = "t"]}?[Data]?'
    )
    for method, count in [("Append", 2), ("Append", 4), ("Replace", 2)]:
        flow.save(flow.query("t", TWO_ROWS, manual(method), target))
        flow.run()
        assert warehouse("SELECT COUNT(id) FROM t", on="Store") == [(count,)]


def test_untyped_columns_go_by_their_values_and_nested_ones_are_left_out(flow):
    cells = '{null, 1, {1}, #duration(1, 2, 0, 0)}, {#date(2024, 1, 2), "x", {2}, null}'
    flow.save(flow.query("t", f'#table({{"day", "mixed", "items", "span"}}, {{{cells}}})'))
    warnings = flow.run()["warnings"]
    assert flow.rows("t", "mixed") == [
        {"day": None, "mixed": "1", "span": "1.02:00:00"},
        {"day": dt.date(2024, 1, 2), "mixed": "x", "span": None},
    ]
    assert len(warnings) == 4
    assert "'items' of 't' holds values of type list, so it is not written" in warnings[2]


@pytest.mark.parametrize("folding", ["always", "never"])
def test_an_error_in_a_cell_fails_the_write_and_says_where(flow, folding):
    flow.weft.environment["WEFT_FOLD"] = folding
    source = flow.weft.folder / "in.csv"
    query = """let
  Source = Csv.Document(File.Contents("in.csv")),
  Typed = Table.TransformColumnTypes(Source, {{"Column1", Int64.Type}})
in Typed"""
    flow.save(flow.query("t", query))
    source.write_text("1\n")
    flow.run()
    before = files_below(flow.data)
    source.write_text("1\n" * 4999 + "n/a\n2\n")
    message = flow.error()
    assert "flow.Dataflow/mashup.pq:5:11" in message
    for part in ["DataFormat.Error", "query 't'", "step 'Typed'", "row 5000", "'Column1'", "n/a"]:
        assert part in message
    assert files_below(flow.data) == before


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("{1}", manual("Append"), "type Table"),
        ("nope", manual("Append"), "The name 'nope'"),
        (TWO_ROWS, manual("Append", {"gone": "x"}), "The column 'gone'"),
        (TWO_ROWS, manual("Append", create=False), "Lake.second does not exist"),
        (TWO_ROWS, manual("Merge"), "update method 'Merge'"),
        ('#table({"a", "A"}, {})', manual("Append"), "both the columns 'a' and 'A'"),
        ("let f = (n) => 1 + @f(n) in f(1)", manual("Append"), "stack overflow"),
    ],
)
def test_a_fault_in_a_later_query_writes_nothing(flow, source, settings, message):
    flow.save(flow.query("first", TWO_ROWS), flow.query("second", source, settings))
    assert message in flow.error()
    assert not (flow.data / "Tables/first").exists()


def test_the_documents_locale_reads_its_text_but_not_its_parameters(flow):
    source = '#table(type table [a = number, b = number], {{Number.From("1.234,5"), Rate}})'
    members = [parameter("Rate", 1, "type number"), flow.query("t", source)]
    flow.save(*members, documentLocale="de-DE", parametric=True)
    flow.run("-p", "Rate=2.5")
    assert flow.rows("t") == [{"a": 1234.5, "b": 2.5}]


def test_parameters_are_typed_required_and_known(flow):
    source = "#table(type table [day = date, name = text], {{Day, Name}})"
    members = [parameter("Day", "null", "type date", True), parameter("Name", '"a"', '"Text"')]
    flow.save(*members, flow.query("t", source), parametric=True)
    assert "required parameter 'Day'" in flow.error()
    assert "parameter 'Day'" in flow.error("-p", "Day=soon")
    assert "no parameter named 'Nope'" in flow.weft.fails("run", "flow", "-p", "Nope=1", status=2)
    flow.run("-p", "Day=2024-03-01")
    assert flow.rows("t") == [{"day": dt.date(2024, 3, 1), "name": "a"}]
    flow.run("-p", "Day=2024-03-01", "-p", 'Name=@x" & y')
    assert flow.rows("t")[0]["name"] == '@x" & y'


def test_variables_come_from_the_library(flow):
    fabric_item(flow.weft.folder, "Settings", "VariableLibrary")
    variables = {"variables": [{"name": "Region", "type": "String", "value": "EU"}]}
    write_json(flow.weft.folder / "Settings.VariableLibrary/variables.json", variables)
    both = """{Variable.Value("$(/**/Settings/Region)"),
        Variable.ValueOrDefault("$(/**/Settings/No)", 1)}"""
    assert flow.weft.json("eval", "--lang", "m", both) == {"value": ["EU", 1]}


def test_a_pipeline_passes_parameters_and_explains_the_dataflow(flow):
    source = "#table(type table [n = Int64.Type], {{Count}})"
    flow.save(parameter("Count", 1, "Int64.Type"), flow.query("t", source), parametric=True)
    given = {"Count": {"value": expression("@pipeline().parameters.n"), "type": "Int64"}}
    refresh = activity("Refresh", "RefreshDataflow", {"dataflowId": flow.id, "parameters": given})
    run_pipeline(flow.weft, [refresh], parameters=declare(n=("int", 7)))
    assert flow.rows("t") == [{"n": 7}]
    (plan,) = flow.weft.json("explain", "main")["plans"]
    assert (plan["item"], plan["query"], plan["sink"]) == ("flow", "t", "Lake.t")


def test_a_rerun_does_not_repeat_an_append(flow):
    source = flow.weft.folder / "in.csv"
    source.write_text("x\n")
    typed = (
        'Table.TransformColumnTypes(Csv.Document(File.Contents("in.csv")), {"Column1", Int64.Type})'
    )
    flow.save(
        flow.query("first", TWO_ROWS, manual("Append")),
        flow.query("again", TWO_ROWS, manual("Append"), flow.table("first")),
        flow.query("second", typed, manual("Append")),
    )
    refresh = activity("Refresh", "RefreshDataflow", {"dataflowId": flow.id})
    record = run_pipeline(flow.weft, [refresh], status=1)
    source.write_text("1\n")
    flow.weft("rerun", record["runId"])
    assert (len(flow.rows("first")), len(flow.rows("second"))) == (4, 1)
    flow.weft("run", "main")
    assert len(flow.rows("first")) == 8


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_reads_the_same_however_it_was_saved(weft, encoding):
    text = 'let\r\n  Größe = "a\r\nb" // é\r\nin\r\n  #table({"x"}, {{Größe}})\r\n'
    (weft.folder / "q.pq").write_bytes(text.encode(encoding))
    assert last(weft.json("run", "q.pq"), "q.pq")["output"]["value"] == [{"x": "a\nb"}]


def test_a_plain_file_prints_its_table_and_takes_parameters(weft, tmp_path_factory):
    file = tmp_path_factory.mktemp("elsewhere") / "q.pq"
    file.write_text('let N = 1 meta [IsParameterQuery = true] in #table({"n"}, {{N + 1}})')
    assert "\n42\n(1 row)" in weft("run", file, "-p", "N=41").stdout.replace(" \n", "\n")
    file.write_text("let\n  a = 1 +\nin a")
    assert "q.pq:3:1" in weft.json("run", file, status=1)["error"]["message"]
    file.write_bytes('1 +\n"é"'.encode("cp1252"))
    assert "save it as UTF-8" in weft.json("run", file, status=1)["error"]["message"]


def test_a_dataflow_with_no_destination_is_evaluated_and_says_so(flow):
    hidden = {"queriesMetadata": {"unused": {"loadEnabled": False}}}
    flow.save(f"shared t = {TWO_ROWS};", 'shared unused = error "no";', **hidden)
    assert "nothing is written" in flow.run()["warnings"][0]
    flow.save('shared t = #table({"a"}, {{error "bad cell"}});')
    assert "bad cell" in flow.error()
