"""What weft's encoder writes, as other readers see it: values, statistics and size."""

import datetime
import random
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 70_000  # More than a page, and than a dictionary may hold.


def encode(weft, table, *arguments):
    pq.write_table(table, weft.folder / "in.parquet")
    weft("copy", "in.parquet", "out.parquet", "--engine=duckdb", *arguments)
    return weft.folder / "out.parquet"


def flat_table():
    generator = random.Random(5)
    start = datetime.datetime(2024, 1, 1)
    kinds = [
        (pa.bool_(), lambda n: n % 3 == 0),
        (pa.int8(), lambda n: n % 256 - 128),
        (pa.int32(), lambda n: 7 * n - 1000),
        (pa.int64(), lambda n: (n - 9) << 40),
        (pa.float32(), lambda n: n / 4 - 1),
        (pa.float64(), lambda n: -n / 7),
        (pa.decimal128(9, 2), lambda n: Decimal(n - 5) / 100),
        (pa.decimal128(30, 2), lambda n: Decimal((n - 2) * 10**20) / 100),
        (pa.string(), lambda n: f"é{n}" * (n % 7)),
        (pa.binary(), lambda n: n.to_bytes(3, "big")[: n % 4]),
        (pa.timestamp("us"), lambda n: start + datetime.timedelta(seconds=n)),
    ]
    shapes = {
        "few": [generator.randrange(5) for _ in range(ROWS)],
        "runs": [None if i // 5000 % 3 == 1 else i // 100 for i in range(ROWS)],
        "late": [None if i % 9 == 0 else i if i > 30_000 else 3 for i in range(ROWS)],
        "none": [None] * ROWS,
    }
    return pa.table(
        {
            f"{name} {kind}": pa.array([None if n is None else make(n) for n in numbers], kind)
            for kind, make in kinds
            for name, numbers in shapes.items()
        }
    )


def test_flat_columns_keep_their_values_and_have_exact_bounds(weft):
    table = flat_table()
    path = encode(weft, table)
    assert pq.read_table(path, page_checksum_verification=True) == table
    assert pl.read_parquet(path).equals(pl.DataFrame(table))
    ours = pq.ParquetFile(path)
    for group in range(ours.num_row_groups):
        pq.write_table(ours.read_row_group(group), weft.folder / "theirs.parquet")
        theirs = pq.read_metadata(weft.folder / "theirs.parquet").row_group(0)
        for i, name in enumerate(table.column_names):
            found, expected = (
                (s.null_count, s.has_min_max and (s.min, s.max))
                for s in (
                    ours.metadata.row_group(group).column(i).statistics,
                    theirs.column(i).statistics,
                )
            )
            assert found == expected, name


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd"])
def test_nested_columns_keep_their_values(weft, codec):
    generator = random.Random(codec)

    def maybe(value):
        return None if generator.random() < 0.2 else value

    def some(make):
        return maybe([make() for _ in range(generator.choice([0, 1, 1, 9]))])

    def entry():
        return maybe({"n": maybe(generator.getrandbits(20)), "tags": some(lambda: maybe("a"))})

    members = pa.struct([("n", pa.int64()), ("tags", pa.list_(pa.string()))])
    pairs = [maybe([(str(k), entry()) for k in range(i % 3)]) for i in range(20_000)]
    table = pa.table(
        {
            "lists": pa.array(
                [some(lambda: some(entry)) for _ in pairs], pa.list_(pa.list_(members))
            ),
            "map": pa.array(pairs, pa.map_(pa.string(), members)),
        }
    )
    path = encode(weft, table, f"--to-option=compressionCodec={codec}")
    assert pq.read_table(path).cast(table.schema) == table


def test_nan_leaves_no_bound_to_skip_rows_by(weft):
    path = encode(weft, pa.table({"x": [1.0, float("nan"), -0.0]}))
    assert duckdb.sql(f"SELECT count(*) FROM '{path}' WHERE x > 5").fetchall() == [(1,)]
    assert not pq.read_metadata(path).row_group(0).column(0).statistics.has_min_max


def test_each_kind_of_column_is_about_as_small_as_duckdbs(weft):
    generator = random.Random(5)
    words = ["".join(generator.choices("etaoinshrdlu", k=2 + i % 7)) for i in range(3000)]
    columns = {
        "sequence": range(ROWS),
        "cycle": [f"customer {i % 9000}" for i in range(ROWS)],
        "sorted": [i // 20 for i in range(ROWS)],
        "money": [round(generator.expovariate(0.05), 2) for _ in range(ROWS)],
        "noise": [generator.randbytes(40) for _ in range(ROWS)],
        "prose": [" ".join(generator.choices(words, k=12)) for _ in range(ROWS)],
        "padded": [f"{i:<300}" for i in range(ROWS)],
    }
    table = pa.table({name: list(values) for name, values in columns.items()})
    path = encode(weft, table)
    assert pq.read_table(path) == table
    duckdb.from_arrow(table).write_parquet(str(weft.folder / "theirs.parquet"))
    query = "SELECT path_in_schema, sum(total_compressed_size) FROM parquet_metadata(?) GROUP BY 1"
    ours, theirs = (
        dict(duckdb.execute(query, [str(file)]).fetchall())
        for file in (path, weft.folder / "theirs.parquet")
    )
    assert {
        name: ours[name] / theirs[name] for name in ours if ours[name] > 1.15 * theirs[name]
    } == {}
