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


def test_a_flow_writes_what_copy_into_loads(weft, factory):
    script = """source(output(id as integer, shop as string)) ~> rows
        rows sink(format: 'orc', fileSystem: 'files', folderPath: 'out') ~> out"""
    factory.settings["urls"] = {"https://acct.blob.core.windows.net": "lake"}
    factory.settings["connections"]["db"] = {"type": "embedded"}
    factory.define(script, rows={"rows": [{"id": 1, "shop": ""}, {"id": 2, "shop": None}]})
    factory.run()
    load = """CREATE TABLE t (id int, shop varchar(9));
        COPY INTO t FROM 'https://acct.blob.core.windows.net/files/out/' WITH (FILE_TYPE = 'ORC');
        SELECT * FROM t ORDER BY id"""
    assert weft.json("sql", "--on", "db", load) == [{"id": 1, "shop": ""}, {"id": 2, "shop": None}]
