"""A Data Factory workspace whose Copy activities load a dedicated SQL pool."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.definitions import activity, factory_item
from tests.support.pipelines import configure
from tests.support.stores import write_files
from tests.support.tsql import Warehouse

PLAIN_TEXT = {"rowDelimiter": "\n", "escapeChar": '"', "firstRowAsHeader": True}


def service(name):
    return {"referenceName": name, "type": "LinkedServiceReference"}


STAGED = {
    "enableStaging": True,
    "stagingSettings": {"linkedServiceName": service("stage"), "path": "box/tmp"},
}


def parquet_bytes(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


class Pool:
    """`db` is the pool as its owner, `pool` as the sink has it; `lake` and `stage` are folders."""

    def __init__(self, weft):
        self.weft = weft
        self.sql = Warehouse(weft)
        self.staging = weft.folder / "stage"
        accounts = {
            "lake": ("AzureBlobFS", {"url": "https://lake.dfs.core.windows.net"}),
            "stage": (
                "AzureBlobStorage",
                {"serviceEndpoint": "https://stage.blob.core.windows.net"},
            ),
        }
        for name, (kind, properties) in accounts.items():
            factory_item(weft.folder, "linkedService", name, type=kind, typeProperties=properties)
        self.connections = {name: {"type": "folder", "path": name} for name in accounts}
        self.bind(db={"type": "embedded"})

    def bind(self, **connections):
        self.connections.update(connections)
        configure(self.weft, connections=self.connections)

    def write(self, files):
        write_files(self.weft.folder / "lake/raw", files)

    def copy(self, file, sink=None, table="t", text=PLAIN_TEXT, reading=None, name="Load", **more):
        """An activity from a file or, if its name ends in a slash, a folder."""
        is_parquet = "parquet" in file
        place = {"folderPath": file} if file.endswith("/") else {"fileName": file}
        location = {"type": "AzureBlobFSLocation", "fileSystem": "raw", **place}
        source = {
            "type": "Parquet" if is_parquet else "DelimitedText",
            "linkedServiceName": service("lake"),
            "typeProperties": {"location": location, **({} if is_parquet else text)},
        }
        target = {
            "type": "AzureSqlDWTable",
            "linkedServiceName": service("db"),
            "typeProperties": {"schema": "dbo", "table": table},
        }
        properties = {
            "source": {"datasetSettings": source, "storeSettings": reading or {}},
            "sink": {"type": "SqlDWSink", "datasetSettings": target, **(sink or {})},
        }
        return activity(name, "Copy", {**properties, **more})

    def define(self, *activities):
        """The pipeline `load`, whose activities run in turn, whatever becomes of each."""
        for number, step in enumerate(activities):
            step["name"] = f"Step{number}"
            before = {"activity": f"Step{number - 1}", "dependencyConditions": ["Completed"]}
            step["dependsOn"] = [before] if number else []
        factory_item(self.weft.folder, "pipeline", "load", activities=list(activities))

    def run(self, *activities, **options):
        """The attempt of each. `warnings` then has the run's."""
        self.define(*activities)
        with self.weft.start("run", "--json", "load", **options) as process:
            output, errors = process.communicate(timeout=240)
        assert process.returncode in (0, 1) and output, errors[-6000:]
        self.record = json.loads(output)
        self.warnings = json.dumps(self.record["warnings"], ensure_ascii=False)
        return self.record["activities"]

    def leftovers(self):
        """The files that a load has left behind."""
        folders = [
            self.staging,
            self.weft.folder / ".weft/loads",
            self.weft.folder / ".weft/staging",
        ]
        return [path for folder in folders for path in folder.rglob("*") if "weft_" in path.name]


def script(text):
    scripts = [{"type": "Query", "text": text}]
    return activity("Script", "Script", {"scripts": scripts}, linkedServiceName=service("db"))


def rows_of(attempt):
    assert attempt["status"] == "Succeeded", attempt["error"]
    return [tuple(row.values()) for row in attempt["output"]["resultSets"][0]["rows"]]


@pytest.fixture
def pool(weft):
    return Pool(weft)
