"""An ingest on a real Ray cluster gives what one without Ray does, whatever is killed on the way."""

import json
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress

import psutil
import pytest

from rlm_store import Store, StoreError
from tests.store.support import MODES, command, mailbox, rlm, write_files
from tests.support import ROOT

WORDS = ["river", "tax", "engine", "violin", "harbour", "lease", "comet", "wheat", "fever", "glass"]


@pytest.fixture
def cluster(monkeypatch):
    pytest.importorskip("ray")
    folder = tempfile.mkdtemp()  # short, as Ray's sockets go in it
    monkeypatch.setenv("RAY_TMPDIR", folder)
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", os.urandom(16).hex())
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # the command, too, stays on loopback
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "tests.store.ray_cluster"], cwd=ROOT, **pipes) as process:
        yield process
    shutil.rmtree(folder, ignore_errors=True)


def inputs(folder):
    chance = random.Random(0)

    def paragraphs(count):
        return [" ".join(chance.choices(WORDS, k=6)) for _ in range(count)]

    files = {f"page{n}.html": "<h1>Page</h1><p>" + "<p>".join(paragraphs(80)) for n in range(8)}
    files |= {"all.mbox": mailbox(*paragraphs(5)), "notes.txt": "\n\n".join(paragraphs(80) * 2)}
    return write_files(folder, files | {"torn.pdf": b"%PDF-1.4 torn"})


def contents(path):
    with closing(sqlite3.connect(path)) as db, Store.open(path) as store:
        return (
            db.execute("SELECT id, title, digest, layout, origin, omissions FROM documents").fetchall(),
            db.execute(
                "SELECT document, position, start_byte, text, place, vectors.vector"
                " FROM chunks LEFT JOIN vectors ON vectors.number = chunks.vector ORDER BY chunks.number"
            ).fetchall(),
            [store.search("the lease of a violin", 1000, mode) for mode in MODES if mode != "hybrid"],
            store.search("page", 5),
        )


def vector_count(path):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM vectors").fetchone()[0]
    return 0


def kill_busy_workers(cluster):
    killed = 0
    for process in psutil.Process(cluster.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::_attempt"):
                process.kill()
                killed += 1
    return killed


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "the ingest ended too soon"
        time.sleep(0.02)


def test_the_same_store_though_a_worker_and_then_the_command_are_killed(tmp_path, local_model, cluster):
    folder, path = inputs(tmp_path / "in"), tmp_path / "ray.db"
    with Store.open(tmp_path / "plain.db") as store:
        expected = store.ingest([folder])
    arguments = "ingest", folder, "--store", path, "--ray", cluster.stdout.readline().strip(), "--json"

    with subprocess.Popen(command(*arguments)) as first:
        try:
            wait_until(lambda: kill_busy_workers(cluster), first)
            wait_until(lambda: vector_count(path), first)
        finally:
            first.kill()
    left = expected.embedded - vector_count(path)

    done = rlm(*arguments)
    result = json.loads(done.stdout)
    assert (done.returncode, result["unchanged"], result["errors"]) == (3, expected.added, expected.errors)
    assert result["embedded"] == left > 0
    assert contents(path) == contents(tmp_path / "plain.db")


def test_without_ray_the_extra_is_named(store, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(StoreError, match=r"pyrslm\[ray\]"):
        store.ingest([write_files(tmp_path / "in", {"a.txt": "apple"})], ray="local")


def test_an_address_where_nothing_listens_is_refused_at_once(store, tmp_path):
    pytest.importorskip("ray")
    with socket.socket() as unused, pytest.raises(StoreError, match=r"Cannot use Ray at .* refused"):
        unused.bind(("127.0.0.1", 0))
        store.ingest([tmp_path], ray=f"127.0.0.1:{unused.getsockname()[1]}")
