"""T-SQL's expressions, each computed twice: of constants in C, and of columns in DuckDB.

A line of tsql_expressions/*.txt is `expression => value`, or `=> error` as in support/tsql.py. What
stands between « and » becomes a column in the second run. Values are from Microsoft's reference.
"""

import re
from pathlib import Path

import pytest

from tests.support.tsql import outcome_lines

HERE = Path(__file__).parent
OPERAND = re.compile("«(.*?)»")


def of_constants(expression):
    return "SELECT " + OPERAND.sub(r"\1", expression)


def of_columns(expression):
    operands = OPERAND.findall(expression)
    if not operands:
        return of_constants(expression)
    names = [f"v{index}" for index in range(len(operands))]
    unused = iter(names)
    row = ", ".join(operands)
    rows = f"(SELECT {row} UNION ALL SELECT {row} WHERE 1 = 0) AS t ({', '.join(names)})"
    return f"SELECT {OPERAND.sub(lambda _: next(unused), expression)} FROM {rows}"


@pytest.mark.parametrize("topic", ["numbers", "text", "times"])
def test_expressions(warehouse, topic):
    lines = (HERE / "tsql_expressions" / f"{topic}.txt").read_text().splitlines()
    cases = [line.split(" => ") for line in lines if not line.startswith("#")]
    runs = [(form(text), [value]) for text, value in cases for form in (of_constants, of_columns)]
    attempts = warehouse.run_each([sql for sql, _ in runs])
    wrong = [
        f"{sql}\n    gave {given}, not {expected}"
        for (sql, expected), attempt in zip(runs, attempts, strict=True)
        if (given := outcome_lines(attempt, expected)) != expected
    ]
    assert not wrong, "\n".join(wrong)


def test_the_reference_is_what_the_program_prints(weft):
    page = HERE.parents[1] / "docs/tsql-functions.md"
    assert weft("sql", "--functions").stdout == page.read_text()
