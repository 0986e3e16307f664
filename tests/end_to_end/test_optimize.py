"""The shape of the files that writes and weft table optimize leave."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from tests.support.tables import (
    files_below,
    in_order,
    last_commit,
    read_with_delta_rs,
    write_parquet,
)


def row_groups(table):
    footers = map(pq.read_metadata, DeltaTable(table).file_uris())
    return [footer.row_group(i) for footer in footers for i in range(footer.num_row_groups)]


def test_large_row_groups_are_spliced_and_small_ones_joined(weft, tmp_path):
    ends = [0, 10, 20, 70_020, 70_030, 70_040]
    for start, end in itertools.pairwise(ends):
        write_parquet(tmp_path / "part.parquet", {"n": range(start, end)}, compression="gzip")
        weft("copy", "part.parquet", "t", "--mode=append")
    weft("table", "optimize", "t")
    table = tmp_path / "t"
    assert [(group.num_rows, group.column(0).compression) for group in row_groups(table)] == [
        (20, "SNAPPY"),
        (70_000, "GZIP"),
        (20, "SNAPPY"),
    ]
    assert DeltaTable(table).to_pyarrow_table()["n"].to_pylist() == list(range(ends[-1]))
    assert not any(
        a["dataChange"] for a in last_commit(table, "add") + last_commit(table, "remove")
    )
    before = files_below(table)
    weft("table", "optimize", "t")
    assert files_below(table) == before


def test_partitions_stay_apart_and_deleted_rows_go(weft, tmp_path):
    rows = pa.table({"id": range(90), "part": ["a", None, "c"] * 30})
    write_parquet(tmp_path / "rows.parquet", rows)
    vectors = "--property=delta.enableDeletionVectors=true"
    weft("copy", "rows.parquet", "t", "--partition-by=part", vectors)
    write_parquet(tmp_path / "more.parquet", {"id": [0, 90], "part": [None, "d"]})
    weft("copy", "more.parquet", "t", "--mode=upsert", "--key=id")
    expected = in_order(read_with_delta_rs(tmp_path / "t").to_pylist())
    weft("table", "optimize", "t")
    assert sorted(group.num_rows for group in row_groups(tmp_path / "t")) == [1, 29, 30, 31]
    assert in_order(read_with_delta_rs(tmp_path / "t").to_pylist()) == expected


def test_a_missing_file_is_named_and_nothing_changes(weft, tmp_path):
    for n in range(3):
        write_deltalake(tmp_path / "t", pa.table({"n": np.full(300_000, n)}), mode="append")
    lost = DeltaTable(tmp_path / "t").file_uris()[1].rpartition("/")[2]
    (tmp_path / "t" / lost).unlink()
    before = files_below(tmp_path / "t")
    assert lost in weft.fails("table", "optimize", "t", "--threads=3")
    assert files_below(tmp_path / "t") == before


def test_sorting(weft, tmp_path):
    points = np.random.default_rng(1).permutation(16)
    rows = pa.table({"x": points % 4, "y": points // 4, "more": [[n] for n in points]})
    write_deltalake(tmp_path / "t", rows)
    weft("table", "optimize", "t", "--sort-by=Y", "--sort-by=x")
    assert DeltaTable(tmp_path / "t").to_pyarrow_table()["more"].to_pylist() == [
        [n] for n in range(16)
    ]
    weft("table", "optimize", "t", "--z-order=y", "--z-order=x")
    first = DeltaTable(tmp_path / "t").to_pyarrow_table()["more"].to_pylist()[:8]
    assert first == [[0], [1], [4], [5], [2], [3], [6], [7]]
    assert "its columns are x, y, more" in weft.fails("table", "optimize", "t", "--sort-by=z")


def test_interleaved_partitions_get_one_file_and_large_row_groups(weft, tmp_path):
    ids = np.arange(240_000)
    write_parquet(tmp_path / "rows.parquet", {"id": ids, "part": ids % 300}, row_group_size=20_000)
    weft("copy", "rows.parquet", "t", "--partition-by=part")
    assert [group.num_rows for group in row_groups(tmp_path / "t")] == [800] * 300
    assert weft.json("sql", "SELECT count(*) AS n FROM t WHERE id % 300 = part") == [{"n": 240_000}]


def test_files_end_at_the_tables_target_size(weft, tmp_path):
    noise = np.random.default_rng(2).random(100_000)
    write_parquet(tmp_path / "rows.parquet", {"x": noise, "part": noise * 0}, row_group_size=70_000)
    size = "--property=delta.targetFileSize=100kb"
    weft("copy", "rows.parquet", "t", "--partition-by=part", size)
    assert len(DeltaTable(tmp_path / "t").file_uris()) == 2
