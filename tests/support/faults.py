"""Makes one of weft's I/O calls go wrong, or lets a rival in just before it. See faults.c."""

import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.program import PROGRAM, SANITIZER_OPTIONS

COMMIT = "linkat {folder}/_delta_log/"


class Faults:
    def __init__(self, library, trace):
        self.library = library
        self.trace = trace

    def environment(self, folder, fault, at=1, match=""):
        self.trace.write_text("")
        return {
            "LD_PRELOAD": str(self.library),
            "ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
            "FAULT": fault,
            "FAULT_AT": str(at),
            "FAULT_FOLDER": str(folder),
            "FAULT_MATCH": match.format(folder=folder),
            "FAULT_TRACE": str(self.trace),
        }

    def rival(self, table, *commands, match=COMMIT):
        """Each command, a list of weft's arguments, runs just before the commit to `table`."""
        script = " && ".join(shlex.join(map(str, [PROGRAM, *words])) for words in commands)
        command = f"({script}) > {shlex.quote(str(self.trace))}.rival"
        return {**self.environment(table, "run", match=match), "FAULT_COMMAND": command}

    def calls(self):
        return self.trace.read_text().splitlines()


@pytest.fixture(scope="session")
def faults_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def faults(faults_library, tmp_path):
    return Faults(faults_library, tmp_path / "faults.trace")
