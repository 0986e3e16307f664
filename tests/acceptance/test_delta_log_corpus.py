"""The logs of other engines' tables: every version, and weft's checkpoints of them."""

import json
import shutil

import pytest

from tests.support.delta_log import actions, commit_path, write_commit
from tests.support.program import SHARED

CORPUS = SHARED / "corpus/delta"
TABLES = {
    entry["table"]: entry
    for entry in map(json.loads, (CORPUS / "expected.jsonl").read_text().splitlines())
}
UNWRITABLE = {
    "identity_test_written_by_version_5": "identity",
    "table_with_liquid_clustering": "rowTracking",
}


@pytest.mark.parametrize("name", TABLES)
def test_versions_rows_and_columns(weft, name):
    expected = TABLES[name]
    shown = weft.json("table", "show", "--offline", CORPUS / name)
    assert (shown["version"], shown["rows"]) == (expected["version"], expected["rows"])
    assert [column["name"] for column in shown["columns"]] == expected["columns"]
    for version, rows in expected.get("rows_at_version", {}).items():
        assert weft.json("table", "show", CORPUS / name, "--version", version)["rows"] == rows


@pytest.mark.parametrize("name", TABLES)
def test_a_checkpoint_by_weft_holds_the_whole_table(weft, tmp_path, name):
    table = shutil.copytree(CORPUS / name, tmp_path / name)
    for path in [table, *table.rglob("*")]:
        path.chmod(0o700)
    before = weft.json("table", "show", table)
    interval = int(before["properties"].get("delta.checkpointInterval", 10))
    version = (before["version"] // interval + 1) * interval
    for filler in range(before["version"] + 1, version):
        write_commit(table, filler, {"commitInfo": {}})
    restore = ("table", "restore", table, "--version", before["version"])
    if name in UNWRITABLE:
        assert UNWRITABLE[name] in weft.fails(*restore)
        return
    rows = sorted(weft("copy", table, "-").stdout.splitlines())
    weft(*restore)
    assert actions(table, "add") + actions(table, "remove") == []
    for path in (table / "_delta_log").iterdir():
        if path.is_file() and path.name < commit_path(table, version).stem:
            path.unlink()
    assert weft.json("table", "show", table) == {**before, "version": version}
    assert sorted(weft("copy", table, "-").stdout.splitlines()) == rows
