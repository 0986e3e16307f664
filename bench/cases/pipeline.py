"""What the scheduler and the history cost: a run of one activity, and long ForEach loops."""

import json
import shutil
from pathlib import Path

from bench.measure import WEFT, Report, Timing, measure


def activity(name: str, kind: str, **properties: object) -> dict[str, object]:
    return {"name": name, "type": kind, "typeProperties": properties}


def loop(body: dict[str, object]) -> dict[str, object]:
    items = "@range(0, pipeline().parameters.items)"
    return activity("Loop", "ForEach", items=items, activities=[body])


APPEND = activity("Note", "AppendVariable", variableName="seen", value="@concat('item ', item())")
PIPELINES = {
    "one": activity("Set", "SetVariable", variableName="text", value="@utcNow()"),
    "append": loop(APPEND),
    "wait": loop(activity("Pause", "Wait", waitTimeInSeconds=0)),
    "call": loop(activity("Call", "ExecutePipeline", pipeline={"referenceName": "one"})),
}


def write_workspace(folder: Path) -> None:
    (folder / "pipeline").mkdir()
    for name, only in PIPELINES.items():
        properties = {
            "activities": [only],
            "parameters": {"items": {"type": "int", "defaultValue": 1}},
            "variables": {"seen": {"type": "Array"}, "text": {"type": "String"}},
        }
        definition = {"name": name, "properties": properties}
        (folder / "pipeline" / f"{name}.json").write_text(json.dumps(definition))


def run(report: Report, scratch: Path) -> None:
    write_workspace(scratch)

    def empty_data() -> None:
        shutil.rmtree(scratch / ".weft", ignore_errors=True)

    def time_loop(name: str, items: int) -> Timing:
        command = [str(WEFT), "run", name, "-w", str(scratch), "-p", f"items={items}"]
        return report.timing(f"ForEach of {items:,} items: {name}", measure(command, empty_data))

    report.heading("Pipelines, with their history")
    one = [str(WEFT), "run", "one", "-w", str(scratch)]
    first = report.timing("one activity, new data folder", measure(one, empty_data, repeats=15))
    later = report.timing("one activity", measure(one, repeats=15))
    report.target("a one-activity run in under 30 ms", max(first.seconds, later.seconds) < 0.03)
    for name in ("append", "wait", "call"):
        report.target(f"10,000 items in under 1 s: {name}", time_loop(name, 10_000).seconds < 1)
        report.target(f"100,000 in under 10 s: {name}", time_loop(name, 100_000).seconds < 10)
