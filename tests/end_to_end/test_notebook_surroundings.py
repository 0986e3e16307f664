"""What a notebook finds around it: paths, URLs, secrets, databases, the clock and its limits."""

import signal
import subprocess
import sys

import pytest

from tests.support.definitions import fabric_item, write_json
from tests.support.notebooks import is_running, notebook, run_notebook, wait_until
from tests.support.pipelines import configure, last, outbox, run_pipeline, write_files
from tests.support.program import PROGRAM

ONELAKE = "abfss://ws@onelake.dfs.fabric.microsoft.com"


def printed(runner, *cells, options=(), **more):
    notebook(runner.folder, "nb", *cells, **more)
    record = runner.json("run", "nb", "--offline", *options)
    return last(record, "nb")["details"]["printed"].splitlines()


# Within a user namespace of its own, as Docker does, it forbids any further mount namespace.
FORBID = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"'
WITHOUT_NAMESPACES = ["unshare", "-r", "sh", "-c", FORBID, "sh"]


@pytest.mark.parametrize("prefix", [[], WITHOUT_NAMESPACES], ids=["namespace", "shim"])
def test_paths_hold_for_libraries_and_programs(runner, prefix):
    other = fabric_item(runner.folder, "Other", "Lakehouse")
    write_files(runner.folder, {"site/a.csv": "id\n1\n2\n"})
    configure(runner, urls={"https://files.invalid": "site"})
    cell = f"""
    import pandas as pd, polars as pl, duckdb, deltalake
    frame = pd.read_csv("https://files.invalid/a.csv")
    deltalake.write_deltalake("/lakehouse/default/Tables/a", frame)
    pl.read_csv("https://files.invalid/a.csv").write_delta(
        "{ONELAKE}/{other}/Tables/b", storage_options={{"bearer_token": "x"}})
    frame.to_parquet("{ONELAKE}/Lake.Lakehouse/Files/new/c.parquet")
    found = pl.scan_parquet("/lakehouse/default/Files/new/*.parquet").collect()
    print(pl.read_delta("Tables/a").height, found.height)
    print(deltalake.DeltaTable("{ONELAKE}/Other.Lakehouse/Tables/b").version())
    print(duckdb.sql("FROM '/lakehouse/default/Files/new/c.parquet'").fetchall())
    !ls /lakehouse/default/Files/new
    display(frame)
    !echo ${{WEFT_ROOT:+shim}}
    """
    notebook(runner.folder, "nb", cell)
    command = [*prefix, PROGRAM, "run", "nb", "--offline"]
    places = {"cwd": runner.folder, "env": runner.environment}
    done = subprocess.run(command, capture_output=True, text=True, **places)
    assert done.returncode == 0, done.stderr
    expected = ["2 2", "0", "[(1,), (2,)]", "c.parquet", "id", "--", "1", "2"]
    assert done.stdout.splitlines()[:9] == [*expected, "shim" if prefix else ""]
    query = "SELECT count(*) AS n FROM Lake.a JOIN Other.b USING (id)"
    assert runner.json("sql", query) == [{"n": 2}]


def test_notebooks_at_once_each_have_their_lakehouse(runner):
    cell = """
    import os, time
    own = notebookutils.runtime.context["defaultLakehouseName"]
    open(f"{meeting}/{own}", "w").close()
    while len(os.listdir(meeting)) < 2: time.sleep(0.01)
    open("/lakehouse/default/Files/own.txt", "w").write(own)
    """
    (runner.folder / "meeting").mkdir()
    meeting = (str(runner.folder / "meeting"), "string")
    ids = {name: notebook(runner.folder, f"nb{name}", cell, lakehouse=name) for name in "AB"}
    run_pipeline(runner, [run_notebook(name, own, meeting=meeting) for name, own in ids.items()])
    for name in ids:
        assert (runner.folder / f".weft/{name}.Lakehouse/Files/own.txt").read_text() == name
    notebook(runner.folder, "none", "open('/lakehouse/default/Files/x', 'w')", lakehouse=None)
    assert "name a default lakehouse" in runner.fails("run", "none")


def test_utilities(runner):
    write_files(runner.folder, {"far/kept.txt": "far"})
    fabric_item(runner.folder, "vars", "VariableLibrary")
    variables = {"variables": [{"name": "Size", "value": 3}, {"name": "Zone", "value": "a"}]}
    write_json(runner.folder / "vars.VariableLibrary/variables.json", variables)
    configure(runner, shortcuts={"Lake/Files/link": "far"}, libraryVariables={"vars/Zone": "b"})
    files = f"""
    fs = mssparkutils.fs
    fs.put("Files/in/a.txt", "one"); fs.append("Files/in/a.txt", " two")
    fs.cp("Files/in", "Files/copy", True); fs.mkdirs("Files/out")
    fs.mv("{ONELAKE}/Lake.Lakehouse/Files/in/a.txt", "Files/out")
    [found] = fs.ls("Files/out")
    print(found.name, found.size, found.isFile, fs.head(found.path), fs.exists("Files/in/a.txt"))
    fs.mount("{ONELAKE}/Lake.Lakehouse/Files/copy", "/m")
    print(open(fs.getMountPath("/m") + "/a.txt").read(), fs.head("Files/link/kept.txt"))
    for wrong in (
        lambda: fs.put("Files/out/a.txt", ""), lambda: fs.rm("Files/out"), lambda: fs.ls("Files/n"),
        lambda: fs.rm("Files/link", True), lambda: fs.head("Files/../../history"),
        lambda: fs.mv("Files/out", "Files/out/in"),
    ):
        try: wrong()
        except Exception as error: print(type(error).__name__, end=" ")
    print(fs.rm("Files/out", True), fs.exists("Files/out"))
    """
    items = """
    import sempy.fabric as fabric
    library = notebookutils.variableLibrary
    print(library.getLibrary("vars").Size, library.get("$(/**/vars/Zone)"))
    notebookutils.lakehouse.create("New")
    print([each.displayName for each in notebookutils.lakehouse.list()])
    own = fabric.get_lakehouse_id()
    path = f"/v1/workspaces/{fabric.get_workspace_id()}/lakehouses/{own}"
    name = fabric.FabricRestClient().get(path).json()["displayName"]
    print(fabric.resolve_item_name(own), name, len(fabric.list_items("Notebook")))
    """
    assert printed(runner, files, items) == [
        "a.txt 7 True one two False",
        "one two far",
        "FileExistsError OSError FileNotFoundError WeftError WeftError OSError True False",
        *("3 b", "['Lake', 'New']", "Lake Lake 1"),
    ]
    assert (runner.folder / "far/kept.txt").exists()


def test_requests_follow_urls_and_bindings(runner):
    write_files(runner.folder, {"site/a b.txt": "from a folder"})
    hook = {"https://hooks.invalid": {"type": "outbox"}}
    configure(runner, urls={"https://files.invalid": "site"}, connections=hook)
    cell = """
    import requests, urllib.request
    print(urllib.request.urlopen("https://files.invalid/a%20b.txt").read().decode())
    print(requests.get("https://files.invalid/absent").status_code)
    print(requests.post("https://hooks.invalid/notify", json={"rows": 3}).ok)
    """
    assert printed(runner, cell) == ["from a folder", "404", "True"]
    assert [entry["body"] for entry in outbox(runner.folder / ".weft")] == [{"rows": 3}]


def test_secrets_stay_out_of_all_that_is_kept(runner):
    values = {"plain": "s3cr3t-value", "key": "first-line-of-key\nsecond-line-of-key"}
    configure(runner, connections={"AzureKeyVault": {"type": "secrets", "values": values}})
    cell = """
    import os, sys
    secret = notebookutils.credentials.getSecret("https://v.vault.azure.net/", "plain")
    sys.stdout.write(secret[:4]); sys.stdout.flush(); print(secret[4:])
    print(mssparkutils.credentials.getSecret("v", "key"), file=sys.stderr)
    os.system(f"echo {secret}")
    raise ValueError(f"wrong: {secret}")
    """
    notebook(runner.folder, "nb", cell)
    done = runner("run", "nb", status=1)
    assert done.stdout.startswith("**********\n" * 4)
    kept = b"".join(
        path.read_bytes() for path in (runner.folder / ".weft").rglob("*") if path.is_file()
    )
    for part in ("s3cr3t", "line-of-key"):
        assert part not in done.stdout + done.stderr and part.encode() not in kept


def test_tsql_cells_and_pyodbc_reach_the_warehouse(runner):
    warehouse = {"default_warehouse": fabric_item(runner.folder, "Store", "Warehouse")}
    cells = [
        "CREATE TABLE dbo.t (id int, name varchar(20), day date, amount decimal(6, 2))",
        "INSERT dbo.t VALUES (1, 'a', '2026-01-02', 1.50);\nSELECT id, name FROM dbo.t;",
    ]
    assert printed(runner, *cells, kernel="tsql", warehouse=warehouse)[-1] == "1   a"
    (runner.folder / "nb.Notebook/notebook-content.sql").unlink()
    client = """
    import pyodbc, datetime, decimal
    with pyodbc.connect("DRIVER={ODBC Driver 18};SERVER=x.invalid;DATABASE=Store") as db:
        row = (2, "it's ?", datetime.date(2026, 3, 4), decimal.Decimal("2.25"))
        db.execute("INSERT dbo.t VALUES (?, ?, ?, ?)", *row)
    db.execute("DELETE dbo.t"); db.rollback()
    print(db.execute("SELECT name, day, amount FROM dbo.t WHERE id = ?", [2]).fetchall())
    try: db.execute("SELECT nothing FROM dbo.t")
    except pyodbc.ProgrammingError as error: print("nothing" in str(error))
    db.close()
    """
    bound = "%%tsql -artifact Store -bind frame\nSELECT count(*) AS n FROM dbo.t"
    assert printed(runner, client, bound, "int(frame.n[0])") == [
        """[("it's ?", datetime.date(2026, 3, 4), Decimal('2.25'))]""",
        *("True", "n", "-", "2", "2"),
    ]
    notebook(runner.folder, "far", "import pyodbc\npyodbc.connect('SERVER=x.invalid;DATABASE=erp')")
    assert '"erp": {"type": "embedded"}' in runner.fails("run", "far", "--offline", status=2)


def test_the_test_clock(runner):
    cell = """
    import datetime, time
    time.sleep(3600)
    assert time.time() == datetime.datetime.now().timestamp()
    today = datetime.date.today()
    notebookutils.notebook.exit(f"{datetime.datetime.utcnow()} {today} {time.strftime('%H')}")
    """
    notebook(runner.folder, "nb", cell)
    output = {"result": {"exitValue": "2026-03-01 00:30:00 2026-03-01 00"}}
    test = {
        "item": "nb",
        "clock": "2026-02-28T23:30:00Z",
        "expect": {"activities": {"nb": {"output": output}}},
    }
    write_json(runner.folder / "tests/clock.test.json", test)
    assert "1 passed" in runner("test").stdout


@pytest.mark.parametrize("ending", ["finishes", "timeout", signal.SIGINT, signal.SIGKILL])
def test_the_whole_tree_ends(runner, ending):
    mark = runner.folder / "processes"
    cell = f"""
    import os, subprocess, time
    orphan = subprocess.getoutput("setsid sleep 600 > /dev/null 2>&1 & echo $!")
    child = subprocess.Popen(["sh", "-c", "trap '' TERM INT; sleep 600"])
    with open("{mark}.new", "w") as stream:
        print(os.environ["WEFT_SCRATCH"], os.getpid(), orphan, child.pid, file=stream)
    os.rename("{mark}.new", "{mark}")
    time.sleep({0 if ending == "finishes" else 600})
    """
    own = notebook(runner.folder, "nb", cell)
    if ending == "timeout":
        policy = {"timeout": "00:00:03"}
        record = run_pipeline(runner, [run_notebook("a", own, policy=policy)], status=1)
        assert "timed out" in record["error"]["message"]
    else:
        with runner.start("run", "nb") as process:
            wait_until(mark.exists)
            if ending != "finishes":
                process.send_signal(ending)
            assert ("Cancelled" in process.communicate()[0]) == (ending == signal.SIGINT)
    scratch, *processes = mark.read_text().split()
    if ending == signal.SIGKILL:
        wait_until(lambda: not (runner.folder / scratch).exists())
    assert not any(map(is_running, processes)) and not (runner.folder / scratch).exists()


# Runs in a network namespace of its own, where 192.0.2.1 is this very listener.
LISTENER = """
import http.server, socket, subprocess, sys, threading
subprocess.run("ip link set lo up && ip address add 192.0.2.1/32 dev lo", shell=True, check=True)
class Handler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *_): print("reached", self.command, self.path, flush=True)
    def log_error(self, *_): pass
server = http.server.ThreadingHTTPServer(("0.0.0.0", 8000), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
datagrams = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
datagrams.bind(("192.0.2.1", 8000))
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
try:
    while True: print("reached UDP", datagrams.recv(20).decode())
except BlockingIOError: pass
"""
ATTEMPTS = """
import contextlib, socket, urllib.request
far = ("192.0.2.1", 8000)
for attempt in (
    lambda: urllib.request.urlopen("http://127.0.0.1:8000/loopback"),
    lambda: urllib.request.urlopen("http://192.0.2.1:8000/urllib"),
    lambda: urllib.request.urlopen("http://192.0.2.1:8000/unbound", b"a POST"),
    lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"sendto", far),
    lambda: socket.socket(type=socket.SOCK_DGRAM).sendmsg([b"sendmsg"], [], 0, far),
):
    with contextlib.suppress(Exception): attempt()
!env -i /usr/bin/curl -s -o /dev/null http://192.0.2.1:8000/curl
"""


def test_offline_holds_below_python(runner):
    notebook(runner.folder, "nb", ATTEMPTS)

    def reached(*options):
        command = ["unshare", "-rn", sys.executable, "-c", LISTENER, PROGRAM, "run", "nb", *options]
        variables = {k: v for k, v in runner.environment.items() if "proxy" not in k.lower()}
        done = subprocess.run(
            command, cwd=runner.folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return [line.split()[-1] for line in done.stdout.splitlines()]

    assert reached() == ["/loopback", "/urllib", "/curl", "sendto", "sendmsg"]
    assert reached("--offline") == ["/loopback"]
