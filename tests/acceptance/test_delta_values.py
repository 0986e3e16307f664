"""Every table of the corpus reads with the values that delta-rs or Spark reads."""

import json

import pytest

from tests.support.program import SHARED
from tests.support.tables import (
    assert_query_gives,
    read_with_delta_rs,
    read_with_spark,
)

CORPUS = SHARED / "corpus/delta"
TABLES = [json.loads(line)["table"] for line in (CORPUS / "expected.jsonl").open()]
BEYOND_DELTA_RS = ["type-widening", "type-widening-nested"]


@pytest.mark.parametrize("name", [name for name in TABLES if name not in BEYOND_DELTA_RS])
def test_values_agree_with_delta_rs(weft, name):
    assert_query_gives(weft, f"FROM '{CORPUS / name}'", read_with_delta_rs(CORPUS / name))


@pytest.mark.parametrize("name", BEYOND_DELTA_RS)
def test_values_agree_with_spark(weft, spark, name):
    assert_query_gives(weft, f"FROM '{CORPUS / name}'", read_with_spark(spark, CORPUS / name))


@pytest.mark.parametrize(
    ("name", "first"), [("cdf-table-with-dv", 0), ("cdc_ict_table", 0), ("checkpoint-cdf-table", 3)]
)
def test_change_feed_agrees_with_spark(weft, spark, name, first):
    changes = read_with_spark(spark, CORPUS / name, readChangeFeed="true", startingVersion=first)
    assert changes.num_rows > 0
    assert_query_gives(weft, f"FROM table_changes('{CORPUS / name}', {first})", changes)
