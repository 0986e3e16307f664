"""Damages each byte of pyarrow's files in turn, through the C test that does so in one process."""

import os
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.support.parquet_files import WRITER_OPTIONS, every_type
from tests.support.program import ROOT, SANITIZER_OPTIONS

TEST = "/parquet/no_damaged_byte_makes_an_unreadable_splice"


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ("default", ["int64", "decimal5", "in_ms", "text"]),
        ("plain", ["flag", "uint32", "float64", "grid"]),
        ("version_2", ["flag", "record"]),
        ("checksums", ["int64", "float32"]),
        ("dictionary_overflows", ["lookup"]),
        ("delta_integers", ["int32", "int64"]),
        ("delta_prefixes", ["text", "three_bytes"]),
    ],
)
def test_no_damaged_byte_makes_an_unreadable_splice(tmp_path, options, columns):
    sample = tmp_path / "sample.parquet"
    changes = {"store_schema": False, "max_rows_per_page": 8, "write_statistics": False}
    pq.write_table(every_type(20).select(columns), sample, **WRITER_OPTIONS[options], **changes)
    done = subprocess.run(
        [ROOT / "build/sanitize/unit_tests", "-p", TEST],
        capture_output=True,
        text=True,
        env={**os.environ, **SANITIZER_OPTIONS, "PARQUET_SAMPLE": str(sample)},
    )
    assert f"ok 1 {TEST}" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 0, done.stderr
