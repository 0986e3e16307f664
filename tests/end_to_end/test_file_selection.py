"""Which files a Copy reads, and how it lays them out and publishes them."""

import os
import resource
import signal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.pipelines import configure, run_pipeline
from tests.support.stores import copy_activity, file_end, read_files, write_files

NOON = 1704110400  # 2024-01-01T12:00:00Z
PATHS = ["in/a.csv", "in/é.csv", "in/[x]*.txt", "in/sub/b.csv", "in/sub/deep/c.csv", "in2/d.csv"]


@pytest.fixture(autouse=True)
def files(weft):
    configure(weft, connections={"here": {"type": "folder", "path": "."}})
    write_files(weft.folder / "data", {path: f"path\n{path}\n" for path in PATHS})
    for hour, path in enumerate(PATHS):
        os.utime(weft.folder / "data" / path, (NOON + 3600 * hour,) * 2)


def copy_folder(weft, store, kind="Binary", sink_store=None, status=0, **properties):
    source = file_end(kind, "here", "data", "in", store=store, **properties)
    sink = file_end(kind, "here", "out", store=sink_store, **properties)
    record = run_pipeline(weft, [copy_activity(source, sink)], status=status)
    return record if status else read_files(weft.folder / "out")


@pytest.mark.parametrize(
    ("store", "expected"),
    [
        ({"recursive": True}, PATHS[:5]),
        ({"recursive": False}, PATHS[:3]),
        ({"recursive": False, "wildcardFileName": "?.csv"}, PATHS[:2]),
        ({"recursive": True, "wildcardFileName": "*.csv"}, PATHS[:2] + PATHS[3:5]),
        ({"wildcardFileName": "[x]^*.*"}, [PATHS[2]]),
        ({"wildcardFileName": "*.CSV"}, []),
        ({"recursive": False, "wildcardFolderPath": "in*/s*", "wildcardFileName": "*"}, [PATHS[3]]),
        ({"recursive": True, "wildcardFolderPath": "i*/sub"}, PATHS[3:5]),
        ({"prefix": "in/s"}, PATHS[3:5]),
        (
            {
                "modifiedDatetimeStart": "2024-01-01T13:00:00Z",
                "modifiedDatetimeEnd": "2024-01-01T16:00:00+01:00",
            },
            PATHS[1:3],
        ),
    ],
    ids=str,
)
def test_selection(weft, store, expected):
    copied = [content.decode().split("\n")[1] for content in copy_folder(weft, store).values()]
    assert sorted(copied) == sorted(expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_list_as_editors_save_it(weft, encoding):
    write_files(weft.folder, {"data/list.txt": "é.csv \r\n\r\nsub/b.csv".encode(encoding)})
    assert set(copy_folder(weft, {"fileListPath": "data/list.txt"})) == {"é.csv", "sub/b.csv"}


def test_a_file_list_cannot_leave_the_store(weft):
    write_files(weft.folder, {"data/list.txt": "../../weft.json"})
    record = copy_folder(weft, {"fileListPath": "data/list.txt"}, status=1)
    assert "would leave its store" in record["error"]["message"]


@pytest.mark.parametrize(
    ("behaviour", "count", "folders"),
    [("PreserveHierarchy", 4, 2), ("FlattenHierarchy", 4, 0), ("MergeFiles", 1, 0)],
)
def test_copy_behaviours(weft, behaviour, count, folders):
    store, sink = {"wildcardFileName": "*.csv"}, {"copyBehavior": behaviour}
    written = copy_folder(weft, store, "DelimitedText", sink, firstRowAsHeader=True)
    assert (len(written), sum("/" in path for path in written)) == (count, folders)
    rows = [row.strip(b'"') for content in written.values() for row in content.splitlines()[1:]]
    assert sorted(rows) == sorted(path.encode() for path in PATHS[:2] + PATHS[3:5])


def test_partition_discovery(weft):
    write_files(weft.folder, {"data/in/year=2024/city=São Paulo/p.dat": "n\n1\n"})
    store = {"wildcardFileName": "*.dat", "enablePartitionDiscovery": True}
    (written,) = copy_folder(weft, store, "DelimitedText", firstRowAsHeader=True).values()
    assert written.decode().replace('"', "").splitlines() == ["n,year,city", "1,2024,São Paulo"]


def test_more_files_than_descriptors(weft):
    many = {f"{n % 7}/{n}": str(n).encode() for n in range(300)}
    write_files(weft.folder / "many", many)
    weft(
        *("copy", "many", "out/", "--from-option", "format=binary"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )
    assert read_files(weft.folder / "out") == many


def test_files_are_replaced_together_or_not_at_all(weft):
    before = {"a.csv": b"old", "é.csv/in the way": b"", "sub/b.csv": b"old"}
    write_files(weft.folder / "out", before)
    assert "é.csv" in copy_folder(weft, {}, status=1)["error"]["message"]
    assert read_files(weft.folder / "out") == before


def test_a_private_file_stays_private_when_replaced(weft):
    write_files(weft.folder, {"out/a.csv": "old"})
    (weft.folder / "out/a.csv").chmod(0o600)
    assert copy_folder(weft, {})["a.csv"] != b"old"
    assert (weft.folder / "out/a.csv").stat().st_mode & 0o777 == 0o600


def test_a_file_large_enough_to_bypass_the_page_cache(weft):
    table = pa.table({"n": np.random.default_rng(1).random(1_200_000)})
    pq.write_table(table, weft.folder / "in.parquet", compression="none")
    weft("copy", "in.parquet", "out.parquet")
    assert pq.read_table(weft.folder / "out.parquet") == table


def test_a_kill_leaves_nothing(weft):
    os.mkfifo(weft.folder / "pipe")
    before = set(weft.folder.rglob("*"))
    process = weft.start("copy", "pipe", "out/big", "--from-option", "format=binary")
    with process, open(weft.folder / "pipe", "wb") as pipe:
        pipe.write(bytes(8 << 20))  # Returns only once most of it has been written out.
        process.send_signal(signal.SIGKILL)
    assert set(weft.folder.rglob("*")) == before
