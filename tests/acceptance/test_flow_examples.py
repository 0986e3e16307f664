"""The examples of Microsoft's reference for data flow expressions."""

import subprocess

from tests.support.program import RELEASE_PROGRAM, SHARED


def test_every_documented_example():
    command = [SHARED / "tools/conformance", RELEASE_PROGRAM, "dataflow"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines() == ["340 passed, 0 failed"]
