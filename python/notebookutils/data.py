"""Connections to a warehouse or a SQL database."""

from typing import Any

import pyodbc
from weft_host.link import refuse_attribute


class Connection(pyodbc.Connection):
    def query(self, sql: str) -> Any:
        import pandas

        cursor = self.execute(sql)
        if cursor.description is None:
            return None
        return pandas.DataFrame(
            map(tuple, cursor), columns=[column[0] for column in cursor.description]
        )


def connect_to_artifact(artifact: str, workspace: str = "", artifact_type: str = "") -> Connection:
    return Connection([artifact], autocommit=True)


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
