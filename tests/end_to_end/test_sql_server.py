"""SQL Server's dialect and types, against a mock of its ODBC driver."""

import pytest

from tests.support.databases import bind, database_end, lookup, run_script, run_sql_activity

INT, BIT, DECIMAL, NVARCHAR, DATETIME2, TIME2, OFFSET = 4, -7, 3, -9, 93, -154, -155
COLUMNS = [
    ("column", "Id", INT, 10, 0),
    ("column", "Na]me", NVARCHAR, 0, 0),
    ("column", "At", DATETIME2, 27, 7),
]


@pytest.fixture(autouse=True)
def bound(weft, sql_server):
    bind(weft, sql_server.binding)


@pytest.mark.parametrize(("size", "text"), [(50, "short"), (0, "long" * 10000)])
def test_its_own_types_are_read(lake, sql_server, size, text):
    sql_server.answer(
        "SELECT * FROM [dbo].[Sales]",
        ("column", "yes", BIT, 1, 0),
        ("column", "text", NVARCHAR, size, 0),
        ("column", "price", DECIMAL, 19, 4),
        ("column", "at", DATETIME2, 27, 7),
        ("column", "clock", TIME2, 16, 7),
        ("column", "", OFFSET, 34, 7),
        ("row", 1, text, "-.5000", "0001-01-01 05:51:00.123456000", "10:00:00.5000000",
         "2024-03-01 00:30:00.0000000 +02:00"),
        ("row", *[None] * 6),
    )  # fmt: skip
    first, second = lookup(lake, database_end("Sales", "dbo", isolationLevel="Snapshot"))
    assert first == {
        "yes": True,
        "text": text,
        "price": -0.5,
        "at": "0001-01-01T05:51:00.123456",
        "clock": "10:00:00.5",
        "Column1": "2024-02-29T22:30:00Z",
    }
    assert set(second.values()) == {None}
    assert sql_server.received("sql")[0] == "SET TRANSACTION ISOLATION LEVEL SNAPSHOT"


def test_a_table_is_created_and_filled_by_one_array(weft, sql_server):
    sql_server.answer("WHERE 1 = 0", *COLUMNS)
    rows = f"1,東{'x' * 5000},0001-01-01 05:51:00\n2,,2024-01-01 00:00:00.25\n"
    (weft.folder / "a.csv").write_text(f"Id,Na]me,At\n{rows}")
    weft("copy", "a.csv", "db", "--table", "s.t")
    sql = sql_server.received("sql")
    assert "CREATE SCHEMA [s]" in sql
    assert "CREATE TABLE [s].[t] ([Id] bigint, [Na]]me] nvarchar(max), [At] datetime2(6))" in sql
    assert sql.count("INSERT INTO [s].[t] ([Id], [Na]]me], [At]) VALUES (?, ?, ?)") == 1
    assert sql_server.received("values") == [
        ["1", "\\u6771" + "x" * 5000, "0001-01-01 05:51:00.000000000"],
        ["2", "\\N", "2024-01-01 00:00:00.250000000"],
    ]
    assert sql_server.received("end").count(["commit"]) == 1


def existing_table(sql_server):
    sql_server.answer("WHERE OBJECT_ID(N'[t]') IS NOT NULL", COLUMNS[0], ("row", 1))
    sql_server.answer("INTO [#weft_stage] FROM")
    sql_server.answer("WHERE 1 = 0", *COLUMNS)


def test_upsert_goes_through_a_temporary_table(lake, sql_server):
    existing_table(sql_server)
    lake.put("a.csv", "Id,Na]me,At\n1,a,2024-01-01\n")
    sink = database_end("t", writeBehavior="upsert", upsertSettings={"keys": ["Id"]})
    lake.copy(lake.csv("a.csv"), sink)
    update, identity, insert, drop = sql_server.received("sql")[-4:]
    assert update == (
        "UPDATE [t] SET [Na]]me] = weft_new.[Na]]me], [At] = weft_new.[At] "
        "FROM [#weft_stage] AS weft_new WHERE [t].[Id] = weft_new.[Id]"
    )
    assert identity.endswith("SET IDENTITY_INSERT [t] ON")
    assert insert.endswith("WHERE NOT (EXISTS (SELECT 1 FROM [t] WHERE [t].[Id] = weft_new.[Id]))")
    assert drop == "DROP TABLE [#weft_stage]"


def test_one_refused_row_of_an_array_rolls_back(lake, sql_server):
    existing_table(sql_server)
    sql_server.answer("INSERT INTO", ("refuse", 2), ("error", "23000", "Violation of PRIMARY KEY"))
    lake.put("a.csv", "Id,Na]me,At\n1,a,\n1,b,\n")
    assert "Violation of PRIMARY KEY" in lake.refuses(lake.csv("a.csv"), database_end("t"))
    assert ["commit"] not in sql_server.received("end")


def test_script_runs_through_sp_executesql(weft, sql_server):
    sql_server.answer(
        "sp_executesql",
        *[("print", "hello"), ("next",), COLUMNS[0], ("row", 5), ("next",), ("output", "42")],
    )
    parameters = [("name", "String", "O'Hara"), ("total", "Int32", None, "Output")]
    output = run_script(weft, "PRINT 'hello'", parameters, logSettings={})["output"]
    assert sql_server.received("sql") == [
        "EXEC sp_executesql N'PRINT ''hello''', N'@name nvarchar(max), @total int OUTPUT', "
        "@name = ?, @total = ? OUTPUT"
    ]
    assert sql_server.received("values") == [["O'Hara", "\\N"]]
    assert output["resultSets"] == [{"rowCount": 1, "rows": [{"Id": 5}]}]
    assert (output["outputParameters"], output["outputLogs"]) == ({"total": 42}, "hello\n")


def test_a_procedure_that_fails_after_its_first_result_fails(lake, sql_server):
    sql_server.answer("EXEC", COLUMNS[0], ("row", 1), ("next",), ("error", "42000", "too late"))
    parameters = {"At": {"type": "DateTime", "value": "2026-01-02T03:04:05.1234560Z"}}
    call = {"storedProcedureName": "[dbo].[usp_x]", "storedProcedureParameters": parameters}
    step = run_sql_activity(lake.weft, "SqlServerStoredProcedure", call, status=1)
    assert "too late" in step["error"]["message"]
    assert sql_server.received("sql") == ["EXEC [dbo].[usp_x] @At = ?"]
    assert sql_server.received("values") == [["2026-01-02 03:04:05.123456"]]
    assert "too late" in lookup(lake, database_end(sqlReaderStoredProcedureName="p"), status=1)


def test_a_procedure_as_the_sink_needs_its_table_type(lake):
    lake.put("a.csv", "a\n1\n")
    sink = database_end("t", sqlWriterStoredProcedureName="p")
    assert "sqlWriterTableType" in lake.refuses(lake.csv("a.csv"), sink)
