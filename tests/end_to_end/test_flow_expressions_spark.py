"""Data flow expressions beside Spark's, and their formats beside Java's own classes."""

import json
import os
import re

import pytest

from tests.support import flow_expressions as random_expressions

SEED = int(os.environ.get("WEFT_SEED", 8))
ROWS = random_expressions.rows(SEED, 32)
EXPRESSIONS = random_expressions.expressions(SEED, 3)


def evaluate(weft, expression):
    (weft.folder / "expression").write_text(expression)
    return weft.json("eval", "--lang", "dataflow", "--file", "expression")["value"]


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    """A Spark session in which the rows are `t`, and their Parquet file."""
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", "false")
    session.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")
    session.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
    session.conf.set("spark.sql.subexpressionElimination.enabled", "false")
    session.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    types = [spark_type for spark_type, _, _ in random_expressions.COLUMNS.values()]
    texts = ", ".join(
        f"({i}, {', '.join(map(random_expressions.as_text, row.values()))})"
        for i, row in enumerate(ROWS)
    )
    columns = ", ".join(
        f"CAST(col{i + 2} AS {spark_type}) AS {name}"
        for i, (spark_type, name) in enumerate(zip(types, ROWS[0], strict=True))
    )
    folder = tmp_path_factory.mktemp("rows") / "rows"
    rows = session.sql(f"SELECT col1 AS id, {columns} FROM VALUES {texts}")
    rows.coalesce(1).write.parquet(str(folder))
    session.read.parquet(str(folder)).createTempView("t")
    return session, next(folder.glob("*.parquet"))


def ask_spark(table, cases, clauses=""):
    listed = ", ".join(spark_sql for _, _, spark_sql in cases)
    return [row[0] for row in table[0].sql(f"SELECT array({listed}) FROM t {clauses}").collect()]


@pytest.fixture(scope="module")
def answers(table):
    return ask_spark(table, EXPRESSIONS)


def ask_flow(factory, table, cases, step, order):
    """`step` has {} for its columns."""
    columns = ",\n".join(f"e{i} = {case[1]}" for i, case in enumerate(cases))
    names = {"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}
    declared = ", ".join(
        f"c_{kind} as {names.get(spark_type, spark_type)}"
        for kind, (spark_type, _, _) in random_expressions.COLUMNS.items()
    )
    factory.settings["streams"]["flow/rows"] = str(table[1])
    factory.define(
        f"source(output(id as integer, {declared})) ~> rows\n"
        f"rows {step.format(columns)} ~> computed\n"
        f"computed sort(asc({order}, true)) ~> sorted"
    )
    rows = factory.preview("sorted")
    return [[row[f"e{i}"] for i in range(len(cases))] for row in rows]


def assert_agree(cases, ours, theirs):
    differences = []
    for i, (kind, expression, _) in enumerate(cases):
        for row, (our_row, their_row) in enumerate(zip(ours, theirs, strict=True)):
            if not random_expressions.agree(kind, our_row[i], their_row[i]):
                used = {name: ROWS[row][name] for name in re.findall(r"c_\w+", expression)}
                differences.append(f"{expression} {used}: {our_row[i]!r}, not {their_row[i]!r}")
                break
    assert not differences, "\n".join(differences)


def test_constants_agree_with_spark(weft, answers):
    listed = ", ".join(expression for _, expression, _ in EXPRESSIONS)
    rows = ", ".join(map(random_expressions.flow_row, ROWS))
    ours = evaluate(weft, f"map([{rows}], [{listed.replace('c_', '#item_1.c_')}])")
    assert_agree(EXPRESSIONS, ours, answers)


def test_derived_columns_agree_with_spark(factory, table, answers):
    assert_agree(EXPRESSIONS, ask_flow(factory, table, EXPRESSIONS, "derive({})", "id"), answers)


def as_text(cases, over):
    return [
        (kind, f"toString({flow})", f"CAST({spark_sql.replace('{}', over)} AS string)")
        for kind, flow, spark_sql in cases
    ]


def test_aggregates_agree_with_spark(factory, table):
    cases = as_text(random_expressions.AGGREGATES + random_expressions.GROUP_ONLY, "")
    ours = ask_flow(factory, table, cases, "aggregate(groupBy(c_date), {})", "c_date")
    assert_agree(cases, ours, ask_spark(table, cases, "GROUP BY c_date ORDER BY c_date"))


def test_windows_agree_with_spark(factory, table):
    cases = as_text(random_expressions.AGGREGATES + random_expressions.WINDOW_ONLY, " OVER framed")
    step = "window(over(c_bool), desc(c_small, true), startRowOffset: -3L, endRowOffset: 1L, {})"
    peers = "PARTITION BY c_bool ORDER BY c_small DESC NULLS FIRST"
    windows = (
        f"WINDOW peers AS ({peers}), ordered AS ({peers}, id), "
        f"framed AS ({peers}, id ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING) ORDER BY id"
    )
    assert_agree(
        cases, ask_flow(factory, table, cases, step, "id"), ask_spark(table, cases, windows)
    )


NUMBER_FORMATS = [
    *("#", "0", "#.##", "#.00", ".#", "0.", "000.0#", "#,##0.00", "#,##,###", "0.0%", "0‰"),
    *("$#,##0.00;($#,##0.00)", "'#'0 'o''clock'", "0.###E0", "00.00E00", "##0.#####E0", "¤0"),
]
NUMBERS = [0.0, 0.5, 1.5, 2.5, 0.125, 1.005, 0.15, -0.004, 999.996, -1234567.891, 1e-7, 1.5e15]
NUMERALS = ["12", "-1,234.50", "$1,234.5", "($7.00)", "12.5%", "1.2E3", ".5", "1,", "12abc", "x"]


def test_number_formats_agree_with_java(weft, spark):
    java = spark._jvm.java
    expressions, expected = [], []
    for locale in ("en-US", "de-DE"):
        symbols = java.text.DecimalFormatSymbols(java.util.Locale.forLanguageTag(locale))
        for pattern in NUMBER_FORMATS:
            theirs = java.text.DecimalFormat(pattern, symbols)
            for number in NUMBERS:
                expressions.append(f"toString({number!r}, `{pattern}`, '{locale}')")
                expected.append(theirs.format(number))
            for text in NUMERALS:
                parsed = theirs.parse(text, java.text.ParsePosition(0))
                expressions.append(f"toDouble('{text}', `{pattern}`, '{locale}')")
                expected.append(parsed)
    members = ", ".join(f"e{i} = {text}" for i, text in enumerate(expressions))
    ours = evaluate(weft, f"@({members})").values()
    pairs = zip(expressions, ours, expected, strict=True)
    assert [pair for pair in pairs if pair[1] != pair[2]] == []


DATES = {
    "yyyyMMdd HH:mm:ss.SSS": ["20210304 05:06:07.089", "20210304 05:06:07.5", "2021034 1:2:3.4"],
    "yyyy-MM-dd HH:mm:ss.SSS": ["2021-03-04 05:06:07.123456", "2021-03-04 05:06:07", ""],
    "yyyy-MM-dd'T'HH:mm:ssXXX": ["2021-03-04T05:06:07+05:30", "2021-03-04T05:06:07Z"],
    "dd MMM yyyy HH:mm Z": ["04 mar 2021 05:06 -0800", "04 March 2021 05:06 GMT+1:00", "4 Ma 1"],
    "EEE MMM d HH:mm:ss z yyyy": ["Thu Mar 4 05:06:07 PST 2021", "Fri Mar 4 05:06:07 UTC 2021"],
    "M/d/yy h:mm a": ["3/4/21 12:06 AM", "3/4/1999 12:06 pm", "3/4/98 13:06 PM", " 3/ 4/21 1:0 PM"],
    "YYYY-MM-dd": ["2021-05-06", "2023-01-01"],
    "yyyy-DDD": ["2024-366", "2023-366", "2023-1"],
    "yyyy-mm-dd": ["2021-45-06", "2021-61-06"],
    "yyyy-MM-DD": ["2021-01-06", "2021-05-06"],
    "HHmm": ["0930", "930", "2400"],
}


def test_dates_are_read_as_java_reads_them(weft, spark):
    java = spark._jvm.java
    expected = {}
    for pattern, texts in DATES.items():
        theirs = java.text.SimpleDateFormat(pattern, java.util.Locale.US)
        theirs.setLenient(False)
        theirs.setTimeZone(java.util.TimeZone.getTimeZone("UTC"))
        for text in texts:
            parsed = theirs.parse(text, java.text.ParsePosition(0))
            expression = f"toTimestamp({json.dumps(text)}, `{pattern}`) - toTimestamp(0)"
            expected[expression] = parsed and parsed.getTime()
    assert dict(zip(expected, evaluate(weft, f"[{', '.join(expected)}]"), strict=True)) == expected
