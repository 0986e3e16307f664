"""Mapping data flows beside the same jobs in DuckDB SQL and in Spark."""

import json
import shutil
from pathlib import Path

import duckdb

from bench.measure import INPUTS, ROOT, WEFT, Report, Timing, measure, measure_python

FOLDER = INPUTS / "star"
QUERIES = ROOT / "bench/queries"
ROWS = 30_000_000
JOBS = {"star": "a star join with aggregates", "dimension": "a type 2 dimension load"}
TABLES = ("sales", "products", "stores", "dimension", "arrivals")
MEMORY_MEGABYTES = 128
SORTED_ROWS = 20_000_000  # Of 68 bytes each.


def make_tables() -> None:
    if FOLDER.exists():
        return
    unfinished = FOLDER.with_suffix(".part")
    unfinished.mkdir(parents=True, exist_ok=True)
    duckdb.sql(f"""
        COPY (
            SELECT i AS id, DATE '2023-01-01' + (hash(i, 1) % 730)::INT AS day,
                (hash(hash(i)) % 50000)::INT AS product, (hash(i * 7 + 3) % 500)::INT AS store,
                (hash(i * 11 + 5) % 40)::INT AS quantity, hash(i * 13 + 7) % 50000 / 100 AS price
            FROM range({ROWS}) AS numbers(i)
        ) TO '{unfinished}/sales.parquet';
        COPY (
            SELECT i::INT AS product_id, 'category ' || i % 40 AS category
            FROM range(50000) AS numbers(i)
        ) TO '{unfinished}/products.parquet';
        COPY (
            SELECT i::INT AS store_id, 'region ' || i % 12 AS region FROM range(500) AS numbers(i)
        ) TO '{unfinished}/stores.parquet';
        COPY (
            SELECT i + 1 AS key, i AS customer, 'city ' || hash(i) % 5000 AS city,
                DATE '2020-01-01' AS since, NULL::DATE AS until
            FROM range({ROWS}) AS numbers(i)
        ) TO '{unfinished}/dimension.parquet';
        COPY (
            SELECT i * 11 AS id, 'city ' || hash(i * 11 + (i % 3 = 0)::INT) % 5000 AS town
            FROM range({ROWS // 10}) AS numbers(i)
        ) TO '{unfinished}/arrivals.parquet'
    """)
    unfinished.rename(FOLDER)


def run_flow(script: str, scratch: Path, repeats: int, *options: str) -> Timing:
    """The flow reads Parquet files by the names of its sources, and writes to scratch/ours."""
    workspace = scratch / "workspace"
    (workspace / "dataflow").mkdir(parents=True, exist_ok=True)
    ends = [
        {"name": name, "linkedService": {"referenceName": "out" if name == "out" else "in"}}
        for name in (*TABLES, "out")
    ]
    properties = {"sources": ends[:-1], "sinks": ends[-1:], "script": script}
    flow = {"name": "flow", "properties": {"type": "MappingDataFlow", "typeProperties": properties}}
    (workspace / "dataflow/flow.json").write_text(json.dumps(flow))
    folders = {"in": FOLDER, "out": scratch / "ours"}
    bindings = {name: {"type": "folder", "path": str(path)} for name, path in folders.items()}
    (workspace / "weft.json").write_text(json.dumps({"connections": bindings}))
    command: list[str | Path] = [WEFT, "run", "-w", workspace, "flow", *options]
    return measure(command, lambda: shutil.rmtree(scratch / "ours", ignore_errors=True), repeats)


def run_duckdb(sql: str, target: Path) -> Timing:
    views = "".join(f"CREATE VIEW {name} AS FROM '{FOLDER}/{name}.parquet';" for name in TABLES)
    copy = f"{views} COPY ({sql}) TO '{target}'"
    work = f"duckdb.sql({copy!r})\nos.fsync(os.open({str(target)!r}, os.O_RDONLY))"
    return measure_python("import duckdb", work, lambda: target.unlink(missing_ok=True), 2)


def run_spark(sql: str, scratch: Path) -> Timing:
    """A warm session's time for the job, with the JVM's usual compilers and collector."""
    start = f"""import sys; sys.path.insert(0, {str(ROOT)!r})
import pathlib, tests.support.spark as support
settings = {{"spark.driver.extraJavaOptions": "", "spark.driver.memory": "4g"}}
spark = support.start_spark(pathlib.Path({str(scratch)!r}), os.cpu_count(), **settings)
for name in {TABLES!r}:
    spark.read.parquet(f"{FOLDER}/{{name}}.parquet").createOrReplaceTempView(name)"""
    work = f"spark.sql({sql!r}).write.mode('overwrite').parquet('{scratch}/spark')"
    return measure_python(f"import os\n{start}", work, repeats=1)


def fingerprint(files: Path) -> object:
    """Without surrogate keys, which go to new rows in any order, and the last digits of sums."""
    rows = duckdb.read_parquet(str(files))
    exact = ", ".join(name for name in rows.columns if name not in ("key", "revenue"))
    loose = "sum(key)" if "key" in rows.columns else "round(sum(revenue), -2)"
    return rows.aggregate(f"count(*), sum(hash(concat_ws('|', {exact}))), {loose}").fetchall()


def compare(report: Report, job: str, scratch: Path) -> None:
    report.heading(f"A mapping data flow on 30 million rows: {JOBS[job]}")
    sql = (QUERIES / f"{job}.sql").read_text()
    ours = report.timing("weft", run_flow((QUERIES / f"{job}.flow").read_text(), scratch, 2))
    duck = report.timing("DuckDB SQL", run_duckdb(sql, scratch / "duckdb.parquet"))
    if fingerprint(scratch / "ours/*.parquet") != fingerprint(scratch / "duckdb.parquet"):
        raise RuntimeError(f"weft and DuckDB give different rows for {JOBS[job]}")
    ratio = ours.seconds / duck.seconds
    report.target(f"at most 1.2 times hand-written SQL ({ratio:.2f} times)", ratio <= 1.2)
    ratio = ours.seconds / report.timing("Spark, once started", run_spark(sql, scratch)).seconds
    report.target(f"at most a third of Spark's time ({ratio:.2f})", ratio <= 1 / 3)


def run_small(report: Report, scratch: Path) -> None:
    report.heading("A small mapping data flow: 500 rows, filtered, grouped and written as text")
    script = """source(format: 'parquet', fileName: 'stores.parquet') ~> stores
        stores filter(store_id > 9) ~> some
        some aggregate(groupBy(region = upper(region)), stores = count()) ~> counted
        counted sink(format: 'delimited', columnNamesAsHeader: true) ~> out"""
    report.target(
        "under 150 ms", report.timing("weft", run_flow(script, scratch, 9)).seconds < 0.15
    )


def spill(report: Report, scratch: Path) -> None:
    report.heading(f"A flow that sorts ten times the {MEMORY_MEGABYTES} MB of --memory")
    script = f"""source(format: 'parquet', fileName: 'sales.parquet') ~> sales
        sales filter(id < {SORTED_ROWS}) ~> some
        some derive(label = concat('sale number ', toString(id))) ~> labelled
        labelled sort(asc(price, true), desc(id, true)) ~> sorted
        sorted sink(format: 'parquet') ~> out"""
    report.timing("weft", run_flow(script, scratch, 1, "--memory", f"{MEMORY_MEGABYTES}MB"))
    count = duckdb.read_parquet(f"{scratch}/ours/*.parquet").aggregate("count(*)").fetchall()
    report.target("it spills and finishes", count == [(SORTED_ROWS,)])


def run(report: Report, scratch: Path) -> None:
    make_tables()
    run_small(report, scratch)
    for job in JOBS:
        compare(report, job, scratch)
    spill(report, scratch)
