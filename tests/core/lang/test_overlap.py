"""Independent calls overlap, and nothing else about a script changes."""

import json
from pathlib import Path

import pytest

from rlm_core.lang import Fault, LimitFault

FANOUT = Path(__file__).parents[2] / "cases" / "fanout.jsonl"
CASES = [json.loads(line) for line in FANOUT.read_text(encoding="utf-8").splitlines()]
PRELUDE = 'let xs = (0..10).map(|i| `item ${i}` + "!".repeat(i)); let n = 0; let out = [];\n'


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_model_written_loops(case, new_host, data_dir):
    host = new_host(text=(data_dir / case["context"]).read_text(encoding="utf-8"))
    outcome = host.run(case["script"])
    assert (outcome.error, outcome.answer) == (None, case["answer"])
    assert (len(host.calls), host.rounds) == (case["calls"], case["rounds"])


ROUNDS = {
    "out = xs.count_by(|x| llm(x));": 1,
    "out = xs.group_by(|x| llm(x));": 1,
    "out = xs.sort_by(|x| llm(x).len());": 1,
    "out = xs.flat_map(|x| llm(x).split(`,`));": 1,
    "xs.for_each(|x| { out.push(llm(x)); });": 1,
    'out = xs.map(|x| ["yes", "no"].index_of(llm(x).trim()));': 1,
    'for x in xs { let p = "Judge: "; for l in llm("More " + llm(x)).lines() { p += l; } llm(p); }': 3,
    "for i in 0..20_000 { n += i; if i % 2000 == 0 { out.push(llm(`${n}`)); } }": 1,
    "for x in xs { let p = x; for j in 0..300 { if j % 7 == 0 { p += j; } } out.push(llm(p)); }": 1,
    "let r = llm(`a`); try { loop { n += 1; xs[n / 30]; } } catch (e) { out = llm(`${n} ${e}`); }": 1,
    'let a = llm("a"); let b = llm("b"); print(a + b + llm("c"));': 1,
    'print([llm("a"), `${llm("b")}`, #{c: llm("c")}]);': 1,
    'for x in xs { if llm(x) == "yes" { n += 1; } }': 1,
    'for x in xs { if llm(x) == "no" { continue; } out.push(x); }': 1,
    "for x in xs { for y in xs { out.push(llm(x + y)); } }": 1,
    "while n < 10 { out.push(llm(xs[n])); n += 1; }": 1,
    "while !xs.is_empty() { out.push(llm(xs.pop())); }": 1,
    'do { switch llm(xs[n]) { "yes" | "3" => out.push(1), _ => {} } n += 1; } until n == 10;': 1,
    'out = xs.filter(|x| llm(x) == "yes");': 1,
    "out = xs.map(llm);": 1,
    "out = xs.map(|x| xs.map(|y| llm(x + y)));": 1,
    'out = xs.reduce(|all, x| all + llm(x), "");': 1,
    "out = ctx_lines().map(|x, i| llm(x + i));": 1,
    'fn is_yes(x) { if llm(x) == "yes" { return true; } false } for x in xs { if is_yes(x) { n += 1; } }': 1,
    "let ask = |x| { n += 1; llm(`${n}: ${x}`) }; for x in xs { out.push(ask(x)); }": 1,
    "for x in xs { try { n += parse_int(llm(x)); } catch { out.push(x); } }": 1,
    "try { for x in xs { out.push(llm(x)); } } catch { n = -1; }": 1,
    "out = xs.map(|x| #{text: x}); for i in 0..out.len() { out[i].label = llm(out[i].text); }": 1,
    'out = xs.map(|x| #{text: x}); for i in 0..10 { if llm(out[i].text) == "no" { out[i].bad = true; } }': 1,
    "out = #{}; for x in xs + xs { if !(x in out) { out[x] = llm(x); } }": 1,
    "out = #{}; for x in xs { let label = llm(x); out[label] = (out[label] ?? 0) + 1; }": 1,
    "for x in xs { let r = recall(x); if r == () { r = llm(x); remember(x, r); } out.push(r); }": 1,
    'for i in 0..3 { out.push(llm("vote")); }': 1,
    'for x in xs { for l in llm(x).split(",") { if l == "3" { break; } n += 1; } }': 1,
    'const Q = "Is it? "; fn ask(x) { llm(Q + x) } for x in xs { out.push(ask(x)); }': 1,
    'for x in xs { if llm(x) == "yes" { out.push(llm("why " + x)); } }': 2,
    'out = xs.map(|x| llm(x)).map(|r| llm("check " + r));': 2,
    'for x in xs { out.push(llm("third " + llm("second " + llm("first " + x)))); }': 3,
    'for x in xs { llm(format("3 {:>4}", llm(format("Do {} to {}", llm("Do " + x), 2)))); }': 3,
    'for x in xs { llm(["third", llm(["second", llm("first " + x)].join(" "))].join(" ")); }': 3,
    'for x in xs { llm("3 @ $".replace("@", llm("2 @".replace("@", llm(x)))).replace("$", x)); }': 3,
    "for x in xs { llm(` third ${llm(`second ${llm(x)} `.trim())}`.trim()); }": 3,
    "out = #{}; for x in xs { out.entry(llm(x)).or_insert([]).push(x); }": 1,
    'for x in xs { if let Some(c) = regex_captures("3", llm(x)) { n += 1; } }': 1,
    'out = [llm(f"why {x}") for x in xs if llm(x) != "no"];': 2,
    "n = (0..5).reduce(|a, b| a * llm(`${b}`).len());": 1,
    'for x in xs { let s = ""; for i in 0..4 { s = llm(`${s} and ${x}, part ${i}`); } out.push(s); }': 4,
    'for x in xs { for attempt in 0..3 { if llm(x) == "yes" { n += 1; break; } } }': 3,
    "fn sum_up(a) { if a.len() == 1 { return llm(a[0]); } let h = a.len() / 2;"
    " llm(`merge ${sum_up(a[..h])} ${sum_up(a[h..])}: ${a}`) } out = sum_up(xs[..8]);": 4,
}


@pytest.mark.parametrize(("script", "rounds"), ROUNDS.items())
def test_independent_calls_overlap(script, rounds, new_host):
    source = f"{PRELUDE}{script} print([n, out]);"
    in_order = new_host(text="a\nbb\nccc")
    expected = in_order.run(source, lookahead=0)
    host = new_host(text=in_order.text)
    outcome = host.run(source)
    assert (outcome.error, outcome.output) == (None, expected.output)
    assert sorted(host.calls) == sorted(in_order.calls)
    assert (in_order.most_open, host.rounds) == (1, rounds)


@pytest.mark.parametrize(
    "script",
    [
        'for x in xs { if llm(x) == "yes" { break; } }',
        'for x in xs { if llm(x) == "yes" { return; } }',
        'for x in xs { if llm(x) == "yes" { throw "found"; } }',
        'for x in xs { if llm(x) == "yes" { final_answer(x); } }',
        'for x in xs { if llm(x) != "yes" { continue; } break; }',
        'while n < 10 { if llm(xs[n]) == "yes" { n = 10; } n += 1; }',
        "for x in xs { try { parse_int(llm(x)); break; } catch { } }",
        'llm("a"); try { xs.filter(|x| { n += 1; n }); } catch { llm(`${n}`); }',
        'xs.find(|x| llm(x) == "yes")',
        'xs.some(|x| llm(x) == "yes")',
        'xs.all(|x| llm(x) != "yes")',
        "xs.sort(|a, b| llm(a + b).len() - 3);",
        'xs.reduce(|s, x| llm(s + x), "")',
        'let s = ""; for x in xs { s = llm(s + x); }',
        'llm("a") == "yes" && llm("b") == "no"',
        "for x in xs { llm(x); if budget() >= 4 { break; } }",
        'for x in xs { remember("last", llm(x + recall("last"))); }',
        "let bump = || { n += 1; }; for x in xs { if llm(x + n) == `no` { bump(); } }",
    ],
)
def test_dependent_calls_stay_in_order(script, new_host):
    in_order = new_host()
    in_order.run(PRELUDE + script, lookahead=0)
    host = new_host()
    host.run(PRELUDE + script)
    assert in_order.calls
    assert (host.calls, host.most_open) == (in_order.calls, 1)


@pytest.mark.parametrize("slow", ["yes", "no"])
@pytest.mark.parametrize(
    "script",
    [
        # A call that may have been skipped takes the reply of the equal one after it.
        'if YES { llm("x"); } llm("then " + llm("x"));',
        'llm("is " + llm("slow")); llm("then " + llm("is yes"));',
        'llm(llm("slow") + "!"); llm("then " + llm("yes!"));',
        # What may not have happened is unknown.
        'if YES { remember("k", "new"); } llm("then " + recall("k"));',
        'let m = #{}; if YES { m.k = 1; } llm(`${"k" in m}`); llm(`${m.len()}`);',
        'fn verdict() { if YES { return "early"; } "late" } llm(verdict());',
        "let f = (); let g = (); { let k = 0; f = || { k += 1; }; g = || k; } if YES { f(); } llm(`${g()}`);",
        "llm(`a`); let g = 0; for i in [1] { let k = 0; g = || k; if YES { break; } k = 5; } llm(`${g()}`);",
        'if YES { final_answer(1); } llm("after");',
        'if YES { ctx_slice(1, 2); } llm("after");',
        # So is what only the real run can do, and whether that fails.
        'llm("slow"); llm(`at ${place("quote")}`);',
        'llm("slow"); try { place(""); llm("unreached"); } catch { }',
        'llm("slow"); llm(tool("a"));',
        'if ask("slow") != () { llm("unreached"); }',
        'try { for x in ["slow"] { parse_int(llm(x)); n += 1; } } catch { } llm(`${n} done`);',
        'xs.take(2).find(|x| { n += 1; llm("slow") == "no" }); llm(`${n}`);',
        'llm("first"); ["slow", "b"].find(|x| { n += 1; llm(x) == "no" }); llm(`${n}`);',
        'for i in 0..300 { n += i; if i % 150 == 0 { llm("slow"); } } llm(`${n}`);',
    ],
)
def test_nothing_is_started_on_a_guess_while_one_reply_is_slow(script, slow, new_host):
    def model(prompt, occurrence):
        return slow if prompt == "slow" else f"reply {occurrence}"

    source = PRELUDE + script.replace("YES", 'llm("slow") == "yes"')
    in_order = new_host(model)
    assert in_order.run(source, lookahead=0).error is None
    host = new_host(model)
    assert host.run(source).error is None
    assert sorted(host.calls) == sorted(in_order.calls)
    assert (host.reads, host.cited) == (in_order.reads, in_order.cited)


def test_an_answer_that_may_not_be_given_does_not_end_the_scouting(new_host):
    host = new_host()
    host.run('if llm("a") == "?" { final_answer(1); } for i in 0..5 { llm(`${i}`); }')
    assert host.rounds == 2


def test_the_scout_goes_only_so_far_past_a_slow_reply(new_host):
    host = new_host()
    assert (
        "not an integer" in host.run('parse_int(llm("slow") + "!"); for i in 0..99 { llm(`${i}`); }', 4).error
    )
    assert len(host.calls) <= 1 + 2 * 4


def test_equal_calls_are_numbered_in_the_order_of_the_script(new_host):
    host = new_host(lambda prompt, occurrence: f"{prompt}{occurrence}", seed=1)
    outcome = host.run(
        'for i in 0..3 { if llm("a") != "a1" { print(llm("a")); } print(llm(llm("a") + "!")); }'
    )
    assert outcome.output == ["a1", "a2!0", "a4", "a5!0", "a7", "a8!0"]
    assert len(host.calls) == 12


def test_the_lookahead_bounds_the_open_calls(new_host):
    host = new_host(seed=3)
    host.run("for i in 0..200 { llm(`${i}`); }", lookahead=8)
    assert (len(host.calls), host.most_open) == (200, 9)


def test_the_scout_has_no_effects_and_shares_its_reads(new_host):
    host, memory = new_host(text="a\nb\nc"), {"n": 0}
    outcome = host.run(
        """for (line, i) in ctx_lines() {
            llm(line + ctx_slice(0, i)); print(i); cite(line); remember("n", recall("n") + 1);
        }""",
        memory=memory,
    )
    assert (outcome.output, host.cited, memory, host.rounds) == (
        ["0", "1", "2"],
        ["a", "b", "c"],
        {"n": 3},
        1,
    )
    assert host.reads == ["a", (0, 0), "b", (0, 1), "c", (0, 2)]
    assert host.used == [(0, 0), (1, 1), (2, 2)]


@pytest.mark.parametrize(("failure", "output"), [(Fault, ["0", "1", "busy", "3"]), (LimitFault, ["0", "1"])])
def test_a_failed_call_is_raised_where_the_real_run_meets_it(failure, output, new_host):
    def model(prompt, occurrence):
        if prompt == "2":
            raise failure("busy")
        return prompt

    outcome = new_host(model).run(
        "for i in 0..4 { try { print(llm(`${i}`)); } catch (e) { print(e.message); } }"
    )
    assert outcome.output == output
    assert (outcome.error is None) == (failure is Fault)


def test_an_error_wastes_no_more_than_the_lookahead(new_host):
    host = new_host()
    assert "not an integer" in host.run("for i in 0..500 { parse_int(llm(`${i}`)); }", lookahead=8).error
    assert len(host.calls) <= 1 + 2 * 8
