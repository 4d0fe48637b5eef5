import random

import pytest

from rlm_store import StoreError
from rlm_store.chunking import Chunker

PIECES = [
    "word",
    "é",
    "日本語",
    "🙂",
    " ",
    " ",
    "\n",
    "\n\n",
    "\n \t\n",
    ". ",
    "x" * 70,
    " " * 50,
    "\0",
    "\f",
    "。",
]


def chunks_of(store, text, **options):
    store.add("doc", text, embed=False, **options)
    return [store.chunk("doc", index) for index in range(store.chunk_count("doc"))]


def random_case(chance):
    size = chance.choice([8, 9, 20, 64, 300])
    options = {
        "strategy": chance.choice(["paragraph", "fixed", "line"]),
        "size": size,
        "overlap": chance.choice([0, chance.randrange(size * 9 // 10)]),
    }
    return "".join(chance.choices(PIECES, k=chance.randrange(120))), options


def test_each_strategy(store):
    text = "one\ntwo\n\n \n  three\n"
    assert chunks_of(store, text) == ["one\ntwo", "  three"]
    assert chunks_of(store, text, strategy="line") == ["one", "two", "  three"]
    assert chunks_of(store, "abcdefghijklmnopqrst", strategy="fixed", size=8, overlap=2) == [
        "abcdefgh",
        "ghijklmn",
        "mnopqrst",
    ]


def test_an_oversized_paragraph_is_cut_between_sentences(store):
    text = " ".join(f"This is sentence {number}." for number in range(300))
    chunks = chunks_of(store, text, size=500)
    assert " ".join(chunks) == text
    assert all(chunk.endswith(".") and 100 < len(chunk) <= 500 for chunk in chunks)


def test_chunks_fit_cover_the_text_and_know_their_place_however_it_arrives():
    chance = random.Random(1)
    for _ in range(1500):
        text, options = random_case(chance)
        data, chunker = text.encode(), Chunker(**options)
        *chunks, _ = whole = [chunk for _, chunk in chunker.split([data])]
        uncovered = bytearray(data)
        for start, end, first_line, last_line, content in chunks:
            assert data[start:end] == content.encode() and content.strip(" \n\t\f")
            assert end - start <= chunker.size
            assert first_line == 1 + data[:start].count(b"\n")
            assert last_line == 1 + data[: end - 1].count(b"\n")
            uncovered[start:end] = b" " * (end - start)
        assert not uncovered.strip()
        step = chance.randrange(1, 90)
        blocks = [data[at : at + step] for at in range(0, len(data), step)]
        assert [chunk for _, chunk in chunker.split(blocks)] == whole


def test_a_document_reads_back_exactly(store):
    chance = random.Random(2)
    for _ in range(400):
        text, options = random_case(chance)
        store.add("doc", text, embed=False, **options)
        assert store.read("doc").text == text
        assert store.get("doc").bytes == len(text.encode())


@pytest.mark.parametrize(
    "options", [{"strategy": "words"}, {"size": 0}, {"size": 100, "overlap": 100}, {"overlap": -1}]
)
def test_bad_settings_are_refused(store, options):
    with pytest.raises(StoreError, match=list(options)[-1]):
        store.add("doc", "text", **options)
