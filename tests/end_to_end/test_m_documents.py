"""What only a whole M document or a whole process shows: sections, places, and limits."""

import pytest

from tests.support.m import evaluate


def test_members_see_each_other_and_the_intrinsic_records(weft):
    document = """[Version = "1"] section Main;
        shared a = b + Main!b;
        [Description = "attribute"] b = 2;
        shared #"c d" = #sections[Main][a] + #shared[a];
        count = (n) => if n = 0 then 0 else 1 + count(n - 1);
        three = count(3);
        hidden = try Expression.Evaluate("Main!b") otherwise "unseen";
        all = {a, #"c d", three, hidden};"""
    assert evaluate(weft, document, "--query", "all") == {"value": [4, 8, 3, "unseen"]}


@pytest.mark.parametrize(
    ("document", "parts"),
    [
        ("section S;\nq = let\n  a = 1,\n  b = a + {}\nin b;", [":4:9", "step 'b'", "query 'q'"]),
        ("let\r\n  é = 1\r\n  b = 2\r\nin b", [":3:3", "Expected ',' or 'in'"]),
        ("section S; a = 1; a = 2;", ["defined more than once"]),
        ("section S; a = Other!b;", ["The section 'Other' wasn't recognized"]),
    ],
)
def test_an_error_names_its_place(weft, document, parts):
    message = evaluate(weft, document)["error"]["message"]
    assert [part for part in parts if part not in message] == []


def test_an_endless_list_meets_the_memory_limit(weft):
    source = "try List.Count(List.Generate(() => 0, each true, each _)) otherwise 0"
    assert "out of memory" in evaluate(weft, source, "--memory", "64MB")["error"]["message"]
