import json
import os
import random
import time
from contextlib import closing

import pytest

from rlm_core import Limits, MaxIterationsExceeded, Rlm
from rlm_core.trace import History, Trace
from rlm_core.trace.summary import Totals, summarise
from rlm_core.trace.writer import TraceWriter
from rlm_providers import Price
from tests.support import COUNT_ERRORS, LOG, model, rlm

PRICE = Price.per_million(3, 15)


def record(question="How many?", script=COUNT_ERRORS, price=PRICE, **limits):
    engine = Rlm(model(script), trace=True, price=price, limits=Limits(**limits))
    return engine.run(question, LOG)


def trace_of(result):
    return History().path_for(result.run_id)


def without_end(path):
    path.write_bytes(path.read_bytes()[:-20])
    return path


def stats(*arguments):
    done = rlm("stats", "--json", *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_no_runs_yet():
    assert rlm("stats").stdout.startswith("No runs yet")
    assert stats()["runs"] == 0


def test_totals_and_the_latest_runs():
    first, unpriced = record(), record("Why \x1b[2J[red]so\nmany?", price=None)
    with pytest.raises(MaxIterationsExceeded) as stopped:
        record(script="print(1);", max_iterations=1)
    partial = stopped.value.partial
    by_hand = Rlm(model(), trace=True).run_script("ctx_len()", LOG)
    usages = [result.usage for result in (first, unpriced, partial)]

    totals = stats("--last", 2)
    assert (totals["runs"], totals["by_status"]) == (4, {"answered": 3, "partial": 1})
    assert totals["cost"] == pytest.approx(first.usage.cost + partial.usage.cost)
    assert totals["unpriced_runs"] == 1
    assert totals["total_tokens"] == sum(usage.total_tokens for usage in usages)
    assert totals["bytes_kept_out"] == sum(len(LOG) - usage.bytes_sent for usage in usages)
    assert [run["run_id"] for run in totals["recent"]] == [by_hand.run_id, partial.run_id]

    shown = rlm("stats").stdout
    assert first.run_id in shown
    assert r"Why \x1b[2J[red]so many?" in shown
    assert "script: ctx_len()" in shown


def test_runs_in_quick_succession_keep_their_order():
    start = Trace.read(trace_of(record())).started
    paths = [History().path_for(f"20270101-000000-{number:06}") for number in range(40, 0, -1)]
    for path in paths:
        with closing(TraceWriter(path, resuming=False)) as writer:
            writer.write(start)
    assert History().paths()[1:] == paths


def test_killed_running_and_damaged_runs_are_listed():
    killed, running, damaged, newer = (record() for _ in range(4))
    without_end(trace_of(killed))
    trace_of(damaged).write_bytes(b"\xff\x00 not a trace\n")
    trace_of(newer).write_bytes(trace_of(newer).read_bytes().replace(b'"version": 2', b'"version": 99'))
    with closing(TraceWriter(without_end(trace_of(running)), resuming=True)):
        totals = stats()
        assert "damaged" in rlm("stats").stdout
    assert {run["run_id"]: run["status"] for run in totals["recent"]} == {
        killed.run_id: "killed",
        running.run_id: "running",
        damaged.run_id: "damaged",
        newer.run_id: "damaged",
    }
    assert totals["cost"] == pytest.approx(killed.usage.cost + running.usage.cost)


@pytest.mark.parametrize(
    ("question", "script"),
    [
        ('What of , "schema": 1}?', COUNT_ERRORS),
        ("é" * 20_000, COUNT_ERRORS),
        ("All?", 'final_answer(ctx_grep("."));'),
    ],
    ids=["framing", "long question", "long answer"],
)
def test_a_summary_agrees_with_the_whole_trace(question, script):
    path = trace_of(record(question, script))
    summary = summarise(path)
    assert (summary.status, summary.question, summary.usage) == ("answered", question, Trace.read(path).usage)


def test_any_damage_leaves_a_summary_that_adds_up():
    path = trace_of(record())
    lines, statuses = path.read_text(encoding="utf-8").splitlines(), set()
    for seed in range(400):
        chance = random.Random(seed)
        events = [json.loads(line) for line in lines[: chance.choice([-1, None])]]
        event = chance.choice(events)
        fields = event.get("usage", event) if seed % 2 else event
        fields[chance.choice(list(fields))] = chance.choice([None, "x", [], {}, float("nan"), 10**400])
        path.write_text("".join(json.dumps(event) + "\n" for event in events), encoding="utf-8")
        summary = summarise(path)
        statuses.add(summary.status)
        json.dumps(vars(Totals.of([summary.usage])), allow_nan=False)
    assert statuses >= {"answered", "killed", "damaged"}


def test_pruning_deletes_only_our_old_traces_and_none_that_is_running(tmp_path):
    old, running, recent = (trace_of(record()) for _ in range(3))
    folder = History().folder
    copy, stranger = folder / "keep-me.jsonl", folder / "20200101-000000-abcdef.jsonl"
    link, target = folder / "20200101-000000-000000.jsonl", tmp_path / "elsewhere.jsonl"
    copy.write_bytes(old.read_bytes())
    target.write_bytes(old.read_bytes())
    link.symlink_to(target)
    stranger.write_text('{"mine": true}\n', encoding="utf-8")
    with closing(TraceWriter(running, resuming=True)):
        for path in (old, running, copy, stranger, target):
            os.utime(path, (time.time() - 31 * 86_400,) * 2)
        assert stats("--prune", 30)["pruned"] == [old.stem]
        assert rlm("stats", "--prune", -1).returncode == 2
        assert stats("--prune", 0)["pruned"] == [recent.stem]
    assert set(folder.iterdir()) == {running, copy, stranger, link}
    assert target.exists()
