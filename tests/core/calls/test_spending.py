"""What is charged for attempts that give no usable reply, and across a resume."""

import asyncio
import random
import time

import pytest

from rlm_core import BudgetExceeded, Limits, Rlm, RlmError, run_script
from rlm_core.calls.caller import Caller
from rlm_core.calls.gate import Gate
from rlm_core.calls.ledger import Ledger
from rlm_core.calls.orders import Model, Order, Origin
from rlm_core.trace import Trace
from rlm_providers import (
    CallFailed,
    Message,
    Price,
    ProviderError,
    ReplayProvider,
    Reply,
    Request,
    ScriptedProvider,
    Tokens,
    TransientError,
)
from tests.support import LOG, model, prompts

PRICE = Price.per_million(3, 15)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(random, "uniform", lambda low, high: 0.01)


def result_of(run, *arguments):
    try:
        return run(*arguments)
    except RlmError as error:
        return error.partial


def failing_first(error):
    errors = [error]

    def reply(_):
        if errors:
            raise errors.pop()
        return Reply("yes", Tokens(10, 1))

    return reply


@pytest.mark.parametrize(
    ("error", "certain", "uncertain"),
    [
        (TransientError("busy"), 11, 0),
        (TransientError("interrupted", tokens=Tokens(10, 500)), 521, 0),
        (TransientError("lost", billed=True), 11, 145 + 4096),
    ],
)
def test_a_failed_attempt_costs_what_it_may_have_been_billed(error, certain, uncertain):
    result = Rlm(model(llm=failing_first(error)), price=PRICE).run_script('llm("p"); budget().tokens')
    usage = result.usage
    assert (usage.total_tokens, usage.uncertain_tokens) == (certain + uncertain, uncertain)
    assert int(result.last_cell.value) == 2_000_000 - usage.total_tokens
    assert (usage.calls, usage.bytes_sent) == (1, 1)
    assert [caveat.kind for caveat in result.caveats] == ["uncertain_cost"] * bool(uncertain)


def test_a_cancelled_call_is_charged():
    provider = model(
        'print(ctx_len()); llm("p");', "final_answer(budget().tokens);", llm=lambda _: asyncio.sleep(99)
    )
    with pytest.raises(BudgetExceeded) as raised:
        Rlm(provider, limits=Limits(timeout=2)).run("?", LOG)
    result = raised.value.partial
    assert (result.usage.uncertain_calls, result.usage.uncertain_tokens) == (1, 145 + 4096)
    assert int(result.answer) == 2_000_000 - result.usage.total_tokens


def test_a_prompt_that_was_never_sent_does_not_count_as_sent():
    engine = Rlm(model(), limits=Limits(max_tokens=5000))
    assert result_of(engine.run_script, "llm(ctx_slice(0, ctx_len()))", LOG).usage.bytes_sent == 0


@pytest.mark.parametrize("limit", [{"max_tokens": 20_000}, {"max_cost": 0.3}])
def test_a_resume_counts_what_was_spent_before_it(limit):
    def engine():
        provider = model(llm=lambda _: Reply("yes", Tokens(10, 1000)))
        return Rlm(provider, limits=Limits(**limit), price=PRICE, trace=True)

    first, second = engine(), engine()
    before = result_of(first.run_script, "for l in ctx_lines(1, 50) { llm(l); }", LOG)
    assert before.stop_reason == result_of(second.resume).stop_reason == next(iter(limit))
    assert (len(first.provider.requests) > 10, second.provider.requests) == (True, [])


def test_an_attempt_is_in_the_trace_before_its_request_leaves(tmp_path):
    def reply(_):
        return str(Trace.read(tmp_path / "run").usage.uncertain_calls)

    assert Rlm(model(llm=reply), trace=tmp_path / "run").run_script('llm("p")').last_cell.value == "1"


def reasoner(needs, most=10**6):
    """A model that thinks for `needs` tokens, and never writes more than `most`."""

    def respond(request):
        room = min(most, request.max_output_tokens)
        return Reply("yes", Tokens(5, needs)) if room >= needs else Reply("", Tokens(5, room), "length")

    return ScriptedProvider(respond)


def rooms(provider):
    return [request.max_output_tokens for request in provider.requests]


def test_a_reply_that_reasoning_used_up_gets_more_room_and_so_do_later_ones(tmp_path):
    provider, script = reasoner(20_000), 'llm(llm("a") + "b")'
    result = Rlm(provider, trace=tmp_path / "run").run_script(script)
    assert (result.last_cell.value, rooms(provider)) == ("yes", [4096, 16_384, 65_536, 65_536])
    assert (result.usage.output_tokens, result.usage.uncertain_calls) == (4096 + 16_384 + 40_000, 0)
    assert Rlm(ReplayProvider(tmp_path / "run")).run_script(script).last_cell.value == "yes"


@pytest.mark.parametrize(("most", "tried"), [(10**6, [4096, 16_384, 65_536]), (5000, [4096, 16_384])])
def test_more_room_is_not_offered_for_ever(most, tried):
    provider = reasoner(10**5, most)
    assert "--sub-effort low" in run_script('llm("a")', provider=provider).error
    assert rooms(provider) == tried


@pytest.mark.parametrize(("limit", "attempts"), [(8000, 1), (12_000, 2)])
def test_more_room_stays_within_the_budget(limit, attempts):
    provider = reasoner(20_000)
    result = result_of(Rlm(provider, limits=Limits(max_tokens=limit)).run_script, 'llm("a")')
    assert (result.stop_reason, len(provider.requests)) == ("max_tokens", attempts)
    assert result.usage.total_tokens <= limit


def test_a_reply_that_the_budget_cut_is_asked_for_again_by_a_resume():
    def respond(request):
        is_cut = request.max_output_tokens < 4096
        return Reply("half", Tokens(5, 900), "length") if is_cut else "whole"

    provider = ScriptedProvider(respond)
    engine = Rlm(provider, limits=Limits(max_tokens=1500), trace=True)
    assert result_of(engine.run_script, 'llm("a")').stop_reason == "max_tokens"
    assert Rlm(provider).resume().last_cell.value == "whole"


def test_a_call_that_two_agents_queue_for_is_sent_once():
    async def three_calls():
        ledger = Ledger(Limits())
        caller = Caller(ledger, Gate(1), lambda _: None, time.monotonic)
        requests = [Request((Message("user", key),), key=key) for key in ("first", "shared", "shared")]
        orders = [Order(each, "llm", Origin("", 0, 0), Model(provider, None), 1) for each in requests]
        await asyncio.gather(*map(caller.call, orders))
        return ledger.spent.tokens

    provider = model(llm=lambda _: Reply("yes", Tokens(10, 1)))
    assert (asyncio.run(three_calls()), prompts(provider)) == (22, ["first", "shared"])


def test_calls_in_flight_together_cannot_pass_the_limit():
    async def spendthrift(request):
        await asyncio.sleep(0.05)
        return Reply("yes", Tokens(10, request.max_output_tokens))

    engine = Rlm(ScriptedProvider(spendthrift), limits=Limits(max_tokens=20_000))
    assert 19_000 < result_of(engine.run_script, "(0..30).map(|n| llm(`${n}`))").usage.total_tokens <= 20_000


class Unreliable:
    """Bills for lost replies too. At its `fatal` request the process dies, so trace and bill stop there."""

    def __init__(self, rng, script, path):
        self.bill, self.fatal, self.at_death = 0.0, 0, None
        self._rng, self._script, self._path = rng, script, path

    async def respond(self, request):
        rng, room = self._rng, request.max_output_tokens
        fault = rng.choice(["lost", "short", "slow", "busy", "refused"] + [None] * 25)
        written = room if fault in ("lost", "short") else rng.randint(1, min(room, 800))
        tokens = Tokens(sum(len(message.content) for message in request.messages) // 3, written)
        self.bill += 0 if fault in ("busy", "refused") else PRICE.cost(tokens)
        self.fatal -= 1
        if not self.fatal:
            self.at_death = self._path.read_bytes(), self.bill
            raise ProviderError("killed")
        await asyncio.sleep(0.02 if fault == "slow" else 0)
        if fault in ("lost", "busy"):
            raise TransientError(fault, billed=fault == "lost")
        if fault == "refused":
            raise CallFailed(fault)
        text = "1" if not request.turn else self._script.replace("CALL", CALLS[request.turn.depth])
        return Reply(text, tokens, "length" if fault == "short" else "stop")


CALLS = ['rlm_call("count", l + "\\nx\\ny")', "llm(l)"]


@pytest.mark.parametrize("seed", range(20))
def test_through_faults_and_kills_the_bill_is_within_the_limit_and_an_answer_is_whole(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "run"
    script = "let n = 0; for l in ctx_lines() { try { n += parse_int(CALL); } catch { } } final_answer(n);"
    server = Unreliable(rng, script, path)
    limits = Limits(max_cost=rng.choice([0.4, 1, 2, 20]), concurrency=rng.choice([1, 4, 32]))
    engine = Rlm(ScriptedProvider(server.respond), limits=limits, price=PRICE, trace=path)
    for attempt in range(4):
        server.fatal, server.at_death = rng.randint(1, 40), None
        result = result_of(engine.resume, path) if attempt else result_of(engine.run, "?", "a\nb\nc\nd\ne\nf")
        if server.at_death:
            recorded, server.bill = server.at_death
            path.write_bytes(recorded)
        else:
            assert result.status != "answered" or result.answer == "18"
        assert server.bill - 1e-9 <= (Trace.read(path).usage.cost or 0) <= limits.max_cost + 1e-9
