"""Differential tests: a script gives the same output with the fast paths and type inference on and off."""
# ruff: noqa: E501 (a script reads best on one line)

import random

import pytest

from rlm_core.lang import STANDARD, Sandbox, Trait
from rlm_core.lang.compile import kinds, source
from rlm_core.lang.runtime.inline import FAST_PATHS

INTS = ["0", "1", "-1", "2", "7", "999999999", "9223372036854775807", "-9223372036854775808"]
FLOATS = ["0.0", "-0.0", "0.5", "-2.5", "7.0", "0.3", "(0.1 + 0.2)", "1e15", "1e-7", "1e308", "(0.0 / 0.0)"]
TEXTS = ["'a'", "'7'", '""', '"a"', '"7"', '"10"', '" 1.5"', '"1_0"', '" A,b é"', '"١٢"']
OTHERS = ["()", "true", "[]", "[2, 1.0]", '["a", [7]]', '#{a: 1, "7": 0.5}', "#{a: [1]}", "(0..3)", "(|x| x)"]
VALUES = INTS + FLOATS + TEXTS + OTHERS
FEW = [*INTS[:5], *FLOATS[1:4], FLOATS[-1], *TEXTS[:4], TEXTS[-2], *OTHERS[:6]]
OPERATORS = "+ - * / % ** == != < <= > >= in & | ^ && || ??".split()  # noqa: SIM905
INLINED = sorted(
    {
        (builtin.name, len(path.kinds), Trait.CHANGES in builtin.traits)
        for builtin in STANDARD
        for path in FAST_PATHS.get(builtin.function, ())
        if builtin.parameters_for(len(path.kinds)) is not None
    }
)
# Each is tried on every pair of values. A repeat by a huge count would end the script.
USES = [
    *(f"a {symbol} b" for symbol in OPERATORS if symbol != "*"),
    'if type_of(a) in ["i64", "f64"] { a * b }',
    "a[b]", "a[b..]", "a[b..2]", "a[1..b]", "a..b", "`${a}${b}`", "[a, #{k: b}]", "let [x, y] = a; y",
    *(f"let c = a; {change}; [a, c]" for change in ("c += b", "c = c + b", "c[b] = 1", "c[b] += 1", "c[b] += 0.5")),
    *(f"let c = #{{k: a}}; let d = c; {it}; {it}; [a, c, d]" for it in ("c.k += b", "c.k[b] += 1", "c.k.a.push(b)")),
    "let c = [[a]]; let d = c[0]; c[0][0] = b; c[0].push(b); c[b][0] += 1; [c, d]",
    "let n = 1; n += a; n += b; n", "let n = 1; n = n + a; n - b", "let s = ``; s += a; let t = s; s += b; [s, t]",
]  # fmt: skip
ON_ONE = [
    *(f"a {symbol} {other}" for symbol in OPERATORS for other in ("7", "0.3", '"a"', '"7"', "'a'", "()")),
    "-a", "!a", "a.a", "a.len", 'a in ["a", "b"]', 'a in ["7"]', "a in [1, 7]", "let n = 0; for x in a { n += 1; } n",
    "switch a { 1 | 7 => 1, 0..3 => 2, _ => 3 }", 'switch a { "a" => 1, "7" => 2 }', "switch a { 'a' => 1 }",
]  # fmt: skip


def shown(code):
    return f"try {{ let v = {{ {code} }}; debug([type_of(v), v]); }} catch (e) {{ debug(e); }}"


@pytest.fixture
def check(monkeypatch):
    def outputs(script):
        outcome = Sandbox(max_output_chars=10**7).run(script)
        return [*outcome.output, outcome.error]

    def compare(script):
        with monkeypatch.context() as patch:
            patch.setattr(source, "MAX_FAST_LINES", 0)
            patch.setattr(kinds, "MAX_ROUNDS", 0)
            slow = outputs(script)
        assert outputs(script) == slow, script
        return slow

    return compare


def on_every(names, code, values=VALUES):
    loops = "".join(f"for {name} in [{', '.join(values)}] {{" for name in names)
    return f"{loops} {shown(code)} {'}' * len(names)}"


@pytest.mark.parametrize("use", USES)
def test_operators_on_every_pair_of_values(use, check):
    values = VALUES if use.startswith(("a ", "if")) else FEW
    assert len(check(on_every("ab", use, values))) == len(values) ** 2 + 1


def test_operators_with_a_literal(check):
    for use in ON_ONE:
        assert len(check(on_every("a", use))) == len(VALUES) + 1


@pytest.mark.parametrize(("name", "count", "changes"), INLINED)
def test_built_ins_on_every_value(name, count, changes, check):
    names = "ab"[: min(count, 2)]
    values = VALUES if count == 1 else FEW
    for third in ["2", '"x"'] if count == 3 else [""]:
        arguments = ", ".join(filter(None, [names[1:], third]))
        twice = f"let c = a; c.{name}({arguments}); let r = c.{name}({arguments}); [a, c, r]"
        use = twice if changes else f"[a.{name}({arguments})][0]"
        assert len(check(on_every(names, use, values))) == len(values) ** len(names) + 1


class Writer:
    """Writes loops whose variables mostly keep one type, so that inference has something to get wrong."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *options):
        head, *rest = self.random.choice(options).split("‹")
        for part in rest:
            name, tail = part.split("›", 1)
            head += getattr(self, name)() + tail
        return head

    def anything(self):
        return self.pick("‹number›", "‹text›", "a", "m", "m[s]", "a[i % 3]", self.random.choice(VALUES))

    def number(self):
        return self.pick(
            *"iinnxx", "1", "2", "0.5", *self.random.sample(INTS + FLOATS, 2), "(‹number› ‹sign› ‹number›)",
            "(‹number› ‹sign› ‹number›)", "‹text›.len()", "(m[s] ?? 0)", "max(n, ‹number›)", "abs(‹number›)",
            "‹number›.floor()", "x.round()", "x.to_int()", "a.sum()", "(-n)", "(‹anything›)",
        )  # fmt: skip

    def sign(self):
        return self.random.choice("++--*/%")

    def text(self):
        return self.pick(
            *"sss", *self.random.sample(TEXTS, 2), "`${‹anything›}`", '("k" + ‹number›)', "(s + ‹text›)", "s[0]",
            "‹text›.to_upper()", "‹text›.trim()", "s[1..]", "‹text›.sub_string(1, 2)", "x.to_fixed(1)", "`${x.round(1)}`",
        )  # fmt: skip

    def test(self):
        symbol = self.random.choice(["==", "!=", "<", "<=", ">", ">="])
        return self.pick(f"‹number› {symbol} ‹number›", f"‹text› {symbol} ‹text›", "‹text› in m", "n in a")

    def statement(self):
        return self.pick(
            "n += ‹number›;", "n = ‹number›;", "x += ‹number›;", "x = x * ‹number›;", "n = n + ‹number›;",
            "s += ‹text›; s.truncate(9);", "s = ‹text›;", "m[‹text›] = ‹number›;", "m[s] += ‹number›;",
            "m[i] = (m[i] ?? 0) + x;", "a[i % 3] += ‹number›;", "a.push(‹number›);", "kept.push([a, m, s]);",
            "if ‹test› { ‹statement› } else { ‹statement› }", "for (c, j) in ‹text› { m[c] = j / 2; }",
            "debug(‹anything›);", "debug(a.map(|y| y ‹sign› n));",
        )  # fmt: skip

    def script(self):
        steps = self.pick("0..4", "range(0.0, 1.0, 0.25)", "range(3, 0, -1)", "[1, 2.5, 3]")
        body = "\n".join(f"try {{ {self.statement()} }} catch (e) {{ debug(e); }}" for _ in range(6))
        return f"""let n = 1; let x = 0.5; let s = "ab"; let a = [1, 2.0, 3]; let m = #{{ab: 1}}; let kept = [];
            for i in {steps} {{ {body} debug([i / 2, n / 2, x / 2, s]); }} debug([a, m, kept]);"""


@pytest.mark.parametrize("seed", range(10))
def test_generated_scripts(seed, check):
    endings = [check(Writer(seed * 1000 + n).script())[-1] for n in range(10)]
    assert endings.count(None) >= 7
