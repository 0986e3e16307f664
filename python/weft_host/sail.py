"""Sail: a Spark Connect server with no JVM, inside the notebook's own process.

Its catalogue lives in memory, so the default lakehouse's tables are made known to it before each
use of a name, and a table is saved by its path.
"""

import functools
import os
import re
from collections.abc import Callable
from typing import Any

from weft_host import addresses, spark, state
from weft_host.link import ask, unsupported

CHANGES_CATALOGUE = re.compile(
    r"\s*(create(\s+or\s+replace)?|drop|alter)\s+(external\s+)?(table|schema|database)\b", re.I
)


def table_path(name: str) -> str:
    *database, table = name.replace("`", "").lower().split(".")
    found = ask("database", name="__".join(database) or "default")
    parts = [state.lakehouse_address(found["lakehouse"]), "Tables", found["schema"], table]
    return addresses.local_path("/".join(filter(None, parts)))


def announce_tables(run_sql: Callable[[str], Any], text: str) -> None:
    """Of all the lakehouses' tables, those that `text` may mean."""
    words = set(re.findall(r"\w+", text.lower()))
    for lakehouse in ask("database", name="default")["lakehouses"]:
        is_default = lakehouse == state.request["lakehouse"]
        for table in ask("tables", lakehouse=lakehouse)["tables"]:
            if table["name"].lower() not in words or (table["schema"] and not is_default):
                continue
            parts = [state.lakehouse_address(lakehouse), "Tables", table["schema"], table["name"]]
            path = addresses.local_path("/".join(filter(None, parts))).replace("'", "\\'")
            databases = [table["schema"] or lakehouse] + ["default"] * (
                is_default and not table["schema"]
            )
            for database in databases:
                name = f"`{database.lower()}`.`{table['name'].lower()}`"
                run_sql(f"CREATE DATABASE IF NOT EXISTS `{database.lower()}`")
                run_sql(f"CREATE TABLE IF NOT EXISTS {name} USING delta LOCATION '{path}'")


def take_path(function: Callable[..., Any]) -> Callable[..., Any]:
    def locate(value: Any) -> Any:
        if isinstance(value, list):
            return [locate(item) for item in value]
        return addresses.local_path(value) if isinstance(value, str) else value

    @functools.wraps(function)
    def wrapper(self: Any, path: Any = None, *more: Any, **named: Any) -> Any:
        return function(self, locate(path), *more, **named)

    return wrapper


def open_session() -> Any:
    os.environ.setdefault("RUST_LOG", "error")
    from pysail.spark import SparkConnectServer
    from pyspark.sql.connect.readwriter import DataFrameReader, DataFrameWriter
    from pyspark.sql.connect.session import SparkSession

    server = SparkConnectServer(ip="127.0.0.1", port=0)
    server.start()
    session = spark.open_session(f"sc://127.0.0.1:{server.listening_address[1]}")
    session.weft_server = server
    run_sql, read_table = session.sql, DataFrameReader.table

    def sql(self: Any, text: str, *more: Any, **named: Any) -> Any:
        if CHANGES_CATALOGUE.match(text):
            raise unsupported("CREATE, ALTER or DROP of a table on Sail", "use the default engine")
        announce_tables(run_sql, text)
        return run_sql(text, *more, **named)

    def table(self: Any, name: str) -> Any:
        announce_tables(run_sql, name)
        return read_table(self, name)

    def save_as_table(self: Any, name: str, format: str | None = None, **named: Any) -> None:
        self.save(table_path(name), format or self._write.source or "delta", **named)

    for owner, name, function in [
        (SparkSession, "sql", sql),
        (DataFrameReader, "table", table),
        (DataFrameReader, "load", take_path(DataFrameReader.load)),
        (DataFrameWriter, "save", take_path(DataFrameWriter.save)),
        (DataFrameWriter, "saveAsTable", save_as_table),
    ]:
        setattr(owner, name, function)
    return session
