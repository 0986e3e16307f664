"""What every store that can be written must do alike."""

import gzip
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from tests.support.definitions import activity
from tests.support.pipelines import configure, last, run_pipeline
from tests.support.stores import copy_activity, file_end, read_files, values, write_files

KINDS = ["folder", "adls", "sftp"] + [
    pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in ("azurite", "s3")
]
TREE = {
    "in/a.csv": b"n\n1\n",
    "in/empty.csv": b"",
    "in/sub/b & c+d%20=é #1.csv": b"n\n2\n",
    "in/sub/deep/c.txt": b"n\n3\n",
    "in2/other.csv": b"n\n4\n",
}


@pytest.fixture(params=KINDS)
def store(request, weft):
    store = request.getfixturevalue(request.param)
    here = {"type": "folder", "path": str(weft.folder)}
    configure(weft, connections={"store": store.binding, "here": here})
    return store


def test_a_tree_goes_up_and_comes_down_unchanged(weft, store):
    large = random.Random(1).randbytes(17 << 20)  # Three parts.
    files = {**TREE, "large.bin": large}
    write_files(weft.folder / "up", files)
    store.write({"copy/in/a.csv": b"an older version"})
    remote = file_end("Binary", "store", store.container, "copy")
    run_pipeline(weft, [copy_activity(file_end("Binary", "here", "up"), remote)])
    assert store.read() == {f"copy/{path}": content for path, content in files.items()}

    run_pipeline(weft, [copy_activity(remote, file_end("Binary", "here", "down"))])
    assert read_files(weft.folder / "down") == files


def test_wildcards_metadata_and_delete(weft, store):
    store.write(TREE)
    assert values(weft, f"{store.url}/in*/**/*.csv") == ["1", "2", "4"]

    def about(name, folder, file, fields):
        end = file_end("Binary", "store", store.container, folder, file, {"recursive": True})
        properties = {"datasetSettings": end["datasetSettings"], "fieldList": fields}
        return activity(name, "GetMetadata", {**properties, "storeSettings": end["storeSettings"]})

    record = run_pipeline(
        weft,
        [
            about("folder", "in", None, ["childItems", "itemType"]),
            about("file", "in", "a.csv", ["size", "lastModified"]),
            about("prefix", "i", None, ["exists"]),
        ],
    )
    children = {
        item["name"]: item["type"] for item in last(record, "folder")["output"]["childItems"]
    }
    assert children == {"a.csv": "File", "empty.csv": "File", "sub": "Folder"}
    assert last(record, "file")["output"]["size"] == 4
    assert last(record, "file")["output"]["lastModified"] > "2025"
    assert last(record, "prefix")["output"]["exists"] is False

    run_pipeline(weft, [{**about("delete", "in", None, []), "type": "Delete"}])
    assert list(store.read()) == ["in2/other.csv"]
    assert "in/a.csv" in weft.fails("copy", f"{store.url}/in/a.csv", "-")


def test_a_failed_copy_leaves_nothing(weft, store):
    packed = gzip.compress(
        random.Random(2).randbytes(9 << 20), 0
    )  # A part is sent before it fails.
    write_files(weft.folder / "up", {"a.gz": gzip.compress(b"whole"), "b.gz": packed[:-9]})
    source = file_end("Binary", "here", "up", compression={"type": "gzip"})
    sink = file_end("Binary", "store", store.container, "out")
    record = run_pipeline(weft, [copy_activity(source, sink)], status=1)
    assert "b.gz is not valid gzip: it was cut short" in record["error"]["message"]
    assert store.read() == {}


def test_racing_writers_all_reach_a_delta_table(weft, store):
    table = f"{store.url}/lake/numbers"
    for n in range(5):
        pq.write_table(pa.table({"n": [n], "part": [f"a b/{n % 2}"]}), weft.folder / f"{n}.parquet")
    weft("copy", "0.parquet", table, "--partition-by", "part")
    writers = [weft.start("copy", f"{n}.parquet", table, "--mode", "append") for n in range(1, 5)]
    for writer in writers:
        errors = writer.communicate()[1]
        assert writer.returncode == 0, errors

    assert sorted(values(weft, table, "--column", "n")) == list("01234")
    files = store.read()
    assert not [path for path in files if ".weft-" in path]
    write_files(weft.folder / "fetched", files)
    fetched = DeltaTable(weft.folder / "fetched/lake/numbers")
    assert fetched.version() == 4
    assert sorted(fetched.to_pyarrow_table()["n"].to_pylist()) == [0, 1, 2, 3, 4]


def test_no_path_leaves_its_store(weft, store):
    write_files(weft.folder / "up", {"a.csv": "n\n1\n"})
    sink = file_end("Binary", "store", store.container, "out/../../beside")
    record = run_pipeline(weft, [copy_activity(file_end("Binary", "here", "up"), sink)], status=1)
    assert "would leave its store" in record["error"]["message"]
    assert store.read() == {}
