"""Random writes by weft, delta-rs and Spark on one table, beside a model of each version."""

import datetime
import math
import operator
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from tests.support.delta_log import newest_version, query, source

MOMENT = datetime.datetime(2024, 2, 29, 23, 59, 59, 999_000, datetime.UTC)
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "part": pa.string(),
        "label": pa.string(),
        "ratio": pa.float64(),
        "price": pa.decimal128(24, 4),
        "moment": pa.timestamp("us", "UTC"),
        "day": pa.date32(),
    }
)
# Values that bounds get wrong: long text, NaN, digits past a double's, parts of a millisecond.
VALUES = {
    "part": ["a", "b/c", "é 5%"],
    "label": ["", "A", "z" * 32, "z" * 32 + "a", "z" * 40, "é" * 33, "\U0001f600" * 40, "\uffee"],
    "ratio": [-1e300, -0.1, 0.1, 1 / 3, 2.5, math.inf, math.nan],
    "price": [Decimal("12345678901234567890.0001") + step for step in (0, Decimal("0.0001"))]
    + [Decimal("-0.0001"), Decimal("7.0000")],
    "moment": [MOMENT + datetime.timedelta(microseconds=step) for step in (0, 1, 999, 1000, -1)],
    "day": [datetime.date(1969, 12, 31), datetime.date(1970, 1, 1), datetime.date(9999, 12, 31)],
}
LAYOUTS = {
    "plain": ([], {}),
    "partitioned": (["part"], {"delta.enableChangeDataFeed": "true"}),
    "mapped": (["part"], {"delta.columnMapping.mode": "name"}),
    "vectors": ([], {"delta.enableDeletionVectors": "true"}),
}
COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge, ">": operator.gt}


def comparable(rows):
    """Rows in order, with NaN equal to itself and columns that are null left out."""
    return sorted(
        sorted(
            (name, "NaN" if value != value else value)
            for name, value in row.items()
            if value is not None
        )
        for row in ({"": row["id"], **row} for row in rows)
    )


def literal(value):
    if isinstance(value, datetime.datetime):
        return f"TIMESTAMP '{value:%Y-%m-%d %H:%M:%S.%f}'"
    if isinstance(value, datetime.date):
        return f"DATE '{value}'"
    kind = {Decimal: "DECIMAL(24, 4)", float: "DOUBLE", int: "BIGINT"}.get(type(value))
    return f"CAST('{value}' AS {kind})" if kind else f"'{value}'"


class WeftEngine:
    def __init__(self, weft, table):
        self.weft, self.table = weft, table

    def write(self, mode, rows, *options):
        self.weft("copy", source(self.weft.folder, rows), self.table, "--mode", mode, *options)

    def append(self, rows):
        self.write("append", rows, "--merge-schema")

    def overwrite(self, rows):
        self.write("overwrite", rows, "--keep-schema")

    def upsert(self, rows):
        self.write("upsert", rows, "--key", "id")

    def delete(self, rows):
        self.write("delete", rows, "--key", "id")

    def optimize(self):
        self.weft("table", "optimize", self.table)

    def restore(self, version):
        self.weft("table", "restore", self.table, "--version", version)

    def read(self, version):
        target = self.weft.folder / "read.parquet"
        self.weft("copy", self.table, target, "--version", version, "--mode", "overwrite")
        return pq.read_table(target).to_pylist()

    def select(self, condition):
        return self.weft.json("sql", f"SELECT id FROM Lake.t WHERE {condition}")


class DeltaRsEngine:
    def __init__(self, table):
        self.table = table

    def append(self, rows):
        write_deltalake(self.table, rows, mode="append")

    def overwrite(self, rows):
        write_deltalake(self.table, rows, mode="overwrite")

    def upsert(self, rows):
        merge = DeltaTable(self.table).merge(rows, "s.id = t.id", "s", "t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(self, rows):
        DeltaTable(self.table).delete(f"id IN ({', '.join(map(str, rows['id']))})")

    def optimize(self):
        DeltaTable(self.table).optimize.compact()

    def read(self, version):
        return query(self.table, version=version)

    def select(self, condition):
        return query(self.table, f"SELECT id FROM t WHERE {condition}")


class SparkEngine:
    def __init__(self, spark, table, scratch):
        self.spark, self.name, self.scratch = spark, f"delta.`{table}`", scratch

    def run(self, statement, rows):
        self.spark.sql(statement.format(t=self.name, s=f"parquet.`{source(self.scratch, rows)}`"))

    def append(self, rows):
        self.run("INSERT INTO {t} SELECT * FROM {s}", rows)

    def overwrite(self, rows):
        self.run("INSERT OVERWRITE {t} SELECT * FROM {s}", rows)

    def upsert(self, rows):
        actions = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        self.run("MERGE INTO {t} t USING {s} s ON s.id = t.id " + actions, rows)

    def delete(self, rows):
        self.spark.sql(f"DELETE FROM {self.name} WHERE id IN ({', '.join(map(str, rows['id']))})")

    def optimize(self):
        self.spark.sql(f"OPTIMIZE {self.name}")

    def read(self, version):
        frame = self.spark.sql(f"SELECT * FROM {self.name} VERSION AS OF {version}")
        return frame.toArrow().to_pylist()

    def select(self, condition):
        return self.spark.sql(f"SELECT id FROM {self.name} WHERE {condition}").collect()


class Sequence:
    """`versions` holds the model: the schema and the rows by id, at each version."""

    def __init__(self, weft, seed, layout, spark=None):
        self.random = random.Random(seed)
        self.table = weft.folder / ".weft/Lake.Lakehouse/Tables/t"
        weft("seed")
        self.weft = WeftEngine(weft, self.table)
        self.readers = [self.weft, DeltaRsEngine(self.table)]
        self.readers += [SparkEngine(spark, self.table, weft.folder)] if spark else []
        self.writers = list(self.readers)
        self.next_id = 0
        partition_by, properties = LAYOUTS[layout]
        properties = {**properties, "delta.checkpointInterval": "3"}
        options = [f"--partition-by={name}" for name in partition_by]
        options += [f"--property={name}={value}" for name, value in properties.items()]
        rows = self.make_rows(SCHEMA, self.new_ids(6))
        self.weft.write("append", rows, *options)
        self.versions = [(SCHEMA, {row["id"]: row for row in rows.to_pylist()})]

    def new_ids(self, count):
        self.next_id += count
        return list(range(self.next_id - count, self.next_id))

    def make_rows(self, schema, ids):
        def value(name):
            return self.random.choice([None, *VALUES.get(name, [1, 2])])

        rows = [{name: value(name) for name in schema.names} | {"id": key} for key in ids]
        return pa.Table.from_pylist(rows, schema)

    def step(self, writer):
        schema, model = self.versions[-1]
        kinds = ["append", "upsert", "upsert", "delete", "optimize", "overwrite"]
        kind = self.random.choice(kinds + ["restore", "widen"] * (writer is self.weft))
        if kind == "restore":
            version = self.random.randrange(len(self.versions))
            writer.restore(version)
            schema, model = self.versions[version]
        elif kind == "optimize":
            writer.optimize()
        else:
            if kind == "widen":
                kind, schema = "append", schema.append(pa.field(f"n{len(schema)}", pa.int64()))
            known = self.random.sample(sorted(model), min(2, len(model))) * (kind != "append")
            rows = self.make_rows(schema, known + self.new_ids(self.random.randint(1, 4)))
            getattr(writer, kind)(rows)
            given = {row["id"]: row for row in rows.to_pylist()}
            kept = {key: row for key, row in model.items() if key not in given}
            model = {"overwrite": given, "delete": kept}.get(kind, kept | given)
        if newest_version(self.table) == len(self.versions):
            self.versions.append((schema, model))
        assert comparable(model.values()) == comparable(self.versions[-1][1].values()), kind

    def write(self, steps):
        """weft takes every other turn, so that each engine follows it and is followed by it."""
        for turn in range(steps):
            self.step(self.weft if turn % 2 else self.random.choice(self.writers[1:]))

    def check_every_version(self):
        for version, (_, model) in enumerate(self.versions):
            for reader in self.readers:
                found = comparable(reader.read(version))
                assert found == comparable(model.values()), (type(reader).__name__, version)

    def check_filters(self, count):
        """On small new files by weft, so that there is much to skip by its statistics."""
        schema, model = self.versions[-1]
        # Filters misjudge NaN in delta-rs's own files, also in tables that weft never touched.
        doubtful = {key for key, row in model.items() if row["ratio"] != row["ratio"]}
        for _ in range(6):
            rows = self.make_rows(schema, self.new_ids(2))
            self.weft.append(rows)
            model = model | {row["id"]: row for row in rows.to_pylist()}
            self.versions.append((schema, model))
        for _ in range(count):
            name = self.random.choice(list(VALUES))
            value = self.random.choice([value for value in VALUES[name] if value == value])
            sign, compare = self.random.choice(list(COMPARISONS.items()))
            present = {key: row[name] for key, row in model.items() if row[name] is not None}
            expected = [
                key
                for key, held in sorted(present.items())
                if (compare(held, value) if held == held else sign[0] == ">")  # NaN is the largest.
            ]
            condition = f"{name} {sign} {literal(value)}"
            for reader in self.readers:
                found = sorted(row["id"] for row in reader.select(condition))
                excused = doubtful if name == "ratio" and reader is not self.weft else set()
                assert set(found) ^ set(expected) <= excused, (type(reader).__name__, condition)
