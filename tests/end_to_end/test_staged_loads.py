"""Copy into a warehouse: by COPY, PolyBase and bulk insert, staged and direct."""

import datetime
import json
import re
import shutil

import pytest

from tests.support.pools import PLAIN_TEXT, STAGED, parquet_bytes, rows_of, script
from tests.support.stores import ACCOUNT_KEY

COPY = {"allowCopyCommand": True}
POLYBASE = {"allowPolyBase": True}
METHODS = {"copy": COPY, "polybase": POLYBASE, "bulk": {}}
UPSERT = {"writeBehavior": "Upsert", "upsertSettings": {"keys": ["id"]}}
TABLE = "CREATE TABLE t (id int NOT NULL, name nvarchar(20));"
EVERYTHING = "SELECT * FROM t ORDER BY 1, 2"
OBJECTS = """
SELECT name FROM sys.tables UNION ALL SELECT name FROM sys.external_tables
UNION ALL SELECT name FROM sys.external_data_sources
UNION ALL SELECT name FROM sys.external_file_formats
UNION ALL SELECT name FROM sys.database_scoped_credentials"""


def verbs(attempt):
    """What each statement does, without its condition or its object."""
    statements = [
        re.sub(r"^IF .*\)( IS NOT NULL)? (?=CREATE|DROP)", "", one)
        for one in attempt["details"]["statements"]
    ]
    return [re.match(r"[A-Z ]+", statement)[0].strip() for statement in statements]


def succeeded(attempt):
    assert attempt["status"] == "Succeeded", attempt["error"]
    return attempt


@pytest.mark.parametrize("method", METHODS)
def test_each_method_keeps_awkward_values_and_leaves_nothing(pool, method):
    names = [None, "", 'a,b|"c"', "two\r\nlines\n", "東京 "]
    pool.write(
        {
            "a.parquet": parquet_bytes(NAME=names, id=[1, 2, 3, 4, 5]),
            "b.parquet": parquet_bytes(id=[2, 6], name=["new", None]),
            "long.parquet": parquet_bytes(id=[7, 8], name=["fine", "x" * 21]),
        }
    )
    sink = METHODS[method]
    _, first, inserted, second, failed, merged, objects = pool.run(
        script(TABLE),
        pool.copy("a.parquet", sink, **STAGED),
        script(EVERYTHING),
        pool.copy("b.parquet", {**sink, **UPSERT}, **STAGED),
        pool.copy("long.parquet", {**sink, "preCopyScript": "TRUNCATE TABLE t"}, **STAGED),
        script(EVERYTHING),
        script(OBJECTS),
    )
    assert rows_of(inserted) == list(enumerate(names, 1))
    assert rows_of(merged) == list(enumerate([None, "new", *names[2:], None], 1))
    assert [one["details"]["loadMethod"] for one in (first, second, failed)] == [method] * 3
    assert (first["output"]["rowsCopied"], second["output"]["rowsCopied"]) == (5, 2)
    assert "truncated" in failed["error"]["message"]
    assert (rows_of(objects), pool.leftovers()) == ([("t",)], [])
    external = [
        "DATABASE SCOPED CREDENTIAL",
        "EXTERNAL DATA SOURCE",
        "EXTERNAL FILE FORMAT",
        "EXTERNAL TABLE",
    ]
    made = [f"CREATE {kind}" for kind in ["MASTER KEY", *external]]
    assert (
        verbs(first)
        == {
            "copy": ["COPY INTO"],
            "polybase": [*made, "INSERT INTO", *(f"DROP {kind}" for kind in reversed(external))],
            "bulk": ["INSERT BULK"],
        }[method]
    )
    if method == "copy":
        assert verbs(second) == ["CREATE TABLE", "COPY INTO", "UPDATE", "INSERT INTO", "DROP TABLE"]
        assert (
            "'https://stage.blob.core.windows.net/box/tmp/weft_"
            in first["details"]["statements"][0]
        )


@pytest.mark.parametrize("method", ["copy", "polybase"])
def test_staging_gives_what_bulk_insert_gives(pool, method):
    columns = (
        "(id int IDENTITY, a bit, b tinyint, c decimal(20, 4), d money, e real, f float, g date,"
        " h datetime, i datetime2(3), j time(3), k uniqueidentifier, l char(4), m varbinary(4))"
    )
    moment = datetime.datetime(2024, 2, 29, 23, 4, 5, 123000)
    values = [
        "True",
        "255",
        "-1.5",
        "3.25",
        "0.5",
        "1e300",
        "0001-01-01",
        moment,
        moment,
        "10:11:12.5",
    ]
    values += ["6F9619FF-8B86-D011-B42D-00C04FC964FF", "ab", b"\0\xff"]
    file = {name: [value, None] for name, value in zip("abcdefghijklm", values, strict=True)}
    pool.write({"a.parquet": parquet_bytes(id=[7, 9], **file)})
    _, bulk, staged, made, expected, found, created = pool.run(
        script(f"CREATE TABLE t {columns}; CREATE TABLE u {columns}"),
        pool.copy("a.parquet"),
        pool.copy("a.parquet", METHODS[method], table="u", **STAGED),
        pool.copy(
            "a.parquet", {**METHODS[method], "tableOption": "autoCreate"}, table="a]b'", **STAGED
        ),
        script(EVERYTHING),
        script("SELECT * FROM u ORDER BY 1"),
        script("SELECT id, l FROM [a]]b'] ORDER BY 1"),
    )
    assert [succeeded(one)["output"]["rowsCopied"] for one in (bulk, staged, made)] == [2, 2, 2]
    assert rows_of(found) == rows_of(expected)
    assert rows_of(created) == [(7, "ab"), (9, None)]


def test_a_warehouse_reads_suitable_files_itself(pool):
    pool.write(
        {
            "in/a.csv": b'name,id\n"a,b",1\n',
            "in/deep/b.csv": b"name,id\n,2\n",
            "in/_SUCCESS": b"done",
            "bare.csv": b"3,c\n",
            "extra.parquet": parquet_bytes(other=[1.5], key=[4], label=["d"]),
        }
    )
    pairs = {"key": "id", "label": "name"}
    mapped = {"mappings": [{"source": {"name": a}, "sink": {"name": b}} for a, b in pairs.items()]}
    defaults = {
        "copyCommandSettings": {"defaultValues": [{"columnName": "name", "defaultValue": "it's"}]}
    }
    _, *loads, rows = pool.run(
        script(TABLE),
        pool.copy("in/", {**COPY, **defaults}),
        pool.copy(
            "in/",
            {**POLYBASE, "polyBaseSettings": {"useTypeDefault": True}},
            text={"firstRowAsHeader": True},
        ),
        pool.copy("bare.csv", COPY, text={**PLAIN_TEXT, "firstRowAsHeader": False}),
        pool.copy("extra.parquet", COPY, translator=mapped),
        pool.copy("extra.parquet", POLYBASE, translator=mapped),
        script(EVERYTHING),
    )
    assert [succeeded(load)["output"]["rowsCopied"] for load in loads] == [2, 2, 1, 1, 1]
    assert {load["details"]["route"] for load in loads} == {"source"}
    assert rows_of(rows) == [
        (1, "a,b"),
        (1, "a,b"),
        (2, ""),
        (2, "it's"),
        (3, "c"),
        (4, "d"),
        (4, "d"),
    ]
    assert loads[0]["details"]["statements"] == [
        "COPY INTO [dbo].[t] ([name] DEFAULT 'it''s' 1, [id] 2) "
        "FROM 'https://lake.dfs.core.windows.net/raw/in/' WITH (FILE_TYPE = 'CSV', "
        "FIELDTERMINATOR = ',', FIELDQUOTE = '\"', ROWTERMINATOR = '0x0A', FIRSTROW = 2, "
        "CREDENTIAL = (IDENTITY = 'Managed Identity'))"
    ]


def test_unsuitable_files_fail_copy_and_send_polybase_to_bulk_insert(pool):
    pool.write({"in/a.csv": b"id,name\n1,a\n"})
    header = {"firstRowAsHeader": True}
    refused = {
        "rowDelimiter": pool.copy("in/", COPY, text=header),
        "escapeChar": pool.copy("in/", COPY, text={**PLAIN_TEXT, "escapeChar": "\\"}),
        "nullValue": pool.copy("in/", COPY, text={**PLAIN_TEXT, "nullValue": "NULL"}),
        "wildcardFileName": pool.copy("in/", COPY, reading={"wildcardFileName": "*.csv"}),
        "recursive": pool.copy("in/", COPY, reading={"recursive": False}),
        "prefix": pool.copy("in/", COPY, reading={"prefix": "in"}),
        "cannot both": pool.copy("in/", {**COPY, **POLYBASE}),
        "PolyBase needs a source column": pool.copy("in/", POLYBASE, table="wide", **STAGED),
    }
    _, *failures, fallen, rows = pool.run(
        script(TABLE + "CREATE TABLE wide (id int, name varchar(9), more int DEFAULT 1)"),
        *refused.values(),
        pool.copy("in/", POLYBASE),
        script(EVERYTHING),
    )
    for cause, failure in zip(refused, failures, strict=True):
        assert cause in failure["error"]["message"]
    assert (fallen["details"]["loadMethod"], rows_of(rows)) == ("bulk", [(1, "a")])
    assert "falls back to bulk insert: a quoteChar or an escapeChar is set" in pool.warnings


def test_reject_limits_hold_through_staging(pool):
    pool.write({"a.csv": b'id,name\n1,""\nx,bad\n2,\n3,"a\nb"\n'})

    def limited(value):
        return {
            **POLYBASE,
            "polyBaseSettings": {
                "rejectType": "percentage",
                "rejectValue": value,
                "rejectSampleValue": 4,
            },
        }

    def extra(**options):
        return {**COPY, "copyCommandSettings": {"additionalOptions": options}}

    _, strict, polybase, copied, pasted, rows = pool.run(
        script(TABLE),
        pool.copy("a.csv", limited(20), **STAGED),
        pool.copy("a.csv", limited(25), **STAGED),
        pool.copy("a.csv", extra(MAXERRORS="1", DATEFORMAT="'ymd'"), **STAGED),
        pool.copy("a.csv", extra(MAXERRORS="1); DROP TABLE t --"), **STAGED),
        script(EVERYTHING),
    )
    assert "107090" in strict["error"]["message"] and "not one value" in pasted["error"]["message"]
    for load in (polybase, copied):
        assert (succeeded(load)["output"]["rowsCopied"], load["output"]["rowsSkipped"]) == (3, 1)
    assert rows_of(rows) == [(1, ""), (1, ""), (2, None), (2, None), (3, "a\nb"), (3, "a\nb")]


def test_a_fabric_warehouse_is_loaded_by_copy(pool):
    pool.bind(db={"type": "embedded", "flavour": "fabric"})
    pool.write({"a.parquet": parquet_bytes(id=[1], name=["é"]), "a.csv": b"id,name\n1,b\n2,c\n"})
    sink = {"type": "DataWarehouseSink", **COPY}
    direct, staged, rows = pool.run(
        pool.copy("a.parquet", {**sink, "tableOption": "autoCreate"}),
        pool.copy("a.csv", {**sink, **UPSERT}, enableStaging=True),
        script(EVERYTHING),
    )
    created = succeeded(direct)["details"]["statements"][0]
    assert created == "CREATE TABLE [dbo].[t] ([id] bigint, [name] varchar(max))"
    assert "onelake" in succeeded(staged)["details"]["statements"][1]
    assert (rows_of(rows), pool.leftovers()) == ([(1, "b"), (2, "c")], [])


SINKS = {
    "copy": COPY,
    "upsert": {
        **COPY,
        "writeBehavior": "Upsert",
        "upsertSettings": {"keys": ["id"], "interimSchemaName": "work"},
    },
    "emptied": {**COPY, "preCopyScript": "TRUNCATE TABLE dbo.t"},
    "polybase": POLYBASE,
    "bulk": UPSERT,
}


def test_the_grants_that_explain_lists_suffice_and_each_is_needed(pool):
    """A user for each sink holds all its grants, and another all but one of them."""
    pool.write({"a.csv": b"id,name\n1,a\n"})
    pool.define(*(pool.copy("a.csv", sink, **STAGED) for sink in SINKS.values()))
    plans = pool.weft.json("explain", "load")["plans"]
    assert plans[0]["grants"] == [
        "GRANT ADMINISTER DATABASE BULK OPERATIONS TO [<user>]",
        "GRANT INSERT ON OBJECT::[dbo].[t] TO [<user>]",
    ]
    assert "needs  GRANT CONTROL TO [<user>];" in pool.weft("explain", "load").stdout
    setup, loads, missing = [TABLE, "EXEC ('CREATE SCHEMA work')"], [], []
    for sink, plan in zip(SINKS.values(), plans, strict=True):
        for left_out in [None, *plan["grants"]]:
            user = f"u{len(loads)}"
            setup.append(f"CREATE USER {user} WITHOUT LOGIN")
            setup += [one.replace("<user>", user) for one in plan["grants"] if one != left_out]
            pool.bind(**{user: {"type": "embedded", "database": "db", "user": user}})
            loads.append(pool.copy("a.csv", sink, **STAGED))
            loads[-1]["typeProperties"]["sink"]["datasetSettings"]["linkedServiceName"][
                "referenceName"
            ] = user
            missing.append((plan, left_out))
    _, *attempts = pool.run(script(";\n".join(setup)), *loads)
    for attempt, (plan, left_out) in zip(attempts, missing, strict=True):
        if left_out:
            permission = re.match(r"GRANT (.*?) (ON|TO) ", left_out)[1]
            assert f"GRANT {permission} " in attempt["error"]["message"], left_out
        else:
            assert verbs(succeeded(attempt)) == verbs({"details": plan})
    assert pool.leftovers() == []


@pytest.mark.parametrize("method", METHODS)
def test_a_rerun_after_a_kill_never_doubles_rows(pool, faults, method):
    """The run dies just before its commit, and just after."""
    pool.write({"a.csv": b"id,name\n1,a\n2,b\n"})
    pool.sql(TABLE)
    pool.define(pool.copy("a.csv", METHODS[method], **STAGED))
    data, fresh = pool.weft.folder / ".weft", pool.weft.folder / "fresh"
    shutil.copytree(data, fresh)
    settled = []
    for fault in ("kill", "die"):
        commit = faults.environment(
            data, fault, match="write {folder}/databases/db/database.duckdb.wal"
        )
        pool.weft("run", "load", status=-9, env=commit)
        assert bool(pool.leftovers()) == (method != "bulk")
        [run] = pool.weft.json("runs")
        attempt = pool.weft.json("rerun", run["runId"])["activities"][-1]
        settled.append(attempt["details"].get("committedEarlier", False))
        assert attempt["output"]["rowsCopied"] == 2
        assert (pool.sql(EVERYTHING), pool.leftovers()) == ([(1, "a"), (2, "b")], [])
        shutil.rmtree(data)
        shutil.copytree(fresh, data)
    assert settled == [False, True]


def test_clearing_up_spares_a_load_that_is_running(pool, faults):
    pool.write({"a.csv": b"id,name\n1,a\n"})
    pool.sql(TABLE)
    pool.define(pool.copy("a.csv", COPY, **STAGED))
    rival = faults.rival(pool.staging, ["run", "load"], match="linkat {folder}")
    pool.weft("run", "load", env=rival)
    assert (pool.sql(EVERYTHING), pool.leftovers()) == ([(1, "a"), (1, "a")], [])


def test_a_sink_writes_through_a_stored_procedure(pool):
    pool.write({"a.csv": b"name,id\na,1\n,2\n"})
    procedure = (
        "CREATE PROC put @rows pairs READONLY, @more int AS "
        "INSERT t SELECT id + @more, name FROM @rows"
    )
    sink = {
        "type": "AzureSqlSink",
        "sqlWriterStoredProcedureName": "[dbo].[put]",
        "sqlWriterTableType": "pairs",
        "storedProcedureTableTypeParameterName": "rows",
        "storedProcedureParameters": {"more": {"type": "Int32", "value": 10}},
    }
    *_, load, rows = pool.run(
        script(TABLE + "CREATE TYPE pairs AS TABLE (id int, name nvarchar(20))"),
        script(procedure),
        pool.copy("a.csv", sink),
        script(EVERYTHING),
    )
    assert (succeeded(load)["output"]["rowsCopied"], rows_of(rows)) == (2, [(11, "a"), (12, None)])


def test_secrets_in_statements_are_never_kept(pool):
    secret = "k3y-of-the-acc0unt"
    text = (
        "CREATE MASTER KEY; CREATE DATABASE SCOPED CREDENTIAL c "
        f"WITH IDENTITY = 'a', SECRET = '{secret}'"
    )
    [attempt] = pool.run(script(text))
    kept = b"".join(
        path.read_bytes() for path in (pool.weft.folder / ".weft").rglob("*") if path.is_file()
    )
    assert secret not in json.dumps(succeeded(attempt)) and secret.encode() not in kept


class TestOverOdbc:
    @pytest.fixture(autouse=True)
    def server(self, pool, sql_server, azurite):
        pool.bind(db=sql_server.binding, stage=azurite.binding)
        pool.write({"a.csv": b"id,name\n1,a\n"})
        heads = [("column", name, -9, 128, 0) for name in ("name", "type", "max_length")]
        sql_server.answer(
            "sys.columns", *heads, ("row", "id", "int", 4), ("row", "name", "nvarchar", 40)
        )
        place = {**STAGED["stagingSettings"], "path": azurite.container}
        self.staged = {**STAGED, "stagingSettings": place}

    def test_the_server_is_sent_the_statements_and_the_key(self, pool, sql_server, azurite):
        copied, polybase = pool.run(
            pool.copy("a.csv", {**COPY, **UPSERT}, **self.staged),
            pool.copy("a.csv", POLYBASE, **self.staged),
        )
        sent = [
            one
            for one in sql_server.received("sql")
            if re.match("CREATE|COPY|UPDATE|INSERT|IF", one)
        ]
        shown = [
            *succeeded(copied)["details"]["statements"],
            *succeeded(polybase)["details"]["statements"],
        ]
        assert [one.replace(ACCOUNT_KEY, "**********") for one in sent] == shown
        assert "([id] int NULL, [name] nvarchar(20) NULL)" in sent[0]
        assert f"FROM '{azurite.url}/weft_" in sent[1] and f"SECRET = '{ACCOUNT_KEY}'" in sent[1]
        assert ACCOUNT_KEY not in json.dumps(pool.record)
        assert (azurite.read(), pool.leftovers()) == ({}, [])

    def test_what_a_load_cannot_drop_is_dropped_by_the_next(self, pool, sql_server, azurite):
        answers = sql_server.answers.read_text()
        sql_server.answer("COPY INTO", ("error", "42000", "no permission"))
        sql_server.answer("DROP TABLE", ("error", "08S01", "the link broke"))
        [failed] = pool.run(pool.copy("a.csv", {**COPY, **UPSERT}, **self.staged))
        assert (
            "no permission" in failed["error"]["message"] and "for the next load" in pool.warnings
        )
        assert verbs(failed) == ["CREATE TABLE", "COPY INTO", "DROP TABLE"]
        sql_server.answers.write_text(answers)
        sql_server.log.unlink()
        succeeded(*pool.run(pool.copy("a.csv", COPY, **self.staged)))
        assert failed["details"]["statements"][-1] in sql_server.received("sql")
        assert (azurite.read(), pool.leftovers()) == ({}, [])

    def test_a_server_that_cannot_read_the_files_gets_rows(self, pool, sql_server):
        sql_server.answer("EngineEdition", ("column", "edition", 4, 10, 0), ("row", 5))
        sql_server.answer("AS found", ("column", "found", 4, 10, 0), ("row", 1))
        sql_server.answer("SELECT", ("column", "id", 4, 10, 0), ("column", "name", -9, 20, 0))
        loads = pool.run(pool.copy("a.csv", COPY, **self.staged), pool.copy("a.csv", COPY))
        assert [succeeded(load)["details"]["loadMethod"] for load in loads] == ["bulk", "bulk"]
        assert sql_server.received("values") == [["1", "a"], ["1", "a"]]
        assert (
            "neither a dedicated SQL pool" in pool.warnings
            and "folder of this machine" in pool.warnings
        )


def test_a_flow_stages_both_ends_of_one_pool(factory, warehouse):
    """The source's export writes to the database that the sink then holds."""
    db = factory.service("db", "AzureSqlDW", type="embedded")
    warehouse(
        "CREATE TABLE s (id int, name nvarchar(9)); INSERT s VALUES (1, ''), (7, NULL);"
        "CREATE TABLE t (id int IDENTITY, name nvarchar(9)); INSERT t VALUES ('old'), ('gone')"
    )
    table = "format: 'table', store: 'synapseanalytics', schemaName: 'dbo', staged: true"
    factory.define(
        f"""
        source({table}, tableName: 's') ~> read
        read alterRow(upsertIf(true())) ~> marked
        marked sink({table}, tableName: 't', allowCopyCommand: true, upsertable: true,
            keys: ['id'], skipKeyWrites: true, preSQLs: ['DELETE t WHERE id = 2']) ~> pool
        """,
        read=db,
        pool=db,
    )
    done = verbs(succeeded(factory.run()))
    assert done.index("DROP EXTERNAL TABLE") < done.index("COPY INTO")
    assert warehouse(EVERYTHING) == [(1, ""), (3, None)]
    assert warehouse(OBJECTS + " ORDER BY 1") == [("s",), ("t",)]
    assert not list((factory.folder / ".weft").rglob("weft_*"))
