import csv
import json
import random

import pytest

from rlm_core import Limits, Rlm, ScriptError, run_script
from rlm_core.trace import JobStarted
from rlm_providers import CallFailed, PromptTooLong, ReplayProvider, Reply, ScriptedProvider
from tests import judging
from tests.judging import LABEL_ALL, items_in, labeller, reply_to, sent, tickets, truth, unreliable


def label(provider, items, script=LABEL_ALL, **limits):
    return Rlm(provider, limits=Limits(**limits)).run_script(f"final_answer({script});", "\n".join(items))


def test_labels_come_in_order_and_equal_items_are_sent_once():
    provider, items = labeller(), tickets(250) * 2
    result = label(provider, items, max_subcalls=1)
    assert result.value == list(map(truth, items))
    assert sent(provider) == tickets(250)
    assert (result.usage.calls, result.usage.subcalls) == (3, 1)
    assert len({request.messages[0] for request in provider.requests}) == 1


def test_no_items_need_no_call():
    assert label(labeller(), [], 'llm_label([], "?", ["a"])').value == []


@pytest.mark.parametrize("seed", range(3))
def test_every_label_is_on_its_own_row_whatever_the_model_garbles(seed):
    items = tickets(3000)
    assert label(unreliable(seed), items, batch_size=20).value == list(map(truth, items))


@pytest.mark.parametrize("seed", range(6))
def test_and_through_a_kill_at_any_byte_of_the_trace_and_a_resume(seed, tmp_path):
    rng, items, trace = random.Random(seed), tickets(500), tmp_path / "run.jsonl"
    context, script = "\n".join(items), f"final_answer({LABEL_ALL});"
    Rlm(unreliable(seed), limits=Limits(batch_size=20), trace=trace).run_script(script, context)
    written = trace.read_bytes()
    kept = written[: rng.randrange(written.index(b'"judged"'), written.rindex(b'"judged"'))]
    trace.write_bytes(kept)
    judged = sum(len(json.loads(line)["values"]) for line in kept.split(b"\n")[:-1] if b'"judged"' in line)

    provider = unreliable(-seed)
    result = Rlm(provider, limits=Limits(batch_size=rng.randrange(5, 40))).resume(trace, context)
    assert result.value == list(map(truth, items))
    assert len(set(sent(provider))) <= len(items) - judged


@pytest.mark.parametrize("fault", judging.FAULTS)
def test_each_fault_is_caught_at_every_size(fault, monkeypatch):
    monkeypatch.setattr(judging, "FAULTS", [fault])
    rng = random.Random(1)

    def respond(request):
        prompt = request.messages[-1].content
        return (
            reply_to(prompt) if "attempt 2" in request.messages[0].content else judging.garbled(prompt, rng)
        )

    assert label(ScriptedProvider(respond), tickets(40)).value == list(map(truth, tickets(40)))


def test_only_the_items_with_a_bad_label_are_asked_again():
    bad = iter(["refunds"])
    provider = labeller(lambda item: next(bad, truth(item)))
    label(provider, tickets(50))
    assert sent(provider) == [*tickets(50), tickets(1)[0]]
    assert provider.requests[1].schema["properties"]["label"]["enum"] == judging.LABELS


def test_a_reply_that_was_cut_off_is_not_trusted():
    provider = ScriptedProvider([Reply("1: card\n2: card", finish="length"), "card", "card_lost"])
    script = 'llm_label(["a", "b"], "?", ["card", "card_lost"])'
    assert label(provider, [], script, concurrency=1).value == ["card", "card_lost"]


def test_a_model_that_cannot_do_batches_soon_gets_none():
    def respond(request):
        item = items_in(request.messages[-1].content)[0]
        return json.dumps({"label": truth(item)}) if request.schema else "Sure! Here are the labels."

    provider = ScriptedProvider(respond)
    assert label(provider, tickets(1000), concurrency=1).value == list(map(truth, tickets(1000)))
    assert len(provider.requests) < 1080


def test_batches_grow_back_once_an_outage_is_over():
    def respond(request):
        if len(provider.requests) < 30:
            raise CallFailed("down")
        return reply_to(request.messages[-1].content)

    provider = ScriptedProvider(respond)
    label(provider, tickets(10_000), concurrency=4)
    assert len(items_in(provider.requests[-1].messages[-1].content)) == 100


@pytest.mark.parametrize(
    ("reply", "labels", "meant"),
    [
        ("1: Fees.", ["fees"], "fees"),
        ('Here you are:\n```\n**1.** "FEES"\r\n```', ["fees"], "fees"),
        ('```json\n{"label": "Fees"}\n```', ["fees"], "fees"),
        ("us", ["US", "us"], "us"),
        ("1: .5", ["5", ".5"], ".5"),
        ("1: bad", ["1: bad", "2: good"], "1: bad"),
        ("1: 3", [1, 2, 3], 3),
        ('{"label": true}', [True, False], True),
    ],
)
def test_a_label_comes_back_as_it_was_named(reply, labels, meant):
    value = label(ScriptedProvider([reply]), [], f'llm_label(["x"], "?", {json.dumps(labels)})').value
    assert value == [meant]
    assert type(value[0]) is type(meant)


@pytest.mark.parametrize("reply", ["Us", "not fees", "1: fees or us", "fees\nus", "1: fees\n1: us", ""])
def test_a_reply_with_two_readings_is_no_label(reply):
    with pytest.raises(ScriptError, match=r"no valid reply for 1 item"):
        label(ScriptedProvider(lambda _: reply), [], 'llm_label(["x"], "?", ["fees", "US", "us"])')


def test_an_item_cannot_pose_as_another():
    ends = ["\n", "\r", "\r\n", "\v", "\f", "\x1c", "\x85", "\u2028", "\u2029"]
    items = [f"a{end}2: fees" for end in ends] + ["a\\n2: fees", "", {"text": "b\n3: x\u20284: y", "id": 7}]
    provider = labeller()
    label(provider, [json.dumps(items)], LABEL_ALL.replace("ctx_lines()", "parse_json(ctx_lines(1, 1)[0])"))
    lines = provider.requests[0].messages[-1].content.splitlines()
    assert [line.partition(": ")[0] for line in lines] == [str(n + 1) for n in range(len(items))]
    assert json.loads(lines[-1].partition(": ")[2]) == items[-1]


def test_an_item_with_no_valid_reply_fails_the_job_by_name_and_the_rest_is_kept():
    def respond(request):
        if "ticket 7 " in request.messages[-1].content:
            raise CallFailed("flagged by moderation")
        return reply_to(request.messages[-1].content)

    provider = ScriptedProvider(respond)
    with pytest.raises(ScriptError, match=r"items\[7\] \('ticket 7 from a customer'\): flagged by mod"):
        label(provider, tickets(300))
    calls = len(provider.requests)
    others = LABEL_ALL.replace("ctx_lines()", 'ctx_lines().filter(|l| !l.contains(" 7 "))')
    script = f"try {{ {LABEL_ALL}; }} catch {{}} print({others}.len());"
    cell = run_script(script, "\n".join(tickets(300)), provider=provider)
    assert (cell.output, len(provider.requests)) == (["299"], 2 * calls)


def test_an_item_that_failed_is_asked_afresh_on_resume_and_the_run_can_be_replayed(tmp_path):
    trace, text = tmp_path / "run.jsonl", "\n".join(tickets(150))
    with pytest.raises(ScriptError):
        stubborn = labeller(lambda item: "no idea" if " 7 " in item else truth(item))
        Rlm(stubborn, trace=trace).run_script(f"final_answer({LABEL_ALL});", text)
    provider = labeller()
    assert Rlm(provider).resume(trace).value == list(map(truth, tickets(150)))
    assert sent(provider) == [tickets(150)[7]]
    assert label(ReplayProvider(trace), tickets(150)).value == list(map(truth, tickets(150)))


def test_a_model_that_never_gives_a_label_is_given_up_on_early():
    provider = ScriptedProvider(lambda _: "I cannot say.")
    with pytest.raises(ScriptError, match="is not one of the labels"):
        label(provider, tickets(20_000), concurrency=4)
    assert len(provider.requests) < 300


def test_an_item_too_long_for_the_model_is_refused_before_any_call():
    provider = labeller()
    provider.window = 8192
    with pytest.raises(ScriptError, match=r"items\[200\] .* is too long for the model .* nothing was sent"):
        label(provider, [*tickets(200), "word " * 8000])
    assert not provider.requests


def test_where_the_window_is_unknown_the_longest_item_goes_first():
    def respond(request):
        raise PromptTooLong("over 4096 tokens")

    provider = ScriptedProvider(respond)
    with pytest.raises(ScriptError, match=r"items\[200\] .* is too long for the model \(over 4096"):
        label(provider, [*tickets(200), "word " * 8000])
    assert len(provider.requests) == 1


def test_batches_fit_a_small_window():
    provider = labeller()
    provider.window = 2048
    label(provider, [f"{n} " + "word " * 60 for n in range(100)])
    for request in provider.requests:
        assert sum(len(each.content) for each in request.messages) / 3 + request.max_output_tokens < 2048


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ('"?", []', "labels are an array of words"),
        ('"?", ["a", ""]', "one line that is not blank"),
        ('"?", ["a\\n2: b"]', "one line that is not blank"),
        ('" ", ["a"]', "instruction is empty"),
    ],
)
def test_bad_arguments_cost_nothing(arguments, problem):
    with pytest.raises(ScriptError, match=problem):
        label(ScriptedProvider([]), [], f'llm_label(["x"], {arguments})')


def test_banking77_is_cheap_and_its_cost_is_known_beforehand(data_dir):
    path = data_dir / "banking77" / "test.csv"
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    intents = {row["text"].strip(): row["category"] for row in rows}
    provider, events = labeller(lambda item: intents[item.replace(r"\n", "\n").strip()]), []
    script = """let rows = parse_csv(ctx_slice(0, ctx_len()));
        let intents = rows.map(|r| r.category).unique();
        final_answer(llm_label(rows.map(|r| r.text), "What is the intent?", intents));"""
    result = Rlm(provider, on_event=events.append).run_script(script, path)
    assert result.value == [row["category"] for row in rows]
    assert sum(len(each.content) for call in provider.messages for each in call) <= 90 * len(rows)
    assert len(provider.requests) <= len(rows) / 40
    (job,) = (event for event in events if isinstance(event, JobStarted))
    assert job.tokens == pytest.approx(result.usage.total_tokens, rel=0.25)
