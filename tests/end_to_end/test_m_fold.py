"""A query gives the same values, errors and order whether the engine or the interpreter runs it."""

import os
import random

import pytest

from tests.support.m_queries import DEFINITIONS, Query, write_sources

# Gives each cell with its kind, or its error; or the error of the whole table.
HARNESS = """let DEFINITIONS,
    describe = (error_) => error_[Reason] & ": " & (error_[Message] ?? ""),
    kinds = {type number, type text, type logical, type date, type datetime, type null},
    cell = (read) => try (let v = read() in
        {List.PositionOf(List.Transform(kinds, each Value.Is(v, _)), true), v}) catch (e) =>
        describe(e),
    safe = (read) => try (if read() = null then null else null) ?? cell(read) catch (e) =>
        describe(e),
    row = (cells) => List.Transform(List.Positions(cells), (i) => safe(() => cells{i})),
    show = (query) => try (let result = query() in if result is table
        then List.Transform(List.Buffer(Table.ToRows(result)), row) else result) catch (e) =>
        describe(e)
in {QUERIES}""".replace("DEFINITIONS", DEFINITIONS)


def run(weft, queries, setting):
    calls = ",\n".join(f"show(() => {query})" for query in queries)
    (weft.folder / "queries.pq").write_text(HARNESS.replace("QUERIES", calls))
    command = ("eval", "--lang", "m", "--file", "queries.pq")
    return weft.json(*command, env={"WEFT_FOLD": setting})["value"]


def check_alike(weft, queries):
    answers = zip(queries, run(weft, queries, "always"), run(weft, queries, "never"), strict=True)
    report = []
    for query, folded, interpreted in answers:
        if folded != interpreted:
            pairs = zip(folded, interpreted, strict=False)
            are_tables = isinstance(folded, list) and isinstance(interpreted, list)
            first = next((pair for pair in pairs if pair[0] != pair[1]), 0) if are_tables else 0
            folded, interpreted = first or (folded, interpreted)
            report.append(f"{query}\n    folded      {folded}\n    interpreted {interpreted}")
    assert not report, "\n".join(report)


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("FOLD_SEEDS", "4").split("-"))))
def test_random_queries(weft, seed):
    rng = random.Random(seed)
    write_sources(weft.folder, rng)
    queries = [Query(rng, rng.randint(1, 5)) for _ in range(45)]
    sums = [
        query.aggregate(query.some(1)[0])[0].replace("([", f"({query.text}[", 1)
        for query in queries[:5]
    ]
    check_alike(weft, [query.text for query in queries] + [s for s in sums if "(_" not in s])
