"""examples/taxi from end to end: months over HTTP into a table, and all that can go wrong."""

import json
import resource
import shutil
import signal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from tests.support.parquet_files import (
    assert_same_rows,
    files_below,
    pages_of,
    read_with_deltalake,
    read_with_duckdb,
)
from tests.support.program import ROOT
from tools.taxi import make_month, month_path, write_month

ROWS = 20_000  # Enough that a month takes more than one request.
COPY = "Land month"


class Taxi:
    """A copy of the example to change, and a site that holds January 2024."""

    def __init__(self, weft):
        self.weft = weft
        self.site = weft.folder / "site"
        self.workspace = shutil.copytree(ROOT / "examples/taxi", weft.folder / "taxi")
        self.definition = self.workspace / "load_trips.DataPipeline/pipeline-content.json"
        self.data = weft.folder / "data"
        self.table = self.data / "Taxi.Lakehouse/Tables/trips"
        self.january = write_month(self.site, 2024, 1, ROWS)
        self.edit_copy(lambda copy: copy.pop("policy"))

    def edit(self, path, change):
        value = json.loads(path.read_text())
        change(value)
        path.write_text(json.dumps(value))

    def edit_settings(self, change):
        self.edit(self.workspace / "weft.json", change)

    def edit_activities(self, change):
        self.edit(self.definition, lambda value: change(value["properties"]["activities"]))

    def edit_copy(self, change):
        self.edit_activities(lambda top: change(top[0]["typeProperties"]["activities"][0]))

    def edit_dataset(self, side, **properties):
        self.edit_copy(
            lambda copy: copy["typeProperties"][side]["datasetSettings"]["typeProperties"].update(
                properties
            )
        )

    def arguments(self, months=1, year=2024):
        places = ["-w", self.workspace, "--env", "mirror", "--data", self.data, "--offline"]
        return ["run", *places, "load_trips", "-p", f"Months={months}", "-p", f"Year={year}"]

    def run(self, mirror=None, months=1, year=2024, **options):
        environment = {"TLC_MIRROR": str(mirror or self.site)}
        return self.weft.json(*self.arguments(months, year), env=environment, **options)

    def refuses(self, *more, mirror=None, status=1, **options):
        """The message of a run that must fail, and must leave the lakehouse as it was."""
        before = files_below(self.data / "Taxi.Lakehouse")
        environment = {"TLC_MIRROR": str(mirror or self.site)}
        message = self.weft.fails(
            *self.arguments(), *more, env=environment, status=status, **options
        )
        assert files_below(self.data / "Taxi.Lakehouse") == before
        return message

    def fails_to_copy(self, cause, mirror=None, **options):
        message = self.refuses(mirror=mirror, **options)
        for words in (COPY, self.january.name, cause):
            assert words in message

    def assert_holds(self, *months):
        sources = (make_month(2024, month, ROWS) for month in months)
        assert_same_rows(read_with_deltalake(self.table), *sources)
        assert len(list(self.table.glob("*.parquet"))) == len(months)


@pytest.fixture
def taxi(weft):
    return Taxi(weft)


@pytest.fixture
def loaded(taxi):
    """The same, with January in the table once."""
    taxi.run()
    return taxi


def copies(record):
    return [attempt for attempt in record["activities"] if attempt["name"] == COPY]


def test_a_year_lands_from_nginx_without_being_decoded(taxi, nginx):
    sources = [pq.read_table(write_month(taxi.site, 2024, month, ROWS)) for month in range(1, 13)]
    record = taxi.run(nginx(taxi.site), months=12)
    assert [copy["details"]["route"] for copy in copies(record)] == ["splice"] * 12
    assert [copy["output"]["rowsCopied"] for copy in copies(record)] == [ROWS] * 12
    assert_same_rows(read_with_deltalake(taxi.table), *sources)
    assert_same_rows(read_with_duckdb(taxi.table), *sources)
    protocol = DeltaTable(taxi.table).protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 2)
    assert list(taxi.table.glob("_delta_log/*.checkpoint.parquet"))


def test_years_of_different_columns_share_a_table(taxi):
    sources = [pq.read_table(write_month(taxi.site, 2023, month, ROWS)) for month in (1, 2, 3)]
    taxi.run(months=3, year=2023)
    assert_same_rows(read_with_deltalake(taxi.table), *sources)
    write_month(taxi.site, 2025, 1, 100)
    taxi.run(year=2025)
    assert read_with_deltalake(taxi.table)["cbd_congestion_fee"].null_count == 3 * ROWS


def test_a_new_column_is_refused_with_its_remedy(loaded):
    loaded.edit_settings(lambda settings: settings.pop("mergeSchema"))
    pq.write_table(make_month(2025, 1, 100), loaded.january)
    message = loaded.refuses()
    assert "cbd_congestion_fee" in message
    assert "mergeSchema" in message


def test_a_server_with_no_ranges_is_asked_once(taxi, nginx, tmp_path):
    taxi.run(nginx(taxi.site, "max_ranges 0;"))
    taxi.assert_holds(1)
    (log,) = tmp_path.glob("nginx-*/access.log")
    assert len(log.read_text().splitlines()) == 1


def test_redirects_are_followed(taxi, nginx):
    taxi.run(nginx(taxi.site, f"return 302 {nginx(taxi.site)}$request_uri;"))
    taxi.assert_holds(1)


@pytest.mark.parametrize(
    ("directives", "cause"),
    [
        ("return 403;", "403"),
        ("return 404;", "404"),
        ("default_type text/html; return 200 '<!DOCTYPE html><html>Sign in</html>';", "HTML"),
        ("default_type application/octet-stream; return 200 '<html>Sign in</html>';", "HTML"),
    ],
)
def test_an_answer_that_is_not_the_file(loaded, nginx, directives, cause):
    loaded.fails_to_copy(cause, nginx(loaded.site, directives))


@pytest.mark.parametrize("request_number", [1, 2, 3])
def test_a_cut_download(loaded, unreliable_server, request_number):
    for number in range(request_number, 20):
        unreliable_server.faults[loaded.january.name, number] = "cut"
    loaded.fails_to_copy("cut", unreliable_server.url)


def test_a_stalled_download(loaded, unreliable_server):
    loaded.edit_settings(lambda settings: [*settings["connections"].values()][0].update(timeout=1))
    for number in range(3, 20):
        unreliable_server.faults[loaded.january.name, number] = "stall"
    loaded.fails_to_copy("stalled", unreliable_server.url)


def test_a_file_replaced_between_two_requests(loaded, unreliable_server):
    february = write_month(loaded.site, 2024, 2, ROWS)
    unreliable_server.faults[loaded.january.name, 3] = lambda: february.replace(loaded.january)
    loaded.fails_to_copy("replaced", unreliable_server.url)


@pytest.mark.parametrize("fault", [502, "cut"])
def test_a_retry_ends_in_exactly_the_right_rows(taxi, unreliable_server, fault):
    taxi.edit_copy(lambda copy: copy.update(policy={"retry": 1, "retryIntervalInSeconds": 0}))
    for month in (1, 2, 3):
        unreliable_server.faults[write_month(taxi.site, 2024, month, ROWS).name, month] = fault
    taxi.run(unreliable_server.url, months=3)
    taxi.assert_holds(1, 2, 3)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_while_it_writes_leaves_nothing(loaded, unreliable_server, ending):
    before = files_below(loaded.table)
    unreliable_server.faults[loaded.january.name, 3] = "stall"
    with loaded.weft.start(*loaded.arguments(), env={"TLC_MIRROR": unreliable_server.url}) as run:
        assert unreliable_server.stalling.wait(120)
        run.send_signal(ending)
        run.communicate(timeout=120)
    assert run.returncode != 0
    assert files_below(loaded.table) == before


def overwrite(path, offset, replacement):
    with path.open("r+b") as file:
        file.seek(offset, 0 if offset >= 0 else 2)
        file.write(replacement)


def last_page(path, column="total_amount"):
    return pages_of(path, column)[-1]


def damage_checksummed_page(path):
    pq.write_table(pq.read_table(path), path, write_page_checksum=True)
    overwrite(path, last_page(path).offset + 500, b"damage")


def damage_dictionary_indexes(path):
    pq.write_table(pq.read_table(path), path, compression="none")
    overwrite(path, last_page(path).offset + 500, b"\xff" * 8)


def damage_text(path):
    rows = pq.read_table(path)
    flags = pa.array([b"caf\xe9"] * ROWS).view(pa.string())
    pq.write_table(rows.set_column(6, "store_and_fwd_flag", flags), path, write_page_checksum=True)


def damage_footer(path):
    overwrite(path, -8 - pq.read_metadata(path).serialized_size, b"\xff" * 40)


DAMAGE = {
    "footer is damaged": damage_footer,
    "length is impossible": lambda path: overwrite(path, -8, b"\xff\xff\xff\x7f"),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-1000]),
    "empty": lambda path: path.write_bytes(b""),
    "encrypted": lambda path: overwrite(path, -4, b"PARE"),
    "page header": lambda path: overwrite(path, last_page(path).header_offset, b"\xff" * 8),
    "does not decompress": lambda path: overwrite(path, last_page(path).offset, b"\0" * 8),
    "checksum": damage_checksummed_page,
    "dictionary": damage_dictionary_indexes,
    "UTF-8": damage_text,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file(loaded, nginx, cause):
    DAMAGE[cause](loaded.january)
    loaded.fails_to_copy(cause, nginx(loaded.site))


def test_a_damaged_first_file_makes_no_table(taxi):
    DAMAGE["does not decompress"](taxi.january)
    assert "column 'total_amount' of row group 1" in taxi.refuses()
    assert not taxi.table.exists()


def test_a_disk_with_no_room_for_the_file(loaded):
    write_month(loaded.site, 2024, 1, 10 * ROWS)
    room = loaded.january.stat().st_size // 2
    message = loaded.refuses(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    for words in (COPY, str(loaded.table), "File too large"):
        assert words in message


def test_a_definition_that_is_not_json(loaded):
    loaded.definition.write_text('{"properties":\n<<<<<<< HEAD\n')
    assert "pipeline-content.json:2" in loaded.refuses()


def test_a_dependency_cycle(loaded):
    edge = {"activity": "Each month", "dependencyConditions": ["Succeeded"]}
    loaded.edit_activities(lambda activities: activities[0].update(dependsOn=[edge]))
    message = loaded.refuses()
    assert "Each month" in message
    assert "cycle" in message


def test_an_unknown_parameter(loaded):
    message = loaded.refuses("-p", "Yaer=2023", status=2)
    assert "Yaer" in message
    assert "Year" in message


def test_an_unbound_connection(loaded):
    (connection,) = json.loads((loaded.workspace / "weft.json").read_text())["connections"]
    loaded.edit_settings(lambda settings: settings.pop("connections"))
    message = loaded.refuses(status=2)
    for words in (COPY, connection, "weft.json"):
        assert words in message


@pytest.mark.parametrize("name", ["../../../outside", "{folder}/outside", "..", "a\\..\\.."])
def test_a_table_name_cannot_leave_the_lakehouse(loaded, tmp_path, name):
    loaded.edit_dataset("sink", table=name.format(folder=tmp_path))
    assert COPY in loaded.refuses()
    assert list(tmp_path.rglob("_delta_log")) == [loaded.table / "_delta_log"]


def test_a_source_path_cannot_leave_its_folder(loaded, tmp_path):
    outside = month_path(tmp_path / "private", 2024, 1)
    write_month(tmp_path / "private", 2024, 1, 10)
    path = f"../{outside.relative_to(tmp_path)}"
    loaded.edit_dataset("source", location={"type": "HttpServerLocation", "relativeUrl": path})
    assert COPY in loaded.refuses()
