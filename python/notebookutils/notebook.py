"""Running other notebooks. Each gets a process of its own, and shares the run's Spark."""

import re
import time
import uuid
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from notebookutils.lakehouse import Record
from weft_host import state
from weft_host.link import Json, WeftError, ask, refuse_attribute

DEFAULT_TIMEOUT = 90
DAG_TIMEOUT = 12 * 3600
DAG_CONCURRENCY = 50
EXIT_VALUE = re.compile(r"@activity\('([^']*)'\)\.exitValue\(\)")


class RunMultipleFailedException(Exception):
    def __init__(self, result: dict[str, Any]):
        failed = [f"{name}: {end['exception']}" for name, end in result.items() if end["exception"]]
        super().__init__("\n".join(failed))
        self.result = result


def exit(value: object = "") -> None:
    raise state.NotebookExit(value)


def get(name: str, workspaceId: str = "") -> Any:
    return Record(ask("items", type="Notebook", reference=name)["items"][0], description="")


def _run(path: str, arguments: Json, timeout: float, cell_timeout: float) -> str:
    from notebookutils.runtime import context

    inherited = {
        name: value
        for name, value in context.items()
        if re.match("root|isFor|activity|pipeline", name)
    }
    inherited.update(
        isReferenceRun=True, parentRunId=context.get("currentRunId"), currentRunId=str(uuid.uuid4())
    )
    answer = ask(
        "run",
        name=path,
        parameters=arguments or {},
        context=inherited,
        timeout=timeout and max(round(timeout), 1),
        cellTimeout=cell_timeout,
    )
    return str(answer["exitValue"] or "")


def run(
    path: str,
    timeout_seconds: int = DEFAULT_TIMEOUT,
    arguments: Json = None,
    workspace: str = "",
    **named: Any,
) -> str:
    timeout = named.get("timeoutSeconds", timeout_seconds)
    # Databricks limits the whole notebook, and the others each of its cells.
    if state.request["document"].get("databricks"):
        return _run(path, arguments, timeout, 0)
    return _run(path, arguments, 0, timeout)


def _read_activities(dag: Json) -> dict[str, Json]:
    if not isinstance(dag, dict):
        return {str(index): {"path": path} for index, path in enumerate(dag)}
    activities = {activity["name"]: activity for activity in dag["activities"]}
    if len(activities) < len(dag["activities"]):
        raise WeftError("two activities of the DAG have the same name", "invalid")
    waiting = dict(activities)
    while waiting:
        ready = [
            name for name, activity in waiting.items() if not _needs(activity) & waiting.keys()
        ]
        if not ready:
            raise WeftError(f"the DAG has a cycle among {', '.join(waiting)}", "invalid")
        for name in ready:
            if unknown := _needs(waiting.pop(name)) - activities.keys():
                raise WeftError(
                    f"'{name}' depends on '{min(unknown)}', which the DAG lacks", "invalid"
                )
    return activities


def _needs(activity: Json) -> set[str]:
    return set(activity.get("dependencies") or [])


def validateDAG(dag: Json) -> bool:
    _read_activities(dag)
    return True


def _attempt(name: str, activity: Json, ended: dict[str, Any], deadline: float) -> dict[str, Any]:
    arguments = {
        key: EXIT_VALUE.sub(lambda m: ended[m[1]]["exitVal"], value)
        if isinstance(value, str)
        else value
        for key, value in (activity.get("args") or {}).items()
    }
    retries = activity.get("retry", 0)
    while True:
        try:
            left = deadline - time.monotonic()
            if left <= 0:
                raise WeftError("the DAG's time ran out", "timeout")
            cell_timeout = activity.get("timeoutPerCellInSeconds", DEFAULT_TIMEOUT)
            return {
                "exitVal": _run(activity.get("path", name), arguments, left, cell_timeout),
                "exception": None,
            }
        except WeftError as error:
            if retries <= 0 or left <= 0:
                return {"exitVal": "", "exception": error}
        retries -= 1
        time.sleep(activity.get("retryIntervalInSeconds", 0))


def runMultiple(dag: Json, config: object = None) -> dict[str, Any]:
    waiting = _read_activities(dag)
    options = dag if isinstance(dag, dict) else {}
    deadline = time.monotonic() + options.get("timeoutInSeconds", DAG_TIMEOUT)
    ended: dict[str, Any] = {}
    order = list(waiting)
    running: dict[Future[dict[str, Any]], str] = {}
    with ThreadPoolExecutor(options.get("concurrency", DAG_CONCURRENCY) or len(order) or 1) as pool:
        while waiting or running:
            for name in [name for name in waiting if _needs(waiting[name]) <= ended.keys()]:
                activity = waiting.pop(name)
                if failed := [need for need in _needs(activity) if ended[need]["exception"]]:
                    ended[name] = {
                        "exitVal": "",
                        "exception": WeftError(f"it was skipped, since '{failed[0]}' failed"),
                    }
                else:
                    running[pool.submit(_attempt, name, activity, ended, deadline)] = name
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                ended[running.pop(future)] = future.result()
    result = {name: ended[name] for name in order}
    if any(end["exception"] for end in result.values()):
        raise RunMultipleFailedException(result)
    return result


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
