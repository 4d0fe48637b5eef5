import asyncio
import itertools
import random

import pytest

from rlm_core import Limits, MaxDepthExceeded, ProviderError, Rlm, run_script
from rlm_providers import CallFailed, PromptTooLong, Reply, ScriptedProvider, TransientError
from tests.support import COUNT_ERRORS, LOG, ask, cases, model, prompts, stand_in, told


class Rounds:
    """Answers all waiting calls at once whenever no new one has come for a while."""

    def __init__(self):
        self.count = self.peak = 0
        self._waiting = []

    async def answer(self, reply):
        self._waiting.append(released := asyncio.Event())
        self.peak = max(self.peak, len(self._waiting))
        while not released.is_set():
            await asyncio.sleep(0.02 if self._waiting[-1] is not released else 0.25)
            if self._waiting and self._waiting[-1] is released:
                self.count += 1
                while self._waiting:
                    self._waiting.pop().set()
        return reply


@pytest.mark.parametrize("case", cases("fanout"), ids=lambda case: case["id"])
def test_a_plain_loop_makes_its_calls_in_the_fewest_rounds(case, data_dir):
    rounds = Rounds()
    provider = model(
        llm=lambda prompt: rounds.answer(stand_in(prompt)),
        child=lambda _: rounds.answer('ctx_slice(0, 1); final_answer("n=" + ctx_len());'),
    )
    cell = run_script(
        case["script"], data_dir / case["context"], provider=provider, limits=Limits(concurrency=64)
    )
    assert (cell.error, cell.answer) == (None, case["answer"])
    assert len(provider.requests) == case["calls"]
    assert rounds.count <= case["rounds"] + 1


def test_the_prompt_is_the_only_message_and_goes_to_the_sub_model():
    root, sub = (
        model('ctx_lines(1, 1); final_answer(llm(" a\\n") + rlm_call("q", "xy"));'),
        model(llm=str.upper),
    )
    assert Rlm(root, sub_provider=sub).run("?", LOG).answer.strip() == "A\nn=2"
    assert len(root.requests) == 1
    assert [(m.role, m.content) for m in sub.messages[0]] == [("user", " a\n")]


def test_one_cap_holds_for_a_deep_tree_and_does_not_deadlock():
    rounds = Rounds()
    fan_out = 'final_answer([1, 2].map(|i| parse_int(rlm_call("count", ctx_slice(0, 9) + i))).sum());'

    def child(request):
        return rounds.answer(fan_out if request.turn.depth < 3 else "final_answer(1);")

    result = ask(model(fan_out, child=child), limits={"concurrency": 2})
    assert (result.answer, rounds.peak) == ("8", 2)


def test_a_script_sent_again_costs_no_sub_call():
    loop = "let r = ctx_lines(1, 20).map(|l| llm(l)); let c = rlm_call(`q`, `abc`);"
    provider = model(loop + "r[99]", loop + "final_answer(r.len() + c);")
    result = ask(provider)
    assert (result.answer, len(provider.requests), result.usage.subcalls) == ("20n=3", 23, 21)


def test_calls_in_flight_when_a_script_fails_are_not_paid_for_again():
    async def slow(prompt):
        await asyncio.sleep(0.05 if prompt.startswith("1 ") else 0.3)
        return "x"

    loop = "let n = 0; for l in ctx_lines(1, 20) {{ n += {}; }} final_answer(n);"
    provider = model(loop.format("parse_int(llm(l))"), loop.format("llm(l).len()"), llm=slow)
    assert ask(provider, limits={"max_subcalls": 20, "concurrency": 4}).answer == "20"
    assert len(prompts(provider)) == 20


def test_a_vote_and_a_retry_loop_get_fresh_replies():
    numbers = itertools.count()
    provider = model(llm=lambda _: str(next(numbers)), child=lambda _: f"final_answer({next(numbers)});")
    script = """
        let votes = [llm("p"), llm("p"), llm("p"), rlm_call("q", "t"), rlm_call("q", "t")];
        print(votes.unique().len());
        while llm("p") != "7" { }
    """
    assert run_script(script, provider=provider).output == ["5"]
    assert len(provider.requests) == 8


def test_a_child_that_repeats_its_parents_call_does_not_wait_on_itself():
    again = 'final_answer(rlm_call("same", "text"));'
    provider = model(child=lambda request: again if request.turn.depth < 3 else 'final_answer("bottom");')
    assert run_script(again, provider=provider).answer == "bottom"


def fail(error):
    raise error


@pytest.mark.parametrize(
    ("first", "told_so"),
    [
        (lambda: Reply("half a li", finish="length"), "half a li"),
        (lambda: Reply("no way", finish="refusal"), "refusal"),
        (lambda: Reply(""), "empty"),
        (lambda: fail(CallFailed("the filter objected")), "the filter objected"),
        (lambda: fail(PromptTooLong("over the window")), "ctx_split"),
    ],
)
def test_a_failed_sub_call_is_a_script_error_and_is_not_reused(first, told_so):
    replies = iter([first, lambda: "whole"])
    provider = model('ctx_lines(1, 1); final_answer(llm("p"));', llm=lambda _: next(replies)())
    assert ask(provider).answer == "whole"
    assert told_so in told(provider, 2)


def test_a_partial_child_is_an_error_that_carries_its_text():
    provider = model(child=lambda request: "print(1);" if request.turn.number else 'final_answer("some");')
    script = 'try { rlm_call("q", "t"); } catch (e) { print(e.message); }'
    (message,) = run_script(script, provider=provider, limits=Limits(max_iterations=2)).output
    assert "did not finish" in message
    assert "some" in message


def test_a_spent_quota_in_a_sub_call_ends_the_run_despite_try():
    provider = model(
        f'try {{ llm("p"); }} catch {{ }} {COUNT_ERRORS}', llm=lambda _: fail(ProviderError("quota"))
    )
    with pytest.raises(ProviderError, match="quota"):
        ask(provider)
    assert len(provider.requests) == 2


def test_the_depth_limit_is_explained_and_the_model_may_go_on():
    provider = model('try { rlm_call("q", "t"); } catch { print("swallowed"); }', COUNT_ERRORS)
    assert ask(provider, limits={"max_depth": 1}).answer == "10"
    assert "maximum depth" in told(provider, 2)
    assert "Output" not in told(provider, 2)


def test_a_model_that_only_recurses_meets_the_depth_limit():
    provider = ScriptedProvider(lambda _: 'final_answer(rlm_call("q", ctx_slice(0, 10)));')
    with pytest.raises(MaxDepthExceeded) as raised:
        ask(provider, limits={"max_depth": 3})
    assert raised.value.partial.stop_reason == "max_depth"
    assert max(request.turn.depth for request in provider.requests) == 2


def test_waiting_for_calls_is_not_computing_time():
    async def slow(_):
        await asyncio.sleep(0.3)
        return "ok"

    cell = run_script('llm(llm("a") + "b")', provider=model(llm=slow), limits=Limits(code_timeout=0.25))
    assert (cell.error, cell.value) == (None, "ok")


def test_the_cap_backs_off_under_a_rate_limit():
    in_flight = refused = 0

    async def limited(_):
        nonlocal in_flight, refused
        if in_flight >= 4:
            refused += 1
            raise TransientError("slow down", rate_limited=True)
        in_flight += 1
        await asyncio.sleep(0.005)
        in_flight -= 1
        return "ok"

    cell = run_script("ctx_lines(1, 200).map(|l| llm(l)).len()", LOG, provider=model(llm=limited))
    assert cell.value == "200"
    assert refused < 100


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_gives_the_same_result_and_calls_at_any_concurrency(seed):
    rng = random.Random(seed)
    child = """
        let liked = ctx_lines().filter(|l| llm(l.split(" ", 2)[1]).contains("e"));
        final_answer(liked.len() + llm(ctx_slice(0, 9)));
    """
    script = f"""
        for piece in ctx_split({rng.randint(100, 300)}) {{
            let r = rlm_call("sum up", piece);
            if r.len() % {rng.randint(2, 3)} == 0 {{ continue; }}
            print(llm(r + piece.len()));
        }}
    """

    async def jittered(prompt):
        await asyncio.sleep(rng.random() / 200)
        return stand_in(prompt)

    runs = []
    for concurrency in (1, 32):
        provider = model(llm=jittered, child=child)
        cell = run_script(script, LOG[:2500], provider=provider, limits=Limits(concurrency=concurrency))
        runs.append((cell, sorted(request.key for request in provider.requests)))
    assert runs[0][0].error is None
    assert runs[0] == runs[1]


def test_children_in_a_vote_do_not_share_their_own_calls():
    numbers = itertools.count()
    provider = model(llm=lambda _: str(next(numbers)), child='final_answer(llm("vote"));')
    assert run_script('(0..3).map(|i| rlm_call("q", "t")).unique().len()', provider=provider).value == "3"


def test_a_childs_caveats_reach_the_result():
    def child(request):
        return (
            'try { llm("p"); } catch { } print(1);'
            if request.turn.number == 1
            else "final_answer(ctx_len());"
        )

    provider = model(llm=lambda _: fail(CallFailed("filtered")), child=child)
    result = Rlm(provider).run_script('rlm_call("q", "text")')
    assert [caveat.kind for caveat in result.caveats] == ["earlier_failed_calls"]


def test_a_job_that_is_refused_for_its_cost_is_no_sub_call():
    script = 'try { llm_label(ctx_lines(), "Which?", ["a", "b"]); } catch { } llm("p")'
    cell = run_script(script, LOG, provider=model(), limits=Limits(max_tokens=6000, max_subcalls=1))
    assert (cell.value, "nothing was sent" in cell.note) == ("no", True)


def test_rows_reach_a_child_as_a_table():
    provider = model(child='final_answer(sql("SELECT sum(v) s FROM context")[0].s);')
    assert Rlm(provider).run_script('final_answer(rlm_call("Sum v", [#{v: 2}, #{v: 3}]));').answer == "5"
