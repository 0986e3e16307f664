"""Delimited text as `weft copy` works it out, and as a pipeline's dataset describes it."""

import csv
import datetime
import gzip
import io
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.lake import table_rows, table_types

CLEAN = 'id,name,price\n1,Çay,49.25\n2,"Kahve, sade",7.5\n'
CLEAN_ROWS = [
    {"id": 1, "name": "Çay", "price": 49.25},
    {"id": 2, "name": "Kahve, sade", "price": 7.5},
]
SEMICOLONS = "id;name;price\n1;Çay;49.25\n2;Kahve, sade;7.5\n"


def put(weft, content, name="in.csv"):
    (weft.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def options(side="from", **settings):
    return [f"--{side}-option={name}={value}" for name, value in settings.items()]


def read(weft, content, *arguments, **settings):
    command = ["copy", put(weft, content), "out.parquet", "--mode=overwrite"]
    weft(*command, *arguments, *options(**settings))
    return pq.read_table(weft.folder / "out.parquet")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n",
        CLEAN.replace("25\n", "25\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        "Prices\n\n" + CLEAN,
        "Prices,,\n,,\n" + CLEAN,
        "Prices, May\r\n" + SEMICOLONS,
        "# Exported: 2024-05-01\n# Source: shop\n" + CLEAN,
        "sep=;\r\n" + SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
        'id, name, price\n1, Çay, 49.25\n2,"Kahve, sade", 7.5\n',
        'id, name, price\n1, Çay, 49.25\n2, "Kahve, sade", 7.5\n',
        '"id ","name","price"\n"1","Çay","49.25"\n"2","Kahve, sade","7.5"\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(weft, content):
    assert read(weft, content).to_pylist() == CLEAN_ROWS


def test_types_damage_nothing(weft):
    columns = {
        "fraction": (["1", "-5.59E-05"], [1.0, -5.59e-05]),
        "zip": (["01234", "98765"], ["01234", "98765"]),
        "long_id": (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        "mixed": (["9007199254740993", "0.5"], ["9007199254740993", "0.5"]),
        "phone": (["+4930123", "5"], ["+4930123", "5"]),
        "gap": (["", "8"], [None, 8]),
        "empty": (["", ""], [None, None]),
        "quoted": (['""', "NULL"], ["", "NULL"]),
        "flag": (["TRUE", "false"], [True, False]),
        "unclear": (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"]),
        "moment": (
            ["0001-01-01 05:51:00", "2024-02-29"],
            [datetime.datetime(1, 1, 1, 5, 51), datetime.datetime(2024, 2, 29)],
        ),
    }
    lines = [columns, *zip(*(texts for texts, _ in columns.values()), strict=True)]
    table = read(weft, "".join(",".join(line) + "\n" for line in lines))
    assert table.to_pydict() == {name: values for name, (_, values) in columns.items()}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,Ana\n2,Bo\n", {"Prop_0": [1, 2], "Prop_1": ["Ana", "Bo"]}),
        ("land,2023,2024\nNO,5,6\n", {"land": ["NO"], "2023": [5], "2024": [6]}),
        (",a,A\n0,x,y\n", {"Prop_0": [0], "a": ["x"], "A_2": ["y"]}),
        ("a,b\n1,\n,\n,2\n", {"a": [1, None, None], "b": [None, None, 2]}),
        ("note\none; two\nthree\n\n", {"note": ["one; two", "three"]}),
        ('size,n\n5" nail,1\n3" bolt,2\n', {"size": ['5" nail', '3" bolt'], "n": [1, 2]}),
        ('a,b\n"say \\"hi\\", go",1\n', {"a": ['say "hi", go'], "b": [1]}),
        ('a,b\n"C:\\",1\n', {"a": ["C:\\"], "b": [1]}),
        ("a;b\nx;1,234\n", {"a": ["x"], "b": ["1,234"]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_guesses_lose_no_row_and_no_value(weft, content, expected):
    assert read(weft, content).to_pydict() == expected


def test_a_column_that_stays_text_is_explained(weft):
    put(weft, "zip,price,day,name\n01234,n/a,31.01.2024,Ana\n98765,7.5,01.02.2024,Bo\n")
    warnings = [line for line in weft("copy", "in.csv", "t").stderr.split("\n") if "text" in line]
    assert len(warnings) == 2
    assert "'price' stays text because of 'n/a'" in warnings[0]
    assert "dateFormat" in warnings[1]


def test_settings_say_how_numbers_and_dates_are_written(weft):
    content = "day;price;share\n31.01.2024;1.234,50;1,234\n"
    table = read(weft, content, "--type=price=double", culture="de-DE", dateFormat="dd.MM.yyyy")
    assert table.to_pylist() == [
        {"day": datetime.date(2024, 1, 31), "price": 1234.5, "share": 1.234}
    ]


@pytest.mark.parametrize("source", ["in.csv", "in.csv.gz", "-"])
def test_late_values_widen_their_columns(weft, source):
    rows = [[str(i), str(i), "", "2024-01-01"] for i in range(40_000)]
    rows[20_000][0], rows[30_000][2], rows[-1][1] = "0.5", "7", "007"
    content = "a,b,c,d\n" + "".join(",".join(row) + "\n" for row in rows)
    put(weft, content)
    put(weft, gzip.compress(content.encode()), "in.csv.gz")
    weft("copy", source, "t", *options(rowGroupBytes=50_000, format="csv"), input=content)
    types = {"a": "double", "b": "string", "c": "long", "d": "date"}
    assert table_types(weft.folder / "t") == types
    assert [row["b"] for row in table_rows(weft.folder / "t")] == [row[1] for row in rows]


def test_many_files_get_one_schema(weft):
    for i, row in enumerate(["1,,5", "2.5,,6", "3,4,06"]):
        put(weft, f"a,b,c\n{row}\n", f"{i}.csv")
    put(weft, "", "empty.csv")
    weft("copy", "*.csv", "t")
    assert [list(row.values()) for row in table_rows(weft.folder / "t", "a")] == [
        [1.0, None, "5"],
        [2.5, None, "6"],
        [3.0, 4, "06"],
    ]


@pytest.mark.parametrize(
    ("content", "arguments", "expected"),
    [
        (
            'a,b\n1,"x\ny"\n2,é,3\n',
            [],
            ["in.csv:4:5", "has 3 columns where the header has 2", "2,é,3"],
        ),
        ("a,b,c\n1,2,3\n4,5", [], ["in.csv:3:", "column 'c' is missing"]),
        ('a,b\n1,"x"y\n', [], ["in.csv:2:3", "column 'b'", '"x"y']),
        ('a,b\n1,"x\n2,y\n', ["--skip-bad-rows"], ["in.csv:2:3", "never closed"]),
        ("a,b\n1,Çay\n".encode("cp1254"), [], ["in.csv:2:3", "column 'b'", "encodingName"]),
        (b"a,b\n1,\x81\x20\n", options(encodingName="SHIFT-JIS"), ["in.csv:2:3", "SHIFT-JIS"]),
        ("a,b\r\n1,2\r\n\r\n3,x\r\n", ["--type=b=long"], ["in.csv:4:3", "column 'b'", "'x'"]),
        ("a,b;c\nx,y;z\n", [], ["',' or by ';'", "columnDelimiter"]),
        ("name\nSmith, J\nDoe, A\n", [], ["in.csv:2:", "must be quoted"]),
        (CLEAN, options(encodingName="klingon"), ["encodingName 'klingon'"]),
    ],
)
def test_errors_name_the_place_and_the_cause(weft, content, arguments, expected):
    message = weft.fails("copy", put(weft, content), "t", *arguments)
    assert [part for part in expected if part not in message] == [], message
    assert not list(weft.folder.glob("t/**/*.parquet"))


def test_a_row_without_end_is_refused(weft):
    put(weft, gzip.compress(b'a,b\n1,"' + b"x" * (65 << 20), 1), "in.csv.gz")
    assert "in.csv.gz:2: a row is longer than 64 MiB" in weft.fails("copy", "in.csv.gz", "t")


def test_lines_are_counted_across_pieces(weft):
    content = "a,b\n" + '1,"x\r\ny"\r\n' * 40_000 + "2\n"
    assert "in.csv:80002:" in weft.fails(
        "copy", put(weft, content), "t", *options(rowGroupBytes=9999)
    )


def test_each_kind_of_bad_row_can_be_skipped(weft):
    content = b'a,b\n1,2\n3\n4,"5"x\n6,\xff\nseven,8\n9,10,11\n12,13\n'
    table = read(weft, content, "--type=a=long", "--skip-log=log.csv")
    assert table.to_pydict() == {"a": [1, 12], "b": [2, 13]}
    log = (weft.folder / "log.csv").read_text()
    assert all(f"in.csv:{line}:" in log for line in range(3, 8))


def random_table(generator, rows):
    pieces = ["a", "bc", "word ", "é", "東", ",", ";", "||", '"', "\\", "\n", "\r\n", " ", "'"]

    def text():
        return "x" + "".join(generator.choices(pieces, k=generator.choice([0, 1, 3, 10, 70])))

    makers = [
        text,
        text,
        lambda: generator.randint(-(10**18), 10**18) // 10 ** generator.randint(0, 18),
        lambda: round(generator.uniform(-1e4, 1e4), generator.choice([0, 2, 2, 5, 20])),
        lambda: datetime.datetime(1, 1, 1) + datetime.timedelta(0, generator.randrange(10**11)),
    ]
    columns = {"key": list(range(rows))}
    for i, make in enumerate(generator.choices(makers, k=generator.randint(1, 6))):
        nulls = generator.choice([0, 0.3])
        columns[f"c{i}"] = [None if generator.random() < nulls else make() for _ in range(rows)]
    return columns


@pytest.mark.parametrize("seed", range(10))
def test_routes_and_other_readers_agree_at_any_chunk_boundary(weft, seed):
    generator = random.Random(seed)
    large = seed % 3 == 0  # Past the sample, so that pieces read the file again.
    columns = random_table(generator, 12_000 if large else 150)
    delimiter, ending = generator.choice(",;\t|"), generator.choice(["\n", "\r\n"])
    quoting = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([columns, *zip(*columns.values(), strict=True)])
    content = text.getvalue()
    for engine in ([], ["--engine=duckdb"]):
        size = generator.randint(3000, 50_000) if large else generator.choice([1, 63, 64, 500])
        table = read(weft, content, *engine, "--threads=3", rowGroupBytes=size).to_pydict()
        # Quoting everything turns null text into empty text.
        assert {k: [None if v == "" else v for v in table[k]] for k in table} == columns
    theirs = duckdb.read_csv(
        str(weft.folder / "in.csv"), sep=delimiter, quotechar='"', escapechar='"'
    )
    assert theirs.to_arrow_table().to_pydict() == columns


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"columnDelimiter": "||", "rowDelimiter": "§", "nullValue": "\\N"},
        {"quoteChar": "'", "escapeChar": "\\", "rowDelimiter": "\r\n", "encodingName": "UTF-16"},
        {"quoteChar": "", "escapeChar": "\\", "columnDelimiter": ";", "encodingName": "GB18030"},
        {"columnDelimiter": " ", "quoteAllText": "true"},
    ],
)
def test_what_is_written_reads_back(weft, settings):
    columns = random_table(random.Random(12), 400) | {"last": ['"a\\",;§|'] * 400}
    pq.write_table(pa.table(columns), weft.folder / "in.parquet", row_group_size=150)
    weft("copy", "in.parquet", "out.csv", *options("to", **settings))
    content = (weft.folder / "out.csv").read_bytes()
    assert read(weft, content, rowGroupBytes=777, **settings).to_pydict() == columns
    if not settings:
        assert duckdb.read_csv(str(weft.folder / "out.csv")).to_arrow_table().to_pydict() == columns


def test_values_that_the_sink_cannot_hold_fail(weft):
    put(weft, CLEAN)
    bare = options("to", quoteChar="", escapeChar="")
    assert "'Kahve, sade' holds a delimiter" in weft.fails("copy", "in.csv", "out.csv", *bare)
    ascii_only = options("to", encodingName="US-ASCII")
    assert "has no character 'Ç'" in weft.fails("copy", "in.csv", "out.csv", *ascii_only)
    assert not (weft.folder / "out.csv").exists()


def dataset(lake, content, **settings):
    lake.put("in.csv", content)
    reading = {"skipLineCount": settings.pop("skipLineCount", 0)}
    return lake.file("DelimitedText", "in.csv", settings, formatSettings=reading)


def look_up(lake, content, status=0, **settings):
    source = dataset(lake, content, **settings)
    properties = {"datasetSettings": source.pop("datasetSettings"), "source": source}
    return lake.run("Lookup", {**properties, "firstRowOnly": False}, status)


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ('7,,8\r"a\\"b","C:\\d\\\\",""\r\n', {}, [["7", None, "8"], ['a"b', "C:\\d\\", ""]]),
        ('x "\n\ny\n\nh,i\n1,2', {"skipLineCount": 2, "firstRowAsHeader": True}, [["1", "2"]]),
        ('\\N,,"\\N"\n', {"nullValue": "\\N"}, [[None, "", "\\N"]]),
        ('a\\,b,"c\\\\\n', {"quoteChar": ""}, [["a,b", '"c\\']]),
        ("a¦b|c\n¦d|", {"columnDelimiter": "¦", "rowDelimiter": "|"}, [["a", "b"], ["c\n", "d"]]),
        ("a,b\nc\r\nd,e\r\n", {"rowDelimiter": "\r\n"}, [["a", "b\nc"], ["d", "e"]]),
        ("a,b\nc\n", {"columnDelimiter": "", "rowDelimiter": ""}, [["a,b\nc\n"]]),
        ("a\n\nb\n", {}, [["a"], [None], ["b"]]),
        ("İş,ğ\n".encode("cp1254"), {"encodingName": "WINDOWS-1254"}, [["İş", "ğ"]]),
        ("a,b\n".encode("cp037"), {"encodingName": "IBM037"}, [["a", "b"]]),
        ("a,b\n", {"firstRowAsHeader": True}, []),
    ],
)
def test_a_pipeline_obeys_its_dataset(lake, content, settings, expected):
    rows = look_up(lake, content, **settings)["output"]["value"]
    assert [list(row.values()) for row in rows] == expected


@pytest.mark.parametrize(
    ("content", "settings", "status", "expected"),
    [
        (SEMICOLONS, {}, 1, "columnDelimiter is ',', but the file seems to use ';'"),
        ("a;b\n1;2\n", {}, 0, "columnDelimiter is ',', but the file seems to use ';'"),
        ('a,b\n"say ""hi""",1\n', {}, 1, "escapeChar is '\\'"),
        ("Prices\n" + CLEAN, {}, 1, "skipLineCount"),
        (CLEAN, {"rowDelimiter": "\r\n"}, 0, "rowDelimiter does not match"),
        ("a,b\r\n1,2\r\n", {"rowDelimiter": "\n"}, 0, "rowDelimiter does not match"),
        ("1,1\n", {}, 1, "firstRowAsHeader"),
    ],
)
def test_a_pipeline_names_the_setting_that_looks_wrong(lake, content, settings, status, expected):
    step = look_up(lake, content, status, firstRowAsHeader=True, **settings)
    assert expected in (step["error"]["message"] if status else step["warnings"])


def test_a_pipeline_writes_as_the_service_does(lake):
    moment = datetime.datetime(1, 1, 1, 5, 51, 0, 250_000)
    columns = {"text": ['a"b\\', None], "n": [1.5, 2], "flag": [True, None], "at": [moment, None]}
    pq.write_table(pa.table(columns), lake.put("in.parquet", b""))
    lake.copy(lake.file("Parquet", "in.parquet"), lake.csv("out.csv"))
    expected = 'text,n,flag,at\r\n"a\\"b\\\\",1.5,True,0001-01-01 05:51:00.2500000\r\n,2,,\r\n'
    assert (lake.files / "out.csv").read_bytes() == expected.encode()
