"""When triggers fire, as `weft triggers` previews it, and what `weft check` says of them."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.definitions import fabric_item, fabric_pipeline, factory_item, write_json
from tests.support.pipelines import configure, declare, succeed
from tests.support.serving import factory_trigger

BERLIN, SYDNEY, NEW_YORK = map(ZoneInfo, ("Europe/Berlin", "Australia/Sydney", "America/New_York"))
DAYS = [date(2026, 1, 1) + timedelta(days=number) for number in range(365)]
START, END = datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 12, 31, tzinfo=UTC)


def at(zone, times, wanted=lambda _: True):
    """Python takes a repeated time at its first occurrence, and a skipped one late."""
    days = [day for day in DAYS if wanted(day)]
    moments = (
        datetime.combine(day, time.fromisoformat(text), zone) for day in days for text in times
    )
    return sorted({moment.astimezone(UTC) for moment in moments})


def every(step, first):
    return [first + step * number for number in range((END - first) // step + 1)]


def is_last(day, days=1):
    return (day + timedelta(days=days)).month != day.month


def fabric(kind, zone="W. Europe Standard Time", **settings):
    bounds = {"startDateTime": "2026-01-01T00:00:00", "endDateTime": "2027-01-01T00:00:00"}
    return "fabric", {"type": kind, "localTimeZoneId": zone, **bounds, **settings}


def recurrence(frequency, interval=1, start="2026-01-01T00:00:00", **schedule):
    settings = {
        "frequency": frequency,
        "interval": interval,
        "startTime": start,
        "endTime": "2027-01-01",
    }
    return "factory", {**settings, "timeZone": "Eastern Standard Time", "schedule": schedule}


def cron(text, zone="Australia/Sydney", **bounds):
    return "cron", {"cron": text, "timeZone": zone, "end": "2027-01-01", **bounds}


def berlin(*fields):
    return datetime(*fields, tzinfo=BERLIN).astimezone(UTC)


YEAR = [
    (fabric("Daily", times=["02:30", "03:30", "23:59"]), at(BERLIN, ["02:30", "03:30", "23:59"])),
    (
        fabric("Daily", "Egypt Standard Time", times=["00:00"]),
        at(ZoneInfo("Africa/Cairo"), ["00:00"]),
    ),
    (fabric("Cron", interval=450), every(timedelta(minutes=450), berlin(2026, 1, 1))),
    (
        fabric("Weekly", times=["2:00"], weekdays=["Sunday", "Wednesday"]),
        at(BERLIN, ["02:00"], lambda day: day.weekday() in (2, 6)),
    ),
    (
        fabric(
            "Monthly",
            times=["06:00"],
            recurrence=2,
            occurrence={"occurrenceType": "DayOfMonth", "dayOfMonth": 31},
        ),
        at(BERLIN, ["06:00"], lambda day: day.day == 31 and day.month % 2),
    ),
    (
        fabric(
            "Monthly",
            times=["02:15"],
            occurrence={
                "occurrenceType": "OrdinalWeekday",
                "weekIndex": "Fifth",
                "WeekDay": "Sunday",
            },
        ),
        at(BERLIN, ["02:15"], lambda day: day.weekday() == 6 and day.day > 28),
    ),
    (
        recurrence("Hour", 24, "2026-01-01T09:00:00"),
        every(timedelta(days=1), START.replace(hour=14)),
    ),
    (
        recurrence("Hour", "5", minutes=[20]),
        every(timedelta(hours=5), START.replace(hour=5, minute=20)),
    ),
    (recurrence("Day", 1, "2026-01-01T01:30:15"), at(NEW_YORK, ["01:30:15"])),
    (
        recurrence("Day", 3, "2026-01-02T10:07:00", hours=[2, 17]),
        at(NEW_YORK, ["02:07", "17:07"], lambda day: (day - DAYS[1]).days % 3 == 0)[1:],
    ),
    (
        recurrence("Week", 2, weekDays=["friday", "Monday"], hours=[5], minutes=[0, 45]),
        at(
            NEW_YORK,
            ["05:00", "05:45"],
            lambda day: day.weekday() in (0, 4) and day.isocalendar().week % 2,
        ),
    ),
    (
        recurrence("Month", monthDays=[1, -1]),
        at(NEW_YORK, ["00:00"], lambda day: day.day == 1 or is_last(day)),
    ),
    (
        recurrence("Month", 1, "2026-01-30T08:00:00"),
        at(NEW_YORK, ["08:00"], lambda day: day.day == 30),
    ),
    (
        recurrence("Month", monthlyOccurrences=[{"day": "Friday", "occurrence": -1}]),
        at(NEW_YORK, ["00:00"], lambda day: day.weekday() == 4 and is_last(day, 7)),
    ),
    (cron("30 2 * * *"), at(SYDNEY, ["02:30"])),
    *(
        (
            cron("10 * * * *", "Europe/Berlin", start=f"{day}T00:00Z", end=f"{day}T05:00Z"),
            [datetime.fromisoformat(f"{day}T0{hour}:10Z") for hour in range(5)],
        )
        for day in ("2026-03-29", "2026-10-25")
    ),
    (
        cron("0 9-17/4 13 * FRI"),
        at(SYDNEY, ["09:00", "13:00", "17:00"], lambda day: day.day == 13 or day.weekday() == 4),
    ),
    (
        cron("0 12 * mar,OCT 6-7"),
        at(SYDNEY, ["12:00"], lambda day: day.month in (3, 10) and day.weekday() > 4),
    ),
    (
        cron("@monthly", "Asia/Kathmandu"),
        at(ZoneInfo("Asia/Kathmandu"), ["00:00"], lambda day: day.day == 1),
    ),
]


def write_schedules(weft, cases):
    """Gives the name of each."""
    fabric_pipeline(weft.folder, "main", [succeed("only")])
    schedules, crons, names = [], [], []
    for kind, settings in cases:
        names.append(f"case{len(names)}")
        if kind == "fabric":
            schedules.append({"enabled": True, "jobType": "Execute", "configuration": settings})
            names[-1] = "main-schedule" + (f"-{len(schedules)}" if len(schedules) > 1 else "")
        elif kind == "cron":
            crons.append({"run": "main", "name": names[-1], **settings})
        elif kind == "factory":
            factory_trigger(
                weft.folder, names[-1], "ScheduleTrigger", {"recurrence": settings}, "main"
            )
        else:
            factory_trigger(weft.folder, names[-1], kind, settings, "main")
    write_json(weft.folder / "main.DataPipeline/.schedules", {"schedules": schedules})
    configure(weft, triggers=crons)
    return names


def preview(weft, *arguments):
    return {entry["name"]: entry for entry in weft.json("triggers", *arguments)}


def test_a_year_of_each_kind_of_schedule_agrees_with_pythons_time_zones(weft):
    names = write_schedules(weft, [case for case, _ in YEAR])
    found = preview(weft, "--from", START.isoformat(), "-n", 1800)
    for name, (case, expected) in zip(names, YEAR, strict=True):
        times = [datetime.fromisoformat(firing["time"]) for firing in found[name]["next"]]
        assert [time for time in times if time < END] == [
            time for time in expected if START <= time < END
        ], case
    assert not (weft.folder / ".weft").exists()


def test_bounds_are_in_the_zone_and_windows_follow_their_start(weft):
    bounds = {"startDateTime": "2026-07-01T06:00:00", "endDateTime": "2026-07-02T06:00:00"}
    monthly = {"frequency": "Month", "interval": 1, "startTime": "2026-01-31T10:00:00Z"}
    cases = [
        fabric("Daily", times=["05:00", "06:00"], **bounds),
        (
            "TumblingWindowTrigger",
            {**monthly, "delay": "01:30:00", "endTime": "2026-03-31T10:00:00Z"},
        ),
    ]
    daily, windows = write_schedules(weft, cases)
    found = preview(weft, "--from", "2026-01-01")
    assert [firing["localTime"] for firing in found[daily]["next"]] == [
        "2026-07-01T06:00:00+02:00",
        "2026-07-02T05:00:00+02:00",
        "2026-07-02T06:00:00+02:00",
    ]
    assert [tuple(firing.values()) for firing in found[windows]["next"]] == [
        ("2026-02-28T11:30:00Z", "2026-01-31T10:00:00Z", "2026-02-28T10:00:00Z"),
        ("2026-03-31T11:30:00Z", "2026-02-28T10:00:00Z", "2026-03-31T10:00:00Z"),
    ]
    assert (
        "2026-07-01T04:00:00Z  2026-07-01T06:00:00+02:00"
        in weft("triggers", daily, "--from", "2026-01-01").stdout
    )


def window(**settings):
    usual = {"frequency": "Hour", "interval": 1, "startTime": "2026-01-01T00:00:00Z"}
    return "TumblingWindowTrigger", {**usual, **settings}


FAULTS = [
    (fabric("Hourly"), "must be one of Cron, Daily, Weekly, Monthly"),
    (fabric("Daily", times=["24:00"]), "'24:00'"),
    (fabric("Daily", "Mars Standard Time", times=["01:00"]), "not a time zone"),
    (fabric("Weekly", times=["01:00"], weekdays=[]), 'needs "weekdays"'),
    (fabric("Cron", interval=0), "from 1 to"),
    (fabric("Cron", interval=5, startDateTime="03/04/2026"), "a time such as"),
    (fabric("Cron", interval=5, endDateTime="2020-01-01T00:00:00"), "lies before"),
    (recurrence("Day", weekDays=["Monday"]), "needs the frequency Week"),
    (recurrence("Month", monthDays=[0]), "counted from 1"),
    (recurrence("Day", 10**30), "whole number"),
    (cron("0 0 30 2 *"), "never fires"),
    (cron("0 0 * * * *"), "five fields"),
    (cron("61 * * * *"), "not a minute"),
    (cron("0 0 * * *", "../../etc/passwd"), "not a time zone"),
    (("cron", {"cron": "@daily", "timezone": "UTC"}), 'unknown key "timezone"'),
    (("cron", {"cron": "@daily", "run": "nothing"}), "no item 'nothing'"),
    (("cron", {"onFile": "drop/"}), "must name files"),
    (window(frequency="Minute", interval=4), "from 5 to"),
    (window(delay="soon"), "a span such as"),
    (window(dependsOn=[{"offset": "-00:30:00"}]), "wait for itself"),
    (window(dependsOn=[{"referenceTrigger": {"referenceName": "case7"}}]), "no tumbling window"),
    (window(dependsOn=[{"referenceTrigger": {"referenceName": "case22"}}]), "wait for each other"),
    (window(dependsOn=[{"referenceTrigger": {"referenceName": "case21"}}]), "wait for each other"),
    (
        ("BlobEventsTrigger", {"events": ["Microsoft.Storage.BlobCreated"], "scope": "/x/acct"}),
        "'acct'",
    ),
    (("ChainingTrigger", {}), "no trigger of the type 'ChainingTrigger'"),
]


def test_a_faulty_trigger_is_named_by_the_preview_and_by_check(weft):
    names = write_schedules(weft, [case for case, _ in FAULTS])
    found = preview(weft)
    findings = weft.json("check", status=1)["findings"]
    assert len(findings) == len(FAULTS)
    for name, (_, message) in zip(names, FAULTS, strict=True):
        assert (found[name]["state"], found[name]["next"]) == ("Faulty", [])
        assert message in found[name]["problem"]
        (finding,) = [entry for entry in findings if f"trigger '{name}':" in entry["message"]]
        assert message in finding["message"]
        assert finding["file"] == found[name]["file"]
    assert [entry["severity"] for entry in findings[:2]] == ["unsupported", "unbound"]
    (unknown_key,) = [entry for entry in findings if "timezone" in entry["message"]]
    lines = (weft.folder / "weft.json").read_text().splitlines()
    assert "case14" in lines[unknown_key["line"] + 1]


def test_check_reads_the_parameters_of_weft_jsons_triggers_and_the_servers_settings(weft):
    fabric_pipeline(weft.folder, "main", [succeed("only")], parameters=declare(Table="string"))
    entry = {"run": "main", "cron": "@daily", "parameters": {"table": "x", "Table": "@concat("}}
    configure(weft, triggers=[entry], notices=[{"connection": "mail"}])
    rules = {finding["rule"] for finding in weft.json("check", status=1)["findings"]}
    assert rules == {"schedule-parameter", "expression-syntax", "invalid-trigger"}
    assert "'mail' is not an smtp" in weft.fails("serve", status=2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_schedules_as_windows_saves_them(weft, encoding):
    write_schedules(weft, [fabric("Daily", " w. europe standard time", times=["02:30"])])
    clean = preview(weft, "--from", "2026-03-28")
    path = weft.folder / "main.DataPipeline/.schedules"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert preview(weft, "--from", "2026-03-28") == clean
    assert clean["main-schedule"]["next"][1]["localTime"] == "2026-03-29T03:30:00+02:00"


def test_git_decides_what_is_started_unless_weft_json_does(weft):
    factory_item(weft.folder, "pipeline", "main", activities=[succeed("only")])
    settings = {"recurrence": {"frequency": "Day"}}
    for name, state in [("on", "Started"), ("off", "Stopped"), ("woken", "Stopped")]:
        factory_trigger(weft.folder, name, "ScheduleTrigger", settings, "main", state=state)
    copy = {"type": "Microsoft.DataFactory/factories/triggers", "name": "f/on", "properties": {}}
    write_json(weft.folder / "arm.json", {"contentVersion": "1", "resources": [copy]})
    fabric_item(weft.folder, "Model", "SemanticModel")
    refresh = {"enabled": True, "configuration": fabric("Cron", interval=5)[1]}
    write_json(weft.folder / "Model.SemanticModel/.schedules", {"schedules": [refresh]})
    configure(weft, triggers=[{"trigger": "woken", "enabled": True}, {"trigger": "typo"}])
    assert {name: entry["state"] for name, entry in preview(weft).items()} == {
        "on": "Started",
        "off": "Stopped",
        "woken": "Started",
        "Model-schedule": "Faulty",
        "typo": "Faulty",
    }
