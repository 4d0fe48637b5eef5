import gzip
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from rlm_store import InputError, ReadOptions, Store, StoreError, embedding
from tests.store.support import MODES, found, write_files


@pytest.fixture
def notes(tmp_path):
    return write_files(tmp_path / "notes", {"a.txt": "apple\n\navocado\n\napricot", "sub/b.txt": "banana"})


def test_two_spellings_of_a_path_are_one_document(store, notes, monkeypatch):
    monkeypatch.chdir(notes)
    Path("../link").symlink_to(notes)
    assert store.ingest([notes]).added == 2
    for spelling in ("a.txt", "./sub/../a.txt", "../link/a.txt", notes / "a.txt"):
        result = store.ingest([spelling])
        assert (result.unchanged, result.doc_ids) == (1, [str(notes / "a.txt")])
        assert store.find(str(spelling)).id == str(notes / "a.txt")
    assert store.find((notes / "a.txt").as_uri()).title == "a.txt"
    assert store.count() == 2


def test_a_changed_file_is_replaced_and_only_its_new_chunks_are_embedded(store, notes, embedder, either_size):
    store.ingest([notes], metadata={"team": "x"})
    assert found(store, "apricot")
    (notes / "a.txt").write_text("almond\n\napple", encoding="utf-8")
    embedder.seen.clear()
    result = store.ingest([notes])
    assert (result.updated, result.unchanged, result.embedded, embedder.seen) == (1, 1, 1, ["almond"])
    assert store.chunk_count(result.doc_ids[0]) == 2
    assert store.get("a.txt").metadata == {"team": "x"}
    for mode in MODES:
        assert {hit.text for hit in store.search("apricot avocado", 10, mode)} <= {
            "almond",
            "apple",
            "banana",
        }
        assert store.search("almond", 1, mode)[0].text == "almond"


def test_other_settings_cut_a_document_anew_and_then_stay(store, notes):
    store.ingest([notes])
    assert store.ingest([notes], strategy="fixed").updated == 2
    assert store.ingest([notes]).unchanged == 2
    assert store.get("a.txt").chunks == 1


def test_keyword_search_works_before_embedding_ends_and_embedding_resumes(
    store, notes, embedder, monkeypatch
):
    monkeypatch.setattr(embedding, "BATCH", 2)

    def interrupt(stage, done, total):
        if stage == "embedding" and done:
            assert found(store, "banana")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.ingest([notes], progress=interrupt)
    assert "2 of 4" in store.vector_warning()
    assert store.ingest([notes]).embedded == 2
    assert sorted(embedder.seen) == ["apple", "apricot", "avocado", "banana"]


def test_chunks_keep_their_headings(store, tmp_path):
    text = "# Guide\n\nIntro.\n\n## Install\n\nRun pip.\n\nThen wait.\n\n## Use\n\nAsk away.\n"
    store.ingest([write_files(tmp_path / "d", {"guide.md": text})])
    assert store.search("install", mode="keyword")[0].text == "## Install\n\nRun pip."
    assert store.search("wait", mode="keyword")[0].headings == ("Guide", "Install")
    assert store.search("ask", mode="keyword")[0].headings == ("Guide", "Use")
    assert store.get("Guide") == store.get("guide.md")


def test_the_same_text_however_it_was_saved(store, tmp_path):
    text = "Le café est très apprécié à Paris.\n\nDeuxième paragraphe, déjà.\n"
    files = {
        "plain.txt": text,
        "windows.txt": text.replace("\n", "\r\n").encode("cp1252"),
        "wide.txt": text.encode("utf-16"),
        "packed.txt.gz": gzip.compress(text.encode("utf-8-sig")),
    }
    result = store.ingest([write_files(tmp_path / "d", files)])
    assert [store.read(doc_id).text for doc_id in result.doc_ids] == [text] * 4


def test_a_large_file_is_never_held_whole(store, tmp_path):
    text = "a line of a log that goes on for a while\n" * 600_000
    folder = write_files(tmp_path / "d", {"big.log": text})
    tracemalloc.start()
    try:
        (doc_id,) = store.ingest([folder], embed=False, size=20_000).doc_ids
        assert store.ingest([folder], embed=False, size=20_000).unchanged == 1
        assert tracemalloc.get_traced_memory()[1] < len(text) / 2
    finally:
        tracemalloc.stop()
    assert store.read(doc_id).text == text


def test_a_damaged_file_is_named_and_stops_nothing(store, notes):
    write_files(notes, {"0.log.gz": gzip.compress(b"line\n" * 900_000)[:-20], "0.pdf": b"%PDF-1.4 torn"})
    result = store.ingest([notes])
    assert result.added == store.count() == 3
    assert sorted(entry.name for entry in result.unread) == ["0.log.gz", "0.pdf"]
    write_files(notes, {"c.txt": "cherry"})
    with pytest.raises(InputError, match=r"0\.pdf"):
        store.ingest([notes / "0.pdf", notes / "c.txt"])
    assert found(store, "cherry")
    with pytest.raises(InputError, match=r"0\.pdf"):
        store.ingest([notes], ReadOptions(include=("*.pdf",)))


def test_a_deleted_file_stays_until_pruned(store, notes, tmp_path):
    sibling = write_files(tmp_path / "notes2", {"c.txt": "cherry"})
    store.ingest([notes, sibling])
    (notes / "a.txt").unlink()
    (sibling / "c.txt").unlink()
    assert store.ingest([notes]).missing == [str(notes / "a.txt")] and store.count() == 3
    assert store.ingest([notes], prune=True).removed == 1
    assert [document.title for document in store.documents()] == ["b.txt", "c.txt"]


def test_a_store_inside_the_folder_does_not_ingest_itself(notes):
    with Store.open(notes / "rlm.db") as store:
        store.ingest([notes], embed=False)
        assert len(store.ingest([notes], embed=False).doc_ids) == 2
        with pytest.raises(StoreError, match="the store itself"):
            store.ingest([notes / "rlm.db"])


def test_an_id_names_one_document(store, notes):
    assert store.ingest([notes / "a.txt"], doc_id="fruit").doc_ids == ["fruit"]
    assert store.get(str(notes / "a.txt")).id == "fruit"
    with pytest.raises(StoreError, match="one file"):
        store.ingest([notes], doc_id="fruit")


def test_references_and_their_errors(store):
    store.add("a", "one", title="Same")
    store.add("b", "", title="Same")
    assert store.find("\0") is store.find("") is None
    for message, call in {
        "ids: a, b": lambda: store.find("Same"),
        "has 1": lambda: store.chunk("a", -1),
        "has 0": lambda: store.chunk("b", 0),
        "no document 'c'": lambda: store.remove("c"),
        "empty": lambda: store.add(" ", "text"),
        "Unicode": lambda: store.add("\ud800", "text"),
        "JSON": lambda: store.add("c", "text", metadata={"when": object()}),
        "negative": lambda: store.documents(-1),
    }.items():
        with pytest.raises(StoreError, match=message):
            call()


def test_an_rslm_database_is_a_source_and_not_a_store(store, tmp_path):
    old = tmp_path / "old #1.db"
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("CREATE TABLE chunks (id INTEGER, doc_id TEXT, idx INTEGER, text TEXT, embedding BLOB)")
        rows = [("x", 10, "third"), ("y", 0, "other"), ("x", 2, "second"), ("x", 0, "first")]
        db.executemany("INSERT INTO chunks (doc_id, idx, text) VALUES (?, ?, ?)", rows)
    before = old.read_bytes()
    with pytest.raises(StoreError, match="rlm ingest"):
        Store.open(old)
    assert store.ingest([old]).doc_ids == ["x", "y"]
    assert [store.chunk("x", index) for index in range(3)] == ["first", "second", "third"]
    assert found(store, "other", "vector", k=1) == ["y"]
    assert old.read_bytes() == before


def test_office_documents_keep_their_pages_and_tables(store, data_dir):
    result = store.ingest([data_dir / "documents"], ReadOptions(exclude=("LICENSE",)))
    assert result.added == 5 and not result.unread
    hits = store.search("word processor", 100, "keyword", doc_id=store.get("multi_page.pdf").id)
    assert {page for hit in hits for page in hit.pages} == {1, 2, 3, 4, 5}
    assert store.read(store.get("word_tables.docx").id).structure["tables"]
