"""No argument makes a built-in crash, give a foreign value, or get past the limits."""

import random
import re
from contextlib import suppress
from copy import copy
from functools import cache
from types import SimpleNamespace

import pytest

from rlm_core.lang import STANDARD, Effect, Fault, Library, Sandbox, Trait
from rlm_core.lang.errors import ScriptFailure
from rlm_core.lang.runtime.declare import TYPES
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.values import MAX_INT, MIN_INT, Char, Closure

AWKWARD = {
    "()": ["()"],
    "bool": ["true"],
    "int": ["0", "1", "-1", "2", "37", "1114112", "4000000000", "i64::MAX", "i64::MIN"],
    "float": ["0.0", "-0.5", "1e308", "-1e308", "5e-324", "0.0 / 0.0", "1.0 / 0.0", "-1.0 / 0.0"],
    "char": ["'a'", "'ß'", "'\\x00'"],
    "string": [
        '""', '" "', '"a"', '"é,😀\\n"', '"("', '"%"', '"%Y%Y"', '"{:9}"', '"$1"', '"-1"', '"\\x00"',
        '"10:61"',
    ],
    "range": ["0..0", "-3..2", "5..1", "range(9, 0, -2)", "0..i64::MAX", "i64::MIN..i64::MAX"],
    "array": [
        "[]", "[()]", "[2, 1]", '["b", "a"]', '[1, "a", true]', "[[1, 2], [1]]", '[["k", 1]]', "[#{a: 1}]",
        "[|x| x]", "[1e308, 1e308, -1.0 / 0.0]", "[0.0 / 0.0, 1]", "[i64::MAX, i64::MAX]", "0..3",
    ],
    "map": ["#{}", "#{a: 1, b: ()}", "#{a: [1], b: 0.5}"],
    "fn": ["|| 1", "|x| x", "|x| true", "|x| ()", "|a, b| a", "|a, b| true", "|a, b, c| c"],
}  # fmt: skip
AWKWARD["number"] = AWKWARD["int"] + AWKWARD["float"]
# An endless range is left to the tests of limits, as each would take the whole time limit.
AWKWARD["any"] = [value for values in AWKWARD.values() for value in values if "..i64" not in value]
EXACT = {
    name: [kind for kind, conversion in kinds.items() if not conversion] for name, kinds in TYPES.items()
}
PURE = [builtin for builtin in STANDARD if builtin.effect is Effect.PURE]


def is_script_value(value):
    if type(value) is list:
        return all(map(is_script_value, value))
    if type(value) is dict:
        return all(type(key) is str and is_script_value(item) for key, item in value.items())
    if type(value) is int:
        return MIN_INT <= value <= MAX_INT
    return value is None or type(value) in (bool, float, str, Char)


@pytest.mark.parametrize("builtin", PURE, ids=lambda builtin: builtin.signature)
def test_awkward_arguments_give_a_value_or_a_script_error(builtin):
    rng = random.Random(builtin.signature)
    sandbox = Sandbox(code_timeout=0.2)
    counts = [count for count in range(5) if builtin.parameters_for(count) is not None]

    def arguments():
        parameters = builtin.parameters_for(rng.choice(counts))
        return ", ".join(rng.choice(AWKWARD[rng.choice(each.types)]) for each in parameters)

    for call in {f"{builtin.name}({arguments()})" for _ in range(12)}:
        outcome = sandbox.run(f"final_answer({call})")
        assert outcome.error or is_script_value(outcome.answer_value), call


@pytest.mark.parametrize("builtin", PURE, ids=lambda builtin: builtin.signature)
def test_the_result_has_a_type_of_the_signature(builtin):
    """The compiler leaves out tests on the strength of it."""
    rng = random.Random(builtin.signature)
    promised = {kind for name in builtin.gives or ["()"] for kind in EXACT[name]}
    for count in (count for count in range(5) if builtin.parameters_for(count) is not None):
        for _ in range(60):
            arguments = [
                rng.choice(samples(rng.choice(each.types))) for each in builtin.parameters_for(count)
            ]
            with suppress(ScriptFailure, OverflowError):
                result = Overloads([builtin], count)(*map(copy, arguments))
                assert type(result[1] if Trait.CHANGES in builtin.traits else result) in promised, arguments


@cache
def samples(name):
    """Values that need no limit to stop a built-in, as the script holds them."""
    held = []
    library = Library()
    library.function("keep(value: any)", "", effect=Effect.PURE)(held.append)
    small = [text for text in AWKWARD[name] if not re.search("i64|4000000000|1114112|e308|e-324", text)]
    more = ['"12"', '"2024-01-02"', '"a b"', '"(a)(b)?"', '"[1]"'] if name == "string" else []
    closures = [
        Closure(SimpleNamespace(arity=n, folds_from_first=False), lambda *row: True, []) for n in (1, 2)
    ]
    Sandbox().run("".join(f"keep({text});" for text in small + more if "|" not in text), libraries=[library])
    return closures if name == "fn" else held


@pytest.mark.parametrize("name", ["parse_csv", "parse_json", "parse_date", "parse_number", "parse", "format"])
def test_parsers_take_any_text(name):
    parser = STANDARD.named(name)[0].function
    rng = random.Random(name)
    pieces = [
        *'"\\,;\t\n\r []{}:-+./#%()T\0²٣\x1c',
        "1",
        "13",
        "2024",
        "10:30",
        "Feb",
        "pm",
        "```",
        "sep=",
        "\\ud83d",
    ]
    accepted = 0
    for _ in range(5000):
        try:
            value = parser("".join(rng.choices(pieces, k=rng.randrange(10))))
        except Fault:
            continue
        assert is_script_value(value)
        accepted += 1
    assert accepted


SHARED = 'let big = "x".repeat(20_000_000); let many = [big].repeat(100_000);'
DOUBLED = "let nest = [1]; for i in 0..60 { nest = [nest, nest]; }"


@pytest.mark.parametrize(
    "script",
    [
        'regex_match("(a|aa)+$", "a".repeat(80) + "!")',
        'regex_find_all("(?=(.*))", "a".repeat(1_000_000))',
        'regex_replace("", "a".repeat(1_000_000), "b".repeat(10_000))',
        "(0..1_000_000).windows(500_000)",
        "[(0..1_000_000).collect()].repeat(1_000_000).flatten()",
        "count_by(0..i64::MAX)",
        "(0..i64::MAX).sum()",
        "range(0.0, 1.0, 1e-15)",
        '"a".pad_start(i64::MAX, "b")',
        'parse_json("[" + "{},".repeat(10_000_000) + "1]")',
        'parse_csv("a,".repeat(20_000) + "a\\n" + "1\\n".repeat(1_000_000), ",")',
        SHARED + "many.join()",
        SHARED + "many.to_json()",
        SHARED + 'format("{0}".repeat(100_000), big)',
        SHARED + '[big + "a", big + "b"].repeat(100_000).sort()',
        DOUBLED + "nest.to_json()",
        DOUBLED + "[nest].unique()",
        DOUBLED + "count_by([nest])",
    ],
    ids=lambda script: script[-45:],
)
def test_work_without_end_meets_a_limit_that_try_cannot_catch(script):
    error = Sandbox(code_timeout=0.2).run(f"try {{ {script}; }} catch {{ }}").error
    assert any(limit in error for limit in ("computed for over", "out of time", "more memory", "too large"))
