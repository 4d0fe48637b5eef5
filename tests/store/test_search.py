import random
import subprocess
import sys

import pytest

from rlm_store import MemoryIndex, StoreError
from rlm_store.search import memory, scope
from tests.store.support import MODES, found


@pytest.fixture(params=["index", "filtered", "filtered index", "memory", "memory index"])
def ranked(request, store, monkeypatch):
    """Each way of ranking by keyword: gives the positions of the texts that a query finds."""
    if request.param.endswith(" index"):
        request.getfixturevalue("large")
        monkeypatch.setattr(memory, "FEW_CHUNKS", 0)

    def rank(texts, query):
        documents = [(str(position), text) for position, text in enumerate(texts)]
        if request.param.startswith("memory"):
            return [int(hit.doc_id) for hit in MemoryIndex(documents).search(query, 10)]
        for name, text in documents:
            store.add(name, text, embed=False)
        return list(map(int, found(store if request.param == "index" else store.filtered("1"), query)))

    return rank


def test_a_term_in_half_or_all_of_a_few_chunks_still_ranks(ranked):
    assert ranked([], "apple") == []
    assert ranked(["---"], "apple") == []
    assert ranked(["apple pie"], "apple") == [0]
    assert ranked(["pear tart", "apple pie"], "apple") == [1]
    assert ranked(["pear tart", "apple pie", "plum jam", "apple apple"], "apple") == [3, 1]


def test_the_analyser(ranked):
    cases = {
        "ticket ABC-123 is open": ["ABC-123", "abc-123", "+ABC -123", "text:ticket", '"ticket', "(ticket*"],
        "please don't panic": ["don't", "DON’T"],
        "\x1b[1;31mfatal\x1b[0m": ["fatal"],
        "ubuntu v20.04": ["v20.04"],
        "the dogs were running": ["runs", "dog"],
        "Crème brûlée in Łódź, Straße": ["creme", "BRULEE", "lodz", "strasse", "cre\u0300me"],
        "Søren’s œuvre": ["soren", "OEUVRE"],
        "naive ﬁnance": ["naïve", "finance"],
        "Ελληνικά и Русский": ["ΕΛΛΗΝΙΚΑ", "русский"],
        "def parseHeader(max_size): HTTPServer": [
            "header",
            "parse_header",
            "parseheader",
            "maxSize",
            "server",
        ],
        "我们在北京学习数据库,养猫": ["北京", "数据库", "猫"],
        "東京でPythonのデータ": ["東京", "python", "データ", "ﾃﾞｰﾀ"],
        "서울에서 만나요": ["서울"],
        "ฉันชอบกินข้าวผัด": ["ข้าว"],
        "हिन्दी भाषा": ["हिन्दी"],
        "to be or not to be": ["to be", "OR", "NOT"],
    }
    for position, queries in enumerate(cases.values()):
        for query in queries:
            assert ranked(list(cases), query) == [position], query
    for query in ["", " ", "?!", "\0", "\ud800", "北海", "x" * 5000]:
        assert ranked(list(cases), query) == []


def test_function_words_count_only_as_acronyms(ranked):
    texts = ["the WHO report", "what is the time", "a report"]
    assert ranked(texts, "what is the report") == [2, 0]
    assert ranked(texts, "WHO report") == [0, 2]


def test_any_query_is_plain_text(store):
    store.add("doc", "some text")
    chance = random.Random(3)
    for _ in range(300):
        query = "".join(chance.choices([*"\"'()[]{}:^~*\\/+-!<>=%\0 é日", "AND", "IN", "TO"], k=8))
        assert found(store, f"{query} text") == ["doc"]


def test_a_hit_knows_its_place(store):
    store.add("doc", "\ufeffcafé\r\n\r\nfirst\r\nneedle\r\n", title="Title", uri="urn:x")
    (hit,) = store.search("needle", mode="keyword")
    assert (hit.chunk_id, hit.title, hit.uri, hit.text) == ("doc#1", "Title", "urn:x", "first\nneedle")
    assert (hit.start, hit.end, hit.first_line, hit.last_line) == (7, 19, 3, 4)
    (unstored,) = MemoryIndex([("doc", store.read("doc").text)]).search("needle", 5)
    assert (unstored.chunk_id, unstored.start, unstored.last_line) == ("doc#1", 7, 4)


def test_hybrid_is_the_reciprocal_rank_fusion(store):
    for number, text in enumerate(["red fox", "red red hen", "foxes run far away", "blue whale"]):
        store.add(str(number), text)
    rankings = [found(store, "red fox", mode) for mode in ("keyword", "vector")]
    hits = store.search("red fox")
    assert len(hits) == 4 and hits == sorted(hits, key=lambda hit: -hit.score)
    for hit in hits:
        assert hit.score == pytest.approx(
            sum(1 / (61 + r.index(hit.doc_id)) for r in rankings if hit.doc_id in r)
        )


@pytest.mark.parametrize("mode", MODES)
def test_the_hits_that_exist_are_returned_after_deletes(store, either_size, mode):
    for number in range(30):
        store.add(f"d{number}", f"common word{number}")
    assert len(found(store, "common", mode)) == 10
    for number in range(3, 30):
        store.remove(f"d{number}")
    assert sorted(found(store, "common", mode, k=10**30)) == ["d0", "d1", "d2"]
    assert found(store, "common word1", mode, k=1) == ["d1"]
    assert found(store, "common", mode, doc_id="d2") == ["d2"]
    for number in range(3):
        store.remove(f"d{number}")
    assert found(store, "common", mode) == []


def test_chunks_with_the_same_text_are_all_found(store, either_size, embedder):
    store.add("a", "twin\n\nother")
    store.add("b", "twin", embed=False)
    view = store.filtered("id = 'b'")
    assert found(view, "else", "hybrid") == []
    embedder.seen.clear()
    assert store.embed() == 0 and embedder.seen == []
    assert found(view, "else", "hybrid") == ["b"]
    assert found(store, "twin", "vector", k=2) == ["a", "b"]


def test_without_vectors_hybrid_works_and_vector_search_says_why_not(store, embedder):
    store.add("a", "apple", embed=False)
    assert found(store, "apple", "hybrid") == ["a"] and embedder.seen == []
    assert "1 of 1" in store.vector_warning()
    with pytest.raises(StoreError, match="--embed-missing"):
        store.search("apple", mode="vector")
    store.embed()
    assert store.vector_warning() is None


def test_bad_searches_are_refused(store):
    with pytest.raises(StoreError, match="hybrid, keyword or vector"):
        store.search("x", mode="fuzzy")
    with pytest.raises(StoreError, match="negative"):
        store.search("x", -1)
    with pytest.raises(StoreError, match="Shorten"):
        store.search("x " * 20_000)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CHUNKS"])
def test_too_large_a_context_is_refused(monkeypatch, limit):
    monkeypatch.setattr(MemoryIndex, limit, 10)
    with pytest.raises(StoreError, match=r"ctx_grep.*rlm ingest"):
        MemoryIndex([("big", "word\n\n" * 20)])


def test_only_what_is_used_is_imported(tmp_path):
    script = f"""
import sys, rlm_store
heavy = {{"numpy", "tantivy", "onnxruntime", "faiss", "openai"}}
assert not heavy & set(sys.modules)
with rlm_store.Store.open({str(tmp_path / "kb.db")!r}) as store:
    store.add("a", "text", embed=False)
    assert store.search("text")
assert heavy & set(sys.modules) == {{"tantivy"}}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_local_model_works_after_the_graph_is_loaded(local_model):
    script = "import rlm_store.search.graph, rlm_store; rlm_store.LocalEmbedder().embed(['text'])"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_graph_finds_the_nearest_that_are_left_and_allowed(store, large, monkeypatch):
    for name, word, count in (("near", "cat cat", 200), ("gone", "cat cat cat", 100), ("far", "dog", 300)):
        store.add(name, "\n\n".join(f"{word} {name}{number}" for number in range(count)))
    assert found(store, "cat", "vector", k=1) == ["gone"]
    store.remove("gone")
    views = store, store.filtered("id = 'far'")
    by_graph = [[hit.text for hit in view.search("cat", 5, "vector")] for view in views]
    monkeypatch.setattr(scope, "FEW_VECTORS", 1000)
    assert by_graph == [[hit.text for hit in view.search("cat", 5, "vector")] for view in views]
