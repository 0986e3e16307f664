"""A web server of one folder that goes wrong when a test tells it to, as nginx cannot be told."""

import collections
import threading

import pytest

from tests.support.web import Answer, file_answer


class UnreliableServer:
    """`faults` maps a file's name and the number of a request for it, from 1, to what happens:
    a status, "cut", "stall", or a function to call first."""

    def __init__(self, web, root):
        self.root = root
        self.faults = {}
        self.counts = collections.Counter()
        self.stalling = threading.Event()
        self.url = web(self.respond).url

    def respond(self, request):
        path = self.root / request.path.lstrip("/")
        self.counts[path.name] += 1
        fault = self.faults.get((path.name, self.counts[path.name]))
        if callable(fault):
            fault()
        if isinstance(fault, int):
            return Answer(status=fault)
        answer = file_answer(request, path.read_bytes())
        if fault == "cut":
            answer.cut_at = len(answer.body) // 2
        if fault == "stall":
            answer.stall_at = len(answer.body) // 2
            self.stalling.set()
        return answer


@pytest.fixture
def unreliable_server(web, tmp_path):
    """Serves the folder `site` of the test's own folder."""
    return UnreliableServer(web, tmp_path / "site")
