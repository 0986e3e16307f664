"""Reads Delta tables through weft and through other engines, as values that can be compared."""

import base64
import datetime
import decimal
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder


def typed(value, kind):
    """A value of weft's JSON output as pyarrow gives one of the type `kind`."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        assert list(value) == [field.name for field in kind]
        return {field.name: typed(value[field.name], field.type) for field in kind}
    if pa.types.is_map(kind):
        keys = map(json.loads, value) if pa.types.is_nested(kind.key_type) else value
        entries = zip(keys, value.values(), strict=True)
        return [(typed(key, kind.key_type), typed(item, kind.item_type)) for key, item in entries]
    if isinstance(value, list):
        return [typed(item, kind.value_type) for item in value]
    for fits, convert in [
        (pa.types.is_dictionary, lambda value: typed(value, kind.value_type)),
        (pa.types.is_integer, int),
        (pa.types.is_float32, lambda value: float(np.float32(value))),
        (pa.types.is_float64, float),
        (pa.types.is_decimal, decimal.Decimal),
        (pa.types.is_date, datetime.date.fromisoformat),
        (pa.types.is_timestamp, datetime.datetime.fromisoformat),
        (lambda kind: "binary" in str(kind), base64.b64decode),
    ]:
        if fits(kind):
            return convert(value)
    return value


def in_order(rows):
    """Rows as sorted text, in which NaN equals NaN and a zero has a sign."""
    return sorted(json.dumps(row, default=str) for row in rows)


def assert_same_rows(output, expected):
    """Compares the JSON that weft printed with an Arrow table, in any order of rows."""
    row_type = pa.struct(expected.schema)
    printed = json.loads(output, parse_float=str, parse_int=str)
    assert in_order(typed(row, row_type) for row in printed) == in_order(expected.to_pylist())


def assert_query_gives(weft, query, expected):
    assert_same_rows(weft("sql", "--json", query).stdout, expected)


def read_with_delta_rs(path, version=None):
    builder = QueryBuilder().register("t", DeltaTable(path, version=version))
    return pa.table(builder.execute("SELECT * FROM t").read_all())


def read_with_spark(spark, path, **options):
    return spark.read.format("delta").options(**options).load(str(path)).toArrow()


def write_parquet(path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    return path


def last_commit(table, kind):
    """The actions of one kind in a table's newest commit."""
    lines = max((table / "_delta_log").glob("*.json")).read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def files_below(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())
