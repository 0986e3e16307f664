"""Upsert, update and delete by key."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.support.tables import (
    assert_query_gives,
    files_below,
    in_order,
    last_commit,
    read_with_delta_rs,
    read_with_spark,
    write_parquet,
)

VECTORS = "--property=delta.enableDeletionVectors=true"
FEED = "--property=delta.enableChangeDataFeed=true"


def load(weft, columns, *options, **file_options):
    write_parquet(weft.folder / "first.parquet", columns, **file_options)
    weft("copy", "first.parquet", "t", *options)
    return weft.folder / "t"


def merge(weft, columns, *options, mode="upsert", key="id", status=0):
    write_parquet(weft.folder / "source.parquet", columns)
    keys = [f"--key={name}" for name in key.split()]
    return weft("copy", "source.parquet", "t", f"--mode={mode}", *keys, *options, status=status)


def rows_of(table):
    return sorted((tuple(row.values()) for row in read_with_delta_rs(table).to_pylist()), key=str)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("upsert", [(1, "a", 10), (2, "B", 20), (3, "C", None)]),
        ("update", [(1, "a", 10), (2, "B", 20)]),
        ("delete", [(1, "a", 10)]),
    ],
)
def test_modes_and_columns_that_the_source_lacks(weft, mode, expected):
    table = load(weft, {"id": [1, 2], "name": ["a", "b"], "n": [10, 20]})
    merge(weft, {"NAME": ["B", "C"], "ID": pa.array([2, 3], pa.int32())}, mode=mode)
    assert rows_of(table) == expected


def chunks_of(table):
    """The bytes of each column chunk of a table's only file, by row group and column."""
    (path,) = DeltaTable(table).file_uris()
    with open(path, "rb") as file:
        data = file.read()
    footer = pq.read_metadata(path)
    chunks = {}
    for group in range(footer.num_row_groups):
        for column in map(footer.row_group(group).column, range(footer.num_columns)):
            start = column.dictionary_page_offset or column.data_page_offset
            chunks[group, column.path_in_schema] = data[start:][: column.total_compressed_size]
    return chunks


def test_only_chunks_whose_values_change_are_encoded_again(weft):
    ids = np.arange(30_000)
    columns = {"id": ids, "same": ids * 0.5, "changed": ids % 9}
    # In a codec that weft does not write, so that encoding cannot give the same bytes.
    table = load(weft, columns, row_group_size=10_000, compression="zstd")
    before = chunks_of(table)
    merge(weft, {"id": [3, 15_000], "same": [1.5, 7500.0], "changed": [3, -1]})
    after = chunks_of(table)
    assert [chunk for chunk in before if before[chunk] != after[chunk]] == [(1, "changed")]
    columns["changed"][15_000] = -1
    assert DeltaTable(table).to_pyarrow_table().equals(pa.table(columns))


def test_files_that_cannot_hold_the_keys_are_not_opened(weft, tmp_path):
    table = load(weft, {"id": range(1000), "n": [0] * 1000})
    (old,) = table.glob("*.parquet")
    merge(weft, {"id": range(1000, 2000), "n": [0] * 1000})
    old.rename(tmp_path / "away")
    merge(weft, {"id": range(1500, 2500), "n": [1] * 1000})
    before = files_below(table)
    assert old.name in merge(weft, {"id": [5, 1500], "n": [2, 2]}, status=1).stderr
    assert files_below(table) == before


@pytest.mark.parametrize("options", [(), (VECTORS, FEED)])
def test_no_rows_or_no_difference_changes_nothing(weft, options):
    columns = pa.table({"id": [1, 2], "x": [float("nan"), None]})
    table = load(weft, columns, *options)
    before = files_below(table)
    merge(weft, columns.slice(0, 0))
    merge(weft, columns)
    merge(weft, {"id": [9]}, mode="delete")
    assert files_below(table) == before


def test_null_keys_match_each_other(weft):
    table = load(weft, {"a": [1, None, None], "b": [None, "x", None], "n": [0, 0, 0]})
    for n in (1, 2):
        merge(weft, {"a": [None, 1, 2], "b": [None, "", None], "n": [n] * 3}, key="a b")
    assert rows_of(table) == [
        (1, "", 2),
        (1, None, 0),
        (2, None, 2),
        (None, "x", 0),
        (None, None, 2),
    ]


def test_a_key_that_the_table_repeats_updates_each_row(weft):
    table = load(weft, {"id": [1, 1], "a": [1, 2], "n": [0, 0]})
    merge(weft, {"id": [1], "n": [5]})
    assert rows_of(table) == [(1, 1, 5), (1, 2, 5)]
    merge(weft, {"id": [1, 1]}, mode="delete")
    assert DeltaTable(table).file_uris() == []


@pytest.mark.parametrize(
    ("source", "key", "options", "message"),
    [
        ({"id": [7, 1, 7], "v": ["é"] * 3}, "id v", (), 'rows 1 and 3 both have id = 7, v = "é"'),
        ({"id": pa.nulls(2, pa.int64())}, "id", (), "id = null"),
        ({"id": [1]}, "nope", (), "its columns are id, v, tags"),
        ({"id": [1]}, "v", (), "lacks the key column 'v'"),
        ({"id": [1], "tags": [[1]]}, "tags", (), "nested"),
        ({"id": [1], "extra": [1]}, "id", (), "--merge-schema"),
        ({"id": range(50_000)}, "id", ("--memory=1MB",), "raise --memory"),
    ],
)
def test_bad_sources_are_named_and_change_nothing(weft, source, key, options, message):
    table = load(weft, {"id": [1], "v": ["a"], "tags": [[1]]})
    before = files_below(table)
    assert message in merge(weft, source, *options, key=key, status=1).stderr
    assert files_below(table) == before


def test_upsert_creates_a_table_and_adds_columns(weft, tmp_path):
    assert "no table" in merge(weft, {"id": [1]}, mode="update", status=1).stderr
    merge(weft, {"id": [1, 2]})
    merge(weft, {"id": [2, 3], "note": ["b", "c"]}, "--merge-schema")
    assert rows_of(tmp_path / "t") == [(1, None), (2, "b"), (3, "c")]


def test_deletion_vectors_leave_the_file_in_place(weft):
    table = load(weft, {"id": range(5000), "n": [0] * 5000}, VECTORS, row_group_size=2000)
    (path,) = table.glob("*.parquet")
    merge(weft, {"id": [1, 4999], "n": [1, 1]})
    merge(weft, {"id": [2500]}, mode="delete")
    (added,) = last_commit(table, "add")
    assert (added["path"], added["deletionVector"]["cardinality"]) == (path.name, 3)
    assert rows_of(table) == sorted(
        ((n, int(n in (1, 4999))) for n in range(5000) if n != 2500), key=str
    )


SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "part": pa.string(),
        "the text": pa.string(),
        "x": pa.float64(),
        "nested": pa.struct({"items": pa.list_(pa.int32())}),
    }
)


def random_rows(choose, ids, names):
    domains = {
        "part": ["a", "b/c", None],
        "the text": ["", "long enough to lie outside a vector", None],
        "x": [0.0, -0.0, float("nan"), None],
        "nested": [None, {"items": None}, {"items": []}, {"items": [1, None]}],
    }
    return [{"id": n, **{name: choose.choice(domains[name]) for name in names}} for n in ids]


def merge_at_random(weft, options, steps):
    """Applies the same merges to a table and to a dictionary, and yields that after each."""
    choose = random.Random(str(options))
    model = {row["id"]: row for row in random_rows(choose, range(5000), SCHEMA.names[1:])}
    load(weft, pa.Table.from_pylist(list(model.values()), SCHEMA), *options, row_group_size=2200)
    for mode in (["upsert", "delete", "update", "upsert"] * steps)[:steps]:
        names = choose.sample(SCHEMA.names[1:], choose.randint(1, 4))
        ids = choose.sample(range(choose.choice([0, 2500]), 5500), choose.choice([3, 200, 2500]))
        rows = random_rows(choose, ids, names)
        schema = pa.schema([SCHEMA.field(name) for name in ["id", *names]])
        merge(weft, pa.Table.from_pylist(rows, schema), "--threads=3", mode=mode)
        for row in rows:
            if mode == "delete":
                model.pop(row["id"], None)
            elif mode == "upsert" or row["id"] in model:
                model[row["id"]] = model.get(row["id"], dict.fromkeys(SCHEMA.names)) | row
        yield pa.Table.from_pylist(list(model.values()), SCHEMA)


@pytest.mark.parametrize("partitions", [(), ("--partition-by=part",)])
@pytest.mark.parametrize("properties", [(), (VECTORS,), (FEED,)])
def test_random_merges_agree_with_a_model(weft, partitions, properties):
    for expected in merge_at_random(weft, partitions + properties, steps=6):
        assert_query_gives(weft, "FROM t", expected)


@pytest.mark.parametrize("options", [(FEED,), (FEED, VECTORS, "--partition-by=part")])
def test_spark_reads_the_rows_and_replays_the_changes(weft, spark, tmp_path, options):
    *_, expected = merge_at_random(weft, options, steps=4)
    assert in_order(read_with_spark(spark, tmp_path / "t").to_pylist()) == in_order(
        expected.to_pylist()
    )
    changes = read_with_spark(spark, tmp_path / "t", readChangeFeed="true", startingVersion=0)
    assert_query_gives(weft, "FROM table_changes('t', 0)", changes)
    replayed = {}
    order = [("_commit_version", "ascending"), ("_change_type", "descending")]
    for change in changes.sort_by(order).to_pylist():
        row = {name: change[name] for name in SCHEMA.names}
        if change["_change_type"] in ("delete", "update_preimage"):
            assert repr(replayed.pop(row["id"])) == repr(row)
        else:
            assert replayed.setdefault(row["id"], row) is row
    assert in_order(replayed.values()) == in_order(expected.to_pylist())


def test_merges_into_a_table_that_spark_has_evolved(weft, spark, tmp_path):
    table = f"delta.`{tmp_path / 't'}`"
    for statement in [
        f"""CREATE TABLE {table} USING delta TBLPROPERTIES ('delta.columnMapping.mode' = 'id',
            'delta.enableTypeWidening' = true, 'delta.enableDeletionVectors' = true)
            AS SELECT int(id) AS id, int(id) AS n, timestamp_micros(id) AS t,
            named_struct('a', id) AS s FROM range(6)""",
        f"DELETE FROM {table} WHERE id = 1",
        f"ALTER TABLE {table} ALTER COLUMN id TYPE bigint",
        f"ALTER TABLE {table} RENAME COLUMN n TO m",
        f"ALTER TABLE {table} ADD COLUMNS (s.b string)",
        f"ALTER TABLE {table} SET TBLPROPERTIES ('delta.enableDeletionVectors' = false)",
    ]:
        spark.sql(statement)
    merge(weft, {"id": [1, 2, 2**40], "m": [-1, -2, -3]})
    assert not any("deletionVector" in add for add in last_commit(tmp_path / "t", "add"))
    result = read_with_spark(spark, tmp_path / "t").sort_by("id")
    assert result["m"].to_pylist() == [0, -1, -2, 3, 4, 5, -3]
    assert result["s"].to_pylist()[1:3] == [None, {"a": 2, "b": None}]
    assert_query_gives(weft, "FROM t", result)


def test_old_dates_on_sparks_legacy_calendar_keep_their_day(weft, spark, tmp_path):
    days = ["0001-01-01", "0100-03-01", "1000-02-28", "1582-10-04", "1582-10-15"]
    modes = [f"spark.sql.parquet.{kind}RebaseModeInWrite" for kind in ("datetime", "int96")]
    rows = spark.createDataFrame(pa.table({"id": range(5), "text": days}))
    rows = rows.selectExpr("*", "date(text) AS day", "timestamp(text || ' 08:00:00') AS time")
    for mode in modes:
        spark.conf.set(mode, "LEGACY")
    try:
        rows.write.format("delta").save(str(tmp_path / "t"))
    finally:
        for mode in modes:
            spark.conf.unset(mode)
    merge(weft, {"id": [0], "text": ["changed"]})
    read = spark.read.format("delta").load(str(tmp_path / "t"))
    expected = [(day, f"{day} 08:00:00") for day in days]
    assert read.orderBy("id").selectExpr("string(day)", "string(time)").collect() == expected
    query = "SELECT day, time::TIMESTAMP::TEXT FROM t VERSION AS OF 0 ORDER BY id"
    assert [tuple(row.values()) for row in weft.json("sql", query)] == expected


def test_an_append_only_table_refuses_a_change(weft, tmp_path):
    rows = pa.table({"id": [1], "n": [0]})
    write_deltalake(tmp_path / "t", rows, configuration={"delta.appendOnly": "true"})
    assert "appendOnly" in merge(weft, {"id": [1], "n": [1]}, status=1).stderr
    assert rows_of(tmp_path / "t") == [(1, 0)]
