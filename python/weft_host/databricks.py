"""Databricks' dbutils, over notebookutils."""

from types import SimpleNamespace
from typing import Any

from notebookutils import credentials, fs, notebook
from weft_host import state
from weft_host.link import WeftError, refuse_attribute


class Part(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        return refuse_attribute(self.title, name)


class Widgets:
    """An activity's parameters overrule the defaults that the notebook declares."""

    def __init__(self) -> None:
        self.values = {k: str(v) for k, v in (state.request["parameters"] or {}).items()}

    def text(self, name: str, defaultValue: str = "", *_: object, **__: object) -> None:
        self.values.setdefault(name, defaultValue)

    dropdown = combobox = multiselect = text

    def get(self, name: str) -> str:
        if name not in self.values:
            raise WeftError(f"no widget or parameter is named '{name}'", "not_found")
        return self.values[name]

    def getAll(self) -> dict[str, str]:
        return dict(self.values)

    def removeAll(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return refuse_attribute("dbutils.widgets", name)


def _in_dbfs(function: Any, paths: int) -> Any:
    """A path with no scheme lies in DBFS."""

    def call(*given: Any, **named: Any) -> Any:
        moved = [f"dbfs:{path}" if path.startswith("/") else path for path in given[:paths]]
        return function(*moved, *given[paths:], **named)

    return call


def _move(source: str, target: str, recurse: bool = False) -> bool:
    return fs.cp(source, target, recurse) and fs.rm(source, recurse)


class Utilities(Part):
    def __init__(self) -> None:
        files = {
            name: _in_dbfs(getattr(fs, name), 1) for name in ("ls", "head", "put", "rm", "mkdirs")
        }
        super().__init__(
            title="dbutils",
            widgets=Widgets(),
            fs=Part(title="dbutils.fs", cp=_in_dbfs(fs.cp, 2), mv=_in_dbfs(_move, 2), **files),
            notebook=Part(title="dbutils.notebook", exit=notebook.exit, run=notebook.run),
            secrets=Part(
                title="dbutils.secrets", get=lambda scope, key: credentials.getSecret(scope, key)
            ),
            library=Part(title="dbutils.library", restartPython=lambda: None),
        )
