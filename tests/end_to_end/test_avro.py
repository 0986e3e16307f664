"""Avro, against fastavro."""

import datetime
import io
import random
from decimal import Decimal

import fastavro
import pyarrow.parquet as pq
import pytest


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


def record(name, **members):
    fields = [{"name": member, "type": kind} for member, kind in members.items()]
    return {"type": "record", "name": name, "fields": fields}


SCHEMA = record(
    "shop.order",
    id="long",
    yes="boolean",
    x=["double", "null"],
    text=["null", "string"],
    price=logical("bytes", "decimal", precision=38, scale=2),
    day=logical("int", "date"),
    clock=logical("int", "time-millis"),
    local=logical("long", "local-timestamp-micros"),
    instant=logical("long", "timestamp-millis"),
    state={"type": "enum", "name": "state", "symbols": ["open", "shut"]},
    home=record("place", code={"type": "fixed", "name": "code", "size": 2}),
    others={"type": "array", "items": ["null", "place"]},
)
ROW = {
    "id": -(2**63),
    "yes": True,
    "x": None,
    "text": "é🙂",
    "price": Decimal("-1234567890123456789012.80"),
    "day": datetime.date(9999, 12, 31),
    "clock": datetime.time(1, 2, 3, 4000),
    "local": datetime.datetime(1, 1, 1, 5, 51),
    "instant": datetime.datetime(1969, 12, 31, 23, 59, 59, 999000, datetime.UTC),
    "state": "shut",
    "home": {"code": b"\0\1"},
    "others": [None, {"code": b"ab"}],
}


def avro_bytes(schema, rows, **options):
    file = io.BytesIO()
    fastavro.writer(file, schema, rows, sync_marker=b"0123456789abcdef", **options)
    return file.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz"])
def test_every_type_is_read_and_written(weft, codec):
    rows = [{**ROW, "x": n / 7} for n in range(2500)] + [ROW]
    (weft.folder / "a.avro").write_bytes(avro_bytes(SCHEMA, rows, codec=codec))
    weft("copy", "a.avro", "a.parquet")
    assert pq.read_table(weft.folder / "a.parquet").to_pylist() == rows
    weft("copy", "a.parquet", "b.avro", "--to-option", f"avroCompressionCodec={codec}")
    with (weft.folder / "b.avro").open("rb") as file:
        reader = fastavro.reader(file)
        assert list(reader) == rows and reader.codec == codec


def test_a_union_of_several_types_has_a_member_for_each(weft):
    schema = record("event", properties={"type": "map", "values": ["long", "string", "null"]})
    (weft.folder / "a.avro").write_bytes(avro_bytes(schema, [{"properties": {"a": 1, "b": "x"}}]))
    weft("copy", "a.avro", "b.avro", "--to-option", "avroCompressionCodec=zstandard")
    weft("copy", "b.avro", "a.parquet")
    assert pq.read_table(weft.folder / "a.parquet")["properties"].to_pylist() == [
        [("a", {"member0": 1, "member1": None}), ("b", {"member0": None, "member1": "x"})]
    ]


def test_what_has_no_form_fails_by_name(weft):
    (weft.folder / "a.avro").write_bytes(avro_bytes(record("node", next=["null", "node"]), []))
    assert "recursive" in weft.fails("copy", "a.avro", "a.parquet")
    (weft.folder / "a.csv").write_text("first name\nAna\n")
    assert "does not allow the name 'first name'" in weft.fails("copy", "a.csv", "b.avro")


def test_a_damaged_file_never_crashes_and_a_cut_one_fails(weft):
    whole = avro_bytes(SCHEMA, [ROW] * 20)
    (weft.folder / "a.avro").write_bytes(whole[:-20])
    assert "cut short" in weft.fails("copy", "a.avro", "a.json")
    seeded = random.Random(5)
    for _ in range(25):
        damaged = bytearray(whole)
        damaged[seeded.randrange(len(whole))] = seeded.randrange(256)
        (weft.folder / "a.avro").write_bytes(damaged)
        process = weft.start("copy", "a.avro", "a.json", "--mode", "overwrite", errors="replace")
        message = process.communicate()[1]
        assert process.returncode in (0, 1), message
