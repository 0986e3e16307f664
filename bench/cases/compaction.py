"""Compacting 1,000 small files, beside delta-rs and Spark."""

from pathlib import Path

from bench.measure import WEFT, Report, measure, measure_python
from bench.trips import TRIPS, fresh_copy, spark_session, time_spark, trips_table

FILES = 1000


def run(report: Report, scratch: Path) -> None:
    original = trips_table("small-files", rows_per_file=TRIPS // FILES)
    table = scratch / "table"

    def prepare() -> None:
        fresh_copy(original, table)

    report.heading(f"Compacting {TRIPS:,} rows in {FILES:,} files")
    weft = report.timing("weft", measure([WEFT, "table", "optimize", table], prepare))
    compact = f"DeltaTable('{table}').optimize.compact()"
    peer = measure_python("from deltalake import DeltaTable", compact, prepare)
    report.timing("delta-rs", peer)
    with spark_session(scratch) as spark:
        timing = time_spark(spark, f"OPTIMIZE delta.`{table}`", prepare)
        report.timing("Spark, already started", timing)
    ratio = peer.seconds / weft.seconds
    report.target(f"twice as fast as delta-rs ({ratio:.1f} times)", ratio >= 2)
    report.target("under 1 GB", weft.megabytes < 1024)
