"""A notebook's own session in the run's warm Spark. It opens when the notebook first needs it."""

import atexit
import builtins
import os
import re
import socket
import sys
from typing import Any

from notebookutils.runtime import context
from weft_host import spark, state
from weft_host.display import display
from weft_host.link import ask

# Sizes and pools mean nothing on one machine, and Microsoft's own settings nothing to Apache Spark.
WITHOUT_EFFECT = re.compile(
    r"livy\.|spark\.(dynamicAllocation|executor|autotune|synapse|microsoft|ms|fabric|native|yarn)\."
    r"|spark\.(driver\.(memory|cores)|master|app\.name|livy|advise)"
)
# What Spark reads only as it starts. A notebook that sets one gets a Spark of its own.
FIXED_AT_START = re.compile(
    r"spark\.(?!sql\.|databricks\.)|spark\.sql\.(extensions|catalogImplementation|warehouse)"
)

_session: Any = None
_is_opening = False


def read_settings() -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in state.request["document"]["conf"].items()
        if value is not None and not WITHOUT_EFFECT.match(name)
    }


def describe_place() -> dict[str, str]:
    """The settings by which notebooks ask where they are."""
    return {
        "trident.workspace.id": state.WORKSPACE_ID,
        "trident.workspace.name": context["currentWorkspaceName"],
        "trident.artifact.workspace.id": state.WORKSPACE_ID,
        "trident.artifact.id": context["currentNotebookId"],
        "trident.lakehouse.id": context["defaultLakehouseId"] or "",
        "trident.lakehouse.name": context["defaultLakehouseName"] or "",
        **({"spark.weft.now": str(state.request["now"])} if "now" in state.request else {}),
    }


def share_python_path() -> None:
    """Functions that Spark runs in its workers import what the notebook can."""
    if _session is not None and hasattr(_session, "_sc"):
        added = [path for path in sys.path if not path.startswith(sys.base_prefix)]
        _session._sc.environment["PYTHONPATH"] = os.pathsep.join(added)


def announce(address: str, session: Any) -> None:
    """The server cancels this notebook's jobs when the connection ends."""
    own_tag = f"weft-{os.getpid()}"
    session.sparkContext.addJobTag(own_tag)
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    session_tag = "" if context["isReferenceRun"] else session._jsparkSession.sessionJobTag()
    connection.sendall(f"{own_tag} {session_tag}\n".encode())
    atexit.register(connection.sendall, b"leaving\n")


def borrow(fixed: dict[str, str]) -> Any:
    server = ask("spark", conf=fixed)
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession, SQLContext

    os.environ.update(
        PYSPARK_GATEWAY_PORT=str(server["port"]),
        PYSPARK_GATEWAY_SECRET=server["token"],
        PYSPARK_PYTHON=sys.executable,
        WEFT_SPARK_JARS=server["jars"],
    )
    spark.import_delta()
    SparkContext._ensure_initialized()
    del os.environ["PYSPARK_GATEWAY_SECRET"]
    java: Any = SparkContext._jvm
    java_session = java.weft.Catalog.openSession(context["rootSessionId"])
    java_context = java.JavaSparkContext(java_session.sparkContext())
    spark_context = SparkContext(jsc=java_context, conf=SparkConf(_jconf=java_context.getConf()))
    session = SparkSession(spark_context, java_session)
    announce(server["borrowers"], session)
    # Other notebooks share it.
    for owner in (SparkContext, SparkSession):
        owner.stop = lambda self: None  # type: ignore[method-assign]
    sql_context = SQLContext(spark_context, session, java_session.sqlContext())
    vars(builtins).update(sc=spark_context, sqlContext=sql_context)
    return session


def open_own() -> Any:
    settings = read_settings()
    fixed = {name: value for name, value in settings.items() if FIXED_AT_START.match(name)}
    if state.request["engine"] == "sail":
        from weft_host import sail

        session = sail.open_session()
    else:
        session = borrow(fixed)
    if not session.conf.get("trident.workspace.id", ""):  # Else its caller has set it up.
        for name, value in {**describe_place(), **settings}.items():
            if name not in fixed:
                session.conf.set(name, value)
    return session


def current() -> Any:
    """None while it opens, when PySpark's own import comes back here."""
    global _session, _is_opening
    if _session is None and not _is_opening:
        _is_opening = True
        try:
            _session = vars(builtins)["spark"] = open_own()
        finally:
            _is_opening = False
        share_python_path()
        from pyspark.sql import DataFrame

        DataFrame.display = display  # type: ignore[attr-defined]
    return _session
