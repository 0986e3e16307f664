"""Runs `weft serve` on a free port of loopback, and calls its API."""

import contextlib
import dataclasses
import http.client
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.definitions import factory_item

FACTORY = "/subscriptions/s/resourceGroups/g/providers/Microsoft.DataFactory/factories/f"


def wait_for(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


def children_of(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    with contextlib.suppress(OSError):
        return [int(word) for path in lists for word in path.read_text().split()]
    return []


def kill_with_runs(process):
    """As a power cut would. The server is stopped first, so that it sees none of the deaths."""
    process.send_signal(signal.SIGSTOP)
    for child in children_of(process):
        os.kill(child, signal.SIGKILL)
    process.kill()
    process.wait()


@dataclasses.dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, weft, *arguments, env=None):
        self.log_file = weft.folder / ".serve.log"
        with self.log_file.open("a") as log:
            command = ["serve", "--json", "--offline", "--port", 0, *arguments]
            self.process = weft.start(*command, stderr=log, env=env)
        with self.process.stdout as output:
            line = output.readline()
        assert line, self.log
        facts = json.loads(line)
        self.url, self.token_file = facts["url"], Path(facts["tokenFile"])
        self.port = urlsplit(self.url).port
        self.token = self.token_file.read_text()

    @property
    def log(self):
        return self.log_file.read_text()

    def send(self, method, path, body=None, headers=None):
        """A header whose value is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        with contextlib.closing(connection):
            given = {name: value for name, value in headers.items() if value is not None}
            connection.request(method, path.removeprefix(self.url), content, given)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path, status=200):
        reply = self.send("GET", path)
        assert reply.status == status, reply.body
        return reply.json

    def post(self, path, body=None, status=200):
        reply = self.send("POST", path, body)
        assert reply.status == status, reply.body
        return reply.json if reply.body else None

    def start(self, item, **parameters):
        return self.post("/api/runs", {"item": item, "parameters": parameters}, 202)["runId"]

    def status(self, run_id):
        return self.get(f"/api/runs/{run_id}")["status"]

    def finish(self, run_id):
        """The run's record, once it has ended."""
        wait_for(lambda: self.status(run_id) not in ("Queued", "InProgress"))
        return self.get(f"/api/runs/{run_id}")

    def run(self, item, **parameters):
        return self.finish(self.start(item, **parameters))

    def runs(self, query=""):
        """Oldest first."""
        return self.get(f"/api/runs?limit=1000&{query}")["value"][::-1]

    def settle(self, count):
        """All runs, once so many have ended and the queue is empty."""

        def is_idle():
            queue = self.get("/api/status")
            return not queue["running"] and not queue["queued"]

        wait_for(lambda: len(self.runs()) >= count and is_idle())
        return self.runs()

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                assert self.process.wait(120) == 0, self.log
            except subprocess.TimeoutExpired:
                kill_with_runs(self.process)
                raise
        assert self.process.returncode in (0, -signal.SIGKILL), self.log
        assert "Sanitizer" not in self.log
        assert "runtime error" not in self.log


@pytest.fixture
def serve(weft):
    """A function that starts a Server, which runs until the test ends."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, **options):
            server = Server(weft, *arguments, **options)
            stack.callback(server.stop)
            return server

        yield start


def factory_trigger(folder, name, kind, settings, pipeline, parameters=None, state="Started"):
    start = {"pipelineReference": {"referenceName": pipeline}, "parameters": parameters or {}}
    target = {"pipeline": start} if kind == "TumblingWindowTrigger" else {"pipelines": [start]}
    properties = {"type": kind, "runtimeState": state, "typeProperties": settings, **target}
    return factory_item(folder, "trigger", name, **properties)
