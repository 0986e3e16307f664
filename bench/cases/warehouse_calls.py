"""A logging procedure in the embedded warehouse, called from a parallel ForEach."""

import json
import shutil
from pathlib import Path

from bench.cases.pipeline import activity
from bench.measure import WEFT, Report, measure, run_once

CALLS = 1000
SETUP = """
CREATE TABLE dbo.RunLog (
    Id int IDENTITY PRIMARY KEY,
    RunId uniqueidentifier NOT NULL,
    Item int NOT NULL,
    Message nvarchar(400),
    Status varchar(20) NOT NULL DEFAULT 'Started',
    LoggedAt datetime2 NOT NULL DEFAULT SYSUTCDATETIME());
CREATE TABLE dbo.Totals (Name varchar(20) PRIMARY KEY, Calls int NOT NULL);
INSERT dbo.Totals VALUES ('log', 0);
GO
CREATE PROCEDURE dbo.Log @RunId uniqueidentifier, @Item int, @Message nvarchar(400) AS
    INSERT dbo.RunLog (RunId, Item, Message) VALUES (@RunId, @Item, @Message);
GO
CREATE PROCEDURE dbo.LogAndCount @RunId uniqueidentifier, @Item int, @Message nvarchar(400) AS
    INSERT dbo.RunLog (RunId, Item, Message) VALUES (@RunId, @Item, @Message);
    UPDATE dbo.Totals SET Calls += 1 WHERE Name = 'log';
"""
PROCEDURES = {"Log": "an INSERT", "LogAndCount": "an INSERT and an UPDATE"}


def write_workspace(folder: Path) -> None:
    (folder / "pipeline").mkdir()
    (folder / "setup.sql").write_text(SETUP)
    connections = {"logs": {"type": "embedded", "setup": ["setup.sql"]}}
    (folder / "weft.json").write_text(json.dumps({"connections": connections}))
    parameters = {
        "RunId": {"type": "Guid", "value": "@pipeline().RunId"},
        "Item": {"type": "Int32", "value": "@item()"},
        "Message": {"type": "String", "value": "@concat('item ', item())"},
    }
    for name in PROCEDURES:
        call = activity(
            "Call",
            "SqlServerStoredProcedure",
            storedProcedureName=f"dbo.{name}",
            storedProcedureParameters=parameters,
        )
        call["linkedServiceName"] = {"referenceName": "logs", "type": "LinkedServiceReference"}
        loop = activity("Loop", "ForEach", items=f"@range(0, {CALLS})", activities=[call])
        definition = {"name": name, "properties": {"activities": [loop]}}
        (folder / "pipeline" / f"{name}.json").write_text(json.dumps(definition))


def run(report: Report, scratch: Path) -> None:
    write_workspace(scratch)

    def empty_data() -> None:
        shutil.rmtree(scratch / ".weft", ignore_errors=True)

    report.heading("A logging procedure in a parallel ForEach")
    count = "SELECT COUNT(*) AS rows, COUNT(DISTINCT Item) AS items FROM dbo.RunLog"
    for name, work in PROCEDURES.items():
        timing = measure([WEFT, "run", name, "-w", scratch], empty_data)
        report.timing(f"{CALLS:,} calls: {work}", timing)
        _, output = run_once([WEFT, "sql", "--json", "-w", scratch, "--on", "logs", count], {})
        is_whole = json.loads(output) == [{"rows": CALLS, "items": CALLS}]
        report.target(f"under 3 s, and no row lost: {work}", timing.seconds < 3 and is_whole)
