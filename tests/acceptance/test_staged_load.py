"""The four cases of the staged-load workspace."""

import json

import pytest

from tests.support.program import SHARED

WORKSPACE = SHARED / "acceptance/staged-load"
TOTALS = [(None, 3, 1), ("大阪", 7, 1), ("東京", 120.75, 2)]


def run(weft, *arguments, status=0):
    place = ["-w", WORKSPACE, "--data", "data", "--offline"]
    return json.loads(weft(*arguments, "--json", *place, status=status).stdout)


def query(weft, sql, *environment):
    return [tuple(row.values()) for row in run(weft, "sql", "--on", "ls_pool", sql, *environment)]


def totals(weft, *environment):
    rows = query(weft, "SELECT shop, total, orders FROM ShopTotals", *environment)
    return sorted(rows, key=lambda row: row[1])


@pytest.mark.parametrize(
    ("pipeline", "environment", "method", "statements"),
    [
        ("pl_copy", [], "copy", ["CREATE TABLE", "COPY INTO", "INSERT INTO", "DROP TABLE"]),
        (
            "pl_polybase",
            ["--env", "control"],
            "polybase",
            ["CREATE EXTERNAL DATA SOURCE", "CREATE EXTERNAL TABLE", "DROP EXTERNAL TABLE"],
        ),
        ("pl_bulk", [], "bulk", []),
    ],
)
def test_a_load(weft, pipeline, environment, method, statements):
    record = run(weft, "run", pipeline, *environment)
    (load,) = record["activities"]
    assert load["details"]["loadMethod"] == method
    ran = iter(load["details"].get("statements", []))
    assert all(any(start in statement for statement in ran) for start in statements)
    metrics = load["output"]["runStatus"]["metrics"]["pool"]
    assert (metrics["rowsWritten"], list(metrics["sources"])) == (3, ["orders"])
    assert any("staging is faster" in str(text) for text in record["warnings"]) == (
        method == "bulk"
    )
    assert totals(weft, *environment) == TOTALS
    assert query(weft, "SELECT count(*) AS n FROM sys.tables", *environment) == [(1,)]


def test_polybase_needs_control(weft):
    assert "CONTROL" in run(weft, "run", "pl_polybase", status=1)["error"]["message"]
    assert totals(weft) == []


def test_check_shows_the_line_that_avoids_polybase(weft):
    findings = {finding["item"]: finding for finding in run(weft, "check")["findings"]}
    assert "df_copy" not in findings
    assert findings["df_polybase"]["rule"] == "polybase-fallback"
    assert "allowCopyCommand: true," in findings["df_polybase"]["message"]
    assert findings["df_bulk"]["rule"] == "unstaged-sink"
