"""Reading the log, checkpoints, and what weft says of a damaged one."""

import datetime
import json
import os
import random
import time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.support.delta_log import (
    actions,
    column,
    commit_path,
    create_table,
    data_files,
    ids,
    newest_version,
    query,
    source,
    write_commit,
)

DAY = 86_400_000


@pytest.fixture
def table(tmp_path):
    """Versions 0 to 3 by delta-rs, with the ids 0 to 3 and a checkpoint at 2."""
    path = tmp_path / "table"
    for number in range(4):
        write_deltalake(path, pa.table({"id": [number]}), mode="append")
        if number == 2:
            DeltaTable(path).create_checkpoint()
    return path


def checkpoint_path(table, version):
    return table / "_delta_log" / f"{version:020}.checkpoint.parquet"


def checkpoint_actions(table, version, kind):
    rows = pq.read_table(checkpoint_path(table, version))[kind].to_pylist()
    return [row for row in rows if row]


def forget_commits(table, before):
    for version in range(before):
        commit_path(table, version).unlink()


def test_show_and_history(weft, table):
    shown = weft.json("table", "show", table)
    assert (shown["version"], shown["rows"], shown["files"]) == (3, 4, 4)
    assert shown["columns"] == [{"name": "id", "type": "long"}]
    assert "rows        2\n" in weft("table", "show", table, "--version", 1).stdout
    history = weft.json("table", "history", table, "--limit", 2)
    assert [(entry["version"], entry["operation"]) for entry in history] == [
        (3, "WRITE"),
        (2, "WRITE"),
    ]
    assert weft("table", "history", table).stdout.count("WRITE Append") == 4


def test_a_time_means_the_version_that_was_newest_then(weft, table):
    start = datetime.datetime(2024, 5, 1, tzinfo=datetime.UTC).timestamp()
    for version in range(4):
        os.utime(commit_path(table, version), (start + 3600 * version,) * 2)
    for moment, version in [("01:00:00Z", 1), ("01:59:59", 1), ("04:00:00+02:00", 2)]:
        shown = weft.json("table", "show", table, "--timestamp", f"2024-05-01T{moment}")
        assert shown["version"] == version
    assert "2024-05-01T00:00:00" in weft.fails("table", "show", table, "--timestamp", "2024-01-01")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["show", "--version", "9"], 1, "no version 9: its newest is 3"),
        (["show", "--version", "-1"], 2, "whole number"),
        (["show", "--timestamp", "noon"], 2, "'noon'"),
        (["show", "--dry-run"], 2, "does not take --dry-run"),
        (["restore"], 2, "--version N or --timestamp"),
        (["vacuum", "--retain-hours", "soon"], 2, "'soon'"),
        (["polish"], 2, "cannot 'polish'"),
    ],
)
def test_wrong_usage(weft, table, arguments, status, message):
    assert message in weft.fails("table", arguments[0], table, *arguments[1:], status=status)


def test_a_folder_that_is_no_table(weft, tmp_path):
    assert "no Delta table at" in weft.fails("table", "show", tmp_path)


def test_rows_are_counted_from_footers_where_the_log_has_no_statistics(weft, tmp_path):
    table = create_table(tmp_path / "table")
    pq.write_table(pa.table({"id": [1, 2, 3]}), table / "a b\N{GRINNING FACE}.parquet")
    add = {
        "path": "a%20b\N{GRINNING FACE}.parquet",
        "size": 1,
        "partitionValues": {},
        "stats": None,
    }
    write_commit(table, 1, {"add": add}, {"someFutureAction": {"x": [1, {"y": None}]}})
    assert weft.json("table", "show", table)["rows"] == 3
    write_commit(table, 2, {"remove": {"path": "a b%F0%9F%98%80.parquet"}})
    assert weft.json("table", "show", table)["rows"] == 0


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


def leave_gap(table):
    checkpoint_path(table, 2).unlink()
    commit_path(table, 1).unlink()


def drop_metadata(table):
    path = checkpoint_path(table, 2)
    pq.write_table(pq.read_table(path).drop_columns("metaData"), path)


DAMAGE = {
    "gap": (leave_gap, "gap: version 1 "),
    "cut commit": (lambda table: cut(commit_path(table, 3), -20), "03.json:2"),
    "empty commit": (lambda table: cut(commit_path(table, 3), 0), "the file is empty"),
    "zeroed commit": (lambda table: commit_path(table, 3).write_bytes(bytes(99)), "03.json:1"),
    "cut checkpoint": (lambda table: cut(checkpoint_path(table, 2), 900), "parquet is damaged"),
    "empty checkpoint": (lambda table: cut(checkpoint_path(table, 2), 0), "safe to delete"),
    "hollow checkpoint": (drop_metadata, "has no metaData"),
    "far version": (lambda table: write_commit(table, 10**15, {}), "gap: version 4 "),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named_and_nothing_is_committed(weft, table, tmp_path, name):
    damage, message = DAMAGE[name]
    damage(table)
    before = (newest_version(table), data_files(table))
    assert message in weft.fails("table", "show", table)
    assert message in weft.fails("copy", source(tmp_path, id=[9]), table, "--mode", "append")
    assert (newest_version(table), data_files(table)) == before


def test_random_damage_never_crashes(weft, table):
    generator = random.Random(4)
    for path in [commit_path(table, 3), checkpoint_path(table, 2)] * 12:
        whole = path.read_bytes()
        damaged = bytearray(whole)
        for _ in range(generator.randint(1, 4)):
            damaged[generator.randrange(len(damaged))] = generator.choice(b'"\\{}[]:,-0\x00\xffu')
        path.write_bytes(damaged)
        with weft.start("table", "show", table, errors="replace") as process:
            errors = process.communicate()[1]
        assert process.returncode in (0, 1), errors
        path.write_bytes(whole)


def test_what_is_only_a_hint_or_unfinished_is_passed_over(weft, table):
    log = table / "_delta_log"
    (log / "_last_checkpoint").write_text('{"version": 77')
    (log / f"{3:020}.checkpoint.{1:010}.{2:010}.parquet").write_text("one part of two")
    (log / f"{4:020}.json.tmp").write_text("{")
    forget_commits(table, 2)
    assert weft.json("table", "show", table)["rows"] == 4
    assert "can no longer be read" in weft.fails("table", "show", table, "--version", 1)


def test_every_tenth_commit_has_a_checkpoint_that_stands_alone(weft, tmp_path):
    table = tmp_path / "table"
    for number in range(12):
        rows = source(tmp_path, id=[number], part=[["a/b", None, "é %"][number % 3]])
        mode = "overwrite" if number == 4 else "append"
        weft("copy", rows, table, "--mode", mode, "--partition-by", "part")
    expected = query(table, "SELECT * FROM t ORDER BY id")
    assert json.loads((table / "_delta_log/_last_checkpoint").read_text())["version"] == 10
    assert len(checkpoint_actions(table, 10, "remove")) == 4
    forget_commits(table, 10)
    assert ids(table) == list(range(4, 12))
    assert query(table, "SELECT * FROM t ORDER BY id") == expected
    assert weft.json("table", "show", table)["rows"] == 8


def test_a_checkpoint_keeps_what_is_live_and_drops_what_has_expired(weft, tmp_path):
    table = create_table(
        tmp_path / "table",
        protocol=(1, 7, ["domainMetadata"]),
        properties={"delta.checkpointInterval": "2"},
    )
    now = int(time.time() * 1000)
    keys = {"weft:new": now - 29 * DAY, "weft:old": now - 31 * DAY, "stream": now - 99 * DAY}
    removals = {"new": now - 6 * DAY, "old": now - 8 * DAY}
    write_commit(
        table,
        1,
        *({"txn": {"appId": key, "version": 1, "lastUpdated": at}} for key, at in keys.items()),
        *({"remove": {"path": path, "deletionTimestamp": at}} for path, at in removals.items()),
        {"domainMetadata": {"domain": "kept", "configuration": "{}", "removed": False}},
        {"domainMetadata": {"domain": "gone", "configuration": "{}", "removed": True}},
    )
    weft("copy", source(tmp_path, id=[1]), table, "--mode", "append")
    assert {key["appId"] for key in checkpoint_actions(table, 2, "txn")} == {"weft:new", "stream"}
    assert [entry["path"] for entry in checkpoint_actions(table, 2, "remove")] == ["new"]
    assert [entry["domain"] for entry in checkpoint_actions(table, 2, "domainMetadata")] == ["kept"]


def test_a_checkpoint_holds_statistics_in_the_form_that_the_table_asks_for(weft, tmp_path):
    properties = {
        "delta.checkpointInterval": "1",
        "delta.checkpoint.writeStatsAsJson": "false",
        "delta.checkpoint.writeStatsAsStruct": "true",
    }
    columns = [column("id"), column("price", "decimal(20,2)"), column("day", "date")]
    table = create_table(tmp_path / "table", columns, (1, 3), properties, partition_by=["day"])
    day, price = datetime.date(2024, 2, 29), Decimal("123456789012345678.91")
    for number in (1, 2):
        rows = source(tmp_path, id=[number, None], price=[price] * 2, day=[day] * 2)
        weft("copy", rows, table, "--mode", "append")
    first = checkpoint_actions(table, 2, "add")[0]
    assert "stats" not in first
    assert first["partitionValues_parsed"] == {"day": day}
    assert first["stats_parsed"]["maxValues"] == {"id": 1, "price": price}
    assert first["stats_parsed"]["nullCount"] == {"id": 1, "price": 0}
    forget_commits(table, 2)
    assert query(table, "SELECT id FROM t WHERE id = 1") == [{"id": 1}]


def test_a_large_checkpoint_spans_row_groups(weft, tmp_path):
    table = create_table(tmp_path / "table", properties={"delta.checkpointInterval": "2"})
    add = {"size": 1, "partitionValues": {}, "stats": '{"numRecords":2}', "modificationTime": 1}
    write_commit(table, 1, *({"add": {"path": str(number), **add}} for number in range(52_000)))
    weft("copy", source(tmp_path, id=[1]), table, "--mode", "append")
    assert pq.ParquetFile(checkpoint_path(table, 2)).num_row_groups == 2
    forget_commits(table, 2)
    assert weft.json("table", "show", table)["rows"] == 104_001
    assert actions(table, "commitInfo")[0]["isBlindAppend"]
