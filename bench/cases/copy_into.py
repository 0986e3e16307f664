"""COPY INTO the embedded warehouse, beside DuckDB's own COPY into its own file."""

import json
import shutil
from pathlib import Path

import duckdb

from bench.measure import INPUTS, WEFT, Report, measure, measure_python, run_once

ROWS = 10_000_000
ACCOUNT = "https://bench.blob.core.windows.net"
COLUMNS = "id bigint NOT NULL, shop int, item varchar(30), amount decimal(10, 2), day date, at {}"
SALES = f"""
SELECT i AS id, (hash(i) % 500)::int AS shop,
    CASE WHEN i % 50 > 0 THEN 'item ' || hash(i, 1) % 20000 END AS item,
    (hash(i, 2) % 100000 / 100)::decimal(10, 2) AS amount,
    date '2024-01-01' + (i // 30000)::int AS day,
    timestamp '2024-01-01' + to_seconds(i * 3 + (hash(i, 3) % 3)::int) AS "at"
FROM range({ROWS}) AS numbers (i)"""
OPTIONS = {"csv": "FIRSTROW = 2, ROWTERMINATOR = '0x0A'", "parquet": "FILE_TYPE = 'PARQUET'"}


def sales_file(extension: str) -> Path:
    path = INPUTS / "copy_into" / f"sales.{extension}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_stem("draft")
        duckdb.sql("SET enable_progress_bar = false")
        duckdb.sql(f"COPY ({SALES}) TO '{draft}'")
        draft.rename(path)
    return path


def compare(report: Report, folder: Path, extension: str) -> None:
    source = sales_file(extension)
    sql: list[str | Path] = [WEFT, "sql", "-w", folder, "--on", "db", "--json"]
    theirs = folder / "own.duckdb"
    columns = COLUMNS.replace(" at ", ' "at" ')

    def create_ours() -> None:
        shutil.rmtree(folder / ".weft", ignore_errors=True)
        run_once([*sql, f"CREATE TABLE sales ({columns.format('datetime2')})"], {})

    def create_theirs() -> None:
        theirs.unlink(missing_ok=True)
        with duckdb.connect(theirs) as database:
            database.execute(f"CREATE TABLE sales ({columns.format('timestamp')})")

    report.heading(f"COPY INTO: {ROWS:,} rows of {extension}")
    url = f"{ACCOUNT}/copy_into/{source.name}"
    load = f"COPY INTO sales FROM '{url}' WITH ({OPTIONS[extension]})"
    ours = report.timing("weft", measure([*sql, load], create_ours))
    work = f"d = duckdb.connect('{theirs}'); d.execute(\"COPY sales FROM '{source}'\"); d.close()"
    peer = report.timing("DuckDB", measure_python("import duckdb", work, create_theirs))
    totals = (
        "SELECT COUNT(*) AS a, COUNT(item) AS b, CAST(SUM(amount) * 100 AS bigint) AS c FROM sales"
    )
    [found] = json.loads(run_once([*sql, totals], {})[1])
    with duckdb.connect(theirs) as database:
        report.target("the same rows", tuple(found.values()) == database.sql(totals).fetchall()[0])
    ratio = ours.seconds / peer.seconds
    report.target(f"within 1.2 times DuckDB's time ({ratio:.2f} times)", ratio <= 1.2)


def run(report: Report, folder: Path) -> None:
    connections = {"db": {"type": "embedded"}, ACCOUNT: {"type": "folder", "path": str(INPUTS)}}
    (folder / "weft.json").write_text(json.dumps({"connections": connections}))
    for extension in OPTIONS:
        compare(report, folder, extension)
