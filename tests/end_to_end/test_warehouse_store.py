"""The embedded database's file: rival writers, other processes, kills and formats."""

import json
import shutil
import signal
import socket

import duckdb

from tests.support.definitions import activity, expression, fabric_pipeline
from tests.support.pipelines import attempts, for_each, last, request, run_pipeline

LINK = {"referenceName": "db", "type": "LinkedServiceReference"}
LOG = "CREATE TABLE log (id int IDENTITY PRIMARY KEY, item int UNIQUE)"
AWAIT = """WHILE (SELECT last_used_value FROM sys.sequences WHERE name = 'ready') IS NULL
    WAITFOR DELAY '00:00:00.01'"""


def script(name, text, after=None, **members):
    properties = {"scripts": [{"type": "NonQuery", "text": text}]}
    return activity(name, "Script", properties, after, linkedServiceName=LINK, **members)


def database_file(warehouse):
    (path,) = warehouse.weft.folder.glob(".weft/**/database.duckdb")
    return path


def start_until_ready(warehouse, sql, beside=()):
    """A run whose script has come to the word READY, and whose activities `beside` have ended.

    A sequence passes the word, since no transaction hides its value.
    """
    warehouse("CREATE SEQUENCE ready")
    work = script("Work", sql.replace("READY", "DECLARE @ready bigint = NEXT VALUE FOR ready"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        before = beside[-1]["name"] if beside else "Ready"
        tells = request("Tells", url, after={before: "Completed"})
        fabric_pipeline(
            warehouse.weft.folder, "held", [work, script("Ready", AWAIT), *beside, tells]
        )
        process = warehouse.weft.start("run", "--json", "held")
        listener.settimeout(120)
        try:
            with listener.accept()[0] as caller:
                caller.recv(4096)
                caller.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
        except TimeoutError:
            kill(process)
            raise
    return process


def kill(process):
    with process:
        process.kill()


def test_parallel_writers_lose_nothing(warehouse):
    warehouse(f"{LOG} CREATE TABLE total (calls int) INSERT total VALUES (0)")
    text = """DECLARE @calls int
        INSERT log VALUES (@{item()})
        BEGIN TRAN
        SELECT @calls = calls FROM total WITH (UPDLOCK)
        UPDATE total SET calls = @calls + 1
        COMMIT""".replace("@calls", "@{'@'}calls")
    run_pipeline(
        warehouse.weft, [for_each("Each", "@range(0, 40)", [script("Log", expression(text))])]
    )
    assert warehouse("SELECT COUNT(*), MAX(id), MAX(calls) FROM log, total") == [(40, 40, 40)]


def test_statements_that_share_a_commit_keep_their_own_outcomes(warehouse):
    warehouse(
        "CREATE TABLE log (id int IDENTITY, item int) "
        "CREATE TABLE total (calls int) INSERT total VALUES (0)"
    )
    text = """INSERT log VALUES (@{item()})
        UPDATE total SET calls += 1 + 0 / (calls - calls + @{item()} % 10)"""
    each = for_each("Each", "@range(0, 100)", [script("Log", expression(text))])
    record = run_pipeline(warehouse.weft, [each], status=1)
    failed = [attempt for attempt in attempts(record, "Log") if attempt["status"] == "Failed"]
    assert len(failed) == 10 and all("Msg 8134" in one["error"]["message"] for one in failed)
    totals = "SELECT COUNT(*), COUNT(DISTINCT item), MAX(id), MAX(calls) FROM log, total"
    assert warehouse(totals) == [(100, 100, 100, 90)]


def test_processes_take_turns(warehouse):
    warehouse(LOG)
    loop = "DECLARE @n int = {0} WHILE @n < {0} + 40 BEGIN INSERT log VALUES (@n) SET @n += 1 END"
    rivals = [warehouse.weft.start("sql", "--on", "db", loop.format(n)) for n in (0, 100, 200)]
    for rival in rivals:
        with rival:
            assert rival.communicate(timeout=120) and rival.returncode == 0
    assert warehouse("SELECT COUNT(*), MAX(id) FROM log") == [(120, 120)]


def test_a_running_procedure_lets_another_process_in(warehouse):
    warehouse(f"""{LOG}
        GO
        CREATE PROCEDURE waits AS
        SELECT 1 AS v INTO #mine
        SELECT 2 AS v INTO ##ours
        DECLARE @ready bigint = NEXT VALUE FOR ready
        WHILE OBJECT_ID('late') IS NULL CONTINUE
        INSERT log SELECT #mine.v + ##ours.v + late.v FROM #mine, ##ours, late""")
    with start_until_ready(warehouse, "EXEC waits") as waiter:
        warehouse("INSERT log VALUES (0) SELECT 10 AS v INTO late")
        assert waiter.communicate(timeout=120) and waiter.returncode == 0
    assert warehouse("SELECT * FROM log ORDER BY id") == [(1, 0), (2, 13)]


def test_a_kill_keeps_every_commit_and_nothing_else(warehouse):
    process = start_until_ready(
        warehouse,
        f"""{LOG} CREATE SEQUENCE ticket START WITH 1
        SELECT 1 AS v INTO ##left_behind
        BEGIN TRAN
        INSERT log VALUES (NEXT VALUE FOR ticket), (NEXT VALUE FOR ticket), (NEXT VALUE FOR ticket)
        ALTER TABLE log ADD note varchar(5), gone int, flag bit NOT NULL DEFAULT 1
        UPDATE log SET note = '7 '
        ALTER TABLE log DROP COLUMN gone
        COMMIT
        BEGIN TRAN
        UPDATE log SET flag = 0 WHERE id = 1
        DELETE log WHERE id = 3
        ALTER TABLE log ADD extra int
        COMMIT
        ALTER TABLE log ALTER COLUMN flag int
        BEGIN TRAN
        DELETE log
        READY
        WAITFOR DELAY '01:00'""",
    )
    kill(process)
    rows = warehouse("""SELECT 1 AS v INTO ##left_behind
        INSERT log (item, note) VALUES (NEXT VALUE FOR ticket, '7')
        SELECT id, item, flag FROM log WHERE note = '7' ORDER BY id""")
    assert rows[:2] == [(1, 1, 0), (2, 2, 1)]
    assert len(rows) == 3 and rows[2][0] > 3 and rows[2][1] > 3


def test_a_kill_at_any_write_leaves_a_database_that_works(warehouse, faults):
    data = warehouse.weft.folder / ".weft"
    work = f"""BEGIN TRAN
        IF OBJECT_ID('log') IS NULL {LOG}
        DECLARE @count int = (SELECT COUNT(*) FROM log)
        INSERT log VALUES (@count), (@count + 1)
        COMMIT
        SELECT COUNT(*) FROM log"""
    warehouse.weft("sql", "--on", "db", work, env=faults.environment(data, "kill", at=10**6))
    folder = str(database_file(warehouse).parent)
    points = [
        number
        for number, call in enumerate(faults.calls(), 1)
        if folder in call and call.split()[0] in ("fsync", "rename", "remove", "write")
    ]
    assert len(points) > 5
    for point in points:
        shutil.rmtree(data)
        environment = faults.environment(data, "kill", at=point)
        warehouse.weft("sql", "--on", "db", work, env=environment, status=-signal.SIGKILL)
        assert warehouse(work) in ([(2,)], [(4,)])


def test_waiting_for_another_process_times_out(warehouse):
    warehouse(LOG)
    holder = start_until_ready(
        warehouse, "BEGIN TRAN INSERT log VALUES (1) READY WAITFOR DELAY '01:00'"
    )
    try:
        blocked = script("Blocked", "INSERT log VALUES (2)", policy={"timeout": "0.00:00:01"})
        record = run_pipeline(warehouse.weft, [blocked], status=1)
    finally:
        kill(holder)
    assert "another process" in last(record, "Blocked")["error"]["message"]
    assert warehouse("SELECT COUNT(*) FROM log") == [(0,)]


def test_a_sleeping_script_lets_another_process_in(warehouse):
    sleeper = start_until_ready(warehouse, "READY EXEC ('WAITFOR DELAY ''01:00''')")
    try:
        assert warehouse("SELECT 1") == [(1,)]
    finally:
        kill(sleeper)


def test_waiting_for_the_turn_can_be_cancelled_and_readers_do_not_wait(warehouse):
    warehouse(f"{LOG} INSERT log VALUES (0)")
    dirty = "IF (SELECT COUNT(*) FROM log) <> 1 THROW 50000, 'a row is not committed', 1"
    beside = [
        script("Blocked", "DELETE log", {"Ready": "Succeeded"}, policy={"timeout": "0.00:00:01"}),
        script("Reads", dirty, {"Blocked": "Failed"}),
    ]
    holds = "BEGIN TRAN INSERT log VALUES (1) READY WAITFOR DELAY '01:00'"
    with start_until_ready(warehouse, holds, beside) as process:
        process.send_signal(signal.SIGINT)
        record = json.loads(process.communicate(timeout=120)[0])
    assert "another connection" in last(record, "Blocked")["error"]["message"]
    assert last(record, "Reads")["status"] == "Succeeded"
    assert warehouse("SELECT item FROM log") == [(0,)]


def test_a_transaction_that_began_on_a_temporary_table_sees_later_commits(warehouse):
    warehouse(f"""{LOG} CREATE TABLE signal (id int IDENTITY)
        INSERT log VALUES (0) CREATE SEQUENCE ready
        GO
        CREATE PROCEDURE late AS
        CREATE TABLE #seen (items int)
        INSERT #seen SELECT COUNT(*) FROM log
        DECLARE @ready bigint = NEXT VALUE FOR ready
        WHILE IDENT_CURRENT('signal') < 2 WAITFOR DELAY '00:00:00.01'
        INSERT log SELECT COUNT(*) + 10 * MAX(items) FROM log, #seen""")
    rival = (
        f"{AWAIT} INSERT log VALUES (1) INSERT signal DEFAULT VALUES INSERT signal DEFAULT VALUES"
    )
    outer = script("Outer", "CREATE TABLE #none (v int) INSERT #none EXEC late")
    run_pipeline(warehouse.weft, [outer, script("Rival", rival)])
    assert warehouse("SELECT item FROM log ORDER BY id") == [(0,), (1,), (12,)]


def copy_within(table, target):
    def dataset(name):
        properties = {"schema": "dbo", "table": name}
        return {"type": "AzureSqlTable", "linkedServiceName": LINK, "typeProperties": properties}

    source = {"type": "AzureSqlSource", "datasetSettings": dataset(table)}
    sink = {"type": "AzureSqlSink", "datasetSettings": dataset(target)}
    return activity("Copy", "Copy", {"source": source, "sink": sink})


def test_a_copy_reads_and_writes_one_database(warehouse):
    warehouse("""SELECT value AS n, CAST(value AS varchar(9)) AS label INTO numbers
        FROM GENERATE_SERIES(1, 500000)
        CREATE TABLE short (n int, label varchar(5))""")
    record = run_pipeline(warehouse.weft, [copy_within("numbers", "short")], status=1)
    assert "2628" in last(record, "Copy")["error"]["message"]
    run_pipeline(warehouse.weft, [copy_within("numbers", "numbers")])
    counts = "SELECT COUNT(*), COUNT(DISTINCT n), (SELECT COUNT(*) FROM short) FROM numbers"
    assert warehouse(counts) == [(1_000_000, 500_000, 0)]


def test_a_newer_format_is_refused(warehouse):
    warehouse(LOG)
    with duckdb.connect(database_file(warehouse)) as file:
        file.execute("""UPDATE catalog SET body = '{"format": 99}' WHERE id = 0""")
    assert "has format 99" in warehouse.fails("SELECT 1")


def test_a_damaged_file_is_named_and_left_alone(warehouse):
    warehouse(LOG)
    path = database_file(warehouse)
    path.write_bytes(b"not a database" * 1000)
    assert str(path.parent.name) in warehouse.fails("SELECT 1")
    assert path.read_bytes() == b"not a database" * 1000


def test_a_result_that_is_left_unread_costs_no_commit(warehouse):
    warehouse(LOG)
    query = "BEGIN TRAN INSERT log VALUES (1) SELECT value FROM GENERATE_SERIES(1, 300000) COMMIT"
    dataset = {"type": "AzureSqlTable", "linkedServiceName": LINK, "typeProperties": {}}
    source = {"type": "AzureSqlSource", "sqlReaderQuery": query}
    lookup = activity("First", "Lookup", {"source": source, "datasetSettings": dataset})
    record = run_pipeline(warehouse.weft, [lookup, script("Shows", query.replace("(1)", "(2)"))])
    assert last(record, "First")["output"]["firstRow"] == {"value": 1}
    assert warehouse("SELECT COUNT(*) FROM log") == [(2,)]
