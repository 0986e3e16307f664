"""The warm Spark of a run. It answers with its gateway, and then stays until weft ends it."""

import contextlib
import glob
import os
import shutil
import socket
import tempfile
import threading
import time
from typing import Any

import pyspark

from weft_host import spark
from weft_host.link import SCRATCH, Json, ask

HOST_FOLDER = os.path.dirname(os.path.dirname(__file__))
CLASSES = f"{SCRATCH}/classes"
STORE_SCHEMES = ("file", "abfss", "abfs", "wasbs", "wasb", "dbfs")
CHECKPOINTS = "org.apache.spark.sql.execution.streaming.FileSystemBasedCheckpointFileManager"
MEBIBYTE = 1 << 20
CANCEL_ROUNDS = 600
CANCEL_PAUSE = 0.1


def choose_settings(request: Json) -> dict[str, str]:
    threads = request["threads"]
    given = request["conf"] or {}
    extensions = [spark.DELTA_EXTENSION, given.get("spark.sql.extensions"), "weft.Extensions"]
    settings = {
        "spark.driver.memory": f"{max(request['memory'] // 2 // MEBIBYTE, 512)}m",
        "spark.driver.extraClassPath": os.pathsep.join([CLASSES, *spark.delta_jars()]),
        "spark.scheduler.mode": "FAIR",
        "spark.sql.sources.default": "delta",
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.sql.hive.manageFilesourcePartitions": "false",
        "spark.sql.shuffle.partitions": threads,
        "spark.databricks.delta.snapshotPartitions": threads,
        "spark.sql.streaming.checkpointFileManagerClass": CHECKPOINTS,
        **{f"spark.hadoop.fs.{scheme}.impl": "weft.Files" for scheme in STORE_SCHEMES},
        **{f"spark.delta.logStore.{scheme}.impl": "weft.Commits" for scheme in STORE_SCHEMES},
        **given,
        "spark.sql.extensions": ",".join(dict.fromkeys(filter(None, extensions))),
    }
    return spark.driver_settings(f"local[{threads}]", settings)


def provide_classes(gateway: Any) -> None:
    """Compiles java/ once, with the compiler that Spark carries, so that a JRE is enough."""
    cached = f"{HOST_FOLDER}/classes-{pyspark.__version__}"
    if not os.path.isdir(cached):
        file = gateway.jvm.java.io.File

        def as_array(paths: list[str]) -> Any:
            array = gateway.new_array(file, len(paths))
            for index, path in enumerate(paths):
                array[index] = file(path)
            return array

        fresh = tempfile.mkdtemp(dir=HOST_FOLDER)
        compiler = gateway.jvm.org.codehaus.janino.Compiler()
        loader = gateway.jvm.java.lang.ClassLoader.getSystemClassLoader()
        compiler.setIClassLoader(gateway.jvm.org.codehaus.janino.ClassLoaderIClassLoader(loader))
        compiler.setDestinationDirectory(file(fresh), True)
        compiler.compile(as_array(glob.glob(f"{glob.escape(HOST_FOLDER)}/java/weft/*.java")))
        with contextlib.suppress(OSError):  # Another run was first.
            os.rename(fresh, cached)
    shutil.copytree(cached, CLASSES, dirs_exist_ok=True)


def watch_borrower(connection: socket.socket, context: Any) -> None:
    """A borrower names the tags of its jobs, and says a word before it leaves in good order."""
    with connection, connection.makefile() as stream:
        tags = stream.readline().split()
        left_in_order = bool(stream.readline())
    for _ in range(1 if left_in_order else CANCEL_ROUNDS):
        for tag in tags:  # What it had begun to plan may yet become a job.
            context.cancelJobsWithTag(tag)
        time.sleep(CANCEL_PAUSE)


def main(request: Json) -> None:
    from pyspark.sql import SparkSession

    os.mkdir(CLASSES)
    settings = choose_settings(request)
    gateway = spark.launch_java(settings)
    provide_classes(gateway)
    session = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    gateway.jvm.weft.Catalog.install(session._jsparkSession)
    borrowers = socket.socket(socket.AF_UNIX)
    borrowers.bind(f"{SCRATCH}/borrowers")
    borrowers.listen()
    parameters = gateway.gateway_parameters
    ask(
        "finish",
        value={
            "port": parameters.port,
            "token": parameters.auth_token,
            "borrowers": borrowers.getsockname(),
            "jars": os.environ["WEFT_SPARK_JARS"],
        },
    )
    threading.Thread(target=lambda: os._exit(gateway.proc.wait()), daemon=True).start()
    while True:
        arguments = (borrowers.accept()[0], session.sparkContext)
        threading.Thread(target=watch_borrower, args=arguments, daemon=True).start()
