"""Files that change under an open context, and contexts shared by threads."""

import gzip
import os
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from rlm_core.context import Context, ContextChanged, ContextError, building, storage
from tests.core.context.results import lines_in

LINE = b"Failed password for root\r\n"


@pytest.fixture(params=[10, 200_000], ids=["small", "large"])
def lines(request):
    return request.param


@pytest.fixture
def log(tmp_path, lines):
    (tmp_path / "auth.log").write_bytes(LINE * lines)
    return tmp_path / "auth.log"


@pytest.mark.parametrize(
    "change",
    [lambda old: old[: len(old) // 2], lambda old: old.replace(b"root", b"user"), lambda old: b"x" + old * 2],
    ids=["shrunk", "edited", "rotated and regrown"],
)
def test_a_file_that_loses_its_text_is_named(log, change):
    with Context.open([log]) as context:
        log.write_bytes(change(log.read_bytes()))
        with pytest.raises(ContextChanged, match=r"auth\.log"):
            context.count("Failed", seconds=30)
        with pytest.raises(ContextChanged, match=r"auth\.log"):
            context.slice(context.size - 5, context.size, max_bytes=100)


def test_an_edit_is_seen_even_if_the_files_date_is_put_back(log):
    before = log.stat()
    with Context.open([log]) as context:
        time.sleep(0.02)  # for file systems with coarse times
        log.write_bytes(log.read_bytes().replace(b"root", b"user"))
        os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
        with pytest.raises(ContextChanged, match=r"auth\.log"):
            context.count("Failed", seconds=30)


def test_only_so_many_files_are_held_open(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "MAX_OPEN_FILES", 3)
    logs = [tmp_path / f"{number}.log" for number in range(20)]
    for log in logs:
        log.write_bytes(LINE)
    before = len(os.listdir("/dev/fd"))
    with Context.open(logs) as context:
        assert len(os.listdir("/dev/fd")) <= before + 3
        assert context.count("root", seconds=30) == 20


def test_a_log_that_grows_or_moves_is_read_as_it_was(log, lines):
    with log.open("ab", buffering=0) as writer:
        writer.write(b"half a li")
        with Context.open([log]) as context:
            writer.write(b"ne\r\n" + LINE)
            log.rename(log.with_suffix(".1"))
            assert context.count("Failed", seconds=30) == lines
            assert context.grep("half", seconds=30, max_bytes=1000) == "half a li"


def test_fingerprints_follow_the_text_alone(log):
    def fingerprints():
        with Context.open([log]) as context:
            return context.fingerprints()

    before = fingerprints()
    os.utime(log, (0, 0))
    assert fingerprints() == before
    with log.open("r+b") as file:
        file.seek(log.stat().st_size // 2)
        file.write(b"f")
    assert fingerprints()["auth.log"] != before["auth.log"]


@pytest.mark.parametrize("ending", [b"", b"half a li", b"half\r", "caf\u00e9".encode()])
@pytest.mark.parametrize("line", [LINE, b"root\n"], ids=["crlf", "lf"])
@pytest.mark.parametrize("large_bytes", [1, 1 << 20], ids=["large", "small"])
@pytest.mark.parametrize("in_folder", [False, True])
def test_a_log_that_has_grown_opens_as_it_was(tmp_path, monkeypatch, ending, line, large_bytes, in_folder):
    monkeypatch.setattr(building, "LARGE_BYTES", large_bytes)
    log = tmp_path / "auth.log"
    log.write_bytes(line * 50 + ending)
    inputs = [tmp_path if in_folder else log]
    with Context.open(inputs) as context:
        before, text = context.fingerprints(), dict(context.documents())
    log.write_bytes(line * 50 + ending + b"\n" + line * 9)
    with Context.open(inputs, as_of=before) as context:
        assert (context.fingerprints(), dict(context.documents())) == (before, text)
    for changed in (line * 20, line.upper() * 60):
        log.write_bytes(changed)
        with Context.open(inputs, as_of=before) as context:
            assert context.fingerprints() != before


def test_a_large_log_is_known_by_the_fingerprint_of_its_clean_text(log, lines):
    """That is the only form which the first release wrote."""
    text = LINE.replace(b"\r", b"") * lines
    recorded = {"auth.log": f"{len(text)}:{zlib.crc32(text):08x}"}
    log.write_bytes(LINE * (lines + 3))
    with Context.open([log], as_of=recorded) as context:
        assert context.fingerprints() == recorded


def test_threads_share_a_context(log, lines):
    with Context.open([log]) as context, ThreadPoolExecutor(8) as pool:

        def read(number):
            return context.count("(?i)ROOT$", seconds=60), lines_in(context, "auth.log", number, number)

        results = list(pool.map(read, [1, lines, lines // 2] * 4))
    assert results == [(lines, ["Failed password for root"])] * 12


def test_spools_have_no_name_and_are_released(tmp_path, monkeypatch):
    (tmp_path / "spools").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "spools"))
    monkeypatch.setattr(storage, "MEMORY_BYTES", 0)
    (tmp_path / "old.log.gz").write_bytes(gzip.compress(LINE * 9))
    (tmp_path / "new.log").write_bytes(LINE)
    before = set(os.listdir("/dev/fd"))
    with Context.open([tmp_path / "old.log.gz", tmp_path / "new.log"]) as context:
        assert context.count("root", seconds=30) == 10
        assert not os.listdir(tmp_path / "spools")
    assert set(os.listdir("/dev/fd")) <= before
    with pytest.raises(ContextError, match="closed"):
        context.count("root", seconds=30)
