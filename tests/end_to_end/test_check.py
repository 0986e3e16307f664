"""weft check: each rule fires at the right line, and stays quiet on the sound twin."""

import json

import pytest

from tests.support.definitions import (
    activity,
    expression,
    fabric_item,
    fabric_lakehouse,
    fabric_pipeline,
    factory_item,
    write_json,
)
from tests.support.pipelines import (
    append,
    configure,
    declare,
    execute,
    fail,
    for_each,
    if_condition,
    request,
    set_variable,
    succeed,
    until,
)
from tests.support.program import ROOT

DECLARATIONS = {
    "parameters": declare(Table=("string", "Sales")),
    "variables": declare(v="String", w="String", list="Array"),
}
INACTIVE = {"state": "Inactive", "onInactiveMarkAs": "Succeeded"}


def read(text, after=None, **members):
    return set_variable("read", "v", expression(text), after, **members)


def lookup(**properties):
    return activity("look", "Lookup", {"source": {"type": "JsonSource"}, **properties})


def copy(retry, **sink):
    properties = {"source": {"type": "ParquetSource"}, "sink": sink}
    return activity("copy", "Copy", properties, policy={"retry": retry})


def findings(weft, *arguments):
    done = weft.start("check", "--json", *arguments)
    output, errors = done.communicate()
    found = json.loads(output)["findings"]
    assert (done.returncode, errors) == (any(f["severity"] == "error" for f in found), "")
    return found


def summary(weft, *arguments):
    """Each finding as its rule and the line of the file that it points at."""
    return [
        (f["rule"], (weft.folder / f["file"]).read_text().splitlines()[f["line"] - 1].strip())
        for f in findings(weft, *arguments)
    ]


A, AFTER_A, A_FAILS = succeed("a"), {"a": "Succeeded"}, {"a": "Failed"}
GET = "https://api.example.com/x"

# The rule, what its line holds, and the activities.
FAULTS = [
    ("expression-syntax", "concat", [read("@concat('a'")]),
    ("invalid-argument", "toLower", [read("@toLower('a', 'b')")]),
    ("invalid-argument", "addDays", [read("@addDays(utcNow(), '1')")]),
    ("invalid-definition", '"w"', [activity("w", "Wait")]),
    ("invalid-definition", "1 hour", [succeed("a", policy={"timeout": "1 hour"})]),
    ("invalid-definition", "{", [A, succeed("b", {"a": "Done"})]),
    ("invalid-definition", "variableName", [append("add", "v", 1)]),
    ("duplicate-name", '"A"', [A, for_each("loop", "@[1]", [succeed("A")])]),
    ("unknown-activity", "ghost", [succeed("b", {"ghost": "Succeeded"})]),
    ("unknown-activity", '"a"', [A, for_each("loop", "@[1]", [succeed("b", AFTER_A)])]),
    ("unknown-activity", "ghost", [read("@activity('ghost').output")]),
    ("unknown-parameter", "Tabel", [read("x@{pipeline().parameters['Tabel']}")]),
    ("unknown-variable", "nope", [read("@variables('nope')")]),
    ("unknown-variable", "nope", [set_variable("set", "nope", 1)]),
    ("unknown-variable", "Table", [read("@pipeline().Table")]),
    ("unknown-reference", "ghost", [execute("call", "ghost")]),
    ("not-upstream", "activity(", [A, read("@activity('a').status")]),
    (
        "not-upstream",
        "activity(",
        [for_each("loop", "@[1]", [A]), read("@activity('a').status", {"loop": "Succeeded"})],
    ),
    ("dependency-cycle", "dependsOn", [succeed("a", {"b": "Succeeded"}), succeed("b", AFTER_A)]),
    ("illegal-nesting", "inner", [for_each("outer", "@[1]", [until("inner", "@true", [A])])]),
    ("out-of-scope", "item()", [for_each("loop", "@item()", [A])]),
    ("out-of-scope", "dataset()", [read("@dataset().x")]),
    ("self-reference", "variables(", [read("@concat(variables('V'), 'x')")]),
    ("service-limit", "activities", [succeed(f"a{i}") for i in range(121)]),
    ("service-limit", "batchCount", [for_each("loop", "@[1]", [A], batchCount="51")]),
    ("service-limit", "xxx", [read(f"@concat('{'x' * 8192}')")]),
    ("masked-failure", '"a"', [A, succeed("notify", A_FAILS)]),
    ("masked-failure", '"b"', [A, succeed("b", AFTER_A), succeed("c", {"b": "Failed Skipped"})]),
    ("failed-edges", '"b"', [A, succeed("b"), fail("stop", {"a": "Failed", "b": "Failed"})]),
    ("retry-append", "retry", [copy(2, type="LakehouseTableSink", tableActionOption="Append")]),
    ("retry-append", "retry", [copy("1", type="AzureSqlSink")]),
    ("ignored-parameter", "Tabel", [execute("call", "main", {"Tabel": 1})]),
    ("trigger-field", "FileName", [read("@pipeline()?.TriggerEvent.FileName")]),
    ("trigger-field", "TriggeredBy", [read("@pipeline().TriggeredByPipelineName")]),
    ("trigger-field", "fileName", [read("@triggerBody().fileName")]),
    ("parallel-variable", "variableName", [for_each("loop", "@[1]", [read("@item()")])]),
    ("secret-in-definition", "Password", [set_variable("s", "v", "Server=x;Password=Tr0ub4dor")]),
    (
        "absent-output",
        "activity(",
        [succeed("a", **INACTIVE), read("@activity('a').output", AFTER_A)],
    ),
    (
        "absent-output",
        "activity(",
        [lookup(), read("@activity('look').output.value", {"look": "Succeeded"})],
    ),
    ("doubtful-nesting", "inner", [if_condition("if", "@true", [for_each("inner", "@[1]", [A])])]),
    ("unbound-connection", "post", [request("post", GET, "POST")]),
    ("unbound-connection", "tell", [activity("tell", "Teams")]),
    ("unbound-item", "0-0", [execute("call", "12345678-0000-0000-0000-000000000000")]),
    ("unbound-value", "Region", [read("@pipeline().globalParameters.Region")]),
    ("unsupported-activity", "Teleport", [activity("x", "Teleport")]),
    ("unsupported-activity", "HDInsightHive", [activity("x", "HDInsightHive")]),
    ("unsupported-function", "reverse", [read("@reverse('a')")]),
]

SOUND = [
    [read("@@concat( a@b.c @@{x}", description="@not an expression")],
    [read("@variables('nope')", **INACTIVE), activity("x", "Wait", **INACTIVE)],
    [read("@{pipeline().PARAMETERS.table}@{pipeline().parameters?.Other}@{variables('w')}")],
    [read("@pipeline()?.TriggerEvent?.FileName")],
    [
        A,
        succeed("b", AFTER_A),
        if_condition("if", "@true", [read("@activity('A')")], after={"b": "Completed"}),
    ],
    [if_condition("if", "@true", [A]), read("@activity('a').status", {"if": "Succeeded"})],
    [until("loop", "@equals(activity('a').status, 'Succeeded')", [A])],
    [activity("keep", "Filter", {"items": "@[1]", "condition": "@equals(item(), 1)"})],
    [for_each("loop", "@[1]", [read("@item()")], isSequential="true")],
    [for_each("loop", "@[1]", [if_condition("if", "@true", [append("add", "list", "@item()")])])],
    [A, succeed("notify", A_FAILS), fail("stop", {"notify": "Completed"})],
    [A, succeed("next", AFTER_A), succeed("notify", A_FAILS)],
    [copy(2, type="LakehouseTableSink", tableActionOption="OverwriteSchema")],
    [copy(2, type="AzureSqlSink", preCopyScript="TRUNCATE TABLE t")],
    [copy(0, type="AzureSqlSink")],
    [set_variable("s", "v", "Server=x;Password=@{pipeline().parameters.Table};Pwd=<yours>")],
    [request("get", GET)],
]


@pytest.mark.parametrize(("rule", "line", "activities"), FAULTS, ids=[f[0] for f in FAULTS])
def test_a_fault_is_found_at_its_line(weft, rule, line, activities):
    fabric_pipeline(weft.folder, "main", activities, **DECLARATIONS)
    [(found_rule, found_line)] = summary(weft)
    assert found_rule == rule
    assert line in found_line


def test_sound_pipelines_have_no_findings(weft):
    for number, activities in enumerate(SOUND):
        fabric_pipeline(weft.folder, f"p{number}", activities, **DECLARATIONS)
    assert findings(weft) == []


def test_a_damaged_file_is_placed_and_the_rest_is_still_checked(weft):
    fabric_pipeline(weft.folder, "broken", [])
    (weft.folder / "broken.DataPipeline/pipeline-content.json").write_text('{\n"a": 1\n"b": 2}')
    fabric_pipeline(weft.folder, "main", [set_variable("set", "nope", 1)])
    assert [rule for rule, _ in summary(weft)] == ["json-syntax", "unknown-variable"]
    assert findings(weft, "broken")[0]["line"] == 3


def test_lines_hold_with_a_byte_order_mark_crlf_comments_and_escapes(weft):
    path = factory_item(
        weft.folder, "pipeline", "p", activities=[A, read("@nope(")], **DECLARATIONS
    )
    text = path.read_text().replace('"name": "p",', '"name": "p", /* " { */ "x\\"": "]\\\\",')
    path.write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    assert summary(weft) == [("unsupported-function", '"value": "@nope(",')]


def test_lines_point_into_an_arm_template(weft):
    resources = [
        {
            "name": f"[concat(parameters('factoryName'), '/{name}')]",
            "type": "Microsoft.DataFactory/factories/pipelines",
            "properties": {"activities": [set_variable("set", name, 1)]},
        }
        for name in ("first", "second")
    ]
    write_json(weft.folder / "arm.json", {"contentVersion": "1.0.0.0", "resources": resources})
    assert [line for _, line in summary(weft)] == [
        '"variableName": "first",',
        '"variableName": "second",',
    ]


def test_datasets_and_linked_services(weft):
    service = {"referenceName": "ls", "type": "LinkedServiceReference"}
    factory_item(
        weft.folder,
        "linkedService",
        "ls",
        type="AzureBlobFS",
        typeProperties={"url": "@{linkedService().host}"},
    )
    factory_item(
        weft.folder,
        "dataset",
        "ds",
        type="Iceberg",
        linkedServiceName=service,
        typeProperties={"location": {"fileName": "@dataset().file"}},
    )
    dataset = {"referenceName": "ds", "type": "DatasetReference"}
    factory_item(weft.folder, "pipeline", "p", activities=[lookup(dataset=dataset)])
    assert [(f["rule"], f["item"]) for f in findings(weft)] == [
        ("unsupported-copy", "p"),
        ("unbound-connection", "p"),
        ("unknown-parameter", "ds"),
        ("unknown-parameter", "ls"),
    ]


def test_a_misspelt_parameter_of_a_schedule_or_a_trigger(weft):
    fabric_pipeline(weft.folder, "main", [A], **DECLARATIONS)
    given = [{"name": "Table", "value": "x"}, {"name": "table", "value": "y"}]
    often = {"enabled": True, "configuration": {"type": "Cron", "interval": 5}, "parameters": given}
    write_json(weft.folder / "main.DataPipeline/.schedules", {"schedules": [often]})
    start = {"pipelineReference": {"referenceName": "main"}, "parameters": {"Tabel": "x"}}
    daily = {"type": "ScheduleTrigger", "typeProperties": {"recurrence": {"frequency": "Day"}}}
    factory_item(weft.folder, "trigger", "nightly", **daily, pipelines=[start])
    assert summary(weft) == [
        ("schedule-parameter", '"name": "table",'),
        ("schedule-parameter", '"Tabel": "x"'),
    ]
    assert "did you mean 'Table'?" in findings(weft)[1]["message"]


@pytest.mark.parametrize(
    ("changes", "rule"),
    [({"columns": [{"name": "ChangedAt"}]}, "watermark-deletes"), ({}, "unsupported-copy")],
)
def test_incremental_copy_jobs(weft, changes, rule):
    side = {
        "type": "LakehouseTable",
        "connectionSettings": fabric_lakehouse(weft.folder, "lh")["properties"],
    }
    table = {
        "source": {
            "datasetSettings": {"table": "a"},
            "changeDataSettings": {"readMethod": "SnapshotPlusIncremental", **changes},
        },
        "destination": {"datasetSettings": {"table": "b"}, "writeBehavior": "Append"},
    }
    job = {
        "properties": {"jobMode": "CDC", "source": side, "destination": side},
        "activities": [{"properties": table}],
    }
    fabric_item(weft.folder, "job", "CopyJob")
    write_json(weft.folder / "job.CopyJob/copyjob-content.json", job)
    assert [f["rule"] for f in findings(weft)] == [rule]


@pytest.mark.parametrize("form", ["text", "json", "sarif"])
def test_a_secret_is_never_printed(weft, form):
    headers = {"x-api-key": "k3y-0f-the-house", "Note": "@concat('k3y-0f-the-house'"}
    secure = declare(p=("securestring", "an0ther-0ne"))
    fabric_pipeline(weft.folder, "main", [request("call", GET, headers=headers)], parameters=secure)
    output = weft("check", "--format", form, status=1).stdout
    assert output.count("holds a credential") == 2
    assert "k3y" not in output
    assert "an0ther" not in output


def test_bindings_and_mocks_settle_findings(weft):
    fabric_pipeline(
        weft.folder, "main", [request("post", GET, "POST"), activity("nb", "HDInsightHive")]
    )
    configure(
        weft,
        connections={"https://api.example.com": {"type": "outbox"}},
        mocks={"main/nb": {"status": "Succeeded"}},
    )
    assert findings(weft) == []


def test_rules_can_be_switched_off(weft):
    for name in ("keep", "skip_1"):
        fabric_pipeline(weft.folder, name, [A, succeed("notify", A_FAILS)])
    configure(weft, check={"disable": ["masked-failure:skip_*"]})
    assert [f["item"] for f in findings(weft)] == ["keep"]
    assert weft("check", "--strict", status=1).stdout.endswith(
        "1 warning, 0 unbound, 0 unsupported\n"
    )
    assert findings(weft, "--strict", "--disable", "masked-failure") == []
    assert "no such rule" in weft.fails("check", "--disable", "masked", status=2)


def test_text_and_sarif_give_paths_from_the_current_folder(weft):
    fabric_pipeline(weft.folder / "my ws", "main", [set_variable("set", "nope", 1)])
    assert weft("check", "-w", "my ws", status=1).stdout.startswith(
        "my ws/main.DataPipeline/pipeline-content.json:9: error: "
    )
    [run] = json.loads(weft("check", "-w", "my ws", "--sarif", status=1).stdout)["runs"]
    [result] = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
    assert result["level"] == "error"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20ws/main.DataPipeline/pipeline-content.json"},
        "region": {"startLine": 9},
    }


def test_an_empty_folder_does_not_pass(weft):
    assert "no Fabric, Data Factory or Synapse item" in weft.fails("check", status=2)


def test_the_manual_lists_every_rule(weft):
    assert weft("check", "--rules").stdout in (ROOT / "docs/check.md").read_text()
