"""grep, count, extract and find equal a plain line-by-line reference, on every scanning path."""

import os
import random
import re

import pytest
import regex

from rlm_core.context import Context, ContextError, building, searching, sifting
from rlm_store.sources import content
from tests.core.context.results import extract, find

ROUNDS = int(os.environ.get("PROPERTY_ROUNDS", "1"))
AMPLE = {"seconds": 30, "max_bytes": 1 << 28}

ASCII = [*"aabbcABkKsSiI019_ ,.-\t\x0b\x1c\x7f", "ab", "abc", "  ", "sk", "a1"]
UNICODE = [*"éÉßẞİıſ\u212aσςΣ٣कि中😀\u00a0\u2028\u0085\u0301"]
ATOMS = [
    *"aabbcABksSiI01_ ,-éßİıſσ中😀", "ab", "abc", ".", ".", r"\.", r"\d", r"\D", r"\w", r"\W", r"\s", r"\S",
    r"[^\n]", r"\r", r"\t", r"\h", r"\X", r"\p{L}", r"\p{Lu}", r"\P{Ll}", r"\p{Han}", r"\x41", r"\u212a",
    "[ab]", "[^a]", "[^,]", "[a-c]", "[A-Z]", "[^a-z]", r"[\w-]", r"[^\W\d]", r"[^\s,]", r"[\s\S]",
    "[[:alpha:]]", "[[:upper:]]", "[[:punct:]]", "[à-ÿ]", "[é中]", "[^é]", "[k-\u0131]",
]  # fmt: skip
ANCHORS = ["^", "$", "^", "$", r"\b", r"\b", r"\B", r"\A", r"\Z", r"\m", r"\M", r"\G"]
REPEATS = [
    "*",
    "+",
    "?",
    "*?",
    "+?",
    "??",
    "*+",
    "++",
    "{2}",
    "{,3}",
    "{1,2}",
    "{2,}",
    "{0}",
    "{3,50}",
    "{45}",
]
GROUPS = ["(", "(", "(", "(?:", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i:", "(?-i:", "(?a:", "(?|"]
FLAGS = (
    [""] * 12 + ["(?i)"] * 5 + ["(?m)", "(?s)", "(?x)", "(?a)", "(?ia)", "(?fi)", "(?V1i)", "(?w)", "(?r)"]
)


def random_sequence(rng, depth):
    parts = []
    for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 2, 3, 3, 4])):
        roll = rng.random()
        if roll < 0.17:
            parts.append(rng.choice(ANCHORS))
            continue
        if roll < 0.37 and depth:
            choices = [random_sequence(rng, depth - 1) for _ in range(rng.choice([1, 1, 2, 3]))]
            parts.append(rng.choice(GROUPS) + "|".join(choices) + ")")
        else:
            parts.append(r"\1" if roll > 0.98 else rng.choice(ATOMS))
        if rng.random() < 0.3:
            parts.append(rng.choice(REPEATS))
    return "".join(parts)


def random_patterns(rng, count):
    while count:
        choices = [random_sequence(rng, 2) for _ in range(rng.choice([1, 1, 1, 2]))]
        try:
            yield regex.compile(rng.choice(FLAGS) + "|".join(choices))
        except (regex.error, ValueError):
            continue
        count -= 1


def random_text(rng):
    ends = rng.choice([["\n"], ["\r\n"], ["\r\n"], ["\n", "\r\n"], ["\n", "\r\n", "\r"]])
    text = ""
    for _ in range(rng.randrange(1, 5)):
        alphabet = rng.choice([ASCII, ASCII + UNICODE])
        for _ in range(rng.randrange(30)):
            text += "".join(rng.choices(alphabet, k=rng.choice([0, 1, 2, 3, 5, 8, 13]))) + rng.choice(ends)
    text += rng.choice(["", "a" * 50 + "\n", "".join(rng.choices(ASCII, k=250)) + "\n"])
    return rng.choice(["", "\ufeff"]) + text + rng.choice(["", "ab", "é"])


def reference_lines(text):
    lines = re.split("\r*\n" if "\n" in text else "\r", text.removeprefix("\ufeff"))
    return lines if lines[-1] else lines[:-1]


def reference(texts, pattern, timeout=None):
    hits, values, offset = [], [], 0
    for name, text in texts.items():
        for number, line in enumerate(reference_lines(text), 1):
            if pattern.search(line, timeout=timeout):
                hits.append((name, number, offset, line, None))
            for match in pattern.finditer(line, timeout=timeout):
                groups = list(match.groups(""))
                values.append(groups if len(groups) > 1 else groups[0] if groups else match[0])
            offset += len(line.encode()) + 1
    return hits, values


def assert_finds(context, pattern, hits, values, path=None):
    several = len(context.files) > 1
    shown = [f"{name}:{number}:{line}" if several else line for name, number, _, line, _ in hits]
    assert context.count(pattern, path, seconds=30) == len(hits), pattern
    assert context.grep(pattern, path, **AMPLE) == "\n".join(shown), pattern
    assert extract(context, pattern, path) == values, pattern
    assert find(context, pattern, 7, path) == hits[:7], pattern


@pytest.mark.parametrize("seed", range(24 * ROUNDS))
def test_generated_patterns_and_texts(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    block_bytes = rng.choice([16, 64, 200, 1 << 20])
    monkeypatch.setattr(content, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(building, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(building, "LARGE_BYTES", rng.choice([1, 1 << 20]))
    monkeypatch.setattr(searching, "BULK_BYTES", rng.choice([10, 1000]))
    monkeypatch.setattr(sifting, "MIN_BYTES", 0 if seed % 8 else 1 << 20)
    texts = {f"{index}.log": random_text(rng) for index in range(rng.choice([1, 1, 3]))}
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    with Context.open([tmp_path / name for name in texts]) as context:
        for pattern in random_patterns(rng, 30):
            try:
                expected = reference(texts, pattern, timeout=0.02)
            except (TimeoutError, MemoryError):
                continue  # a catastrophic pattern has no reference result
            assert_finds(context, pattern.pattern, *expected)
            chosen = tuple(rng.sample(list(texts), rng.randint(1, len(texts))))
            hits = [hit for hit in expected[0] if hit[0] in chosen]
            _, values = reference({name: texts[name] for name in sorted(chosen)}, pattern)
            assert_finds(context, pattern.pattern, hits, values, chosen)


@pytest.mark.parametrize(
    "pattern",
    [
        "b{,3}c", r"^\w+$", "(?i)istanbul", "(?i)İ", r"\Aab", r"needle\s+next", "needle$", "^$",
        r"\bneedle\b", r"(\d+) (\w+)?", r"(?<=x)needle", "^[^,]*,$",
    ],
)  # fmt: skip
def test_where_dialects_differ_at_full_size(pattern, tmp_path):
    special = "bbc\r\nहिन्दी\r\nİstanbul\r\nab needle\r\nnext,\r\n\r\n"
    text = (
        special + f"{'-' * 400} 7 filler\r\n" * 5000 + "x" * 2_500_000 + "needle\r\n" + special + "12 needle"
    )
    (tmp_path / "big.log").write_bytes(text.encode())
    with Context.open([tmp_path]) as context:
        assert_finds(context, pattern, *reference({"big.log": text}, regex.compile(pattern)))


@pytest.mark.parametrize(
    ("pattern", "ending"), [("^$", "\n\n"), (r"^\s*$", "\n\n"), (r"A++ab[a-z]\w|\h$", "  \n")]
)
def test_a_match_at_the_very_end_of_a_block_is_found(pattern, ending, monkeypatch):
    monkeypatch.setattr(sifting, "MIN_BYTES", 0)
    for length in range(1, 200):
        assert Context.from_text("-" * length + ending).count(pattern, seconds=30) == 1


@pytest.mark.parametrize(
    "pattern",
    [
        "(?>a+)ab", "(?>a|ab)c", "a++ab", "^a{41,}b", "^a{1,41}b", "a(?!b)", "(?<!a)b", r"(a|b)c\1", r"a\Bb",
        r"é\b", "(?i)k", "(?i)I", "(?i)i", "^[^a]b", "a$b", r"\mb",
    ],
)  # fmt: skip
@pytest.mark.parametrize("other", ["", "İ\nı\néa\n\u212a\nééb\n"], ids=["ascii", "unicode"])
def test_the_prefilter_never_decides_what_it_can_only_approximate(pattern, other, monkeypatch):
    monkeypatch.setattr(sifting, "MIN_BYTES", 0)
    text = f"aab\nabc\nac\nacb\naca\nb\na b\n{'a' * 40}b\n{'a' * 42}b\n{other}"
    assert_finds(Context.from_text(text), pattern, *reference({"context": text}, regex.compile(pattern)))


@pytest.mark.parametrize("least_bytes", [0, 1 << 20])
def test_a_carriage_return_inside_a_line_is_a_character_like_any_other(least_bytes, monkeypatch):
    monkeypatch.setattr(sifting, "MIN_BYTES", least_bytes)
    context = Context.from_text("10%\r99% done\nnext\n")
    assert [context.count(pattern, seconds=30) for pattern in ("%.99", "", "%$")] == [1, 2, 0]
    assert extract(context, "0(.*) d") == ["%\r99%"]
    assert find(context, "next", 1) == [("context", 2, 13, "next", None)]


@pytest.mark.parametrize("pattern", [r"days.\nend", "a\nb", r"a[\r\n]+b", r"a(\r?\n)b", r"a\x0ab", r"a\Rb"])
def test_a_pattern_that_spans_lines_is_refused(pattern):
    with pytest.raises(ContextError, match="one line at a time"):
        Context.from_text("a\nb").count(pattern, seconds=30)


@pytest.mark.parametrize("pattern", [r"a[^\n]*", r"a[^\r\n]+", r"a\\n", "(?x) a \n . n"])
def test_a_pattern_may_stop_at_a_line_end(pattern):
    assert Context.from_text("a\\n\nb").count(pattern, seconds=30) == 1


def test_dense_matches_are_all_extracted_in_order(tmp_path):
    lines = [
        f"{'Failed' if n % 3 else 'Accepted'} password from 10.0.{n}{' é' * (n == 90_000)}"
        for n in range(150_000)
    ]
    (tmp_path / "auth.log").write_bytes("\r\n".join(lines).encode())
    with Context.open([tmp_path]) as context:
        found = extract(context, r"Failed password\s+from (\S+)")
    assert found == [f"10.0.{n}" for n in range(150_000) if n % 3]
