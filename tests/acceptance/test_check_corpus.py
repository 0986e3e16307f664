"""weft check on real workspaces: all load, and the errors are faults known to be there."""

import json
import subprocess
from collections import Counter

from tests.support.program import RELEASE_PROGRAM, SHARED

# Each was read in its file. A name that a workspace uses and lacks is checked below instead.
KNOWN_FAULTS = {
    # Removing a SAS token took the closing quote with it.
    ("microsoft+AzureSynapseEndToEndDemo", "expression-syntax", "Source_DataPrep_DS"),
    # The template leaves the procedure's name to be filled in.
    ("Azure+Azure-DataFactory+45", "invalid-definition", "DeltaCopyfromDB_using_ControlTable"),
    # The template leaves a sort key to be filled in.
    ("Azure+Azure-DataFactory+6", "invalid-definition", "DCSForAzure_SQL_Dataflow"),
    ("Azure+Azure-DataFactory+44", "invalid-definition", "DCSForAzure_SQL_Dataflow"),
    # A script begins "p table", where "drop" has lost its start.
    (
        "Planning-Inspectorate+odw-synapse-workspace",
        "sql-syntax",
        "0_pln_source_to_raw_fileshare_copy_activity",
    ),
    # The item has no mashup.pq.
    ("microsoft+fabric-cicd", "invalid-definition", "Hello Dataflow"),
    # Both depend on an activity that was renamed or removed.
    ("Azure-Player+azure.datafactory.tools+1", "unknown-activity", "Multiple Waits"),
    ("Planning-Inspectorate+odw-synapse-workspace", "unknown-activity", "rel_1273_s51"),
}


def test_every_pipeline_loads_and_every_error_is_a_fault():
    types = Counter()
    faults = set()
    for folder in sorted(
        path for path in (SHARED / "corpus/workspaces").iterdir() if path.is_dir()
    ):
        command = [RELEASE_PROGRAM, "check", "--offline", "--json", "-w", folder]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        types.update(item["type"] for item in report["items"])
        for finding in report["findings"]:
            assert finding["rule"] not in ("unsupported-function", "unsupported-copy"), finding
            if finding["rule"] == "unknown-reference":
                name = finding["message"].split("'")[-2 if "library" in finding["message"] else 1]
                lines = (folder / finding["file"]).read_text().splitlines()[finding["line"] - 1 :]
                assert name in "".join(lines[:4])
                assert not list(folder.glob(f"*/{name}.json"))
            elif finding["severity"] == "error":
                faults.add((folder.name, finding["rule"], finding["item"]))
    assert types["DataPipeline"] == 1449
    assert faults == KNOWN_FAULTS
