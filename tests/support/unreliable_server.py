"""A web server of one folder that goes wrong when a test tells it to, as nginx cannot be told."""

import collections
import contextlib
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", fault=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.close_connection = fault in ("cut", "stall")
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2] if self.close_connection else body)
        if fault == "stall":
            self.server.stalling.set()
            self.server.stopping.wait()

    def do_GET(self):
        path = self.server.root / self.path.lstrip("/")
        number = self.server.requests[path.name] = self.server.requests[path.name] + 1
        fault = self.server.faults.get((path.name, number))
        if callable(fault):
            fault()
        if isinstance(fault, int) or not path.is_file():
            return self.answer(fault or 404)
        data = path.read_bytes()
        tag = f'"{zlib.crc32(data)}"'
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        if not wanted:
            return self.answer(200, data, fault, ETag=tag)
        first, last = wanted.groups()
        start = int(first) if first else max(len(data) - int(last), 0)
        end = min(int(last) + 1, len(data)) if first and last else len(data)
        span = f"bytes {start}-{end - 1}/{len(data)}"
        return self.answer(206, data[start:end], fault, ETag=tag, Content_Range=span)


class UnreliableServer(ThreadingHTTPServer):
    """`faults` maps a file's name and the number of a request for it, from 1, to what happens:
    a status, "cut", "stall", or a function to call first. It ignores If-Match, as some do."""

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = {}
        self.requests = collections.Counter()
        self.stalling = threading.Event()
        self.stopping = threading.Event()

    def handle_error(self, request, client_address):
        """A client may hang up at any time."""


@pytest.fixture
def unreliable_server(tmp_path):
    """Serves the folder `site` of the test's own folder."""
    with UnreliableServer(tmp_path / "site") as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.stopping.set()
        server.shutdown()
