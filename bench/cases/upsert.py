"""An upsert of 1% of 12 million taxi trips, beside delta-rs and Spark."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.measure import WEFT, Command, Report, measure, measure_python
from bench.trips import TRIPS, fresh_copy, spark_session, time_spark, trips_table

CHANGED = TRIPS // 100
RECENT = TRIPS // 20  # Recent keys are among the last twentieth.
NEW = CHANGED // 10


def make_source(table: Path, path: Path, recent: bool, all_columns: bool) -> None:
    """Whole rows: a tenth are new, and the rest differ from the table in one column or in all."""
    random = np.random.default_rng(1)
    pool = RECENT if recent else TRIPS
    ids = TRIPS - pool + random.choice(pool, CHANGED, replace=False)
    rows = pq.read_table(list(table.glob("*.parquet")), filters=pc.field("id").isin(ids))
    ids = rows["id"].to_numpy().copy()
    ids[random.choice(CHANGED, NEW, replace=False)] = np.arange(TRIPS, TRIPS + NEW)
    if all_columns:
        rows = rows.take(random.permutation(CHANGED))
    changes = {"id": pa.array(ids), "tip_amount": pc.add(rows["tip_amount"], 1.0)}
    pq.write_table(
        pa.table({**dict(zip(rows.column_names, rows.columns, strict=True)), **changes}), path
    )


def run(report: Report, scratch: Path) -> None:
    original = trips_table("months", rows_per_file=TRIPS // 12)
    table, source = scratch / "table", scratch / "source.parquet"
    merge_sql = f"""MERGE INTO delta.`{table}` t USING parquet.`{source}` s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
    delta_rs = (
        f"DeltaTable('{table}').merge(pq.read_table('{source}'), 't.id = s.id', 's', 't',"
        " streamed_exec=False).when_matched_update_all().when_not_matched_insert_all().execute()"
    )

    def prepare() -> None:
        fresh_copy(original, table)

    with spark_session(scratch) as spark:
        for recent in (False, True):
            for all_columns in (False, True):
                keys = "recent" if recent else "scattered"
                case = f"{keys} keys, {'all columns' if all_columns else 'one column'} changed"
                report.heading(f"Upsert of {CHANGED:,} rows into {TRIPS:,}: {case}")
                make_source(original, source, recent, all_columns)
                command: Command = [WEFT, "copy", source, table, "--mode=upsert", "--key=id"]
                weft = report.timing("weft", measure(command, prepare))
                imports = "import pyarrow.parquet as pq; from deltalake import DeltaTable"
                peer = report.timing("delta-rs", measure_python(imports, delta_rs, prepare, 1))
                report.timing("Spark, already started", time_spark(spark, merge_sql, prepare))
                ratio = peer.seconds / weft.seconds
                report.target(f"twice as fast as delta-rs ({ratio:.1f} times)", ratio >= 2)
                report.target("under 1 GB", weft.megabytes < 1024)
