"""Finds the files of a Spark job, and sets its arguments."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

from weft_host import addresses, state
from weft_host.link import SCRATCH, Json, WeftError, ask, unsupported


def find_in_workspace(address: str) -> str | None:
    """A release copies a job's files from git to a store: the path that ends most alike wins."""
    parts = address.split("/")
    candidates = [
        path
        for path in Path(state.request["workspaceFolder"]).rglob(parts[-1])
        if path.name == parts[-1] and not any(part.startswith(".") for part in path.parts[-4:])
    ]

    def likeness(path: Path) -> int:
        return len(os.path.commonprefix([path.parts[::-1], tuple(parts[::-1])]))

    best = [path for path in candidates if likeness(path) == max(map(likeness, candidates))]
    return str(best[0]) if len(best) == 1 else None


def fetch(address: str) -> str:
    if os.path.isabs(address) and os.path.isfile(address):
        return address
    copy = f"{SCRATCH}/job/{os.path.basename(address)}"
    try:
        ask("copy", **{"from": addresses.for_weft(address), "to": copy})
    except WeftError as error:
        found = error.status in ("not_found", "unbound", "invalid") and find_in_workspace(address)
        if not found:
            raise
        return found
    return copy


def prepare(job: Json, variables: dict[str, Any]) -> str:
    """The path of the main file."""
    if not job["main"].endswith(".py"):
        raise unsupported(f"the job file '{job['main']}': it runs jobs that are written in Python")
    main = variables["__file__"] = fetch(job["main"])
    libraries = [fetch(address) for address in job.get("libraries") or []]
    sys.path[1:1] = [
        path if path.endswith((".zip", ".whl", ".egg")) else os.path.dirname(path)
        for path in [main, *libraries]
    ]
    arguments = job.get("arguments") or []
    sys.argv = [
        main,
        *(shlex.split(arguments) if isinstance(arguments, str) else map(str, arguments)),
    ]
    return main
