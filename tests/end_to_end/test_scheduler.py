"""Dependencies, the final status, containers, variables, calls, retries and cancellation."""

import json
import os
import pty
import random
import signal

import pytest

from tests.support.definitions import activity, expression, fabric_pipeline, factory_item
from tests.support.pipelines import (
    append,
    attempts,
    configure,
    declare,
    execute,
    fail,
    for_each,
    if_condition,
    last,
    run_pipeline,
    set_variable,
    statuses,
    succeed,
    until,
    wait,
)

HANDLER = succeed("Handler", {"A": "Failed"})
NEXT = succeed("Next", {"A": "Succeeded"})


@pytest.mark.parametrize(
    ("followers", "when_a_fails"),
    [
        ([], "Failed"),
        ([HANDLER], "Succeeded"),
        ([HANDLER, NEXT], "Failed"),
        ([HANDLER, NEXT, succeed("Dummy", {"Next": "Skipped"})], "Succeeded"),
        ([NEXT, succeed("Later", {"Next": "Completed"})], "Failed"),
        ([succeed("Cleanup", {"A": "Completed"})], "Succeeded"),
    ],
)
def test_the_final_status_is_that_of_the_leaves(weft, followers, when_a_fails):
    assert run_pipeline(weft, [succeed("A"), *followers])["status"] == "Succeeded"
    record = run_pipeline(weft, [fail("A"), *followers], status=int(when_a_fails == "Failed"))
    assert record["status"] == when_a_fails
    if when_a_fails == "Failed":
        assert record["error"]["message"] == "Operation on target A failed: it broke"
        assert record["error"]["errorCode"] == "500"
    else:
        assert record["warnings"][0].startswith("'A' failed, but")


def test_random_graphs_end_as_the_rules_say(weft):
    dice = random.Random(3)
    accepts = {name: {name} for name in ("Succeeded", "Failed", "Skipped")}
    accepts["Completed"] = {"Succeeded", "Failed"}
    expected, containers = {}, []
    for graph in range(60):
        ended, blamed, leaves, body = {}, {}, set(), []
        for name in (f"{graph}-{index}" for index in range(7)):
            earlier = dice.sample(sorted(ended), min(len(ended), dice.randrange(3)))
            edges = {each: dice.sample(sorted(accepts), dice.randint(1, 2)) for each in earlier}
            fails = dice.random() < 0.3
            runs = all(any(ended[e] in accepts[c] for c in edges[e]) for e in edges)
            ended[name] = "Skipped" if not runs else "Failed" if fails else "Succeeded"
            blamed[name] = fails if runs else any(blamed[each] for each in edges)
            leaves = leaves - set(edges) | {name}
            after = {each: " ".join(conditions) for each, conditions in edges.items()}
            body.append((fail if fails else succeed)(name, after))
        dice.shuffle(body)
        containers.append(if_condition(f"If{graph}", "@true", body))
        expected |= ended
        expected[f"If{graph}"] = "Failed" if any(map(blamed.get, leaves)) else "Succeeded"
    assert statuses(run_pipeline(weft, containers, status=1)) == expected


def test_inactive_activities_pass_on_their_marked_result(weft):
    record = run_pipeline(
        weft,
        [
            activity("Off", "Copy", state="Inactive", onInactiveMarkAs="Failed"),
            set_variable("Handler", "v", "@activity('Off').status", {"Off": "Failed"}),
            set_variable("Reader", "v", "@activity('Off').output.x", {"Handler": "Succeeded"}),
        ],
        variables=declare(v="String"),
        status=1,
    )
    assert statuses(record) == {"Off": "Inactive", "Handler": "Succeeded", "Reader": "Failed"}
    assert record["variables"] == {"v": "Inactive"}


def test_a_handler_reads_the_error(weft):
    text = "@{activity('a').Error.Message} @{activity('A').error.errorCode} @{activity('A').Status}"
    activities = [fail("A"), set_variable("Note", "v", text, {"A": "Failed"})]
    record = run_pipeline(weft, activities, variables=declare(v="String"))
    assert record["variables"]["v"] == "it broke 500 Failed"


@pytest.mark.parametrize(
    ("activities", "message"),
    [
        (
            [succeed("A", {"B": "Succeeded"}), succeed("B", {"A": "Failed"})],
            "a dependency cycle: 'B' waits for 'A' waits for 'B'",
        ),
        ([succeed("A", {"Ghost": "Succeeded"})], "'A' depends on 'Ghost'"),
        ([succeed("A"), succeed("a")], "two activities are named 'a'"),
        ([succeed("A"), succeed("B", {"A": "Done"})], "the dependency condition 'Done'"),
        ([for_each("Out", "@range(0,1)", [for_each("In", "@range(0,1)", [])])], "inside the loop"),
        ([{"name": "A"}], "has no type"),
    ],
)
def test_a_pipeline_that_cannot_be_scheduled_does_not_start(weft, activities, message):
    fabric_pipeline(weft.folder, "main", activities)
    errors = weft.fails("run", "main")
    assert message in errors and "pipeline-content.json" in errors
    assert weft.json("runs") == []


def test_parameters_are_typed_and_checked(weft):
    text = "@{add(pipeline().parameters.n, 1)} @{pipeline().parameters.list[1]}"
    record = run_pipeline(
        weft,
        [set_variable("Set", "v", text)],
        *("-p", "N=41", "-p", 'list=["a","b"]'),
        parameters=declare(n=("int", 1), list="array"),
        variables=declare(v="String"),
    )
    assert record["variables"]["v"] == "42 b"
    assert "its parameters: n, list" in weft.fails("run", "main", "-p", "m=1", status=2)
    assert "many" in weft.fails("run", "main", "-p", "n=many", status=2)
    assert "nothing" in weft.fails("run", "nothing", status=2)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (set_variable("X", "text", expression("@add(1, 2)")), "must be of type String, not 3"),
        (set_variable("X", "text", "@concat(variables('text'), 'a')"), "cannot be set from itself"),
        (set_variable("X", "missing", "a"), "no variable named 'missing'"),
        (append("X", "text", "a"), "must be an array"),
        (for_each("X", "@'abc'", []), 'items must be an array, not "abc"'),
        (for_each("X", "@range(0, 2)", [], batchCount=51), "from 1 to 50, not 51"),
        (for_each("X", "@union(range(0, 100000), range(100000, 1))", []), "at most 100000 items"),
        (if_condition("X", "@'yes'", []), "must be true or false"),
        (wait("X", "soon"), "waitTimeInSeconds must be a whole number"),
        (succeed("X", policy={"timeout": "a while"}), "timeout must be a time span"),
    ],
)
def test_wrong_values_fail_their_activity(weft, step, message):
    record = run_pipeline(weft, [step], variables=declare(text="String"), status=1)
    assert message in last(record, "X")["error"]["message"]


def test_literals_written_as_strings_work_like_clean_ones(weft):
    body = [append("Add", "seen", "@item()"), wait("Pause", "0")]
    record = run_pipeline(
        weft,
        [
            for_each("Loop", "@range(0, 5)", body, isSequential="true"),
            set_variable("Flag", "flag", "true"),
            set_variable("Count", "count", "7"),
        ],
        variables=declare(seen="Array", flag="Boolean", count="Integer"),
    )
    assert record["variables"] == {"seen": [0, 1, 2, 3, 4], "flag": True, "count": 7}


@pytest.mark.parametrize("sequential", [True, False])
def test_a_failed_item_stops_no_other(weft, sequential):
    check = if_condition("Check", "@equals(mod(item(), 10), 3)", [fail("No", message="@{item()}!")])
    body = [succeed("First"), check, append("Add", "seen", "@item()", {"Check": "Succeeded"})]
    record = run_pipeline(
        weft,
        [for_each("Loop", "@range(0, 30)", body, isSequential=sequential)],
        variables=declare(seen="Array"),
        status=1,
    )
    assert sorted(record["variables"]["seen"]) == [n for n in range(30) if n % 10 != 3]
    assert sorted(each["iteration"] for each in attempts(record, "No")) == [3, 13, 23]
    assert record["error"]["message"].endswith("Error: 3!")


def test_each_item_sees_its_own_results(weft):
    keep = {"items": "@range(0, 100)", "condition": expression("@equals(item(), 0)")}
    body = [
        fail("Echo", message="@{item()}"),
        succeed("Pause", {"Echo": "Failed"}),
        activity("Keep", "Filter", keep, {"Pause": "Succeeded"}),
        append(
            "Add",
            "pairs",
            "@createArray(item(), int(activity('Echo').error.message), "
            "activity('Keep').output.FilteredItemsCount)",
            {"Keep": "Succeeded"},
        ),
    ]
    activities = [for_each("Loop", "@range(0, 200)", body, batchCount=50)]
    record = run_pipeline(weft, activities, variables=declare(pairs="Array"))
    assert sorted(record["variables"]["pairs"]) == [[n, n, 1] for n in range(200)]


def test_switch_filter_and_until(weft):
    cases = [{"value": name, "activities": [set_variable(name, "case", name)]} for name in "ab"]
    default = [set_variable("Other", "case", "other")]
    choice = {"on": "@pipeline().parameters.on", "cases": cases, "defaultActivities": default}
    odd = {"items": "@range(0, 6)", "condition": expression("@equals(mod(item(), 2), 1)")}
    activities = [
        activity("Choose", "Switch", choice),
        activity("Odd", "Filter", odd),
        until(
            "Grow",
            "@greaterOrEquals(length(variables('list')), 2)",
            [append("Add", "list", "@activity('Odd').output.value")],
            {"Odd": "Succeeded"},
        ),
    ]
    declared = {
        "parameters": declare(on=("string", "b")),
        "variables": declare(case="String", list="Array"),
    }
    record = run_pipeline(weft, activities, **declared)
    assert record["variables"] == {"case": "b", "list": [[1, 3, 5], [1, 3, 5]]}
    assert weft.json("run", "main", "-p", "on=B")["variables"]["case"] == "other"


def test_until_sees_a_variable_that_a_parallel_branch_sets(weft):
    poll = until("Poll", "@variables('done')", [wait("Pause", 1)])
    activities = [poll, succeed("Work"), set_variable("Done", "done", True, {"Work": "Succeeded"})]
    record = run_pipeline(weft, activities, variables=declare(done="Boolean"))
    assert record["status"] == "Succeeded"


def test_an_endless_until_ends_at_its_timeout(weft):
    loop = until("Loop", "@false", [wait("Pause", 60)], timeout="00:00:00.2")
    assert "timed out" in run_pipeline(weft, [loop], status=1)["error"]["message"]


def test_an_until_does_not_spin_on_what_can_never_work(weft):
    body = [fail("Poll"), wait("Pause", 60, {"Poll": "Succeeded"})]
    record = run_pipeline(weft, [until("Loop", "@false", body)], status=1)
    assert len(attempts(record, "Poll")) == 1000
    body = [notebook(), succeed("Go on", {"Notebook": "Completed"})]
    record = run_pipeline(weft, [until("Loop", "@false", body)], status=1)
    assert len(attempts(record, "Notebook")) == 1


def test_an_id_that_git_lacks_needs_an_item_binding(weft):
    fabric_pipeline(weft.folder, "child", [succeed("Inner")])
    unknown = "11111111-2222-3333-4444-555555555555"
    steps = [activity("Call", "InvokePipeline", {"pipelineId": unknown})]
    assert '{"type": "item"' in run_pipeline(weft, steps, status=2)["error"]["message"]
    configure(weft, connections={unknown: {"type": "item", "name": "child"}})
    assert statuses(run_pipeline(weft, steps))["Call/Inner"] == "Succeeded"


def test_children_take_parameters_and_return_values(weft):
    values = {
        "twice": {"type": "Expression", "content": "@mul(pipeline().parameters.n, 2)"},
        "caller": {"type": "String", "content": "@pipeline()?.TriggeredByPipelineName"},
        "list": {"type": "Array", "content": [{"type": "Boolean", "content": True}]},
        "nothing": {"type": "Null"},
    }
    returned = [{"key": key, "value": value} for key, value in values.items()]
    give = set_variable("Return", "pipelineReturnValue", returned)
    give["typeProperties"]["setSystemVariable"] = True
    child = fabric_pipeline(weft.folder, "child", [give], parameters=declare(n="int"))
    invoke = {"pipelineId": child, "parameters": {"n": "5"}, "waitOnCompletion": True}
    record = run_pipeline(
        weft,
        [
            execute("Execute", "child", {"n": 2, "m": 1}),
            activity("Invoke", "InvokePipeline", invoke),
        ],
    )
    expected = {"twice": 4, "caller": "main", "list": [True], "nothing": None}
    assert last(record, "Execute")["output"]["pipelineReturnValue"] == expected
    assert last(record, "Invoke")["output"]["properties"]["returnValue"]["twice"] == 10
    assert record["warnings"] == ["'Execute' passes 'm', which is not a parameter of 'child'"]


def test_only_a_child_that_is_waited_for_fails_its_caller(weft):
    fabric_pipeline(weft.folder, "child", [fail("Inner")])
    record = run_pipeline(weft, [execute("Call", "child")], status=1)
    assert last(record, "Call")["error"]["message"] == "Operation on target Inner failed: it broke"
    record = run_pipeline(weft, [execute("Call", "child", waitOnCompletion=False)])
    assert statuses(record) == {"Call": "Succeeded", "Call/Inner": "Failed"}
    assert "for which nothing waited, failed" in record["warnings"][0]


@pytest.mark.parametrize(
    "activities",
    [
        [execute("One", "main"), execute("Two", "main", after={"One": "Completed"})],
        [execute("Call", "main", waitOnCompletion=False)],
    ],
)
def test_endless_recursion_stops_the_run(weft, activities):
    assert "more than 40 deep" in run_pipeline(weft, activities, status=1)["error"]["message"]


def test_system_variables_are_names_in_a_factory(weft):
    text = "@{pipeline().Pipeline} @{pipeline().TriggerType} @{pipeline().RunId}"
    definition = {"activities": [set_variable("Set", "v", text)], "variables": declare(v="String")}
    factory_item(weft.folder, "pipeline", "load", **definition)
    record = weft.json("run", "load")
    assert record["variables"]["v"] == f"load Manual {record['runId']}"


def test_an_event_file_reaches_the_trigger_event(weft):
    step = set_variable("Set", "v", "@coalesce(pipeline()?.TriggerEvent?.FileName, 'none')")
    assert run_pipeline(weft, [step], variables=declare(v="String"))["variables"]["v"] == "none"
    assert weft.json("run", "main", "--event-file", "in/a.csv")["variables"]["v"] == "a.csv"


def notebook(**policy):
    return activity("Notebook", "DatabricksJob", policy={"retryIntervalInSeconds": 0, **policy})


def test_what_cannot_run_fails_the_run_despite_a_failure_path(weft):
    record = run_pipeline(weft, [notebook(retry=3), succeed("H", {"Notebook": "Failed"})], status=1)
    assert "cannot run activities of type DatabricksJob" in record["error"]["message"]
    assert '"main/Notebook"' in record["error"]["message"]
    assert len(attempts(record, "Notebook")) == 1


def test_retries_are_recorded_and_follow_their_conditions(weft):
    busy = {"error": {"errorCode": "429", "message": "busy"}}
    configure(weft, mocks={"main/Notebook": [busy, busy, {"output": {"n": 1}}]})
    record = run_pipeline(weft, [notebook(retry="2")])
    seen = [(each["attempt"], each["status"]) for each in attempts(record, "Notebook")]
    assert seen == [(1, "Failed"), (2, "Failed"), (3, "Succeeded")]
    assert last(record, "Notebook")["details"] == {"mocked": True}
    assert "1 succeeded; 2 retried, 3 mocked" in weft("run", "main").stdout
    assert len(run_pipeline(weft, [notebook(retry=1)], status=1)["activities"]) == 2
    for code, count in (("429", 3), ("503", 1)):
        conditions = [{"field": "ErrorCode", "operator": "Contains", "value": code}]
        step = notebook(retry=5, retryConditions=conditions)
        assert len(run_pipeline(weft, [step], status=int(count == 1))["activities"]) == count


def test_a_timeout_fails_each_attempt(weft):
    configure(weft, mocks={"type:DatabricksJob": {"durationSeconds": 600}})
    record = run_pipeline(weft, [notebook(timeout="00:00:00.05", retry=1)], status=1)
    assert ["timed out" in each["error"]["message"] for each in record["activities"]] == [True] * 2


def test_a_wrong_mock_is_a_configuration_error(weft):
    configure(weft, mocks={"main/Notebook": {"status": "Fine"}})
    assert "Succeeded or Failed" in run_pipeline(weft, [notebook()], status=2)["error"]["message"]


def test_ctrl_c_cancels_and_runs_no_failure_path(weft):
    loop = for_each("Loop", "@range(0, 9)", [wait("Long", 600)], batchCount=3)
    handler = succeed("H", {"Loop": "Completed"})
    fabric_pipeline(weft.folder, "main", [succeed("First"), loop, handler])
    with weft.start("run", "main", "--json") as process:
        assert process.stderr.readline().startswith("Succeeded  First")
        process.send_signal(signal.SIGINT)
        record = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, record["status"]) == (1, "Cancelled")
    assert "H" not in statuses(record) and len(attempts(record, "Long")) <= 3


def test_a_terminal_gets_live_lines_and_a_pipe_plain_ones(weft):
    body = [wait("Pause", "@mul(item(), 600)")]
    fabric_pipeline(weft.folder, "main", [for_each("Loop", "@range(0, 2)", body)])
    screen, terminal = pty.openpty()
    with weft.start("run", "main", stderr=terminal, env={"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while not all(part in shown for part in (b"1 of 2 items", b" left", b"\033[2A")):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert "main: Cancelled" in process.communicate(timeout=60)[0]
    os.close(screen)
    fabric_pipeline(weft.folder, "main", [fail("A", message="red \033[31m")])
    done = weft("run", "main", status=1)
    assert "\033" not in done.stdout + done.stderr
    assert done.stderr.startswith("Failed     A") and "First failure" in done.stdout
