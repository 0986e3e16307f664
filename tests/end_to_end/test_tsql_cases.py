"""The cases of tsql/*.sql. Their expected values follow Microsoft's T-SQL reference."""

from pathlib import Path

import pytest

from tests.support.program import Weft
from tests.support.tsql import Warehouse, outcome_lines, read_cases

FILES = {path.stem: read_cases(path) for path in sorted(Path(__file__).parent.glob("tsql/*.sql"))}
CASES = [
    pytest.param(file, index, id=f"{file}: {case.name}", marks=pytest.mark.xdist_group(file))
    for file, (_, cases) in FILES.items()
    for index, case in enumerate(cases)
]


@pytest.fixture(scope="module")
def attempts_of(tmp_path_factory):
    finished = {}

    def run(file):
        if file not in finished:
            finished[file] = None  # A crash is reported once.
            binding, cases = FILES[file]
            warehouse = Warehouse(Weft(tmp_path_factory.mktemp(file)))
            warehouse.bind(**binding)
            finished[file] = warehouse.run_each([case.sql for case in cases])
        assert finished[file], f"{file}.sql did not run to its end"
        return finished[file]

    return run


@pytest.mark.parametrize(("file", "index"), CASES)
def test_case(attempts_of, file, index):
    case = FILES[file][1][index]
    assert outcome_lines(attempts_of(file)[index], case.expected) == case.expected
