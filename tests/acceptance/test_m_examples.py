"""The examples of Microsoft's specification and function reference for M."""

import subprocess

from tests.support.program import RELEASE_PROGRAM, SHARED

KNOWN_DIFFERENCES = {
    "Date.FromText/3",  # ICU's Hijri calendar is a day from .NET's here.
    # A record's type lists its fields, as Type.RecordFields needs. These expect `type record`.
    "Value.Type/3",
    "spec-types/4",
    # Reading web pages fails by name.
    "Html.Table/1",
    "Html.Table/2",
}


def test_every_documented_example():
    command = [SHARED / "tools/conformance", RELEASE_PROGRAM, "m"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    *differences, total = done.stdout.splitlines()
    assert [line for line in differences if line.split(":")[0] not in KNOWN_DIFFERENCES] == []
    assert int(total.split()[0]) >= 1128 - len(KNOWN_DIFFERENCES)
