"""A Fabric workspace with one lakehouse, and Copy activities between its files and tables."""

import pytest
from deltalake import DeltaTable

from tests.support.definitions import activity, fabric_lakehouse
from tests.support.pipelines import run_pipeline


def table_rows(path, order=None):
    rows = DeltaTable(path).to_pyarrow_table().to_pylist()
    return sorted(rows, key=lambda row: row[order]) if order else rows


def table_types(path):
    return {field.name: field.type.type for field in DeltaTable(path).schema().fields}


class Lake:
    def __init__(self, weft):
        self.weft = weft
        self.service = fabric_lakehouse(weft.folder, "Lake")
        self.files = weft.folder / ".weft/Lake.Lakehouse/Files"
        self.tables = weft.folder / ".weft/Lake.Lakehouse/Tables"

    def put(self, name, content):
        path = self.files / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def listing(self, folder):
        root = self.files / folder
        return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())

    def end(self, kind, properties, **settings):
        dataset = {"type": kind, "linkedService": self.service, "typeProperties": properties}
        return {"datasetSettings": dataset, **settings}

    def file(self, kind, path, properties=None, **settings):
        """`path` is FOLDER/NAME, or FOLDER/ for a folder."""
        folder, _, name = path.rpartition("/")
        location = {"type": "LakehouseLocation", "folderPath": folder, "fileName": name}
        return self.end(kind, {"location": location, **(properties or {})}, **settings)

    def csv(self, path, **settings):
        return self.file("DelimitedText", path, {"firstRowAsHeader": True}, **settings)

    def table(self, name, action="Append", **settings):
        return self.end("LakehouseTable", {"table": name}, tableActionOption=action, **settings)

    def run(self, kind, properties, status=0):
        """Runs one activity, and returns its record with the run's warnings."""
        record = run_pipeline(self.weft, [activity("Step", kind, properties)], status=status)
        return {**record["activities"][-1], "warnings": str(record["warnings"])}

    def copy(self, source, sink, status=0, **properties):
        return self.run("Copy", {"source": source, "sink": sink, **properties}, status)

    def refuses(self, source, sink, **properties):
        return self.copy(source, sink, status=1, **properties)["error"]["message"]


@pytest.fixture
def lake(weft):
    return Lake(weft)
