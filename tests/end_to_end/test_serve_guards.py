"""What `weft serve` refuses: strangers, other sites, bad requests and clients that are too slow."""

import contextlib
import socket
import stat

import pytest

from tests.support.definitions import fabric_pipeline
from tests.support.pipelines import succeed
from tests.support.serving import FACTORY, wait_for


@pytest.fixture(autouse=True)
def _workspace(weft):
    fabric_pipeline(weft.folder, "main", [succeed("only")])


def test_every_documented_path_but_the_health_check_needs_the_token(weft, serve):
    server = serve()
    assert server.url.startswith("http://127.0.0.1:")
    assert stat.S_IMODE(server.token_file.stat().st_mode) == 0o600
    for path, methods in server.get("/openapi.json")["paths"].items():
        for method in methods:
            for given in (None, "Bearer ", f"Bearer {server.token[:-1]}", f"Basic {server.token}"):
                reply = server.send(method.upper(), path, headers={"Authorization": given})
                assert reply.status == (200 if path == "/health" else 401), path
    assert (
        server.send(
            "GET", f"/api/runs?token={server.token}", headers={"Authorization": None}
        ).status
        == 401
    )
    server.stop()
    assert server.token not in server.log
    again = serve()
    assert again.token == server.token
    again.stop()
    server.token_file.chmod(0o644)
    assert "other users can read" in weft.fails("serve", "--port", 0, status=2)


def test_host_and_origin_must_be_the_servers_own(serve):
    server = serve("--host", "etl.example.com")
    own = f"127.0.0.1:{server.port}"
    cases = [
        ({"Host": f"localhost:{server.port}"}, 200),
        ({"Host": "ETL.example.com"}, 200),
        ({"Origin": f"http://{own}"}, 200),
        ({"Origin": "https://etl.example.com"}, 200),
        ({"Host": "other.example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Host": f"other.example.com@{own}"}, 403),
        ({"Origin": "https://other.example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]
    for headers, status in cases:
        for path in ("/health", "/v1/workspaces"):
            reply = server.send("GET", path, headers=headers)
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, None), (
                headers
            )


def test_wrong_options_are_refused_before_anything_is_made(weft):
    cases = [
        (["--listen", "0.0.0.0"], "needs TLS"),
        (["--listen", "example"], "an IP address"),
        (["--port", "70000"], "from 0 to 65535"),
        (["--tls-key", "key.pem"], "go together"),
        (["--clock", "noon"], "a time such as"),
        (["--until", "2026-01-01"], "needs an earlier --clock"),
    ]
    for arguments, message in cases:
        assert message in weft.fails("serve", *arguments, status=2)
    assert not (weft.folder / ".weft").exists()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in weft.fails("serve", "--port", taken.getsockname()[1], status=2)
    (weft.folder / "bad.pem").write_text("no key")
    pair = ["--tls-key", "bad.pem", "--tls-certificate", "bad.pem"]
    assert "not a certificate" in weft.fails("serve", "--port", 0, *pair, status=2)


def test_bad_requests_get_a_reason_and_start_nothing(serve):
    server = serve()
    cases = [
        ("POST", "/api/runs", b'{"item": ', 400, "the body:1"),
        ("POST", "/api/runs", b'{"item": "\xff"}', 400, "the body"),
        ("POST", "/api/runs", b"[" * 100_000, 400, "the body"),
        ("POST", "/api/runs", {"item": 1}, 400, "'item' in the body must be text"),
        ("POST", "/api/runs", {"item": "main", "parameters": []}, 400, "must be an object"),
        ("POST", "/api/runs", {"item": "../main"}, 404, "no item"),
        ("POST", "/api/runs", b" " * (2 << 20), 413, "at most"),
        ("POST", f"{FACTORY}/queryPipelineRuns", {"filters": [{"operand": "1=1"}]}, 400, "one of"),
        ("GET", "/api/runs?limit=0", None, 400, "from 1 to 1000"),
        ("GET", "/api/runs?after=yesterday", None, 400, "a time such as"),
        ("GET", "/api/runs?continuationToken=1;2", None, 400, "continuation token"),
        ("GET", "/api/runs/last", None, 404, "no run"),
        ("GET", "/api/runs/%00", None, 404, "no such path"),
        ("GET", "/api/triggers/..%2F..%2Ftoken", None, 404, "no trigger"),
        ("PUT", f"{FACTORY}/pipelines/main", {}, 405, "only in git"),
    ]
    for method, path, body, status, message in cases:
        reply = server.send(method, path, body)
        assert (reply.status, message in reply.body.decode()) == (status, True), reply.body
    assert server.runs("item=%27%20OR%201=1--") == server.runs() == []


def test_slow_clients_are_cut_off_and_hold_up_nobody(serve):
    server = serve()
    with contextlib.ExitStack() as stack:
        clients = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            for _ in range(20)
        ]
        for client in clients:
            client.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
        assert server.get("/health") == {"status": "ok"}

        def is_cut_off(client):
            try:
                client.sendall(b"a")
            except OSError:
                return True
            return False

        wait_for(lambda: all([is_cut_off(client) for client in clients]))
    assert server.get("/health") == {"status": "ok"}
