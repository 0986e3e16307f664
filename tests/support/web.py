"""A web server on loopback whose answers a test writes, faults included."""

import contextlib
import dataclasses
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest


@dataclasses.dataclass
class Answer:
    body: object = b""  # Bytes, text, or a value to send as JSON.
    status: int = 200
    headers: dict = dataclasses.field(default_factory=dict)
    cut_at: int | None = None  # Hangs up after this many bytes of the body.
    stall_at: int | None = None  # Falls silent after this many.


@dataclasses.dataclass
class Request:
    method: str
    target: str
    headers: object
    body: bytes
    client_port: int

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


def file_answer(request, content, **faults):
    """`content` as a file server gives it: with an ETag, and by ranges."""
    headers = {"ETag": f'"{hashlib.sha1(content).hexdigest()}"', "Accept-Ranges": "bytes"}
    if request.headers.get("If-Match", headers["ETag"]) != headers["ETag"]:
        return Answer(status=412)
    wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
    if not wanted:
        return Answer(content, 200, headers, **faults)
    first, last = int(wanted[1]), min(int(wanted[2]), len(content) - 1)
    if first > last:
        return Answer(status=416)
    headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
    return Answer(content[first : last + 1], 206, headers, **faults)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.requests.append(request)
        answer = self.server.respond(request)
        if answer is None:
            self.close_connection = True
            return
        content = answer.body
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        end = answer.stall_at if answer.cut_at is None else answer.cut_at
        if self.command != "HEAD":
            self.wfile.write(content[:end])
        if answer.stall_at is not None:
            self.server.ending.wait()
        self.close_connection = end is not None

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass


class WebServer(ThreadingHTTPServer):
    """`respond` turns a Request into an Answer, or into None to hang up without one."""

    request_queue_size = 64

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        self.requests = []
        self.ending = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *failure):
        self.ending.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def web():
    """A function that starts a WebServer, which runs until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda respond: stack.enter_context(WebServer(respond))
