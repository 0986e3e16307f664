"""Apache Spark with Delta Lake: the reader and writer that Fabric itself uses."""

import os
import sys
from pathlib import Path

import pytest

JARS = Path(__file__).resolve().parents[2] / ".tools/spark"


def start_spark(scratch, cores=1, **settings):
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", TZ="UTC")
    builder = SparkSession.builder.master(f"local[{cores}]")
    for name, value in {
        "spark.driver.extraClassPath": f"{JARS}/*",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.driver.memory": "2g",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": cores,
        "spark.sql.warehouse.dir": scratch / "warehouse",
        "spark.databricks.delta.snapshotPartitions": cores,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        **settings,
    }.items():
        builder = builder.config(name, str(value))
    session = builder.getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    # Compiling each query costs more than it saves on small tables.
    session = start_spark(
        tmp_path_factory.mktemp("spark"), **{"spark.sql.codegen.wholeStage": "false"}
    )
    yield session
    session.stop()
