import asyncio
import json
import re

import pytest

from rlm_core import Limits, Rlm, RlmError
from rlm_providers import Price, ScriptedProvider
from tests.judging import LABEL_ALL, labeller, reply_to, sent, tickets, truth

ITEMS = tickets(20_000)
SCRIPT = f"final_answer({LABEL_ALL});"
ESTIMATE = LABEL_ALL.replace("llm_label", "llm_estimate")
PRICE = Price.per_million(5, 20)


def run(provider, script=SCRIPT, *, confirm=None, trace=False, **limits):
    rlm = Rlm(provider, limits=Limits(**limits), price=PRICE, confirm=confirm, trace=trace)
    return rlm.run_script(script, "\n".join(ITEMS))


def limits_in(command):
    words = command.split()[3:]
    return {
        flag[2:].replace("-", "_"): json.loads(value)
        for flag, value in zip(words[::2], words[1::2], strict=True)
    }


def test_a_job_that_does_not_fit_spends_nothing_and_one_command_finishes_it():
    provider = labeller()
    with pytest.raises(RlmError, match=r"about 2\d\d,\d\d\d tokens and \$\d\.\d\d .*llm_estimate") as refused:
        run(provider, trace=True, max_tokens=100_000, max_cost=1, timeout=30)
    assert not provider.requests
    raised = limits_in(refused.value.partial.resume_command)
    assert raised.keys() == {"max_tokens", "max_cost", "timeout"}
    result = Rlm(provider, limits=Limits(**raised), price=PRICE).resume(context="\n".join(ITEMS))
    assert result.value == list(map(truth, ITEMS))


def test_the_command_has_room_for_a_second_job_of_the_same_size():
    provider, context = labeller(), "\n".join(ITEMS[:2000])
    script = f"let first = {LABEL_ALL}; final_answer(first == {LABEL_ALL.replace('What', 'And what')});"
    with pytest.raises(RlmError, match="nothing was sent") as refused:
        Rlm(provider, limits=Limits(max_tokens=5000), trace=True).run_script(script, context)
    raised = Limits(**limits_in(refused.value.partial.resume_command))
    assert Rlm(provider, limits=raised).resume(context=context).value is True
    assert len(sent(provider)) == 4000


@pytest.mark.parametrize("agrees", [True, False])
def test_a_person_is_asked_once(agrees):
    provider, questions = labeller(), []
    script = f'try {{ {LABEL_ALL}; print("done"); }} catch {{ print("refused"); }}'
    try:
        result = run(provider, script, confirm=lambda text: questions.append(text) or agrees, max_cost=1)
    except RlmError as error:
        result = error.partial
    assert result.status == ("answered" if agrees else "partial")
    assert result.last_cell.output == ["done" if agrees else "refused"]
    assert len(sent(provider)) == agrees * len(ITEMS)
    assert [question.endswith(": go on?") for question in questions] == [True]


def test_nobody_is_asked_about_a_job_that_fits():
    assert run(labeller(), confirm=pytest.fail, max_cost=5).status == "answered"


def test_the_model_can_fall_back_on_an_estimate():
    turns = iter([SCRIPT, f"final_answer({ESTIMATE}.fees.count);"])
    provider = ScriptedProvider(lambda r: next(turns) if r.turn else reply_to(r.messages[-1].content))
    result = Rlm(provider, limits=Limits(max_tokens=100_000), trace=True).run("Fees?", "\n".join(ITEMS))
    assert result.status == "answered"
    assert result.value == pytest.approx(sum(truth(item) == "fees" for item in ITEMS), abs=400)
    assert [caveat.kind for caveat in result.caveats] == ["estimate"]
    assert "--max-tokens" in result.resume_command


def test_a_job_that_outruns_its_estimate_stops_at_the_limit_and_resumes_item_by_item():
    wordy = ScriptedProvider(lambda request: reply_to(request.messages[-1].content) + "\n" * 10_000)
    with pytest.raises(RlmError, match="max_tokens") as stopped:
        run(wordy, trace=True, max_tokens=300_000, max_cost=100)
    limits = Limits(**limits_in(stopped.value.partial.resume_command), max_cost=100, batch_size=33)
    provider = labeller()
    assert Rlm(provider, limits=limits, price=PRICE).resume(context="\n".join(ITEMS)).value == list(
        map(truth, ITEMS)
    )
    assert sorted(sent(wordy) + sent(provider)) == sorted(ITEMS)


def test_a_yes_allows_what_it_names_and_a_resume_goes_on_from_there():
    questions, script = [], f"{LABEL_ALL}; for i in 0..450 {{ llm(`Note ${{i}}: ` + ctx_slice(0, 30000)); }}"
    provider = ScriptedProvider(lambda request: reply_to(request.messages[-1].content) or "ok")
    with pytest.raises(RlmError, match="limit of") as stopped:
        run(provider, script, confirm=lambda text: not questions.append(text), trace=True, max_cost=0.5)
    allowed, estimate = map(float, re.findall(r"\$([\d.]+\d)", questions[0])[1:])
    partial = stopped.value.partial
    assert estimate < partial.usage.cost <= allowed < 0.5 + 3 * estimate
    assert limits_in(partial.resume_command)["max_cost"] >= 2 * partial.usage.cost


def test_a_no_that_has_to_be_awaited_is_a_no():
    with pytest.raises(RlmError, match="nothing was sent"):
        run(labeller(), confirm=lambda _: asyncio.sleep(0, False), max_cost=1)
