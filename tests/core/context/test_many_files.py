"""A folder so large that a second process reads it gives what a small one would."""

import sys

import psutil
import pytest

from rlm_core.context import Context
from rlm_store.sources import found

ODD = {
    "big.txt": b"long line\n" * 20_000,
    "crlf.txt": b"one\r\ntwo\r\n",
    "empty.txt": b"",
    "key.txt": b"-----BEGIN %b KEY-----\nMIIabcdefghijklmnop\n" % b"PRIVATE",
    "noise.dat": bytes(range(256)) * 9,
    "utf16.txt": "grün\n".encode("utf-16"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for name, data in (ODD | {f"f{n}.txt": b"file %d\n" % n for n in range(found.MANY_FILES)}).items():
        (folder / name).write_bytes(data)
    return folder


def read(folder):
    before = set(psutil.Process().children())
    with Context.open([folder]) as context:
        assert set(psutil.Process().children()) <= before
        return dict(context.documents()), context.found.skipped, context.found.unread


def test_it_reads_the_same(folder, monkeypatch):
    texts, skipped, unread = read(folder)
    assert (texts["f7999.txt"], texts["utf16.txt"], texts["crlf.txt"]) == (
        "file 7999\n",
        "grün\n",
        "one\ntwo\n",
    )
    assert "key.txt" not in texts
    monkeypatch.setattr(found, "MANY_FILES", sys.maxsize)
    assert read(folder) == (texts, skipped, unread)


@pytest.mark.parametrize("program", ["/nowhere/python", "false"])
def test_it_is_read_whole_though_that_process_fails(folder, monkeypatch, program):
    expected = read(folder)
    monkeypatch.setattr(sys, "executable", program)
    assert read(folder) == expected
