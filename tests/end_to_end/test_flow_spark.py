"""Seeded chains of transformations give the rows that the same chains give in Spark."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.definitions import write_json

FLOWS = 40
COLUMNS = "id as long, k as integer, t as string, v as long"
SAME = "each(match(true()))"
BACK = "select(mapColumn(id, k, t, v))"

# Each step keeps the four columns. `r` is a second stream, with columns rid, rk, rt and rv.
# Where ties could fall either way, the order covers every column.
EVERY = "asc(id, true), asc(k, true), asc(t, true), asc(v, true)"
STEPS = [
    (["filter(v > {n} || isNull(t))"], "SELECT * FROM s WHERE v > {n} OR t IS NULL"),
    (["filter(not(k == {small}))"], "SELECT * FROM s WHERE NOT k = {small}"),
    (
        ["derive(v = iif(k > 1, v * {small}, v - id), t = upper(t) + 'x')"],
        "SELECT id, k, concat(upper(t), 'x') t, if(k > 1, v * {small}, v - id) v FROM s",
    ),
    (
        ["aggregate(groupBy(k, t), id = countDistinct(id), v = sum(v))"],
        "SELECT count(DISTINCT id) id, k, t, sum(v) v FROM s GROUP BY k, t",
    ),
    (
        ["aggregate(groupBy(k), id = count(v), t = max(t), v = min(v))"],
        "SELECT count(v) id, k, max(t) t, min(v) v FROM s GROUP BY k",
    ),
    *[
        (
            [f"+join(k == rk && v {test} rv, joinType: '{kind}')", "derive(v = rv, t = rt)"],
            f"SELECT id, k, rt t, rv v FROM s {words} JOIN r ON k = rk AND v {test} rv",
        )
        for kind, words, test in [
            ("inner", "INNER", "<"),
            ("left", "LEFT", ">"),
            ("right", "RIGHT", "<="),
            ("outer", "FULL", ">="),
        ]
    ],
    (["+exists(t == rt)"], "SELECT * FROM s LEFT SEMI JOIN r ON t = rt"),
    (
        ["+exists(k == rk && v < rv, negate: true)"],
        "SELECT * FROM s LEFT ANTI JOIN r ON k = rk AND v < rv",
    ),
    (
        ["+lookup(k == rk, multiple: false, pickup: 'last', asc(rid, true))", "derive(v = rv)"],
        "SELECT id, k, t, rv v FROM s LEFT JOIN"
        " (SELECT rk, max_by(rv, rid) rv FROM r GROUP BY rk) ON k = rk",
    ),
    (["+union(byName: false)"], "SELECT * FROM s UNION ALL SELECT * FROM r"),
    (
        [f"window(over(k), {EVERY}, startRowOffset: -{{small}}L, endRowOffset: 1L, v = sum(v))"],
        "SELECT id, k, t, sum(v) OVER (PARTITION BY k ORDER BY id, k, t, v"
        " ROWS BETWEEN {small} PRECEDING AND 1 FOLLOWING) v FROM s",
    ),
    (
        ["window(over(t), desc(v, true), id = toLong(denseRank()))"],
        "SELECT CAST(dense_rank() OVER (PARTITION BY t ORDER BY v DESC NULLS FIRST) AS long) id,"
        " k, t, v FROM s",
    ),
    (
        ["rank(asc(v, false), output(place as long))", "derive(id = place)"],
        "SELECT CAST(rank() OVER (ORDER BY v NULLS LAST) AS long) id, k, t, v FROM s",
    ),
    (
        [
            f"sort({EVERY})",
            "keyGenerate(output(key as long), startAt: {small}L)",
            "derive(id = key)",
        ],
        "SELECT CAST(row_number() OVER (ORDER BY id, k, t, v) + {small} - 1 AS long) id, k, t, v"
        " FROM s",
    ),
    (
        [
            "pivot(groupBy(t), pivotBy(k, [1, 2]), c = count(v), columnNaming: '$N$V')",
            "derive(id = c1, k = {small}, v = c2)",
        ],
        "SELECT c1 id, {small} k, t, c2 v FROM (SELECT t, k, v FROM s)"
        " PIVOT (count(v) FOR k IN (1 c1, 2 c2))",
    ),
    (
        [
            "unpivot(output(name as string, value as long), ungroupBy(k, t),"
            " ignoreNullPivots: false)",
            "derive(id = toLong(length(name)), v = value)",
        ],
        "SELECT CAST(length(name) AS long) id, k, t, value v FROM s"
        " UNPIVOT INCLUDE NULLS (value FOR name IN (id, v))",
    ),
    (
        ["derive(v = array(v, id))", f"foldDown(unroll(v), mapColumn({SAME}))"],
        "SELECT id, k, t, explode(array(v, id)) v FROM s",
    ),
]


def make_table(chance, count, prefix):
    def values(choices):
        return [chance.choice([None, *choices]) for _ in range(count)]

    return pa.table(
        {
            f"{prefix}id": pa.array(range(count), pa.int64()),
            f"{prefix}k": pa.array(values(range(4)), pa.int32()),
            f"{prefix}t": values(["a", "A", "b", "", "é"]),
            f"{prefix}v": pa.array(values(range(-3, 9)), pa.int64()),
        }
    )


def make_chain(chance):
    """The script, which ends in the stream `out`, and the query."""
    where = "format: 'parquet', fileSystem: 'files', fileName:"
    lines = [f"source({where} 's.parquet') ~> s1", f"source({where} 'r.parquet') ~> r"]
    query = "SELECT * FROM s"
    last = "s1"
    for steps, sql in chance.choices(STEPS, k=4):
        numbers = {"n": chance.randint(-2, 4), "small": chance.randint(1, 3)}
        for step in [*steps, BACK]:
            inputs = f"{last}, r" if step.startswith("+") else last
            last = f"s{len(lines)}"
            lines.append(f"{inputs} {step.lstrip('+').format(**numbers)} ~> {last}")
        query = sql.format(**numbers).replace("FROM s", f"FROM ({query})")
    return "\n".join([*lines, f"{last} {BACK} ~> out"]), query


def test_flows_agree_with_spark(factory, spark):
    chance = random.Random(8)
    for name, count, prefix in (("s", 24, ""), ("r", 8, "r")):
        pq.write_table(make_table(chance, count, prefix), factory.files / f"{name}.parquet")
        spark.read.parquet(str(factory.files / f"{name}.parquet")).createOrReplaceTempView(name)
    chains = [make_chain(chance) for _ in range(FLOWS)]
    together = " UNION ALL ".join(
        f"SELECT {n} n, * FROM ({chain[1]})" for n, chain in enumerate(chains)
    )
    expected = [row.asDict() for row in spark.sql(together).collect()]
    assert len({row["n"] for row in expected}) > FLOWS * 0.8
    for number, (script, _) in enumerate(chains):
        factory.define(script, f"flow{number}")
        rows = [
            {name: row[name] for name in ("id", "k", "t", "v")}
            for row in expected
            if row["n"] == number
        ]
        test = {"item": f"flow{number}", "expect": {"streams": {"out": {"$unordered": rows}}}}
        write_json(factory.folder / f"tests/{number}.test.json", test)
    with factory.weft.start("test", "--json") as process:
        results = json.loads(process.communicate()[0])["tests"]
    wrong = [
        (chains[int(test["name"])], test["error"]) for test in results if test["status"] != "passed"
    ]
    assert (len(results), wrong) == (FLOWS, [])
