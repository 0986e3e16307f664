"""weft copy: what its addresses and options mean."""

import gzip
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.definitions import fabric_lakehouse
from tests.support.lake import table_rows, table_types
from tests.support.pipelines import configure


def put(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_an_existing_target_needs_a_mode(weft, tmp_path):
    put(tmp_path, "a.csv", "id\n1\n")
    for target in ("t", "b.parquet"):
        weft("copy", "a.csv", target)
        assert "--mode" in weft.fails("copy", "a.csv", target, status=2)
        assert weft.json("copy", "a.csv", target, "--mode", "overwrite")["rowsCopied"] == 1
    weft("copy", "a.csv", "t", "--mode", "append")
    assert table_rows(tmp_path / "t") == [{"id": 1}, {"id": 1}]
    assert not (tmp_path / ".weft").exists()


def test_text_is_read_as_the_table_has_it_and_not_as_a_guess(weft, tmp_path):
    put(tmp_path, "a.csv", "code,n\nA1,1.5\n")
    put(tmp_path, "b.csv", "CODE,n\n1.50,2\n")
    weft("copy", "a.csv", "t")
    weft("copy", "b.csv", "t", "--mode", "append")
    assert table_rows(tmp_path / "t", "n") == [{"code": "A1", "n": 1.5}, {"code": "1.50", "n": 2}]
    assert weft("copy", "b.csv", "-").stdout == "CODE,n\n1.50,2\n"


@pytest.mark.parametrize("source", [["in"], ["in/*/*.csv"], ["in/y=1/a.csv", "in/y=2/b.csv"]])
def test_a_folder_a_pattern_and_a_list_are_the_same_source(weft, tmp_path, source):
    put(tmp_path, "in/y=1/a.csv", "n\n1\n")
    put(tmp_path, "in/y=2/b.csv", "n\n2.5\n")
    put(tmp_path, "in/_SUCCESS", "")
    put(tmp_path, "in/y=2/.b.csv.crc", "junk")
    weft("copy", *source, "t")
    assert table_rows(tmp_path / "t") == [{"n": 1, "y": "1"}, {"n": 2.5, "y": "2"}]


def test_many_small_files_keep_their_order_in_one_file(weft, tmp_path):
    for number in range(700):
        put(tmp_path, f"in/{number:04}.csv", f"n\n{number}\n" if number != 300 else "")
    put(tmp_path, "in/0350.csv", "n\n" + "350\n" * 600_000)
    assert weft.json("copy", "in", "t")["filesWritten"] == 1
    numbers = [row["n"] for row in table_rows(tmp_path / "t")]
    assert numbers == sorted(numbers) and len(numbers) == 698 + 600_000


def test_parquet_files_of_different_widths_share_a_new_table(weft, tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(pa.table({"n": pa.array([1], pa.int32())}), tmp_path / "in/a.parquet")
    pq.write_table(pa.table({"N": [2**40], "s": ["x"]}), tmp_path / "in/b.parquet")
    assert weft.json("copy", "in", "t")["details"]["route"] == "splice"
    assert table_rows(tmp_path / "t", "n") == [{"n": 1, "s": None}, {"n": 2**40, "s": "x"}]


def test_pipes(weft, tmp_path):
    late_text = "n\n" + "1\n" * 300_000 + "x\n"
    weft("copy", "-", "t", input=late_text)
    assert table_types(tmp_path / "t") == {"n": "string"}
    assert weft("copy", "t", "-").stdout == late_text
    lines = '{"a": 1}\n' * 300_000 + '{"a": 2, "b": 3}\n'
    printed = weft("copy", "-", "-", "--from-option", "format=json", input=lines).stdout
    assert printed == "a,b\n" + "1,\n" * 300_000 + "2,3\n"
    assert weft.json("copy", "-", "-", input="a\n1\n") == [{"a": 1}]


def test_compressed_files_go_by_their_names(weft, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "w") as archive:
        archive.writestr("one.csv", "n\n1\n")
        archive.writestr("two.csv", "n\n2\n")
    weft("copy", "a.csv.zip", "b.json.gz")
    lines = gzip.decompress((tmp_path / "b.json.gz").read_bytes()).splitlines()
    assert [json.loads(line) for line in lines] == [{"n": 1}, {"n": 2}]


def test_columns_are_chosen_typed_added_and_skipped(weft, tmp_path):
    put(tmp_path, "a.csv", "id,price,other\n1,2.50,a\n2,much,b\n")
    options = ["--column", "price=cost", "--column", "file", "--add-column", "file=$$FILEPATH"]
    options += ["--type", "price=decimal(5,2)"]
    assert "a.csv:3" in weft.fails("copy", "a.csv", "t", *options)
    assert weft.json("copy", "a.csv", "t", *options, "--skip-log", "bad.txt")["rowsSkipped"] == 1
    assert weft("copy", "t", "-").stdout == "cost,file\n2.50,a.csv\n"
    assert "much" in (tmp_path / "bad.txt").read_text()


def test_lakehouses_and_connections_by_name(weft, tmp_path):
    fabric_lakehouse(tmp_path, "Lake")
    configure(weft, connections={"landing": {"type": "folder", "path": "samples"}})
    put(tmp_path, "samples/a.csv", "n\n1\n")
    weft("copy", "landing/a.csv", "Lake.t")
    weft("copy", "Lake.dbo.t", "Lake.Lakehouse/Files/out/b.csv")
    assert (tmp_path / ".weft/Lake.Lakehouse/Files/out/b.csv").read_text() == "n\n1\n"
    weft("copy", "Lake.t", "sales.delta")
    assert table_rows(tmp_path / "sales.delta") == [{"n": 1}]


def test_a_folder_is_copied_as_it_is_or_converted_file_by_file(weft, tmp_path):
    put(tmp_path, "in/x/a.csv", "n;m\r\n01;2\r\n")
    weft("copy", "in", "same", "--to-option", "format=binary")
    assert (tmp_path / "same/x/a.csv").read_bytes() == b"n;m\r\n01;2\r\n"
    weft("copy", "in", "typed", "--to-option", "format=parquet")
    assert pq.read_table(tmp_path / "typed/x/a.parquet").to_pylist() == [{"n": "01", "m": 2}]


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("missing.csv t", 1, "missing.csv"),
        ("missing t", 1, "no file, folder or table"),
        ("*.avro t", 1, "no data file"),
        ("mixed t", 2, "b.json"),
        ("notes.md t", 2, "format="),
        ("a.csv mixed", 2, "not a Delta table"),
        ("a.csv b.csv --mode append", 2, "copy to a table"),
        ("a.csv t --mode upsert", 2, "--key"),
        ("a.csv t --mode delete --key n", 1, "no table"),
        ("a.csv t --mode sideways", 2, "sideways"),
        ("a.csv t --version 1", 2, "--version"),
        ("a.csv t --type n=number", 2, "not a type"),
        ("a.csv t --type m=long", 1, "no column 'm'"),
        ("a.csv t --from-option delimeter=;", 2, "delimeter"),
        ("a.csv b.xlsx", 1, "cannot write the Excel format"),
    ],
)
def test_mistakes_are_named_and_write_nothing(weft, tmp_path, arguments, status, expected):
    for name in ("a.csv", "mixed/a.csv", "mixed/b.json", "notes.md"):
        put(tmp_path, name, "n\n1\n")
    before = sorted(tmp_path.rglob("*"))
    assert expected in weft.fails("copy", *arguments.split(), status=status)
    assert sorted(tmp_path.rglob("*")) == before


def test_large_row_groups_reach_a_database_whole_and_in_order(weft, tmp_path, postgres):
    pq.write_table(pa.table({"n": range(300_000)}), tmp_path / "a.parquet", row_group_size=140_000)
    weft("copy", "a.parquet", postgres.url, "--table", "t")
    assert [n for (n,) in postgres("SELECT n FROM t ORDER BY ctid")] == list(range(300_000))
