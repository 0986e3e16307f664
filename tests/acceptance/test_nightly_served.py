"""The `nightly` workspace under `weft serve`."""

import shutil

from tests.support.program import SHARED

NIGHTLY = SHARED / "acceptance/nightly"


def test_dropping_a_file_starts_pl_products_with_its_name(weft, serve):
    common = ["-w", NIGHTLY, "--data", weft.folder / "data"]
    server = serve(*common, "--clock", "2026-03-01T12:00Z")
    dropped = weft.folder / "data/AnadoluLH.Lakehouse/Files/ham/Yeni Ürünler.csv"
    shutil.copyfile(NIGHTLY / "samples/Urunler.csv", dropped)
    (run,) = server.settle(1)
    assert (run["item"], run["status"]) == ("pl_products", "Succeeded")
    (copy,) = server.get(f"/api/runs/{run['runId']}/attempts")["value"]
    location = copy["input"]["source"]["datasetSettings"]["typeProperties"]["location"]
    assert (location["fileName"], copy["output"]["rowsCopied"]) == (dropped.name, 40)
    (nightly,) = weft.json("triggers", "pl_nightly-schedule", *common)
    assert nightly["next"][0]["time"] == "2026-03-01T23:30:00Z"
