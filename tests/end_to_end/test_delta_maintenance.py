"""Vacuum, restore and the Lakehouse maintenance activity."""

import json
import os
import time

import pytest

from tests.support.definitions import activity, fabric_item, fabric_pipeline, write_json
from tests.support.delta_log import (
    actions,
    commit_path,
    create_table,
    data_files,
    ids,
    newest_version,
    query,
    source,
    write_commit,
)
from tests.support.stores import write_files

DAY = 86_400
NOW = ("--retain-hours", 0, "--force")


@pytest.fixture
def table(weft, tmp_path):
    """Holds the id 1 at version 0, and only the id 2 at version 1."""
    path = tmp_path / ".weft/Lake.Lakehouse/Tables/sales"
    fabric_item(tmp_path, "Lake", "Lakehouse")
    weft("seed")
    for number in (1, 2):
        weft("copy", source(tmp_path, id=[number]), path, "--mode", "overwrite")
    return path


def first_file(table):
    return actions(table, "add", 0)[0]["path"]


def age_files(table, days):
    for path in table.rglob("*"):
        os.utime(path, (time.time() - days * DAY,) * 2, follow_symlinks=False)


def age_removals(table, version, days):
    lines = [json.loads(line) for line in commit_path(table, version).read_text().splitlines()]
    for line in lines:
        if "remove" in line:
            line["remove"]["deletionTimestamp"] -= int(days * DAY * 1000)
    write_commit(table, version, *lines)


def vacuum(weft, table, *options):
    return weft.json("table", "vacuum", table, *options)["files"]


def test_a_file_ages_from_its_removal(weft, table):
    age_files(table, 400)
    age_removals(table, 1, 6.9)
    assert (vacuum(weft, table), newest_version(table)) == ([], 1)
    age_removals(table, 1, 0.2)
    assert vacuum(weft, table, "--retain-hours", 200) == []
    assert first_file(table) in weft("table", "vacuum", table, "--dry-run").stdout
    assert (ids(table, version=0), newest_version(table)) == ([1], 1)
    assert vacuum(weft, table) == [first_file(table)]
    assert (ids(table), len(data_files(table))) == ([2], 1)


def test_a_removal_that_checkpoints_have_forgotten_still_counts(weft, table, tmp_path):
    age_removals(table, 1, 10)
    setting = ("--property", "delta.checkpointInterval=1")
    weft("copy", source(tmp_path, id=[3]), table, "--mode", "append", *setting)
    age_files(table, 400)
    assert vacuum(weft, table, "--retain-hours", 11 * 24) == []
    assert vacuum(weft, table, "--retain-hours", 9 * 24) == [first_file(table)]


def test_a_short_retention_must_be_meant(weft, table, tmp_path):
    assert "--force" in weft.fails("table", "vacuum", table, "--retain-hours", 1)
    setting = ("--property", "delta.deletedFileRetentionDuration=interval 0 hours")
    weft("copy", source(tmp_path, id=[3]), table, "--mode", "append", *setting)
    assert vacuum(weft, table) == [first_file(table)]


def test_a_running_writer_keeps_its_files(weft, faults, table, tmp_path):
    environment = faults.rival(table, ["table", "vacuum", table, *NOW])
    weft("copy", source(tmp_path, id=[3]), table, "--mode", "append", env=environment)
    assert first_file(table) not in data_files(table)
    assert ids(table) == [2, 3]


def test_only_old_strays_of_this_table_go(weft, table, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    create_table(table / "inner")
    kept = ["notes.txt", "_hidden/a.parquet", "inner/a.parquet", "../../../../elsewhere/a.parquet"]
    for name in [*kept, "stray.parquet", "_day=1/stray.parquet"]:
        path = table / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("rows")
    (table / "shortcut").symlink_to(elsewhere)
    (table / "link.parquet").symlink_to(elsewhere / "a.parquet")
    age_files(elsewhere, 8)
    age_files(table, 8)
    assert sorted(vacuum(weft, table)) == ["_day=1/stray.parquet", "stray.parquet"]
    assert all((table / name).exists() for name in [*kept, "link.parquet"])


def test_a_live_file_is_kept_however_its_path_is_spelt(weft, table):
    [add] = actions(table, "add", 0)
    write_commit(table, 2, {"add": {**add, "path": (table / add["path"]).as_uri()}})
    assert vacuum(weft, table, *NOW) == []
    assert weft.json("sql", "SELECT sum(id) AS total FROM Lake.sales") == [{"total": 3}]


def test_deletion_vectors_and_change_files_are_kept_while_needed(weft, tmp_path):
    table = tmp_path / "table"
    settings = ["delta.enableDeletionVectors=true", "delta.enableChangeDataFeed=true"]
    rows = source(tmp_path, id=list(range(100)))
    weft("copy", rows, table, *(word for setting in settings for word in ("--property", setting)))
    for number in (1, 2):
        weft("copy", source(tmp_path, id=[number]), table, "--mode", "delete", "--key", "id")
    age_files(table, 400)
    assert vacuum(weft, table) == []
    deleted = sorted(name[:12] for name in vacuum(weft, table, *NOW))
    assert deleted == ["_change_data", "_change_data", "deletion_vec"]
    assert ids(table) == [0, *range(3, 100)]


def test_vacuum_follows_no_shortcut(weft, table, tmp_path):
    write_json(tmp_path / "weft.json", {"shortcuts": {"Lake/Tables/borrowed": str(table)}})
    (tmp_path / "link").symlink_to(table)
    assert weft.json("table", "show", "Lake.borrowed")["rows"] == 1
    for name in ("Lake.borrowed", "link/"):
        assert "follows none" in weft.fails("table", "vacuum", name, *NOW)
    assert len(data_files(table)) == 2


def test_vacuum_refuses_a_feature_that_it_does_not_know(weft, tmp_path):
    table = create_table(tmp_path / "table", protocol=(1, 7, ["secretFiles"]))
    assert "'secretFiles'" in weft.fails("table", "vacuum", table)


def test_restore_brings_back_rows_and_schema_as_a_new_version(weft, table, tmp_path):
    weft("copy", source(tmp_path, name=["x"]), table, "--mode", "overwrite")
    assert weft.json("table", "restore", "Lake.sales", "--version", 0)["version"] == 3
    assert query(table) == [{"id": 1}]
    assert query(table, version=2) == [{"name": "x"}]
    assert len(vacuum(weft, table, *NOW)) == 2
    assert query(table) == [{"id": 1}]


def test_restore_never_reuses_a_column_id(weft, tmp_path):
    table = tmp_path / "table"
    weft("copy", source(tmp_path, **{"a b": [1]}), table)
    wider = ("copy", source(tmp_path, n=[2]), table, "--mode", "append", "--merge-schema")
    weft(*wider)
    weft("table", "restore", table, "--version", 0)
    weft(*wider)
    assert actions(table, "metaData")[0]["configuration"]["delta.columnMapping.maxColumnId"] == "3"


def test_restore_names_a_file_that_is_gone(weft, table):
    (table / first_file(table)).unlink()
    assert f"{first_file(table)} is missing" in weft.fails(
        "table", "restore", table, "--version", 0
    )
    assert newest_version(table) == 1


def test_a_restore_that_wins_against_a_vacuum_keeps_its_files(weft, faults, table):
    environment = faults.rival(table, ["table", "restore", table, "--version", 0])
    weft("table", "vacuum", table, *NOW, env=environment)
    assert ids(table) == [1]


def test_a_restore_cannot_take_what_a_vacuum_is_deleting(weft, faults, table):
    weft(
        "table",
        "vacuum",
        table,
        *NOW,
        env=faults.environment(table, "kill", 1, "remove"),
        status=-9,
    )
    assert first_file(table) in data_files(table)
    assert "a vacuum has claimed" in weft.fails("table", "restore", table, "--version", 0)


def maintain(weft, status=0, **settings):
    lakehouse = fabric_item(weft.folder, "Lake", "Lakehouse")
    settings = {"lakehouseId": lakehouse, "tableName": "sales", **settings}
    fabric_pipeline(weft.folder, "tidy", [activity("Tidy", "LakehouseMaintenance", settings)])
    return weft.json("run", "tidy", status=status)


def test_the_activity_optimizes_and_vacuums(weft, table, tmp_path):
    weft("copy", source(tmp_path, id=[0]), table, "--mode", "append")
    age_removals(table, 1, 8)
    record = maintain(
        weft,
        optimizeSettings={"vOrder": True, "zOrderBy": ["id"]},
        vacuumSettings={"retentionPeriod": "7:01:00:00"},
    )
    [report] = record["activities"][0]["details"]["tables"]
    assert (report["optimize"]["filesRemoved"], report["vacuum"]["files"]) == (2, 1)
    assert "V-Order" in json.dumps(record["warnings"])
    assert query(table) == [{"id": 0}, {"id": 2}]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vacuumSettings": {"retentionPeriod": "0.01:00:00"}}, "shorter than the table's 168"),
        ({"vacuumSettings": {"retentionPeriod": "a week"}}, "not a time span"),
        ({"vacuumSettings": {"keepDays": 90}}, "'keepDays'"),
        ({"optimizeSettings": {}, "tableName": "absent"}, "no Delta table"),
        ({"optimizeSettings": {}, "tableName": "../sales"}, "it is a path"),
        ({}, "neither optimizeSettings nor vacuumSettings"),
    ],
)
def test_the_activity_refuses(weft, table, settings, message):
    assert message in maintain(weft, status=1, **settings)["error"]["message"]
    assert len(data_files(table)) == 2


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in ("azurite", "s3")]
)
def test_a_table_in_a_remote_store(weft, tmp_path, request, kind):
    store = request.getfixturevalue(kind)
    write_json(tmp_path / "weft.json", {"connections": {"store": store.binding}})
    table = f"{store.url}/sales"
    options = ("--offline", "--partition-by", "part", "--property", "delta.checkpointInterval=2")
    for number, mode in enumerate(["append", "append", "overwrite"]):
        weft("copy", source(tmp_path, id=[number], part=["a/b %"]), table, "--mode", mode, *options)
    weft("table", "restore", "--offline", table, "--version", 1)
    weft("table", "optimize", "--offline", table)
    assert len(vacuum(weft, table, "--offline", *NOW)) == 3
    write_files(tmp_path / "fetched", store.read())
    assert ids(tmp_path / "fetched/sales") == [0, 1]
    assert len(data_files(tmp_path / "fetched/sales")) == 1
