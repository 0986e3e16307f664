"""`weft serve` as other people's programs see it: Microsoft's client, and schemathesis."""

import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError, ResourceNotFoundError
from azure.mgmt.datafactory import DataFactoryManagementClient, models

from tests.support.definitions import expression, fabric_pipeline, factory_item
from tests.support.pipelines import declare, fail, set_variable, succeed, wait
from tests.support.serving import factory_trigger, wait_for

FACTORY = ("group", "factory")


class Token:
    def __init__(self, text):
        self.text = text

    def get_token(self, *_scopes, **_options):
        return AccessToken(self.text, int(time.time()) + 3600)


def test_microsofts_client_starts_polls_queries_and_cancels_runs_over_tls(weft, serve):
    keep = set_variable("keep", "seen", expression("@string(pipeline().parameters.Count)"))
    declared = {"parameters": declare(Count="int"), "variables": declare(seen="String")}
    factory_item(weft.folder, "pipeline", "good", activities=[keep], **declared)
    factory_item(weft.folder, "pipeline", "bad", activities=[fail("boom")])
    factory_item(weft.folder, "pipeline", "slow", activities=[wait("nap", 600)])
    certificate, key = weft.folder / "certificate.pem", weft.folder / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=weft"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    server = serve("--tls-certificate", certificate, "--tls-key", key)

    def connect(token):
        options = {"connection_verify": str(certificate), "use_env_settings": False}
        return DataFactoryManagementClient(Token(token), "subscription", server.url, **options)

    client = connect(server.token)

    def reach(run_id, status):
        wait_for(lambda: client.pipeline_runs.get(*FACTORY, run_id).status == status)
        return client.pipeline_runs.get(*FACTORY, run_id)

    def start(name, **options):
        return client.pipelines.create_run(*FACTORY, name, **options).run_id

    assert [item.name for item in client.pipelines.list_by_factory(*FACTORY)] == [
        "bad",
        "good",
        "slow",
    ]
    good = reach(start("good", parameters={"Count": 3}), "Succeeded")
    assert (good.pipeline_name, good.parameters, good.invoked_by.name) == (
        "good",
        {"Count": "3"},
        "Manual",
    )
    assert good.run_end - good.run_start == timedelta(milliseconds=good.duration_in_ms)
    bad = reach(start("bad"), "Failed")
    assert "it broke" in bad.message
    slow = reach(start("slow"), "InProgress")
    client.pipeline_runs.cancel(*FACTORY, slow.run_id, is_recursive=True)
    reach(slow.run_id, "Cancelled")
    factory_item(weft.folder, "pipeline", "bad", activities=[succeed("boom")])
    recovery = {
        "reference_pipeline_run_id": bad.run_id,
        "is_recovery": True,
        "start_from_failure": True,
    }
    mended = reach(start("bad", **recovery), "Succeeded")
    assert mended.run_group_id == bad.run_id

    def query(*filters, **members):
        conditions = [
            models.RunQueryFilter({"operand": operand, "operator": operator, "values": values})
            for operand, operator, *values in filters
        ]
        span = {
            "last_updated_after": good.run_start - timedelta(days=1),
            "last_updated_before": datetime.now(UTC),
        }
        return models.RunFilterParameters(**{**span, "filters": conditions, **members})

    def found(*filters, **members):
        return [
            run.run_id
            for run in client.pipeline_runs.query_by_factory(
                *FACTORY, query(*filters, **members)
            ).value
        ]

    assert found(("Status", "In", "Failed", "Cancelled")) == [slow.run_id, bad.run_id]
    assert found(("PipelineName", "Equals", "bad"), ("LatestOnly", "Equals", "true")) == [
        mended.run_id
    ]
    oldest_first = [models.RunQueryOrderBy(order_by="RunStart", order="ASC")]
    assert found(("PipelineName", "NotEquals", "bad"), order_by=oldest_first) == [
        good.run_id,
        slow.run_id,
    ]
    assert found(last_updated_before=good.run_start - timedelta(seconds=1)) == []
    (activity,) = client.activity_runs.query_by_pipeline_run(*FACTORY, good.run_id, query()).value
    assert (activity.activity_name, activity.status, activity.output["value"]) == (
        "keep",
        "Succeeded",
        "3",
    )
    with pytest.raises(ResourceNotFoundError, match="no DataPipeline 'nothing'"):
        start("nothing")
    with pytest.raises(ClientAuthenticationError):
        connect("wrong").pipeline_runs.get(*FACTORY, good.run_id)


def test_schemathesis_finds_no_fault(weft, serve):
    fabric_pipeline(weft.folder, "main", [succeed("fine"), fail("boom")])
    windows = {"frequency": "Month", "interval": 1, "startTime": "2026-01-01T00:00:00Z"}
    factory_trigger(weft.folder, "monthly", "TumblingWindowTrigger", windows, "main")
    server = serve("--clock", "2026-02-01")
    (run,) = server.settle(1)
    # With names that exist, so that it gets past the 404s.
    known = {
        "workspaceId": weft.folder.name,
        "itemId": "main",
        "pipelineName": "main",
        "jobType": "Execute",
    }
    known |= {
        "collection": "dataPipelines",
        "runId": run["runId"],
        "triggerName": "monthly",
        "sequence": "1",
    }
    lines = [f'"path.{name}" = "{value}"' for name, value in known.items()]
    (weft.folder / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {server.token}", "--checks", "all"]
    command += [
        "--phases",
        "fuzzing",
        "--max-examples",
        "6",
        "--seed",
        "10",
        "--request-timeout",
        "120",
    ]
    command += ["--suppress-health-check", "all", "--generation-database", "none"]
    done = subprocess.run(command, cwd=weft.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
