"""The cache, the workers, and the refusal of hostile documents."""

import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rlm_core.context import Context
from rlm_store.sources import ReadOptions, Unreadable, conversion_cache, converting, formats
from rlm_store.sources.conversion_pool import CORES, POOL
from tests.store.sources.readers.samples import docx, pdf

WORD = formats.by_suffix("docx")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RLM_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "cache" / "documents"


@pytest.fixture
def asked(monkeypatch):
    """The names of the files that went to a worker."""
    names, ask = [], POOL.ask
    monkeypatch.setattr(POOL, "ask", lambda format, data, name: names.append(name) or ask(format, data, name))
    return names


def cached(data, name="a.pdf"):
    return converting.convert(formats.PDF, data, name, cache=True)


def test_a_folder_is_converted_once_and_in_order(tmp_path, cache, asked):
    (folder := tmp_path / "in").mkdir()
    for n in range(20):
        (folder / f"{n:02}.pdf").write_bytes(pdf(f"report {n}") if n != 7 else b"%PDF-1.4 cut short")
    for _ in range(2):
        with Context.open([folder], ReadOptions(cache=True)) as context:
            lines = context.grep("report", seconds=30, max_bytes=1000).split("\n")
            assert lines == [f"{n:02}.pdf:1:report {n}" for n in range(20) if n != 7]
            assert [entry.name for entry in context.found.unread] == ["07.pdf"]
        assert len(asked) == 20
    assert not any(path.stat().st_mode & 0o077 for path in [cache, *cache.iterdir()])


def test_nothing_is_kept_unless_asked(cache):
    assert converting.convert(formats.PDF, pdf("private"), "a.pdf").text == "private\n"
    assert not cache.parent.exists()


def test_the_key_is_the_content_and_the_reader(cache, asked, monkeypatch):
    data = pdf("one")
    first = cached(data)
    assert cached(data) == first
    assert cached(data, "other/b.pdf").title == "b.pdf"
    assert len(asked) == 1
    assert cached(pdf("two")).text == "two\n"
    monkeypatch.setattr(formats, "has_ocr", lambda was=formats.has_ocr(): not was)  # noqa: B008
    cached(data)
    assert len(asked) == 3


def test_a_kept_refusal_never_names_another_file(cache):
    for name in ("a.pdf", "b.pdf"):
        with pytest.raises(Unreadable, match=name):
            cached(b"%PDF-1.4", name)


def test_a_damaged_or_blocked_cache_changes_no_result(cache, tmp_path, monkeypatch):
    first = cached(data := pdf("one"))
    for damage in (b'{"name": "a.pdf", "docu', b"[]", b"{}", b"\xff"):
        next(cache.iterdir()).write_bytes(damage)
        assert cached(data) == first
    (tmp_path / "file").touch()
    monkeypatch.setenv("RLM_HOME", str(tmp_path / "file"))
    assert cached(data) == first


def test_the_entries_used_longest_ago_make_room(cache, asked, monkeypatch):
    files = [pdf(f"text {n}") for n in range(3)]
    cached(files[0])
    monkeypatch.setattr(conversion_cache, "MAX_BYTES", int(2.5 * next(cache.iterdir()).stat().st_size))
    monkeypatch.setattr(conversion_cache, "_PRUNE_SECONDS", 0)
    for at in (1, 0, 2, 0):
        time.sleep(0.02)
        cached(files[at])
    assert (len(asked), len(list(cache.iterdir()))) == (3, 2)


def test_many_threads_share_a_worker_for_each_core(cache):
    files = [pdf(f"text {n}") for n in range(4)] * 6
    with ThreadPoolExecutor(8) as threads:
        assert [each.text for each in threads.map(cached, files)] == [f"text {n}\n" for n in range(4)] * 6
    assert len(workers_of(psutil.Process())) <= CORES


def workers_of(process):
    running = (child for child in process.children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in running if "conversion_worker" in " ".join(child.cmdline())]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_program_needs_no_guard_and_leaves_no_worker(tmp_path, ending):
    (tmp_path / "a.pdf").write_bytes(pdf("text"))
    (tmp_path / "endless.pdf").write_bytes(endless_pdf())
    (tmp_path / "program.py").write_bytes(
        b"from rlm_store.sources import find_sources\n"
        b"for source in find_sources(['a.pdf', 'endless.pdf']).sources:\n"
        b"    print(source.read().text, end='', flush=True)\n"
    )
    command = [sys.executable, "program.py"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as program:
        assert program.stdout.readline() == b"text\n"
        [worker] = workers_of(psutil.Process(program.pid))
        time.sleep(0.1)
        os.kill(program.pid, ending)
        assert program.stdout.read() == b""
    deadline = time.monotonic() + 5
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if worker.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(worker.pid)
            time.sleep(0.02)


def endless_pdf():
    """Each form draws the next ten times."""
    stream = b"%d 0 obj<</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X %d 0 R>>>>/Length 60>>stream\n"
    forms = b"".join(stream % (n, n + 1) + b"/X Do " * 10 + b"\nendstream endobj\n" for n in range(4, 20))
    return (
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</XObject<</X 5 0 R>>>>>>endobj\n"
        + forms
        + b"trailer<</Root 1 0 R>>"
    )


ENTITIES = "".join(f'<!ENTITY a{n} "{f"&a{n - 1};" * 10}">' for n in range(1, 10))
WIDE_CELL = '<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="999999999"/></w:tcPr></w:tc></w:tr></w:tbl>'
HOSTILE = {
    "bomb.docx": (lambda: docx("<w:p/>" * 3_000_000), "decompression bomb"),
    "laughs.docx": (
        lambda: docx("<w:p>&a9;</w:p>", f'<!DOCTYPE d [<!ENTITY a0 "x">{ENTITIES}]>'),
        "entities",
    ),
    "outside.docx": (
        lambda: docx("<w:p>&a;</w:p>", '<!DOCTYPE d [<!ENTITY a SYSTEM "notes.txt">]>'),
        "entities",
    ),
    "deep.docx": (lambda: docx("<w:sdt>" * 3000 + "</w:sdt>" * 3000), "nested over"),
    "wide.docx": (lambda: docx(WIDE_CELL), "a table of over"),
    "deep.html": (lambda: b"<b>" * 5000 + b"x", "nested over"),
    "wide.html": (lambda: b"<table><tr>" + b"<td colspan=500>x" * 9, "a table of over"),
    "merged.html": (lambda: b"<table><td rowspan=0>" + b"x" * 9000 + b"<td>y" + b"<tr>" * 3000, "merged"),
    "deeper.html": (lambda: b"<div>" * 200_000, "takes far longer"),
    "locked.pdf": (lambda: pdf("x", encrypt="word"), "password"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_document_is_refused_and_the_next_is_read(name):
    build, cause = HOSTILE[name]
    with pytest.raises(Unreadable, match=f"{name}.*{cause}"):
        converting.convert(formats.by_suffix(name.partition(".")[2]), build(), name)
    assert converting.convert(formats.PDF, pdf("fine"), "a.pdf").text == "fine\n"


def test_a_damaged_file_gives_text_or_a_refusal_that_names_it():
    chance = random.Random(3)
    samples = [
        (formats.PDF, pdf("some text", pageCompression=0)),
        (WORD, docx("<w:p><w:r><w:t>a</w:t></w:r></w:p>")),
    ]
    for format, sample in samples * 40:
        data = bytearray(sample)
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            assert converting.convert(format, bytes(data), "hurt").text.endswith("\n")
        except Unreadable as error:
            assert "hurt" in str(error)
