"""A Delta table of 12 million taxi trips with a key, as delta-rs writes it, and Spark to time."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake

from bench.measure import INPUTS, Timing
from tests.support.spark import start_spark
from tools.taxi import make_month

MONTH_TRIPS = 1_000_000
TRIPS = 12 * MONTH_TRIPS


def keyed_month(month: int) -> pa.Table:
    trips = make_month(2024, month + 1, MONTH_TRIPS)
    zoned = pa.timestamp("us", "UTC")
    fields = [f.with_type(zoned) if pa.types.is_timestamp(f.type) else f for f in trips.schema]
    ids = np.arange(MONTH_TRIPS) + month * MONTH_TRIPS
    return trips.cast(pa.schema(fields)).add_column(0, "id", pa.array(ids))


def trips_table(name: str, rows_per_file: int) -> Path:
    """Made once, with a commit for each file."""
    path = INPUTS / f"trips-{name}"
    if not path.exists():
        unfinished = path.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        trips = pa.concat_tables(map(keyed_month, range(12)))
        for start in range(0, TRIPS, rows_per_file):
            write_deltalake(unfinished, trips.slice(start, rows_per_file), mode="append")
        unfinished.rename(path)
    return path


def fresh_copy(original: Path, path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    shutil.copytree(original, path, copy_function=os.link)


@contextmanager
def spark_session(scratch: Path) -> Iterator[Any]:
    settings = {"spark.driver.extraJavaOptions": "", "spark.driver.memory": "4g"}
    session = start_spark(scratch, cores=os.cpu_count(), **settings)
    try:
        yield session
    finally:
        session.stop()


def time_spark(spark: Any, sql: str, prepare: Callable[[], object]) -> Timing:
    prepare()
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    os.sync()
    start = time.perf_counter()
    spark.sql(sql).collect()
    os.sync()
    seconds = time.perf_counter() - start
    status = Path(f"/proc/{spark._jvm.ProcessHandle.current().pid()}/status").read_text()
    return Timing(seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)
