"""The routes that a query's rows take: spliced from Parquet files, or narrowed by a database."""

import shutil

import pyarrow.parquet as pq
import pytest

from tests.support.parquet_files import files_below, pages_of, read_with_deltalake
from tests.support.pipelines import configure
from tests.support.program import ROOT
from tools.taxi import write_month

ROWS = 3000


@pytest.fixture
def refresh(weft):
    """Runs the example's dataflow on the months in `site`."""
    shutil.copytree(ROOT / "examples/taxi", weft.folder, dirs_exist_ok=True)

    def run(year, months, *more, **options):
        arguments = ["--env", "mirror", "--data", "data", "--offline", "refresh_trips", *more]
        arguments += ["-p", f"Year={year}", "-p", f"Months={months}"]
        environment = {"TLC_MIRROR": str(weft.folder / "site")}
        return weft("run", "--json", *arguments, env=environment, **options)

    return run


def fares(weft):
    table = read_with_deltalake(weft.folder / "data/Taxi.Lakehouse/Tables/fares")
    table = table.drop_columns("loaded_at")
    return table.sort_by([(name, "ascending") for name in table.column_names])


@pytest.mark.parametrize(("months", "route"), [(3, "splice"), (20, "stream")])
def test_each_file_brings_its_own_columns_and_constants(weft, refresh, months, route):
    mashup = weft.folder / "refresh_trips.Dataflow/mashup.pq"
    month_text = 'Date.ToText(#date(Year, month, 1), "yyyy-MM")'
    mashup.write_text(mashup.read_text().replace(month_text, "Text.From(month)"))
    for month in range(1, months + 1):
        path = write_month(weft.folder / "site", 2024, 1 + month % 12, ROWS)
        rows = pq.read_table(path)
        rows = rows.select(rows.column_names[::-1]) if month == 2 else rows
        rows = rows.drop_columns("tip_amount") if month == 3 else rows
        pq.write_table(rows, path.with_name(f"yellow_tripdata_{month}.parquet"))
    assert f'"{route}"' in refresh(2024, months).stdout
    written = fares(weft)
    assert written["month"].value_counts().field("counts").to_pylist() == [ROWS] * months
    assert written["tip_amount"].null_count == ROWS
    assert '"duckdb"' in refresh(2024, months, "--engine", "duckdb").stdout
    assert fares(weft) == written


def test_a_damaged_month_leaves_the_table_as_it_was(weft, refresh):
    paths = [write_month(weft.folder / "site", 2024, month, ROWS) for month in (1, 2)]
    refresh(2024, 2)
    before = files_below(weft.folder / "data/Taxi.Lakehouse")
    with paths[1].open("r+b") as file:
        file.seek(pages_of(paths[1], "total_amount")[-1].offset)
        file.write(bytes(8))
    done = refresh(2024, 2, status=1)
    assert paths[1].name in done.stdout + done.stderr
    assert files_below(weft.folder / "data/Taxi.Lakehouse") == before


AWKWARD_TABLE = """
CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE "odd ""t" (id int, n bigint, x float8, name text COLLATE loose, code char(3),
    day date, moment timestamp, flag boolean, price numeric(9, 2));
INSERT INTO "odd ""t" VALUES
    (1, 5, 1.5, 'West', 'ab', '2024-01-31', '2024-01-31 23:30', true, 1.10),
    (2, -7, 'NaN', 'west', 'abc', '2024-02-01', '2024-02-01 00:30', false, 2.25),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (4, 9000000000, 0, 'it''s \\ ?', '', '1999-12-31', '1999-12-31 12:00', true, 0)
"""
# A condition, the rows that pass it, and the drivers that are sent any of it.
CONDITIONS = [
    ("[n] > -7", [1, 4], {"binding", "odbc"}),
    ("[n] <> 5", [2, 3, 4], {"binding", "odbc"}),
    ("[n] = null or [id] = 1", [1, 3], {"binding", "odbc"}),
    ('[id] < 3 and [name] < "a"', [1], {"binding", "odbc"}),
    ('[name] = "west"', [2], {"binding"}),
    ('[name] <> "west"', [1, 3, 4], {"binding"}),
    ('[name] = "it\'s \\ ?"', [4], {"binding"}),
    ('[code] = "ab"', [], {"binding"}),
    ('[code] = "ab "', [1], {"binding"}),
    ("[day] >= #date(2024, 2, 1)", [2], {"binding"}),
    ("[moment] < #datetime(2024, 2, 1, 0, 0, 0)", [1, 4], {"binding"}),
    ("[price] = 1.1", [1], {"binding"}),
    ("[x] > 1", [1], set()),
    ("[id] / [x] > 100", [4], set()),
    ('[name] > "Z"', [2, 4], set()),
]


@pytest.mark.parametrize("driver", ["binding", "odbc"])
def test_a_database_is_sent_only_what_it_does_as_m_would(weft, postgres, driver):
    postgres(AWKWARD_TABLE)
    configure(weft, connections={"erp": getattr(postgres, driver)})
    table = 'PostgreSQL.Database("erp", "sales"){[Schema = "public", Item = "odd ""t"]}[Data]'
    queries = [
        f'Table.SelectColumns(Table.SelectRows({table}, each {condition}), {{"id"}})'
        for condition, _, _ in CONDITIONS
    ]
    environment = {"WEFT_FOLD": "always"}
    lists = ", ".join(f"Table.ToRows({query})" for query in queries)
    found = weft.json("eval", "--lang", "m", f"{{{lists}}}", env=environment)["value"]
    assert found == [[[key] for key in keys] for _, keys, _ in CONDITIONS]
    members = "".join(f"shared q{i} = {query};\n" for i, query in enumerate(queries))
    (weft.folder / "all.pq").write_text(f"section Section1;\n{members}")
    plans = weft.json("explain", "all.pq", env=environment)["plans"]
    sent = ["WHERE" in plan["sql"].split(";\n")[0] for plan in plans]
    assert sent == [driver in drivers for _, _, drivers in CONDITIONS]
    assert plans[0]["route"] == "source"
