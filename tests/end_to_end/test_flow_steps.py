"""Each transformation of a mapping data flow. The cases run as one `weft test`."""

import json

import pytest

from tests.support.definitions import write_json
from tests.support.flows import Factory
from tests.support.program import Weft

SOURCES = """
source(output(id as integer, shop as string, qty as integer)) ~> s
source(output(shop as string, city as string, opened as integer)) ~> shops
source(output(name as string, tags as string[],
    goods as (orders as (no as integer, items as (sku as string)[])[]))) ~> tree
"""
ROWS = {
    "s": [
        {"id": 1, "shop": "a", "qty": 5, "note": " x "},
        {"id": 2, "shop": "B", "qty": None, "note": "y"},
        {"id": 3, "shop": "a", "qty": 20, "note": None},
        {"id": 4, "shop": None, "qty": 5, "note": "z"},
    ],
    "shops": [
        {"shop": "a", "city": "Oslo", "opened": 2001},
        {"shop": "a", "city": "Rome", "opened": 1999},
        {"shop": "c", "city": "Lima", "opened": 2010},
        {"shop": None, "city": "Bern", "opened": 2020},
    ],
    "tree": [
        {
            "name": "p",
            "tags": ["t", "u"],
            "goods": {"orders": [{"no": 1, "items": [{"sku": "k"}, {"sku": "l"}]}, {"no": 2}]},
        },
        {"name": "q"},
    ],
}


def keep(columns):
    return f" ~> t\nt select(mapColumn({columns}))"


def table(columns, *rows):
    return [dict(zip(columns.split(), row, strict=True)) for row in rows]


def column(name, *values):
    return [{name: value} for value in values]


JOINED = keep("id, city")
# A script, which ends in the stream `out`, and that stream's rows.
CASES = {
    "drift_travels": ("s filter(id == 1)", table("id shop qty note", (1, "a", 5, " x "))),
    "filter_drops_null": ("s filter(qty > 4)" + keep("id"), column("id", 1, 3, 4)),
    "derive_sees_only_its_input": (
        "s derive(half := qty / 2, qty = id, old = qty, h = :half)" + keep("qty, old, h"),
        table("qty old h", (1, 5, 2.5), (2, None, None), (3, 20, 10), (4, 5, 2.5)),
    ),
    "derive_pattern": (
        "s derive(each(match(type == 'string' && position > 2), $$ + '_t' = trim($$)))"
        + keep("note_t"),
        column("note_t", "x", "y", None, "z"),
    ),
    "by_name": (
        "s derive(a = toString(byName('note')), b = toString(byName('absent')))"
        " ~> d\nd filter(id == 2)" + keep("a, b"),
        table("a b", ("y", None)),
    ),
    "select_rules": (
        "s filter(id == 1) ~> f\nf select(mapColumn(key = id,"
        " each(patternMatch(`^(q|n)`), upper($$) = $$)))",
        table("key QTY NOTE", (1, 5, " x ")),
    ),
    "select_hierarchy": (
        "s derive(both = @(a = id, b = shop)) ~> d\nd filter(id == 1) ~> f\n"
        "f select(mapColumn(each(both, match(true()), $0 = $$)))",
        [{"both.a": 1, "both.b": "a"}],
    ),
    "aggregate": (
        "s aggregate(groupBy(shop), total = sum(qty), n = count(), big = countIf(qty > 9))",
        table("shop total n big", ("a", 25, 2, 1), ("B", None, 1, 0), (None, 5, 1, 0)),
    ),
    "aggregate_nothing": (
        "s filter(id > 9) ~> f\nf aggregate(n = count(), top = max(id))",
        table("n top", (0, None)),
    ),
    "first_after_sort": (
        "s sort(desc(id, false)) ~> o\no aggregate(groupBy(shop),"
        " each(match(name != 'shop'), $$ = first($$)))" + keep("id"),
        column("id", 4, 3, 2),
    ),
    "sort_nulls_last": (
        "s sort(asc(qty, false), desc(id, true))" + keep("id"),
        column("id", 4, 1, 3, 2),
    ),
    "sort_any_case": (
        "s sort(desc(shop, true), caseInsensitive: true)" + keep("id"),
        column("id", 4, 2, 1, 3),
    ),
    "null_keys_do_not_join": (
        "s, shops join(s@shop == shops@shop, joinType: 'inner')" + JOINED,
        table("id city", (1, "Oslo"), (1, "Rome"), (3, "Oslo"), (3, "Rome")),
    ),
    "outer_join": (
        "s, shops join(s@shop == shops@shop && opened > 2000 && id < 3, joinType: 'outer') ~> j\n"
        "j derive(l = isMatch(1), r = isMatch(2))" + keep("id, city, l, r"),
        table(
            "id city l r",
            (1, "Oslo", True, True),
            *[(number, None, True, False) for number in (2, 3, 4)],
            *[(None, city, False, True) for city in ("Rome", "Lima", "Bern")],
        ),
    ),
    "cross_join": (
        "s, shops join(opened - 2009 == id || opened == 2000 + qty, joinType: 'cross')" + JOINED,
        table("id city", (1, "Lima"), (3, "Bern")),
    ),
    "fuzzy_join": (
        "s derive(c = 'O slo' + toString(id)) ~> d\nd filter(id == 1) ~> f\n"
        "f, shops join(fuzzyCompare(c, city, 75.00), matchType: 'fuzzy', ignoreSpaces: true,"
        " scoreColumn: 'score')" + keep("city, score"),
        table("city score", ("Oslo", 80)),
    ),
    "lookup_last": (
        "s, shops lookup(s@shop == shops@shop, multiple: false, pickup: 'last',"
        " desc(opened, true)) ~> l\nl derive(m = isMatch())" + keep("city, m"),
        table("city m", ("Rome", True), (None, False), ("Rome", True), (None, False)),
    ),
    "lookup_by_range": (
        "s, shops lookup(opened > 2000 + qty, multiple: false, pickup: 'first', asc(opened, true))"
        + JOINED,
        table("id city", (1, "Lima"), (2, None), (3, None), (4, "Lima")),
    ),
    "exists": ("s, shops exists(s@shop == shops@shop)" + keep("id"), column("id", 1, 3)),
    "not_exists": (
        "s, shops exists(s@shop == shops@shop, negate: true)" + keep("id"),
        column("id", 2, 4),
    ),
    "union_by_name": (
        "s, shops union(byName: true) ~> u\nu filter(shop == 'c' || id == 2)" + JOINED,
        table("id city", (2, None), (None, "Lima")),
    ),
    "union_by_position": (
        "s, shops union(byName: false) ~> u\nu filter(qty > 9)" + keep("id"),
        column("id", "3", "a", "a", "c", None),
    ),
    "split_first_match": (
        "s split(qty > 9, qty > 0, disjoint: false) ~> n@(big, small, rest)\n"
        "n@rest, n@small union(byName: true)" + keep("id"),
        column("id", 2, 1, 4),
    ),
    "split_every_match": (
        "s split(qty > 9, qty > 0, disjoint: true) ~> n@(big, some)\nn@some select(mapColumn(id))",
        column("id", 1, 3, 4),
    ),
    "alter_row": (
        "s alterRow(deleteIf(id == 1), upsertIf(id < 3), updateIf(qty > 9)) ~> a\n"
        "a derive(m = case(isDelete(), 'd', isUpsert(), 'p', isUpdate(), 'u', isInsert(), 'i'))"
        + keep("m"),
        column("m", "d", "p", "u", "i"),
    ),
    "surrogate_key": (
        "s sort(desc(id, true)) ~> o\no keyGenerate(output(k as long), startAt: 10L, stepValue: 5L)"
        + keep("id, k"),
        table("id k", (4, 10), (3, 15), (2, 20), (1, 25)),
    ),
    "a_branch_sees_one_uuid": (
        "s derive(u = uuid()) ~> d\nd select(mapColumn(v = u)) ~> e\n"
        "d, e exists(u == v)" + keep("id"),
        column("id", 1, 2, 3, 4),
    ),
    "window": (
        "s window(over(shop), desc(id, true), startRowOffset: -1L, endRowOffset: 0L,"
        " moving = sum(qty), before = lag(id, 1))" + keep("id, moving, before"),
        table("id moving before", (4, 5, None), (2, None, None), (3, 20, None), (1, 25, 3)),
    ),
    "rank": (
        "s rank(asc(qty, false), output(r as long))" + keep("id, r"),
        table("id r", (1, 1), (4, 1), (3, 3), (2, 4)),
    ),
    "dense_rank": (
        "s rank(asc(qty, false), output(r as long), dense: true)" + keep("r"),
        column("r", 1, 1, 2, 3),
    ),
    "pivot_listed": (
        "s pivot(pivotBy(shop, ['a', 'z']), q = sum(qty), n = count(), columnNaming: '$V_$N',"
        " lateral: true)",
        table("a_q a_n z_q z_n", (25, 2, None, None)),
    ),
    "pivot_found": (
        "s pivot(groupBy(qty), pivotBy(shop), {} = max(id), columnNaming: '$N$V')",
        table("qty null B a", (5, 4, None, 1), (None, None, 2, None), (20, None, None, 3)),
    ),
    "unpivot": (
        "s filter(id < 3) ~> f\nf select(mapColumn(id, shop, qty)) ~> g\n"
        "g unpivot(output(k as string, v as string), ungroupBy(id), lateral: true,"
        " ignoreNullPivots: false)",
        table("id k v", (1, "shop", "a"), (1, "qty", "5"), (2, "shop", "B"), (2, "qty", None)),
    ),
    "unpivot_without_nulls": (
        "s filter(id == 2) ~> f\nf unpivot(output(k as string, v as string), ungroupBy(id),"
        " ignoreNullPivots: true)",
        table("id k v", (2, "shop", "B"), (2, "note", "y")),
    ),
    "flatten": (
        "tree foldDown(unroll(goods.orders.items),"
        " mapColumn(name, goods.orders.no, sku = goods.orders.items.sku))",
        table("name no sku", ("p", 1, "k"), ("p", 1, "l"), ("p", 2, None), ("q", None, None)),
    ),
    "flatten_from_a_root": (
        "tree foldDown(unroll(goods.orders, goods.orders),"
        " mapColumn(name, goods.orders.items.sku))",
        table("name sku", ("p", ["k", "l"]), ("p", None)),
    ),
    "flatten_with_a_pattern": (
        "tree foldDown(unroll(tags), mapColumn(each(match(name != 'goods'))))",
        table("name tags", ("p", "t"), ("p", "u"), ("q", None)),
    ),
    "parse_json": (
        "s filter(id < 3) ~> f\n"
        """f derive(j = iif(id == 1, '{"n": 7, "l": ["x"]}', '{oops')) ~> d"""
        "\nd parse(o = j ? (n as integer, l as string[], z as date), format: 'json')" + keep("o"),
        column("o", {"n": 7, "l": ["x"], "z": None}, None),
    ),
    "parse_xml": (
        """s filter(id == 1) ~> f\nf parse(o = '<a k="v"><b>1</b></a>' ? """
        "(a as ({@k} as string, b as integer[])), format: 'xml')" + keep("o"),
        column("o", {"a": {"@k": "v", "b": [1]}}),
    ),
    "parse_delimited": (
        """s filter(id == 1) ~> f\nf parse(o = '3|"a|b"' ? (n as integer, t as string),"""
        " format: 'delimited', columnDelimiter: '|', columnNamesAsHeader: false)" + keep("o"),
        column("o", {"n": 3, "t": "a|b"}),
    ),
    "stringify": (
        "s filter(id == 2) ~> f\nf derive(o = @(id = id, qty = qty, t = 'a,b')) ~> d\n"
        "d stringify(j = o ? string, format: 'json') ~> e\n"
        "e stringify(c = o ? string, format: 'delimited')" + keep("j, c"),
        table("j c", ('{"id":2,"t":"a,b"}', '2,,"a,b"')),
    ),
    "cast_marks_failures": (
        "s derive(d = iif(id == 1, '31.01.2024', shop)) ~> e\n"
        "e cast(output(d as date 'dd.MM.yyyy'), errors: true) ~> c\nc derive(bad = isError())"
        + keep("d, bad"),
        table("d bad", ("2024-01-31", False), (None, True), (None, True), (None, False)),
    ),
    "asserts": (
        "s, shops assert(expectTrue(qty < 9, true, 'small'), expectTrue(qty < 9, false, 'known'),"
        " expectUnique(qty, false, 'once', id > 0),"
        " expectExists(s@shop == shops@shop, true, 'shop'))"
        " ~> a\na derive(e = iif(hasError('small'), 's', '') + iif(hasError('known'), 'k', '')"
        " + iif(hasError('once'), 'o', '') + iif(hasError('shop'), 'h', ''))" + keep("e"),
        column("e", "o", "kh", "sk", "o"),
    ),
    "cache": (
        "shops filter(opened > 2000) ~> f\nf sink(store: 'cache', keys: ['shop']) ~> byShop\n"
        "s aggregate(top = max(id)) ~> m\nm sink(store: 'cache', saveOrder: 1) ~> most\n"
        "s derive(city = byShop#lookup(shop).city, id = id + most#outputs()[1].top)" + JOINED,
        table("id city", (5, "Oslo"), (6, None), (7, "Oslo"), (8, None)),
    ),
    "flowlet": (
        "s compose(mapColumn(n = qty, id), composition: 'large') ~> c@(kept)\n"
        "c@kept select(mapColumn(id, n))",
        table("id n", (3, 41)),
    ),
}
FLOWLET = """
parameters{ least as integer (0) }
input(output(n as integer, id as integer), order: 0) ~> given
given filter(n > $least) ~> over
over derive(n = odd(n)) ~> changed
changed output() ~> kept
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    factory = Factory(Weft(tmp_path_factory.mktemp("steps")))
    factory.define(FLOWLET, "large", "Flowlet")
    factory.define("odd(integer) as integer = i1 * 2 + 1", "library", "UDFLibrary")
    uses = {"flowlet": {"referenceName": "large", "parameters": {"least": "3 + 6"}}}
    for name, (script, rows) in CASES.items():
        factory.define(f"{SOURCES}{script} ~> out", name, c=uses)
        test = {"item": name, "streams": ROWS, "expect": {"streams": {"out": rows}}}
        write_json(factory.folder / "tests" / f"{name}.test.json", test)
    with factory.weft.start("test", "--json") as process:
        output, errors = process.communicate()
    assert output, errors
    return {result["name"]: result for result in json.loads(output)["tests"]}


@pytest.mark.parametrize("name", CASES)
def test_step(results, name):
    assert (results[name]["error"], results[name]["failures"]) == (None, [])
