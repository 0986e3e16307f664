"""Opens a table of 10,000 commits: with no checkpoint, and with one 50 commits from the end."""

import json
import shutil
import uuid
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from bench.measure import WEFT, Report, measure, measure_python

COMMITS = 10_000
AFTER_CHECKPOINT = 50


def add_commits(table: Path, versions: range) -> None:
    """Repeats delta-rs's second commit under new file names. Opening reads no data file."""
    log = table / "_delta_log"
    text = (log / f"{1:020}.json").read_text()
    [path] = [line["add"]["path"] for line in map(json.loads, text.splitlines()) if "add" in line]
    for version in versions:
        name = f"part-00000-{uuid.uuid4()}-c000.snappy.parquet"
        (log / f"{version:020}.json").write_text(text.replace(path, name))


def compare(report: Report, title: str, table: Path) -> None:
    report.heading(f"Open a table of {COMMITS:,} commits and list its files, {title}")
    weft = report.timing("weft table show", measure([WEFT, "table", "show", table], repeats=9))
    work = f"assert len(DeltaTable({str(table)!r}).file_uris()) == {COMMITS}"
    peer = report.timing("delta-rs", measure_python("from deltalake import DeltaTable", work))
    report.target(
        f"twice as fast as delta-rs ({peer.seconds / weft.seconds:.1f} times)",
        weft.seconds * 2 <= peer.seconds,
    )


def run(report: Report, scratch: Path) -> None:
    plain, checkpointed = scratch / "plain", scratch / "checkpointed"
    rows = pa.table(
        {
            "id": range(100),
            "customer": [f"customer {number}" for number in range(100)],
            "amount": [number / 8 for number in range(100)],
            "sold": pa.array(range(100), pa.timestamp("s", "UTC")),
        }
    )
    for _ in range(2):
        write_deltalake(plain, rows, mode="append")
    add_commits(plain, range(2, COMMITS - AFTER_CHECKPOINT))
    shutil.copytree(plain, checkpointed)
    DeltaTable(checkpointed).create_checkpoint()
    for table in (plain, checkpointed):
        add_commits(table, range(COMMITS - AFTER_CHECKPOINT, COMMITS))
    compare(report, "with no checkpoint", plain)
    compare(report, "with a checkpoint", checkpointed)
