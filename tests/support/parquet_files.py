"""Makes, takes apart and compares Parquet files, with no help from weft."""

import datetime
import decimal
import math
import random
import uuid
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

EPOCH = datetime.datetime(1970, 1, 1)


def plain_value(value):
    """A value in a form that is equal whichever reader gave it."""
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, dict):
        return {name: plain_value(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    return value


def retyped(kind, timestamp):
    """The type with each timestamp in it, or in its structs, replaced."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(retyped(field.type, timestamp)) for field in kind])
    return timestamp if pa.types.is_timestamp(kind) else kind


def plain_columns(table):
    """Each column as a list of plain values, with timestamps in microseconds since 1970."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        for timestamp in (pa.timestamp("us"), pa.int64()):
            column = column.cast(retyped(column.type, timestamp), safe=False)
        columns[name] = plain_value(column.to_pylist())
    return columns


def data_files(table):
    return DeltaTable(table).file_uris()


def read_with_deltalake(table):
    return DeltaTable(table).to_pyarrow_table()


def read_with_duckdb(table):
    """DuckDB reads the files that the log lists: its Delta extension would be a download."""
    with duckdb.connect() as connection:
        connection.sql("SET TimeZone = 'UTC'")
        return connection.read_parquet(data_files(table), union_by_name=True).to_arrow_table()


def read_with_spark(spark, table):
    return spark.read.format("delta").load(str(table)).toArrow()


def assert_same_rows(actual, *sources):
    """For flat tables, in any order. Each source's values must fit the types of `actual`."""
    names = actual.column_names
    expected = pa.concat_tables(
        source.rename_columns(names).cast(actual.schema) for source in sources
    )
    order = [(name, "ascending") for name in names]
    assert actual.num_rows == expected.num_rows
    assert actual.sort_by(order).equals(expected.sort_by(order))


def files_below(folder):
    """Every file and its contents, to show that a failure left a folder as it was."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        shift, at = shift + 7, at + 1
    return value | data[at] << shift, at + 1


def read_struct(data, at):
    """A Thrift struct of the kinds that page headers hold, by member id; and where it ends."""
    members, member = {}, 0
    while data[at]:
        member, kind, at = member + (data[at] >> 4), data[at] & 15, at + 1
        if kind == 12:
            members[member], at = read_struct(data, at)
        elif kind > 2:
            number, at = read_varint(data, at)
            members[member] = number >> 1
            at += number if kind == 8 else 0
    return members, at + 1


@dataclass
class Page:
    header: dict
    header_offset: int
    offset: int
    body: bytes

    @property
    def has_statistics(self):
        """For a version 1 data page."""
        return 5 in self.header[5]


def pages_of(path, column):
    """The pages of a leaf column, named by its path, in all row groups."""
    with open(path, "rb") as file:
        data = file.read()
    metadata = pq.read_metadata(path)
    leaf = [field.path for field in metadata.schema].index(column)
    pages = []
    for group in range(metadata.num_row_groups):
        chunk = metadata.row_group(group).column(leaf)
        at = chunk.dictionary_page_offset or chunk.data_page_offset
        end = at + chunk.total_compressed_size
        while at < end:
            header, offset = read_struct(data, at)
            pages.append(Page(header, at, offset, data[offset : offset + header[3]]))
            at = offset + header[3]
    return pages


def treatment(source, target, column):
    """What became of a column's pages: they were "copied", "patched" or "encoded"."""
    old, new = ([page.body for page in pages_of(path, column)] for path in (source, target))
    if old == new:
        return "copied"
    return "patched" if len(old) == len(new) > 1 and old[1:] == new[1:] else "encoded"


def every_type(rows, seed=0):
    """A table of each type that Delta can hold, with nulls, runs, extremes and empty lists."""
    chance = random.Random(seed)

    def maybe(make):
        return lambda: None if chance.random() < 0.2 else make()

    def several(make):
        return lambda: [make() for _ in range(chance.choice([0, 1, 1, 2, 5]))]

    def whole(bits, signed=True):
        low = -(1 << bits - 1) if signed else 0
        high = low + (1 << bits) - 1
        return lambda: chance.choice([low, high, 7, chance.randint(low, high)])

    def fixed(digits):
        largest = 10**digits - 1
        return lambda: decimal.Decimal(f"{chance.randint(-largest, largest)}e-2")

    def real():
        return chance.choice([math.nan, math.inf, -0.0, chance.randint(-999, 999) / 8])

    def text():
        return chance.choice(["", "a\0b", "Žluťoučký 東京", "x" * 200, f"key {chance.random()}"])

    def moment():
        return EPOCH + datetime.timedelta(milliseconds=chance.randint(-(10**12), 4 * 10**12))

    number = maybe(whole(32))
    makers = {
        "flag": (pa.bool_(), lambda: chance.random() < 0.5),
        **{f"int{n}": (pa.type_for_alias(f"int{n}"), whole(n)) for n in (8, 16, 32, 64)},
        **{f"uint{n}": (pa.type_for_alias(f"uint{n}"), whole(n, False)) for n in (8, 16, 32, 64)},
        **{f"decimal{n}": (pa.decimal128(n, 2), fixed(n)) for n in (5, 18, 20, 38)},
        **{f"float{n}": (pa.type_for_alias(f"float{n}"), real) for n in (32, 64)},
        **{f"in_{unit}": (pa.timestamp(unit), moment) for unit in ("ms", "us", "ns")},
        "instant": (pa.timestamp("us", "UTC"), moment),
        "day": (pa.date32(), lambda: moment().date()),
        "text": (pa.string(), text),
        "bytes": (pa.binary(), lambda: chance.randbytes(chance.randint(0, 9))),
        "three_bytes": (pa.binary(3), lambda: chance.randbytes(3)),
        "grid": (pa.list_(pa.list_(pa.int32())), several(maybe(several(number)))),
        "record": (
            pa.struct([("id", pa.int32()), ("tags", pa.list_(pa.string()))]),
            lambda: {"id": number(), "tags": maybe(several(maybe(text)))()},
        ),
        "lookup": (
            pa.map_(pa.string(), pa.struct([("count", pa.int32()), ("note", pa.string())])),
            lambda: [
                (f"key {index}", maybe(lambda: {"count": number(), "note": text()})())
                for index in range(chance.randint(0, 3))
            ],
        ),
    }
    return pa.table(
        {
            name: pa.array([maybe(make)() for _ in range(rows)], kind)
            for name, (kind, make) in makers.items()
        }
    )


def encoded_as(encoding, *columns):
    return {"use_dictionary": False, "column_encoding": dict.fromkeys(columns, encoding)}


SMALL_PAGES = {"data_page_size": 300, "write_batch_size": 37, "data_page_version": "1.0"}

# Options of pyarrow's writer that between them use every encoding, codec and kind of page.
WRITER_OPTIONS = {
    "default": {},
    "plain": {"use_dictionary": False, "compression": "none", **SMALL_PAGES},
    "dictionary_overflows": {"dictionary_pagesize_limit": 400, **SMALL_PAGES},
    "version_2": {**SMALL_PAGES, "data_page_version": "2.0", "compression": "zstd"},
    "checksums": {"write_page_checksum": True, "compression": "gzip", **SMALL_PAGES},
    "row_groups": {"row_group_size": 700, "write_page_index": True, "write_statistics": False},
    "brotli": {"compression": "brotli", "compression_level": 1},
    "lz4": {"compression": "lz4", "store_decimal_as_integer": True},
    "int96": {"use_deprecated_int96_timestamps": True},
    "delta_integers": encoded_as("DELTA_BINARY_PACKED", "int8", "int32", "int64", "uint64"),
    "delta_lengths": {**encoded_as("DELTA_LENGTH_BYTE_ARRAY", "text", "bytes"), **SMALL_PAGES},
    "delta_prefixes": encoded_as("DELTA_BYTE_ARRAY", "text", "three_bytes", "decimal38"),
    "byte_streams": encoded_as("BYTE_STREAM_SPLIT", "float32", "float64", "int32", "three_bytes"),
    "boolean_runs": encoded_as("RLE", "flag"),
}
