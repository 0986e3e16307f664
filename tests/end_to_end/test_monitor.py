"""The monitor, in a browser, and the paths that only it calls."""

import csv
from urllib.parse import quote

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from playwright.sync_api import expect

from tests.support.definitions import (
    activity,
    expression,
    fabric_lakehouse,
    fabric_pipeline,
    write_json,
)
from tests.support.flows import CSV
from tests.support.pipelines import (
    configure,
    declare,
    execute,
    fail,
    for_each,
    if_condition,
    load,
    succeed,
    wait,
    write_files,
)
from tests.support.serving import factory_trigger

MARKUP = "<img src=x onerror=alert(1)>"


def lake_folder(weft):
    return weft.folder / ".weft/Lake.Lakehouse"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def node(page, name):
    return page.locator(".node").filter(has=page.get_by_text(name, exact=True))


def exported(page):
    with page.expect_download() as download:
        button(page, "Export CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_failed_run_leads_to_its_cause_and_is_rerun_by_keyboard(weft, serve, monitor):
    lake = fabric_lakehouse(weft.folder, "Lake")
    copy = load("Copy", lake, expression("@concat(pipeline().parameters.day, '.csv')"), "sales")
    fabric_pipeline(weft.folder, "child", [copy], parameters=declare(day="string"))
    call = execute("Call", "child", {"day": expression("@item()")}, waitOnCompletion=True)
    days = for_each("Days", "@createArray('mon', 'tue', 'wed')", [call])
    fabric_pipeline(weft.folder, "main", [days, succeed("Publish", {"Days": "Succeeded"})])
    files = lake_folder(weft) / "Files/in"
    write_files(files, {"mon.csv": "id\n1\n", "wed.csv": "id\n3\n"})
    server = serve()
    server.run("main")

    page = monitor(server)
    assert server.token not in page.url
    page.get_by_role("link", name="main").press("Enter")
    expect(page.locator(".attempt .notice")).to_contain_text("tue.csv")
    expect(page.locator(".attempt pre").first).to_contain_text('"fileName": "tue.csv"')
    expect(node(page, "Copy")).to_contain_text("1 of 3 failed")
    expect(page.locator(".notice.warning")).to_contain_text("Nobody was told")
    page.get_by_label("Pipeline", exact=True).select_option("main")
    expect(node(page, "Publish")).to_contain_text("skipped")

    write_files(files, {"tue.csv": "id\n2\n"})
    button(page, "Rerun…").press("Enter")
    button(page, "Rerun").press("Enter")
    expect(page.locator("h1")).to_have_text("mainSucceeded")
    rows = DeltaTable(lake_folder(weft) / "Tables/sales").to_pyarrow_table()
    assert sorted(rows["id"].to_pylist()) == ["1", "2", "3"]

    page.get_by_role("link", name="Runs", exact=True).press("Enter")
    expect(page.locator("tbody .badge.Succeeded")).to_have_count(1)
    page.get_by_label("Status", exact=True).select_option("Failed")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text("Days[1]/Call/Copy: cannot open")
    assert [row[1:3] for row in exported(page)] == [["item", "status"], ["main", "Failed"]]


def test_a_run_starts_with_parameters_is_coloured_live_and_is_cancelled(weft, serve, monitor):
    kinds = ["Succeeded", "Failed", "Completed", "Skipped"]
    hold = wait("Hold", expression("@pipeline().parameters.seconds"))
    followers = [succeed(f"On {kind}", {"Hold": kind}) for kind in kinds]
    fabric_pipeline(weft.folder, "main", [hold, *followers], parameters=declare(seconds=("int", 0)))
    server = serve()
    page = monitor(server, "items")
    button(page, "Run main").click()
    page.get_by_label("seconds").fill("3600")
    page.keyboard.press("Enter")

    expect(node(page, "Hold")).to_have_class("node InProgress")
    for kind in kinds:
        expect(page.locator(f".canvas .edge.{kind}")).to_have_count(1)
    button(page, "Cancel…").click()
    button(page, "Cancel the run").click()
    expect(node(page, "Hold")).to_have_class("node Cancelled")
    assert [run["parameters"] for run in server.runs()] == [{"seconds": "3600"}]


def test_a_long_loop_opens_at_its_failure_and_draws_one_page(weft, serve, monitor):
    check = if_condition("Check", "@equals(item(), 9876)", [fail("Stop", message="bad item")])
    fabric_pipeline(weft.folder, "main", [for_each("Loop", "@range(0, 10000)", [check])])
    server = serve()
    page = monitor(server, f"runs/{server.run('main')['runId']}")
    expect(page.locator(".attempt")).to_contain_text("Loop[9876]")
    expect(node(page, "Check")).to_contain_text("1 of 10,000 failed")
    expect(page.locator(".timeline tbody tr")).to_have_count(100)
    expect(page.locator(".timeline [aria-pressed=true]")).to_have_text("Loop[9876]/Stop")
    button(page, "Last").click()
    expect(page.locator(".pager")).to_contain_text("10,001–10,002 of 10,002")
    expect(button(page, "Last")).to_be_focused()
    page.get_by_label("Status", exact=True).select_option("Failed")
    expect(page.locator(".timeline tbody tr")).to_have_count(3)
    page.locator(".timeline button").first.press("ArrowDown")
    expect(page.locator(".attempt")).to_contain_text("IfCondition")


def test_a_green_run_shows_its_symptoms_and_markup_stays_text(weft, serve, monitor):
    lake = fabric_lakehouse(weft.folder, "Lake")
    write_files(lake_folder(weft) / "Files/in", {"empty.csv": "id\n"})
    steps = [
        fail(MARKUP, message=MARKUP),
        activity("Model", "PBISemanticModelRefresh", {}, {MARKUP: "Completed"}),
        load("Copy", lake, "empty.csv", "sales", {MARKUP: "Failed"}),
    ]
    fabric_pipeline(weft.folder, "main", steps)
    configure(weft, mocks={"main/Model": {"output": {}}})
    server = serve()
    assert server.run("main")["status"] == "Succeeded"
    page = monitor(server)
    for symptom in ("Hid a failure", "Copied no rows", "Refreshed after a failure"):
        expect(page.locator("tbody")).to_contain_text(symptom)
    page.get_by_role("link", name="main").click()
    expect(page.locator(".attempt .notice")).to_contain_text(MARKUP)
    expect(node(page, MARKUP)).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)
    page.locator(".notice", has_text="Copied no rows").get_by_role("button").click()
    expect(page.locator(".attempt")).to_contain_text("empty.csv")
    page.locator("main").get_by_role("link", name="Findings").click()
    expect(page.locator("tbody")).to_contain_text("masked-failure")


def test_a_table_shows_its_versions_and_exports_no_formula(weft, serve, monitor):
    fabric_lakehouse(weft.folder, "Lake")
    folder = lake_folder(weft) / "Tables/odd one"
    texts = ["=1+1", " @SUM(A1)", "-2", 'a;=b,"c"', MARKUP, None]
    write_deltalake(folder, pa.table({"=text": ["old"], "id": [2**63 - 1]}))
    write_deltalake(folder, pa.table({"=text": texts, "id": range(6)}), mode="overwrite")
    page = monitor(serve(), "tables")
    page.get_by_role("link", name="odd one").click()
    expect(page.locator(".preview")).to_contain_text(MARKUP)
    cells = [row[0] for row in exported(page)]
    assert cells == ["'=text", "'=1+1", "' @SUM(A1)", "-2", 'a;\'=b,"c"', MARKUP, ""]
    page.get_by_role("link", name="0", exact=True).click()
    expect(page.locator(".preview")).to_contain_text(f"old{2**63 - 1}")


def test_a_flow_shows_its_plan_with_rows(factory, serve, monitor):
    factory.write("in.csv", "id\n1\n2\n3\n")
    factory.define(f"""
        source(output(id as integer), {CSV}, fileName: 'in.csv') ~> Orders
        Orders filter(id > 1) ~> Large
        Large sink({CSV}, folderPath: 'out') ~> Kept
    """)
    server = serve()
    page = monitor(server, f"runs/{server.run('flow')['runId']}")
    expect(page.locator(".plan li")).to_contain_text(["Orders", "Large", "Kept"])
    expect(page.locator(".plan .number")).to_have_text(["3 rows", "2 rows"])


def test_a_query_shows_its_plan_with_rows(weft, serve, monitor):
    query = 'let A = #table({"n"}, {{1}, {2}}), Large = Table.SelectRows(A, each [n] > 1) in Large'
    write_files(weft.folder, {"large.pq": query})
    server = serve()
    page = monitor(server, f"runs/{server.run('large.pq')['runId']}")
    expect(page.locator(".plan")).to_contain_text("Table.SelectRows")
    expect(page.locator(".plan .number")).to_have_text("1 row")


def test_a_backlog_is_skipped_and_a_range_is_backfilled(weft, serve, monitor):
    fabric_pipeline(weft.folder, "main", [succeed("Step")])
    windows = {"frequency": "Hour", "interval": 24, "startTime": "2020-01-01T00:00:00Z"}
    settings = {**windows, "maxConcurrency": 1}
    factory_trigger(weft.folder, "daily", "TumblingWindowTrigger", settings, "main")
    server = serve()
    page = monitor(server, "triggers")
    page.get_by_role("link", name="daily").click()
    expect(page.locator("h1")).to_contain_text("Held")
    button(page, "Skip the backlog").click()
    button(page.get_by_role("dialog"), "Skip the backlog").click()
    expect(page.locator("h1")).to_contain_text("Started")

    button(page, "Backfill…").click()
    page.get_by_label("From").fill("2021-03-01T00:00")
    page.get_by_label("Up to").fill("2021-03-03T00:00")
    button(page, "Backfill").click()
    expect(page.locator(".pair .badge.Succeeded")).to_have_count(2)


def test_a_comparison_shows_after_signing_in(weft, serve, monitor):
    lake = fabric_lakehouse(weft.folder, "Lake")
    for name in ("one", "two"):
        write_files(weft.folder / "in", {f"{name}.csv": f"word\nboth\nfrom {name}\n"})
        fabric_pipeline(weft.folder, name, [load("Copy", lake, f"{name}.csv", "words")])
    configure(weft, shortcuts={"Lake/Files/in": "in"})
    weft("compare", "one", "two", status=1)
    server = serve()
    page = monitor(server, token=False)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("form")).to_contain_text("refused")
    page.get_by_label("Token").fill(server.token)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Runs")
    page.get_by_role("link", name="Comparisons").click()
    expect(page.locator("h2")).to_have_text("one · twoDiffer")
    expect(page.locator(".card")).to_contain_text("from two")


def test_a_retry_is_no_failure_but_may_have_doubled_rows(weft, serve):
    def copy(name, **sink):
        return activity(name, "Copy", {"sink": sink}, policy={"retry": 1})

    steps = [
        copy("Append", type="AzureSqlSink"),
        copy("Upsert", type="AzureSqlSink", writeBehavior="upsert"),
        copy("Delta", type="LakehouseTableSink"),
    ]
    fabric_pipeline(weft.folder, "main", steps)
    tries = [{"error": "timed out"}, {"output": {"rowsCopied": 5, "rowsSkipped": 1}}]
    configure(weft, mocks={f"main/{step['name']}": tries for step in steps})
    server = serve("--clock", "2026-01-01T00:00:00Z")
    digest = server.get(f"/api/runs/{server.run('main')['runId']}/digest")
    assert "cause" not in digest
    assert [tally["counts"] for tally in digest["activities"]] == [{"Succeeded": 1}] * 3
    counts = {symptom["kind"]: symptom["count"] for symptom in digest["symptoms"]}
    assert counts == {"skippedRows": 3, "retriedAppend": 1}


def test_each_pipeline_of_an_arm_template_is_run_and_rerun(weft, serve):
    resources = [
        {
            "name": f"[concat(parameters('factoryName'), '/{name}')]",
            "type": "Microsoft.DataFactory/factories/pipelines",
            "properties": {"activities": [fail("Stop", message=f"from {name}")]},
        }
        for name in ("one", "two")
    ]
    template = {"$schema": "deploymentTemplate.json#", "resources": resources}
    write_json(weft.folder / "ARMTemplateForFactory.json", template)
    server = serve()
    for item in server.get("/api/items")["value"]:
        first = server.run(item["id"])
        second = server.finish(server.post(f"/api/runs/{first['runId']}/rerun", {}, 202)["runId"])
        for run in (first, second):
            assert f"from {item['name']}" in run["error"]["message"]
    assert "from two" in weft.json("rerun", "last", status=1)["error"]["message"]


def test_only_the_page_is_public_and_only_listed_tables_are_read(weft, serve):
    fabric_pipeline(weft.folder, "main", [succeed("Step")])
    write_deltalake(weft.folder / "elsewhere", pa.table({"id": [1]}))
    server = serve()

    def status(path):
        return server.send("GET", path, headers={"Authorization": None}).status

    assert [status(path) for path in ("/", "/monitor/main.js")] == [200, 200]
    assert [status(path) for path in ("/monitor/../weft.json", "/monitor/biome.json")] == [404, 404]
    for path in ("findings", "plan?item=main", "tables", "comparisons", "runs/x/digest"):
        assert status(f"/api/{path}") == 401
    assert "script-src 'self'" in server.send("GET", "/").headers["Content-Security-Policy"]
    for name in ("elsewhere", quote(str(weft.folder / "elsewhere"), safe="")):
        for part in ("", "/history", "/rows?version=0"):
            server.get(f"/api/tables/{name}{part}", status=404)
