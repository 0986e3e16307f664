"""Says which notebook, cell and line an exception came from."""

import os
import re
import traceback

from weft_host import state
from weft_host.link import Json, WeftError

HOST_FOLDER = os.path.dirname(os.path.dirname(__file__))
JAVA_FRAME = re.compile(r"\n\s+(at [\w$./<>]+\(.*\)|\.\.\. \d+ more)(?=\n|$)|\n+JVM stacktrace:")
LONGEST_TEXT = 16_000


def shorten(text: str) -> str:
    text = JAVA_FRAME.sub("", text).strip()
    if len(text) > LONGEST_TEXT:  # By whole lines, so that no secret is cut past recognition.
        head, tail = text[: LONGEST_TEXT // 2], text[-LONGEST_TEXT // 2 :]
        return f"{head.rpartition(chr(10))[0]}\n...\n{tail.partition(chr(10))[2]}"
    return text


def hide_own_frames(summary: traceback.TracebackException | None) -> None:
    while summary:
        summary.stack[:] = [
            frame
            for frame in summary.stack
            if not frame.filename.startswith((HOST_FOLDER, "<frozen importlib", ast_file()))
        ]
        while summary.stack and re.search("/(pyspark|py4j)/", summary.stack[-1].filename):
            summary.stack.pop()  # They only pass a call on to the JVM.
        summary = summary.__cause__ or summary.__context__


def ast_file() -> str:
    return os.path.join(os.path.dirname(traceback.__file__), "ast.py")


def advise(error: BaseException) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name:
        package = error.name.split(".")[0]
        return f'add its package to weft.json: "notebooks": {{"packages": ["{package}"]}}'
    if (
        re.search("/lakehouse/default|'(Files|Tables)/", str(error))
        and not state.request["lakehouse"]
    ):
        return 'name a default lakehouse in weft.json: "notebooks": {"lakehouse": "NAME"}'
    if state.request["offline"] and re.search(
        "Network is unreachable|name resolution|UnknownHost", str(error)
    ):
        return 'this run is offline (--offline); send the address elsewhere with "urls"'
    return None


def explain(error: BaseException, cells_by_file: dict[str, tuple[Json, Json]]) -> WeftError:
    summary = traceback.TracebackException.from_exception(error)
    hide_own_frames(summary)
    places = [(frame.filename, frame.lineno or 1) for frame in summary.stack]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 1))
    places = [place for place in places if place[0] in cells_by_file]
    name, value = type(error).__name__, shorten(str(error))
    failure = WeftError(f"{name}: {value}", hint=advise(error))
    if "weft does not support " in value:  # From the JVM, or from a child of runMultiple.
        failure.status = "unsupported"
    lines = shorten("".join(summary.format())).split("\n")
    if isinstance(error, WeftError):
        failure = WeftError(error.message, error.status, error.hint)
        # A child's time running out is an ordinary failure of this notebook.
        failure.status = "failed" if error.status in ("timeout", "cancelled") else error.status
        shown = "".join(summary.stack.format()).rstrip()
    else:
        shown = "\n".join(lines)
    if places:
        document, cell = cells_by_file[places[-1][0]]
        line = places[-1][1]
        heading = (
            failure.message if isinstance(error, WeftError) else failure.message.split("\n")[0]
        )
        where = (
            f"notebook '{document['name']}', cell {cell['number']}, line {line}: "
            if "name" in document
            else ""
        )
        failure.message = f"{where}{heading}\n{shown}"
        failure.more = {"file": document["file"], "line": cell["line"] and cell["line"] + line - 1}
    failure.more["python"] = {"ename": name, "evalue": value, "traceback": lines}
    return failure
