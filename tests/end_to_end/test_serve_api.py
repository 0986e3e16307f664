"""The REST API of `weft serve`: weft's own paths, Fabric's and Data Factory's."""

import base64
import json
import os
import signal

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
    execute,
    fail,
    for_each,
    if_condition,
    request,
    set_variable,
    succeed,
    wait,
)
from tests.support.serving import FACTORY, children_of, wait_for
from tests.support.web import Answer


@pytest.fixture
def echo(weft):
    """A pipeline that fails if its parameter says so. Gives its id."""
    activities = [
        set_variable("keep", "seen", expression("@pipeline().parameters.Word")),
        if_condition(
            "judge",
            "@equals(variables('seen'), 'fail')",
            [fail("boom")],
            after={"keep": "Succeeded"},
        ),
    ]
    parameters = declare(Word=("string", "usual"), Key="SecureString")
    variables = declare(seen="String")
    fabric_pipeline(weft.folder, "slow", [wait("nap", 600)])
    return fabric_pipeline(
        weft.folder, "echo", activities, parameters=parameters, variables=variables
    )


def test_fabric_lists_items_and_runs_polls_and_cancels_jobs(weft, serve, echo):
    fabric_lakehouse(weft.folder, "Lake")
    server = serve()
    (workspace,) = server.get("/v1/workspaces")["value"]
    base = f"/v1/workspaces/{workspace['id']}"
    assert server.get(base) == workspace
    items = server.get(f"{base}/items")["value"]
    assert {item["displayName"]: item["type"] for item in items} == {
        "Lake": "Lakehouse",
        "echo": "DataPipeline",
        "slow": "DataPipeline",
    }
    assert server.get(f"{base}/items?type=Lakehouse") == server.get(f"{base}/lakehouses")
    assert server.get(f"{base}/dataPipelines/{echo}")["displayName"] == "echo"
    assert server.get("/v1/workspaces/other/items", 404)["errorCode"] == "WorkspaceNotFound"
    assert server.get(f"{base}/items/{workspace['id']}", 404)["errorCode"] == "ItemNotFound"

    def start(path, body=None):
        reply = server.send("POST", path, body)
        assert reply.status == 202, reply.body
        return reply.headers["Location"]

    def ended(location):
        wait_for(lambda: server.get(location)["endTimeUtc"])
        return server.get(location)

    jobs = f"{base}/items/{echo}/jobs"
    good = ended(start(f"{jobs}/instances?jobType=Pipeline"))
    assert (good["status"], good["invokeType"], good["failureReason"]) == (
        "Completed",
        "Manual",
        None,
    )
    bad = ended(start(f"{jobs}/instances", {"executionData": {"parameters": {"Word": "fail"}}}))
    assert "it broke" in bad["failureReason"]["message"]
    listed = {"parameters": [{"name": "Word", "value": "fail", "type": "Text"}]}
    assert ended(start(f"{jobs}/Execute/instances", listed))["status"] == "Failed"
    assert server.get(f"{jobs}/instances")["value"][1:] == [bad, good]
    assert (
        server.post(f"{jobs}/instances?jobType=RunNotebook", None, 404)["errorCode"]
        == "InvalidJobType"
    )

    query = f"{base}/datapipelines/pipelineruns/{bad['id']}/queryactivityruns"
    rows = server.post(
        query, {"filters": [], "orderBy": [{"orderBy": "ActivityRunStart", "order": "DESC"}]}
    )
    assert [(row["activityName"], row["status"]) for row in rows] == [
        ("boom", "Failed"),
        ("judge", "Failed"),
        ("keep", "Succeeded"),
    ]
    assert (rows[0]["error"]["errorCode"], rows[2]["error"]["errorCode"]) == ("500", "")

    slow = start(f"{base}/items/slow/jobs/instances")
    wait_for(lambda: server.get(slow)["status"] == "InProgress")
    assert start(f"{slow}/cancel") == slow
    assert ended(slow)["status"] == "Cancelled"


def test_definitions_are_read_only_and_hold_no_secret_or_outside_file(
    weft, serve, tmp_path_factory
):
    login = {
        "type": "Basic",
        "username": "u",
        "password": {"type": "SecureString", "value": "hunter2!x"},
    }
    call = request("call", "https://example.com/?sig=abcdef0123456789", authentication=login)
    fabric_pipeline(weft.folder, "main", [call], parameters=declare(Pin=("SecureString", "#77")))
    outside = write_json(tmp_path_factory.mktemp("outside") / "private.json", {"a": 1})
    folder = weft.folder / "main.DataPipeline"
    (folder / "link.json").symlink_to(outside)
    (folder / "links").symlink_to(outside.parent)
    (folder / ".env").write_text("A=1")
    server = serve()
    item = f"/v1/workspaces/{weft.folder.name}/items/main"
    parts = server.post(f"{item}/getDefinition")["definition"]["parts"]
    files = {part["path"]: base64.b64decode(part["payload"]) for part in parts}
    assert set(files) == {".platform", "pipeline-content.json"}
    assert files[".platform"] == (folder / ".platform").read_bytes()
    assert (
        json.loads(files["pipeline-content.json"])["properties"]["activities"][0]["name"] == "call"
    )
    shown = files["pipeline-content.json"].decode()
    shown += json.dumps([server.get(f"{FACTORY}/pipelines"), server.get("/api/items")])
    assert not [secret for secret in ("hunter2!x", "abcdef0123456789", "#77") if secret in shown]
    assert server.send("PATCH", item, {}).status == server.send("DELETE", item).status == 405
    assert "git" in server.post(f"{item}/updateDefinition", {}, 403)["message"]
    query = outside.with_name("private.pq")
    query.write_text("1 + 1")
    server.post("/api/runs", {"item": str(query)}, 404)


def test_runs_are_filtered_and_paged_while_new_ones_come(serve, echo):
    server = serve()
    ids = [server.run("echo", Word=word)["runId"] for word in ("a", "fail", "b", "fail", "c")]
    assert [run["runId"] for run in server.runs("status=Failed&item=ECHO")] == ids[1::2]
    assert server.runs("item=slow") == server.runs("trigger=nightly") == []
    third = server.get(f"/api/runs/{ids[2]}")
    assert [run["runId"] for run in server.runs(f"after={third['startedAt']}&search=CH")] == ids[2:]
    page = server.get("/api/runs?limit=3")
    server.run("echo")
    rest = server.get(f"/api/runs?limit=3&continuationToken={page['continuationToken']}")
    assert [run["runId"] for run in page["value"] + rest["value"]] == ids[::-1]
    assert rest["continuationToken"] is None
    metrics = server.send("GET", "/metrics").body.decode()
    assert 'weft_runs_total{item="echo",status="Failed"} 2\n' in metrics


def test_a_run_keeps_its_outline_and_a_rerun_takes_the_mended_pipeline(weft, serve):
    loop = for_each("each", "@range(0, 30)", [succeed("step")])
    fabric_pipeline(weft.folder, "main", [loop, fail("last", {"each": "Succeeded"})])
    server = serve()
    first = server.run("main", Stranger=1)
    assert "no parameter named 'Stranger'" in first["warnings"][0]
    path = f"/api/runs/{first['runId']}"
    page = server.get(f"{path}/attempts?name=step&offset=25&limit=10&brief=true")
    assert (page["total"], len(page["value"]), page["value"][0]["input"]) == (30, 5, None)
    (failure,) = server.get(f"{path}/attempts?status=Failed")["value"]
    assert server.get(f"{path}/attempts/{failure['sequence']}") == failure
    fabric_pipeline(weft.folder, "main", [loop, succeed("last", {"each": "Succeeded"})])
    second = server.finish(server.post(f"{path}/rerun", None, 202)["runId"])
    assert (second["status"], second["rerunOf"]) == ("Succeeded", first["runId"])
    each, last = server.get(f"{path}/outline")["activities"]
    assert (last["type"], last["typeProperties"]) == ("Fail", {})
    assert each["typeProperties"]["activities"][0]["name"] == "step"


def test_a_called_pipeline_has_a_run_of_its_own_for_data_factory(weft, serve):
    factory_item(weft.folder, "pipeline", "child", activities=[fail("inner")])
    factory_item(weft.folder, "pipeline", "parent", activities=[execute("call", "child")])
    server = serve()
    run_id = server.post(f"{FACTORY}/pipelines/parent/createRun")["runId"]
    server.finish(run_id)
    (call,) = server.post(f"{FACTORY}/pipelineruns/{run_id}/queryActivityruns")["value"]
    child = f"{FACTORY}/pipelineruns/{call['output']['pipelineRunId']}"
    assert (server.get(child)["pipelineName"], server.get(child)["status"]) == ("child", "Failed")
    assert [row["activityName"] for row in server.post(f"{child}/queryActivityruns")["value"]] == [
        "inner"
    ]
    assert server.get(f"{FACTORY}/pipelineruns/nothing", 404)["error"]["code"] == "NotFound"


def test_runs_queue_under_a_limit_and_a_crash_ends_only_its_run(weft, serve, echo):
    configure(weft, serve={"maxRuns": 1, "maxQueued": 2})
    server = serve()
    first = server.start("slow")
    wait_for(lambda: server.status(first) == "InProgress")
    second, third = server.start("echo", Word="kept"), server.start("echo")
    assert "2 runs are queued" in server.post("/api/runs", {"item": "echo"}, 429)["message"]
    assert weft.json("runs", second)["status"] == "Queued"
    assert server.post(f"/api/runs/{second}/cancel", None, 202)["status"] == "Cancelled"
    server.post(f"/api/runs/{third}/rerun", None, 409)
    again = server.post(f"/api/runs/{second}/rerun", None, 202)["runId"]
    (child,) = children_of(server.process)
    os.kill(child, signal.SIGKILL)
    assert server.finish(third)["status"] == "Succeeded"
    assert server.finish(again)["variables"] == {"seen": "kept"}
    crashed = server.finish(first)
    assert (crashed["status"], "signal 9" in crashed["error"]["message"]) == ("Interrupted", True)
    assert server.get(f"{FACTORY}/pipelineruns/{first}")["status"] == "Failed"


def test_a_secret_parameter_reaches_its_run_and_no_disk(weft, serve, web):
    site = web(lambda _: Answer({}))
    headers = {"X-Pin": expression("@pipeline().parameters.Key")}
    call = request("call", site.url, headers=headers)
    fabric_pipeline(weft.folder, "main", [call], parameters=declare(Key="SecureString"))
    configure(weft, connections={site.url: {"type": "http"}})
    server = serve()
    queued = server.post("/api/runs", {"item": "main", "parameters": {"Key": "opensesame"}}, 202)
    assert server.finish(queued["runId"])["status"] == "Succeeded"
    assert site.requests[0].headers["X-Pin"] == "opensesame"
    assert queued["parameters"] == {"Key": "**********"}
    again = f"{FACTORY}/pipelines/main/createRun?referencePipelineRunId={queued['runId']}"
    assert "'Key' was not recorded" in server.post(again, None, 409)["error"]["message"]
    server.finish(server.post(again, {"Key": "opensesame"})["runId"])
    assert site.requests[1].headers["X-Pin"] == "opensesame"
    stored = [path.read_bytes() for path in (weft.folder / ".weft").iterdir() if path.is_file()]
    assert b"opensesame" not in b"".join(stored)


def test_the_command_line_works_beside_a_server_and_a_second_server_does_not(weft, serve, echo):
    server = serve()
    assert f"process {server.process.pid}" in weft.fails("serve", "--port", 0, status=2)
    beside = weft.json("run", "echo")
    assert server.status(beside["runId"]) == "Succeeded"
    with weft.start("run", "slow") as slow:
        (run,) = wait_for(lambda: server.runs("status=InProgress"))
        server.post(f"/api/runs/{run['runId']}/cancel", None, 202)
        assert "Cancelled" in slow.communicate()[0]


def test_edits_are_picked_up_and_a_broken_configuration_only_holds_runs_back(weft, serve, echo):
    server = serve()
    fabric_pipeline(weft.folder, "new", [succeed("only")])
    wait_for(lambda: "new" in [item["name"] for item in server.get("/api/items")["value"]])
    (weft.folder / "weft.json").write_text('{"connections": {')
    wait_for(lambda: server.send("GET", "/health").status != 200)
    held = server.start("new")
    assert "weft.json" in server.get("/api/status")["problem"]
    assert server.status(held) == "Queued"
    configure(weft)
    assert server.finish(held)["status"] == "Succeeded"
    (weft.folder / "new.DataPipeline/pipeline-content.json").write_text("{\n]")
    assert "pipeline-content.json:2" in server.run("new")["error"]["message"]
