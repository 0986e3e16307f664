"""Constraints, NOT NULL and generated columns bind every way of writing."""

import datetime
import json

import pyarrow as pa
import pytest
from deltalake import DeltaTable, Field, Schema, write_deltalake

from tests.support.tables import files_below, read_with_delta_rs, write_parquet


def write(weft, columns, *options, status=0):
    write_parquet(weft.folder / "source.parquet", columns)
    return weft("copy", "source.parquet", "t", *(options or ["--mode=append"]), status=status)


UPSERT = ("--mode=upsert", "--key=id")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ({"id": [2, 3], "low": [1, 9], "high": [2, 8]}, (), '{"id":3,"low":9,"high":8}'),
        ({"id": [2], "low": [1]}, (), "low <= high"),
        ({"id": [1], "low": [6]}, UPSERT, '{"id":1,"low":6,"high":5}'),
        ({"id": [4], "low": [6], "high": [0]}, UPSERT, "ordered"),
        ({"id": [None, 2], "low": [1, 1], "high": [2, 2]}, (), "'id'"),
    ],
)
def test_a_broken_rule_is_named_and_nothing_is_written(weft, tmp_path, source, options, message):
    schema = pa.schema([pa.field("id", pa.int64(), False), ("low", "int64"), ("high", "int64")])
    write_deltalake(tmp_path / "t", pa.table({"id": [1], "low": [0], "high": [5]}, schema))
    DeltaTable(tmp_path / "t").alter.add_constraint({"ordered": "low <= high"})
    before = files_below(tmp_path / "t")
    assert message in write(weft, source, *options, status=1).stderr
    assert files_below(tmp_path / "t") == before
    write(weft, {"id": [1, 2], "low": [5, 1], "high": [5, 2]}, *UPSERT)


def create_with_generated(path, columns, generated, **options):
    fields = [Field(name, kind) for name, kind in columns.items()] + [
        Field(name, kind, metadata={"delta.generationExpression": expression})
        for name, (kind, expression) in generated.items()
    ]
    DeltaTable.create(path, Schema(fields), **options)


def test_generated_columns_are_filled_checked_and_kept_up(weft, tmp_path):
    generated = {"twice": ("long", "n * 2"), "odd": ("long", "n % 2")}
    create_with_generated(
        tmp_path / "t", {"id": "long", "n": "long"}, generated, partition_by="odd"
    )
    write(weft, {"id": range(70_000), "n": range(70_000)})
    write(weft, {"id": [0, -1], "n": [7, 4]}, *UPSERT)
    rows = read_with_delta_rs(tmp_path / "t").sort_by("id")
    assert rows["twice"].to_pylist() == [8, 14, *range(2, 140_000, 2)]
    assert rows["odd"].to_pylist()[:4] == [0, 1, 1, 0]
    wrong = write(weft, {"id": [9], "n": [1], "twice": [3]}, status=1).stderr
    assert "'twice' is generated as (n * 2)" in wrong


def set_generated(path, expressions):
    """Rewrites the first commit, since delta-rs would refuse expressions that only Spark has."""
    commit = path / "_delta_log" / f"{0:020}.json"
    actions = [json.loads(line) for line in commit.read_text().splitlines()]
    (metadata,) = (action["metaData"] for action in actions if "metaData" in action)
    schema = json.loads(metadata["schemaString"])
    for field in schema["fields"]:
        if field["name"] in expressions:
            field["metadata"]["delta.generationExpression"] = expressions[field["name"]]
    metadata["schemaString"] = json.dumps(schema)
    commit.write_text("\n".join(map(json.dumps, actions)))


EXPRESSIONS = [
    "CAST(x AS INT)",
    "CAST(x AS DECIMAL(5, 1))",
    "CAST(t AS DATE)",
    "CAST(t AS STRING)",
    "year(t) * 100 + MONTH(`t`)",
    "date_format(t, 'yyyy-MM-dd HH')",
    "dayofweek(t)",
    "datediff(t, DATE '2026-01-01')",
    "concat(s, \"-it's\", 'a\\'b')",
    "substring(s, 0, 2) || right(s, -1) || upper(trim(s))",
    "s RLIKE '^ ?[a-c]\\\\w'",
    "s NOT RLIKE 'b'",
    "s LIKE '%\\\\_%'",
    "n <=> NULL OR !(n == 7L)",
    "n div 2 + pmod(n, 3) - -1",
    "CAST(n / 2 > 3.25 AND x < 1.5e1 AND x > -9.5D AS STRING)",
    "CASE WHEN n IN (1, 7) THEN 'in' WHEN n BETWEEN -9 AND (0) THEN 'low' ELSE nvl(s, '?') END",
]


def test_expressions_mean_what_they_do_in_spark(weft, spark, tmp_path):
    moment = datetime.datetime(2026, 3, 1, 23, 59, 59, tzinfo=datetime.UTC)
    source = pa.table(
        {"n": [7, -7, None], "x": [2.7, -2.5, None], "s": [" ab_c", "xyz", None], "t": [moment] * 3}
    )
    expressions = {f"g{i}": f"string({text})" for i, text in enumerate(EXPRESSIONS)}
    columns = {"n": "long", "x": "double", "s": "string", "t": "timestamp"}
    create_with_generated(tmp_path / "t", columns, dict.fromkeys(expressions, ("string", "s")))
    set_generated(tmp_path / "t", expressions)
    write(weft, source)
    expected = spark.createDataFrame(source).selectExpr(*expressions.values()).collect()
    written = weft.json("sql", "SELECT * EXCLUDE (n, x, s, t) FROM t")
    assert [tuple(row.values()) for row in written] == [tuple(row) for row in expected]


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("soundex(s)", "soundex"),
        ("date_format(s, 'EEE')", "EEE"),
        ("(SELECT 1)", "subquery"),
        ("s); SELECT (1", "syntax"),
        ("(" * 500, "nested"),
    ],
)
def test_an_expression_that_weft_lacks_is_refused_by_name(weft, tmp_path, expression, named):
    create_with_generated(tmp_path / "t", {"s": "string"}, {"g": ("string", "s")})
    set_generated(tmp_path / "t", {"g": expression})
    assert named in write(weft, {"s": ["a"]}, status=1).stderr
