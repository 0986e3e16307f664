"""Mapping data flows from a pipeline and from each command, and what is said of a faulty one."""

import json

import pytest

from tests.support.definitions import expression, factory_item, write_json
from tests.support.flows import CSV, reference

ROWS = {"rows": [{"city": "Oslo"}, {"city": "Rome"}]}
ECHO = """
    parameters{ given as string ('usual'), n as integer (1) }
    source(output(city as string)) ~> rows
    rows derive(got = $given, n = $n) ~> echoed
    echoed sink(store: 'cache', output: true, mapColumn(got, n)) ~> out
"""


def echoed(record):
    return record["output"]["runStatus"]["output"]["out"]["value"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("'abc'", "abc"),
        (expression("'@{pipeline().parameters.p}'"), "lower(city)"),
        (expression("@pipeline().parameters.p"), "oslo"),
        ("not valid", None),
        ("absent", None),
    ],
)
def test_an_activity_s_parameter_is_evaluated_twice(factory, value, expected):
    factory.define(ECHO, rows=ROWS)
    record = factory.run_activity(parameters={"given": value, "n": 42})
    assert echoed(record) == [{"got": expected, "n": 42}]
    assert bool(record["warnings"]) == (expected in (None, "oslo"))


def test_a_command_line_s_parameter_is_a_plain_value(factory):
    factory.define(ECHO, rows=ROWS)
    assert (
        echoed(factory.run("-p", "given=it's @x", "-p", "n=7")) == [{"got": "it's @x", "n": 7}] * 2
    )
    assert "is of type integer" in factory.weft.fails(
        "run", "flow", "--preview=out", "-p", "n=x", status=2
    )
    assert "no parameter named 'z'" in factory.weft.fails("run", "flow", "-p", "z=1", status=2)
    assert "no parameter named 'z'" in factory.weft.fails(
        "run", "flow", "--preview=out", "-p", "z=1", status=2
    )


def test_dataset_parameters(factory):
    factory.write("march/in.csv", "a;b\n1;2\n")
    location = {"fileSystem": "files", "folderPath": expression("@dataset().folder")}
    declared = {"folder": {"type": "string"}}
    settings = {"location": location, "columnDelimiter": ";", "firstRowAsHeader": True}
    files = factory.dataset("files", "DelimitedText", parameters=declared, **settings)
    factory.define("source() ~> a\na sink(partitionFileNames: ['x.csv']) ~> b", a=files, b=files)
    factory.run_activity(datasetParameters={"a": {"folder": "march"}, "b": {"folder": "out"}})
    assert factory.listing("out") == {"x.csv": "a;b\n1;2\n"}


def test_the_power_query_activity(factory):
    factory.write("in/a.csv", "city,qty\nOslo,5\nRome,2\nOslo,1\n")
    ends = [
        factory.dataset(
            name,
            "DelimitedText",
            location={"fileSystem": "files", "folderPath": name},
            firstRowAsHeader=True,
        )
        for name in ("in", "out")
    ]
    document = """section Section1;
        shared Orders = Csv.Document(Web.Contents("https://account.invalid/files/in/a.csv"));
        shared UserQuery = let
            Typed = Table.TransformColumnTypes(Orders, {{"qty", Int64.Type}})
            in Table.Group(Typed, {"city"}, {{"total", each List.Sum([qty]), Int64.Type}});"""
    properties = {"sources": [{"name": "Orders", **ends[0]}], "script": document}
    factory_item(
        factory.folder, "dataflow", "flow", type="WranglingDataFlow", typeProperties=properties
    )
    sink = {"name": "totals", "script": "sink(partitionFileNames:['t.csv']) ~> totals", **ends[1]}
    queries = {"queries": [{"queryName": "UserQuery", "dataflowSinks": [sink]}]}
    record = factory.run_activity(queries, kind="ExecuteWranglingDataflow")
    assert factory.listing("out") == {"t.csv": "city,total\nOslo,6\nRome,2\n"}
    assert record["output"]["runStatus"]["metrics"]["totals"]["sources"]["Orders"]["rowsRead"] == 3
    assert factory.findings() == []


FAULTS = {
    "a filter(id >) ~> b": ("dataflow-syntax", "line 2, column 14"),
    "a filter(nope > 1) ~> b": ("unknown-column", "stream 'b', line 2, column 10"),
    "a derive(x = magic(id)) ~> b": ("unsupported-step", "magic"),
    "a teleport() ~> b": ("unsupported-step", "teleport"),
    "a sort(asc(id), sideways: true) ~> b": ("unsupported-step", "sideways"),
    "z filter(true()) ~> b": ("invalid-definition", "no stream named 'z'"),
    "b filter(true()) ~> b": ("invalid-definition", "depends on itself"),
    "a filter(true()) ~> a": ("invalid-definition", "two steps are named 'a'"),
    "a join(true()) ~> b": ("invalid-definition", "reads 2 streams, not 1"),
    "a, a join(joinType: 'odd') ~> b": ("invalid-definition", "no joinType 'odd'"),
    "a aggregate(sum(id)) ~> b": ("invalid-definition", "needs a name"),
    "a split(id > 1) ~> b": ("invalid-definition", "names 0 streams"),
    "a foldDown(unroll(id), mapColumn(id)) ~> b": ("invalid-definition", "not an array"),
    "a cast(output(id)) ~> b": ("invalid-definition", "'as' and a type"),
    "a sink(format: 'delta', insertable: false, updateable: true) ~> b": (
        "invalid-definition",
        "needs key columns",
    ),
    "a sink(format: 'cdm') ~> b": ("unsupported-step", "Common Data Model"),
    "a select(mapColumn(id, k = id), skipDuplicateMapInputs: true) ~> b": ("dropped-data", "'k'"),
}


def test_check_places_each_fault(factory):
    for number, step in enumerate(FAULTS):
        factory.define(f"source(output(id as long)) ~> a\n{step}", f"flow{number}")
    findings = {finding["item"]: finding for finding in factory.findings(status=1)}
    for number, (step, (rule, words)) in enumerate(FAULTS.items()):
        finding = findings[f"flow{number}"]
        assert (finding["rule"], words in finding["message"]) == (rule, True), finding
        lines = (factory.folder / finding["file"]).read_text().splitlines()
        assert step in lines[finding["line"] - 1]


def test_a_flowlet_that_uses_itself_is_refused(factory):
    script = "input(order: 0) ~> a\na compose(composition: 'loop') ~> b@(c)\nb@c output() ~> c"
    factory.define(script, "loop", "Flowlet")
    factory.define("source() ~> rows\nrows compose(composition: 'loop') ~> b@(c)", rows=ROWS)
    assert "use itself" in factory.fails()


def test_init_makes_a_flow_run_without_its_datasets(factory):
    absent = {"dataset": reference("absent", "Dataset")}
    script = """
        source(output(id as long, lines as (price as double)[])) ~> orders
        orders foldDown(unroll(lines), mapColumn(id, price = lines.price)) ~> flat
        flat sink() ~> out
    """
    factory.define(script, orders=absent, out=absent)
    assert {finding["rule"] for finding in factory.findings()} == {"unbound-item"}
    factory.weft("init", "--update")
    assert factory.findings() == []
    factory.run()
    total = factory.weft.json("sql", "SELECT sum(price) AS total FROM flows.flow_out")
    assert total == [{"total": 6}]


def test_a_test_replaces_a_source_and_leaves_files_alone(factory):
    script = f"""
        source(output(id as integer), {CSV}, fileName: 'absent.csv') ~> rows
        rows filter(id > 1) ~> large
        large sink({CSV}, folderPath: 'out') ~> out
    """
    factory.define(script)
    (factory.folder / "tests").mkdir()
    (factory.folder / "tests/rows.csv").write_text("id;note\n1;a\n2;b\n")
    written = {"flow": {"output": {"runStatus": {"metrics": {"out": {"rowsWritten": 1}}}}}}
    cases = {
        "right": ("rows", {"streams": {"large": [{"id": 2}]}, "activities": written}),
        "wrong": ("rows", {"streams": {"large": [{"id": 1}]}}),
        "mistyped": ("rose", {"streams": {"large": []}}),
    }
    for name, (source, expect) in cases.items():
        test = {"item": "flow", "streams": {source: "rows.csv"}, "expect": expect}
        write_json(factory.folder / f"tests/{name}.test.json", test)
    results = json.loads(factory.weft("test", "--json", status=1).stdout)["tests"]
    statuses = {result["name"]: result["status"] for result in results}
    assert statuses == {"right": "passed", "wrong": "failed", "mistyped": "error"}, results
    assert factory.listing("out") == {}


def test_explain_reads_no_data(factory):
    factory.define(f"""
        source(output(id as long), {CSV}, fileName: 'absent.csv') ~> rows
        rows aggregate(top = max(id)) ~> top
        top sink({CSV}, truncate: true) ~> out
    """)
    (plan,) = factory.weft.json("explain", "flow")["plans"]
    assert (plan["route"], plan["mode"], "max(" in plan["sql"]) == (
        "duckdb",
        "truncate, insert",
        True,
    )
    assert [step["step"] for step in plan["steps"]] == ["rows", "top", "out"]
