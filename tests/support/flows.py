"""Builds a Data Factory workspace around mapping data flows."""

import json
import re
import textwrap

import pytest

from tests.support.definitions import activity, factory_item, write_json

CSV = "format: 'delimited', columnNamesAsHeader: true, fileSystem: 'files'"


def reference(name, kind):
    return {"referenceName": name, "type": f"{kind}Reference"}


class Factory:
    """Every source and sink is inline on the folder `lake`, unless its entry says otherwise."""

    def __init__(self, weft):
        self.weft = weft
        self.folder = weft.folder
        self.files = weft.folder / "lake" / "files"
        self.files.mkdir(parents=True)
        self.settings = {"connections": {}, "streams": {}}
        self.service("lake", "AzureBlobFS", type="folder", path="lake")

    def service(self, name, kind, **binding):
        factory_item(self.folder, "linkedService", name, type=kind, typeProperties={})
        self.settings["connections"][name] = binding
        write_json(self.folder / "weft.json", self.settings)
        return {"linkedService": reference(name, "LinkedService")}

    def dataset(self, name, kind, service="lake", parameters=None, **properties):
        linked = reference(service, "LinkedService")
        members = {"linkedServiceName": linked, "parameters": parameters or {}}
        factory_item(self.folder, "dataset", name, type=kind, typeProperties=properties, **members)
        return {"dataset": reference(name, "Dataset")}

    def write(self, path, content):
        (self.files / path).parent.mkdir(parents=True, exist_ok=True)
        (self.files / path).write_text(content)

    def listing(self, folder):
        """The text of each file below a folder, by its path from there."""
        root = self.files / folder
        paths = sorted(path for path in root.rglob("*") if path.is_file())
        return {str(path.relative_to(root)): path.read_text() for path in paths}

    def define(self, script, name="flow", kind="MappingDataFlow", rows=None, **entries):
        """`rows` maps sources to the rows that stand in for them."""
        script = textwrap.dedent(script).strip()
        on_lake = {"linkedService": reference("lake", "LinkedService")}
        steps = [
            {"name": step, **entries.get(step, on_lake)} for step in re.findall(r"~> (\w+)", script)
        ]
        properties = {"transformations": steps, "scriptLines": script.split("\n")}
        factory_item(self.folder, "dataflow", name, type=kind, typeProperties=properties)
        for source, values in (rows or {}).items():
            write_json(self.folder / f"{name}_{source}.json", values)
            self.settings["streams"][f"{name}/{source}"] = f"{name}_{source}.json"
        write_json(self.folder / "weft.json", self.settings)

    def preview(self, stream, *arguments):
        return self.weft.json("run", "flow", "--preview", stream, *arguments)

    def run(self, *arguments, status=0):
        """The record of the flow's one activity, with the run's warnings."""
        record = self.weft.json("run", "flow", *arguments, status=status)
        return {**record["activities"][0], "warnings": record["warnings"]}

    def fails(self, *arguments):
        return self.run(*arguments, status=1)["error"]["message"]

    def run_activity(self, properties=None, status=0, kind="ExecuteDataFlow", **dataflow):
        target = {"dataflow": {**reference("flow", "DataFlow"), **dataflow}}
        step = activity("Load", kind, {**target, **(properties or {})})
        declared = {"p": {"type": "string", "defaultValue": "lower(city)"}}
        factory_item(self.folder, "pipeline", "load", activities=[step], parameters=declared)
        record = self.weft.json("run", "load", status=status)
        return {**record["activities"][0], "warnings": record["warnings"]}

    def findings(self, status=0):
        return json.loads(self.weft("check", "--json", status=status).stdout)["findings"]


@pytest.fixture
def factory(weft):
    return Factory(weft)
