"""The notebooks of the three-ways workspace, unchanged, alone and from a pipeline."""

import shutil

import pyarrow.parquet as pq
from deltalake import DeltaTable

from tests.support.definitions import fabric_pipeline
from tests.support.notebooks import run_notebook
from tests.support.program import SHARED
from tools.taxi import write_month

LINEAGE = ("_ingested_at", "_ingest_method", "_source_year", "_source_month")


def test_the_three_ways_agree(runner):
    write_month(runner.folder / "site", 2024, 1, 5_000)
    runner.environment["TLC_MIRROR"] = str(runner.folder / "site")
    places = ["-w", SHARED / "acceptance/three-ways", "--data", "data", "--offline"]
    ignored = [word for column in LINEAGE for word in ("--ignore", column)]
    items = ["nb_trips", "df_trips", "pl_trips_year", "-p", "Months=1"]
    assert "agree" in runner("compare", *items, *places, *ignored).stdout


def test_both_notebooks_load_january(runner):
    workspace = runner.folder / "workspace"
    shutil.copytree(SHARED / "acceptance/three-ways", workspace, copy_function=shutil.copyfile)
    workspace.chmod(0o755)
    source = pq.read_table(write_month(runner.folder / "site", 2024, 1, 5_000))
    runner.environment["TLC_MIRROR"] = str(runner.folder / "site")
    places = ["-w", workspace, "--data", "data", "--offline"]
    assert "Rows: 5,000" in runner("run", "nb_trips_python", *places).stdout
    steps = [run_notebook(name, name) for name in ("nb_trips", "nb_trips_python")]
    fabric_pipeline(workspace, "both", steps)
    assert "nb_trips | Rows: 5,000" in runner("run", "both", *places).stderr
    tables = runner.folder / "data/LH_NYC_3cesty.Lakehouse/Tables"
    for name, version in (("trips_notebook", 0), ("trips_notebook_purepython", 1)):
        table = DeltaTable(tables / name)
        amounts = table.to_pyarrow_table()["total_amount"].sort()
        assert table.version() == version and amounts == source["total_amount"].sort()
