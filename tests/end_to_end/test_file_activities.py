"""Get metadata, Validation and Delete, and the `setup` that fills a data folder."""

import base64
import hashlib
import os

import pytest

from tests.support.definitions import activity, fabric_lakehouse, fabric_pipeline, factory_item
from tests.support.pipelines import (
    configure,
    lake_file,
    lake_table,
    last,
    load,
    run_pipeline,
    succeed,
    write_files,
)

FILES = {
    "in/a.csv": "id,name\n1,x\n",
    "in/b.txt": "",
    "in/sub/c.csv": "id\n",
    "other/d.csv": "id\n",
}


@pytest.fixture
def lake(weft):
    weft("seed")
    write_files(weft.folder / ".weft/Lake.Lakehouse/Files", FILES)
    return fabric_lakehouse(weft.folder, "Lake")


def describe(name, dataset, fields, after=None, **settings):
    properties = {
        "datasetSettings": dataset,
        "fieldList": fields.split(),
        "storeSettings": settings,
    }
    return activity(name, "GetMetadata", properties, after)


def test_get_metadata_describes_files_folders_and_tables(weft, lake):
    os.utime(weft.folder / ".weft/Lake.Lakehouse/Files/in/a.csv", (0, 1_600_000_000))
    of_file = "exists itemName itemType size lastModified contentMD5 structure columnCount"
    record = run_pipeline(
        weft,
        [
            describe("File", lake_file(lake, "in", "a.csv"), of_file),
            describe("Folder", lake_file(lake, "in"), "itemName itemType childItems"),
            describe("Old", lake_file(lake, "in"), "childItems", modifiedDatetimeEnd="2021-01-01"),
            describe("Absent", lake_file(lake, "in", "z.csv"), "exists size"),
            describe("NoTable", lake_table(lake, "none"), "exists"),
            load("Load", lake, "a.csv", "t"),
            describe("Table", lake_table(lake, "t"), "exists columnCount", {"Load": "Succeeded"}),
        ],
    )
    digest = base64.b64encode(hashlib.md5(FILES["in/a.csv"].encode()).digest()).decode()
    assert last(record, "File")["output"] == {
        "exists": True,
        "itemName": "a.csv",
        "itemType": "File",
        "size": 12,
        "lastModified": "2020-09-13T12:26:40Z",
        "contentMD5": digest,
        "structure": [{"name": "id", "type": "String"}, {"name": "name", "type": "String"}],
        "columnCount": 2,
    }
    children = [("a.csv", "File"), ("b.txt", "File"), ("sub", "Folder")]
    children = [{"name": name, "type": kind} for name, kind in children]
    assert last(record, "Folder")["output"] == {
        "itemName": "in",
        "itemType": "Folder",
        "childItems": children,
    }
    assert last(record, "Old")["output"]["childItems"] == children[:1]
    assert (
        last(record, "Absent")["output"] == last(record, "NoTable")["output"] == {"exists": False}
    )
    assert last(record, "Table")["output"] == {"exists": True, "columnCount": 2}


def test_get_metadata_says_what_is_wrong(weft, lake):
    cases = {
        "z.csv does not exist": (lake_file(lake, "in", "z.csv"), "size"),
        "a file has no childItems": (lake_file(lake, "in", "a.csv"), "childItems"),
        "no wildcards": (lake_file(lake, "in", "*.csv"), "exists"),
        "'colour', which is not a field": (lake_file(lake, "in"), "colour"),
    }
    record = run_pipeline(weft, [describe(name, *case) for name, case in cases.items()], status=1)
    for name in cases:
        assert name in last(record, name)["error"]["message"]


def test_validation_waits_for_its_file(weft, lake):
    def validate(name, dataset, **properties):
        return activity(name, "Validation", {"datasetSettings": dataset, "sleep": 1, **properties})

    soon = "00:00:00.1"
    record = run_pipeline(
        weft,
        [
            validate("Full", lake_file(lake, "in"), childItems=True),
            validate("Empty", lake_file(lake, "in"), childItems="false", timeout=soon),
            validate("Small", lake_file(lake, "in", "a.csv"), minimumSize=13, timeout=soon),
        ],
        status=1,
    )
    assert last(record, "Full")["output"]["exists"] is True
    assert all("timed out" in last(record, name)["error"]["message"] for name in ("Empty", "Small"))
    fabric_pipeline(
        weft.folder, "main", [succeed("First"), validate("Late", lake_file(lake, "late", "x"))]
    )
    with weft.start("run", "main") as process:
        process.stderr.readline()
        write_files(weft.folder / ".weft/Lake.Lakehouse/Files", {"late/x": "here"})
        assert process.wait(timeout=60) == 0


@pytest.mark.parametrize(
    ("name", "settings", "deleted", "folder_stays"),
    [
        ("a.csv", {}, ["in/a.csv"], True),
        ("z.csv", {}, [], True),
        (None, {}, ["in/a.csv", "in/b.txt"], True),
        (None, {"recursive": True}, ["in/a.csv", "in/b.txt", "in/sub/c.csv"], False),
        (
            None,
            {"recursive": True, "wildcardFileName": "*.csv"},
            ["in/a.csv", "in/sub/c.csv"],
            True,
        ),
        (None, {"recursive": True, "modifiedDatetimeEnd": "2001-01-01"}, [], True),
    ],
)
def test_delete_removes_only_what_it_selects(weft, lake, name, settings, deleted, folder_stays):
    properties = {"datasetSettings": lake_file(lake, "in", name), "storeSettings": settings}
    record = run_pipeline(weft, [activity("Delete", "Delete", properties)])
    assert last(record, "Delete")["output"]["filesDeleted"] == len(deleted)
    root = weft.folder / ".weft/Lake.Lakehouse/Files"
    assert [file for file in FILES if not (root / file).exists()] == deleted
    assert (root / "in").exists() == folder_stays


def test_delete_drops_a_table_and_stays_in_its_store(weft, lake):
    def delete(name, dataset, after=None):
        properties = {"datasetSettings": dataset, "storeSettings": {"recursive": True}}
        return activity(name, "Delete", properties, after)

    record = run_pipeline(
        weft,
        [
            load("Load", lake, "a.csv", "t"),
            load("Keep", lake, "a.csv", "kept"),
            delete("Drop", lake_table(lake, "t"), {"Load": "Succeeded"}),
            delete("Unnamed", lake_table(lake, None), {"Keep": "Succeeded"}),
            delete("Above", lake_file(lake, "../Tables"), {"Keep": "Succeeded"}),
        ],
        status=1,
    )
    assert [last(record, name)["status"] for name in ("Drop", "Unnamed", "Above")] == [
        "Succeeded",
        "Failed",
        "Failed",
    ]
    assert os.listdir(weft.folder / ".weft/Lake.Lakehouse/Tables") == ["kept"]


def test_delete_logs_to_a_linked_service(weft):
    write_files(weft.folder / "store", {"box/in/a.csv": "id\n"})
    configure(weft, connections={"blob": {"type": "folder", "path": "store"}})
    service = {"referenceName": "blob", "type": "LinkedServiceReference"}
    location = {"type": "AzureBlobStorageLocation", "container": "box", "folderPath": "in"}
    factory_item(weft.folder, "linkedService", "blob", type="AzureBlobStorage")
    factory_item(
        weft.folder,
        "dataset",
        "files",
        type="Binary",
        linkedServiceName=service,
        typeProperties={"location": location},
    )
    properties = {
        "dataset": {"referenceName": "files", "type": "DatasetReference"},
        "enableLogging": True,
        "logStorageSettings": {"linkedServiceName": service, "path": "logs/delete"},
    }
    factory_item(
        weft.folder, "pipeline", "tidy", activities=[activity("Tidy", "Delete", properties)]
    )
    log = last(weft.json("run", "tidy"), "Tidy")["output"]["logPath"]
    assert '"in/a.csv",File,Deleted' in (weft.folder / "store" / log).read_text()


def test_setup_runs_once_and_resumes_after_a_failure(weft):
    lake = fabric_lakehouse(weft.folder, "Lake")
    fabric_pipeline(weft.folder, "fill", [load("Load", lake, "a.csv", "t")])
    write_files(weft.folder, {"a.csv": "id\n1\n"})
    steps = [{"copy": "a.csv", "to": "Lake.Lakehouse/Files/in/a.csv"}, {"run": "fill"}]
    configure(weft, setup=[*steps, {"copy": "b.csv", "to": "Lake.Lakehouse/Tables/b"}])
    count = "SELECT count(*) AS n FROM Lake.t"
    assert 'in step 3 of "setup"' in weft.fails("sql", count)
    write_files(weft.folder, {"b.csv": "id\n2\n"})
    assert weft.json("sql", count) == weft.json("sql", count) == [{"n": 1}]
    assert weft.json("seed")["steps"] == 3
    assert weft.json("sql", count) == [{"n": 2}]
    configure(weft, setup=[{"cpy": "a.csv"}])
    assert 'must have "copy"' in weft.fails("seed", status=2)
