"""The 22 queries of TPC-H in T-SQL, beside DuckDB on a file of its own."""

import csv
import io
import json
import math
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb

from bench.measure import INPUTS, ROOT, WEFT, Command, Report, measure, measure_python, run_once

SCALE = 1.0
SCHEMA = (ROOT / "bench/tpch/schema.sql").read_text()
TABLES = re.findall(r"CREATE TABLE (\w+)", SCHEMA)
QUERIES = re.findall(r"^(?:SELECT|WITH)[^;]+", (ROOT / "bench/tpch/queries.sql").read_text(), re.M)
DATABASES = {
    "fabric": ("a Fabric warehouse, which compares text with case", {"flavour": "fabric"}),
    "embedded": ("`embedded`, which compares text without case", {}),
}


def in_duckdb(query: str) -> str:
    query = re.sub(
        r"DATEADD\((\w+), (-?\d+), (CAST\('[\d-]+' AS date\))\)",
        r"CAST(\3 + INTERVAL (\2) \1 AS date)",
        query.replace("COUNT_BIG", "COUNT"),
    )
    return re.sub(r"^SELECT TOP (\d+) (.*)", r"SELECT \2 LIMIT \1", query, flags=re.S)


def generate(scale: float) -> Path:
    """A folder of Parquet files, with DuckDB's own database of them."""
    folder = INPUTS / f"tpch-{scale:g}"
    if not (folder / "tpch.duckdb").exists():
        generator = Path(sys.executable).with_name("tpchgen-cli")
        command: Command = [generator, "parquet", f"--scale-factor={scale}", "-o", folder]
        subprocess.run(command, check=True, capture_output=True)
        (folder / "loading.duckdb").unlink(missing_ok=True)
        with duckdb.connect(folder / "loading.duckdb") as connection:
            connection.execute(SCHEMA)
            for table in TABLES:
                connection.execute(f"INSERT INTO {table} FROM '{folder / table}.parquet'")
        (folder / "loading.duckdb").rename(folder / "tpch.duckdb")
    return folder


def load(files: Path, workspace: Path) -> None:
    connections = {name: {"type": "embedded", **more} for name, (_, more) in DATABASES.items()}
    (workspace / "weft.json").write_text(json.dumps({"connections": connections}))
    for table in TABLES:
        run_once(
            [
                WEFT,
                "copy",
                "-w",
                workspace,
                files / f"{table}.parquet",
                f"lake.Lakehouse/Tables/{table}",
            ],
            {},
        )
    inserts = "".join(f"INSERT {table} SELECT * FROM lake.dbo.{table};" for table in TABLES)
    for name in DATABASES:
        run_once([WEFT, "sql", "-w", workspace, "--on", name, SCHEMA + inserts], {})


def same_value(text: str, expected: object) -> bool:
    """T-SQL pads a char, and keeps six places of a quotient or a mean."""
    if isinstance(expected, float):
        return math.isclose(float(text), expected, rel_tol=1e-12, abs_tol=1.1e-6)
    if isinstance(expected, Decimal):
        return Decimal(text) == expected
    return text.rstrip() == str(expected).rstrip()


def same_rows(output: str, expected: list[tuple[object, ...]]) -> bool:
    rows = list(csv.reader(io.StringIO(output)))[1:]
    return len(rows) == len(expected) and all(
        same_value(text, value)
        for row, wanted in zip(rows, expected, strict=True)
        for text, value in zip(row, wanted, strict=True)
    )


def run(report: Report, scratch: Path) -> None:
    files = generate(SCALE)
    load(files, scratch)
    theirs = [in_duckdb(query) for query in QUERIES]
    with duckdb.connect(files / "tpch.duckdb", read_only=True) as connection:
        answers = [connection.execute(query).fetchall() for query in theirs]
    work = (
        f"connection = duckdb.connect('{files}/tpch.duckdb', read_only=True)\n"
        f"for query in {theirs!r}: connection.sql(query).to_arrow_table()"
    )
    report.heading(f"TPC-H's {len(QUERIES)} queries at scale {SCALE:g}, on one connection")
    peer = report.timing("DuckDB, on its own file", measure_python("import duckdb, pyarrow", work))
    for name, (title, _) in DATABASES.items():
        command: Command = [WEFT, "sql", "-w", scratch, "--csv", "--on", name]
        weft = report.timing(f"weft, {name}", measure([*command, ";\n".join(QUERIES)]))
        wrong = [
            number
            for number, (query, answer) in enumerate(zip(QUERIES, answers, strict=True), 1)
            if not same_rows(run_once([*command, query], {})[1], answer)
        ]
        report.target(f"DuckDB's answers in {title} (other in {wrong or 'none'})", not wrong)
        ratio = weft.seconds / peer.seconds
        report.target(f"at most 1.2 times DuckDB's time in {title} ({ratio:.2f})", ratio <= 1.2)
