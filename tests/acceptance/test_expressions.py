"""The examples of Microsoft's reference for the expression language."""

import subprocess

from tests.support.program import RELEASE_PROGRAM, SHARED


def test_every_documented_example():
    command = [SHARED / "tools/conformance", RELEASE_PROGRAM, "pipeline"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout == "237 passed, 0 failed\n"
