"""The `nightly` workspace, with the results that the acceptance README gives."""

import pytest

from tests.support.parquet_files import read_with_deltalake
from tests.support.pipelines import last, outbox
from tests.support.program import SHARED

CHANGE = """UPDATE dbo.Sales SET Amount = 1, ChangedAt = '2026-03-01' WHERE Id = 1;
INSERT dbo.Sales (Product, Amount, ChangedAt) VALUES (N'Un', 2, '2026-03-02');"""


class Nightly:
    def __init__(self, weft, data):
        self.weft = weft
        self.data = data
        self.options = ("-w", SHARED / "acceptance/nightly", "--data", data, "--offline")

    def run(self, *arguments, **options):
        return self.weft.json("run", *self.options, "pl_nightly", *arguments, **options)

    def copied(self):
        return last(self.run(), "CopyChanges")["output"]["rowsCopied"]

    def sql(self, on, text):
        return self.weft.json("sql", *self.options, "--on", on, text)

    def sales(self):
        rows = read_with_deltalake(self.data / "AnadoluLH.Lakehouse/Tables/sales").to_pylist()
        return sorted((row["Id"], row["Product"], float(row["Amount"])) for row in rows)


FIRST = [(1, "Çay", 45.5), (2, "Şeker", 32), (3, "Fındık", 210.75)]
SECOND = [(1, "Çay", 1), *FIRST[1:], (4, "Un", 2)]


@pytest.fixture
def nightly(weft, tmp_path):
    return Nightly(weft, tmp_path / "data")


def test_each_run_copies_what_changed(nightly):
    assert [nightly.copied(), nightly.copied()] == [3, 0]
    [mark] = nightly.sql("Control", "SELECT * FROM dbo.Watermark")
    assert mark["Value"].startswith("2026-02-01T09:15:00.123456")
    assert nightly.sales() == FIRST
    nightly.sql("erp", CHANGE)
    assert nightly.copied() == 2
    assert nightly.sales() == SECOND
    assert not (nightly.data / "outbox.jsonl").exists()


def test_a_missing_table_sends_one_message_and_sets_no_mark(nightly):
    assert nightly.run("-p", "Table=Missing", status=1)["status"] == "Failed"
    assert len(outbox(nightly.data)) == 1
    assert nightly.sql("Control", "SELECT * FROM dbo.Watermark") == []


def test_a_kill_at_any_write_loses_and_doubles_nothing(weft, faults, tmp_path):
    traced = Nightly(weft, tmp_path / "traced")
    traced.run(env=faults.environment(traced.data, "none"))
    calls = len(faults.calls())
    assert calls > 20
    for at in range(1, calls, max(calls // 24, 1)):
        nightly = Nightly(weft, tmp_path / f"killed{at}")
        environment = faults.environment(nightly.data, "kill", at)
        with weft.start("run", *nightly.options, "pl_nightly", env=environment) as process:
            process.communicate()
        assert process.returncode in (0, -9)
        assert nightly.run()["status"] == "Succeeded"
        assert nightly.sales() == FIRST, at
        [mark] = nightly.sql("Control", "SELECT * FROM dbo.Watermark")
        assert mark["Value"].startswith("2026-02-01T09:15:00.123456")
