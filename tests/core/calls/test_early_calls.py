"""Calls that are started before the script comes to them change nothing, and few are wasted."""

import asyncio
import random
import statistics

import pytest

from rlm_core import Limits, ProviderError, Rlm, RlmError
from rlm_providers import CallFailed
from tests.support import LOG, model, prompts, stand_in

# Stops at the first reply, which is slow, so that later calls are started in vain.
GIVE_UP = "try {{ for l in ctx_lines(1, {count}) {{ parse_int({call}); }} }} catch {{ }}"


def run(script, provider, tools=(), **limits):
    try:
        return Rlm(provider, tools=tools, limits=Limits(**limits)).run_script(script, LOG)
    except RlmError as error:
        return error.partial


def slow_first(others=lambda _: "1"):
    async def reply(prompt):
        if prompt.startswith("1 "):
            await asyncio.sleep(0.3)
            return "no number"
        return others(prompt)

    return reply


@pytest.mark.parametrize("error", [CallFailed("filtered"), ProviderError("no credit")])
def test_the_failure_of_a_call_that_was_never_reached_leaves_no_mark(error):
    def fail(_):
        raise error

    provider = model(llm=slow_first(fail))
    result = run(GIVE_UP.format(count=5, call="llm(l)"), provider)
    assert (result.status, result.caveats) == ("answered", [])
    assert len(prompts(provider)) > 1


def test_a_child_that_was_never_reached_leaves_no_citation_and_uses_no_sub_calls():
    child = "let l = ctx_slice(0, ctx_len()); cite(l); let r = llm(l); llm(`x${l}`); final_answer(r);"
    provider = model(llm=slow_first(), child=child)
    result = run(GIVE_UP.format(count=6, call='rlm_call("q", l)') + "budget().subcalls", provider)
    assert (result.last_cell.value, [citation.line for citation in result.citations]) == ("497", [1])
    assert len(prompts(provider)) == 12


def test_what_children_that_are_never_reached_can_waste_is_bounded():
    child = "let l = ctx_slice(0, ctx_len()); final_answer((0..50).map(|n| llm(`${l} ${n}`))[0]);"

    async def reply(prompt):
        await asyncio.sleep(0.5 if prompt == "1 INFO all is well 0" else 0)
        return "no number"

    provider = model(llm=reply, child=child)
    run(GIVE_UP.format(count=100, call='rlm_call("q", l)'), provider, concurrency=2)
    assert 0 < sum(not prompt.startswith("1 ") for prompt in prompts(provider)) <= 8 * 2


def test_the_calls_of_a_child_that_finished_early_count_once_it_is_reached():
    provider = model(llm=slow_first(), child="final_answer(llm(ctx_slice(0, ctx_len())));")
    assert (
        run('ctx_lines(1, 5).map(|l| rlm_call("q", l)); budget().subcalls', provider).last_cell.value == "490"
    )


def test_many_children_with_chains_of_calls_still_overlap():
    in_flight, seen = set(), []

    async def reply(prompt):
        in_flight.add(prompt)
        seen.append(len(in_flight))
        await asyncio.sleep(0.05)
        in_flight.remove(prompt)
        return "."

    child = "let t = ctx_slice(0, ctx_len()); for n in 0..14 { t += llm(t); } final_answer(t);"
    run('ctx_lines(1, 8).map(|l| rlm_call("q", l))', model(llm=reply, child=child), concurrency=8)
    assert (len(seen), statistics.median(seen) >= 5) == (112, True)


def test_a_child_that_is_never_reached_runs_no_large_job():
    def child(request):
        if request.turn.question == "0":
            return "final_answer(llm(ctx_slice(0, 9)));"
        return f'final_answer(llm_label(ctx_lines(), "Is it {request.turn.question}?", ["a", "b"]).len());'

    script = "for n in {} {{ parse_int(rlm_call(`${{n}}`, ctx_lines(1, 200))); }}"
    wasted, used = model(llm=slow_first(), child=child), model(child=child)
    run(script.format("0..4"), wasted)
    assert prompts(wasted) == ["1 INFO al"]
    assert run(script.format("1..4"), used).status == "answered"


def test_no_more_is_started_than_the_limit_could_count():
    provider = model(llm=slow_first())
    assert run("for l in ctx_lines() { llm(l); }", provider, max_subcalls=9).stop_reason == "max_subcalls"
    assert len(prompts(provider)) == 9


def test_calls_that_an_ended_script_never_reached_leave_room_for_the_next():
    in_flight = peak = 0

    async def reply(prompt):
        nonlocal in_flight, peak
        in_flight += prompt[0] == "x"
        peak = max(peak, in_flight)
        await asyncio.sleep(0.2)
        in_flight -= prompt[0] == "x"
        return "no number"

    turns = (
        GIVE_UP.format(count=9, call="llm(l)"),
        "final_answer(ctx_lines(1, 8).map(|l| llm(`x${l}`)).len());",
    )
    assert Rlm(model(*turns, llm=reply), limits=Limits(max_subcalls=9)).run("?", LOG).answer == "8"
    assert peak == 8


def test_calls_far_ahead_do_not_crowd_out_nearer_ones():
    in_flight = peak = 0

    async def reply(prompt):
        nonlocal in_flight, peak
        in_flight += prompt.startswith("near")
        peak = max(peak, in_flight)
        await asyncio.sleep(0.2 if prompt == "plan" else 0.03)
        in_flight -= prompt.startswith("near")
        return "near"

    script = """
        let p = llm("plan");
        if p != "" { for n in 0..8 { llm(p + n); } }
        for n in 0..20 { llm(`far ${n}`); }
    """
    assert run(script, model(llm=reply), concurrency=4).status == "answered"
    assert peak == 4


def test_a_tool_waits_until_its_child_is_reached():
    paged = []

    def page(who: str) -> str:
        paged.append(who)
        return who

    provider = model(
        llm=slow_first(), child="let l = ctx_slice(0, ctx_len()); page(l); final_answer(llm(l));"
    )
    run(GIVE_UP.format(count=4, call='rlm_call("q", l)'), provider, [page])
    assert (len(provider.requests), paged) == (5, ["1 INFO all is well"])
    paged.clear()
    run('ctx_lines(1, 3).map(|l| rlm_call("q", l))', provider, [page])
    assert paged == LOG.splitlines()[:3]


def test_a_childs_failed_calls_make_the_answer_partial_and_are_tried_again_by_the_next_script():
    failures = [CallFailed("filtered")]

    def reply(_):
        if failures:
            raise failures.pop()
        return "fine"

    child = 'let r = "lost"; try { r = llm(ctx_slice(0, 1)); } catch { } final_answer(r);'
    call = 'rlm_call("q", ctx_slice(0, 9))'
    assert run(call, model(llm=reply, child=child)).stop_reason == "failed_calls"
    failures.append(CallFailed("filtered"))
    assert (
        Rlm(model(f"print({call});", f"final_answer({call});", llm=reply, child=child)).run("?", LOG).answer
        == "fine"
    )


@pytest.mark.parametrize("seed", range(15))
def test_any_concurrency_gives_the_same_result_under_any_limit(seed):
    rng = random.Random(seed)
    child = """
        let l = ctx_slice(0, ctx_len());
        final_answer((0..l.len() % 4 + 1).map(|n| llm(l + n))[0]);
    """
    calls = ["llm(l)", "llm(`?${l}`)", 'rlm_call("q", l)']
    script = "".join(
        f"""try {{
            for l in ctx_lines({(start := rng.randint(1, 120))}, {start + rng.randint(1, 12)}) {{
                let r = {rng.choice(calls)};
                print(r);
                {rng.choice(["", "parse_int(r);", "[0, 0, 0][r.len()];"])}
            }}
        }} catch {{ print("caught"); }}
        """
        for _ in range(4)
    )
    limit = rng.randint(3, 40)

    async def jittered(prompt):
        await asyncio.sleep(rng.random() / 200)
        return stand_in(prompt)

    outcomes = []
    for concurrency in (1, 8):
        provider = model(llm=jittered, child=child)
        result = run(script, provider, concurrency=concurrency, max_subcalls=limit, max_iterations=1)
        outcomes.append((result.last_cell.output, result.status, result.stop_reason))
    assert outcomes[0] == outcomes[1]


def test_calls_still_queued_when_a_script_fails_are_never_sent():
    async def reply(prompt):
        await asyncio.sleep(0.1 if prompt.startswith("1 ") else 0.2)
        return "no number"

    provider = model("for l in ctx_lines() { parse_int(llm(l)); }", 'final_answer(llm("last"));', llm=reply)
    Rlm(provider, limits=Limits(concurrency=4)).run("?", LOG)
    assert len(prompts(provider)) <= 4 + 1 + 1
