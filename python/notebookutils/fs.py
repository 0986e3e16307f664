"""Files in any store that weft can open."""

import os
import re
import tempfile
from types import SimpleNamespace
from typing import Any

from weft_host import state
from weft_host.addresses import for_weft, local_path
from weft_host.link import SCRATCH, Json, WeftError, ask, refuse_attribute

ERRORS: dict[str, type[OSError]] = {"not_found": FileNotFoundError, "exists": FileExistsError}

_mounts: dict[str, SimpleNamespace] = {}


class FileInfo:
    def __init__(self, path: str, entry: Json):
        self.path = path
        self.name = entry["name"]
        self.size = entry["size"]
        self.isDir = entry["isFolder"]
        self.isFile = not self.isDir
        self.modifyTime = self.modificationTime = entry["modified"]

    def __repr__(self) -> str:
        return f"FileInfo(path={self.path}, name={self.name}, size={self.size})"


def _ask(request: str, paths: dict[str, str], **members: Json) -> Json:
    try:
        return ask(request, **{name: for_weft(path) for name, path in paths.items()}, **members)
    except WeftError as error:
        if error.status in ERRORS:
            raise ERRORS[error.status](f"{' to '.join(paths.values())}: {error}") from None
        raise


def _entry(path: str) -> Json:
    return _ask("stat", {"address": path})["entry"]


def _local(path: str) -> str | None:
    found: str | None = _ask("resolve", {"address": path}).get("path")
    return found


def _in_full(path: str) -> str:
    if not re.match(r"\w+:/", path):
        inner = for_weft(path)
        base = state.lakehouse_address(state.request["lakehouse"])
        path = f"file:{path}" if inner.startswith("/") else f"{base}/{inner}".removesuffix("/.")
    return path.rstrip("/")


def ls(dir: str) -> list[FileInfo]:
    entry = _entry(dir)
    if not entry["isFolder"]:
        return [FileInfo(_in_full(dir), entry)]
    entries = _ask("list", {"address": dir})["entries"]
    return [FileInfo(f"{_in_full(dir)}/{entry['name']}", entry) for entry in entries]


def exists(file: str) -> bool:
    try:
        return bool(_entry(file))
    except FileNotFoundError:
        return False


def mkdirs(dir: str) -> bool:
    if path := _local(dir):  # In a remote store, a folder appears with its first file.
        os.makedirs(path, exist_ok=True)
    return True


def _read(file: str, most: int) -> bytes:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        path = _local(file)
        if not path:
            path = f"{folder}/copy"
            _ask("copy", {"from": file, "to": path})
        with open(path, "rb") as stream:
            return stream.read(most)


def _write(file: str, content: bytes, overwrite: bool) -> None:
    with tempfile.NamedTemporaryFile(dir=SCRATCH) as stream:
        stream.write(content)
        stream.flush()
        _ask("copy", {"to": file}, overwrite=overwrite, **{"from": stream.name})


def head(file: str, maxBytes: int = 100 * 1024, max_bytes: int | None = None) -> str:
    return _read(file, max_bytes or maxBytes).decode(errors="replace")


def put(file: str, content: str, overwrite: bool = False) -> bool:
    _write(file, content.encode(), overwrite)
    return True


def append(file: str, content: str, createFileIfNotExists: bool = False) -> bool:
    if not createFileIfNotExists:
        _entry(file)
    elif not exists(file):
        return put(file, content)
    if path := _local(file):
        with open(path, "a", newline="") as stream:
            stream.write(content)
    else:
        _write(file, _read(file, -1) + content.encode(), True)
    return True


def _settle_target(source: str, target: str) -> str:
    """What goes to a folder that exists goes inside it."""
    if exists(target) and _entry(target)["isFolder"]:
        target = f"{target.rstrip('/')}/{_entry(source)['name']}"
    outer, inner = (_local(path) or path.rstrip("/") for path in (source, target))
    if f"{inner}/".startswith(f"{outer}/"):
        raise OSError(f"cannot put {source} onto or inside itself")
    return target


def _copy(source: str, target: str) -> None:
    if not _entry(source)["isFolder"]:
        _ask("copy", {"from": source, "to": target})
        return
    mkdirs(target)
    for entry in ls(source):
        _copy(entry.path, f"{target.rstrip('/')}/{entry.name}")


def cp(src: str, dest: str, recurse: bool = False) -> bool:
    if _entry(src)["isFolder"] and not recurse:
        raise IsADirectoryError(f"{src} is a folder: pass recurse=True")
    _copy(src, _settle_target(src, dest))
    return True


def fastcp(src: str, dest: str, recurse: bool = True, extraConfigs: object = None) -> bool:
    return cp(src, dest, recurse)


def mv(src: str, dest: str, create_path: bool = True, overwrite: bool = False) -> bool:
    _entry(src)
    target = _settle_target(src, dest)
    if exists(target) and not overwrite:
        raise FileExistsError(f"{target} exists: pass overwrite=True")
    if not create_path:
        _entry(os.path.dirname(target))
    _copy(src, target)
    return rm(src, True)


def rm(dir: str, recurse: bool = False) -> bool:
    if _entry(dir)["isFolder"] and not recurse and ls(dir):
        raise OSError(f"{dir} is not empty: pass recurse=True")
    _ask("remove", {"address": dir})
    return True


def mount(source: str, mountPoint: str, extraConfigs: object = None) -> bool:
    name = mountPoint.strip("/")
    if name not in _mounts:
        link = f"{SCRATCH}/mounts/notebook/{name}"
        os.makedirs(os.path.dirname(link), exist_ok=True)
        os.makedirs(local_path(source), exist_ok=True)
        os.symlink(local_path(source), link)
        _mounts[name] = SimpleNamespace(mountPoint=f"/{name}", source=source, localPath=link)
    return True


def unmount(mountPoint: str) -> bool:
    found = _mounts.pop(mountPoint.strip("/"), None)
    if found:
        os.unlink(found.localPath)
    return found is not None


def mounts() -> list[SimpleNamespace]:
    return list(_mounts.values())


def getMountPath(mountPoint: str, scope: str = "") -> str:
    name = mountPoint.strip("/")
    return "/lakehouse/default" if name == "default" else f"{SCRATCH}/mounts/notebook/{name}"


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
