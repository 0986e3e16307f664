"""A standalone Spark cluster, and a Spark Connect server, on loopback."""

import contextlib
import importlib.util
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.servers import free_port

SPARK_HOME = Path(importlib.util.find_spec("pyspark").origin).parent
QUICK_JAVA = "-XX:TieredStopAtLevel=1"
SMALL_JOBS = {
    "spark.driver.extraJavaOptions": QUICK_JAVA,
    "spark.executor.extraJavaOptions": QUICK_JAVA,
    "spark.executor.memory": "512m",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "4",
}


class Daemon:
    """One of Spark's servers, in a process group with the executors that it starts."""

    def __init__(self, folder, program, *arguments):
        folder.mkdir(parents=True)
        self.log = folder / "log"
        environment = {
            **os.environ,
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder),
            "SPARK_DAEMON_JAVA_OPTS": QUICK_JAVA,
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [SPARK_HOME / "bin" / program, *map(str, arguments)],
                cwd=folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_for(self, text):
        deadline = time.monotonic() + 300
        while text not in self.log.read_text():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Cluster(contextlib.ExitStack):
    """A master and two workers of one core each."""

    def start(self, folder):
        port = free_port()
        self.address = f"spark://127.0.0.1:{port}"
        self.folder = folder
        self.workers = []
        master = self.launch("master", "master.Master", "--port", port)
        master.wait_for("New state: ALIVE")
        for worker in [self.add_worker(), self.add_worker()]:
            worker.wait_for("Successfully registered")
        return self

    def launch(self, name, role, *arguments):
        arguments = ["--host", "127.0.0.1", "--webui-port", 0, *arguments]
        main = f"org.apache.spark.deploy.{role}"
        daemon = Daemon(self.folder / name, "spark-class", main, *arguments)
        self.callback(daemon.kill)
        return daemon

    def add_worker(self):
        name = f"worker{len(self.workers)}"
        arguments = ["--cores", 1, "--memory", "2g", "--work-dir", self.folder / name / "work"]
        self.workers.append(self.launch(name, "worker.Worker", *arguments, self.address))
        return self.workers[-1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster() as started:
        yield started.start(tmp_path_factory.mktemp("cluster"))


def start_connect_server(folder):
    port = free_port()
    settings = {
        **SMALL_JOBS,
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
    }
    options = [word for pair in settings.items() for word in ("--conf", "{}={}".format(*pair))]
    main = "org.apache.spark.sql.connect.service.SparkConnectServer"
    server = Daemon(folder, "spark-submit", "--master", "local[2]", *options, "--class", main)
    return server, f"sc://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def connect_address(tmp_path_factory):
    server, address = start_connect_server(tmp_path_factory.mktemp("connect") / "server")
    try:
        server.wait_for("Spark Connect server started")
        yield address
    finally:
        server.kill()
