"""Data flow expressions beside Spark's, and their formats beside Java's own classes."""

import json
import os
import re

import pytest

from tests.support import flow_expressions as random_expressions

SEED = int(os.environ.get("WEFT_SEED", 8))
ROWS = random_expressions.rows(SEED, 45)
EXPRESSIONS = random_expressions.expressions(SEED, 3)


def evaluate(weft, expression):
    (weft.folder / "expression").write_text(expression)
    return weft.json("eval", "--lang", "dataflow", "--file", "expression")["value"]


@pytest.fixture(scope="module")
def answers(spark, tmp_path_factory):
    """Spark's value of each expression for each row, and the rows as a Parquet folder."""
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", "false")
    session.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")
    session.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
    session.conf.set("spark.sql.subexpressionElimination.enabled", "false")
    session.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    types = [spark_type for spark_type, _, _ in random_expressions.COLUMNS.values()]
    texts = ", ".join(
        f"({', '.join(map(random_expressions.as_text, row.values()))})" for row in ROWS
    )
    columns = ", ".join(
        f"CAST(col{i + 1} AS {spark_type}) AS {name}"
        for i, (spark_type, name) in enumerate(zip(types, ROWS[0], strict=True))
    )
    folder = tmp_path_factory.mktemp("rows") / "rows"
    session.sql(f"SELECT {columns} FROM VALUES {texts}").coalesce(1).write.parquet(str(folder))
    listed = ", ".join(spark_sql for _, _, spark_sql in EXPRESSIONS)
    found = session.read.parquet(str(folder)).selectExpr(f"array({listed})").collect()
    return [row[0] for row in found], folder


def assert_agree(ours, theirs):
    differences = []
    for i, (kind, expression, _) in enumerate(EXPRESSIONS):
        for row, our_row, their_row in zip(ROWS, ours, theirs, strict=True):
            if not random_expressions.agree(kind, our_row[i], their_row[i]):
                used = {name: row[name] for name in re.findall(r"c_\w+", expression)}
                differences.append(f"{expression} {used}: {our_row[i]!r}, not {their_row[i]!r}")
                break
    assert not differences, "\n".join(differences)


def test_constants_agree_with_spark(weft, answers):
    listed = ", ".join(expression for _, expression, _ in EXPRESSIONS)
    rows = ", ".join(map(random_expressions.flow_row, ROWS))
    ours = evaluate(weft, f"map([{rows}], [{listed.replace('c_', '#item_1.c_')}])")
    assert_agree(ours, answers[0])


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
