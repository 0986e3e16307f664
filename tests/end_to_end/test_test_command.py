"""weft test."""

from xml.etree import ElementTree

import pytest

from tests.support.definitions import activity, fabric_lakehouse, fabric_pipeline, write_json
from tests.support.pipelines import (
    append,
    configure,
    declare,
    fail,
    for_each,
    if_condition,
    load,
    request,
    set_variable,
    until,
    wait,
    write_files,
)

CLOCK = "2026-03-01T02:00:00Z"


def add_test(weft, name, **test):
    write_json(weft.folder / "tests" / f"{name}.test.json", {"item": "main", **test})


@pytest.fixture
def project(weft):
    lake = fabric_lakehouse(weft.folder, "Lake")
    activities = [
        activity("Prepare", "HDInsightHive", policy={"retry": 2, "retryIntervalInSeconds": 3600}),
        load("Load", lake, "@{pipeline().parameters.day}.csv", "t", {"Prepare": "Succeeded"}),
        set_variable("Stamp", "at", "@utcNow('HH:mm')", {"Load": "Succeeded"}),
        activity("Tell", "Teams", {"content": "it failed"}, {"Stamp": "Failed Skipped"}),
        if_condition("Never", "@false", [fail("Inner")]),
    ]
    fabric_pipeline(
        weft.folder,
        "main",
        activities,
        parameters=declare(day="string"),
        variables=declare(at="String"),
    )
    configure(weft, connections={"Teams": {"type": "outbox"}}, mocks={"main/Prepare": {}})
    write_files(weft.folder / "tests", {"day.csv": "id\n1\n2\n", "sample.json": "[1]"})
    return {
        "parameters": {"day": "mon"},
        "clock": CLOCK,
        "setup": [{"copy": "day.csv", "to": "Lake.Lakehouse/Files/in/mon.csv"}],
    }


def test_passing_tests_have_fresh_folders_and_take_no_real_time(weft, project):
    source = {"datasetSettings": {"typeProperties": {"location": {"fileName": "mon.csv"}}}}
    expect = {
        "variables": {"at": "03:00"},
        "activities": {
            "Prepare": {"attempts": 2},
            "main/Load": {"input": {"source": source}, "output": {"rowsCopied": 2}},
            "Tell": "Skipped",
            "Inner": {"runs": 0},
        },
        "outbox": [],
        "sql": [{"query": "SELECT id FROM Lake.t", "rows": {"$unordered": [{}, {"id": "1"}]}}],
    }
    for name in ("once", "twice"):
        add_test(
            weft, name, **project, mocks={"main/Prepare": [{"status": "Failed"}, {}]}, expect=expect
        )
    add_test(
        weft,
        "missing",
        parameters={"day": "tue"},
        expect={
            "activities": {"Load": {"error": "tue.csv"}},
            "outbox": [{"text": {"$matches": "^it"}}],
        },
    )
    report = weft.json("test")
    assert (report["passed"], report["failed"]) == (3, 0)
    assert report["coverage"] == {
        "activities": 6,
        "reached": 5,
        "unreached": [{"pipeline": "main", "activities": ["Inner"], "of": 6}],
    }
    assert "main: Tell, Inner" in weft("test", "tests/once.test.json").stdout
    assert not (weft.folder / ".weft").exists()


def test_a_failure_shows_expected_beside_actual(weft, project):
    expect = {
        "status": "Failed",
        "variables": {"at": "09:00", "other": 1},
        "activities": {"Tell": "Succeeded", "Inner": {"status": "Failed"}, "Load": {"runs": 2}},
        "outbox": {"$count": 1},
        "sql": [
            {"query": "SELECT count(*) AS n FROM Lake.t WHERE 1 < 2", "rows": [{"n": 3}]},
            {"query": "SELECT * FROM Lake.absent", "rows": []},
        ],
    }
    add_test(weft, "wrong", **project, expect=expect)
    shown = weft("test", "--junit", "out/results.xml", status=1).stdout
    assert 'variables.at\n          expected: "09:00"\n          actual:   "02:00"' in shown
    assert shown.endswith("0 passed, 1 failed\n")
    assert len(weft.json("test", status=1)["tests"][0]["failures"]) == 9
    suite = ElementTree.parse(weft.folder / "out/results.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert "WHERE 1 < 2" in suite.find("testcase/failure").text


def test_a_test_that_cannot_mean_anything_is_an_error(weft, project):
    assert "no tests found" in weft.fails("test", status=2)
    cases = {
        'no member "expects"': {"expects": {}},
        'no member "state"': {"expect": {"state": "Failed"}},
        "no pipeline has an activity named 'Lod'": {"expect": {"activities": {"Lod": "Skipped"}}},
        "names no activity": {"mocks": {"main/Lod": {}}},
        "no parameter named": {"parameters": {"night": 1}},
        "must be a time": {"clock": "soon"},
        "cannot run activities": {"mocks": {"main/Prepare": None}, "expect": {"status": "Failed"}},
    }
    for number, test in enumerate(cases.values()):
        add_test(weft, str(number), **test)
    (weft.folder / "tests/9.json").write_text('{"item": "main", "expect": {')
    results = weft.json("test", status=1)["tests"]
    for result, message in zip(results, [*cases, "9.json:1"], strict=True):
        assert result["status"] == "error" and message in result["error"]


def test_the_fixed_clock_runs_as_the_real_one_would(weft):
    body = [wait("Work", 60), append("Note", "ends", "@utcNow('mm')", {"Work": "Succeeded"})]
    activities = [
        for_each("Loop", "@range(0, 4)", body, batchCount=2),
        wait("Beside", 90),
        until("Poll", "@false", [wait("Pause", 600)], {"Loop": "Succeeded"}, timeout="01:00:00"),
    ]
    fabric_pipeline(weft.folder, "main", activities, variables=declare(ends="Array"))
    expect = {
        "error": "timed out",
        "durationMs": 62 * 60_000,
        "variables": {"ends": {"$unordered": ["01", "01", "02", "02"]}},
        "activities": {"Note": [{"input": {"value": end}} for end in ("01", "01", "02", "02")]},
    }
    add_test(weft, "clock", clock=CLOCK, expect=expect)
    weft("test")


def test_tests_are_offline_and_leave_bound_folders_alone(weft):
    samples = write_files(weft.folder / "samples", {"in/a.csv": "id\n"})
    configure(weft, connections={"store": {"type": "folder", "path": "samples"}})
    dataset = {
        "type": "Binary",
        "externalReferences": {"connection": "store"},
        "typeProperties": {"location": {"folderPath": "in"}},
    }
    activities = [
        activity("Tidy", "Delete", {"datasetSettings": dataset}),
        request("Out", "https://weft.invalid/"),
    ]
    fabric_pipeline(weft.folder, "main", activities)
    for name in ("first", "second"):
        add_test(
            weft,
            name,
            expect={"error": "offline", "activities": {"Tidy": {"output": {"filesDeleted": 1}}}},
        )
    weft("test")
    assert (samples / "in/a.csv").exists()
