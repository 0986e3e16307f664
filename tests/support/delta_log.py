"""Reads and writes a Delta log by hand, and reads tables through delta-rs."""

import json
import uuid
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder


def commit_path(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def newest_version(table):
    return max(
        (int(path.stem) for path in table.glob("_delta_log/" + "?" * 20 + ".json")), default=-1
    )


def actions(table, kind, version=None):
    """The actions of one kind in a commit, by default the newest."""
    path = commit_path(table, newest_version(table) if version is None else version)
    lines = map(json.loads, path.read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def write_commit(table, version, *lines):
    commit_path(table, version).parent.mkdir(parents=True, exist_ok=True)
    commit_path(table, version).write_text("".join(json.dumps(line) + "\n" for line in lines))


def column(name, kind="long", nullable=True, **metadata):
    return {"name": name, "type": kind, "nullable": nullable, "metadata": metadata}


def create_table(table, columns=None, protocol=(1, 2), properties=None, partition_by=()):
    """An empty table. `protocol` is its two versions, then its writer and reader features."""
    names = ["minReaderVersion", "minWriterVersion", "writerFeatures", "readerFeatures"]
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": columns or [column("id")]}),
        "partitionColumns": list(partition_by),
        "configuration": properties or {},
    }
    write_commit(
        table, 0, {"protocol": dict(zip(names, protocol, strict=False))}, {"metaData": metadata}
    )
    return table


def source(folder, data=None, **columns):
    """A new Parquet file with a table's rows, or with these columns."""
    path = folder / f"source-{uuid.uuid4().hex}.parquet"
    pq.write_table(pa.table(columns) if data is None else data, path)
    return path


def query(table, sql="SELECT * FROM t", version=None):
    reader = QueryBuilder().register("t", DeltaTable(table, version=version)).execute(sql)
    return pa.table(reader.read_all()).to_pylist()


def ids(table, version=None):
    return sorted(row["id"] for row in query(table, "SELECT id FROM t", version))


def data_files(table):
    found = (path.relative_to(table) for path in table.rglob("*") if path.is_file())
    return {str(path) for path in found if path.parts[0] != "_delta_log"}


def stray_files(table):
    """The Parquet files that no commit has ever named."""
    named = {
        unquote(action["path"])
        for version in range(newest_version(table) + 1)
        for kind in ("add", "cdc")
        for action in actions(table, kind, version)
    }
    return {name for name in data_files(table) - named if not name.startswith("deletion_vector_")}
