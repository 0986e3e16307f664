"""Runs a notebook's cells, or a Spark job's file, in this process."""

import ast
import atexit
import builtins
import gc
import json
import linecache
import os
import re
import sys
from types import ModuleType
from typing import Any

import notebookutils
from weft_host import addresses, magics, state, web
from weft_host.display import display, display_html
from weft_host.hooks import after_import, before_import
from weft_host.link import SCRATCH, Json, WeftError, ask, unsupported

DEEPEST_INCLUDE = 16
MAGIC_LINE = re.compile(r"(\s*)(?:([\w.]+)\s*=\s*)?(!|%\w+)\s*(.*)", re.S)
SPARK_NAMES = {"spark", "sc", "sqlContext"}

# The document and the cell that each file name in a traceback stands for.
cells_by_file: dict[str, tuple[Json, Json]] = {}


def use_spark(_: object = None) -> Any:
    from weft_host import spark_session

    return spark_session.current()


def rewrite_magic(lines: list[str], index: int) -> bool:
    """Turns a line into a call, if it is a magic command. The number of lines stays."""
    match = MAGIC_LINE.fullmatch(lines[index]) if 0 <= index < len(lines) else None
    if not match:
        return False
    indent, target, sign, text = match.groups()
    following = index + 1
    while following < len(lines) and continues(sign, text, lines[following]):
        text = text.removesuffix("\\") + ("\n" if sign == "%run" else " ") + lines[following]
        lines[following] = ""
        following += 1
    call = f"__weft__.magic({sign!r}, {text!r}, {bool(target)})"
    lines[index] = f"{indent}{target} = {call}" if target else indent + call
    return True


def continues(sign: str, text: str, following: str) -> bool:
    has_parameters = text.count("{") > text.count("}") or following.lstrip().startswith("{")
    return text.endswith("\\") or (sign.lower() == "%run" and (has_parameters or not text))


def parse(source: str, file: str) -> ast.Module:
    """Only Python's own parser can tell a magic command from a line of a long string."""
    lines = source.split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines), file)
        except SyntaxError as error:
            if not rewrite_magic(lines, (error.lineno or 0) - 1):
                raise error from None


def list_imports(tree: ast.Module) -> set[str]:
    return {
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }


def convert_text(name: str, text: Any, default: Any) -> Any:
    """A value from the command line takes the type of the one that it replaces."""
    kind = type(default)
    if not isinstance(text, str) or kind not in (bool, int, float, list, dict):
        return text
    try:
        value = json.loads(text.lower() if kind is bool else text)
    except ValueError:
        value = None
    if type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    raise WeftError(f"the parameter {name} takes a value like {default!r}, not {text!r}", "invalid")


class Runner:
    def __init__(self) -> None:
        module = sys.modules["__main__"] = ModuleType("__main__")
        self.variables = vars(module)
        self.variables["__weft__"] = self
        self.running: list[Json] = []

    def run_document(self, document: Json, parameters: Json, as_text: bool = False) -> None:
        """Parameters are set after the parameter cell, or first if there is none."""
        if len(self.running) > DEEPEST_INCLUDE:
            raise WeftError(f"%run goes round in a circle through '{document['name']}'", "limit")
        self.running.append(document)
        marked = [cell for cell in document["cells"] if cell["parameters"]]
        self.set_parameters({} if marked or document.get("databricks") else parameters, as_text)
        try:
            for cell in document["cells"]:
                self.run_cell(document, cell)
                if marked and cell is marked[-1]:
                    self.set_parameters(parameters, as_text)
        finally:
            self.running.pop()

    def set_parameters(self, parameters: Json, as_text: bool) -> None:
        for name, value in (parameters or {}).items():
            default = self.variables.get(name) if as_text else None
            self.variables[name] = convert_text(name, value, default)

    def run_cell(self, document: Json, cell: Json) -> None:
        file = f"<{document['name']}, cell {cell['number']}>"
        source = cell["source"]
        if state.request["timesCells"]:
            ask("cell")
        cells_by_file[file] = (document, cell)
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        if cell["language"] == "python":
            self.run_python(parse(source, file), file, shows=not source.rstrip().endswith(";"))
            return
        for line, text in self.split(cell):
            # Each is run from a line of the cell, so that a traceback leads there.
            call = f"__weft__.run_other({cell['language']!r}, {text!r}, {cell.get('magic', '')!r})"
            exec(compile("\n" * (line - 1) + call, file, "exec"), self.variables)

    def split(self, cell: Json) -> list[tuple[int, str]]:
        if cell["language"] != "sql":
            return [(1, cell["source"])]
        from weft_host import sql_cells

        return sql_cells.split_statements(cell["source"])

    def run_python(self, tree: ast.Module, file: str, shows: bool) -> None:
        if state.request["isManaged"]:
            magics.provide_imports(list_imports(tree))
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        if names & SPARK_NAMES - self.variables.keys() and has_spark():
            exec(compile("__weft__.start_spark()", file, "exec"), self.variables)
        last = tree.body[-1] if tree.body else None
        if shows and isinstance(last, ast.Expr):
            wrapped = ast.parse("__weft__.show(0)", mode="eval").body
            for node in ast.walk(wrapped):
                ast.copy_location(node, last)
            wrapped.args = [last.value]  # type: ignore[attr-defined]
            last.value = wrapped
        code = compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if pending := eval(code, self.variables):
            import asyncio

            asyncio.run(pending)

    def start_spark(self) -> None:
        use_spark()

    def show(self, value: object) -> None:
        if value is not None:
            print(repr(value))

    def run_other(self, language: str, text: str, options: str) -> None:
        from weft_host import sql_cells

        if language == "sql" and has_spark():
            sql_cells.run_spark_sql(use_spark(), text)
        elif language == "sql":
            raise unsupported("%%sql in a Python notebook, which has no Spark")
        elif language == "tsql":
            sql_cells.run_tsql(text, options, self.variables)
        elif language == "shell":
            magics.shell(text)
        elif language == "file":
            *flags, path = options.split()
            with open(path, "a" if flags else "w") as stream:
                stream.write(text.removeprefix("\n"))
        elif language not in ("text", "configure"):
            raise unsupported(f"cells of the kind '{language}'")

    def magic(self, sign: str, text: str, is_assigned: bool) -> Any:
        if sign == "!":
            return magics.shell(magics.expand(text, self.variables), is_assigned)
        if sign.lower() != "%run":
            return magics.run_line(sign[1:], text, self.variables)
        found = ask("include", text=text, **{"from": self.running[-1]["file"]})
        if found["builtin"]:
            self.set_parameters(found.get("parameters"), False)
            self.run_file(f"builtin/{found['target']}")
        else:
            self.run_document(found["document"], found.get("parameters"))
        return None

    def run_file(self, path: str) -> None:
        with open(path, encoding="utf-8-sig") as stream:
            cell: Json = {"number": 1, "line": 1, "source": stream.read()}
        name = os.path.relpath(os.path.realpath(path), state.request["workspaceFolder"])
        cells_by_file[path] = ({"file": path if name.startswith("..") else name}, cell)
        self.run_python(ast.parse(cell["source"], path), path, shows=False)


def has_spark() -> bool:
    return bool(state.request["document"]["kernel"] == "spark")


def require_paths() -> None:
    """A Python that is linked statically, or a cache on a noexec mount, defeats the shim."""
    own = f"{SCRATCH}/root/lakehouse"
    if not os.path.exists("/lakehouse") or not os.path.samefile("/lakehouse", own):
        raise unsupported(
            "notebooks where neither a mount namespace nor LD_PRELOAD can provide /lakehouse",
            "allow user namespaces, or use a Python that is linked to the system's C library",
        )


def furnish(document: Json) -> None:
    """Puts around the notebook what the service does."""
    vars(builtins).update(
        notebookutils=notebookutils,
        mssparkutils=notebookutils,
        display=display,
        displayHTML=display_html,
    )
    if document.get("databricks"):
        from weft_host.databricks import Utilities

        vars(builtins)["dbutils"] = Utilities()
    os.environ.setdefault("MPLBACKEND", "Agg")  # No window may open for a chart.
    addresses.install()
    web.install()
    if has_spark():
        after_import("pyspark", use_spark)
        before_import("delta", use_spark)  # It lies in a jar.
    if "now" in state.request:
        from weft_host import clock

        clock.fix(state.request["now"])
    resources = f"{state.request['folder']}/Resources/builtin"
    for source, target in [(resources, "builtin"), (document.get("modules") or "", ".")]:
        if os.path.isdir(source):
            import shutil

            shutil.copytree(source, target, dirs_exist_ok=True)  # Nothing is written into git.
    sys.path.append(os.getcwd())
    for mount in document.get("mounts") or []:
        notebookutils.fs.mount(mount["source"], mount["mountPoint"])


def run(runner: Runner, document: Json) -> str | None:
    request = state.request
    try:
        require_paths()
        furnish(document)
        if "main" in document:
            from weft_host import job

            runner.run_file(job.prepare(document, runner.variables))
        else:
            runner.run_document(document, request["parameters"], request["parametersAreText"])
    except state.NotebookExit as ending:
        return ending.value
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return None
        from weft_host import failure

        raise failure.explain(error, cells_by_file) from None
    return None


def main(request: Json) -> Json:
    state.request = request
    sys.argv = [request["document"]["name"]]
    runner = Runner()
    try:
        exit_value = run(runner, request["document"])
    finally:
        # Files that were left open are written out as their objects go.
        atexit._run_exitfuncs()
        runner.variables.clear()
        gc.collect()
    clock = sys.modules.get("weft_host.clock")
    return {"exitValue": exit_value, "now": clock.microseconds if clock else 0}
