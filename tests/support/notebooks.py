"""Writes notebooks as Fabric does, and runs them in the Python that the tests already have."""

import json
import textwrap
import time
from pathlib import Path

import pytest

from tests.support.definitions import activity, fabric_item
from tests.support.program import ROOT
from tests.support.spark import JARS

# Tests share weft's cache, so that its Java classes are compiled once.
RUNTIMES = {
    "WEFT_PYTHON": str(ROOT / ".tools/notebook"),
    "WEFT_SPARK_JARS": str(JARS),
    "XDG_CACHE_HOME": str(ROOT / "build/cache"),
}
# Compiling costs more than it saves on small tables.
SMALL_SPARK = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.sql.codegen.wholeStage": "false",
}
KERNELS = {"python": "jupyter", "spark": "synapse_pyspark", "tsql": "sqldatawarehouse"}


def notebook(folder, name, *cells, kernel="python", lakehouse="Lake", **dependencies):
    """A cell that begins with "#parameters" is the parameter cell. Returns the item's id."""
    if lakehouse:
        own = {"default_lakehouse": fabric_item(folder, lakehouse, "Lakehouse")}
        dependencies["lakehouse"] = {**own, "default_lakehouse_name": lakehouse}
    mark, ending = ("--", "sql") if kernel == "tsql" else ("#", "py")
    metadata = {"kernel_info": {"name": KERNELS[kernel]}, "dependencies": dependencies}
    rule = "*" * 20
    parts = [f"{mark} Fabric notebook source", f"{mark} METADATA {rule}"]
    parts.append(textwrap.indent(json.dumps(metadata, indent=2), f"{mark} META "))
    for cell in cells:
        source = textwrap.dedent(cell).strip()
        parts.append(f"{mark} {'PARAMETERS ' * source.startswith('#parameters')}CELL {rule}")
        parts.append(textwrap.indent(source, f"{mark} MAGIC ") if source[:2] == "%%" else source)
    logical_id = fabric_item(folder, name, "Notebook")
    (folder / f"{name}.Notebook/notebook-content.{ending}").write_text("\n\n".join(parts) + "\n")
    return logical_id


def jupyter(*cells, **metadata):
    def code(source):
        tags = ["parameters"] * source.startswith("#parameters")
        return {"cell_type": "code", "source": source.splitlines(True), "metadata": {"tags": tags}}

    heading = {"cell_type": "markdown", "source": ["# A heading"]}
    return {"nbformat": 4, "metadata": metadata, "cells": [heading, *map(code, cells)]}


def run_notebook(name, notebook_id, after=None, policy=None, **parameters):
    """Each parameter is (value, type)."""
    given = {key: {"value": value, "type": kind} for key, (value, kind) in parameters.items()}
    properties = {"notebookId": notebook_id, "parameters": given}
    return activity(name, "TridentNotebook", properties, after, policy=policy or {})


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process_id):
    return Path(f"/proc/{process_id}").exists()


@pytest.fixture
def runner(weft):
    """The `weft` fixture, with the tests' Python and jars named."""
    weft.environment.update(RUNTIMES)
    return weft
