import asyncio
from dataclasses import replace

import pytest

from rlm_core import InputError, Limits, ProviderError, Rlm
from rlm_core.trace import History, Trace
from rlm_harness import ARMS, Attempt, Case, Check, Evaluation, Report, Summary, compare
from rlm_providers import CallFailed, OpenAIProvider, Price, Reply, ScriptedProvider, Tokens
from tests.model_server import ModelServer, Raw
from tests.support import COUNT_ERRORS, LOG, model, served

FAN_OUT = 'for n in 0..6 { llm(`piece ${n}`); } final_answer(ctx_count("ERROR"));'


def counting(count, context=LOG):
    return [
        Case(f"c{n}", f"How many errors? #{n}#", [Check("numeric", "10")], context=context)
        for n in range(count)
    ]


def over_http(server, **limits):
    return Rlm(OpenAIProvider("any", base_url=server.url), limits=Limits(**limits), trace=True)


def test_the_arms_stand_side_by_side_each_with_a_trace():
    context = LOG + "\nThe zebra password is quartz.\n\n" + LOG * 2
    case = Case("z", 'What is the "zebra" ${password}?\\', [Check("contains", "quartz")], context=context)
    turns = iter(["nonsense(", 'final_answer(ctx_grep("zebra"));'])
    provider = ScriptedProvider(lambda request: next(turns) if request.messages[1:] else "quartz")
    sub_provider = ScriptedProvider([])
    rlm = Rlm(provider, sub_provider=sub_provider, price=Price.per_million(3, 15), trace=True)
    report = Evaluation([case], rlm, arms=ARMS).run()

    retrieved, alone = sorted((sent[0].content for sent in provider.messages if not sent[1:]), key=len)
    assert context in alone
    assert "quartz" in retrieved and len(retrieved) < len(context) / 2
    assert case.query in alone and case.query in retrieved
    assert [(arm.passed, arm.mean_turns, arm.script_error_rate) for arm in report.arms.values()] == [
        (1, 2, 0.5),
        (1, 1, None),
        (1, 1, None),
    ]
    for attempt in report.attempts:
        usage = Trace.read(History().find(attempt.run_id)).usage
        assert (usage.total_tokens, usage.cost) == (attempt.tokens, attempt.cost)
    assert report.cost == pytest.approx(sum(attempt.cost for attempt in report.attempts))


def test_a_context_that_does_not_fit_is_marked():
    too_long = Raw(400, {"error": {"message": "exceeds the context window"}})
    with ModelServer(lambda messages: too_long if len(messages[0]["content"]) > 5000 else "10") as server:
        cases = [
            replace(case, context=text) for case, text in zip(counting(3), ("a", LOG, LOG * 9), strict=True)
        ]
        report = Evaluation(cases, over_http(server), arms=["alone"], window=20_000).run()
    assert [attempt.status for attempt in report.attempts] == ["answered", "does_not_fit", "does_not_fit"]
    assert len(server.requests) == 2
    assert (report.arms["alone"].did_not_fit, report.pass_rate) == (2, 1 / 3)


def test_a_prompt_beyond_the_budget_is_not_taken_for_one_beyond_the_window():
    report = Evaluation(counting(1), Rlm(model(), limits=Limits(max_tokens=1000)), arms=["alone"]).run()
    assert (report.attempts, report.unfinished) == ([], 1)


def test_failing_cases_do_not_stop_the_rest():
    turns = {0: Raw(400, {"error": {"message": "no"}}), 1: "nonsense(", 2: 'print(ctx_count("ERROR"));'}

    def reply(messages):
        return turns.get(int(messages[1]["content"].split("#")[-2]), COUNT_ERRORS)

    with ModelServer(reply) as server:
        report = Evaluation(counting(4), over_http(server, max_iterations=4)).run()
    assert [(attempt.status, attempt.passed) for attempt in report.attempts] == [
        ("error", False),
        ("failed", False),
        ("partial", False),
        ("answered", True),
    ]


def test_one_concurrency_cap_covers_all_cases():
    with ModelServer(served(FAN_OUT), latency=0.05) as server:
        report = Evaluation(counting(4), over_http(server, concurrency=3)).run()
    assert (report.pass_rate, server.peak) == (1, 3)


def test_repeats_get_replies_of_their_own():
    provider = ScriptedProvider([COUNT_ERRORS, 'final_answer(ctx_count("INFO"));'])
    assert Evaluation(counting(1), Rlm(provider), repeat=2).run().pass_rate == 0.5


@pytest.mark.parametrize("limits", [{"max_tokens": 30_000}, {"max_tokens": 70_001}, {"max_cost": 0.3}])
def test_concurrent_cases_never_overshoot_the_budget(limits):
    used = []

    async def greedy(request):
        await asyncio.sleep(0.002)
        used.append(
            Tokens(sum(len(m.content) for m in request.messages) // 2, min(900, request.max_output_tokens))
        )
        return Reply(FAN_OUT if request.turn else "ok", used[-1])

    price = Price.per_million(3, 15)
    rlm = Rlm(ScriptedProvider(greedy), limits=Limits(**limits), price=price)
    report = Evaluation(counting(60), rlm).run()
    spent = {"max_tokens": sum(tokens.total for tokens in used), "max_cost": sum(map(price.cost, used))}
    [(name, limit)] = limits.items()
    assert limit / 2 < spent[name] <= limit
    assert f"`{name}`" in report.stopped
    assert report.unfinished == 60 - len(report.attempts) > 0
    assert all(attempt.passed for attempt in report.attempts)


def test_a_raised_budget_goes_on_and_pays_for_nothing_twice():
    provider, plans = model(FAN_OUT), []

    def run(max_tokens):
        rlm = Rlm(provider, limits=Limits(max_tokens=max_tokens, concurrency=2), trace=True)
        return Evaluation(counting(12), rlm, checkpoint="mine", on_start=plans.append).run()

    first = run(12_000)
    assert first.attempts and first.stopped
    assert run(12_000).tokens <= 12_000
    last = run(1_000_000)
    assert (last.pass_rate, last.stopped, len(provider.requests)) == (1, None, 12 * 7)
    assert last.tokens == sum(attempt.tokens for attempt in last.attempts)
    assert (plans[1].done, plans[1].spent.tokens) == (len(first.attempts), first.tokens)
    run(1_000_000)
    assert plans[-1].done == 0, "a finished evaluation is not reused"


@pytest.mark.parametrize(
    "change",
    ["nothing", "query", "expected", "data", "model", "limit", "arms", "fresh", "instructions", "server"],
)
def test_progress_is_reused_only_if_nothing_changed(tmp_path, change):
    log, plans = tmp_path / "app.log", []
    log.write_text(LOG, encoding="utf-8")

    def out_of_credit(request):
        if "#1#" in request.messages[-1].content:
            raise ProviderError("the quota is spent")
        return COUNT_ERRORS

    first, second = counting(2, (log,))
    rlm = Rlm(ScriptedProvider(out_of_credit), limits=Limits(concurrency=1))
    elsewhere = ScriptedProvider(out_of_credit)
    elsewhere.identity = "another server"
    before = Evaluation([first, second], rlm, checkpoint="mine", on_start=plans.append)
    after = {
        "query": {"cases": [replace(first, query="How many?"), second]},
        "expected": {"cases": [replace(first, checks=[Check("numeric", "11")]), second]},
        "model": {"rlm": replace(rlm, provider=ScriptedProvider(out_of_credit, model="other"))},
        "limit": {"rlm": replace(rlm, limits=Limits(max_iterations=3))},
        "instructions": {"rlm": replace(rlm, instructions="Answer in German.")},
        "server": {"rlm": replace(rlm, provider=elsewhere)},
        "arms": {"arms": ["engine", "alone"]},
        "fresh": {"fresh": True},
    }
    with pytest.raises(ProviderError):
        before.run()
    if change == "data":
        log.write_text(LOG.replace("disk", "tape"), encoding="utf-8")
    with pytest.raises(ProviderError):
        replace(before, **after.get(change, {})).run()
    assert plans[1].done == (change == "nothing")


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize(
    ("refusal", "message"),
    [(Raw(401, "no"), "key is missing or wrong"), (Raw(429, "insufficient_quota"), "quota is spent")],
)
def test_an_unusable_model_stops_the_evaluation_at_once(arm, refusal, message):
    with ModelServer(lambda messages: refusal) as server, pytest.raises(ProviderError, match=message):
        Evaluation(counting(30), over_http(server, concurrency=2), arms=[arm]).run()
    assert len(server.requests) <= 2


def test_a_model_that_never_answers_gets_no_score():
    def broken(request):
        raise CallFailed("the command exited with status 1")

    with pytest.raises(ProviderError, match=r"no score: .*status 1"):
        Evaluation(counting(3), Rlm(ScriptedProvider(broken)), arms=ARMS).run()


def test_a_missing_context_is_found_before_any_call():
    provider = model(COUNT_ERRORS)
    first, second = counting(2)
    with pytest.raises(InputError, match="case 'c1' has no context"):
        Evaluation([first, replace(second, context=None)], Rlm(provider)).run()
    assert not provider.requests


def test_every_case_of_many_gets_its_own_context():
    cases = [Case(str(n), "How many?", [Check("numeric", str(n))], context="ERROR\n" * n) for n in range(50)]
    assert Evaluation(cases, Rlm(model(COUNT_ERRORS))).run().pass_rate == 1


def attempt(id, passed, **fields):
    fields = {"repeat": 1, "fingerprint": ""} | fields
    return Attempt(id=str(id), arm="engine", status="answered", passed=passed, **fields)


def test_the_figures_of_a_summary():
    attempts = [attempt(n, n <= 16, seconds=n, cost=n / 100) for n in range(1, 21)]
    summary = Summary.of(attempts)
    assert summary.interval == pytest.approx((0.5840, 0.9193), abs=1e-4)
    assert (summary.seconds.median, summary.seconds.p95, summary.cost.p95) == (10.5, 19, 0.19)
    assert Summary.of(attempts + [replace(each, repeat=2) for each in attempts]).interval == summary.interval


def test_reports_are_compared_over_the_cases_that_they_share(tmp_path):
    earlier = [attempt("a", True), attempt("b", False), attempt("gone", True)]
    later = [attempt("a", False), attempt("b", True, fingerprint="new data"), attempt("new", True)]
    Report(model="m", scripted=False, attempts=earlier).save(tmp_path / "r.json")
    [change] = compare(Report.load(tmp_path / "r.json"), Report(model="m", scripted=False, attempts=later))
    assert (change.cases, change.worse, change.better, change.changed) == (2, ["a"], ["b"], ["b"])
    assert (change.before.pass_rate, change.after.pass_rate) == (0.5, 0.5)
