"""Opens Apache Spark with Delta Lake, set as Fabric's is wherever that changes an answer."""

import glob
import os
import re
import socket
import sys
from collections.abc import Mapping
from typing import Any

from weft_host.link import SCRATCH, WeftError

CONNECT_SECONDS = 10

# Those that a session may set, wherever Spark runs.
SESSION_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.legacy.timeParserPolicy": "EXCEPTION",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}
DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"


def delta_jars() -> list[str]:
    folder = os.environ.get("WEFT_SPARK_JARS", "")
    jars = sorted(glob.glob(f"{glob.escape(folder)}/*.jar"))
    if not any("delta-spark" in os.path.basename(jar) for jar in jars):
        raise WeftError(
            f"'{folder}' does not hold Delta Lake's jars",
            "usage",
            'correct WEFT_SPARK_JARS or "sparkJars"; without either, weft fetches them',
        )
    return jars


def import_delta() -> None:
    """Delta Lake's jar holds its Python package too."""
    sys.path += [jar for jar in delta_jars() if "delta-spark" in os.path.basename(jar)]


def require_reachable(address: str) -> None:
    """Spark itself would try for minutes."""
    match = re.match(r"(spark|sc)://([^/;]+)", address)
    problems = []
    for endpoint in match[2].split(",") if match else []:
        host, _, port = endpoint.rpartition(":") if ":" in endpoint else (endpoint, "", "")
        try:
            default = 15002 if address.startswith("sc:") else 7077
            socket.create_connection((host.strip("[]"), port or default), CONNECT_SECONDS).close()
            return
        except OSError as error:
            problems.append(f"{endpoint}: {error.strerror or error}")
    if problems:
        raise WeftError(
            f"cannot reach the Spark cluster at {'; '.join(problems)}",
            "io",
            "check that it is running, that this machine may reach that port, and that the run is "
            "not --offline",
        )


def driver_settings(master: str, settings: Mapping[str, object]) -> dict[str, str]:
    """For a driver on this machine."""
    os.environ["PYSPARK_PYTHON"] = sys.executable
    if re.match(r"local|spark://(127\.|localhost)", master):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    jars = delta_jars()
    chosen = {
        **SESSION_SETTINGS,
        "spark.master": master,
        "spark.app.name": "weft",
        "spark.driver.extraClassPath": os.pathsep.join(jars),
        "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC -XX:-UsePerfData "
        f"-Duser.timezone=UTC -Djava.io.tmpdir={SCRATCH}",
        "spark.sql.extensions": DELTA_EXTENSION,
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": f"{SCRATCH}/warehouse",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        **({} if master.startswith("local") else {"spark.jars": ",".join(jars)}),
        **settings,
    }
    return {name: str(value) for name, value in chosen.items()}


def launch_java(settings: Mapping[str, str]) -> Any:
    """Starts the JVM, with no context in it yet, and gives its gateway."""
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkRuntimeError

    try:
        SparkContext._ensure_initialized(conf=SparkConf().setAll(list(settings.items())))
    except PySparkRuntimeError as error:
        hint = "Spark needs Java 17 or 21: see java -version, and JAVA_HOME"
        raise WeftError("Java ended before Spark had started", "usage", hint) from error
    return SparkContext._gateway


def open_session(address: str, settings: Mapping[str, object] | None = None) -> Any:
    """A session on a master (local[2], spark://HOST:PORT) or a Spark Connect server (sc://HOST)."""
    from pyspark.sql import SparkSession

    require_reachable(address)
    if address.startswith("sc://"):
        session = SparkSession.builder.remote(address).getOrCreate()
        for name, value in {**SESSION_SETTINGS, **(settings or {})}.items():
            session.conf.set(name, str(value))
        return session
    chosen = driver_settings(address, settings or {})
    import_delta()
    launch_java(chosen)
    return SparkSession.builder.config(map=dict(chosen)).getOrCreate()
