"""weft sql: naming tables, the past, skipping files, and what it prints."""

import csv
import datetime
import decimal
import io
import os
import pty
import random
import select
import signal

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.support.definitions import write_json
from tests.support.tables import assert_query_gives, read_with_delta_rs, write_parquet

UTC = datetime.UTC


def lakehouse_table(folder, name, columns, lakehouse="Sales", **options):
    path = folder / ".weft" / f"{lakehouse}.Lakehouse/Tables" / name
    write_deltalake(path, pa.table(columns), **options)
    return path


def values(weft, query):
    return [tuple(row.values()) for row in weft.json("sql", query)]


@pytest.fixture
def lakehouses(weft, tmp_path):
    write_json(tmp_path / "weft.json", {"shortcuts": {"Far/Tables/linked": "elsewhere"}})
    weft("seed")
    lakehouse_table(tmp_path, "orders", {"id": [1, 2], "item": ["tea", "jam"]})
    lakehouse_table(tmp_path, "gold/Totals", {"id": [2], "total": [9.5]})
    lakehouse_table(tmp_path, "orders", {"id": [7]}, lakehouse="Old")
    write_deltalake(tmp_path / "elsewhere", pa.table({"id": [2], "note": ["far"]}))


def test_sees_lakehouses_schemas_and_shortcuts(weft, lakehouses):
    joined = """SELECT orders.item, total, note FROM Sales.orders
        JOIN Sales.gold.Totals USING (id) JOIN Far.linked USING (id)"""
    assert values(weft, joined) == [("jam", 9.5, "far")]
    assert values(weft, "SHOW TABLES") == [
        ("Far", "dbo", "linked"),
        ("Old", "dbo", "orders"),
        ("Sales", "gold", "Totals"),
        ("Sales", "dbo", "orders"),
    ]
    assert values(weft, "SELECT max(id) FROM sales.DBO.Orders") == [(2,)]
    assert values(weft, "SELECT total FROM totals") == [(9.5,)]
    assert [row[:2] for row in values(weft, "DESCRIBE Old.orders")] == [("id", "BIGINT")]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM orders", "could be any of Old.orders, Sales.orders"),
        ("FROM Sales.ordres", "there are these: Sales.gold.Totals, Sales.orders"),
        ('FROM Sales."../x"', "it is a path"),
        ("FROM 'no/such'", "neither a Delta table nor a local file"),
        ("SELECT nope FROM Sales.orders", "nope"),
        ("SELEC 1", "syntax error"),
        ("DELETE FROM Sales.orders", "weft copy writes them"),
        ("FROM Sales.orders VERSION AS OF 5", "version 5"),
        ("FROM Sales.orders VERSION AS OF x", "expected a version or a time"),
        ("FROM Sales.orders AT (VERSION => 0 + 1)", "constant"),
        ("FROM Sales.orders TIMESTAMP AS OF '1999-01-01'", "no version"),
        ("FROM table_changes('Sales.orders', 0)", "delta.enableChangeDataFeed"),
        ("FROM table_changes(", "write table_changes("),
        ("LOAD no_such_extension", "does not install or load extensions"),
    ],
)
def test_bad_queries_say_why(weft, lakehouses, query, message):
    assert message in weft.fails("sql", query)


def test_opens_only_the_tables_named(weft, lakehouses, tmp_path):
    broken = tmp_path / ".weft/Old.Lakehouse/Tables/orders/_delta_log" / f"{0:020}.json"
    broken.write_text("{")
    assert values(weft, "SELECT count(*) FROM Sales.orders") == [(2,)]
    assert broken.name in weft.fails("sql", "FROM Old.orders")


def test_reads_plain_files_too(weft, tmp_path):
    write_parquet(tmp_path / "some.parquet", {"n": [1, 2]})
    assert values(weft, "SELECT sum(n) FROM 'some.parquet'") == [(3,)]


def test_reads_the_past(weft, tmp_path):
    for day in (1, 2, 3):
        write_deltalake(tmp_path / "t", pa.table({"day": [day]}), mode="overwrite")
        committed = datetime.datetime(2026, 1, day, 12, tzinfo=UTC).timestamp()
        os.utime(tmp_path / "t/_delta_log" / f"{day - 1:020}.json", (committed, committed))
    query = """SELECT t.day, b.day AS b, c.day AS c, d.day AS d, 'VERSION AS OF 1' AS text
        FROM t VERSION AS OF 0, t AS b AT (VERSION => 1), t d,
        't' FOR TIMESTAMP AS OF '2026-01-02T13:30:00+02:00' c"""
    assert values(weft, query) == [(1, 2, 1, 3, "VERSION AS OF 1")]


def test_change_feed_of_delta_rs(weft, tmp_path):
    rows = pa.table({"id": [1, 2, 3], "part": ["a", None, "b"], "n": [0, 0, 0]})
    feed_on = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(tmp_path / "t", rows, partition_by="part", configuration=feed_on)
    table = DeltaTable(tmp_path / "t")
    table.update({"n": "5"}, predicate="id = 2")
    table.delete("part = 'b'")
    query = "SELECT id, part, n, _change_type, _commit_version FROM table_changes('t', {})"
    assert values(weft, query.format("1") + " ORDER BY ALL") == [
        (2, None, 0, "update_preimage", 1),
        (2, None, 5, "update_postimage", 1),
        (3, "b", 0, "delete", 2),
    ]
    assert len(values(weft, query.format("'2001-01-01', 0"))) == 3


def every_type(count):
    def column(make, kind=None):
        return pa.array([None if i % 7 == 3 else make(i) for i in range(count)], kind)

    start = datetime.datetime(1969, 12, 31, 23, 59, 58)
    return pa.table(
        {
            "byte": column(lambda i: i % 256 - 128, pa.int8()),
            "short": column(lambda i: -i, pa.int16()),
            "float": column(lambda i: i / 3, pa.float32()),
            "flag": column(lambda i: i % 2 == 0),
            "text": column(lambda i: "é\0" * (i % 9)),
            "bytes": column(lambda i: bytes([i % 256]) * (i % 20)),
            "date": column(lambda i: datetime.date(1 + i, 1, 1)),
            "local": column(lambda i: start + datetime.timedelta(microseconds=i * 999)),
            **{
                f"decimal{digits}": column(
                    lambda i: decimal.Decimal(-i) / 10, pa.decimal128(digits, 1)
                )
                for digits in (4, 9, 18, 38)
            },
            "list": column(lambda i: [[i, None], None, []][: i % 4]),
            "map": column(
                lambda i: [(str(j), {"n": j} if j else None) for j in range(i % 4)],
                pa.map_(pa.string(), pa.struct({"n": pa.int64()})),
            ),
            "struct": column(
                lambda i: {"a": i, "b": {"c": ["x" * 20] * (i % 3)} if i % 2 else None}
            ),
        }
    )


def test_every_type_passes_through_in_order(weft, tmp_path):
    write_deltalake(tmp_path / "t", every_type(5000))
    assert_query_gives(weft, "FROM t", read_with_delta_rs(tmp_path / "t"))
    for start in range(0, 600_000, 150_000):
        write_deltalake(
            tmp_path / "u", pa.table({"n": range(start, start + 150_000)}), mode="append"
        )
    assert weft("sql", "--csv", "--threads=4", "FROM u").stdout.split()[1:] == [
        str(n) for n in range(600_000)
    ]


def test_skips_files_by_partition_and_statistics(weft, tmp_path):
    table = tmp_path / "t"
    for part in "abc":
        rows = {"part": [part] * 2, "id": [ord(part), ord(part) + 1000], "name": [part + "x"] * 2}
        write_deltalake(table, pa.table(rows), partition_by="part", mode="append")
    (lost,) = (table / "part=c").iterdir()
    lost.unlink()
    for condition in ["part < 'c'", "part IN ('a', 'b')", "id < 99", "name = 'ax' OR name = 'bx'"]:
        assert values(weft, f"SELECT count(DISTINCT part) FROM t WHERE {condition}") == [(2,)]
    assert lost.name in weft.fails("sql", "FROM t WHERE id >= 99")


def noise(seed, rows=3000):
    """A column that makes a file large enough for DuckDB to read it directly."""
    generator = np.random.default_rng(seed)
    return pa.array([generator.bytes(1000) for _ in range(rows)])


def test_large_files_are_read_directly_with_the_same_rows(weft, tmp_path):
    for i, part in enumerate(["a'b", None, "c"]):
        columns = {
            "the part": [part] * 3000,
            "x": [float("nan"), 0.0, None] * 1000,
            "pad": noise(i),
        }
        write_parquet(tmp_path / "rows.parquet", columns | ({"Late": range(3000)} if i else {}))
        weft(
            "copy",
            "rows.parquet",
            "t",
            "--mode=append",
            "--merge-schema",
            "--partition-by=the part",
        )
    query = """SELECT "the part", count(*) FILTER (x > 1), sum(late), typeof(any_value(late))
        FROM t WHERE {} GROUP BY 1 ORDER BY 1"""
    total = sum(range(0, 3000, 3))
    rows = [
        ("a'b", 1000, None, "BIGINT"),
        ("c", 1000, total, "BIGINT"),
        (None, 1000, total, "BIGINT"),
    ]
    assert "READ_PARQUET" in weft("sql", "EXPLAIN " + query.format("x > 1")).stdout
    assert values(weft, query.format("x > 1")) == rows
    assert values(weft, query.format(""" "the part" < 'b' """)) == rows[:1]


@pytest.mark.parametrize("padding", [1, 3000])
def test_each_mention_of_a_table_has_its_own_filter(weft, tmp_path, padding):
    for n in (1, 2, 3):
        rows = pa.table({"n": [n] + [None] * (padding - 1), "pad": noise(n, padding)})
        write_deltalake(tmp_path / "t", rows, mode="append")
    for query in [
        "WITH c AS NOT MATERIALIZED (FROM t) {}",
        "WITH c AS (FROM t) {}",
        "CREATE VIEW c AS FROM t; {}",
    ]:
        sums = """SELECT (SELECT sum(n) FROM c WHERE n = 1) a, (SELECT sum(n) FROM c) b,
            (SELECT sum(n) FROM c WHERE n = 3) c"""
        assert values(weft, query.format(sums)) == [(1, 6, 3)]


@pytest.mark.parametrize("writer", ["weft", "delta-rs"])
def test_skipping_loses_no_row(weft, tmp_path, writer):
    moment = datetime.datetime(2026, 1, 1, tzinfo=UTC)
    domains = {
        "n": pa.array([None, -(2**63), -1, 0, 2**53 + 1, 2**63 - 1]),
        "x": pa.array([None, float("nan"), float("-inf"), -0.0, 0.0, 0.1, float("inf")]),
        "f": pa.array([None, float("nan"), 0.1, 16777217.0], pa.float32()),
        "s": pa.array([None, "", "a", "a" * 70, "a" * 70 + "b", "é", "\U0010ffff" * 40]),
        "t": pa.array([moment + datetime.timedelta(microseconds=n) for n in (-1, 0, 1, 999, 1000)]),
        "d": pa.array([None, *(decimal.Decimal(10**20 + n) / 100 for n in range(3))]),
        "p": pa.array([None, "u", "v"]),
    }
    choose = random.Random(4)
    parts = []
    for _ in range(14):
        picks = {n: v.take(choose.choices(range(len(v)), k=2)) for n, v in domains.items()}
        parts.append(pa.table(picks))
        if writer == "weft":
            write_parquet(tmp_path / "part.parquet", parts[-1])
            weft("copy", "part.parquet", "t", "--mode=append", "--partition-by=p")
        else:
            write_deltalake(tmp_path / "t", parts[-1], partition_by="p", mode="append")
    oracle = duckdb.connect()
    oracle.execute("SET TimeZone = 'UTC'")
    oracle.from_arrow(pa.concat_tables(parts)).create("t")
    conditions = [f"{name} IS {word} NULL" for name in domains for word in ("", "NOT")]
    for name in domains:
        literals = f"SELECT DISTINCT '''' || {name} || '''::' || typeof({name}) FROM t"
        for (literal,) in oracle.sql(f"{literals} WHERE {name} IS NOT NULL ORDER BY 1").fetchall():
            conditions += [f"{name} {test} {literal}" for test in ("=", "<>", "<", "<=", ">", ">=")]
    query = " UNION ALL ".join(
        f"SELECT $${condition}$$ AS test, count(*) AS n FROM t WHERE {condition}"
        for condition in conditions
    )
    assert dict(values(weft, query)) == dict(oracle.sql(query).fetchall())


ODD_ROWS = """FROM (VALUES (1, '東京', NULL), (1250, 'a,"b"' || chr(10) || chr(27), ''))
    AS t(id, name, note)"""


def test_prints_a_table(weft):
    assert weft("sql", ODD_ROWS).stdout.splitlines() == [
        "  id  name         note",
        "----  -----------  ----",
        "   1  東京         NULL",
        '1250  a,"b"\\n\\x1b  ',
        "(2 rows)",
    ]


def test_prints_csv_and_json(weft):
    text = weft("sql", "--csv", ODD_ROWS).stdout
    assert list(csv.reader(io.StringIO(text)))[2] == ["1250", 'a,"b"\n\x1b', ""]
    assert "1,東京,\n" in text and text.endswith(',""\n')
    assert weft.json("sql", "SELECT 1 AS a WHERE false") == []
    assert weft.json("sql", "SELECT 1 AS a, 2 AS a") == [{"a": 1, "a_1": 2}]
    assert "--csv or --json" in weft.fails("sql", "--csv", "--json", "SELECT 1", status=2)


def test_time_is_utc_wherever_the_machine_is(weft):
    query = "SELECT TIMESTAMPTZ '2026-01-01 23:30:00Z'::DATE AS day"
    assert weft.json("sql", query, env={"TZ": "Asia/Tokyo"}) == [{"day": "2026-01-01"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_a_script(weft, tmp_path, encoding):
    script = "-- Grüße\r\nCREATE TABLE t AS SELECT 'é' AS a;\r\nFROM t;\r\n"
    (tmp_path / "q.sql").write_bytes(script.encode(encoding))
    assert weft.json("sql", "--file=q.sql") == [{"a": "é"}]
    assert weft.json("sql", input=script) == [{"a": "é"}]


def test_on_runs_a_connections_own_sql(weft, tmp_path, postgres):
    write_json(tmp_path / "weft.json", {"connections": {"erp": postgres.binding}})
    assert weft.json("sql", "--on=erp", "SELECT pg_typeof(1)::text AS t") == [{"t": "integer"}]
    assert "weft.json" in weft.fails("sql", "--on=crm", "SELECT 1", status=2)


class Prompt:
    def __init__(self, weft):
        self.terminal, theirs = pty.openpty()
        environment = {"XDG_STATE_HOME": str(weft.folder / "state"), "TERM": "xterm"}
        self.process = weft.start(
            "sql", stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )
        os.close(theirs)
        self.expect("weft> ")

    def expect(self, text):
        seen = ""
        while text not in seen:
            assert select.select([self.terminal], [], [], 60)[0], f"no {text!r} after {seen!r}"
            seen += os.read(self.terminal, 1).decode(errors="replace")
        return seen

    def type(self, keys, until="weft> "):
        os.write(self.terminal, keys.encode())
        return self.expect(until)

    def leave(self):
        os.write(self.terminal, b"exit\n")
        assert self.process.wait(60) == 0
        os.close(self.terminal)


@pytest.fixture
def prompts(weft):
    """Starts prompts, and ends any that a failed test leaves running."""
    started = []
    yield lambda: started.append(Prompt(weft)) or started[-1]
    for prompt in started:
        prompt.process.kill()


def test_prompt_goes_on_after_errors_and_keeps_history(prompts, tmp_path):
    prompt = prompts()
    assert "error:" in prompt.type("SELEC;\n")
    os.mkfifo(tmp_path / "started")
    prompt.type(
        "COPY (SELECT 1) TO 'started'; SELECT sum(range) FROM range(1::BIGINT << 60);\n", until="\n"
    )
    (tmp_path / "started").read_text()
    prompt.process.send_signal(signal.SIGINT)
    prompt.expect("weft> ")
    prompt.type("SELECT ';\n", until="-> ")
    assert "42" in prompt.type("' AS a, 6 * 7 AS b;\n")
    prompt.leave()
    assert (tmp_path / "state/weft/sql-history").stat().st_mode & 0o077 == 0
    prompt = prompts()
    assert "42" in prompt.type("\x1b[A\n", until="(1 row)")
    prompt.expect("weft> ")
    prompt.leave()
