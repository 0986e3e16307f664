"""Compressed files and archives, read and written."""

import bz2
import gzip
import io
import random
import tarfile
import zipfile
import zlib

import pytest

from tests.support.pipelines import configure, run_pipeline
from tests.support.stores import copy_activity, file_end, read_files, values, write_files

NUMBERS = [str(n) for n in random.Random(1).sample(range(10**12), 60_000)]
TEXT = "\n".join(["n", *NUMBERS, ""]).encode()
MEMBERS = {"a.csv": TEXT, "sub/é 東京.csv": b"n\n1\n", "sub/empty": b""}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, kind=tarfile.REGTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.type = len(content), kind
            entry.linkname = "" if kind == tarfile.REGTYPE else "../beside"
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def untarred(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


CODECS = {
    "gz": (gzip.compress, gzip.decompress),
    "bz2": (bz2.compress, bz2.decompress),
    "deflate": (lambda raw: zlib.compress(raw, wbits=-15), lambda data: zlib.decompress(data, -15)),
}
ARCHIVES = {
    "ZipDeflate": (zipped, unzipped),
    "Tar": (tarred, untarred),
    "TarGzip": (lambda members: gzip.compress(tarred(members)), untarred),
}


def unpack(weft, kind, content, status=0, **packing):
    write_files(weft.folder, {"in/pack": content})
    configure(weft, connections={"here": {"type": "folder", "path": "."}})
    source = file_end("Binary", "here", "in", None, "pack", compression={"type": kind})
    source["formatSettings"] = {"compressionProperties": packing}
    sink = file_end("Binary", "here", "out")
    return run_pipeline(weft, [copy_activity(source, sink)], status=status)


@pytest.mark.parametrize("ending", CODECS)
def test_a_codec_in_both_directions(weft, ending):
    compress, decompress = CODECS[ending]
    write_files(weft.folder, {f"in.csv.{ending}": compress(TEXT)})
    output = weft.json("copy", f"in.csv.{ending}", f"out.csv.{ending}")
    written = (weft.folder / f"out.csv.{ending}").read_bytes()
    assert decompress(written).split() == TEXT.split()
    assert output["dataWritten"] == len(written)

    weft(
        "copy", f"in.csv.{ending}", f"fast.csv.{ending}", "--to-option", "compressionLevel=Fastest"
    )
    fast = (weft.folder / f"fast.csv.{ending}").read_bytes()
    assert fast != written
    assert decompress(fast) == decompress(written)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", gzip.compress(TEXT[:999]) + gzip.compress(b"") + gzip.compress(TEXT[999:])),
        ("a.csv.gz", gzip.compress(TEXT) + bytes(600_000)),
        ("a.csv.bz2", bz2.compress(TEXT[:999]) + bz2.compress(TEXT[999:])),
        ("a.csv.deflate", zlib.compress(TEXT)),
        ("a.csv.zip", zipped({"d/": b"", "d/a.csv": TEXT, "__MACOSX/d/._a.csv": b"\0\5\26\7"})),
    ],
    ids=["gzip streams", "padding", "bzip2 streams", "zlib header", "zipped by Finder"],
)
def test_files_as_other_tools_pack_them(weft, name, content):
    write_files(weft.folder, {name: content})
    assert values(weft, name) == NUMBERS


@pytest.mark.parametrize("kind", ARCHIVES)
def test_an_archive_in_both_directions(weft, kind):
    pack, members_of = ARCHIVES[kind]
    unpack(weft, kind, pack(MEMBERS))
    assert read_files(weft.folder / "out/pack") == MEMBERS
    sink = file_end("Binary", "here", "again", None, "pack", compression={"type": kind})
    run_pipeline(weft, [copy_activity(file_end("Binary", "here", "out", "pack"), sink)])
    assert members_of((weft.folder / "again/pack").read_bytes()) == MEMBERS


def test_the_folder_named_after_the_archive_can_be_left_out(weft):
    from_windows = zipped({"sub\\cafX.csv": b"1"}).replace(b"cafX", "café".encode("cp437"))
    unpack(weft, "ZipDeflate", from_windows, preserveZipFileNameAsFolder=False)
    assert read_files(weft.folder / "out") == {"sub/café.csv": b"1"}


def flipped(content, position):
    changed = bytearray(content)
    changed[position] ^= 1
    return bytes(changed)


BAD = {
    "climbing": ("ZipDeflate", zipped({"a": b"1", "b/../../../x": b"1"}), "would leave its folder"),
    "backslashes": ("ZipDeflate", zipped({"..\\x": b"1"}), "would leave its folder"),
    "absolute": ("Tar", tarred({"/nowhere/x": b"1"}), "would leave its folder"),
    "symbolic link": ("Tar", tarred({"x": b""}, tarfile.SYMTYPE), "is a link"),
    "hard link": ("Tar", tarred({"x": b""}, tarfile.LNKTYPE), "is a link"),
    "cut zip": ("ZipDeflate", zipped(MEMBERS)[:-300], "as zip"),
    "damaged zip": ("ZipDeflate", flipped(zipped(MEMBERS), 5000), "as zip"),
    "cut tar": ("Tar", tarred(MEMBERS)[:5000], "as tar"),
    "tar cut between members": ("Tar", tarred({"a": b"1", "b": b"2"})[:1024], "as tar"),
    "checksum after a tar": ("TarGzip", flipped(gzip.compress(tarred(MEMBERS)), -6), "not valid"),
    "checksum": ("gzip", flipped(gzip.compress(TEXT), -6), "not valid gzip: it is damaged"),
    "no trailer": ("gzip", gzip.compress(TEXT)[:-8], "not valid gzip: it was cut short"),
    "not packed": ("gzip", TEXT, "in another format"),
    "cut bzip2": ("bzip2", bz2.compress(TEXT)[:-1], "not valid bzip2"),
    "unknown": ("lzo", b"", "cannot use the compression 'lzo'"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_archive_writes_nothing(weft, case):
    kind, content, cause = BAD[case]
    assert cause in unpack(weft, kind, content, status=1)["error"]["message"]
    assert not (weft.folder / "out").exists()


def test_growth_is_limited(weft):
    record = unpack(weft, "gzip", gzip.compress(bytes(10 << 20)) * 1000, status=1)
    assert "expands past the limit" in record["error"]["message"]
    assert not (weft.folder / "out").exists()
