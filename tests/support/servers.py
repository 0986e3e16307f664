"""Starts real servers on loopback, nginx among them."""

import contextlib
import getpass
import socket
import subprocess
import time

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running_server(command, port, **options):
    """Runs a server until the block ends. The block starts once the port answers."""
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            deadline = time.monotonic() + 120
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.02)
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def running_nginx(root, scratch, directives=""):
    """Serves `root`, with more `directives` in its server block, and yields the address."""
    port = free_port()
    scratch.mkdir(parents=True, exist_ok=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {scratch};" for kind in kinds)
    (scratch / "nginx.conf").write_text(
        f"daemon off; user {getpass.getuser()}; pid {scratch}/pid; events {{}}\n"
        f"http {{ sendfile on; access_log {scratch}/access.log; {temporary}\n"
        f"server {{ listen 127.0.0.1:{port}; root {root}; {directives} }} }}\n"
    )
    command = ["/usr/sbin/nginx", "-e", scratch / "error.log", "-c", scratch / "nginx.conf"]
    with running_server(command, port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def nginx(tmp_path):
    """A function that serves a folder until the test ends, and returns its address."""
    with contextlib.ExitStack() as stack:
        yield lambda root, directives="": stack.enter_context(
            running_nginx(root, tmp_path / f"nginx-{free_port()}", directives)
        )
