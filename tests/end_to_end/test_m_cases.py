"""M's language and library, by the tables of cases in the folder m."""

from pathlib import Path

import pytest

from tests.support.m import check_cases, read_cases

TABLES = sorted((Path(__file__).parent / "m").glob("*.tsv"))


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.stem)
def test_cases(weft, table):
    check_cases(weft, read_cases(table))
