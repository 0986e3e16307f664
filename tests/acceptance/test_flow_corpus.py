"""Real mapping data flows: each compiles, and runs on the samples that `weft init` makes."""

import json
import re

import pytest

from tests.support.definitions import write_json
from tests.support.program import SHARED

CORPUS = SHARED / "corpus/dataflows"
REPOSITORIES = sorted(path.name for path in CORPUS.iterdir() if path.is_dir())
# Flows that the service refuses too, and why.
BROKEN = {"DCSForAzure_SQL_Dataflow": "left unfinished in the designer"}


def declares_columns(path):
    properties = json.loads(path.read_text("utf-8-sig"))["properties"]["typeProperties"]
    script = properties.get("script") or "\n".join(properties["scriptLines"])
    return not re.search(r"\bsource\((?!\s*output\()", script)


@pytest.mark.parametrize("repository", REPOSITORIES)
def test_flows_compile_and_run(weft, repository):
    place = ["-w", CORPUS / repository, "--config", "weft.json", "--data", "data", "--offline"]
    weft("init", *place)
    with weft.start("check", "--json", *place) as process:
        report = json.loads(process.communicate()[0])
    faults = [fault for fault in report["findings"] if fault["severity"] != "warning"]
    assert [
        fault for fault in faults if BROKEN.get(fault["item"], "\0") not in fault["message"]
    ] == []
    for item in report["items"]:
        if declares_columns(CORPUS / repository / item["file"]) and item["name"] not in BROKEN:
            write_json(weft.folder / "cases" / f"{item['file']}.test.json", {"item": item["file"]})
    if (weft.folder / "cases").exists():
        with weft.start("test", "cases", "--json", *place) as process:
            results = json.loads(process.communicate()[0])["tests"]
        assert {test["item"]: test["error"] for test in results if test["status"] != "passed"} == {}
