"""Whatever a script holds, the worst that comes of it is a script error."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest

from rlm_core.lang import STANDARD, Sandbox, fast_paths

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


def test_short_cuts_give_what_the_full_operations_give(monkeypatch):
    values = f"[{', '.join(VALUES)}]"
    uses = [f"a {symbol} b" for symbol in fast_paths.EXPRESSIONS if symbol in OPERATORS and symbol != "*"]
    uses += ['if type_of(a) in ["i64", "f64"] { a * b }']
    uses += [
        "!a",
        "a[b]",
        "a.a",
        "a == ()",
        "a + 1",
        "a % 7",
        "a / 2.0",
        "a.sub_string(b, 2)",
        "a.substring(1, b)",
    ]
    uses += ["a.get(b, 0)", "a.replace(b, `x`)", "a.replace(`a`, b)", "`<${a}${b}>`", "a[1..2]", "a[b..]"]
    uses += [
        "let c = if a == b { 1 } else { b }; c + 1",
        "let c = #{a: a}; c.a.push(b); c[b].push(1); [a, c]",
    ]
    uses += ["let c = #{a: a}; let d = c; c.a.push(b); c.a.push(b); [a, c, d]"]
    uses += [f"a.{name}()" for name in ("len", "is_empty", "trim", "to_lower", "to_upper", "parse_int")]
    uses += [f"a.{name}()" for name in ("split", "split_whitespace")]
    uses += [f"a.{name}(b)" for name in ("get", "max", "min", "sub_string", "substring")]
    uses += [f"a.{name}(b)" for name in ("contains", "starts_with", "ends_with", "index_of", "split")]
    uses += [f"let c = a; {change}; [a, c]" for change in ("c += b", "c[b] = 1", "c[b] += 1", "c.push(b)")]
    scripts = [
        f"for a in {values} {{ for b in {values} {{ debug(try {{ {use} }} catch {{ `failed` }}); }} }}"
        for use in uses
    ]
    sandbox = Sandbox(max_output_chars=10**6)
    fast = [sandbox.run(script).output for script in scripts]
    for table in (fast_paths.EXPRESSIONS, fast_paths.UPDATES):
        for key in table:
            monkeypatch.setitem(table, key, [])
    for use, script, output in zip(uses, scripts, fast, strict=True):
        assert len(output) == len(VALUES) ** 2
        pairs = list(itertools.product(VALUES, VALUES))
        assert dict(zip(pairs, output, strict=True)) == dict(
            zip(pairs, sandbox.run(script).output, strict=True)
        ), use
