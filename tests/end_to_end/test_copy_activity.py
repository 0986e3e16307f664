"""The Copy and Lookup activities: mapping, conversion, skipped rows, sinks and their output."""

import csv
import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.lake import table_rows, table_types
from tests.support.pipelines import configure


def mapped(*pairs, **settings):
    mappings = [{"source": source, "sink": sink} for source, sink in pairs]
    return {"type": "TabularTranslator", "mappings": mappings, "typeConversion": True, **settings}


def typed(name, kind, **more):
    return {"name": name, "type": "String"}, {"name": name, "type": kind, **more}


def put_parquet(lake, name, **columns):
    pq.write_table(pa.table(columns), lake.put(name, b""))


def test_text_stays_text_and_the_output_has_the_service_shape(lake):
    lake.put("in/a.csv", "id,name\n01,Ana\n02,\n")
    step = lake.copy(lake.csv("in/a.csv"), lake.table("t"))
    assert table_rows(lake.tables / "t") == [
        {"id": "01", "name": "Ana"},
        {"id": "02", "name": None},
    ]
    output = step["output"]
    assert (output["rowsRead"], output["rowsCopied"], output["filesRead"]) == (2, 2, 1)
    assert output["dataRead"] == len("id,name\n01,Ana\n02,\n") and output["dataWritten"] > 0
    assert output["errors"] == [] and "rowsSkipped" not in output
    assert output["executionDetails"][0]["status"] == "Succeeded"
    assert step["details"]["route"] == "stream"


def test_mappings_choose_rename_and_type_columns(lake):
    lake.put("a.csv", 'n,price,day,unused\n7,"1.234,50",31.12.2024,x\n')
    translator = mapped(
        ({"ordinal": "1"}, {"name": "number", "type": "Int32"}),
        typed("price", "Decimal", precision=10, scale=2),
        typed("day", "DateTime", physicalType="date"),
        typeConversionSettings={"culture": "de-DE", "dateFormat": "dd.MM.yyyy"},
    )
    lake.copy(lake.csv("a.csv"), lake.table("t"), translator=translator)
    expected = {"number": 7, "price": Decimal("1234.50"), "day": datetime.date(2024, 12, 31)}
    assert table_rows(lake.tables / "t") == [expected]
    assert table_types(lake.tables / "t")["number"] == "integer"


@pytest.mark.parametrize(
    "translator",
    [
        {"columnMappings": "b: y, a: x"},
        {"columnMappings": {"b": "y", "a": "x"}},
        {"schemaMapping": {"b": "y", "a": "x"}},
        json.dumps({"columnMappings": {"b": "y", "a": "x"}}),
        {"type": "Expression", "value": """@json('{"columnMappings": "b: y, a: x"}')"""},
    ],
)
def test_older_forms_of_translator(lake, translator):
    lake.put("a.csv", "a,b,c\n1,2,3\n")
    lake.copy(lake.csv("a.csv"), lake.table("t"), translator=translator)
    assert [list(row.items()) for row in table_rows(lake.tables / "t")] == [
        [("y", "2"), ("x", "1")]
    ]


def test_a_column_has_its_own_format_and_sink_ordinals_give_the_order(lake):
    lake.put("a.csv", "when,what\n03/02/2024,x\n")
    source = {"name": "when", "type": "DateTime", "format": "dd/MM/yyyy"}
    translator = mapped(
        (source, {"ordinal": 2, "type": "String", "format": "yyyyMMdd"}),
        ({"name": "what"}, {"ordinal": 1}),
    )
    sink = lake.file("DelimitedText", "b.csv", formatSettings={"quoteAllText": True})
    lake.copy(lake.csv("a.csv"), sink, translator=translator)
    assert (lake.files / "b.csv").read_bytes() == b'"x","20240203"\r\n'


def test_json_paths_unroll_a_collection_beside_an_additional_column(lake):
    order = {"id": 5, "lines": [{"sku": "a", "box": {"n": 1}}, {"sku": "b"}]}
    lake.put("o.json", json.dumps(order))
    translator = mapped(
        ({"path": "$['id']"}, {"name": "order"}),
        ({"path": "['sku']"}, {"name": "sku"}),
        ({"path": "['box']['n']"}, {"name": "n", "type": "Int64"}),
        ({"path": "$['from']"}, {"name": "from"}),
        collectionReference="$['lines']",
    )
    source = lake.file("Json", "o.json", additionalColumns=[{"name": "from", "value": "web"}])
    lake.copy(source, lake.table("t"), translator=translator)
    assert table_rows(lake.tables / "t") == [
        {"order": 5, "sku": "a", "n": 1, "from": "web"},
        {"order": 5, "sku": "b", "n": None, "from": "web"},
    ]


@pytest.mark.parametrize("kind", ["DelimitedText", "Parquet"])
def test_additional_columns(lake, kind):
    lake.put("csv/x/a", "id\n1\n")
    put_parquet(lake, "parquet/x/a", id=["1"])
    added = [
        {"name": "file", "value": "$$FILEPATH"},
        {"name": "again", "value": "$$COLUMN:id"},
        {"name": "sum", "value": {"type": "Expression", "value": "@add(1, 2)"}},
    ]
    folder = "parquet/" if kind == "Parquet" else "csv/"
    source = lake.file(kind, folder, {"firstRowAsHeader": True}, additionalColumns=added)
    step = lake.copy(source, lake.table("t"))
    assert table_rows(lake.tables / "t") == [{"id": "1", "file": "x/a", "again": "1", "sum": "3"}]
    assert step["details"]["route"] == ("splice" if kind == "Parquet" else "stream")


def test_a_bad_value_is_placed_and_nothing_is_written(lake):
    lake.put("a.csv", "id\n1\nseven\n3\n")
    message = lake.refuses(
        lake.csv("a.csv"), lake.table("t"), translator=mapped(typed("id", "Int32"))
    )
    assert "a.csv:3" in message and "seven" in message and "'id'" in message
    assert not list(lake.tables.rglob("*.*"))


def test_skipped_rows_are_counted_and_logged(lake):
    lake.put("a.csv", "id,name\n1,a\nx,b\n3,c,extra\n4,d\n")
    log = {"linkedService": lake.service, "path": "logs"}
    step = lake.copy(
        lake.csv("a.csv"),
        lake.table("t"),
        translator=mapped(typed("id", "Int32"), typed("name", "String")),
        enableSkipIncompatibleRow=True,
        logSettings={"enableCopyActivityLog": True, "logLocationSettings": log},
    )
    assert [row["id"] for row in table_rows(lake.tables / "t")] == [1, 4]
    output = step["output"]
    assert (output["rowsRead"], output["rowsCopied"], output["rowsSkipped"]) == (4, 2, 2)
    assert "skipped 2 rows" in step["warnings"]
    with open(lake.files / output["logFilePath"], newline="") as file:
        assert {row["OperationItem"] for row in csv.DictReader(file)} == {"x,b", "3,c,extra"}


def test_a_value_is_cut_only_if_allowed_and_then_with_a_warning(lake):
    put_parquet(lake, "whole.parquet", n=[1])
    put_parquet(lake, "half.parquet", n=[2.0, 2.25])
    lake.copy(lake.file("Parquet", "whole.parquet"), lake.table("t"))
    source = lake.file("Parquet", "half.parquet")
    message = lake.refuses(source, lake.table("t"))
    assert "2.25" in message and "half.parquet" in message and "row 2" in message
    step = lake.copy(source, lake.table("t"), translator={"typeConversion": True})
    assert "allowDataTruncation" in step["warnings"]
    assert [row["n"] for row in table_rows(lake.tables / "t", "n")] == [1, 2, 2]


def test_table_actions_and_schema_drift(lake):
    lake.put("a.csv", "id,v\n1,a\n2,b\n")
    lake.put("b.csv", "id,v,w\n2,B,x\n3,C,y\n")
    lake.copy(lake.csv("a.csv"), lake.table("t"))
    message = lake.refuses(lake.csv("b.csv"), lake.table("t"))
    assert "'w'" in message and "mergeSchema" in message
    configure(lake.weft, mergeSchema=True)
    lake.copy(lake.csv("b.csv"), lake.table("t", "Upsert", upsertSettings={"keys": ["id"]}))
    rows = table_rows(lake.tables / "t", "id")
    assert [tuple(row.values()) for row in rows] == [
        ("1", "a", None),
        ("2", "B", "x"),
        ("3", "C", "y"),
    ]
    by_id = {"partitionOption": "PartitionByKey", "partitionNameList": ["id"]}
    lake.copy(lake.csv("a.csv"), lake.table("t", "OverwriteSchema", **by_id))
    assert table_rows(lake.tables / "t", "id") == [{"id": "1", "v": "a"}, {"id": "2", "v": "b"}]
    assert (lake.tables / "t/id=1").is_dir()
    lake.copy(lake.end("LakehouseTable", {"table": "t"}, versionAsOf=0), lake.table("old"))
    assert len(table_rows(lake.tables / "old")) == 2


def test_files_that_differ_in_their_columns_lose_nothing(lake):
    lake.put("in/0.csv", "")
    lake.put("in/1.csv", "a,b\n1,2\n")
    lake.put("in/2.csv", "B,c,a\n4,5,3\n")
    step = lake.copy(lake.csv("in/"), lake.table("t"))
    rows = table_rows(lake.tables / "t")
    assert rows == [{"a": "1", "b": "2", "c": None}, {"a": "3", "b": "4", "c": "5"}]
    assert "'c'" in step["warnings"] and step["output"]["filesRead"] == 3


def test_an_empty_source_still_replaces_the_rows(lake):
    lake.put("a.csv", "id\n1\n")
    lake.put("none.json", "[]")
    lake.copy(lake.csv("a.csv"), lake.table("t"))
    step = lake.copy(lake.file("Json", "none.json"), lake.table("t", "OverwriteSchema"))
    assert step["output"]["rowsCopied"] == 0 and table_rows(lake.tables / "t") == []


def test_a_table_goes_to_numbered_files(lake):
    lake.put("a.csv", "n\n" + "".join(f"{n}\n" for n in range(5000)))
    lake.copy(lake.csv("a.csv"), lake.table("t"))
    settings = {"maxRowsPerFile": 2100, "fileNamePrefix": "part", "fileExtension": ".txt"}
    step = lake.copy(lake.table("t"), lake.csv("out/", formatSettings=settings))
    assert lake.listing("out") == [f"part_0000{n}.txt" for n in range(3)]
    parts = [(lake.files / "out" / name).read_text().split() for name in lake.listing("out")]
    assert [len(part) for part in parts] == [2101, 2101, 801]
    assert [int(n.strip('"')) for part in parts for n in part[1:]] == list(range(5000))
    assert step["output"]["filesWritten"] == 3
    lake.copy(lake.table("t"), lake.file("Parquet", "whole/"))
    assert lake.listing("whole") == ["t.parquet"]


def test_a_parquet_sink_gets_the_codec_that_it_asks_for(lake):
    put_parquet(lake, "a.parquet", n=[1, 2])
    for codec, route in (("snappy", "splice"), ("gzip", "stream")):
        sink = lake.file("Parquet", "b.parquet", {"compressionCodec": codec})
        assert lake.copy(lake.file("Parquet", "a.parquet"), sink)["details"]["route"] == route
        written = pq.ParquetFile(lake.files / "b.parquet")
        assert written.metadata.row_group(0).column(0).compression == codec.upper()


def test_one_bad_file_leaves_none_of_the_others(lake):
    lake.put("in/a.csv", "id\n1\n")
    lake.put("in/b.csv", "id\n1,2\n")
    assert "b.csv:2" in lake.refuses(lake.csv("in/"), lake.file("Parquet", "out/"))
    assert lake.listing("out") == []


def test_moving_files_never_deletes_the_only_copy(lake):
    lake.put("in/a.bin", "a")
    moving = lake.file("Binary", "in/", storeSettings={"deleteFilesAfterCompletion": True})
    lake.copy(moving, lake.file("Binary", "in/"))
    assert lake.listing("in") == ["a.bin"]
    step = lake.copy(moving, lake.file("Binary", "out/"))
    assert (lake.listing("in"), lake.listing("out")) == ([], ["a.bin"])
    assert "rowsCopied" not in step["output"]


@pytest.mark.parametrize(
    ("sink", "expected"),
    [
        (lambda lake: lake.table("../../escape"), "it is a path"),
        (lambda lake: lake.csv("../../../x/b.csv"), "leave"),
        (lambda lake: lake.table("t", "Upsert"), "needs key columns"),
        (lambda lake: lake.table("t", "Sideways"), "Sideways"),
        (lambda lake: lake.file("Binary", "b"), "Binary"),
        (lambda lake: lake.file("Iceberg", "b"), "Iceberg"),
    ],
)
def test_sinks_that_are_refused(lake, sink, expected):
    lake.put("a.csv", "id\n1\n")
    assert expected in lake.refuses(lake.csv("a.csv"), sink(lake))


def test_a_mapping_of_a_missing_column_lists_those_that_there_are(lake):
    lake.put("a.csv", "id;name\n1;a\n")
    translator = mapped(typed("id", "String"))
    message = lake.refuses(lake.csv("a.csv"), lake.table("t"), translator=translator)
    assert "no column 'id'" in message and "id;name" in message


def test_lookup_gives_the_first_row_or_at_most_5000(lake):
    lake.put("a.csv", "".join(f"{n},x\n" for n in range(5001)))
    source = lake.file("DelimitedText", "a.csv")
    assert lake.run("Lookup", source)["output"] == {"firstRow": {"Prop_0": "0", "Prop_1": "x"}}
    step = lake.run("Lookup", {**source, "firstRowOnly": False})
    assert step["output"]["count"] == len(step["output"]["value"]) == 5000
    assert "more than 5000" in step["warnings"]


def test_lookup_keeps_json_as_it_is_and_fails_past_4_mb(lake):
    rows = [{"a": {"b": [1, "x"]}}, {"c": 1.50}]
    lake.put("a.json", json.dumps(rows))
    step = lake.run("Lookup", {**lake.file("Json", "a.json"), "firstRowOnly": False})
    assert step["output"] == {"count": 2, "value": rows}
    lake.put("large.json", json.dumps({"a": "x" * (5 << 20)}))
    step = lake.run("Lookup", lake.file("Json", "large.json"), status=1)
    assert "4 MB" in step["error"]["message"]
