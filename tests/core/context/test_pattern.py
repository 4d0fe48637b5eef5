"""The regex dialect refuses bad and hostile patterns with a PatternError, and nothing else."""

import random
from contextlib import suppress

import pytest

from rlm_core.context import Context, ContextError, sifting
from rlm_core.lang.runtime.pattern import PatternError, compile_pattern


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("f(x", "missing \\).*backslash"),
        ("*.log", "nothing to repeat"),
        (r"\L<list>", "invalid regex"),
        ("((a{1000}){1000}){1000}", "repeats too much"),
        ("(" * 30 + "a" + ")+" * 30, "repeats too much"),
        ("(?fi)[a-\uffff]{10000}", "repeats too much"),
        ("(?fi)" + r"[\w\d]" * 3000, "repeats too much"),
        ("(" * 3000 + ")" * 3000, "nested too deeply"),
        ("a" * 100_000, "characters"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(pattern, message):
    with pytest.raises(PatternError, match=message):
        compile_pattern(pattern)


def test_everyday_patterns_compile():
    assert compile_pattern(r"(?:\d{1,3}\.){3}\d{1,3}").fullmatch("10.0.0.1")
    assert compile_pattern(r"^\w+ .{2000,}").match("हिन्दी " + "x" * 2000)
    assert compile_pattern("|".join(f"id{number}x" for number in range(2000))).search("id1999x")


def test_fuzzed_patterns_give_a_result_or_a_pattern_error(monkeypatch):
    monkeypatch.setattr(sifting, "MIN_BYTES", 0)
    rng = random.Random(1)
    tokens = [
        *"()[]{}|*+?^$\\.-,:<>=!#&PNpaiRx019é\ud800",
        "(?",
        "(?P<n>",
        "{e<=1}",
        "(*SKIP)",
        "(?(1)",
        r"\K",
    ]
    lines = ["a1 (x)", "é, P<"]
    context, compiled = Context.from_text("\n".join(lines)), 0
    for _ in range(2000):
        pattern = "".join(rng.choices(tokens, k=rng.randint(1, 7)))
        with suppress(PatternError, ContextError):
            expected = sum(bool(compile_pattern(pattern).search(line)) for line in lines)
            assert context.count(pattern, seconds=30) == expected, pattern
            compiled += 1
    assert compiled > 300
