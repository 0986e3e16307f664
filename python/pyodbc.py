"""pyodbc for notebooks: a connection goes to the database that weft.json binds to its name."""

import datetime
import decimal
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from weft_host.hooks import after_import
from weft_host.link import Json, Link, WeftError

version = "5.2.0"
apilevel = "2.0"
paramstyle = "qmark"
threadsafety = 1
pooling = False
Binary = bytes
BinaryNull = None
NUMBER, STRING, DATETIME, BINARY = float, str, datetime.datetime, bytearray
SQL_DECIMAL, SQL_INTEGER, SQL_BIGINT, SQL_DOUBLE = 3, 4, -5, 8
SQL_CHAR, SQL_VARCHAR, SQL_WCHAR, SQL_WVARCHAR = 1, 12, -8, -9


class Error(Exception):
    pass


class InterfaceError(Error):
    pass


class DatabaseError(Error):
    pass


class OperationalError(DatabaseError):
    pass


class ProgrammingError(DatabaseError):
    pass


class IntegrityError(DatabaseError):
    pass


class DataError(DatabaseError):
    pass


ERRORS = {"io": OperationalError, "timeout": OperationalError, "type": DataError}
READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("byte", "short", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    **dict.fromkeys(("timestamp", "timestamp_ntz"), datetime.datetime.fromisoformat),
    "boolean": lambda text: text.lower() == "true",
    "decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "binary": b64decode,
}


def _write_parameter(number: int, value: Any) -> Json:
    kinds: list[tuple[Any, str]] = [
        (bool, "Boolean"),
        (int, "Int32" if isinstance(value, int) and abs(value) < 2**31 else "Int64"),
        (float, "Double"),
        (decimal.Decimal, "Decimal"),
        (bytes | bytearray, "Byte[]"),
        (datetime.datetime, "DateTimeOffset" if getattr(value, "tzinfo", None) else "DateTime"),
        (datetime.date, "Date"),
        (datetime.time, "Timespan"),
    ]
    kind = next((name for owner, name in kinds if isinstance(value, owner)), "String")
    if kind in ("Byte[]", "Decimal"):
        value = b64encode(value).decode() if kind == "Byte[]" else format(value, "f")
    return {"name": f"@odbc_{number}", "type": kind, "value": None if value is None else str(value)}


class Row(tuple[Any, ...]):
    cursor_description: Sequence[tuple[Any, ...]] = ()

    def __getattr__(self, name: str) -> Any:
        for column, value in zip(self.cursor_description, self, strict=True):
            if column[0] == name:
                return value
        raise AttributeError(name)


def _read_result(result: Json) -> tuple[list[str], list[Sequence[Any]]]:
    readers = [READERS.get(column["type"].split("(")[0], str) for column in result["columns"]]
    return [column["name"] for column in result["columns"]], [
        [None if text is None else read(text) for read, text in zip(readers, row, strict=True)]
        for row in result["rows"]
    ]


class Cursor:
    def __init__(self, connection: "Connection"):
        self.connection = connection
        self.description: list[tuple[Any, ...]] | None = None
        self.messages: list[tuple[str, str]] = []
        self.rowcount = -1
        self.arraysize = 1
        self._results: list[Json] = []
        self._rows: Iterator[Row] = iter(())

    def execute(self, sql: str, *parameters: Any) -> "Cursor":
        if len(parameters) == 1 and isinstance(parameters[0], list | tuple):
            parameters = tuple(parameters[0])
        answer = self.connection._run(sql, parameters)
        self._results = answer["results"]
        self.rowcount = -1 if self._results else answer.get("affected", -1)
        self.messages = [("[01000] (0)", line) for line in (answer.get("log") or "").splitlines()]
        self.nextset()
        return self

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            self.execute(sql, tuple(row))

    def nextset(self) -> bool:
        if not self._results:
            self.description = None
            return False
        names, rows = _read_result(self._results.pop(0))
        kinds = map(type, rows[0]) if rows else [str] * len(names)
        self.description = [
            (n, k, None, None, None, None, True) for n, k in zip(names, kinds, strict=True)
        ]
        self._rows = map(type("Row", (Row,), {"cursor_description": self.description}), rows)
        return True

    def __iter__(self) -> Iterator[Row]:
        if self.description is None:
            raise ProgrammingError("No results.  Previous SQL was not a query.")
        return self._rows

    def fetchone(self) -> Row | None:
        return next(iter(self), None)

    def fetchval(self) -> Any:
        return (self.fetchone() or [None])[0]

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return [row for _, row in zip(range(size or self.arraysize), self, strict=False)]

    def fetchall(self) -> list[Row]:
        return list(self)

    def commit(self) -> None:
        self.connection.commit()

    def rollback(self) -> None:
        self.connection.rollback()

    def close(self) -> None:
        self._results = []

    def setinputsizes(self, sizes: object) -> None:
        """A value's own type decides."""

    def __enter__(self) -> "Cursor":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.commit()


class Connection:
    def __init__(self, names: list[str], autocommit: bool = False):
        self.autocommit = autocommit
        self.timeout = 0
        self._in_transaction = False
        self._link = Link()
        self._link.ask("connect", names=names)

    def _send(self, sql: str, parameters: Sequence[Any] = ()) -> Json:
        try:
            written = [_write_parameter(*each) for each in enumerate(parameters)]
            return self._link.ask("execute", sql=sql, parameters=written)
        except WeftError as error:
            if error.status in ("unsupported", "unbound", "usage"):
                raise
            is_integrity = re.search("constraint|duplicate key", error.message, re.I)
            kind = IntegrityError if is_integrity else ERRORS.get(error.status, ProgrammingError)
            raise kind("23000" if is_integrity else "42000", str(error)) from None

    def _run(self, sql: str, parameters: Sequence[Any]) -> Json:
        # A mere read begins no transaction, which would keep other writers waiting.
        only_reads = re.match(r"\s*select\b(?!.*(\binto\b|;\s*\S))", sql, re.I | re.S)
        if not self.autocommit and not self._in_transaction and not only_reads:
            self._send("BEGIN TRANSACTION")
            self._in_transaction = True
        return self._send(sql, parameters)

    def _end(self, statement: str) -> None:
        if self._in_transaction:
            self._in_transaction = False
            self._send(statement)

    def add_output_converter(self, *_: object, **__: object) -> None:
        """Values arrive as Python's own, and text as Unicode."""

    setencoding = setdecoding = add_output_converter

    def cursor(self) -> Cursor:
        return Cursor(self)

    def execute(self, sql: str, *parameters: Any) -> Cursor:
        return self.cursor().execute(sql, *parameters)

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.commit()
        else:
            self.rollback()


def connect(text: str = "", autocommit: bool = False, **named: Any) -> Connection:
    pairs = re.findall(r"([^=;]+)=\s*(?:\{([^}]*)\}|([^;]*))", text)
    settings = {name.strip().lower(): braced or plain.strip() for name, braced, plain in pairs}
    settings.update({name.lower(): value for name, value in named.items()})
    server = settings.get("server", settings.get("data source", ""))
    names = [
        settings.get("database", settings.get("initial catalog")),
        server.removeprefix("tcp:").split(",")[0],
        settings.get("dsn"),
    ]
    return Connection([name for name in names if name], autocommit)


def _adapt_sqlalchemy(module: Any) -> None:
    """It would ask views of a server's sessions, which the embedded warehouse lacks."""
    module.MSDialect.get_isolation_level = lambda *_: "READ COMMITTED"


after_import("sqlalchemy.dialects.mssql.base", _adapt_sqlalchemy)


def drivers() -> list[str]:
    return ["ODBC Driver 18 for SQL Server"]
