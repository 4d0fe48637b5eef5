"""Slices, lines, pieces, files and quotations."""

import random
import re
import subprocess
import sys

import pytest

from rlm_core.context import Context, ContextError, TooMuchText, building, storage
from rlm_core.context.spans import merged
from rlm_store.sources import Document, InputError, content, find_sources
from tests.core.context.results import extract, find, lines_in

ROOM = {"max_bytes": 1 << 28}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 32)
    monkeypatch.setattr(building, "BLOCK_BYTES", 32)
    monkeypatch.setattr(building, "MAX_OPEN_FILES", 2)
    monkeypatch.setattr(storage, "MEMORY_BYTES", 100)


def of(**texts):
    return Context.from_documents((name, Document(text, name)) for name, text in texts.items())


@pytest.mark.parametrize("seed", range(60))
def test_every_way_of_reading_agrees_with_the_clean_text(seed, tmp_path, small_blocks):
    rng = random.Random(seed)
    texts = {}
    for name in "abcde"[: rng.randint(1, 5)]:
        alphabet = rng.choice(["ab \n", "aé中😀 \n", "a" * 60 + "é\n"])
        texts[name] = "".join(rng.choices(alphabet, k=rng.choice([0, 1, 10, 300])))
        saved = texts[name].replace("\n", rng.choice(["\n", "\r\n", "\r"]))
        (tmp_path / name).write_bytes(saved.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    *firsts, last = texts.values()
    whole = "".join(text + "\n" * (text[-1:] not in "\n") for text in firsts) + last
    data, lines = whole.encode(), whole.splitlines()
    boundaries = [at for at in range(len(data) + 1) if at == len(data) or data[at] & 0xC0 != 0x80]
    inputs = rng.choice([[tmp_path], [tmp_path / name for name in texts]])
    with Context.open(inputs) as context:
        assert context.size == len(data)
        assert [(file.path, file.bytes, file.lines) for file in context.files] == [
            (name, len(text.encode()), len(text.splitlines())) for name, text in texts.items()
        ]
        assert dict(context.documents()) == texts
        assert [line for batch in context.line_batches() for line in batch] == lines
        for _ in range(20):
            start, end = (rng.randint(-5, len(data) + 5) for _ in range(2))
            low, high = (next((at for at in boundaries if at >= edge), len(data)) for edge in (start, end))
            assert context.slice(start, end, **ROOM) == data[low:high].decode()
            first, final = rng.randint(1, len(lines) + 2), rng.randint(1, len(lines) + 2)
            name = rng.choice(list(texts))
            wanted = texts[name].splitlines(keepends=True)[first - 1 : final]
            assert lines_in(context, name, first, final) == "".join(wanted).splitlines()
            span = context.span(name, first, final)
            assert data[span.start : span.stop].decode().splitlines() == "".join(wanted).splitlines()
            assert b"".join(context.text_blocks(name)) == texts[name].encode()
            assert context.peek(name, start, 9) == texts[name].encode()[max(start, 0) : max(start + 9, 0)]
            assert context.read(name, **ROOM) == texts[name]
            assert context.read(name, 2, final, **ROOM) == "\n".join(texts[name].splitlines()[1:final])
        for size in (1, 5, 40, 10_000):
            pieces = list(context.split(size))
            assert "".join(pieces) == whole
            assert all(len(piece.encode()) <= size or len(piece) == 1 for piece in pieces)
            assert all(piece.endswith("\n") or "\n" not in piece for piece in pieces[:-1])


@pytest.mark.parametrize("seed", range(150))
def test_a_file_that_is_measured_in_place_has_the_text_that_its_source_gives(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(building, "LARGE_BYTES", 1)
    monkeypatch.setattr(building, "BLOCK_BYTES", rng.choice([16, 64, 1000]))
    ends = rng.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    words = [b"", b"a", b"some words", *rng.choice([[], ["é中".encode()]])]
    parts = [rng.choice(words) + rng.choice(ends) for _ in range(rng.choice([1, 30, 300]))]
    oddities = [b"", b"", b"", b"\r", b"a\rb", b"\x1b[31m", b"\0", b"caf\xe9 ", b"x" * 99, b"\xef\xbb\xbf"]
    parts.insert(rng.choice([0, len(parts) // 2, len(parts)]), rng.choice(oddities))
    (path := tmp_path / "app.log").write_bytes(b"".join(parts))
    expected = b"".join(find_sources([path]).sources[0].blocks())
    with Context.open([path]) as context:
        assert b"".join(context.text_blocks("app.log")) == expected
        lines = expected.count(b"\n") + (not expected.endswith(b"\n"))
        assert (context.size, context.files[0].lines) == (len(expected), lines)
        assert context.count("中", seconds=30) == expected.count("中".encode())


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("a.py", "a.py"), ("./a.py", "a.py"), ("*.py", "a.py src/a.py src/deep/b.py"),
        ("src/*.py", "src/a.py"),
        ("src/**/*.py", "src/a.py src/deep/b.py"), ("deep", "src/deep/b.py"), ("src/deep/", "src/deep/b.py"),
        ("b.py", "src/deep/b.py"), ("[id].js", "[id].js"), (("*.js", "a.py"), "a.py [id].js i.js"),
    ],
)  # fmt: skip
def test_a_path_or_a_glob_chooses_files(glob, expected):
    context = of(**dict.fromkeys(["a.py", "src/a.py", "src/deep/b.py", "[id].js", "i.js"], "x"))
    assert [file.path for file in context.select(glob)] == expected.split()


def test_the_tables_of_a_document_are_kept():
    tables = [{"caption": "", "page": 1, "rows": [["a"], ["1"]]}]
    context = Context.from_documents([("r.pdf", Document("a 1", "r", structure={"tables": tables}))])
    assert context.document_tables("r.pdf") == tables


def test_text_is_cleaned():
    context = Context.from_text("\ufeffa\r\nb\rc\ud800")
    assert context.slice(0, 99, **ROOM) == "a\nb\rc\ufffd"


def test_an_empty_context():
    context = Context.from_text("")
    assert (context.size, context.count("", seconds=1), list(context.split(5))) == (0, 0, [])
    assert lines_in(context, "context", 1, 5) == []


def test_mistakes_are_explained():
    context = of(**{"src/parser.py": "x", "src/lexer.py": "y"})
    for path in ("parser.py", "src/parsre.py", "SRC/Parser.py"):
        with pytest.raises(ContextError, match=r"did you mean `src/parser\.py`"):
            context.read(path, **ROOM)
    with pytest.raises(ContextError, match="ctx_files"):
        context.read("/etc/hosts", **ROOM)
    with pytest.raises(ContextError, match="from 1 to 1"):
        lines_in(context, "src/lexer.py", -3, -1)
    with pytest.raises(ContextError, match="at least 1"):
        context.split(0)


@pytest.mark.parametrize(
    "call",
    [
        lambda context, **room: context.slice(0, 10**9, **room),
        lambda context, **room: context.read("context", **room),
        lambda context, **room: lines_in(context, "context", 1, 2000, **room),
        lambda context, **room: context.grep("a", seconds=30, **room),
        lambda context, **room: find(context, "a", 10**9, **room),
        lambda context, **room: extract(context, "", seconds=30, **room),
        lambda context, **room: extract(context, "()" * 2000, seconds=30, **room),
        lambda context, **room: extract(context, "(?=(.*))", seconds=30, **room),
    ],
)
def test_results_are_bounded(call):
    with pytest.raises(TooMuchText):
        call(Context.from_text("a\n" * 2000 + "a" * 400_000), max_bytes=100_000)


@pytest.mark.parametrize("padding", [0, 100_000])
def test_a_catastrophic_pattern_times_out(padding):
    context = Context.from_text("filler\n" * padding + ("a" * 60 + "!\n") * 100)
    with pytest.raises(TimeoutError):
        context.count(r"^(a|aa)+\1$", seconds=0.1)
    with pytest.raises(TimeoutError):
        extract(context, r"(a|aa)+(?!a|!)", seconds=0.1, **ROOM)
    assert context.count("!", seconds=30) == 100


def test_only_reading_counts_as_read():
    context = Context.from_text("line\n" * 2000)
    context.peek("context", 0, 100)
    assert context.bytes_read == 0
    context.slice(0, 10, **ROOM)
    context.count("x", seconds=30)
    assert context.bytes_read == 10 + 10_000


def test_a_quote_is_found_whatever_its_white_space(small_blocks):
    text = "one\n" * 20 + "It was a\n   dreary\u00a0night of\n\nNovember, 中文\n字. a b\nab\n"
    context = of(first="nothing here", second=text)
    (found,) = context.locate("a dreary night\tof November,", seconds=30)
    assert (found.file, found.line, found.page) == ("second", 21, None)
    assert context.slice(found.offset, found.offset + 4, **ROOM) == "a\n  "
    assert context.locate("中文字", seconds=30)[0].line == 24
    assert context.locate("ab", seconds=30)[0].line == 26
    for absent in ("a dreary day", "it was a", "here one", " \n"):
        assert context.locate(absent, seconds=30) == []


@pytest.mark.parametrize("seed", range(40))
def test_every_line_on_which_a_quote_starts_is_found(seed, small_blocks):
    rng = random.Random(seed)
    texts = {name: "".join(rng.choices(["a ", "b ", "a\n", "b\n"], k=80)) for name in "xyz"}
    context, words = of(**texts), rng.choices("ab", k=rng.randint(1, 5))
    starts = [
        (name, text.count("\n", 0, match.start()) + 1, context.file(name).offset + match.start())
        for name, text in texts.items()
        for match in re.finditer("(?=" + r"\s+".join(words) + ")", text)
    ]
    within = merged(context.span(rng.choice("xyz"), line, line + 2) for line in rng.sample(range(1, 40), 9))
    for path, spans in ((None, None), ("y", None), (None, within), ("y", within)):
        expected = [
            (name, line)
            for name, line, offset in starts
            if path in (None, name) and (spans is None or any(offset in span for span in spans))
        ]
        found = context.locate(" ".join(words), path, within=spans, seconds=30)
        assert [place[:2] for place in found] == list(dict.fromkeys(expected))


def test_a_quote_does_not_run_from_one_file_into_the_next():
    assert of(a="the end", b="a start\nand more").locate("end a start", seconds=30) == []


def test_spans_are_merged():
    assert merged([range(5, 7), range(9), range(9, 10), range(12, 12), range(11, 13)]) == [
        range(10),
        range(11, 13),
    ]


def test_a_glob_that_could_take_very_long_is_refused():
    with pytest.raises(ContextError, match="too complex"):
        of(**{"a" * 20: "x"}).select("*a" * 9 + "b")


def test_work_stops_when_its_time_is_up():
    context = Context.from_text("a line\n")
    with pytest.raises(TimeoutError):
        context.locate("absent", seconds=0)


def test_many_small_overlapping_matches_are_bounded_together():
    with pytest.raises(TooMuchText):
        extract(Context.from_text("ébc\n" * 2000), "(?=(.+))", max_bytes=100_000)


def test_a_quote_has_its_page():
    report = Document("é first\nsecond\n", "report", pages=((0, 1), (9, 3)))
    context = Context.from_documents([("notes", Document("notes", "notes")), ("report.pdf", report)])
    assert [context.locate(quote, seconds=30)[0].page for quote in ("first", "second")] == [1, 3]


def test_a_folder_outlives_its_bad_files(tmp_path, small_blocks):
    (tmp_path / "a.txt").write_bytes(b"first")
    (tmp_path / "b.txt.gz").write_bytes(b"\x1f\x8b\x08")
    (tmp_path / "c.bin").write_bytes(b"\x7fELF\0\0\0\1\xff\xfe" * 9)
    (tmp_path / "d.html").write_bytes(b"<p>{{ last }}</p>\n")
    with Context.open([tmp_path]) as context:
        assert context.slice(0, 99, **ROOM) == "first\n<p>{{ last }}</p>\n"
        assert [file.name for file in context.found.unread] == ["b.txt.gz"]
        assert [file.name for file in context.found.skipped] == ["c.bin"]
    with pytest.raises(InputError, match=r"b\.txt\.gz"):
        Context.open([tmp_path / "b.txt.gz"])


def test_a_small_context_loads_no_heavy_library():
    program = (
        "import sys; from rlm_core.context import Context; Context.from_text('ab').count('a', seconds=9);"
        "print({'hyperscan', 'chardet', 'httpx2', 'pathspec', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], encoding="utf-8") == "set()\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_one_line_beyond_ascii_in_a_large_file_is_searched_as_unicode(tmp_path, line_end):
    filler = f"plain line{line_end}" * 300_000
    (tmp_path / "big.log").write_bytes(f"{filler}café{line_end}{filler}".encode())
    with Context.open([tmp_path / "big.log"]) as context:
        assert context.count(r"^caf\w$", seconds=60) == 1
        assert context.files[0].lines == 600_001
