"""A year of taxi trips, from a web server on loopback into a Delta table."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from deltalake import DeltaTable

from bench.measure import INPUTS, ROOT, WEFT, Report, Timing, measure, measure_python
from tests.support.servers import running_nginx
from tools.taxi import REAL_ROWS, month_path, write_month

MIRROR = INPUTS / "taxi"
YEAR = 2024
MONTHS = range(1, 13)
MANY_FILES = 120
REPEATS = 5


def make_months() -> None:
    """The real year, and names for it that go on to `MANY_FILES` months."""
    for month in range(1, MANY_FILES + 1):
        path = month_path(MIRROR, YEAR, month)
        if path.exists():
            continue
        if month in MONTHS:
            write_month(MIRROR, YEAR, month)
        else:
            path.symlink_to(month_path(MIRROR, YEAR, month % len(MONTHS) + 1).name)


class Contest:
    """Each way of loading the year. All start from an empty folder, and end with a sync."""

    def __init__(self, server: str, target: Path) -> None:
        self.server = server
        self.target = target
        self.urls = [f"{server}/{month_path(Path(), YEAR, month)}" for month in MONTHS]
        self.curl = ["curl", "-sSf", "--parallel", "--parallel-immediate", "--parallel-max", "4"]
        self.curl += ["--output-dir", str(target), "--remote-name-all", *self.urls]

    def empty(self) -> None:
        shutil.rmtree(self.target, ignore_errors=True)
        self.target.mkdir()

    def expect_months(self, table: Path, months: int) -> None:
        rows = DeltaTable(table).to_pyarrow_dataset().count_rows()
        if rows != months * REAL_ROWS:
            raise RuntimeError(f"{table} has {rows} rows")

    def weft(
        self, months: int, repeats: int, item: str = "load_trips", table: str = "trips"
    ) -> Timing:
        command: list[str | Path] = [WEFT, "run", "-w", ROOT / "examples/taxi", item]
        command += ["--env", "mirror", "--data", self.target / "data", "-p", f"Months={months}"]
        timing = measure(command, self.empty, repeats, {"TLC_MIRROR": self.server})
        self.expect_months(self.target / "data/Taxi.Lakehouse/Tables" / table, months)
        return timing

    def download(self) -> Timing:
        return measure(["sh", "-c", '"$@" && sync', "sh", *self.curl], self.empty, REPEATS)

    def python(self, imports: str, work: str, repeats: int = 1) -> Timing:
        names = f"urls, target, curl = {self.urls!r}, {str(self.target)!r}, {self.curl!r}"
        timing = measure_python(f"{imports}\n{names}", work, self.empty, repeats)
        self.expect_months(self.target, len(MONTHS))
        return timing

    def convert(self) -> Timing:
        return self.python(
            "import subprocess, deltalake",
            "subprocess.run(curl, check=True)\ndeltalake.convert_to_deltalake(target)",
            REPEATS,
        )

    # Both engines write Parquet by their own fastest means, and delta-rs adds the log.

    def duckdb(self, columns: Sequence[str] = ("*",)) -> Timing:
        # DuckDB reads HTTP through an extension that it would download, so curl fetches for it.
        return self.python(
            "import glob, subprocess, deltalake, duckdb",
            "subprocess.run(curl, check=True)\n"
            "months = glob.glob(target + '/*.parquet')\n"
            "duckdb.sql('SET preserve_insertion_order = false')\n"
            f"query = f'SELECT {', '.join(columns)} FROM read_parquet({{months}})'\n"
            "duckdb.sql(f\"COPY ({query}) TO '{target}/trips.parquet'\")\n"
            "for month in months: os.remove(month)\n"
            "deltalake.convert_to_deltalake(target)",
        )

    def polars(self, columns: Sequence[str] = ("*",)) -> Timing:
        return self.python(
            "import deltalake, polars",
            f"trips = polars.scan_parquet(urls).select({list(columns)})\n"
            "trips.sink_parquet(target + '/trips.parquet', compression='snappy')\n"
            "deltalake.convert_to_deltalake(target)",
        )


def hold_to_target(report: Report, weft: Timing, curl: Timing, engines: list[Timing]) -> None:
    times = min(engine.seconds for engine in engines) / weft.seconds
    report.target(
        f"ten times as fast as DuckDB and Polars ({times:.1f} times), or no slower than curl and "
        f"sync ({weft.seconds / curl.seconds:.2f} of their time)",
        times >= 10 or weft.seconds <= curl.seconds,
    )


def run(report: Report, scratch: Path) -> None:
    report.heading("Twelve months of taxi trips (36 million rows) from nginx into a Delta table")
    make_months()
    with running_nginx(MIRROR, scratch / "nginx") as server:
        contest = Contest(server, scratch / "target")
        weft = report.timing("weft, every page checked", contest.weft(len(MONTHS), REPEATS))
        curl = report.timing("curl, four at a time, and sync", contest.download())
        report.timing("curl and delta-rs convert, nothing checked", contest.convert())
        duckdb = report.timing("DuckDB", contest.duckdb())
        polars = report.timing("Polars", contest.polars())
        many = report.timing(f"weft, {MANY_FILES} files", contest.weft(MANY_FILES, 1))
    hold_to_target(report, weft, curl, [duckdb, polars])
    report.target(
        f"under 128 MB, at {MANY_FILES} files too", max(weft.megabytes, many.megabytes) < 128
    )
