"""Whatever a script holds, the worst that comes of it is a script error."""

import json
import random
import re
from pathlib import Path

import pytest

from rlm_core.lang import STANDARD, Sandbox

RHAI_CASES = Path(__file__).parents[2] / "cases" / "language.jsonl"
SCRIPTS = [json.loads(line)["script"] for line in RHAI_CASES.read_text(encoding="utf-8").splitlines()]
WORDS = [re.findall(r"\w+|\s+|[-+*=<>!?.|&]+|.", script) for script in SCRIPTS]
VALUES = [
    "()", "true", "0", "1", "-1", "7", "9223372036854775807", "-9223372036854775808", "0.0", "-2.5", "1e308",
    "(0.0 / 0.0)", "'é'", '""', '"a"', '" A,b "', '"12"', '"١٢"', "[]", "[2, 1]", '["a", [()], 1.5]', "#{}",
    '#{a: 1, "": [2]}', "(0..3)", "(3..-2)", "(|x| x)", "(|a, b| a == b)",
]  # fmt: skip
OPERATORS = "+ - * / % ** == != < <= > >= in & | ^ << >> .. ..= && || ??".split()  # noqa: SIM905


def run(source):
    return Sandbox(code_timeout=0.05).run(source)


@pytest.mark.parametrize("seed", range(10))
def test_damaged_scripts(seed):
    chance = random.Random(seed)
    errors = 0
    for _ in range(150):
        words = list(chance.choice(WORDS))
        for _ in range(chance.randint(1, 2)):
            at, donor = chance.randrange(len(words) + 1), chance.choice(WORDS)
            start = chance.randrange(len(donor))
            graft = chance.choice(
                [[], donor[start : start + chance.randint(1, 4)], [chr(chance.randrange(256))]]
            )
            words[at : at + chance.randint(0, 2)] = graft
        errors += bool(run("".join(words)).error)
    assert 0 < errors < 150


def expression(chance, depth):
    if not depth:
        return chance.choice([*VALUES, *"abc" * 6])
    x, y, z = (expression(chance, chance.randrange(depth)) for _ in range(3))
    place = chance.choice(["a", "b", "c", f"a[{z}]", "b.a", f"c?.a[{z}]"])
    builtin = chance.choice(list(STANDARD))
    arguments = ", ".join([y, z, x][: len(builtin.parameters) - 1])
    return chance.choice([
        f"({x} {chance.choice(OPERATORS)} {y})", f"({x})[{y}]", f"({x}).len",
        f"(-{x})", f"[{x}, {y}]", f"`${{{x}}}`",
        f"({place} {chance.choice(['=', '+=', '*='])} {x})", f"({x}).{builtin.name}({arguments})",
        f"({{ {place}.{builtin.name}({arguments}); }})", f"(if {x} == {y} {{ {z} }})", f"({x})({y})",
        f"(for a in {x} {{ {y}; break {z}; }})", f"(try {{ {x} }} catch (b) {{ {y} }})", f"(|c| {x})",
        f"({{ let (a, c) = {x}; {y} }})", f"(switch {x} {{ 0..2 => {y}, _ => {z} }})", f"({x} ?? throw {y})",
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(10))
def test_ill_typed_scripts(seed):
    chance = random.Random(seed)
    ran = 0
    for _ in range(25):
        declarations = "".join(f"let {name} = {chance.choice(VALUES)};" for name in "abc")
        attempts = "".join(f"try {{ print({expression(chance, 3)}); }} catch {{ }}" for _ in range(5))
        ran += bool(run(declarations + attempts).output)
    assert ran
