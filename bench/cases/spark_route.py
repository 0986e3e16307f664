"""A Power Query on the spark route, beside the same query written by hand in Spark SQL."""

import json
import shutil
from pathlib import Path

import duckdb

from bench.cases.notebooks import PYTHON, RUNTIMES
from bench.measure import WEFT, Report, measure

ROWS = 5_000_000
MASTER = "local[2]"

QUERY = """section Section1;
[DataDestinations = {{[Definition = [Kind = "Reference", QueryName = "to", IsNewTarget = true],
    Settings = [Kind = "Automatic", TypeSettings = [Kind = "Table"]]]}}]
shared totals = let
    Trips = Parquet.Document(File.Contents("{source}")),
    Paid = Table.SelectRows(Trips, each [fare] > 2.5),
    Total = Table.AddColumn(Paid, "total", each [fare] + [tip], type number)
in Table.Group(Total, {{"zone", "day"}}, {{
    {{"trips", each Table.RowCount(_), Int64.Type}},
    {{"total", each List.Sum([total]), type number}}}});
shared to = Lakehouse.Contents(null){{[workspaceId = "00000000-0000-0000-0000-000000000000"]}}[Data]
    {{[lakehouseId = "Lake"]}}[Data]{{[Id = "totals", ItemKind = "Table"]}}?[Data]?;
"""
# It writes plain Parquet, and so is spared the start of Delta Lake.
BY_HAND = """
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("{master}").config("spark.ui.enabled", "false").getOrCreate()
spark.sql('''SELECT zone, day, count(*) AS trips, sum(fare + tip) AS total
    FROM parquet.`{source}` WHERE fare > 2.5 GROUP BY zone, day''').write.parquet("{target}")
spark.stop()
"""


def write_workspace(scratch: Path, source: Path) -> None:
    for name, kind in (("flow", "Dataflow"), ("Lake", "Lakehouse")):
        folder = scratch / f"{name}.{kind}"
        folder.mkdir()
        platform = {"metadata": {"type": kind, "displayName": name}, "config": {"logicalId": name}}
        (folder / ".platform").write_text(json.dumps(platform))
    (scratch / "flow.Dataflow/mashup.pq").write_text(QUERY.format(source=source))
    (scratch / "weft.json").write_text(json.dumps({"spark": {"address": MASTER}}))


def run(report: Report, scratch: Path) -> None:
    report.heading(f"The spark route: {ROWS:,} rows filtered and grouped, with Spark's start")
    source, target = scratch / "trips.parquet", scratch / "by_hand"
    duckdb.execute(
        "COPY (SELECT (hash(i) % 265)::INTEGER AS zone, "
        "DATE '2024-01-01' + (i % 366)::INTEGER AS day, "
        f"hash(i + 1) % 400 / 4 AS fare, hash(i + 2) % 40 / 4 AS tip FROM range({ROWS}) t(i)) "
        f"TO '{source}'"
    )
    write_workspace(scratch, source)
    program = BY_HAND.format(master=MASTER, source=source, target=target)
    peer = measure(
        [PYTHON, "-c", program],
        lambda: shutil.rmtree(target, ignore_errors=True),
        repeats=2,
        environment={"SPARK_LOCAL_IP": "127.0.0.1"},
    )
    command = [str(WEFT), "run", "flow", "-w", str(scratch), "--engine", "spark"]
    own = measure(
        command,
        lambda: shutil.rmtree(scratch / ".weft", ignore_errors=True),
        repeats=2,
        environment=RUNTIMES,
    )
    report.timing("Spark SQL by hand", peer)
    report.timing("weft --engine spark", own)
    ours, theirs = (
        duckdb.execute(f"FROM '{folder}/*.parquet' ORDER BY ALL").fetchall()
        for folder in (scratch / ".weft/Lake.Lakehouse/Tables/totals", target)
    )
    report.target("the same rows", ours == theirs)
    report.target("at most 1.2 times hand-written Spark SQL", own.seconds <= 1.2 * peer.seconds)
