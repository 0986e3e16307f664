"""Random data flow expressions, each with the Spark SQL that means the same, and rows for them."""

import math
import random
import re
from datetime import UTC, date, datetime
from decimal import Decimal

# Each column's type for Spark, the function that makes it in a flow, and its values.
COLUMNS = {
    "byte": ("tinyint", "toByte", [0, 1, -1, 7, 127, -128]),
    "short": ("smallint", "toShort", [0, 3, -2, 300, 32767, -32768]),
    "small": ("int", "toInteger", [0, 1, 2, 3, 5, -1, -2, -7, 12]),
    "int": ("int", "toInteger", [0, 1, -1, 7, -15, 250, 99999, 46341, 2**31 - 1, -(2**31)]),
    "long": ("bigint", "toLong", [0, 2, -1, 86400000, 5 * 10**9, 2**63 - 1, -(2**63)]),
    "float": ("float", "toFloat", [0.0, 1.5, -2.25, 0.1, 1024.5, 3e9, float("inf")]),
    "double": (
        "double",
        "toDouble",
        [0.0, 0.5, -2.5, 1.005, 2.675, 1234.5678, -0.001, 1e7, 4e9, 1e300, float("nan")],
    ),
    "money": (
        "decimal(7,2)",
        "toDecimal",
        [Decimal(text) for text in ("0", "1.25", "-0.05", "2.50", "-349.99", "99999.99")],
    ),
    "wide": (
        "decimal(38,12)",
        "toDecimal",
        [Decimal(text) for text in ("3", "-0.000000000007", "12345678.9", "9" * 25 + ".5")],
    ),
    "bool": ("boolean", "toBoolean", [True, False]),
    "string": (
        "string",
        "toString",
        ["", " ", "a", "ab", "Ab cD", " a,b,,c ", "aaa", "Straße", "ΟΔΟΣ é", "東京😀x", "5%_\t"],
    ),
    "numeral": (
        "string",
        "toString",
        ["12", " -7 ", "+3", "1.55", "-.5", "1e3", "300", "2147483648", "1,5", "NaN", "yes", "4d"],
    ),
    "dated": (
        "string",
        "toString",
        [
            *("2024-02-29", "2023-02-29", "2021-3-4", "2021", "2021-07", "1999-12-31 23:59:59.5"),
            *("2021-03-04T05:06:07Z", "2021-03-04 5:6", "2021-03-04T05:06:07+05:30", "20210304"),
            *("2021-03-04 25:00:00", "04/03/2021", "0001-01-01 05:51:00", "2021-03-04x"),
        ],
    ),
    "date": (
        "date",
        "toDate",
        [date(*day) for day in ((1970, 1, 1), (1969, 12, 29), (2024, 2, 29), (2021, 1, 3))]
        + [date(2023, 4, 30), date(2020, 12, 31)],
    ),
    "time": (
        "timestamp",
        "toTimestamp",
        [
            datetime(1969, 12, 31, 23, 59, 59, 999000, UTC),
            datetime(2021, 3, 14, 2, 30, tzinfo=UTC),
            datetime(2021, 11, 7, 1, 30, 0, 120000, UTC),
            datetime(2024, 1, 31, 12, 0, 5, tzinfo=UTC),
            datetime(2038, 7, 1, tzinfo=UTC),
        ],
    ),
}

LITERALS = {
    "small": [(text, text) for text in ("0", "1", "2", "3", "(-2)", "10")],
    "long": [("3L", "3L"), ("(-4000000000L)", "(-4000000000L)")],
    "double": [("0.25", "0.25D"), ("1e3", "1e3D")],
    "string": [(text, text) for text in ("''", "'a'", "','", "' '", "'é'", "'b,'")],
    "bool": [("true()", "true"), ("false()", "false")],
}

# What else may stand where a kind is wanted.
STAND_INS = {
    "int": ["int", "int", "small"],
    "whole": ["byte", "short", "small", "int", "long"],
    "decimal": ["money", "wide", "decimal"],
    "exact": ["whole", "decimal"],
    "number": ["whole", "decimal", "double", "float"],
    "ordered": ["number", "string", "date", "time"],
}

CHOICES = {
    "places": ["0", "1", "2", "4", "-1"],
    "zone": ["'UTC'", "'America/New_York'", "'Asia/Kolkata'", "'GMT+3'", "'PST'"],
    "like": ["'a%'", "'%b%'", "'_'", "'%a_'", r"'%\\%\\_%'", "'%'", "'__😀%'"],
    "regex": [
        *(r"'(\\w+)'", "'(a*)'", r"'([^\\p{Alpha}\\s])'", "'([a-z&&[^b]]+)'", "'(?i)(AB|D)'"),
        *(r"'(\\p{L})$'", "'^(.)'", "'(,|[c[ ]])'", r"'([\\w-,])'", "'(?<=a)(.)'"),
    ],
    "written": [
        *("'yyyy-MM-dd'", "'yyyyMMdd HH:mm:ss.SSS'", "'d/M/yy h:mm a'", "'EEE, dd MMM yyyy'"),
        *("'MMMM EEEE D'", "'YYYY-ww u W F'", "'k K S XXX Z'"),
    ],
    "read": ["'yyyy-MM-dd'", "'yyyyMMdd'", "'dd/MM/yyyy'", "'yyyy-M-d H:m'", "'yyyy-MM-dd hh'"],
}


def same(kind, *templates):
    return [(kind, template, template) for template in templates]


def operators(kind, left, right, symbols):
    return same(kind, *(f"(<{left}> {symbol} <{right}:2>)" for symbol in symbols.split()))


def casts(kind, function, spark_type, sources):
    return [
        (kind, f"{function}(<{source}>)", f"CAST(<{source}> AS {spark_type})")
        for source in sources.split()
    ]


LAST_DAY = "IF(<date> = last_day(<date>), last_day({0}), {0})".format("add_months(<date>, <small>)")

# The kind of the result, and the two spellings. <kind> and <kind:2> are different operands.
FORMS = [
    *operators("int", "int", "int", "+ - * % & | ^"),
    *operators("whole", "whole", "whole", "+ - * % &"),
    *operators("long", "long", "int", "+ - *"),
    *operators("double", "double", "number", "+ - * / %"),
    *operators("double", "whole", "whole", "/"),
    *operators("float", "float", "float", "+ * -"),
    *operators("decimal", "decimal", "exact", "+ - * / %"),
    *operators("decimal", "money", "money", "+ - * /"),
    *operators("decimal", "whole", "money", "- * /"),
    *operators("bool", "number", "number", "== != < <= > >="),
    *operators("bool", "string", "string", "== < >="),
    *operators("bool", "date", "time", "== <"),
    *same("whole", "pmod(<whole>, <whole:2>)", "abs(<whole>)", "(- <whole>)"),
    *same("decimal", "pmod(<decimal>, <exact>)", "abs(<decimal>)", "(- <decimal>)"),
    *same("decimal", "round(<decimal>, <places>)", "ceil(<decimal>)", "floor(<decimal>)"),
    *same("decimal", "coalesce(<money>, <int>)", "greatest(<money>, <wide>)"),
    *same("double", "round(<double>, <places>)", "sqrt(<number>)", "pmod(<double>, <int>)"),
    *same("double", "abs(<double>)", "least(<double>, <int>)", "greatest(<double>, <double:2>)"),
    *same("long", "ceil(<double>)", "floor(<float>)", "factorial(<small>)"),
    *same("int", "round(<int>, <places>)", "length(<string>)", "instr(<string>, <string:2>)"),
    *same("int", "locate(<string>, <string:2>, <small>)", "levenshtein(<string>, <string:2>)"),
    *same("int", "ascii(<string>)", "coalesce(<int>, <short>)", "least(<int>, <int:2>)"),
    *same("int", "year(<date>)", "month(<time>)", "dayOfMonth(<date>)", "dayOfWeek(<date>)"),
    *same("int", "dayOfYear(<time>)", "weekOfYear(<date>)", "hour(<time>)", "second(<time>)"),
    *same(
        "string", "upper(<string>)", "lower(<string>)", "initCap(upper(<string>))", "trim(<string>)"
    ),
    *same("string", "substring(<string>, <small>, <small:2>)", "substring(<string>, <small>)"),
    *same("string", "left(<string>, <small>)", "concat(<string>, <string:2>)", "char(<int>)"),
    *same("string", "lpad(<string>, <small>, <string:2>)", "rpad(<string>, <small>, <string:2>)"),
    *same("string", "replace(<string>, <string:2>, <string:3>)", "reverse(<string>)"),
    *same("string", "translate(<string>, <string:2>, <string:3>)", "soundex(<string>)"),
    *same("bool", "startsWith(<string>, <string:2>)", "endsWith(<string>, <string:2>)"),
    *same("bool", "isNull(<ordered>)", "isNan(<double>)", "like(<string>, <like>)"),
    *same("bool", "rlike(<string>, <regex>)", "not(<bool>)"),
    *same("close", "sin(<double>)", "tan(<double>)", "asin(<double>)", "acos(<double>)"),
    *same("close", "cosh(<double>)", "cbrt(<double>)", "log10(<double>)"),
    *same("close", "power(<double>, <small>)", "atan2(<int>, <double>)", "degrees(<float>)"),
    *casts("byte", "toByte", "tinyint", "number numeral"),
    *casts("short", "toShort", "smallint", "number numeral"),
    *casts("int", "toInteger", "int", "number numeral bool"),
    *casts("long", "toLong", "bigint", "number numeral time"),
    *casts("double", "toDouble", "double", "number numeral"),
    *casts("float", "toFloat", "float", "whole money numeral"),
    *casts("decimal", "toDecimal", "decimal(10,2)", "number numeral"),
    *casts("string", "toString", "string", "exact bool date time"),
    *casts("bool", "toBoolean", "boolean", "numeral number"),
    *casts("date", "toDate", "date", "time"),
    *casts("time", "toTimestamp", "timestamp", "date"),
    *casts("last", "toDate", "date", "dated"),
    *casts("last", "toTimestamp", "timestamp", "dated"),
    ("close", "log(<double>, <int>)", "log(<int>, <double>)"),
    ("bool", "(<bool> && <bool:2>)", "(<bool> AND <bool:2>)"),
    ("bool", "(<bool> || <bool:2>)", "(<bool> OR <bool:2>)"),
    ("bool", "between(<int>, <small>, <double>)", "(<int> >= <small> AND <int> <= <double>)"),
    ("bool", "(<string> <=> <string:2>)", "(lower(<string>) = lower(<string:2>))"),
    ("bool", "(<numeral> == <int>)", "(<numeral> = <int>)"),
    ("bool", "in([1, 7, 250], <int>)", "(<int> IN (1, 7, 250))"),
    ("bool", "in(<ints>, <int>)", "array_contains(<ints>, <int>)"),
    ("bool", "contains(<ints>, #item > <small>)", "exists(<ints>, x -> (x > <small>) <=> true)"),
    ("int", "iif(<bool>, <int>, <short>)", "IF(<bool>, <int>, <short>)"),
    ("int", "(<date> - <date:2>)", "datediff(<date>, <date:2>)"),
    ("int", "<ints>[<small>]", "get(<ints>, <small> - 1)"),
    ("int", "size(<words>)", "nullif(size(<words>), -1)"),
    ("int", "reduce(<ints>, 0, #acc + #item, #result)", "aggregate(<ints>, 0, (a, x) -> a + x)"),
    ("long", "(<time> - <time:2>)", "(unix_millis(<time>) - unix_millis(<time:2>))"),
    ("double", "round(<double>, 2, 7)", "bround(<double>, 2)"),
    ("double", "monthsBetween(<time>, <date>)", "months_between(<time>, <date>)"),
    ("decimal", "toDecimal(<number>, 20, 5)", "CAST(<number> AS decimal(20,5))"),
    (
        "string",
        "case(<bool>, <string>, <bool:2>, <string:2>)",
        "CASE WHEN <bool> THEN <string> WHEN <bool:2> THEN <string:2> END",
    ),
    ("string", "(<string> + <string:2>)", "(<string> || <string:2>)"),
    ("string", "right(<string>, <small>)", "IF(<small> IS NULL, NULL, right(<string>, <small>))"),
    ("string", "ltrim(<string>, <string:2>)", "trim(LEADING <string:2> FROM <string>)"),
    ("string", "concatWS(<string>, <string:2>, 'x')", "concat_ws(<string>, <string:2>, 'x')"),
    ("string", "substringIndex(<string>, 'a', <small>)", "substring_index(<string>, 'a', <small>)"),
    ("string", "regexExtract(<string>, <regex>)", "regexp_extract(<string>, <regex>)"),
    (
        "string",
        "regexReplace(<string>, <regex>, '$1;')",
        "regexp_replace(<string>, <regex>, '$1;')",
    ),
    ("string", "toString(<time>, <written>)", "date_format(<time>, <written>)"),
    ("string", "toBase64(<string>)", "replace(base64(CAST(<string> AS binary)), '\\r\\n')"),
    ("string", "sha2(256, <string>, <string:2>)", "sha2(concat_ws('', <string>, <string:2>), 256)"),
    ("string", "md5(<string>)", "md5(coalesce(<string>, ''))"),
    ("date", "addDays(<date>, <short>)", "date_add(<date>, <short>)"),
    ("date", "(<date> - <small>)", "date_sub(<date>, <small>)"),
    ("date", "addMonths(<date>, <small>)", LAST_DAY),
    ("date", "lastDayOfMonth(<time>)", "last_day(<time>)"),
    ("time", "(<time> + hours(<short>))", "timestampadd(HOUR, <short>, <time>)"),
    ("time", "fromUTC(<time>, <zone>)", "from_utc_timestamp(<time>, <zone>)"),
    ("time", "toUTC(<time>, <zone>)", "to_utc_timestamp(<time>, <zone>)"),
    ("last", "toTimestamp(<dated>, <read>)", "to_timestamp(<dated>, <read>)"),
    ("ints", "[<int>, <small>, <int:2>]", "array(<int>, <small>, <int:2>)"),
    ("ints", "(<ints> + <ints:2>)", "concat(<ints>, <ints:2>)"),
    ("ints", "distinct(<ints>)", "array_distinct(<ints>)"),
    ("ints", "union(<ints>, <ints:2>)", "array_union(<ints>, <ints:2>)"),
    ("ints", "except(<ints>, <ints:2>)", "array_except(<ints>, <ints:2>)"),
    ("ints", "intersect(<ints>, <ints:2>)", "array_intersect(<ints>, <ints:2>)"),
    ("ints", "slice(<ints>, 2, 3)", "slice(<ints>, 2, 3)"),
    ("ints", "filter(<ints>, #item % 2 == 1)", "filter(<ints>, x -> x % 2 = 1)"),
    ("ints", "sort(<ints>, compare(#item1, #item2))", "array_sort(<ints>)"),
    ("ints", "mapIndex(<ints>, #item * #index)", "transform(<ints>, (x, i) -> x * (i + 1))"),
    ("ints", "map(<words>, length(#item) + <int>)", "transform(<words>, x -> length(x) + <int>)"),
    ("words", "split(<string>, ',')", "split(<string>, ',')"),
    ("words", "regexSplit(<string>, '[ ,]+')", "split(<string>, '[ ,]+')"),
]

OPERAND = re.compile(r"<([a-z]+)(:\d)?>")
FIRST_FORMS = {"ints": "[<int>", "words": "split(", "decimal": "toDecimal(<number>)"}


def fill(form, chance, depth):
    _, flow, spark = form
    operands = {found[0]: operand(found[1], chance, depth - 1) for found in OPERAND.finditer(flow)}
    return tuple(
        OPERAND.sub(lambda found, side=side: operands[found[0]][side], text)
        for side, text in enumerate((flow, spark))
    )


def operand(kind, chance, depth):
    if kind in CHOICES:
        return (chance.choice(CHOICES[kind]),) * 2
    kind = chance.choice(STAND_INS.get(kind, [kind]))
    forms = [form for form in FORMS if form[0] == kind]
    if forms and depth > 0 and chance.random() < 0.6:
        return fill(chance.choice(forms), chance, depth)
    if kind in LITERALS and chance.random() < 0.25:
        return chance.choice(LITERALS[kind])
    if kind in COLUMNS:
        return (f"c_{kind}",) * 2
    if kind in STAND_INS:
        return operand(kind, chance, 0)
    return fill(next(form for form in forms if form[1].startswith(FIRST_FORMS[kind])), chance, 0)


def expressions(seed, rounds):
    """Each form on plain operands, and then nested: (kind, data flow, Spark SQL), all as text."""
    chance = random.Random(seed)
    made = []
    for depth in range(1, rounds + 1):
        for form in FORMS:
            flow, spark = fill(form, chance, min(depth, 3))
            as_text = "to_json({})" if form[0] in ("ints", "words") else "CAST({} AS string)"
            made.append((form[0], f"toString({flow})", as_text.format(spark)))
    return made


def rows(seed, count):
    """Each value of each column occurs, and so does null."""
    chance = random.Random(seed)
    columns = {}
    for kind, (_, _, values) in COLUMNS.items():
        cycled = [[*values, None][i % (len(values) + 1)] for i in range(count)]
        columns[f"c_{kind}"] = chance.sample(cycled, count)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_text(value):
    if isinstance(value, datetime):
        return f"'{value:%Y-%m-%d %H:%M:%S.%f}'"
    return "null" if value is None else f"'{value}'"


def flow_row(row):
    """A row as a data flow's structure."""
    members = []
    for (spark_type, function, _), (name, value) in zip(COLUMNS.values(), row.items(), strict=True):
        sizes = "".join(f", {size}" for size in re.findall(r"\d+", spark_type))
        members.append(f"{name} = {function}({as_text(value)}{sizes})")
    return f"@({', '.join(members)})"


def agree(kind, ours, theirs):
    """Java 17 prints some doubles with a digit too many, and its sines differ in the last bit."""
    if ours == theirs or None in (ours, theirs) or kind not in ("double", "float", "close"):
        return ours == theirs
    margin = {"double": 0, "float": 1e-7, "close": 1e-9}[kind]
    return math.isclose(
        float(ours), float(theirs), rel_tol=margin, abs_tol=margin * (kind == "close")
    )


STATISTICS = {
    "stddev": "stddev_samp",
    "stddevPopulation": "stddev_pop",
    "varianceSample": "var_samp",
    "variancePopulation": "var_pop",
    "skewness": "skewness",
    "kurtosis": "kurtosis",
}

# The kind of the result and the two spellings, where {} stands for a window's OVER.
AGGREGATES = [
    *(
        (kind, f"{name}(c_{column})", f"{name}(c_{column}){{}}")
        for name, kind, columns in (
            ("sum", "exact", "byte int long money wide"),
            ("sum", "close", "float double"),
            ("avg", "exact", "money wide"),
            ("avg", "close", "int double"),
            ("min", "double", "double"),
            ("max", "exact", "string date time bool wide"),
            ("count", "exact", "string"),
            ("first", "exact", "string"),
            ("last", "exact", "money"),
        )
        for column in columns.split()
    ),
    *(
        ("close", f"{name}(c_{column})", f"{spark}(c_{column}){{}}")
        for name, spark in STATISTICS.items()
        for column in ("short", "double")
    ),
    ("close", "covarianceSample(c_int, c_money)", "covar_samp(c_int, c_money){}"),
    ("close", "covariancePopulationIf(c_bool, id, id)", "covar_pop(IF(c_bool, id, NULL), id){}"),
    ("exact", "count()", "count(*){}"),
    ("exact", "count(c_int, c_bool)", "count(c_int, c_bool){}"),
    ("exact", "countIf(c_int > 0)", "count_if(c_int > 0){}"),
    ("exact", "sumIf(c_bool, c_int) + 1", "sum(IF(c_bool, c_int, NULL)){} + 1"),
    ("exact", "avgIf(c_bool, c_money)", "avg(IF(c_bool, c_money, NULL)){}"),
    ("exact", "first(c_bool, true())", "first(c_bool, true){}"),
    ("exact", "last(c_bool, true())", "last(c_bool, true){}"),
    ("exact", "collect(c_small)", "to_json((collect_list(struct(c_small AS v)){}).v)"),
]

GROUP_ONLY = [
    ("exact", "countDistinct(c_bool, c_byte)", "count(DISTINCT c_bool, c_byte)"),
    ("exact", "countAllDistinct(c_bool)", "count(DISTINCT struct(c_bool))"),
    ("exact", "isDistinct(c_int)", "count(DISTINCT c_int) = count(c_int)"),
    ("exact", "sumDistinctIf(c_bool, c_byte)", "sum(DISTINCT IF(c_bool, c_byte, NULL))"),
    (
        "exact",
        "collectUnique(c_bool)",
        "to_json(array_distinct(collect_list(struct(c_bool)).c_bool))",
    ),
    ("exact", "topN(id, id, 2)", "to_json(slice(sort_array(collect_list(id), false), 1, 2))"),
]

WINDOW_ONLY = [
    ("exact", "rowNumber()", "row_number() OVER ordered"),
    ("exact", "rank()", "rank() OVER peers"),
    ("exact", "denseRank()", "dense_rank() OVER peers"),
    ("double", "cumeDist()", "cume_dist() OVER peers"),
    ("exact", "nTile(3)", "ntile(3) OVER ordered"),
    ("exact", "lag(c_string)", "lag(c_string) OVER ordered"),
    ("exact", "lead(c_long, 2, 0)", "lead(c_long, 2, 0) OVER ordered"),
]
