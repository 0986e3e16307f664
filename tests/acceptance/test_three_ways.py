"""The pipelines of the three-ways workspace, unchanged, against a mirror of the taxi site."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from tests.support.parquet_files import (
    assert_same_rows,
    read_with_deltalake,
    read_with_duckdb,
    read_with_spark,
)
from tests.support.program import SHARED
from tools.taxi import month_path, write_month

WORKSPACE = SHARED / "acceptance/three-ways"
ROWS = 10_000


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def tables(tmp_path):
    return tmp_path / "data/LH_NYC_3cesty.Lakehouse/Tables"


@pytest.fixture
def run(weft):
    def run_item(mirror, item, *arguments, **options):
        places = ["-w", WORKSPACE, "--data", weft.folder / "data", "--offline"]
        environment = {"TLC_MIRROR": str(mirror)}
        return weft.json("run", *places, item, *arguments, env=environment, **options)

    return run_item


def publish(site, count, year=2024):
    return [pq.read_table(write_month(site, year, month + 1, ROWS)) for month in range(count)]


def assert_all_read(spark, table, sources):
    assert_same_rows(read_with_deltalake(table), *sources)
    assert_same_rows(read_with_duckdb(table), *sources)
    assert_same_rows(read_with_spark(spark, table), *sources)


def test_the_year_holds_twelve_months(run, site, tables, nginx, spark):
    months = publish(site, 12)
    record = run(nginx(site), "pl_trips_year")
    copies = [attempt for attempt in record["activities"] if attempt["type"] == "Copy"]
    assert [copy["details"]["route"] for copy in copies] == ["splice"] * 12
    assert_all_read(spark, tables / "trips_year", months)


def test_the_runbook_pipeline_holds_three_months(run, site, tables, nginx, spark):
    months = publish(site, 4)
    run(nginx(site), "pl_trips_pipeline")
    assert_all_read(spark, tables / "trips_pipeline", months[:3])


def test_the_year_outlasts_a_bad_gateway_and_a_cut(run, site, tables, unreliable_server):
    months = publish(site, 4)
    unreliable_server.faults[month_path(site, 2024, 1).name, 1] = 502
    unreliable_server.faults[month_path(site, 2024, 2).name, 3] = "cut"
    run(unreliable_server.url, "pl_trips_year", "-p", "Months=3")
    assert_same_rows(read_with_deltalake(tables / "trips_year"), *months[:3])


def test_2023_fails_naming_the_column_that_changed_its_case(run, site):
    publish(site, 2, year=2023)
    record = run(site, "pl_trips_year", "-p", "Year=2023", "-p", "Months=2", status=1)
    assert "Airport_fee" in record["error"]["message"]
    assert "mergeSchema" in json.dumps(record["error"])


def test_2023_lands_with_merge_schema(run, site, tables, tmp_path, spark):
    months = publish(site, 4, year=2023)
    settings = json.loads((WORKSPACE / "weft.json").read_text())
    config = tmp_path / "weft.json"
    config.write_text(json.dumps({**settings, "mergeSchema": True}))
    run(site, "pl_trips_year", "--config", config, "-p", "Year=2023", "-p", "Months=4")
    assert_all_read(spark, tables / "trips_year", months)


@pytest.mark.parametrize("pattern", ["green_*.parquet", "yellow_*.parquet"])
def test_real_files_land_through_the_year(run, site, tables, nginx, spark, pattern):
    files = sorted((SHARED / "corpus/taxi").glob(pattern))
    (site / "trip-data").mkdir(parents=True)
    for month, file in enumerate(files, start=1):
        shutil.copyfile(file, month_path(site, 2024, month))
    run(nginx(site), "pl_trips_year", "-p", f"Months={len(files)}")
    assert_all_read(spark, tables / "trips_year", [pq.read_table(file) for file in files])


def assert_dataflow_read(spark, table, months):
    """The table has the twelve kept columns of each month, and the query's four stamps."""
    stamps = ["_source_year", "_source_month", "_ingest_method", "_ingested_at"]
    for rows in (read_with_deltalake(table), read_with_spark(spark, table)):
        kept = rows.column_names[:12]
        assert rows.column_names[12:] == stamps
        assert_same_rows(rows.select(kept), *[month.select(kept) for month in months])
        assert str(rows["VendorID"].type) == str(rows["passenger_count"].type) == "int64"
        years, numbers, methods, times = (set(rows[stamp].to_pylist()) for stamp in stamps)
        assert (years, methods, len(times)) == ({2024}, {"dataflow_gen2"}, 1)
        assert numbers == set(range(1, len(months) + 1))


def test_the_dataflow_is_spliced(weft, run, site, tables, nginx, spark):
    months = publish(site, 2)
    mirror = nginx(site)
    (attempt,) = run(mirror, "df_trips")["activities"]
    assert attempt["details"]["route"] == "splice"
    assert_dataflow_read(spark, tables / "trips_dfg2", months[:1])
    places = ["-w", WORKSPACE, "--data", weft.folder / "data", "--offline"]
    explained = weft("explain", *places, "df_trips", env={"TLC_MIRROR": mirror})
    assert "route  splice" in explained.stdout


def test_the_dataflow_replaces_a_month_with_a_year(weft, run, site, tables, nginx, spark):
    months = publish(site, 12)
    mirror = nginx(site)
    run(mirror, "df_trips")
    changed = shutil.copytree(WORKSPACE, weft.folder / "changed", copy_function=shutil.copyfile)
    query = changed / "df_trips.Dataflow/mashup.pq"
    query.write_text(query.read_text().replace("pEndMonth    = 1,", "pEndMonth = 12,"))
    (attempt,) = run(mirror, "df_trips", "-w", changed)["activities"]
    assert attempt["details"]["route"] == "splice"
    assert_dataflow_read(spark, tables / "trips_dfg2", months)
