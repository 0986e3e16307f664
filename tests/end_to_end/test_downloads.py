"""Files from web servers: ranges, redirects, credentials, digests and faults."""

import base64
import hashlib
import io
import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.pipelines import configure
from tests.support.servers import free_port
from tests.support.stores import values, write_files
from tests.support.web import Answer, file_answer

CSV = b"n\n1\n2\n"
PAGE = "\n<!DOCTYPE html>\n<html><body>Please sign in</body></html>"


def parquet(seed):
    generator = random.Random(seed)
    columns = {name: [generator.random() for _ in range(100_000)] for name in ("wide", "kept")}
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, use_dictionary=False, compression="none")
    return buffer.getvalue()


FIRST, SECOND = parquet(1), parquet(2)


def copied(weft, url, *options):
    weft("copy", url, "out.parquet", *options)
    return pq.read_table(weft.folder / "out.parquet")


def test_only_the_wanted_ranges_are_fetched_over_one_connection(weft, web):
    server = web(lambda request: file_answer(request, FIRST))
    table = copied(weft, f"{server.url}/a.parquet", "--column", "kept", "--threads", "1")
    assert table == pq.read_table(io.BytesIO(FIRST), columns=["kept"])
    assert sum(len(file_answer(r, FIRST).body) for r in server.requests) < 0.65 * len(FIRST)
    assert all(request.headers["If-Match"] for request in server.requests[1:])
    assert len({request.client_port for request in server.requests}) == 1


def test_a_server_without_ranges_is_asked_once(weft, web):
    server = web(lambda request: Answer(FIRST))
    assert copied(weft, f"{server.url}/a.parquet") == pq.read_table(io.BytesIO(FIRST))
    assert len(server.requests) == 1


def test_ranges_that_cannot_be_pinned_are_not_used(weft, web):
    def respond(request):
        answer = file_answer(request, FIRST)
        del answer.headers["ETag"]
        return answer

    server = web(respond)
    assert copied(weft, f"{server.url}/a.parquet").num_rows == 100_000
    assert [bool(request.headers["Range"]) for request in server.requests] == [True, False]


@pytest.mark.parametrize("obeys_conditions", [True, False])
def test_a_file_replaced_between_ranges(weft, web, obeys_conditions):
    def respond(request):
        if not obeys_conditions:
            del request.headers["If-Match"]
        return file_answer(request, FIRST if len(server.requests) < 3 else SECOND)

    server = web(respond)
    assert "a.parquet was replaced" in weft.fails("copy", f"{server.url}/a.parquet", "out.parquet")
    assert not (weft.folder / "out.parquet").exists()


LONG = b"n\n" + b"12345\n" * 1000
FAULTS = {
    "404 Not Found": Answer(status=404),
    "403 Forbidden: no such user": Answer("no such\nuser", 403),
    "502 Bad Gateway": Answer(status=502),
    "an HTML page": Answer(PAGE, headers={"Content-Type": "text/csv"}),
    "cut after 3002 bytes": Answer(LONG, cut_at=3002),
    "cut after 2 bytes": Answer(LONG, cut_at=2),
    "stalled for 1 s": Answer(LONG, stall_at=3002),
    "Empty reply": None,
    "redirects more than 20 times": Answer(status=302, headers={"Location": "a.csv"}),
    "not an http or https address": Answer(status=302, headers={"Location": "file:///nowhere"}),
    "does not match its digest": Answer(LONG, headers={"Content-MD5": "A" * 22 + "=="}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_failed_download_names_its_address_and_cause(weft, web, cause):
    server = web(lambda request: FAULTS[cause])
    patience = 1 if "stalled" in cause else 60
    configure(weft, connections={"site": {"type": "http", "url": server.url, "timeout": patience}})
    message = weft.fails("copy", f"{server.url}/a.csv?sig=abcdefgh&page=2", "table")
    assert f"{server.url}/a.csv?sig=**********&page=2" in message
    assert cause in message
    assert not (weft.folder / "table").exists()


def test_a_page_is_no_table_but_may_be_copied_as_it_is(weft, web):
    url = web(lambda request: Answer(PAGE)).url + "/export?id=1"
    assert "an HTML page" in weft.fails("copy", url, "-", "--from-option", "format=csv")
    assert weft("copy", url, "-", "--from-option", "format=binary").stdout == PAGE


def encoded(algorithm, content):
    return base64.b64encode(hashlib.new(algorithm, content).digest()).decode()


DIGESTS = {
    "Repr-Digest": lambda content: f"sha-256=:{encoded('sha256', content)}:",
    "x-goog-hash": lambda content: f"crc32c=AAAAAA==, md5={encoded('md5', content)}",
    "X-Checksum-Sha1": lambda content: hashlib.sha1(content).hexdigest(),
}


@pytest.mark.parametrize("header", DIGESTS)
def test_an_offered_digest_is_checked(weft, web, header):
    def respond(request):
        answer = file_answer(request, FIRST if request.path == "/good.parquet" else SECOND)
        answer.headers[header] = DIGESTS[header](FIRST)
        return answer

    server = web(respond)
    assert header in weft.fails("copy", f"{server.url}/bad.parquet", "out.parquet")
    assert copied(weft, f"{server.url}/good.parquet").num_rows == 100_000


def test_credentials_follow_a_redirect_only_to_the_same_server(weft, web):
    other = web(lambda request: Answer(CSV))
    targets = {"/a b.csv": "moved/é.csv", "/moved/é.csv": f"{other.url}/c.csv"}
    first = web(
        lambda request: Answer(
            status=307, headers={"Location": targets[request.path].encode().decode("latin-1")}
        )
    )
    binding = {"type": "http", "url": first.url, "user": "ann", "password": "pass:word"}
    configure(weft, connections={"site": {**binding, "headers": {"X-Tenant-Code": "private"}}})
    assert values(weft, f"{first.url}/a b.csv") == ["1", "2"]
    basic = "Basic " + base64.b64encode(b"ann:pass:word").decode()
    sent = {
        (r.path, r.headers["Authorization"], r.headers["X-Tenant-Code"]) for r in first.requests
    }
    assert sent == {(path, basic, "private") for path in targets}
    assert not {"Authorization", "X-Tenant-Code"} & set(other.requests[0].headers)


def test_offline_holds_after_a_redirect(weft, web):
    # This address is not loopback, yet a connection to it would reach the test's own server.
    beyond = web(lambda request: Answer(CSV))
    target = f"http://0.0.0.0:{beyond.server_port}/a.csv"
    first = web(lambda request: Answer(status=302, headers={"Location": target}))
    for url in (target, f"{first.url}/a.csv"):
        assert "offline" in weft.fails("copy", "--offline", url, "-")
    assert not beyond.requests


def test_a_header_cannot_hold_another(weft, web):
    server = web(lambda request: Answer(CSV))
    binding = {"type": "http", "url": server.url, "headers": {"X-Note": "a\r\nX-Admin: yes"}}
    configure(weft, connections={"site": binding})
    assert "line break" in weft.fails("copy", f"{server.url}/a.csv", "-")
    assert not server.requests


def test_https_trusts_only_a_known_authority(weft, nginx, tmp_path):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    write_files(tmp_path, {"site/a.parquet": FIRST})
    address = f"127.0.0.1:{free_port()}"
    certificate = f"ssl_certificate {tmp_path}/ca.pem; ssl_certificate_key {tmp_path}/key.pem;"
    nginx(tmp_path / "site", f"listen {address} ssl; {certificate}")
    assert "cannot trust" in weft.fails("copy", f"https://{address}/a.parquet", "out.parquet")
    binding = {"type": "http", "url": f"https://{address}", "caFile": "ca.pem"}
    configure(weft, connections={"site": binding})
    assert copied(weft, f"https://{address}/a.parquet") == pq.read_table(io.BytesIO(FIRST))
