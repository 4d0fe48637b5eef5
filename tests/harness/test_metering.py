import asyncio
import json

import pytest

from rlm_core import Limits, Rlm
from rlm_core.trace import History, Trace
from rlm_harness import ARMS, Case, Check, Evaluation
from rlm_providers import Price, Reply, ScriptedProvider, Tokens, TransientError, most_tokens
from tests.judging import LABEL_ALL, labeller, sent, tickets
from tests.support import COUNT_ERRORS, LOG, model

PRICE = Price.per_million(3, 15)
KEY = "ghp_" + "a1B2c3D4e5F6" * 3


def evaluate(rlm, context=LOG, expected="10", **options):
    return Evaluation(
        [Case("a", "How many?", [Check("numeric", expected)], context=context)], rlm, **options
    ).run()


def test_a_lost_reply_is_retried_once_and_counted_once_at_its_worst_case():
    def respond(request):
        if len(provider.requests) == 1:
            raise TransientError("the connection dropped", billed=True, retry_after=0)
        return Reply(COUNT_ERRORS, Tokens(100, 10))

    provider = ScriptedProvider(respond)
    report = evaluate(Rlm(provider, price=PRICE))
    [attempt] = report.attempts
    assert (attempt.passed, len(provider.requests)) == (True, 2)
    worst_case = most_tokens(provider.requests[0].messages) + provider.requests[0].max_output_tokens
    assert (report.tokens, report.uncertain_tokens) == (worst_case + 110, worst_case)
    assert report.cost == pytest.approx(report.uncertain_cost + PRICE.cost(Tokens(100, 10)))
    assert worst_case / 2 < attempt.tokens <= report.tokens
    assert [caveat.kind for caveat in attempt.caveats] == ["uncertain_cost"]


def test_calls_that_only_waited_for_the_shared_cap_cost_nothing():
    async def respond(request):
        if not request.turn:
            await asyncio.sleep(30)
        return "for n in 0..2 { llm(`piece ${n}`); }"

    cases = [Case(str(n), "How many?", [Check("numeric", "10")], context=LOG) for n in range(2)]
    rlm = Rlm(ScriptedProvider(respond), limits=Limits(concurrency=2, timeout=1))
    report = Evaluation(cases, rlm).run()
    assert [attempt.stop_reason for attempt in report.attempts] == ["timeout"] * 2
    assert report.tokens == sum(attempt.tokens for attempt in report.attempts)


def test_the_cost_is_unknown_if_any_call_has_no_price():
    rlm = Rlm(model(f'llm("a"); {COUNT_ERRORS}'), sub_provider=model(), price=PRICE)
    report = evaluate(rlm)
    assert (report.pass_rate, report.cost, report.arms["engine"].cost) == (1, None, None)


@pytest.mark.parametrize("allow_secrets", [False, True])
def test_secrets_are_masked_in_every_arm_unless_allowed(allow_secrets):
    provider = model('print(ctx_grep("token"));', COUNT_ERRORS)
    context = f"How many? The token is {KEY}\n{LOG}"
    report = evaluate(Rlm(provider), context, arms=ARMS, inputs={"allow_secrets": allow_secrets})
    assert (KEY in repr(provider.messages)) == allow_secrets
    kinds = [[caveat.kind for caveat in attempt.caveats] for attempt in report.attempts]
    assert kinds == [[] if allow_secrets else ["masked_secrets"]] * 3


def test_a_rival_is_asked_as_the_root_is():
    provider = ScriptedProvider(["10"])
    assert evaluate(Rlm(provider), arms=["alone"]).pass_rate == 1
    assert provider.requests[0].is_root_turn


def test_jobs_fit_the_window_of_the_model_and_are_never_cached():
    judge = labeller()
    judge.window = 1200
    rlm = Rlm(model(f"final_answer({LABEL_ALL}.len());"), sub_provider=judge, cache=True)
    for runs in (1, 2):
        assert evaluate(rlm, "\n".join(tickets(100)), "100").pass_rate == 1
        assert len(sent(judge)) == 100 * runs
    assert len(judge.requests) > 4


def test_a_schema_reaches_the_model():
    judge = ScriptedProvider([json.dumps({"count": 10})])
    rlm = Rlm(model('final_answer(llm(ctx_grep("ERROR"), #{count: "int"}).count);'), sub_provider=judge)
    assert evaluate(rlm).pass_rate == 1
    assert list(judge.requests[0].schema["properties"]) == ["count"]


def test_a_kill_would_charge_only_the_calls_that_were_sent():
    unsettled = []

    async def respond(request):
        await asyncio.sleep(0.01)
        # What a resume would read, if the process died now.
        unsettled.append(sum(Trace.read(path).usage.uncertain_calls for path in History().paths()))
        return f"for n in 0..6 {{ llm(`piece ${{n}}`); }} {COUNT_ERRORS}" if request.turn else "yes"

    cases = [Case(str(n), "How many?", [Check("numeric", "10")], context=LOG) for n in range(3)]
    rlm = Rlm(ScriptedProvider(respond), limits=Limits(concurrency=3), trace=True)
    assert Evaluation(cases, rlm).run().pass_rate == 1
    assert (min(unsettled) > 0, max(unsettled)) == (True, 3)
