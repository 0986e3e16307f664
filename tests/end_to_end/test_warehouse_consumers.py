"""The embedded database behind activities, Power Query, scripts and `check`."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.definitions import activity, expression, fabric_item, factory_item
from tests.support.pipelines import configure, last, run_pipeline, write_files

DB = {"linkedServiceName": {"referenceName": "db", "type": "LinkedServiceReference"}}
TABLE = {"type": "AzureSqlTable", "externalReferences": {"connection": "db"}}
HOSTILE = "x'); DROP TABLE Marks; --"


def lookup(name, after=None, **source):
    properties = {"source": {"type": "AzureSqlSource", **source}, "datasetSettings": TABLE}
    return activity(name, "Lookup", properties, after)


def test_a_watermark_keeps_its_seventh_digit_and_text_stays_text(weft, warehouse):
    warehouse("""CREATE TABLE Marks (Name nvarchar(50), At datetime2, Bytes varbinary(9))
        INSERT Marks VALUES ('first', '9999-12-31 23:59:59.1234567', NULL)
        GO
        CREATE PROC Mark @Name nvarchar(50), @At datetime2, @Bytes varbinary(9) AS
        INSERT Marks VALUES (@Name, @At, @Bytes)
        GO
        CREATE PROC Marked @Name nvarchar(50) AS SELECT At, Bytes, 1 FROM Marks WHERE Name = @Name
        """)
    name = {"Name": {"type": "String", "value": HOSTILE}}
    parameters = {
        **name,
        "At": {"type": "DateTime", "value": expression("@activity('Old').output.firstRow.At")},
        "Bytes": {"type": "Byte[]", "value": "AP8="},
    }
    call = {"storedProcedureName": "[dbo].[Mark]", "storedProcedureParameters": parameters}
    reading = {"sqlReaderStoredProcedureName": "Marked", "storedProcedureParameters": name}
    activities = [
        lookup("Old", sqlReaderQuery="SELECT At FROM Marks"),
        activity("Set", "SqlServerStoredProcedure", call, {"Old": "Succeeded"}, **DB),
        lookup("New", {"Set": "Succeeded"}, **reading),
    ]
    row = last(run_pipeline(weft, activities), "New")["output"]["firstRow"]
    assert row["At"].startswith("9999-12-31T23:59:59.1234567")
    assert (row["Bytes"], row["Column1"]) == ("AP8=", 1)


def test_a_script_has_parameters_outputs_and_counts(weft, warehouse):
    parameters = [
        {"name": "by", "type": "Decimal", "value": "1.50", "direction": "Input"},
        {"name": "total", "type": "Int32", "value": 1, "direction": "InputOutput"},
    ]
    text = """CREATE TABLE t (a int); INSERT t VALUES (1), (3)
        SELECT @total += SUM(a) * @by FROM t"""
    scripts = [{"type": "NonQuery", "text": text, "parameters": parameters}]
    record = run_pipeline(weft, [activity("Go", "Script", {"scripts": scripts}, **DB)])
    output = last(record, "Go")["output"]
    assert (output["recordsAffected"], output["outputParameters"]) == (2, {"total": 7})


def test_rows_go_in_and_out_whole(weft, warehouse):
    table = pa.table(
        {
            "id": [1, 2, 3],
            "text": ["", None, "a,\n東京"],
            "price": pa.array(["1.25", None, "-3.00"]).cast(pa.decimal128(9, 2)),
            "at": pa.array([0, 1, None], pa.timestamp("us")),
            "flag": [True, None, False],
        }
    )
    pq.write_table(table, weft.folder / "in.parquet")
    pq.write_table(table.slice(2), weft.folder / "more.parquet")
    weft("copy", "in.parquet", "db", "--table", "stage.things")
    weft("copy", "more.parquet", "db", "--table", "stage.things", "--mode", "upsert", "--key", "id")
    weft("copy", "db", "out.parquet", "--query", "SELECT * FROM stage.things ORDER BY id")
    assert pq.read_table(weft.folder / "out.parquet").to_pylist() == table.to_pylist()


def test_power_query_navigates_and_queries(weft, warehouse):
    warehouse_id = fabric_item(weft.folder, "Gold", "Warehouse")
    configure(weft, connections={"erp.example;Sales": {"type": "embedded", "name": "db"}})
    warehouse("CREATE TABLE t (a int, b varchar(9)); INSERT t VALUES (1, 'x'), (2, 'X')")
    warehouse("CREATE TABLE g (n int); INSERT g VALUES (7)", on="Gold")
    query = f"""let Source = Sql.Database("erp.example", "Sales"),
        Gold = Fabric.Warehouse(null){{[workspaceId = "w"]}}[Data]
            {{[warehouseId = "{warehouse_id}"]}}[Data]
        in {{Table.SelectRows(Source{{[Schema = "dbo", Item = "t"]}}[Data], each [b] = "X")[a],
            Value.NativeQuery(Source, "SELECT 7 / @by AS q FROM t ORDER BY a", [by = 2])[q],
            Gold{{[Schema = "dbo", Item = "g"]}}[Data][n]}}"""
    assert weft.json("eval", "--lang", "m", query) == {"value": [[2], [3, 3], [7]]}


def test_a_synapse_script_and_a_pool_procedure_share_the_pool(weft, warehouse):
    query = "CREATE PROC Note @t varchar(9) AS SELECT @t + '@{x}' AS t INTO Notes"
    content = {"query": query, "currentConnection": {"databaseName": "pool", "type": "SqlPool"}}
    factory_item(weft.folder, "sqlscript", "Prepare", content=content)
    weft("run", "Prepare")
    call = {"storedProcedureName": "Note", "storedProcedureParameters": {"t": {"value": "hi"}}}
    pool = {"referenceName": "pool", "type": "SqlPoolReference"}
    run_pipeline(weft, [activity("Call", "SqlPoolStoredProcedure", call, sqlPool=pool)])
    assert warehouse("SELECT * FROM Notes", on="pool") == [("hi@{x}",)]


def test_linked_services_to_one_database_share_it(weft, warehouse):
    for name, server in [("one", "a"), ("two", "a"), ("other", "b")]:
        settings = {"connectionString": f"Data Source=tcp:{server},1433;Initial Catalog=Sales"}
        factory_item(weft.folder, "linkedService", name, type="SqlServer", typeProperties=settings)
    write_files(weft.folder, {"one.sql": "CREATE TABLE t (a int)"})
    plain = {"type": "embedded"}
    connections = {"one": {**plain, "setup": ["one.sql"]}, "two": plain, "other": plain}
    configure(weft, connections=connections)
    assert warehouse("SELECT DB_NAME(), COUNT(*) FROM t", on="two") == [("Sales", 0)]
    assert "Msg 208" in warehouse.fails("SELECT * FROM t", on="other")


def test_check_reads_the_sql_of_activities(weft, warehouse):
    script = {"scripts": [{"type": "Query", "text": "SELECT 1\nSELECT CERTENCODED(1)"}]}
    activities = [
        lookup("Broken", sqlReaderQuery="SELECT a,\nFROM t"),
        lookup("Built", sqlReaderQuery=expression("SELECT * FROM @{pipeline().RunId}")),
        activity("Lacking", "Script", script, **DB),
    ]
    factory_item(weft.folder, "pipeline", "p", activities=activities)
    findings = weft.json("check", status=1)["findings"]
    text = json.dumps(findings)
    assert {"sql-syntax", "unsupported-sql"} <= {finding["rule"] for finding in findings}
    assert "line 2 of the SQL of 'Broken'" in text
    assert "function CERTENCODED" in text
    assert "Built" not in text


def test_nesting_past_the_limit_is_refused(warehouse):
    scripts = [
        "SELECT " + "(" * 100_000 + "1" + ")" * 100_000,
        "SELECT 1" + " + 1" * 100_000,
        "BEGIN " * 100_000,
        "SELECT 1" + " UNION SELECT 1" * 10_000,
    ]
    for attempt in warehouse.run_each(scripts):
        assert "nested too deeply" in attempt["error"]["message"]


def test_the_command_prints_every_result_and_message(weft, warehouse):
    shown = weft("sql", "--on", "db", "SELECT 'one' AS a PRINT 'between' SELECT 'two' AS b")
    assert "one" in shown.stdout
    assert "two" in shown.stdout
    assert shown.stderr == "between\n"


def test_any_line_end_parts_batches(warehouse):
    scripts = [end.join(["SELECT 1 -- one", "GO", "SELECT x"]) for end in ("\n", "\r\n", "\r")]
    for attempt in warehouse.run_each(scripts):
        assert "Msg 207, Level 16, State 1, Line 3" in attempt["error"]["message"]
