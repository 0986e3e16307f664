"""The public CSV samples, and the pipeline that loads the products."""

import csv
import json

import duckdb
import pyarrow.parquet as pq
import pytest

from tests.support.lake import table_rows
from tests.support.program import SHARED


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_corpus_reads_as_its_authors_say(weft):
    samples = sorted((SHARED / "corpus/csv").glob("*.csv"))
    assert len(samples) == 11
    for sample in samples:
        expected = json.loads(sample.with_suffix(".json").read_text())
        as_text = [f"--type={name}=string" for name in expected[0]]
        weft("copy", sample, "out.parquet", "--mode=overwrite", *as_text)
        assert pq.read_table(weft.folder / "out.parquet").to_pylist() == expected, sample.name


@pytest.mark.parametrize("name", ["yellow_tripdata_sample_2019-01.csv", "taxi_zone_lookup.csv"])
def test_official_taxi_files_read_as_duckdb_reads_them(weft, name):
    sample = SHARED / "corpus/taxi" / name
    weft("copy", sample, "out.parquet")
    expected = duckdb.read_csv(str(sample)).to_arrow_table().to_pylist()
    assert pq.read_table(weft.folder / "out.parquet").to_pylist() == expected


def test_pl_products_lands_its_40_rows(weft):
    workspace = SHARED / "acceptance/nightly"
    weft("run", "pl_products", "-w", workspace, "--data", "data", "--offline")
    rows = table_rows(weft.folder / "data/AnadoluLH.Lakehouse/Tables/Urunler_PL")
    assert len(rows) == 40
    assert rows == rows_of(workspace / "samples/Urunler.csv")
