"""Triggers in a server: firing once across kills, windows, files, events, notices and retention."""

import contextlib
import email
import email.policy
import http.client
import json
import os
import random
import sqlite3
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.definitions import (
    expression,
    fabric_lakehouse,
    fabric_pipeline,
    factory_item,
    write_json,
)
from tests.support.pipelines import (
    configure,
    declare,
    fail,
    if_condition,
    load,
    outbox,
    request,
    set_variable,
    succeed,
    write_files,
)
from tests.support.serving import factory_trigger, kill_with_runs, wait_for
from tests.support.web import Answer

START = datetime(2026, 1, 1, tzinfo=UTC)
WINDOW = {"Note": "@trigger().outputs.windowStartTime"}


def stamp(moment):
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def hour(number):
    return stamp(START + timedelta(hours=number))


def pipeline(weft, activities=None, name="main"):
    declared = {"parameters": declare(Note=("string", "")), "variables": declare(seen="String")}
    fabric_pipeline(weft.folder, name, activities or [succeed("only")], **declared)


def windows(weft, name, target="main", state="Started", **settings):
    usual = {"frequency": "Hour", "interval": 1, "startTime": hour(0), "maxConcurrency": 1}
    settings = {**usual, **settings}
    factory_trigger(weft.folder, name, "TumblingWindowTrigger", settings, target, WINDOW, state)


def play(weft, clock, until=None):
    """Lets the test clock run, and gives what the server printed."""
    return weft(
        "serve", "--offline", "--port", 0, "--clock", clock, "--until", until or clock
    ).stderr


def history(weft, trigger=None):
    """Oldest first."""
    runs = weft.json("runs")[::-1]
    return [run for run in runs if trigger in (None, run.get("trigger", {}).get("TriggerName"))]


def notes(runs):
    return [run["parameters"].get("Note") for run in runs]


def write_a_year_of_triggers(weft):
    """Gives the scheduled times that each should have. The clocks change on Sundays."""
    pipeline(weft)
    days = [START + timedelta(days=number) for number in range(365)]

    def local(zone, clock, wanted):
        return [
            stamp(day.replace(hour=clock, minute=30, tzinfo=ZoneInfo(zone)))
            for day in days
            if wanted(day)
        ]

    weekly = {"type": "Weekly", "times": ["02:30"], "weekdays": ["Sunday"]}
    schedule = {
        "enabled": True,
        "configuration": {**weekly, "localTimeZoneId": "Romance Standard Time"},
    }
    write_json(weft.folder / "main.DataPipeline/.schedules", {"schedules": [schedule]})
    sundays = [{"day": "Sunday", "occurrence": number} for number in (1, 2)]
    monthly = {"frequency": "Month", "timeZone": "Pacific Standard Time", "startTime": "2026-01-01"}
    monthly["schedule"] = {"hours": [1], "minutes": [30], "monthlyOccurrences": sundays}
    factory_trigger(weft.folder, "monthly", "ScheduleTrigger", {"recurrence": monthly}, "main")
    windows(weft, "months", frequency="Month")
    after_months = {"referenceTrigger": {"referenceName": "months"}, "offset": "-31.00:00:00"}
    after_itself = {"offset": "-28.00:00:00"}
    windows(
        weft, "weeks", interval=28 * 24, dependsOn=[after_months, after_itself], maxConcurrency=3
    )
    factory_trigger(
        weft.folder,
        "told",
        "CustomEventsTrigger",
        {"events": ["done"]},
        "main",
        {"Note": "@triggerBody().event.id"},
    )
    cron = {"name": "cron", "cron": "30 2 5 * *", "timeZone": "Australia/Sydney"}
    dropped = {
        "name": "dropped",
        "onFile": "drop/*",
        "settleSeconds": 0,
        "parameters": {"Note": "@triggerBody().fileName"},
    }
    configure(weft, triggers=[{"run": "main", **cron}, {"run": "main", **dropped}])
    return {
        "main-schedule": local("Europe/Paris", 2, lambda day: day.weekday() == 6),
        "monthly": local(
            "America/Los_Angeles", 1, lambda day: day.weekday() == 6 and day.day <= 14
        ),
        "cron": local("Australia/Sydney", 2, lambda day: day.day == 5),
        "months": [
            stamp(day + timedelta(days=1)) for day in days if (day + timedelta(days=1)).day == 1
        ],
        "weeks": [stamp(day) for day in days[28::28]],
    }


def test_a_year_of_every_kind_of_trigger_fires_once_although_the_server_is_killed(weft, serve):
    expected = write_a_year_of_triggers(weft)
    chance = random.Random(10)
    arguments = ["--clock", hour(0), "--until", hour(365 * 24)]
    play(weft, hour(0))
    events = []
    for life in range(14):
        write_files(weft.folder, {f"drop/{life:02}": "x"})
        events.append({"id": f"{life:02}", "eventType": "done"})
        server = serve(*arguments)
        lines = server.log.count("\n") + chance.randrange(1, 24)
        with contextlib.suppress(OSError, http.client.HTTPException):  # The year may be over.
            server.post("/api/events", events)
        wait_for(lambda s=server, n=lines: s.log.count("\n") >= n or s.process.poll() is not None)
        time.sleep(chance.uniform(0, 0.04))
        if life % 3 == 0:
            server.process.kill()  # Its runs go on.
            server.process.wait()
        else:
            kill_with_runs(server.process)
    last = serve("--clock", hour(0))
    last.post("/api/events", events)
    last.stop()
    weft("serve", "--offline", "--port", 0, *arguments)

    groups = defaultdict(list)
    for run in history(weft):
        groups[run["groupId"]].append(run)
    found = defaultdict(list)
    for runs in groups.values():
        *earlier, final = [run["status"] for run in runs]
        assert (set(earlier) <= {"Interrupted"}, final) == (True, "Succeeded")
        trigger = runs[0]["trigger"]
        scheduled = trigger["TriggerOccasion"].get("scheduledTime")
        found[trigger["TriggerName"]].append(scheduled or runs[0]["parameters"]["Note"])
        if scheduled and trigger["TriggerName"] != "weeks":
            assert runs[0]["triggerTime"][:19] == scheduled[:19]
    names = [event["id"] for event in events]
    assert {name: sorted(times) for name, times in found.items()} == {
        **expected,
        "dropped": names,
        "told": names,
    }


@pytest.mark.parametrize("ending", ["killed with its run", "killed alone", "stopped"])
def test_a_window_that_was_under_way_loads_once(weft, serve, web, ending):
    gate = threading.Event()
    site = web(lambda _: gate.wait(120) and Answer({}))
    lake = fabric_lakehouse(weft.folder, "Lake")
    pipeline(
        weft,
        [load("load", lake, "a.csv", "t"), request("call", site.url, after={"load": "Succeeded"})],
    )
    write_files(weft.folder / ".weft/Lake.Lakehouse/Files/in", {"a.csv": "n\n1\n"})
    windows(weft, "hourly")
    first = serve("--clock", hour(1))
    wait_for(lambda: site.requests)
    if ending == "killed with its run":
        kill_with_runs(first.process)
    elif ending == "killed alone":
        first.process.kill()
        first.process.wait()
    else:
        first.stop()
    second = serve("--clock", hour(1))
    wait_for(lambda: second.get("/api/status")["running"])
    gate.set()
    wait_for(lambda: second.get("/api/triggers/hourly")["firings"][0]["status"] == "Succeeded")
    before = {"killed with its run": ["Interrupted"], "killed alone": [], "stopped": ["Cancelled"]}
    assert [run["status"] for run in second.runs()] == [*before[ending], "Succeeded"]
    assert weft.json("table", "show", "Lake.t")["rows"] == 1


def test_missed_schedule_times_are_dropped_and_missed_windows_are_not(weft):
    pipeline(weft, [set_variable("keep", "seen", expression("@trigger().scheduledTime"))])
    windows(weft, "hourly", delay="00:10:00")
    configure(weft, triggers=[{"run": "main", "cron": "0 * * * *"}])
    play(weft, hour(0.5), hour(1.5))
    assert f"weft triggers backfill 'main-cron' --from {hour(2)}" in play(weft, hour(3.5), hour(4))
    assert [run["variables"]["seen"] for run in history(weft, "main-cron")] == [hour(1), hour(4)]
    assert notes(history(weft, "hourly")) == [hour(0), hour(1), hour(2)]
    result = weft.json("triggers", "backfill", "main-cron", "--from", hour(1))
    assert result == {"queued": 2, "skipped": 1, "firings": {"Succeeded": 3}}
    assert [run["variables"]["seen"] for run in history(weft, "main-cron")[2:]] == [
        hour(2),
        hour(3),
    ]
    assert "a test clock" in weft.fails("serve", "--port", 0, status=2)


def test_a_long_backlog_waits_to_be_told(weft, serve):
    pipeline(weft)
    configure(weft, serve={"longestBacklog": 2})
    for name in ("wanted", "unwanted"):
        windows(weft, name)
    assert "backlog of 3 windows" in play(weft, hour(3), hour(4))
    assert [(entry["state"], entry["backlog"]) for entry in weft.json("triggers")] == [
        ("Held", 4)
    ] * 2
    assert history(weft) == []
    weft("triggers", "skip", "unwanted")
    server = serve("--clock", hour(4))
    weft("triggers", "backfill", "wanted", "--from", hour(1), "--to", hour(2))
    weft("triggers", "catch-up", "wanted")
    assert notes(server.settle(4)) == [hour(1), hour(0), hour(2), hour(3)]
    server.post("/api/triggers/wanted/skip", None, 409)
    again = {"from": hour(3), "again": True}
    assert server.post("/api/triggers/wanted/backfill", again, 202) == {"queued": 1, "skipped": 0}
    server.settle(5)
    windows(weft, "wanted", interval=4)
    wait_for(lambda: server.get("/api/triggers/wanted")["state"] == "Held")
    server.stop()
    play(weft, hour(5))
    assert notes(history(weft, "unwanted")) == [hour(4)]


def test_windows_run_oldest_first_and_so_many_at_once(weft, serve, web):
    gate = threading.Semaphore(0)
    site = web(lambda _: gate.acquire(timeout=120) and Answer({}))
    pipeline(weft, [request("call", site.url)])
    windows(weft, "hourly", maxConcurrency=2)
    server = serve("--clock", hour(4))
    for started in (2, 3, 4):
        wait_for(lambda count=started: len(site.requests) >= count)
        assert notes(server.runs()) == [hour(number) for number in range(started)]
        gate.release()
    gate.release()
    assert {run["status"] for run in server.settle(4)} == {"Succeeded"}


def test_a_window_is_retried_and_its_dependents_wait_until_a_rerun_mends_it(weft, serve):
    is_second = f"@equals(pipeline().parameters.Note, '{hour(1)}')"
    pipeline(weft, [if_condition("judge", is_second, [fail("boom")])], name="source")
    pipeline(weft)
    windows(
        weft, "up", "source", endTime=hour(4), retryPolicy={"count": 2, "intervalInSeconds": 60}
    )
    after_up = [{"referenceTrigger": {"referenceName": "up"}}]
    windows(weft, "down", interval=2, endTime=hour(6), dependsOn=after_up)
    configure(weft, connections={"box": {"type": "outbox"}}, notices=[{"connection": "box"}])
    play(weft, hour(0), hour(6))
    tries = [run for run in history(weft, "up") if run["status"] == "Failed"]
    assert [run["startedAt"][11:19] for run in tries] == ["02:00:00", "02:01:00", "02:02:00"]
    assert len({run["groupId"] for run in tries}) == 3
    assert [notice["runId"] for notice in outbox(weft.folder / ".weft")] == [tries[-1]["runId"]]
    assert notes(history(weft, "down")) == [hour(2)]

    pipeline(weft, [if_condition("judge", is_second, [succeed("boom")])], name="source")
    server = serve("--clock", hour(6))
    server.post(f"/api/runs/{tries[-1]['runId']}/rerun", None, 202)
    wait_for(lambda: len(server.runs("trigger=down&status=Succeeded")) == 2)
    server.stop()
    play(weft, hour(6), hour(8 * 24))
    assert notes(history(weft, "down")) == [hour(2), hour(0), hour(4)]
    assert "waited for seven days" in outbox(weft.folder / ".weft")[-1]["error"]["message"]


def test_a_file_fires_once_it_is_complete(weft, serve):
    name = expression(
        "@concat(pipeline()?.TriggerEvent?.FolderPath, '/', pipeline()?.TriggerEvent?.FileName)"
    )
    pipeline(weft, [set_variable("keep", "seen", name)])
    configure(
        weft,
        triggers=[
            {"run": "main", "onFile": "Lake.Lakehouse/Files/in/**/*.csv", "settleSeconds": 0}
        ],
    )
    folder = write_files(weft.folder / ".weft/Lake.Lakehouse/Files/in", {"old.csv": "1"})
    server = serve()

    def seen(count):
        runs = server.settle(count)
        return [server.get(f"/api/runs/{run['runId']}")["variables"]["seen"] for run in runs]

    with (folder / "slow.csv").open("w") as slow:
        print("half", file=slow, flush=True)
        write_files(folder, {".hidden.csv": "1", "other.txt": "1", "deep/ünlü $(x).csv": "1"})
        assert seen(1) == ["Files/in/deep/ünlü $(x).csv"]
    assert seen(2)[1:] == ["Files/in/slow.csv"]
    kill_with_runs(server.process)
    write_files(folder, {"old.csv": "changed"})
    server = serve()
    assert seen(3)[2:] == ["Files/in/old.csv"]


def test_a_file_must_rest_unless_it_was_moved_in(weft, serve):
    pipeline(weft)
    entry = {"run": "main", "onFile": "drop/*", "parameters": {"Note": "@triggerBody().fileName"}}
    configure(weft, triggers=[{**entry, "settleSeconds": 600}])
    (weft.folder / "drop").mkdir()
    server = serve()
    write_files(weft.folder, {"drop/appended": "1", "drop/moved.part": "1"})
    os.rename(weft.folder / "drop/moved.part", weft.folder / "drop/moved")
    assert notes(server.settle(1)) == ["moved"]


def test_storage_events_come_from_the_accounts_stand_in(weft, serve):
    pipeline(weft)
    url = {"url": "https://acct.dfs.core.windows.net"}
    factory_item(weft.folder, "linkedService", "ls", type="AzureBlobFS", typeProperties=url)
    settings = {"scope": "/subscriptions/s/storageAccounts/acct", "ignoreEmptyBlobs": True}
    settings |= {"blobPathBeginsWith": "/land/blobs/in/sales_", "blobPathEndsWith": ".csv"}
    note = {"Note": "@{triggerBody().folderPath}|@{trigger().outputs.body.fileName}"}
    for name in ("Created", "Deleted"):
        events = {"events": [f"Microsoft.Storage.Blob{name}"]}
        factory_trigger(weft.folder, name, "BlobEventsTrigger", settings | events, "main", note)
    quick = [{"trigger": name, "settleSeconds": 0} for name in ("Created", "Deleted")]
    configure(weft, connections={"ls": {"type": "folder", "path": "store"}}, triggers=quick)
    folder = write_files(weft.folder / "store", {"land/in/sales_0.csv": "1"})
    server = serve()
    ignored = {"land/in/sales_empty.csv": "", "land/in/costs.csv": "1", "else/in/sales_1.csv": "1"}
    write_files(folder, {**ignored, "land/in/sales_2026/a.CSV": "1"})
    assert notes(server.settle(1)) == ["land/in/sales_2026|a.CSV"]
    (folder / "land/in/sales_0.csv").unlink()
    deleted = server.settle(2)[1]
    assert (deleted["trigger"]["TriggerName"], notes([deleted])) == (
        "Deleted",
        ["land/in|sales_0.csv"],
    )


def test_a_blob_in_azure_storage_fires(weft, serve, azurite):
    pipeline(weft)
    settings = {"scope": "/x/acct", "events": ["Microsoft.Storage.BlobCreated"]}
    settings["blobPathBeginsWith"] = f"/{azurite.container}/blobs/in/"
    factory_trigger(
        weft.folder,
        "blob",
        "BlobEventsTrigger",
        settings,
        "main",
        {"Note": "@triggerBody().fileName"},
    )
    extra = {"trigger": "blob", "connection": "ls", "pollSeconds": 1, "settleSeconds": 0}
    configure(weft, connections={"ls": azurite.binding}, triggers=[extra])
    azurite.write({"in/old.csv": b"1"})
    server = serve()

    def has_listed():
        with contextlib.closing(sqlite3.connect(weft.folder / ".weft/triggers.db")) as state:
            return state.execute("SELECT * FROM files").fetchall()

    wait_for(has_listed)
    azurite.write({"other/a.csv": b"1", "in/new.csv": b"1"})
    assert notes(server.settle(1)) == ["new.csv"]


def test_custom_events_are_filtered_and_one_that_lacks_its_data_fails(weft, serve):
    pipeline(weft)
    settings = {"scope": "/topics/loads", "events": ["CopyDone"], "subjectBeginsWith": "erp/"}
    factory_trigger(
        weft.folder,
        "told",
        "CustomEventsTrigger",
        settings,
        "main",
        {"Note": "@triggerBody().event.data.table"},
    )
    server = serve()
    good = {"id": "1", "eventType": "copydone", "subject": "erp/x", "data": {"table": "@{guid()}"}}
    others = [
        {**good, "eventType": "x"},
        {**good, "subject": "crm/x"},
        {**good, "topic": "/topics/b"},
    ]
    key = {"Authorization": None, "aeg-sas-key": server.token}
    assert server.send("POST", "/api/events", [good, *others], key).json == {"fired": 1}
    assert server.post("/api/events?topic=loads", [good, {**good, "data": {}}]) == {"fired": 1}
    first, second = server.settle(2)
    assert notes([first]) == ["@{guid()}"]
    assert (second["status"], "table" in second["error"]["message"]) == ("Failed", True)


def test_only_a_triggered_failure_is_mailed_and_posted_until_it_is_heard(
    weft, serve, web, mail_server
):
    answers = iter([Answer(status=404), Answer({})])
    hook = web(lambda _: next(answers))
    pipeline(weft, [fail("boom", message="bad\r\nBcc: x@example.com password=hunter2secret")])
    configure(
        weft,
        connections={"mail": {"type": "smtp", "url": mail_server.url, "from": "weft@example.com"}},
        triggers=[{"run": "main", "cron": "0 1 * * *"}],
        notices=[
            {"connection": "mail", "to": "team@example.com"},
            {"url": hook.url},
            {"url": hook.url, "items": ["other*"]},
        ],
    )
    server = serve("--clock", hour(0))
    assert server.run("main")["status"] == "Failed"
    server.stop()
    play(weft, hour(0), hour(1))
    assert len(hook.requests) == 1
    play(weft, hour(1), hour(12))
    (run,) = history(weft, "main-cron")
    first, second = (json.loads(call.body) for call in hook.requests)
    assert first == second
    assert (first["runId"], first["item"], first["trigger"]) == (run["runId"], "main", "main-cron")
    assert [line for line in mail_server.commands if line.startswith("RCPT")] == [
        "RCPT TO:<team@example.com>"
    ]
    message = email.message_from_bytes(mail_server.message, policy=email.policy.default)
    text = message.get_body("plain").get_content()
    assert (message["Subject"].endswith("main failed"), message["Bcc"]) == (True, None)
    assert run["runId"] in text
    assert "hunter2secret" not in text + first["text"]


def test_an_edited_trigger_takes_effect_and_a_run_keeps_its_definitions(weft, serve, web):
    gate = threading.Event()
    site = web(lambda _: gate.wait(120) and Answer({}))
    write_files(weft.folder, {"flow.Dataflow/mashup.pq": "section Section1; shared Q = 1;"})
    refresh = {"name": "flow", "type": "RefreshDataflow", "typeProperties": {"dataflowId": "flow"}}
    refresh["dependsOn"] = succeed("", {"call": "Succeeded"})["dependsOn"]
    pipeline(weft, [request("call", site.url), refresh])
    server = serve("--clock", hour(1))
    configure(weft, triggers=[{"run": "main", "cron": "0 1 * * *"}])
    wait_for(lambda: site.requests)
    write_files(weft.folder, {"flow.Dataflow/mashup.pq": "section Section1; shared Q = (;"})
    pipeline(weft, [fail("call")])
    gate.set()
    assert [run["status"] for run in server.settle(1)] == ["Succeeded"]
    assert server.run("flow")["status"] == server.run("main")["status"] == "Failed"


def test_retention_keeps_what_can_be_rerun_and_forgets_no_window(weft):
    pipeline(weft)
    pipeline(weft, [fail("boom")], name="broken")
    windows(weft, "good", endTime=hour(1))
    windows(weft, "bad", "broken", endTime=hour(1))
    configure(weft, serve={"keepDays": 2})
    play(weft, hour(0), hour(2 * 24))
    assert len(history(weft)) == 2
    play(weft, hour(29 * 24))
    assert [run["item"] for run in history(weft)] == ["broken"]
    play(weft, hour(31 * 24))
    assert weft.json("triggers", "backfill", "good", "--from", hour(0))["queued"] == 0
    assert history(weft) == []


def test_trigger_state_of_a_later_weft_is_refused(weft):
    pipeline(weft)
    play(weft, hour(0))
    with contextlib.closing(sqlite3.connect(weft.folder / ".weft/triggers.db")) as state:
        state.execute("PRAGMA user_version = 99")
    assert "triggers.db has format 99, of a later weft" in weft.fails("serve", "--port", 0)
