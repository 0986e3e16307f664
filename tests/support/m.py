"""Runs tables of M cases, many to a process.

A line of a table is an expression, one or more tabs, and what it must give:

    List.Sum({1, 2})        3               an equal value, with fields and columns in that order
    List.Single({})         !not enough     an error whose "Reason: Message" contains this
    List.Count(endless)     !!limit         the same, but one that `try` cannot catch

Blank lines and lines that begin with // are skipped. A line `name := expression` defines a name for
the cases below it.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

# Comparing a value with itself reads all of it, so that an error inside it is caught here.
HARNESS = """let
    library = #shared,
    read = (source) => let value = Expression.Evaluate(source, library) in
        if value = value then value else value,
    outcome = (source) => let tried = try read(source) in
        if tried[HasError] then [error = tried[Error][[Reason], [Message]]]
        else [value = tried[Value]],
    run = (source, expected) => let given = outcome(source), wanted = outcome(expected) in
        {given, wanted, given = wanted}
in {CASES}"""


@dataclass
class Case:
    place: str
    source: str
    expected: str
    definitions: tuple = ()

    def scoped(self, source):
        return f"let {', '.join(self.definitions)} in {source}" if self.definitions else source


def read_cases(path):
    cases, definitions = [], {}
    for number, line in enumerate(Path(path).read_text().split("\n"), 1):
        if definition := re.match(r"(\w+) := (.*)", line):
            definitions[definition[1]] = " = ".join(definition.groups())
        elif line.strip() and not line.startswith("//"):
            source, expected = re.split(r"\t+", line, maxsplit=1)
            place = f"{Path(path).name}:{number}"
            cases.append(Case(place, source, expected, tuple(definitions.values())))
    return cases


def m_text(text):
    """A text literal of M."""
    return '"' + text.replace('"', '""').replace("#(", "#(#)(") + '"'


def evaluate(weft, source, *options):
    """What `weft eval` answers: {"value": ...} or {"error": {"message": ...}}."""
    command = ("eval", "--lang", "m", "--json", "--file", "case.pq", *options)
    (weft.folder / "case.pq").write_text(source)
    with weft.start(*command) as process:
        output, errors = process.communicate()
    if process.returncode not in (0, 1, 2) or not output:
        return {"error": {"message": f"exit status {process.returncode}: {errors}"}, "crash": True}
    return json.loads(output)


def _describe(outcome):
    if "error" in outcome:
        return "!{Reason}: {Message}".format(**outcome["error"])
    return json.dumps(outcome["value"], ensure_ascii=False)


def _fault(case, given, wanted, are_equal):
    text = _describe(given)
    if case.expected.startswith("!"):
        holds = "error" in given and case.expected[1:] in text
    else:
        holds = "value" in given and text == _describe(wanted) and (are_equal or '"#nan"' in text)
    return None if holds else text


def _faults(weft, cases, options):
    """Pairs of a case and what it wrongly gave. A batch that fails as a whole is halved."""
    calls = (
        f"run({m_text(case.scoped(case.source))}, "
        f"{m_text('null' if case.expected.startswith('!') else case.scoped(case.expected))})"
        for case in cases
    )
    answer = evaluate(weft, HARNESS.replace("CASES", ",\n".join(calls)), *options)
    if "value" in answer:
        pairs = zip(cases, answer["value"], strict=True)
        return [(case, fault) for case, result in pairs if (fault := _fault(case, *result))]
    if len(cases) > 1:
        half = len(cases) // 2
        return _faults(weft, cases[:half], options) + _faults(weft, cases[half:], options)
    text = "!!" + answer["error"]["message"]
    is_expected = cases[0].expected.startswith("!!") and cases[0].expected[2:] in text
    return [] if is_expected and "crash" not in answer else [(cases[0], text)]


def check_cases(weft, cases, *options):
    """Fails with every case that does not hold. `options` go to `weft eval`."""
    __tracebackhide__ = True
    batches = [[case] for case in cases if case.expected.startswith("!!")]
    batches.append([case for case in cases if not case.expected.startswith("!!")])
    report = [
        f"{case.place}: {case.source}\n    expected {case.expected}\n    got      {fault}"
        for batch in batches
        for case, fault in _faults(weft, batch, options)
    ]
    if report:
        raise AssertionError(f"{len(report)} of {len(cases)} cases fail:\n" + "\n".join(report))
