"""ORC files."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from tests.support.notebooks import RUNTIMES

TABLE = pa.table(
    {
        "id": pa.array([1, None], pa.int32()),
        "text": ["", None],
        "price": pa.array([Decimal("-1.25"), None], pa.decimal128(9, 2)),
        "day": [date(2024, 2, 29), None],
        "at": pa.array([datetime(1999, 12, 31, 23, 59, 59, 999999), None], pa.timestamp("us")),
        "tags": [["東京", None], None],
    }
)


@pytest.fixture(autouse=True)
def runtime(weft):
    weft.environment.update(RUNTIMES)


def test_rows_go_to_orc_and_back(weft):
    pq.write_table(TABLE, weft.folder / "in.parquet")
    weft("copy", "in.parquet", "a.orc", "--to-option", "orcCompressionCodec=snappy")
    file = orc.ORCFile(weft.folder / "a.orc")
    assert (file.compression, file.read().cast(TABLE.schema)) == ("SNAPPY", TABLE)
    weft("copy", "a.orc", "out.parquet")
    assert pq.read_table(weft.folder / "out.parquet").to_pylist() == TABLE.to_pylist()


def test_a_damaged_file_is_named_and_nothing_is_written(weft):
    (weft.folder / "bad.orc").write_bytes(b"ORC" + bytes(100))
    assert "bad.orc: cannot read it as ORC" in weft.fails("copy", "bad.orc", "out.parquet")
    assert not (weft.folder / "out.parquet").exists()
