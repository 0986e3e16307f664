"""A server on loopback for what no server answers: a folder, a recording or the outbox."""

import base64
import functools
import mimetypes
import os
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from weft_host.link import WeftError, ask

HOP_HEADERS = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding"}

# Other users of this machine can reach the port, so each address has a name that cannot be guessed.
_targets: dict[str, tuple[str, str | None]] = {}


class _Handler(BaseHTTPRequestHandler):
    def answer(self) -> None:
        url, file = _targets.get(self.path.split("/")[1], ("", ""))
        if file is None:
            self.forward(url)
        elif self.command not in ("GET", "HEAD"):
            self.send_error(405, "A folder stands for this server")
        elif not os.path.isfile(file):
            self.send_error(404)
        else:
            with open(file, "rb") as stream:
                kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
                self.begin(200, {"Content-Type": kind}, os.fstat(stream.fileno()).st_size)
                if self.command == "GET":
                    self.connection.sendfile(stream)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def begin(self, status: int, headers: dict[str, str], length: int) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in HOP_HEADERS | {"content-encoding"}:
                self.send_header(name, value)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def forward(self, url: str) -> None:
        sent = base64.b64encode(self.rfile.read(int(self.headers["Content-Length"] or 0))).decode()
        headers = {k: v for k, v in self.headers.items() if k.lower() not in HOP_HEADERS}
        try:
            response = ask("send", url=url, method=self.command, headers=headers, body=sent)
        except WeftError as error:
            ask("warn", message=str(error))
            self.send_error(502, "weft could not send the request", str(error))
            return
        body = base64.b64decode(response["body"])
        self.begin(response["status"], response["headers"] or {}, len(body))
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@functools.cache
def _start() -> int:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def address_for(url: str, file: str | None) -> str:
    name = secrets.token_hex(16)
    _targets[name] = (url, file)
    return f"http://127.0.0.1:{_start()}/{name}/{url.split('?')[0].rsplit('/', 1)[-1]}"
