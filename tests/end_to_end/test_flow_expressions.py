"""The expressions of mapping data flows, through `weft eval`."""

import hashlib
import json
import re
import struct

import pytest

from tests.support.program import ROOT

VALUES = {
    # Syntax.
    "1 + 2 * 3 - -4 % 3": 8,
    "1 < 2 == true && !(2 <= 1) || null": True,
    "1 /* one */ + // and\n 2": 3,
    "[-2147483648, 2147483648, 0xFFL, 12345678901234567890]": [
        *(-(2**31), 2**31, 255, 12345678901234567890)
    ],
    "[.5, 1., 1e2, 2d]": [0.5, 1, 100, 2],
    r"'a\'\n\\\d\u00e9\uD83D\uDE00' + `\n`": "a'\n\\\\dé😀\\n",
    '"a{1 + 1}b{trim("c{3}")}\\{d}" + "{" + "{}"': "a2bc3{d}{{}",
    "@({a b} = 1, 'c' + 'd' = [@(e = 2), @(e = 3)]).cd.e": [2, 3],
    "@(a = '1', b = 2) ? (A as integer, c as date)": {"A": 1, "c": None},
    "'31.12.2020' ? date 'dd.MM.yyyy'": "2020-12-31",
    "['a' -> 1, 'b' -> 2.5, 'a' -> 3]": {"a": 3, "b": 2.5},
    "[[], [null], [1]]": [[], [None], [1]],
    "TOSTRING(1) + expr('upper(\"x\")')": "1X",
    # Dates.
    "toString(toTimestamp('0001-01-01 05:51:00'))": "0001-01-01 05:51:00",
    "toString(toTimestamp('20210304 05:06:07.089', 'yyyyMMdd HH:mm:ss.SSS'))": (
        "2021-03-04 05:06:07.089"
    ),
    "toDate(1574127407 * 1000l)": "2019-11-19",
    "toDate('9999-12-31') + 1": None,
    "toString(toDate('3 März 2021', 'd MMMM yyyy', 'de'), 'EEEE d MMMM', 'fr-FR')": (
        "mercredi 3 mars"
    ),
    "toDate('20210304', 'yyyyMMdd', 'UTC')": "2021-03-04",
    "hour(toTimestamp('2021-07-01 12:00', 'yyyy-MM-dd HH:mm', 'Europe/Prague'))": 10,
    "hour(toTimestamp('2921-07-01 12:00:00'), 'Pacific Standard Time')": 5,
    "currentTimestamp() == currentUTC() && currentDate() > '2020-01-01'": True,
    "map(['yyyy', 'MM'], toString(toDate('2021-03-04'), #item))": ["2021", "03"],
    # Numbers.
    "mapLoop(7, round(-2.5, 0, #index))": [-3, -2, -2, -3, -3, -2, -2],
    "iif(uuid() == '', round(1.5, 0, 8), 0)": 0,
    "toString([1e7, 0.001, 1e-4, -0.0, 100f])": "[1.0E7,0.001,1.0E-4,-0.0,100.0]",
    "toDecimal('1.234,5', '#,##0.0', 'de')": 1234.5,
    "hex(toBinary(258))": "00000102",
    # Text.
    "escape('a\"é/\\n😀', 'json')": 'a\\"\\u00E9\\/\\n\\uD83D\\uDE00',
    "escape('<é\\'>', 'html') + escape('<é\\'>', 'xml')": "&lt;&eacute;'&gt;&lt;é&apos;&gt;",
    "unescape('&eacute;&#x41;&x;', 'html') + unescape(`\\t\\u00e9\\/`, 'json')": "éA&x;\té/",
    "hex(encode('é€', 'UTF-16')) + hex(encode('é€', 'ISO-8859-1'))": "feff00e920ace93f",
    "decode(unhex('41ff')) + fromBase64('w6k')": "A\ufffdé",
    "round(jaroWinkler('MARTHA', 'MARHTA'), 4)": 0.9611,
    "regexReplace('ab', '(?<x>a)', '${x}\\\\$')": "a$b",
    "split('añb', '')": ["a", "ñ", "b"],
    "dropLeft('añb', 2) + dropRight('añb', 1)": "bañ",
    "concatWS('-', ['a', null], 1, null)": "a-1",
    "md5(1L, null, toShort(2), 'é')": hashlib.md5(
        struct.pack("<qh", 1, 2) + "é".encode()
    ).hexdigest(),
    "blake2b(64, 'a')": hashlib.blake2b(b"a", digest_size=8).hexdigest(),
    "sha2(384, 'a')": hashlib.sha384(b"a").hexdigest(),
    # Arrays and maps.
    "map([1, 2], map([10, 20], #item + #item_1 * #index))": [[11, 22], [12, 24]],
    "reduce([1.5, 2], 0, #acc + #item, #result / 2)": 1.75,
    "reduce([toDecimal(1.25), toDecimal(2)], 0, #acc + #item, #result)": 3.25,
    "map(split(toString(null), ','), 1)": None,
    "[keys(['a' -> 'b']), values(['a' -> 'b']), flatten(['c'], [['d']])]": [
        *(["a"], ["b"], ["c", "d"])
    ],
    "in(mapLoop(1000, #index), length(uuid()))": True,
    "size(distinct(mapLoop(50, uuid())))": 50,
    "size(distinct(mapLoop(50, random(1))))": 50,
    "[typeMatch('decimal(9,2)', 'fractional'), typeMatch('long', 'datetime')]": [True, False],
    "isNull(byName('absent')) && !hasColumn('absent') && isInsert() && !isError()": True,
}

ERRORS = {
    "1 +": "1:4: expected an expression, but the text ends",
    "concat('é',\n  'b' 'c')": "2:7: expected ',' or ')', not '''",
    "upper('abc": "1:7: this string is never closed",
    "1 /* two": "1:3: this comment is never closed",
    "{a + 1": "1:1: this brace is never closed",
    '"a{b c}"': "a plain brace is written \\{",
    "iif(1 = 1, 2)": "== compares two values",
    "1 ? decimal(39,2)": "1:13: expected a number from 1 to 38",
    "9223372036854775808L": "this number is too large",
    "1 + frobnicate(2)": "1:5: weft has no data flow function called 'frobnicate'",
    "left('a')": "left takes 2 arguments, not 1",
    "'a' +\n 1": "1:5: argument 2 of add must be a string, not integer",
    "[1, toDate('2020')]": "array cannot mix integer and date",
    "true == 'a' && [1] < 2": "integer[] cannot be compared with integer",
    "toInteger([1])": "integer[] cannot be converted to integer",
    "price * 2": "1:1: no column is called 'price'",
    "$absent": "no parameter is called 'absent'",
    "@(a = 1).b": "the structure has these: a",
    "map([1], #key)": "1:10: #key has no value here",
    "sum(1)": "sum belongs in an aggregate",
    "rank()": "rank belongs in a window",
    "rates#lookup(1)": "no cache sink is called 'rates'",
    "toDate('1', 'yyyy-MM-ddTHH')": "'T' means nothing in the date format",
    "toString(1, '0#')": "is not a number format",
    "fromUTC(currentUTC(), 'Mars/Olympus')": "'Mars/Olympus' is not a time zone",
    "encode('a', 'klingon')": "is not a character set",
    "rlike('a', '[a')": "is not a regular expression",
    "regexReplace('a', 'a', '$1')": "names a group that the pattern lacks",
    "sha2(100, 'a')": "224, 256, 384 or 512",
    "1 + round(1.5, 0, 8)": "1:5: round's mode 8",
    "keyValues([1], [2, 3])": "1 keys but 2 values",
    "(" * 5000 + "1" + ")" * 5000: "nested more than 500 levels deep",
    "1" + " + 1" * 5000: "nested more than 500 levels deep",
    "map([1], " + "map([@(a = #item, b = #item)], " * 40 + "1" + ")" * 41: "grows too large",
    "lpad('a', 2000000000, 'b')": "needs more than 1024 MB for one row",
    "mapLoop(2000000000, 1)": "needs more than 1024 MB for one row",
    "rlike(lpad('!', 60, 'a'), '^(a|aa)+$')": "backtracks too much",
}


def evaluate(weft, expression, *options, status=0):
    (weft.folder / "e").write_text(expression)
    return weft.json("eval", "--lang", "dataflow", "--file", "e", *options, status=status)


def test_values(weft):
    members = ", ".join(f"e{i} = {text}" for i, text in enumerate(VALUES))
    values = evaluate(weft, f"@({members})")["value"].values()
    assert dict(zip(VALUES, values, strict=True)) == VALUES


@pytest.mark.parametrize("expression", ERRORS, ids=lambda text: text[:30])
def test_errors_name_the_cause_and_the_place(weft, expression):
    message = evaluate(weft, expression, status=1)["error"]["message"]
    assert re.match(r"e:\d+:\d+: ", message)
    assert ERRORS[expression] in message


def test_the_deepest_expression_runs(weft):
    assert evaluate(weft, "abs(" * 490 + "length(uuid())" + ")" * 490) == {"value": 36}


def test_parameters_come_from_the_context(weft):
    parameters = {"text": "it's \\ {x}", "sizes": [1, 2.5], "row": {"a b": True}, "none": None}
    (weft.folder / "context.json").write_text(json.dumps({"parameters": parameters}))
    expression = "@(text = $text, sizes = $SIZES, row = $row, none = $none)"
    assert evaluate(weft, expression, "--context", "context.json") == {"value": parameters}


def test_the_manual_lists_every_function(weft):
    reference = weft("eval", "--lang", "dataflow", "--functions").stdout
    assert (ROOT / "docs/dataflow-expressions.md").read_text().endswith(reference)
    names = re.findall(r"^\| `(?:sink#)?(\w+)\(", reference, re.MULTILINE)
    assert len({name.lower() for name in names}) == len(names) > 250
