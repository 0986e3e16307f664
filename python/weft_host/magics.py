"""Lines that begin with % or !, but for %run."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
from typing import Any

from weft_host import addresses, state
from weft_host.link import WeftError, ask, unsupported, warn

# They only change how an editor shows things.
WITHOUT_EFFECT = {"matplotlib", "load_ext", "reload_ext", "autoreload", "config", "lsmagic"}
PIP_NOISE = {"-q", "-qq", "-qqq", "--quiet", "--user", "--no-cache-dir"}


def expand(text: str, variables: dict[str, Any]) -> str:
    """Fills in $name and {name}, where the notebook has such a variable."""
    return re.sub(r"\$(\w+)|\{(\w+)\}", lambda m: str(variables.get(m[1] or m[2], m[0])), text)


def add_packages(arguments: list[str]) -> None:
    """Installs them in weft's cache. The environment that was there stays as it is."""
    sys.executable = ask("install", python=sys.executable, arguments=arguments)["python"]
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    added = os.path.normpath(f"{sys.executable}/../../lib/{version}/site-packages")
    sys.path.insert(1, added)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [added, os.getenv("PYTHONPATH")]))
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    importlib.invalidate_caches()
    if session := sys.modules.get("weft_host.spark_session"):
        session.share_python_path()


def provide_imports(modules: set[str]) -> None:
    """Installs those of them that Fabric has and that most notebooks do without."""
    with open(f"{os.path.dirname(__file__)}/../pins/on_import.txt") as pins:
        known = dict(line.split() for line in pins if not line.startswith("#"))
    for module, package in known.items():
        if any(f"{name}.".startswith(f"{module}.") for name in modules) and not _exists(module):
            add_packages([package])


def _exists(module: str) -> bool:
    parent = module.rpartition(".")[0]
    return (not parent or _exists(parent)) and importlib.util.find_spec(module) is not None


def _pip_argument(word: str) -> str:
    if addresses.STORE.match(word):
        return addresses.local_path(word)
    if "://" in word and state.request["offline"]:
        raise WeftError(f"pip cannot reach {word}: this run is offline (--offline)", "denied")
    return os.path.realpath(word) if "." in word and os.path.exists(word) else word


def pip(text: str) -> None:
    command, *words = shlex.split(text, comments=True) or [""]
    if command == "install":
        add_packages([_pip_argument(word) for word in words if word not in PIP_NOISE])
    elif command in ("list", "show", "freeze", "--version"):
        subprocess.run([sys.executable, "-m", "pip", command, *words], check=False)
    else:
        raise unsupported(f"%pip {command}")


def shell(command: str, capture: bool = False) -> list[str] | None:
    if match := re.fullmatch(r"\s*(?:python3? -m )?pip3? (.*)", command):
        pip(match[1])
        return None
    output = subprocess.PIPE if capture else None
    done = subprocess.run(["bash", "-c", command], stdout=output, text=True, check=False)
    if done.returncode != 0:  # As in Jupyter, the notebook goes on.
        warn(f"the command '{command.strip()}' ended with status {done.returncode}")
    return done.stdout.splitlines() if capture else None


def run_line(name: str, text: str, variables: dict[str, Any]) -> Any:
    if name == "pip":
        pip(expand(text, variables))
    elif name == "sh":
        shell(expand(text, variables))
    elif name == "cd":
        os.chdir(expand(text, variables))
    elif name == "env":
        variable, *value = re.split("[= ]", expand(text, variables), maxsplit=1)
        os.environ.update({variable: value[0]} if value else {})
        return None if value else os.environ[variable]
    elif name in ("time", "timeit"):
        exec(text, variables)
    elif name not in WITHOUT_EFFECT:
        raise unsupported(f"the magic command %{name}")
    return None
