"""T-SQL over what lies outside its database: lakehouses and other embedded databases."""

import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.support.lake import table_rows
from tests.support.tsql import outcome_lines

SALES = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "Region": ["north", "North", None],
        'odd "name"': [True, False, None],
        "amount": [Decimal("1.50"), Decimal("2.25"), None],
        "at": [datetime.datetime(2024, 1, day, 12, tzinfo=datetime.UTC) for day in (1, 2, 3)],
        "tags": [["a"], [], None],
    }
)


@pytest.fixture
def tables(weft):
    folder = weft.folder / ".weft/lake.Lakehouse/Tables"
    write_deltalake(folder / "sales", SALES)
    write_deltalake(folder / "crm/people", pa.table({"id": [1], "name": ["Ann"]}))
    return folder


def check(warehouse, cases):
    for (sql, expected), attempt in zip(
        cases.items(), warehouse.run_each(list(cases)), strict=True
    ):
        assert outcome_lines(attempt, expected) == expected, sql


def test_a_database_reads_a_lakehouse_by_three_part_name(warehouse, tables):
    check(
        warehouse,
        {
            "SELECT * FROM lake.dbo.sales WHERE id = 2": [
                "2|North|0|2.25|2024-01-02T12:00:00",
                'columns id|Region|odd "name"|amount|at',
            ],
            "SELECT name FROM lake..sales JOIN lake.crm.people p ON p.id = sales.id": ["Ann"],
            "SELECT COUNT(DISTINCT Region) FROM lake.dbo.sales": ["2"],
            "SELECT id FROM lake.dbo.sales WHERE at > '2024-01-02T12:00:00'": ["3"],
            "SELECT id FROM lake.dbo.sales WHERE Region = 'north '": ["1"],
            "CREATE SYNONYM s FOR lake.dbo.sales; SELECT id INTO kept FROM s": [],
            "UPDATE kept SET id = 10 FROM kept JOIN lake.crm.people p ON p.id = kept.id": [],
            "SELECT SUM(id) FROM kept WHERE OBJECT_ID('lake.dbo.sales', 'U') > 0": ["15"],
            "SELECT TABLE_SCHEMA FROM lake.INFORMATION_SCHEMA.TABLES ORDER BY 1": ["crm", "dbo"],
            "SELECT OBJECT_ID('lake.dbo.nope')": ["NULL"],
            "SELECT * FROM lake.dbo.nope": ["error 208"],
            "SELECT * FROM lake.dbo.[../Tables/sales]": ["error 208"],
            "DELETE FROM lake.dbo.sales": ["error lakehouse"],
        },
    )


def test_a_lakehouse_has_an_sql_endpoint(warehouse, tables):
    def on_lake(sql):
        return warehouse(sql, on="lake")

    assert on_lake("SELECT TOP 1 id FROM sales ORDER BY at DESC") == [(3,)]
    assert on_lake(
        "SELECT COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS"
        " WHERE TABLE_NAME = 'people' ORDER BY ORDINAL_POSITION"
    ) == [("id", "bigint"), ("name", "varchar")]
    assert on_lake(
        "SELECT s.name AS s, OBJECT_NAME(t.object_id) AS t, SCHEMA_NAME(t.schema_id) AS again"
        " FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id"
        " WHERE t.object_id = OBJECT_ID('crm.people')"
    ) == [("crm", "people", "crm")]
    on_lake("CREATE VIEW big AS SELECT id FROM dbo.sales WHERE amount > 2")
    assert warehouse("SELECT * FROM lake.dbo.big") == [(2,)]
    for write in ("CREATE TABLE mine (a int)", "UPDATE sales SET id = 0"):
        assert "lakehouse" in warehouse.fails(write, on="lake")


@pytest.mark.parametrize(
    "condition",
    ["day = 2", "region = 'b'", "region IN ('b', 'c')", "at >= '2024-01-02' AND at < '2024-01-03'"],
)
def test_a_filter_skips_a_lakehouse_tables_files(warehouse, weft, condition):
    table = weft.folder / ".weft/lake.Lakehouse/Tables/days"
    for day, region in ((1, "a"), (2, "b ")):
        at = datetime.datetime(2024, 1, day, tzinfo=datetime.UTC)
        rows = pa.table({"day": [day], "region": [region], "at": [at]})
        write_deltalake(table, rows, mode="append")
        if day == 1:
            next(table.glob("*.parquet")).unlink()
    assert warehouse(f"SELECT day FROM lake.dbo.days WHERE {condition}") == [(2,)]


def test_copy_and_lookup_run_a_query_on_a_lakehouse(lake):
    write_deltalake(lake.tables / "sales", SALES)
    query = "SELECT TOP 2 id, ISNULL(amount, 0) * 2 AS twice FROM dbo.sales ORDER BY id DESC"
    source = lake.table("", sqlReaderQuery=query)
    lake.copy(source, lake.table("doubled"))
    assert table_rows(lake.tables / "doubled") == [
        {"id": 3, "twice": 0},
        {"id": 2, "twice": Decimal("4.5")},
    ]
    dataset = source.pop("datasetSettings")
    found = lake.run("Lookup", {"source": source, "datasetSettings": dataset})
    assert found["output"]["firstRow"] == {"id": 3, "twice": 0}


def test_a_database_reads_another(warehouse, weft):
    connections = {"db": {"type": "embedded"}, "erp": {"type": "embedded"}}
    (weft.folder / "weft.json").write_text(json.dumps({"connections": connections}))
    warehouse(
        """CREATE TABLE item (id int, code char(3), at datetimeoffset);
        INSERT item SELECT value, 'a', '2024-01-01 00:00:00.1234567 +02:00'
        FROM GENERATE_SERIES(1, 5000)
        GO
        CREATE VIEW dated AS SELECT id, FORMAT(at, 'yyyy') AS year FROM item""",
        on="erp",
    )
    check(
        warehouse,
        {
            "SELECT COUNT(*) FROM erp.dbo.item a JOIN erp..item b ON a.id = b.id + 1": ["4999"],
            "SELECT code + '|', CAST(at AS varchar(40)) AS at FROM erp.dbo.item WHERE id = 7": [
                "a  ||2024-01-01 00:00:00.1234567 +02:00"
            ],
            "SELECT year FROM erp.dbo.dated WHERE id > 4999 OR id IS NULL": ["2024"],
            "SELECT name FROM erp.sys.tables": ["item"],
            "CREATE TABLE item (id int); INSERT db.dbo.item SELECT id FROM erp.dbo.item": [],
            "DELETE i FROM erp.dbo.item e JOIN item i ON i.id = e.id * 2": [],
            "SELECT MAX(id) FROM item WHERE OBJECT_ID('erp.dbo.item') > 0": ["4999"],
            "SELECT * FROM erp.dbo.nope": ["error 208"],
            "DELETE erp.dbo.item": ["error another database"],
            "SELECT * FROM far.erp.dbo.item": ["error linked servers"],
        },
    )
