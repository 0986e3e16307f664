"""T-SQL on the embedded database, and the files of cases in tests/end_to_end/tsql.

A file's cases run in order on one database, each on a connection of its own:

    -- database: {"flavour": "fabric"}     first line, optional: more of the binding
    -- case: integers divide as integers
    SELECT 7 / 2, NULL, 'a'
    --> 3|NULL|a                           a line for each row of each result, in order
    --> columns a|b                        optional: the first result's names
    --> print text                         a line for each message
    --> error 8134 by zero                 or the failure: an optional number, then any words
"""

import json
import re
from dataclasses import dataclass

import pytest


@dataclass
class Case:
    name: str
    sql: str
    expected: list


def read_cases(path):
    head, *parts = re.split(r"^-- case: ", path.read_text(), flags=re.M)
    binding = json.loads(match[1]) if (match := re.match("-- database: (.*)", head)) else {}
    cases = []
    for part in parts:
        name, *lines = part.split("\n")
        sql = "\n".join(line for line in lines if not line.startswith("-->"))
        cases.append(Case(name, sql, [line[4:] for line in lines if line.startswith("-->")]))
    return binding, cases


def cell_text(value):
    return "NULL" if value is None else str(int(value) if isinstance(value, bool) else value)


def outcome_lines(attempt, expected):
    """What an attempt gave, in the form of `expected`."""
    if attempt["status"] != "Succeeded":
        message = attempt["error"]["message"]
        wanted = re.fullmatch(r"error(?: (\d+))?(?: (.*))?", expected[-1]) if expected else None
        found = wanted and (not wanted[1] or f"Msg {wanted[1]}," in message)
        return expected[-1:] if found and (wanted[2] or "") in message else [f"error {message}"]
    results = [result["rows"] for result in attempt["output"]["resultSets"]]
    lines = ["|".join(map(cell_text, row.values())) for rows in results for row in rows]
    if any(line.startswith("columns ") for line in expected):
        lines.append("columns " + "|".join(results[0][0]))
    return lines + [f"print {line}" for line in attempt["output"]["outputLogs"].splitlines()]


class Warehouse:
    """A workspace with one embedded database, bound as `db`."""

    def __init__(self, weft):
        self.weft = weft
        self.bind()

    def bind(self, **binding):
        connections = {"db": {"type": "embedded", **binding}}
        (self.weft.folder / "weft.json").write_text(json.dumps({"connections": connections}))

    def __call__(self, sql, on="db"):
        """The rows of the script's first result, as tuples."""
        return [tuple(row.values()) for row in self.weft.json("sql", "--on", on, input=sql)]

    def fails(self, sql, on="db", **options):
        return self.weft.fails("sql", "--on", on, input=sql, **options)

    def run_each(self, scripts):
        """Runs scripts in one process, and gives the attempt of each."""
        script = {
            "name": "Case",
            "type": "Script",
            "linkedServiceName": {"referenceName": "db", "type": "LinkedServiceReference"},
            "typeProperties": {
                "scripts": [{"type": "Query", "text": "@item()"}],
                "logSettings": {"logDestination": "ActivityOutput"},
            },
        }
        items = {"value": "@pipeline().parameters.scripts", "type": "Expression"}
        loop = {"items": items, "isSequential": True, "activities": [script]}
        pipeline = {
            "parameters": {"scripts": {"type": "array", "defaultValue": scripts}},
            "activities": [{"name": "Each", "type": "ForEach", "typeProperties": loop}],
        }
        (self.weft.folder / "pipeline").mkdir(exist_ok=True)
        definition = json.dumps({"name": "cases", "properties": pipeline})
        (self.weft.folder / "pipeline/cases.json").write_text(definition)
        with self.weft.start("run", "--json", "cases") as process:
            output, errors = process.communicate(timeout=600)
        assert process.returncode in (0, 1) and output, errors[-6000:]
        attempts = json.loads(output, parse_float=str)["activities"]
        return [attempt for attempt in attempts if attempt["name"] == "Case"]


@pytest.fixture
def warehouse(weft):
    return Warehouse(weft)
