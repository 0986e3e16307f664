"""An SMTP server on loopback, which keeps its commands and its last message."""

import socketserver
import threading

import pytest


class Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            self.server.commands.append(line.decode().strip())
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                lines = iter(self.rfile.readline, b".\r\n")
                self.server.message = b"".join(text.removeprefix(b".") for text in lines)
            self.wfile.write(b"550 no such user\r\n" if b"<nobody@" in line else b"250 OK\r\n")


@pytest.fixture
def mail_server():
    with socketserver.TCPServer(("127.0.0.1", 0), Conversation) as server:
        server.commands, server.message = [], None
        server.url = f"smtp://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
