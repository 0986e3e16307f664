"""What it costs to start a notebook: in Python, and in a Spark that is already warm."""

import json
import subprocess
from os import environ
from pathlib import Path

from bench.measure import ROOT, WEFT, Report, measure

PYTHON = ROOT / ".tools/notebook/bin/python"
RUNTIMES = {"WEFT_PYTHON": str(PYTHON), "WEFT_SPARK_JARS": str(ROOT / ".tools/spark")}


def write_notebook(folder: Path, name: str, kernel: str, source: str) -> None:
    lakehouse = {"default_lakehouse_name": "Lake"}
    metadata = {"kernelspec": {"name": kernel}, "dependencies": {"lakehouse": lakehouse}}
    cells = [{"cell_type": "code", "source": source}]
    (folder / f"{name}.ipynb").write_text(json.dumps({"metadata": metadata, "cells": cells}))


def time_python(report: Report, scratch: Path) -> None:
    write_notebook(scratch, "plain", "python3", "print(1)")
    bare = report.timing("bare Python", measure([PYTHON, "-c", "print(1)"], repeats=15))
    command = [str(WEFT), "run", "plain", "-w", str(scratch), "--offline"]
    own = report.timing("a Python notebook", measure(command, repeats=15, environment=RUNTIMES))
    report.target("a Python notebook within 0.2 s of bare Python", own.seconds - bare.seconds < 0.2)


def time_spark(report: Report, scratch: Path) -> None:
    """Each is the whole activity: a session of its own, and one query."""
    write_notebook(scratch, "query", "synapse_pyspark", "spark.sql('SELECT 1').collect()")
    names = ["first", "second", "third"]
    activities = [
        {
            "name": name,
            "type": "TridentNotebook",
            "typeProperties": {"notebookId": "query"},
            "dependsOn": [
                {"activity": earlier, "dependencyConditions": ["Succeeded"]}
                for earlier in names[:index]
            ],
        }
        for index, name in enumerate(names)
    ]
    (scratch / "pipeline").mkdir()
    definition = {"name": "three", "properties": {"activities": activities}}
    (scratch / "pipeline/three.json").write_text(json.dumps(definition))
    command = [str(WEFT), "run", "three", "-w", str(scratch), "--offline", "--json"]
    done = subprocess.run(command, env={**environ, **RUNTIMES}, capture_output=True, check=True)
    seconds = {a["name"]: a["durationMs"] / 1000 for a in json.loads(done.stdout)["activities"]}
    for name in names:
        print(f"{f'the {name} Spark notebook of a run':<48}{seconds[name]:9.3f} s")
    report.target("a second Spark notebook within 1 s", seconds["second"] < 1)


def run(report: Report, scratch: Path) -> None:
    report.heading("Starting a notebook")
    time_python(report, scratch)
    time_spark(report, scratch)
