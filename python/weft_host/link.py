"""Requests to weft, which holds the bindings, the stores and the secrets."""

import json
import os
import socket
import threading
from typing import Any

Json = Any

SCRATCH = os.environ.get("WEFT_SCRATCH", "")


class WeftError(Exception):
    """A failure with one of the statuses of base/error.h, in lower case and without its prefix."""

    def __init__(self, message: str, status: str = "failed", hint: str | None = None, **more: Json):
        super().__init__(message)
        self.message = message
        self.status = status
        self.hint = hint
        self.more = more

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message

    def describe(self) -> Json:
        return {"message": self.message, "status": self.status, "hint": self.hint, **self.more}


def unsupported(what: str, hint: str | None = None) -> WeftError:
    return WeftError(f"weft does not support {what}", "unsupported", hint)


def refuse_attribute(owner: str, name: str) -> Any:
    """For the `__getattr__` of a module that stands for one of the service's."""
    if name.startswith("_"):
        raise AttributeError(name)
    raise unsupported(f"{owner}.{name}")


class Link:
    """One connection, which weft serves on a thread of its own."""

    def __init__(self) -> None:
        self.process = os.getpid()
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(f"{SCRATCH}/link")
            self.stream = connection.makefile("rwb")

    def ask(self, request: str, /, **members: Json) -> Json:
        text = json.dumps({"ask": request, **members}, ensure_ascii=False, default=str)
        self.stream.write(text.encode(errors="replace") + b"\n")
        self.stream.flush()
        answer = json.loads(self.stream.readline())
        if failure := answer.pop("failure", None):
            raise WeftError(**failure, **answer)
        return answer

    def close(self) -> None:
        self.stream.close()


_threads = threading.local()


def ask(request: str, /, **members: Json) -> Json:
    link = getattr(_threads, "link", None)
    if link is None or link.process != os.getpid():
        link = _threads.link = Link()
    return link.ask(request, **members)


def warn(message: str) -> None:
    ask("warn", message=message)
