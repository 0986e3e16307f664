"""Cells of Spark SQL and of T-SQL."""

import re
import shlex
from typing import Any

import pyodbc
from weft_host import state
from weft_host.display import display, print_table
from weft_host.link import WeftError

TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*|/\*.*?\*/)|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|\w+|.""", re.S
)

# A session lasts through all the cells, with its temporary tables.
_connections: dict[str, pyodbc.Connection] = {}


def split_statements(source: str) -> list[tuple[int, str]]:
    """Each statement of Spark SQL, with the line that it begins on."""
    statements = []
    start = None
    for token in TOKEN.finditer(source + "\n;"):
        if token[0] == ";" and start is not None:
            statements.append((source.count("\n", 0, start) + 1, source[start : token.start()]))
            start = None
        elif start is None and token[0] != ";" and not token["blank"]:
            start = token.start()
    return statements


def run_spark_sql(spark: Any, statement: str) -> None:
    display(spark.sql(statement))


def run_tsql(text: str, options: str, variables: dict[str, Any]) -> None:
    """The options are those of %%tsql: -artifact NAME and -bind VARIABLE."""
    words = shlex.split(options)
    named = {word: following for word, following in zip(words, words[1:], strict=False)}
    default = state.request["document"].get("warehouse", {}).get("id")
    name = named.get("-artifact", default) or next(iter(_connections), None)
    if not name:
        raise WeftError("the notebook names no warehouse", "invalid", "add %%tsql -artifact NAME")
    if name not in _connections:
        _connections[name] = pyodbc.Connection([name], autocommit=True)
    cursor = _connections[name].execute(text)
    for _, message in cursor.messages:
        print(message)
    while cursor.description:
        columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
        print_table(columns, rows)
        if "-bind" in named:
            import pandas

            variables[named["-bind"]] = pandas.DataFrame(map(tuple, rows), columns=columns)
        cursor.nextset()
