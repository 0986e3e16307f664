"""Runs weft as a user does. WEFT names another build than the sanitized one."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"  # For tests/acceptance only.
PROGRAM = Path(os.environ.get("WEFT", ROOT / "build/sanitize/weft")).resolve()
RELEASE_PROGRAM = ROOT / "build/weft"

# A sanitizer's own exit status, 1, would pass for an expected failure.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "G_SLICE": "always-malloc",
    "G_DEBUG": "fatal-criticals",
}


class Weft:
    """The program, run in `folder`, which is therefore the default workspace."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, **SANITIZER_OPTIONS, "XDG_DATA_HOME": str(folder / "xdg")}

    def start(self, *arguments, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        environment = {**self.environment, **(env or {})}
        command = [PROGRAM, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=environment, **options)

    def __call__(self, *arguments, status=0, input="", **options):
        """Runs to the end and insists on the exit status."""
        with self.start(*arguments, stdin=subprocess.PIPE, **options) as process:
            try:
                output, errors = process.communicate(input, timeout=240)
            finally:
                process.kill()
        assert process.returncode == status, f"{process.returncode}: {arguments}\n{output}{errors}"
        return subprocess.CompletedProcess(process.args, status, output, errors)

    def json(self, command, *arguments, **options):
        return json.loads(self(command, "--json", *arguments, **options).stdout)

    def fails(self, *arguments, status=1, **options):
        """The message of a command that must fail."""
        return self(*arguments, status=status, **options).stderr


@pytest.fixture
def weft(tmp_path):
    return Weft(tmp_path)
