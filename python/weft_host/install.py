"""Fills a folder of weft's cache, through pip's and Maven's ordinary configuration."""

import shutil
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

from weft_host.link import Json, WeftError

SHOWN_LINES = 15


def run(command: list[str], title: str, hint: str) -> None:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd="/", check=False
    )
    if done.returncode != 0:
        tail = "\n".join(done.stdout.strip().splitlines()[-SHOWN_LINES:])
        raise WeftError(f"could not install {title}:\n{tail}", "usage", hint)


def make_environment(folder: Path, request: Json) -> None:
    title = request["title"]
    python = str(folder / "bin/python")
    venv.create(folder, symlinks=True)
    if request["inherits"]:
        packages = sysconfig.get_path("purelib", "venv", {"base": folder})
        lines = [f"import site; site.addsitedir({parent!r})\n" for parent in site.getsitepackages()]
        Path(packages, "parent.pth").write_text("".join(lines))
    if subprocess.run([python, "-c", "import pip"], capture_output=True, check=False).returncode:
        run([python, "-m", "ensurepip"], "pip", "on Debian and Ubuntu: apt install python3-venv")
    run(
        [python, "-m", "pip", "install", "--no-input", "--disable-pip-version-check", "--quiet"]
        + ["--no-compile"]  # Python compiles what it imports, which is a small part.
        + request["pip"],
        title,
        "check the names and pip's own settings (pip config list), then run again; or install the "
        "packages yourself and name that environment with WEFT_PYTHON",
    )


def fetch_jars(folder: Path, request: Json) -> None:
    by_hand = f"put {' and '.join(request['maven'])} in a folder and name it with WEFT_SPARK_JARS"
    maven = shutil.which("mvn")
    if not maven:
        raise WeftError(
            "Delta Lake's jars are fetched with Maven, and there is no mvn on the PATH",
            "usage",
            f"install it (apt install maven), or {by_hand}",
        )
    for artifact in request["maven"]:
        options = [f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
        run(
            [maven, "-q", "-B", "dependency:copy", *options],
            artifact,
            f"check Maven's own settings (~/.m2/settings.xml), or {by_hand}",
        )


def main(request: Json) -> None:
    folder = Path(request["folder"])
    shutil.rmtree(folder, ignore_errors=True)
    try:
        (fetch_jars if "maven" in request else make_environment)(folder, request)
    except WeftError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    (folder / "complete").touch()
