"""Three public frameworks run from their top pipelines, with all that reaches outside mocked."""

import collections

import pytest

from tests.support.definitions import write_json
from tests.support.pipelines import attempts
from tests.support.program import SHARED


def rows(*items):
    return {"output": {"count": len(items), "value": list(items)}}


def first_row(**columns):
    return {"output": {"firstRow": columns}}


def result_set(*items):
    return {"output": {"resultSetCount": 1, "resultSets": [{"rowCount": 2, "rows": list(items)}]}}


def named(names, **others):
    """A row whose columns hold their own names, as far as their values do not matter."""
    return {name: f"the {name}" for name in names.split()} | others


def run(weft, framework, top, mocks, status):
    config = write_json(weft.folder / "weft.json", {"mocks": {"*": {}, **mocks}})
    place = ("-w", SHARED / "corpus/workspaces" / framework, "--data", weft.folder / "data")
    return weft.json("run", top, *place, "--config", config, "--offline", status=status)


def count(record, status):
    ended = [each for each in record["activities"] if each["status"] == status]
    return collections.Counter(each["name"] for each in ended)


def assert_clean(record):
    assert not count(record, "Failed")
    loops = [each for each in record["activities"] if each["type"] == "ForEach"]
    assert loops and all(each["details"]["items"] == 2 for each in loops)


ORCHESTRATOR = "SubscriptionId ResourceGroupName OrchestratorName PipelineName"
LEFT_OVER = named(
    f"{ORCHESTRATOR} LocalExecutionId PipelineRunId",
    OrchestratorType="ADF",
    StageId=1,
    PipelineId=1,
)
WORKER = named(
    "tenantId applicationId authenticationKey subscriptionId resourceGroupName "
    "orchestratorName orchestratorType pipelineName"
)
EMAIL = (
    "emailRecipients emailCcRecipients emailBccRecipients emailSubject emailBody emailImportance"
)
PROCFWK = {
    "*/Get Framework Orchestrator Details": first_row(
        **named(ORCHESTRATOR, OrchestratorType="adf")
    ),
    "*/Get Query Run Days Value": first_row(PropertyValue="-1"),
    "*/Get Execution Batch Status": first_row(PropertyValue="0"),
    "*/Get ADF Pipeline Runs": rows({"runId": "old", "status": "Succeeded"}),
    "*/Check Previous Execution": rows(LEFT_OVER, LEFT_OVER),
    "*/Get SPN Details": first_row(**named("AppId AppSecret SubscriptionId TenantId")),
    "*/Get Pipeline Status": {"output": {"ActualStatus": "Succeeded"}},
    "*/Execution Wrapper": first_row(ExecutionId="execution-1"),
    "*/Get Stages": rows({"StageId": 1}, {"StageId": 2}),
    "*/Get Pipelines": rows({"PipelineId": 1}, {"PipelineId": 2}),
    "*/Get Worker Core Details": first_row(**WORKER),
    "*/Validate Pipeline": {"output": {"PipelineExists": "True"}},
    "*/Get Pipeline Params": first_row(Params=""),
    "*/Get Wait Duration": first_row(PropertyValue="0"),
    "*/Execute Worker Pipeline": {"output": {"RunId": "worker-run"}},
    "*/Check For Alerts": first_row(SendAlerts=True),
    "*/Get Email Parts": first_row(**named(EMAIL)),
}


def worker_ends(status):
    running = {"output": {"SimpleStatus": "Running", "ActualStatus": "InProgress"}}
    ended = {"output": {"SimpleStatus": "Complete", "ActualStatus": status}}
    return {"*/Get Worker Pipeline Status": [running, ended]}


def test_procfwk_runs_each_worker_of_each_stage(weft):
    record = run(
        weft, "mrpaulandrew+procfwk+3", "01-Grandparent", PROCFWK | worker_ends("Succeeded"), 0
    )
    assert_clean(record)
    done = count(record, "Succeeded")
    assert (done["Execute Worker Pipeline"], done["Send Email"], done["Wait for Pipeline"]) == (
        4,
        4,
        1,
    )


def test_procfwk_logs_a_worker_that_cannot_start(weft):
    broken = [
        {"when": "@equals(string(pipeline().parameters.pipelineId), '2')", "error": "no capacity"},
        PROCFWK["*/Execute Worker Pipeline"],
    ]
    mocks = PROCFWK | worker_ends("Succeeded") | {"*/Execute Worker Pipeline": broken}
    record = run(weft, "mrpaulandrew+procfwk+3", "01-Grandparent", mocks, 1)
    assert count(record, "Succeeded")["Log Execute Function Activity Failure"] == 2
    assert record["error"]["message"].endswith("no capacity")


ENTITY = named(
    "ConnectionGuid DatasourceName EntityId LastLoadValue SourceDataRetrieval SourceSchema "
    "SourceName TargetFileName TargetFilePath TargetLakehouseGuid WorkspaceGuid",
    ConnectionType="sql",
    DataSourceType="ASQL_01",
)
FMD = {
    "*/LK_GET_ENTITIES_BRZ": rows({"NotebookParams": '[{"table": "a"}, {"table": "b"}]'}),
    "*/LK_GET_ENTITIES_SLV": rows({"NotebookParams": '[{"table": "a"}, {"table": "b"}]'}),
    "*/LK_GET_ENTITIES*": rows(ENTITY, ENTITY),
    "*/LK_GET_LASTLOADDATE*": first_row(LastLoadValue="2026-01-01"),
    "type:TridentNotebook": {"output": {"SparkMonitoringURL": "https://monitor.invalid"}},
}


def test_fmd_loads_landing_zone_bronze_and_silver(weft):
    record = run(weft, "edkreuk+FMD_FRAMEWORK", "PL_FMD_LOAD_ALL", FMD, 0)
    assert_clean(record)
    done = count(record, "Succeeded")
    assert (done["CP_source_datalandingzone"], done["NB_FMD_PROCESSING_PARALLEL_MAIN"]) == (8, 2)


def test_fmd_audits_a_failed_notebook_and_goes_on_to_silver(weft):
    output = {
        "SparkMonitoringURL": "https://monitor.invalid",
        "result": {"error": {"evalue": "out of memory"}},
    }
    mocks = FMD | {
        "PL_FMD_LOAD_BRONZE/NB_FMD_PROCESSING_PARALLEL_MAIN": {"status": "Failed", "output": output}
    }
    record = run(weft, "edkreuk+FMD_FRAMEWORK", "PL_FMD_LOAD_ALL", mocks, 1)
    done = count(record, "Succeeded")
    assert (done["SP_FAIL_BRZ_AUDIT_PIPELINE"], done["PL_FMD_LOAD_SILVER"]) == (1, 1)
    assert count(record, "Failed")["FA_THROW_ERROR_BRZ"] == 1
    assert "out of memory" in str(record["activities"])


SETTINGS = "ActivitySettings SourceConnectionSettings SourceSettings"
SETTINGS += " TargetConnectionSettings TargetSettings"
JOB = named("SessionTag Template TemplateWorkspaceID", LineageKey="1", PipelineID=1, TableID=1)
JOB |= dict.fromkeys(SETTINGS.split(), '{"WorkspaceID": "w", "DatasetID": "d"}')
QUEUE = result_set(
    JOB | {"TemplateType": "Notebook", "TemplateID": "a notebook"},
    JOB | {"TemplateType": "DataPipeline", "TemplateID": "Refresh-PBI"},
)


def dwa(continues):
    sequence = [{"PipelineSequence": n, "ContinueOnError": continues} for n in (1, 2)]
    return {"*/usp_PipelineSequence": result_set(*sequence), "*/usp_PipelineQueue": QUEUE}


def test_dwa_runs_each_template_of_each_sequence(weft):
    record = run(weft, "ProdataSQL+DWA", "SCH_AdventureWorks", dwa(False), 0)
    assert_clean(record)
    assert count(record, "Succeeded")["Notebook"] == 2
    assert [each["input"]["datasetId"] for each in attempts(record, "Semantic model refresh")] == [
        "d",
        "d",
    ]


@pytest.mark.parametrize(("continues", "sequences"), [(False, 1), (True, 2)])
def test_dwa_stops_after_a_failure_unless_told_to_continue(weft, continues, sequences):
    mocks = dwa(continues) | {"type:TridentNotebook": {"error": "the notebook failed"}}
    record = run(weft, "ProdataSQL+DWA", "SCH_AdventureWorks", mocks, 1)
    assert count(record, "Succeeded")["usp_PipelineEndFailure"] == sequences
