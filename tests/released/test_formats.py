"""What a released version wrote must open in every later one. Add files here; never change them."""

import sqlite3
from contextlib import closing
from pathlib import Path

from rlm_core import Rlm
from rlm_core.trace import Trace
from rlm_providers import ReplayProvider
from rlm_store import Store

HERE = Path(__file__).parent


class CountsOfA:
    name = "two"

    def embed(self, texts):
        return [[text.count("a"), 1] for text in texts]


def test_a_trace_of_format_1_is_read_and_replayed():
    trace = Trace.read(HERE / "trace-1.jsonl")
    assert (len(trace.calls), len(trace.children), trace.ended.citations[0].place) == (3, 1, "shop.log:75")
    log = 'x ERROR cart reason="full"\n'
    answer = Rlm(ReplayProvider(HERE / "trace-1.jsonl")).run(trace.started.question, log).answer
    assert answer.startswith("cart failed most (1 errors)")


def test_a_store_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "kb.db")) as db:
        db.executescript((HERE / "store-1.sql").read_text(encoding="utf-8"))
    with Store.open(tmp_path / "kb.db", create=False, embedder=CountsOfA()) as store:
        assert store.read("pets").text == "Cats sleep all day.\n\nDogs need walks.\n"
        assert store.get("kb://pets").metadata == {"year": 2027}
        assert store.search("dog", 1, "keyword")[0].text == "Dogs need walks."
        assert store.search("aaa", 1, "vector")[0].text == "Cats sleep all day."
