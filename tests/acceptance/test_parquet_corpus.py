"""The Parquet project's own test files, from many writers, land with the values that they hold."""

import json

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyspark.sql.types import StructType

from tests.support.parquet_files import (
    data_files,
    plain_columns,
    read_with_deltalake,
    read_with_duckdb,
)
from tests.support.program import SHARED

CORPUS = SHARED / "corpus/parquet"
LISTED = [json.loads(line)["file"] for line in (CORPUS / "expected.jsonl").read_text().splitlines()]
HOLDS_VOID = "null_list.parquet"  # Delta cannot store a list of nothing but nulls.
BEYOND_PYARROW = "int96_from_spark.parquet"  # Its years overflow pyarrow's nanoseconds.
FILES = [name for name in LISTED if name not in (HOLDS_VOID, BEYOND_PYARROW)]


def test_the_corpus_is_whole():
    assert len(LISTED) == 45


@pytest.mark.parametrize("name", FILES)
def test_a_file_lands_the_same_by_both_routes(weft, tmp_path, name):
    expected = plain_columns(pq.read_table(CORPUS / name))
    weft("copy", CORPUS / name, "spliced")
    weft("copy", CORPUS / name, "general", "--engine", "duckdb")
    spliced, general = (read_with_deltalake(tmp_path / table) for table in ("spliced", "general"))
    assert plain_columns(spliced) == expected
    assert plain_columns(general) == expected
    assert general.schema == spliced.schema
    if spliced.num_rows > 0:
        assert plain_columns(read_with_duckdb(tmp_path / "spliced")) == expected


@pytest.mark.parametrize("name", FILES)
def test_spark_reads_a_landed_file(weft, tmp_path, spark, name):
    weft("copy", CORPUS / name, "table")
    expected = plain_columns(pq.read_table(CORPUS / name))
    # Delta's own Parquet reader and schema, without its second or two to load each log.
    schema = StructType.fromJson(json.loads(DeltaTable(tmp_path / "table").schema().to_json()))
    landed = spark.read.schema(schema).parquet(*data_files(tmp_path / "table"))
    assert plain_columns(landed.toArrow()) == expected


@pytest.mark.parametrize("route", [[], ["--engine", "duckdb"]])
def test_int96_lands_as_spark_reads_it(weft, tmp_path, spark, route):
    weft("copy", CORPUS / BEYOND_PYARROW, "table", *route)
    source = spark.read.parquet(str(CORPUS / BEYOND_PYARROW))
    landed = spark.read.format("delta").load(str(tmp_path / "table"))
    assert (
        landed.selectExpr("unix_micros(a)").collect()
        == source.selectExpr("unix_micros(a)").collect()
    )


def test_a_list_of_void_is_refused_by_name(weft, tmp_path):
    assert "emptylist" in weft.fails("copy", CORPUS / HOLDS_VOID, "table")
    assert not (tmp_path / "table").exists()
