"""A real PostgreSQL, a mock of SQL Server's ODBC driver, and pipelines that use a database."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg2
import pytest

from tests.support.definitions import activity
from tests.support.pipelines import configure, run_pipeline
from tests.support.servers import free_port, running_server

CONNECTION = "7c1e0a52-9d1b-4a57-8c55-0d2f6f3b9e11"
PASSWORD = "swordfish-4711"


class Postgres:
    """One database of a server."""

    def __init__(self, port, name="postgres"):
        self.port = port
        self.name = name
        self.url = f"postgresql://weft:{PASSWORD}@127.0.0.1:{port}/{name}"
        self.binding = {"type": "postgres", "url": self.url}
        pairs = f"Server=127.0.0.1;Port={port};Database={name};Uid=weft;Pwd={PASSWORD}"
        self.odbc = {"type": "odbc", "connectionString": f"Driver={{PostgreSQL Unicode}};{pairs}"}

    def __call__(self, sql):
        """Runs SQL, and returns any rows as tuples."""
        with contextlib.closing(psycopg2.connect(self.url, options="-c TimeZone=UTC")) as link:
            link.autocommit = True
            cursor = link.cursor()
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def running_postgres(*settings):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: float(p.parent.name))
    account = {"user": "postgres"} if os.getuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="weft-postgres-") as folder:
        if account:
            shutil.chown(folder, **account)
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **account}
        Path(folder, "password").write_text(PASSWORD)
        create = "-D data -U weft -A md5 --pwfile password -E UTF8 --locale C --no-sync"
        subprocess.run([programs / "initdb", *create.split()], check=True, **options)
        port = free_port()
        # A zone that is not UTC shows any value that depends on the server's.
        settings = ("fsync=off", "TimeZone=Asia/Tokyo", "listen_addresses=127.0.0.1", *settings)
        command = [programs / "postgres", "-D", "data", "-p", port, "-k", folder]
        command += [f"--{setting}" for setting in settings]
        with running_server(command, port, stderr=subprocess.DEVNULL, **options):
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            while subprocess.run(ready).returncode == 1:
                time.sleep(0.05)
            yield Postgres(port)


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server, itertools.count()


@pytest.fixture
def postgres(postgres_server):
    """An empty database."""
    server, numbers = postgres_server
    name = f"test{next(numbers)}"
    server(f"CREATE DATABASE {name}")
    yield Postgres(server.port, name)
    server(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def sql_server_driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("odbc") / "sql_server_mock.so"
    source = Path(__file__).with_name("sql_server_mock.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", library, source], check=True)
    return library


class SqlServer:
    """Tells the mock driver what to answer, and reads what it was sent."""

    def __init__(self, driver, folder):
        self.answers = folder / "answers.tsv"
        self.answers.touch()
        self.log = folder / "statements.tsv"
        pairs = f"Driver={driver};Server=tcp:127.0.0.1,1433;Database={folder}"
        self.binding = {"type": "odbc", "connectionString": pairs}

    def answer(self, when, *lines):
        """For statements that contain `when`. sql_server_mock.c lists the kinds of line."""
        with self.answers.open("a") as file:
            for line in [("when", when), *lines]:
                print(*("\\N" if part is None else part for part in line), sep="\t", file=file)

    def received(self, kind):
        lines = [line.split("\t") for line in self.log.read_text().splitlines()]
        return [line[1] if kind == "sql" else line[1:] for line in lines if line[0] == kind]


@pytest.fixture
def sql_server(sql_server_driver, tmp_path):
    return SqlServer(sql_server_driver, tmp_path)


def bind(weft, binding):
    """Binds CONNECTION, which the command line then calls `db`."""
    configure(weft, connections={CONNECTION: {"name": "db", **binding}})


def database_end(table=None, schema=None, kind="AzureSqlTable", **settings):
    dataset = {
        "type": kind,
        "externalReferences": {"connection": CONNECTION},
        "typeProperties": {"table": table, "schema": schema},
    }
    return {"datasetSettings": dataset, **settings}


def run_sql_activity(weft, kind, properties, status=0, **members):
    """Runs one activity on CONNECTION, and returns its record."""
    step = activity("Step", kind, properties, externalReferences={"connection": CONNECTION})
    return run_pipeline(weft, [{**step, **members}], status=status)["activities"][-1]


def run_script(weft, text, parameters=(), kind="Query", status=0, **properties):
    """Each parameter is (name, type, value), and may add a direction."""
    keys = ("name", "type", "value", "direction")
    listed = [dict(zip(keys, parameter, strict=False)) for parameter in parameters]
    scripts = [{"type": kind, "text": text, "parameters": listed}]
    return run_sql_activity(weft, "Script", {"scripts": scripts, **properties}, status)


def lookup(lake, end, status=0):
    """The rows of a Lookup on a source, or the message of one that must fail."""
    source = {name: value for name, value in end.items() if name != "datasetSettings"}
    properties = {"source": source, "datasetSettings": end["datasetSettings"]}
    step = lake.run("Lookup", {**properties, "firstRowOnly": False}, status)
    return step["error"]["message"] if status else step["output"]["value"]
