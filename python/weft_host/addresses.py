"""Lets libraries take abfss:// addresses and routed URLs, by handing them what those stand for."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any

from weft_host.hooks import after_import
from weft_host.link import ask, unsupported

STORE = re.compile(r"(abfss?|wasbs?)://|https://[^/]*(\.core\.windows\.net|onelake\.[^/]*)/", re.I)

# The arguments that hold an address, when they are given by name.
ADDRESS_NAMES = {
    *("path", "source", "table_uri", "table_or_uri", "uri", "file", "target", "where", "io"),
    *("filepath_or_buffer", "path_or_buf", "path_or_buffer", "excel_writer", "urlpath"),
    *("root_path", "base_dir", "input_file", "workbook"),
}
# Module, class or "", and a pattern for the functions whose first argument is an address.
FUNCTIONS = [
    ("pandas", "", r"read_(?!sql|gbq|clipboard).*"),
    ("pandas", "DataFrame", r"to_(csv|parquet|json|excel|orc|feather|pickle|xml)"),
    ("pandas", "ExcelFile", "__init__"),
    ("pandas", "ExcelWriter", "__init__"),
    ("polars", "", r"(read|scan)_(?!database|clipboard).*"),
    ("polars", "DataFrame", r"write_(?!database|clipboard).*"),
    ("polars", "LazyFrame", r"sink_(?!batches).*"),
    ("deltalake", "", "write_deltalake|convert_to_deltalake"),
    ("deltalake", "DeltaTable", "__init__|create|is_deltatable"),
    ("pyarrow.parquet", "", r"(read|write)_(table|schema|metadata|to_dataset)"),
    ("pyarrow.parquet", "ParquetFile", "__init__"),
    ("pyarrow.dataset", "", "dataset|write_dataset"),
    ("pyarrow.csv", "", "(read|write|open)_csv"),
    ("fsspec", "", "open"),
    ("duckdb", "", "read_(csv|parquet|json)"),
]


def for_weft(address: str) -> str:
    """The address without the schemes that only mean this machine."""
    address = re.sub("^/dbfs/", "dbfs:/", address)
    if address.startswith(("/Files/", "/Tables/")) or address in ("/Files", "/Tables"):
        return address[1:]
    address = re.sub("^file:/+", "/", address)
    # Only this process is shown /lakehouse, so links are followed here, but for the last.
    folder, name = os.path.split(address.rstrip("/"))
    if address.startswith("/lakehouse/default"):
        return address.removeprefix("/lakehouse/default").lstrip("/") or "."
    return os.path.join(os.path.realpath(folder), name) if folder.startswith("/") else address


def local_path(address: str) -> str:
    found = ask("resolve", address=for_weft(address))
    if "path" not in found:
        raise unsupported(
            f"giving {found['remote']}, which is bound to a remote store, to this library",
            'copy the files with notebookutils.fs.cp, or bind the store as a "folder"',
        )
    return str(found["path"])


def translate(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], str):
        return [translate(item) for item in value]
    if not isinstance(value, str):
        return value
    if STORE.match(value):
        # What is bound to a real store is left to the library, and to its own credentials.
        return ask("resolve", address=value).get("path", value)
    if re.match("https?://", value, re.I):
        from weft_host import web

        return web.find_source(value)
    return value


def _taking_addresses(function: Callable[..., Any], writes: bool) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*given: Any, **named: Any) -> Any:
        arguments = [translate(value) for value in given[:2]] + list(given[2:])
        options = {k: translate(v) if k in ADDRESS_NAMES else v for k, v in named.items()}
        pairs = zip([*given, *named.values()], [*arguments, *options.values()], strict=True)
        for old, new in pairs:
            if isinstance(old, str | list) and new is not old and new != old:
                options.pop("storage_options", None)  # Those of the store that it stands for.
                if writes and isinstance(new, str) and new.startswith("/"):
                    os.makedirs(os.path.dirname(new), exist_ok=True)  # As a store would.
        return function(*arguments, **options)

    return wrapper


def _wrap_functions(owner_name: str, pattern: str, module: Any) -> None:
    owner = getattr(module, owner_name, None) if owner_name else module
    for name in filter(re.compile(pattern).fullmatch, dir(owner) if owner else []):
        written = vars(owner).get(name) or getattr(owner, name)
        writes = bool(re.search("write|to_|sink|open", owner_name + name, re.I))
        if isinstance(written, classmethod | staticmethod):
            setattr(owner, name, type(written)(_taking_addresses(written.__func__, writes)))
        elif callable(written):
            setattr(owner, name, _taking_addresses(written, writes))


def install() -> None:
    for module, owner, pattern in FUNCTIONS:
        after_import(module, functools.partial(_wrap_functions, owner, pattern))
