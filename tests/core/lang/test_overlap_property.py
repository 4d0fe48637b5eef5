"""Generated scripts give the same result, and make the same calls, with the scout as without it."""

import random
import zlib

import pytest

from rlm_core.lang import Fault
from rlm_core.lang.overlap import skim

REPLIES = ["yes", "no", "3", "a b", "12"]


def model(prompt, occurrence):
    """Equal calls get different replies, so a reply used in the wrong place shows."""
    return REPLIES[zlib.crc32(f"{prompt}#{occurrence}".encode()) % len(REPLIES)]


def flaky_model(prompt, occurrence):
    if zlib.crc32(f"{occurrence}#{prompt}".encode()) % 7 == 0:
        raise Fault("the call failed")
    return model(prompt, occurrence)


class Writer:
    """Writes scripts that end, and in which no error cuts a loop short."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.texts = ["s", "t"]
        self.callable = []

    def pick(self, *options):
        """One of `options`, in which each <name> is replaced by what that method writes."""
        head, *rest = self.random.choice(options).split("<")
        for part in rest:
            name, tail = part.split(">", 1)
            head += getattr(self, name)() + tail
        return head

    def plain_text(self):
        return self.pick(
            *self.texts * 2, '"p"', '"q"', "`${n}`", "m.a", "rows[n % 2].x", "`${xs.len()}${m.len()}`"
        )

    def call(self):
        prompts = [
            "<plain_text>", '"A" + <plain_text>', "`B${<plain_text>}.${<plain_text>}`",
            'format("B{}.{}", <plain_text>, <plain_text>)', '["A", <plain_text>].join("")',
            '"A@".replace("@", <plain_text>).replace("Ap", "q")', "` A${<plain_text>} `.trim()",
        ]  # fmt: skip
        return self.pick(*(f"llm({prompt})" for prompt in prompts), *self.callable)

    def text(self):
        return self.pick(
            *["<call>"] * 3, "<plain_text>", "llm(<call>)", "<call>.to_upper()", '(recall("k") ?? "")'
        )

    def test(self):
        return self.pick(
            '<text> == "yes"',
            "<text>.len() > 2",
            "n % 2 == 0",
            "<plain_text> in m",
            '(n > 1 && <call> != "no")',
            '["p", "q"].some(|x| llm(x + <plain_text>) == "3")',
        )

    def simple(self):
        return self.pick(
            "s = <text>;", "t = <text>;", "t += <text>;", "n += 1;",
            "for j in 0..3 { if j == n { break; } t += `${j}`; }", "xs.push(`${n}`);",
            's = s + "," + <text>;',
            "xs.push(<text>);", "xs.pop();",
            "m[<text>] = <text>;", "m.a = <text>;", "rows[n % 2].x = <text>;", "print(<text>);", "bump();",
            'remember("k", <text>);', "{ let copy = xs; copy.push(<text>); n += copy.len(); }",
            'xs = ["p", "q", s].map(|x| llm(x + <plain_text>));',
            'xs = ["p", t].filter(|x| { n += 1; llm(x) != "no" });',
            's = ["p", "q"].reduce(|all, x| all + llm(x + <plain_text>), "");',
            "try { n += parse_int(<plain_text>); t = <plain_text>; } catch { s = <plain_text>; }",
        )  # fmt: skip

    def block(self, depth, jumps):
        return "{ " + " ".join(self.statement(depth, jumps) for _ in range(self.random.randint(1, 3))) + " }"

    def statement(self, depth, jumps):
        kind = self.random.randrange(12) if depth else 0
        if kind in (4, 5):
            return f"if {self.test()} {self.block(depth - 1, jumps)} else {self.block(depth - 1, jumps)}"
        if kind == 6:
            return f"if {self.test()} {{ {self.random.choice(jumps)} }}"
        if kind == 7:
            jump = self.random.choice(jumps)
            return f"try {{ n += parse_int({self.text()}); {jump} }} catch {self.block(depth - 1, jumps)}"
        if kind == 8:
            body = self.block(depth - 1, ["break;", "continue;"] * 2 + jumps)
            return f"{{ let i = 0; while i < 3 {{ i += 1; {body} }} }}"
        if kind > 8:
            items = self.pick('["p", "q", "p"]', "xs.take(3)", '<text>.split(" ")', "m.keys().take(2)")
            self.texts.append(f"x{depth}")
            body = self.block(depth - 1, ["break;", "continue;"] * 2 + jumps)
            return f"for {self.texts.pop()} in {items} {body}"
        return self.simple()

    def script(self):
        helper = self.block(2, ['return "early";'])
        self.callable = ["helper()", "ask(<plain_text>)"]
        body = [self.statement(3, ["n += 2;"] * 6 + ["return;", "final_answer(s);"]) for _ in range(4)]
        return f"""
            fn ask(p) {{ for i in 0..2 {{ let r = llm("C" + p); if r != "no" {{ return r; }} }} "none" }}
            let s = "s"; let t = "t"; let n = 0; let xs = []; let m = #{{a: "a"}};
            let rows = [#{{x: "0"}}, #{{x: "1"}}]; let bump = || {{ n += 1; }};
            let helper = || {{ {helper} s }};
            {" ".join(body)}
            print([s, t, n, xs, m, rows]);"""


@pytest.mark.parametrize("seed", range(30))
def test_the_scout_changes_nothing(seed, new_host, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(skim, "ITERATIONS_BEFORE_SKIMMING", 0)
    source = Writer(seed).script()
    in_order = new_host(model)
    expected = in_order.run(source, lookahead=0)
    host = new_host(model, seed=seed)
    outcome = host.run(source, lookahead=32)
    assert (outcome.error, outcome.output, outcome.answer) == (None, expected.output, expected.answer)
    assert len(set(host.calls)) == len(host.calls)
    assert sorted(host.calls) == sorted(in_order.calls)


@pytest.mark.parametrize("seed", range(1000, 1010))
def test_failing_calls_give_the_same_result_and_error(seed, new_host):
    source = Writer(seed).script()
    expected = new_host(flaky_model).run(source, lookahead=0)
    outcome = new_host(flaky_model, seed=seed).run(source, lookahead=32)
    assert (outcome.error, outcome.output, outcome.answer) == (
        expected.error,
        expected.output,
        expected.answer,
    )


def test_generated_scripts_do_overlap(new_host):
    hosts = []
    for seed in range(6):
        hosts.append(new_host(model))
        hosts[-1].run(Writer(seed).script())
    assert sum(host.most_open > 1 for host in hosts) >= 4
