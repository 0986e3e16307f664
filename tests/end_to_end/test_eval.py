"""weft eval. The language itself is tested in tests/unit/expr.c."""

import pytest

from tests.support.definitions import write_json
from tests.support.program import ROOT


def test_a_context_gives_parameters_variables_and_outputs(weft):
    context = {
        "parameters": {"n": 2},
        "variables": {"name": "x"},
        "activities": {"Lookup": {"output": {"count": 5}}},
        "item": [7],
    }
    write_json(weft.folder / "context.json", context)
    text = "@[pipeline().parameters.n, variables('name'), activity('lookup').output.count, item()]"
    assert weft.json("eval", "--context", "context.json", text) == {"value": [2, "x", 5, [7]]}


def test_a_file_may_have_a_byte_order_mark_and_crlf(weft):
    (weft.folder / "e.txt").write_bytes("\ufeff@concat(\r\n'é',\r\n1)\r\n".encode())
    assert weft("eval", "--lang", "pipeline", "--file", "e.txt").stdout == '"é1"\n'


def test_a_failure_is_an_error_object_with_status_1(weft):
    message = weft.json("eval", "@div(1, 0)", status=1)["error"]["message"]
    assert "the integer 0, at position 9 of: @div(1, 0)" in message
    assert "--context" in weft.fails("eval", "@variables('x')")


@pytest.mark.parametrize(
    "arguments", [[], ["--lang", "sql", "1"], ["--context", "absent", "1"], ["--file", "absent"]]
)
def test_wrong_usage(weft, arguments):
    assert weft.fails("eval", *arguments, status=2).startswith("error: ")


def test_the_manual_lists_every_function(weft):
    reference = weft("eval", "--functions").stdout
    assert reference in (ROOT / "docs/expressions.md").read_text()
    assert reference.split("### Strings")[1].count("| `") == 84
