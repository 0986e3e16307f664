"""Runs a query of the spark route, and lists the Parquet files that the cluster wrote."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from weft_host import spark, spark_text
from weft_host.link import Json, WeftError
from weft_host.spark_text import ROW_BITS, quote_text

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# weft reads and writes the log, so the cluster needs no Delta Lake.
WITHOUT_DELTA = {
    "spark.jars": "",
    "spark.driver.extraClassPath": "",
    "spark.sql.extensions": "",
    "spark.sql.catalog.spark_catalog": "builtin",
}
# These decide answers, so neither the user nor the cluster may change them.
FIXED_SETTINGS = {
    **spark.SESSION_SETTINGS,
    "spark.sql.caseSensitive": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parquet.fieldId.write.enabled": "true",
    "spark.sql.parquet.writeLegacyFormat": "false",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
}
SHARED_FOLDERS = "every machine of the cluster must see weft's folders at the same paths"


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def list_files(table: Json) -> str:
    """SQL for each file's number and constants, under both ways in which Spark spells its path."""
    rows = []
    for number, file in enumerate(table["files"]):
        path = re.sub(
            r"[\x00-\x7f\s]", lambda found: quote(found[0], "/:@&=+$,;!*'()"), file["path"]
        )
        for start in ("file:", "file://"):
            values = [quote_text(start + path), f"{number << ROW_BITS}L", *file["constants"]]
            rows.append(f"({', '.join(values)})")
    return f"VALUES {', '.join(rows)}"


def read_parquet(reader: Any, paths: list[str], stored: dict[int, Json]) -> Any:
    fields = [f"{quote_name(column['name'])} {column['type']}" for column in stored.values()]
    rows = reader.schema(", ".join(fields) or "weft_nothing int").parquet(*paths)
    own = [f"{quote_name(column['name'])} AS c{i}" for i, column in stored.items()]
    return rows.selectExpr(*own, "_metadata.file_path AS path", "_metadata.row_index AS place")


def read_table(session: Any, table: Json, reads_order: bool) -> Any:
    """The columns c0, c1... and `o`, as plan/sql.h describes them."""
    columns, files = table["columns"], table["files"]
    if not files:
        nulls = [f"CAST(NULL AS {column['type']}) AS c{i}" for i, column in enumerate(columns)]
        return session.range(0).selectExpr(*nulls, "id AS o")
    stored = {i: column for i, column in enumerate(columns) if column["name"] is not None}
    paths = ["file:" + re.sub(r"[][{}*?\\]", r"\\\g<0>", file["path"]) for file in files]
    reader = session.read.option("recursiveFileLookup", "true")
    if "text" in table:
        rows = spark_text.read(reader, paths, table["text"], stored)
    else:
        rows = read_parquet(reader, paths, stored)
    constants = [f"c{i}" for i in range(len(columns)) if i not in stored]
    if not constants and (len(files) == 1 or not reads_order):
        return rows.withColumnRenamed("place", "o")
    listed = session.sql(list_files(table)).toDF("path", "first", *constants)
    first = "coalesce(first, raise_error('weft does not know the file ' || path))"
    return rows.join(listed.hint("broadcast"), "path", "left").selectExpr(
        *(f"c{i}" for i in stored),
        *(f"IF({first} < 0, NULL, {name}) AS {name}" for name in constants),
        f"{first} + place AS o",
    )


def name_column(value: Any, column: Json) -> Any:
    metadata = {"parquet.field.id": column["id"]} if column["id"] else {}
    return value.alias(column["name"], metadata=metadata)


def write(session: Any, request: Json, folder: Path) -> None:
    for number, table in enumerate(request["tables"]):
        read_table(session, table, request["readsOrder"]).createOrReplaceTempView(f"t{number}")
    partitions = [f"weft_partition_{i}" for i in range(request["partitionCount"])]
    rows = session.sql(request["sql"])
    columns = [*request["columns"], *({"name": name, "id": 0} for name in partitions)]
    rows = rows.select(*(name_column(rows[i], column) for i, column in enumerate(columns)))
    if request["inOneFile"]:
        rows = rows.coalesce(1) if request["isSorted"] else rows.repartition(1)
    codec = (request["codec"] or "snappy").lower()
    rows.write.option("compression", codec).partitionBy(*partitions).parquet(f"file:{folder}")


def list_written(root: Path, folder: Path) -> Json:
    def describe(path: Path) -> Json:
        values = [part.partition("=")[2] for part in path.relative_to(folder).parts[:-1]]
        partition = [None if value == NULL_PARTITION else unquote(value) for value in values]
        return {"path": str(path.relative_to(root)), "partition": partition}

    def order(path: Path) -> list[int]:
        numbers = re.fullmatch(r"part-(\d+)-.*[-.]c(\d+)\..*parquet", path.name)
        return [int(number) for number in numbers.groups()] if numbers else []

    if not (folder / "_SUCCESS").exists():
        raise WeftError(f"the cluster's files did not appear in '{folder}'", "io", SHARED_FOLDERS)
    # A worker that was lost may have left part of an attempt.
    paths = [
        path
        for path in folder.rglob("part-*.parquet")
        if "_temporary" not in path.relative_to(folder).parts
    ]
    return [describe(path) for path in sorted(paths, key=order)]


def explain_failure(error: Exception) -> WeftError:
    text = str(getattr(error, "java_exception", None) or error)
    raised = re.search(r"\[USER_RAISED_EXCEPTION\] (.*?)(, in partition \d+)? SQLSTATE", text)
    if raised:
        return WeftError(
            raised[1], "failed", "run it without --engine spark, which reads or names such a row"
        )
    line = text.strip().partition("\n")[0]
    is_missing = re.search("PATH_NOT_FOUND|FILE_NOT_EXIST|Mkdirs failed", text)
    return WeftError(f"Spark failed: {line}", "failed", SHARED_FOLDERS if is_missing else None)


def main(request: Json) -> Json:
    address, root = request["address"], Path(request["root"])
    folder = root / request["folder"]
    settings = {**(request["conf"] or {}), **FIXED_SETTINGS}
    if any("text" in table for table in request["tables"]):
        settings |= spark_text.SETTINGS
    if not address.startswith("sc://"):
        settings = {**WITHOUT_DELTA, **settings}
    session = None
    try:
        session = spark.open_session(address, settings)
        write(session, request, folder)
    except WeftError:
        raise
    except Exception as error:
        raise explain_failure(error) from error
    finally:
        if session is not None:
            session.stop()
    return list_written(root, folder)
