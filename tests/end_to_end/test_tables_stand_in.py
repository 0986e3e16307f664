"""A folder of files that stands in for any table store."""

import pyarrow.parquet as pq
import pytest

from tests.support.databases import bind, database_end, lookup, run_script, run_sql_activity

ORDERS = "Id,Name,Zip,Placed\n1,Ana,01234,2024-01-05 10:00:00\n2,bo,,2024-02-01 00:00:00\n"


@pytest.fixture(autouse=True)
def folder(weft):
    bind(weft, {"type": "tables", "path": "erp"})
    (weft.folder / "erp").mkdir()
    (weft.folder / "erp/sales.orders.csv").write_text(ORDERS)
    (weft.folder / "erp/account.json").write_text('{"Id": 1, "Tier": "gold"}')
    return weft.folder / "erp"


def test_tables_are_found_by_each_connectors_name(lake):
    assert lookup(lake, database_end("ORDERS", "Sales"))[0]["Zip"] == "01234"
    entity = database_end(kind="DynamicsEntity")
    entity["datasetSettings"]["typeProperties"] = {"entityName": "account"}
    assert lookup(lake, entity) == [{"Id": 1, "Tier": "gold"}]
    assert "SCHEMA.TABLE.csv" in lookup(lake, database_end("orders", "other"), status=1)


@pytest.mark.parametrize(
    ("source", "query", "expected"),
    [
        ("AzureSql", "SELECT TOP (1) [Id] FROM [sales].[orders] WITH (NOLOCK) ORDER BY Zip", 2),
        ("AzureSql", "SELECT ISNULL(Zip, N'none') FROM orders WHERE Name = 'BO'", "none"),
        ("AzureSql", "SELECT 7 / 2 + LEN('a  ') FROM erp.dbo.account", 4),
        ("AzureSql", "WITH account AS (SELECT 9 AS n) SELECT n FROM account", 9),
        ("AzureSql", "SELECT Tier FROM sales.orders o, account WHERE o.Id = account.Id", "gold"),
        ("AzureSql", "SELECT COUNT(*) FROM orders WHERE Name LIKE 'a%' AND Placed < GETDATE()", 1),
        ("Oracle", "SELECT NVL('', 'x') FROM dual", "x"),
        ("Oracle", "SELECT 7 / 2 FROM dual", 3.5),
        ("Oracle", "SELECT COUNT(*) FROM SALES.ORDERS WHERE Name = 'BO'", 0),
        ("Oracle", "SELECT Id FROM orders WHERE Placed > TO_DATE('06.01.2024', 'DD.MM.YYYY')", 2),
        ("Oracle", "SELECT MAX(EXTRACT(MONTH FROM Placed)) FROM orders", 2),
    ],
)
def test_queries_mean_what_they_do_in_the_store(lake, source, query, expected):
    (row,) = lookup(lake, database_end(type=f"{source}Source", query=query))
    assert list(row.values()) == [expected]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("SELECT * FROM orders WHERE ROWNUM < 2", "ROWNUM"),
        ("<fetch><entity name='account'/></fetch>", "FetchXML"),
        ("SELECT TO_CHAR(Placed, 'IW') FROM orders", "'IW'"),
        ("SELECT months_between(Placed, Placed) FROM orders", "months_between"),
        ("SELECT * FROM read_text('weft.json')", "disabled"),
    ],
)
def test_what_it_cannot_run_fails_by_name(lake, query, named):
    assert named in lookup(lake, database_end(type="OracleSource", query=query), status=1)


def test_a_procedure_fails_by_name(weft):
    step = run_sql_activity(weft, "SqlServerStoredProcedure", {"storedProcedureName": "usp_x"}, 1)
    assert "cannot run the procedure usp_x" in step["error"]["message"]


def test_a_sink_creates_appends_and_upserts(lake, folder):
    lake.put("a.csv", "Id,Name\n2,new\n3,Cy\n")
    for _ in range(2):
        lake.copy(lake.csv("a.csv"), database_end("log", "dbo", tableOption="autoCreate"))
    assert pq.read_table(folder / "dbo.log.parquet")["Id"].to_pylist() == ["2", "3", "2", "3"]
    keyed = {"writeBehavior": "upsert", "upsertSettings": {"keys": ["Id"]}}
    lake.copy(lake.csv("a.csv"), database_end("orders", "sales", **keyed))
    rows = lookup(lake, database_end(query="SELECT Name, Zip FROM orders ORDER BY Id"))
    assert [tuple(row.values()) for row in rows] == [("Ana", "01234"), ("new", None), ("Cy", None)]


def test_a_failure_leaves_the_files_alone(lake, folder):
    lake.put("a.csv", "Id\nx\n")
    sink = database_end("orders", "sales", preCopyScript="TRUNCATE TABLE [sales].[orders]")
    assert "'x'" in lake.refuses(lake.csv("a.csv"), sink)
    run_script(lake.weft, "DELETE FROM orders; SELECT missing FROM orders", status=1)
    assert (folder / "sales.orders.csv").read_text() == ORDERS


def test_a_script_changes_the_files(weft, folder):
    text = "UPDATE sales.orders SET Name = @name WHERE Id = @id"
    parameters = [("name", "String", "O'Hara"), ("id", "Int32", 2)]
    assert run_script(weft, text, parameters, "NonQuery")["output"]["recordsAffected"] == 1
    assert "2,O'Hara," in (folder / "sales.orders.csv").read_text()
