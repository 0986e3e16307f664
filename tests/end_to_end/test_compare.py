"""weft compare."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.definitions import fabric_lakehouse, fabric_pipeline
from tests.support.pipelines import configure, fail, load

BIG = 2**53
TIMES = [0, 0, 1, None]
SOURCES = {
    "plain": {"n": [1, 1, BIG, None], "at": pa.array(TIMES, pa.timestamp("us")), "by": ["a"] * 4},
    "other": {
        "N": [None, float(BIG), 1.0, 1.0],
        "at": pa.array(TIMES[::-1], pa.timestamp("us", "UTC")),
        "by": ["<script>"] * 4,
        "extra": [0] * 4,
    },
    "off": {"n": [1, BIG + 1, BIG + 1, None], "at": pa.array([0, 1, 1, None], pa.timestamp("us"))},
    "text": {"n": ["1", "1", str(BIG), None]},
}


@pytest.fixture
def compare(weft):
    lake = fabric_lakehouse(weft.folder, "Lake")
    for name, columns in SOURCES.items():
        pq.write_table(pa.table(columns), weft.folder / f"{name}.parquet")
        copy = load("Load", lake, f"{name}.parquet", name, type="ParquetSource")
        copy["typeProperties"]["source"]["datasetSettings"]["type"] = "Parquet"
        parameters = {"Months": {"type": "int", "defaultValue": 1}} if name == "plain" else {}
        fabric_pipeline(weft.folder, name, [copy], parameters=parameters)
    fabric_pipeline(weft.folder, "broken", [fail("Stop")])
    files = [f"{name}.parquet" for name in SOURCES]
    configure(
        weft, setup=[{"copy": file, "to": f"Lake.Lakehouse/Files/in/{file}"} for file in files]
    )
    return lambda *arguments, **options: weft.json("compare", *arguments, **options)


def test_rows_agree_across_order_and_types(weft, compare):
    report = compare("plain", "other", "--ignore", "BY", "-p", "Months=2")
    [pair] = report["tables"]
    assert (pair["columns"], pair["unsharedColumns"]) == (["n", "at"], ["extra"])
    assert report["agree"]
    assert pair["left"]["rows"] == 4
    first = report["items"][0]
    assert [table["name"] for table in first["tables"]] == ["Lake.Lakehouse/Tables/plain"]
    assert first["estimatedCuSeconds"] == 60  # 1.5 CU, 4 units, and the 10 s that are assumed.
    assert min(first["cpuMs"], first["memoryBytes"], first["bytesRead"]) > 0
    assert not list((weft.folder / ".weft").glob("comparing-*"))


def test_counts_and_digits_past_a_double_differ(compare):
    [pair] = compare("other", "off", status=1)["tables"]
    assert (pair["rowsOnlyInLeft"], pair["rowsOnlyInRight"]) == (2, 2)
    assert [(row["in"], row["times"]) for row in pair["differences"]] == [
        ("other", 1),
        ("other", 1),
        ("off", 2),
    ]


def test_text_is_no_number_and_a_failed_run_agrees_with_nothing(compare):
    report = compare("plain", "text", "broken", "--service-seconds", "plain=100", status=1)
    assert report["tables"][0]["mistypedColumns"] == ["n"]
    assert [pair["agree"] for pair in report["tables"]] == [False, False]
    assert "it broke" in report["items"][2]["error"]
    assert report["items"][0]["estimatedCuSeconds"] == 600


def test_the_page_shows_values_as_text(weft, compare):
    said = weft("compare", "plain", "other", "--html", "page.html", status=1).stdout
    assert "The results do not agree." in said
    assert "estimate" in said
    page = (weft.folder / "page.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_a_parameter_that_no_item_declares_is_refused(weft, compare):
    assert "Month'" in weft.fails("compare", "plain", "other", "-p", "Month=1", status=2)
