"""weft check on a large made-up factory, and on the largest real ones if they are at hand."""

import json
from pathlib import Path

from bench.measure import ROOT, WEFT, Report, measure

CORPUS = ROOT.parent / "shared/corpus/workspaces"
PIPELINES, STEPS = 500, 20
TARGET_SECONDS = 0.5


def step(number: int) -> dict[str, object]:
    """Reads the step before it, and every fifth is a failure path, which gets a warning."""
    earlier = f"step {number - 1}"
    condition = "Succeeded" if number % 5 else "Failed"
    edges = [{"activity": earlier, "dependencyConditions": [condition]}] if number else []
    source = f"activity('{earlier}').status" if number else "pipeline().RunId"
    value = f"@concat(pipeline().parameters.table, '/', formatDateTime(utcNow(), 'd'), {source})"
    properties = {"variableName": "text", "value": {"value": value, "type": "Expression"}}
    names = {"name": f"step {number}", "type": "SetVariable"}
    return {**names, "dependsOn": edges, "typeProperties": properties}


def write_factory(folder: Path) -> None:
    properties = {
        "activities": [step(number) for number in range(STEPS)],
        "parameters": {"table": {"type": "string"}},
        "variables": {"text": {"type": "String"}},
    }
    (folder / "pipeline").mkdir()
    for number in range(PIPELINES):
        text = json.dumps({"name": f"p{number}", "properties": properties}, indent=4)
        (folder / "pipeline" / f"p{number}.json").write_text(text)


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*.json"))


def run(report: Report, scratch: Path) -> None:
    report.heading("weft check")
    write_factory(scratch)
    folders = {f"{PIPELINES} pipelines of {STEPS} activities": scratch}
    folders |= {path.name: path for path in sorted(CORPUS.glob("*"), key=size_of)[-2:]}
    for name, folder in folders.items():
        # Status 1 only says that the workspace has errors.
        script = '"$0" check --offline -w "$1"; test $? -le 1'
        timing = report.timing(name, measure(["sh", "-c", script, WEFT, folder], repeats=5))
        report.target(f"{name} in under {TARGET_SECONDS} s", timing.seconds < TARGET_SECONDS)
