import asyncio
import os
import random

import pytest

from rlm_core import BudgetExceeded, IncompleteAnswer, InputError, Limits, Rlm, run_script
from rlm_providers import Price, Reply, ScriptedProvider, Tokens
from tests.support import COUNT_ERRORS, LOG, ask, model, prompts, told

FAN_OUT = 'print("started"); for l in ctx_lines(1, 400) { llm(l); }'
TREE = 'print("started"); for piece in ctx_split(400) { rlm_call("q", piece); }'
PRICE = Price.per_million(3, 15)


def spendthrift(script, rng):
    """Uses as much of each reservation as it likes, and counts what it would bill."""
    billed = []

    async def respond(request):
        await asyncio.sleep(rng.random() / 500)
        text = "ok"
        if request.turn:
            text = "final_answer(ctx_lines().map(|l| llm(l)).len());" if request.turn.depth else script
            text = text if request.turn.number else 'final_answer("so far");'
        sent = sum(len(message.content) for message in request.messages) // 3
        billed.append(Tokens(sent, rng.randint(1, min(request.max_output_tokens, 3000))))
        return Reply(text, billed[-1])

    return ScriptedProvider(respond), billed


@pytest.mark.parametrize("script", [FAN_OUT, TREE], ids=["calls", "children"])
@pytest.mark.parametrize("seed", range(6))
def test_no_budget_is_ever_exceeded_and_the_last_call_is_made(seed, script):
    rng = random.Random(seed)
    limit = {"max_tokens": rng.randint(12_000, 120_000)} if seed % 2 else {"max_cost": rng.uniform(0.1, 1.5)}
    provider, billed = spendthrift(script, rng)
    with pytest.raises(BudgetExceeded) as raised:
        Rlm(provider, limits=Limits(**limit), price=PRICE).run("?", LOG)
    partial = raised.value.partial
    assert (partial.answer, partial.status, partial.stop_reason) == ("so far", "partial", next(iter(limit)))
    usage = partial.usage
    assert sum(tokens.total for tokens in billed) <= usage.total_tokens <= limit.get("max_tokens", 2e6)
    assert usage.total_tokens - usage.uncertain_tokens <= sum(tokens.total for tokens in billed)
    assert 0 < sum(map(PRICE.cost, billed)) <= usage.cost + 1e-9 <= limit.get("max_cost", 2) + 2e-9


def test_two_dollars_is_the_limit_where_the_price_is_known():
    provider, billed = spendthrift(FAN_OUT, random.Random(0))
    with pytest.raises(BudgetExceeded, match=r"\$2"):
        Rlm(provider, price=PRICE).run("?", LOG)
    assert 1.8 < sum(map(PRICE.cost, billed)) <= 2


def test_a_budget_too_small_for_one_call_makes_none():
    provider = model(COUNT_ERRORS)
    with pytest.raises(BudgetExceeded):
        ask(provider, limits={"max_tokens": 100})
    assert provider.requests == []


def test_a_cost_limit_without_a_price_is_refused():
    with pytest.raises(InputError, match="Give one with `price`"):
        ask(model(COUNT_ERRORS), limits={"max_cost": 1})


def test_childrens_tokens_are_counted():
    provider, billed = spendthrift('final_answer(rlm_call("q", ctx_lines(1, 3)));', random.Random(0))
    result = ask(provider)
    assert (result.answer, result.usage.calls, result.usage.subcalls) == ("3", 5, 4)
    assert result.usage.total_tokens == sum(tokens.total for tokens in billed)


def test_out_of_sub_calls_the_model_is_told_and_its_answer_is_partial():
    provider = model(f"try {{ {FAN_OUT} }} catch {{ }}", COUNT_ERRORS)
    with pytest.raises(IncompleteAnswer) as raised:
        ask(provider, limits={"max_subcalls": 7})
    assert (raised.value.partial.answer, raised.value.partial.stop_reason) == ("10", "max_subcalls")
    assert len(prompts(provider)) == 7
    assert "7 sub-calls" in told(provider, 2)


def test_a_prompt_beyond_the_whole_budget_is_an_error_that_says_how_to_split():
    provider = model("llm(ctx_slice(0, ctx_len()));", COUNT_ERRORS)
    assert ask(provider, LOG * 10, limits={"max_tokens": 100_000}).answer == "100"
    assert "ctx_split" in told(provider, 2)


@pytest.mark.parametrize("stuck", ['llm("never answered");', "loop { }"])
def test_the_timeout_ends_in_a_partial_answer_from_what_was_printed(stuck):
    provider = model(f'print("found 3"); {stuck}', 'final_answer("three");', llm=lambda _: asyncio.sleep(99))
    with pytest.raises(BudgetExceeded) as raised:
        ask(provider, limits={"timeout": 3})
    assert (raised.value.partial.answer, raised.value.partial.stop_reason) == ("three", "timeout")
    assert "found 3" in told(provider, 2)


def test_budget_tells_what_is_left():
    script = 'llm("a"); llm("b"); let b = budget(); print([b.subcalls, b.tokens < 9000, b.cost, b.depth]);'
    cell = run_script(script, provider=model(), limits=Limits(max_subcalls=5, max_tokens=9000))
    assert cell.output == ["[3, true, (), 4]"]


def test_the_last_call_is_not_held_up_by_abandoned_ones():
    provider = model(FAN_OUT, 'final_answer("so far");', llm=lambda _: asyncio.sleep(99))
    with pytest.raises(BudgetExceeded) as raised:
        ask(provider, limits={"timeout": 3, "concurrency": 2})
    assert raised.value.partial.answer == "so far"


def test_replies_that_were_paid_for_reach_the_last_call_and_the_partial_answer():
    silent_loop = "let n = 0; for l in ctx_lines() { n += llm(l).len(); } final_answer(n);"
    provider = model(silent_loop, "", llm=lambda _: Reply("yes", Tokens(10, 200)))
    with pytest.raises(BudgetExceeded) as raised:
        ask(provider, limits={"max_tokens": 12_000})
    tally = f"{len(prompts(provider))} × yes"
    assert tally in told(provider, 2)
    assert tally in raised.value.partial.answer


def test_a_child_that_ran_out_of_sub_calls_is_not_counted_as_data():
    provider = model(child=lambda request: FAN_OUT if request.turn.number == 1 else "final_answer(3);")
    cell = run_script('rlm_call("q", ctx_lines(1, 9))', LOG, provider=provider, limits=Limits(max_subcalls=4))
    assert "partial. Its text so far: 3" in cell.error


def test_the_timeout_covers_reading_the_inputs(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(BudgetExceeded) as raised:
        ask(model(COUNT_ERRORS), tmp_path / "pipe", limits={"timeout": 0.2})
    assert raised.value.partial.stop_reason == "timeout"
    (tmp_path / "pipe").write_bytes(b"")


def test_a_turn_reserves_the_dearer_price_of_writing_to_the_cache():
    price = Price(lambda tokens: tokens.cache_write / 1000)
    provider = model(COUNT_ERRORS)
    with pytest.raises(BudgetExceeded, match="max_cost"):
        Rlm(provider, limits=Limits(max_cost=0.5), price=price).run("?", LOG)
    assert provider.requests == []
