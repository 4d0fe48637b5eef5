"""Whatever happens, each document is whole or absent, and search agrees with the database."""

import json
import logging
import multiprocessing
import random
import resource
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rlm_store import Store, StoreError
from rlm_store.search import scope
from rlm_store.search.graph import VectorIndex
from tests.store.support import MODES, WordEmbedder, command, found, rlm, write_files


def version(name, edition, paragraphs=8):
    return "\n\n".join(
        f"common {name} edition{edition} part{part}" for part in range(paragraphs + edition % 3)
    )


def write_edition(folder, edition, files=6, paragraphs=8):
    return write_files(folder, {f"f{n}": version(f"f{n}", edition, paragraphs) for n in range(files)})


def assert_consistent(store, paragraphs=8):
    chunks = []
    for document in store.documents():
        text = store.read(document.id).text
        assert text == version(document.title, int(text.split()[2].removeprefix("edition")), paragraphs)
        chunks += text.split("\n\n")
    assert sorted(hit.text for hit in store.search("common", 10**6, "keyword")) == sorted(chunks)
    if chunks and not store.vector_warning():
        assert store.search(chunks[-1], 1, "vector")[0].text == chunks[-1]


def index_files(store):
    return [file for file in store.path.with_name("kb.db-index").rglob("*") if file.is_file()]


def ingest_editions(path, folder, first, started):
    scope.FEW_VECTORS, VectorIndex.save_after = 0, 1
    started.set()
    with Store.open(path, embedder=WordEmbedder()) as store:
        for edition in range(first, first + 1000):
            store.ingest([write_edition(folder, edition)])


def test_kill_at_fifty_random_moments(tmp_path, large):
    # Forked from a server that has the libraries loaded, so that the kills land in the work.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["pytest", "rlm_store.search.graph", "rlm_store.search.keywords", "numpy.random"]
    )
    chance, path, states = random.Random(4), tmp_path / "kb.db", set()
    for attempt in range(50):
        started = processes.Event()
        child = processes.Process(
            target=ingest_editions, args=(path, tmp_path / "in", attempt * 1000, started)
        )
        child.start()
        try:
            assert started.wait(60)
            time.sleep(chance.uniform(0, 0.12))
        finally:
            child.kill()
            child.join()
        assert child.exitcode == -9
        with Store.open(path, embedder=WordEmbedder()) as store:
            assert_consistent(store)
            states.add(tuple(document.digest for document in store.documents()))
    assert len(states) > 1
    with Store.open(path, embedder=WordEmbedder()) as store:
        store.ingest([write_edition(tmp_path / "in", 0)])
        assert store.count() == 6 and store.vector_warning() is None
        assert_consistent(store)


def with_file_limit(size):
    """Writes past this size fail, as they do on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("room", [10_000, 300_000, 900_000])
def test_a_full_disk(tmp_path, room):
    arguments = "ingest", tmp_path / "in", "--store", tmp_path / "kb.db", "--no-embed"
    for edition, limit in ((0, None), (1, with_file_limit(room))):
        write_edition(tmp_path / "in", edition, paragraphs=2000)
        done = rlm(*arguments, preexec_fn=limit)
    assert done.returncode == 2 and "disk full" in done.stderr
    with Store.open(tmp_path / "kb.db") as store:
        assert store.count() == 6
        assert_consistent(store, paragraphs=2000)


def test_search_works_when_the_index_cannot_be_written(tmp_path):
    with Store.open(tmp_path / "kb.db") as store:
        store.add("a", "\n\n".join(f"word{number}" for number in range(40_000)), embed=False)
    done = rlm("search", "word7", "--store", store.path, "--json", preexec_fn=with_file_limit(40_000))
    assert [hit["text"] for hit in json.loads(done.stdout)] == ["word7"]
    assert "in memory" in done.stderr


def test_two_ingests_at_once_and_searches_meanwhile(tmp_path):
    path, folder = tmp_path / "kb.db", write_edition(tmp_path / "in", 0, files=150)
    other = write_edition(tmp_path / "other", 3, files=150)
    ingests = [
        subprocess.Popen(command("ingest", *inputs, "--store", path, "--no-embed"), stdout=subprocess.DEVNULL)
        for inputs in ([folder], [other, folder])
    ]
    while not path.exists() and ingests[0].poll() is None:
        time.sleep(0.001)
    with Store.open(path) as store:
        while any(ingest.poll() is None for ingest in ingests):
            ids = found(store, "common", k=10**6)
            assert len(ids) == 8 * len(set(ids))
        assert [ingest.returncode for ingest in ingests] == [0, 0] and store.count() == 300
        assert_consistent(store)


def test_ingesting_the_stores_own_folder_keeps_its_locks(tmp_path):
    (tmp_path / "a.txt").write_text("apples", encoding="utf-8")
    with Store.open(tmp_path / "kb.db") as store:
        for _ in range(2):  # the second meets the indexes too
            skipped = store.ingest([tmp_path], embed=False).skipped
        # Were no lock held, this process would delete the write-ahead log as it left.
        rlm("docs", "--store", store.path)
        store.add("later", "pears", embed=False)
        assert "later" in rlm("docs", "--store", store.path).stdout
    assert {entry.reason for entry in skipped} == {"binary", "store"}


def test_threads_see_one_whole_edition_while_it_is_replaced(store, large):
    store.add("f", version("f", 0))

    def work(number):
        if number % 5 == 0:
            store.add("f", version("f", number))
        texts = [hit.text for hit in store.search("common", 100, "hybrid")]
        edition = int(texts[0].split()[2].removeprefix("edition"))
        assert sorted(texts) == sorted(version("f", edition).split("\n\n"))
        store.search("common", 3, "hybrid")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(100)))


def rewrite(file, data):
    """As a new file: a thread of tantivy's may still have the old one mapped, and would die of SIGBUS."""
    file.unlink()
    file.write_bytes(data)


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: rewrite(file, b""),
    "cut": lambda file: rewrite(file, file.read_bytes()[: file.stat().st_size // 2]),
    "garbled": lambda file: rewrite(file, bytes(byte ^ 0x10 for byte in file.read_bytes())),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_index_files_are_rebuilt(store, tmp_path, large, damage):
    store.ingest([write_edition(tmp_path / "in", 0)])
    store.close()
    kinds = {(file.parent.name, file.suffix or file.name) for file in index_files(store)}
    assert ("vectors", ".hnsw") in kinds
    for kind in sorted(kinds):
        for file in index_files(store):
            if (file.parent.name, file.suffix or file.name) == kind:
                DAMAGE[damage](file)
        with Store.open(store.path, embedder=WordEmbedder()) as reopened:
            assert_consistent(reopened)


def test_an_index_deleted_under_an_open_store(store, tmp_path, large):
    for edition in range(2):
        store.ingest([write_edition(tmp_path / "in", edition)])
        shutil.rmtree(tmp_path / "kb.db-index")
        assert_consistent(store)


def test_the_index_of_another_history_is_not_trusted(tmp_path, large):
    for name in ("kb.db", "other.db"):
        with Store.open(tmp_path / name, embedder=WordEmbedder()) as store:
            store.add("a", f"{name} first\n\nsecond")
            assert len(store.search("first", 1)) == 1
    shutil.copy(tmp_path / "other.db", tmp_path / "kb.db")
    with Store.open(tmp_path / "kb.db", embedder=WordEmbedder()) as store:
        assert (found(store, "kb"), found(store, "other")) == ([], ["a"])


def test_indexes_are_built_once_and_then_caught_up(store, tmp_path, large, caplog):
    caplog.set_level(logging.INFO, "rlm.store")
    store.ingest([write_edition(tmp_path / "in", 0)])
    assert len(caplog.records) == 2
    for number in range(3):
        with Store.open(store.path, embedder=WordEmbedder()) as other:
            other.add("new", f"novel{number}")
            for mode in MODES:
                for opened in (other, store):
                    assert opened.search(f"novel{number}", 1, mode)[0].text == f"novel{number}"
    assert len(caplog.records) == 2


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "kb.db"
    if kind == "text":
        path.write_text("my notes\n", encoding="utf-8")
    else:
        if kind == "newer":
            Store.open(path).close()
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99" if kind == "newer" else "CREATE TABLE documents (id)")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="Upgrade" if kind == "newer" else "not an rlm store"):
        Store.open(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_missing_closed_or_damaged_store(store, tmp_path):
    with pytest.raises(StoreError, match="rlm ingest"):
        Store.open(tmp_path / "absent.db", create=False)
    assert not (tmp_path / "absent.db").exists()
    store.add("a", "text\n\n" * 5000, embed=False)
    store.close()
    with pytest.raises(StoreError, match="closed"):
        store.count()
    DAMAGE["cut"](store.path)
    with pytest.raises(StoreError, match="damaged"), Store.open(store.path) as damaged:
        damaged.read("a")
