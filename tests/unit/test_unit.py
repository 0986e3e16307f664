"""Runs each C unit test in a process and a folder of its own."""

import os
import subprocess

import pytest

from tests.support.program import ROOT, SANITIZER_OPTIONS

PROGRAM = ROOT / "build/sanitize/unit_tests"
ENVIRONMENT = {**os.environ, **SANITIZER_OPTIONS}
LISTING = subprocess.check_output([PROGRAM, "-l"], text=True, env=ENVIRONMENT)


@pytest.mark.parametrize("path", [word for word in LISTING.split() if word.startswith("/")])
def test_unit(path, tmp_path):
    done = subprocess.run(
        [PROGRAM, "-p", path], capture_output=True, text=True, cwd=tmp_path, env=ENVIRONMENT
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"ok 1 {path}" in done.stdout
