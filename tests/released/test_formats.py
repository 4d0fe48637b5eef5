"""What a released version wrote must open in every later one. Add files here; never change them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rlm_cli.views.page import render_page
from rlm_core import Rlm
from rlm_core.trace import Trace
from rlm_core.trace.outline import Outline
from rlm_providers import ReplayProvider, ScriptedProvider
from rlm_store import Store
from tests.support import ROOT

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


def test_a_trace_of_format_1_is_shown_and_resumed(tmp_path):
    path = tmp_path / "run.jsonl"
    lines = (HERE / "trace-1.jsonl").read_bytes().splitlines(keepends=True)
    whole = Outline.read(HERE / "trace-1.jsonl")
    assert whole.usage == whole.ended.usage
    assert "payments failed most" in render_page(whole)
    path.write_bytes(b"".join(lines[:-3]))
    result = Rlm(ScriptedProvider([])).resume(path, ROOT / "examples" / "shop.log")
    assert (result.answer, result.usage.calls) == (whole.ended.answer, 3)
    assert Trace.read(path).usage == result.usage


def test_a_trace_of_format_2_is_read_resumed_and_replayed(tmp_path):
    def owner(host: str) -> str:
        return "another team"

    path = shutil.copy(HERE / "trace-2.jsonl", tmp_path)
    trace, answer = Outline.read(path), "yes,no,yes; web1 db1; storage; capacity"
    assert (trace.ended.answer, trace.usage.uncertain_calls, len(trace.judged)) == (answer, 1, 3)
    assert trace.usage == trace.ended.usage
    assert answer in render_page(trace)
    replayed = Rlm(ReplayProvider(path), tools=[owner]).run(
        trace.started.question, trace.started.inputs["context"]
    )
    assert replayed.answer == answer.replace("storage", "another team")
    assert Rlm(ScriptedProvider([]), tools=[owner]).resume(path).answer == answer


def restored(sample, folder):
    with closing(sqlite3.connect(folder / "kb.db")) as db:
        db.executescript((HERE / sample).read_text(encoding="utf-8"))
    return Store.open(folder / "kb.db", create=False, embedder=CountsOfA())


@pytest.mark.parametrize("sample", ["store-1.sql", "store-2.sql"])
def test_a_store_opens_whole_and_keeps_its_cut(tmp_path, sample):
    with restored(sample, tmp_path) as store:
        text = store.read("pets").text
        assert text == "Cats sleep all day.\n\nDogs need walks.\n"
        assert store.get("kb://pets").metadata == {"year": 2027}
        assert store.search("dog", 1, "keyword")[0].text == "Dogs need walks."
        assert store.search("aaa", 1, "vector")[0].text == "Cats sleep all day."
        for doc_id in ("pets", "new"):
            store.add(doc_id, "word " * 300)
        assert (store.chunk_count("pets"), store.chunk_count("new")) == (2, 1)


def test_a_store_of_format_2_knows_what_its_documents_lack(tmp_path):
    with restored("store-2.sql", tmp_path) as store:
        (unread,) = store.omissions([store.get("cut.log.gz").id]).unread
    assert (unread.name, unread.reason) == ("cut.log.gz", "partly read")
