"""Spark notebooks and jobs. Starting Spark is dear, so one run holds every case."""

import json
import textwrap

import pytest
from deltalake import DeltaTable

from tests.support.definitions import activity, fabric_item, fabric_pipeline, write_json
from tests.support.notebooks import RUNTIMES, SMALL_SPARK, notebook, run_notebook
from tests.support.pipelines import last
from tests.support.program import Weft

pytestmark = pytest.mark.xdist_group("notebook-spark")

TABLES = [
    """
    from pyspark.sql import functions as F
    people = spark.read.option("header", True).option("inferSchema", True).csv("Files/people.csv")
    people.write.saveAsTable("People")
    display(spark.table("lake.people").orderBy("id"))
    """,
    """
    %%sql
    CREATE SCHEMA Gold.mart; -- a ; in a comment
    CREATE TABLE Gold.mart.names AS SELECT id, concat(name, ';') AS name FROM people;
    MERGE INTO gold.mart.names n USING (SELECT 3 id, 'Cy' name) s ON n.id = s.id
      WHEN NOT MATCHED THEN INSERT *;
    CREATE VIEW first AS SELECT name FROM Lake.dbo.people WHERE id = 1;
    SELECT cast('x' AS int) AS lenient, count(*) AS made_by_weft FROM Lake.copied
    """,
    """
    from delta.tables import DeltaTable
    onelake = "abfss://ws@onelake.dfs.fabric.microsoft.com"
    people.write.parquet(f"{onelake}/Lake.Lakehouse/Files/out dir")
    assert spark.read.parquet("file:/lakehouse/default/Files/out dir").count() == 2
    assert not [f for f in notebookutils.fs.ls("Files/out dir") if f.name.endswith(".crc")]
    assert spark.read.text("abfss://raw@acct.dfs.core.windows.net/*.txt").first()[0] == "bound"
    assert DeltaTable.isDeltaTable(spark, f"{onelake}/Gold.Lakehouse/Tables/mart/names")
    in_worker = F.udf(lambda: open("/lakehouse/default/Files/people.csv").read(2))
    assert spark.range(1).select(in_worker()).first()[0] == "id"
    spark.sql("ALTER TABLE copied RENAME TO renamed")
    assert {t.name for t in spark.catalog.listTables()} == {"people", "renamed", "first", "far"}
    try:
        spark.sql("DROP TABLE far")
    except Exception as error:
        print("refused:", "is the shortcut" in str(error))
    spark.sql("DROP TABLE renamed")
    people.createOrReplaceTempView("private")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    print("child:", notebookutils.notebook.run("child", 600))
    spark.stop()
    notebookutils.notebook.exit(sc.applicationId)
    """,
]
SECOND = [
    '%%configure\n{"conf": {"spark.sql.caseSensitive": "true", "spark.executor.cores": 64}}',
    """
    import json, delta.tables
    notebookutils.notebook.exit(json.dumps({
        "application": sc.applicationId,
        "zone": spark.conf.get("spark.sql.session.timeZone"),
        "caseSensitive": spark.conf.get("spark.sql.caseSensitive"),
        "seesTemporary": spark.catalog.tableExists("private"),
        "view": spark.sql("SELECT * FROM Lake.first").first()[0],
        "own": spark.read.format("delta").load("Tables/mart/names").count(),
        "bySchema": spark.table("mart.names").count(),
    }))
    """,
]
CHILD = 'notebookutils.notebook.exit(spark.table("private").count())'
JOB = """
import sys
from pyspark.sql import SparkSession
import helper
session = SparkSession.builder.appName("job").getOrCreate()
print("job:", sys.argv[1:], session.table("people").count() * helper.FACTOR)
session.stop()
"""
ENDLESS = """
import time
spark.range(1).rdd.map(lambda row: time.sleep(600)).collect()
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    weft = Weft(tmp_path_factory.mktemp("spark-notebooks"))
    weft.environment.update(RUNTIMES)
    folder = weft.folder
    (folder / "people.csv").write_text("id,name\n1,Ada\n2,Bo\n")
    (folder / "account/raw").mkdir(parents=True)
    (folder / "account/raw/a.txt").write_text("bound")
    weft("copy", "people.csv", "elsewhere")
    settings = {
        "notebooks": {"conf": SMALL_SPARK},
        "connections": {"https://acct.dfs.core.windows.net": {"type": "folder", "path": "account"}},
        "shortcuts": {"Lake/Tables/far": "elsewhere"},
        "setup": [
            {"copy": "people.csv", "to": "Lake.Lakehouse/Files/people.csv"},
            {"copy": "people.csv", "to": "Lake.Lakehouse/Tables/Copied"},
        ],
    }
    write_json(folder / "weft.json", settings)
    job = fabric_item(folder, "job", "SparkJobDefinition")
    for path, text in {"Main/main.py": JOB, "Libs/helper.py": "FACTOR = 10"}.items():
        (folder / "job.SparkJobDefinition" / path).parent.mkdir()
        (folder / "job.SparkJobDefinition" / path).write_text(textwrap.dedent(text))
    definition = {
        "executableFile": "main.py",
        "additionalLibraryUris": ["helper.py"],
        "commandLineArguments": "--day '1 May'",
        "defaultLakehouseArtifactId": fabric_item(folder, "Lake", "Lakehouse"),
    }
    write_json(folder / "job.SparkJobDefinition/SparkJobDefinitionV1.json", definition)
    notebook(folder, "child", CHILD, kernel="spark")
    steps = [
        run_notebook("tables", notebook(folder, "tables", *TABLES, kernel="spark")),
        run_notebook(
            "second", notebook(folder, "second", *SECOND, kernel="spark", lakehouse="Gold")
        ),
        activity("job", "SparkJobDefinition", {"sparkJobDefinitionId": job}),
        run_notebook(
            "wrong",
            notebook(
                folder, "wrong", "%%sql\nSELECT 1;\n\nSELECT nothing FROM people", kernel="spark"
            ),
        ),
        run_notebook(
            "endless",
            notebook(folder, "endless", ENDLESS, kernel="spark"),
            policy={"timeout": "00:00:03"},
        ),
    ]
    for earlier, step in zip(steps, steps[1:], strict=False):
        step["dependsOn"] = [{"activity": earlier["name"], "dependencyConditions": ["Completed"]}]
    fabric_pipeline(folder, "main", steps)
    with weft.start("run", "main", "--offline", "--json") as process:  # Slow on a busy machine.
        output, errors = process.communicate()
    assert process.returncode == 1, errors
    return weft, json.loads(output)


def succeeded(ran, name):
    attempt = last(ran[1], name)
    assert attempt["status"] == "Succeeded", attempt["error"]["message"]
    return attempt


def test_sparks_tables_are_wefts_own(ran):
    weft = ran[0]
    printed = succeeded(ran, "tables")["details"]["printed"]
    assert "id  name\n--  ----\n1   Ada\n2   Bo\n" in printed
    assert "NULL     2\n" in printed
    rows = weft.json("sql", "SELECT name FROM Gold.mart.names ORDER BY id")
    assert [row["name"] for row in rows] == ["Ada;", "Bo;", "Cy"]
    tables = weft.folder / ".weft/Lake.Lakehouse/Tables"
    assert [path.name for path in tables.iterdir()] == ["people"]
    assert DeltaTable(tables / "people").to_pyarrow_table().num_rows == 2


def test_dropping_a_shortcut_leaves_its_target(ran):
    assert "refused: True" in succeeded(ran, "tables")["details"]["printed"]
    assert DeltaTable(ran[0].folder / "elsewhere").to_pyarrow_table().num_rows == 2


def test_notebooks_share_a_spark_but_not_a_session(ran):
    assert json.loads(succeeded(ran, "second")["output"]["result"]["exitValue"]) == {
        "application": succeeded(ran, "tables")["output"]["result"]["exitValue"],
        "zone": "UTC",
        "caseSensitive": "true",
        "seesTemporary": False,
        "view": "Ada",
        "own": 3,
        "bySchema": 3,
    }


def test_a_child_sees_its_callers_temporary_views(ran):
    assert "child: 2" in succeeded(ran, "tables")["details"]["printed"]


def test_a_job_gets_its_arguments_and_libraries(ran):
    assert succeeded(ran, "job")["details"]["printed"] == "job: ['--day', '1 May'] 20\n"


def test_a_wrong_statement_is_placed(ran):
    message = last(ran[1], "wrong")["error"]["message"]
    assert "notebook 'wrong', cell 1, line 4: AnalysisException: [UNRESOLVED_COLUMN" in message
    assert "\tat org." not in message


def test_a_timeout_ends_a_spark_job(ran):
    assert "timed out" in last(ran[1], "endless")["error"]["message"]


def test_missing_java_says_what_to_do(runner):
    notebook(runner.folder, "nb", "print('before')", "spark.range(1)", kernel="spark")
    done = runner("run", "nb", env={"JAVA_HOME": "/nowhere"}, status=2)
    assert "before" in done.stdout
    assert "Spark needs Java" in done.stderr and "default-jre-headless" in done.stderr
