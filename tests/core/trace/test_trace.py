import errno
import json
import os
import stat
from pathlib import Path

import pytest

from rlm_core import (
    BudgetExceeded,
    InputError,
    Limits,
    MaxIterationsExceeded,
    ProviderError,
    Rlm,
    ScriptError,
)
from rlm_core.trace import History, Trace
from rlm_providers import BadTrace, CallFailed, ReplayProvider, Reply, Tokens
from tests.support import COUNT_ERRORS, LOG, ask, model, prompts, stand_in

TURNS = (
    'remember("r", ctx_lines(1, 30).map(|l| llm(l)).join("")); print(budget());',
    'final_answer(recall("r").len() + " " + rlm_call("size", ctx_slice(0, 100)));',
)


def test_the_library_writes_a_trace_only_when_asked():
    ask(model(COUNT_ERRORS))
    assert not list(Path(os.environ["RLM_HOME"]).rglob("*.jsonl"))
    result = Rlm(model(COUNT_ERRORS), trace=True).run("?", LOG)
    path = History().find()
    assert path.stem == result.run_id
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert Trace.read(path).ended.usage == result.usage


def test_a_key_never_reaches_the_trace(monkeypatch):
    key = "sk-test-0123456789abcdefghij"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    Rlm(model('print(ctx_grep("sk-"));', COUNT_ERRORS), trace=True).run("?", f"key={key}\n{LOG}")
    assert key not in History().find().read_text(encoding="utf-8")


def test_a_trace_cut_at_any_byte_resumes_without_repeating_a_call(tmp_path):
    path = tmp_path / "run.jsonl"
    whole = Rlm(model(*TURNS), trace=path).run("?", LOG)
    recorded = path.read_bytes()
    just_before_a_line_end = recorded.index(b"\n", recorded.index(b'"event": "call"'))
    for size in (just_before_a_line_end, *range(recorded.index(b"\n") + 1, len(recorded), 977)):
        path.write_bytes(recorded[:size])
        finished = len(Trace.read(path).calls)
        provider = model(*TURNS)
        result = Rlm(provider).resume(path)
        assert (result.answer, result.run_id) == (whole.answer, whole.run_id)
        assert len(provider.requests) == whole.usage.calls - finished
        assert result.usage.calls == len(Trace.read(path).calls) == whole.usage.calls


def test_a_run_resumes_after_an_outage():
    def flaky(prompt):
        if prompt.startswith("2"):
            raise ProviderError("down")
        return stand_in(prompt)

    with pytest.raises(ProviderError):
        Rlm(model(*TURNS, llm=flaky), trace=True).run("?", LOG)
    finished = {call.key for call in Trace.read(History().find()).calls}
    provider = model(*TURNS)
    assert Rlm(provider).resume().answer == ask(model(*TURNS)).answer
    assert len(finished) > 1
    assert finished.isdisjoint(request.key for request in provider.requests)


@pytest.mark.parametrize("limit", [{"max_iterations": 1}, {"max_tokens": 30_000}])
def test_a_run_resumes_under_a_raised_limit(limit):
    def wordy(prompt):
        return Reply(stand_in(prompt), Tokens(10, 1000))

    before, after = model(*TURNS, llm=wordy), model(*TURNS, llm=wordy)
    with pytest.raises((BudgetExceeded, MaxIterationsExceeded)):
        Rlm(before, limits=Limits(**limit), trace=True).run("?", LOG)
    assert Rlm(after).resume().answer == ask(model(*TURNS)).answer
    assert sorted(prompts(before) + prompts(after)) == sorted(LOG.splitlines()[:30])
    assert not any(
        request.turn and request.turn.number == 1 and not request.turn.depth for request in after.requests
    )


def test_resume_refuses_a_changed_file_and_names_it(tmp_path):
    for name in ("same.log", "changed.log"):
        (tmp_path / name).write_text(LOG, encoding="utf-8")
    Rlm(model(COUNT_ERRORS), trace=True).run("?", tmp_path)
    (tmp_path / "changed.log").write_text(LOG.replace("500 ERROR", "500 WARNS"), encoding="utf-8")
    with pytest.raises(InputError, match=r"changed\.log has changed"):
        Rlm(model(COUNT_ERRORS)).resume()


def test_any_trace_replays(tmp_path):
    whole = Rlm(model(*TURNS), trace=tmp_path / "whole").run("?", LOG)
    assert Rlm(ReplayProvider(tmp_path / "whole")).run("?", LOG).answer == whole.answer

    cut_short = model("print(ctx_len());", 'final_answer("so far");')
    with pytest.raises(MaxIterationsExceeded):
        Rlm(cut_short, limits=Limits(max_iterations=1), trace=tmp_path / "partial").run("?", LOG)
    with pytest.raises(BudgetExceeded) as raised:
        Rlm(ReplayProvider(tmp_path / "partial")).run("?", LOG)
    assert (raised.value.partial.answer, raised.value.partial.stop_reason) == ("so far", "max_iterations")


@pytest.mark.parametrize(
    ("question", "context"), [("another?", LOG), ("?", "x" + LOG)], ids=["question", "prompt"]
)
def test_a_replay_gives_no_reply_that_was_meant_for_something_else(tmp_path, question, context):
    Rlm(model(*TURNS), trace=tmp_path / "run").run("?", LOG)
    with pytest.raises(ProviderError, match="live model"):
        Rlm(ReplayProvider(tmp_path / "run")).run(question, context)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hello\n", "not an rlm trace"),
        (json.dumps({"event": "start", "version": 99}) + "\n", "upgrade"),
        (json.dumps({"event": "start", "version": 1}) + "\n", "damaged"),
    ],
)
def test_a_foreign_file_is_not_read_as_a_trace(tmp_path, content, message):
    (tmp_path / "run").write_text(content, encoding="utf-8")
    for read in (Trace.read, ReplayProvider):
        with pytest.raises(BadTrace, match=message):
            read(tmp_path / "run")


def failing_once():
    failures = [CallFailed("busy")]

    def reply(_):
        if failures:
            raise failures.pop()
        return "yes"

    return reply


def test_a_resumed_run_does_not_reuse_a_turn_that_saw_other_output():
    first = 'try { ctx_lines(1, 1); print(llm("p")); } catch { print("failed"); }'
    before = model(first, 'remember("seen", "failed");', "", llm=failing_once())
    with pytest.raises(MaxIterationsExceeded):
        Rlm(before, limits=Limits(max_iterations=2), trace=True).run("?", LOG)
    after = model(first, 'remember("seen", "yes");', 'final_answer(recall("seen"));')
    assert Rlm(after).resume().answer == "yes"


def test_a_run_resumed_with_more_room_asks_again_for_cut_replies():
    script = 'ctx_lines(1, 1); final_answer(llm("p"));'
    with pytest.raises(ScriptError):
        Rlm(model(script, llm=lambda _: Reply("ha", finish="length")), trace=True).run("?", LOG)
    assert (
        Rlm(model(script, llm=lambda _: "half"), limits=Limits(max_reply_tokens=9000)).resume().answer
        == "half"
    )


def test_a_replay_fails_where_the_recording_did(tmp_path):
    attempt = 'ctx_lines(1, 1); let r = "failed"; try { r = llm("p"); } catch { }'
    provider = model(
        attempt + 'remember("r", r);', attempt + 'final_answer(recall("r") + r);', llm=failing_once()
    )
    Rlm(provider, trace=tmp_path / "run").run("?", LOG)
    assert Rlm(ReplayProvider(tmp_path / "run")).run("?", LOG).answer == "failedyes"


def test_a_replayed_child_does_not_get_its_siblings_answer(tmp_path):
    script = 'final_answer(ctx_lines().map(|l| rlm_call("who?", l)));'
    provider = model(script, child=lambda request: f'final_answer("{"Ann" in request.messages[1].content}");')
    Rlm(provider, trace=tmp_path / "run").run("?", "Ann\nBob")
    with pytest.raises(ProviderError, match="live model"):
        Rlm(ReplayProvider(tmp_path / "run")).run("?", "Ann\nCat")


@pytest.mark.parametrize(("turns_taken", "calls"), [(1, "aabbaab"), (2, "aabaab")])
def test_a_resume_tries_a_failed_tool_again_only_if_none_has_returned_since(turns_taken, calls):
    called = []

    def tick(word: str) -> int:
        called.append(word)
        if called == ["a", "a", "b"]:
            raise OSError("down")
        return len(called)

    turns = ('print([tick("a"), tick("a"), tick("b")]);',) * 2 + (COUNT_ERRORS,)
    with pytest.raises(MaxIterationsExceeded):
        Rlm(model(*turns), tools=[tick], limits=Limits(max_iterations=turns_taken), trace=True).run("?", LOG)
    result = Rlm(model(*turns), tools=[tick]).resume()
    assert "".join(called) == calls
    first = Trace.read(History().find()).cells["root", 1].cell
    assert first.output == ["[1, 2, 4]"] if turns_taken == 1 else "OSError: down" in first.error
    assert result.usage.subcalls == 0


def test_lines_that_the_disk_refused_are_written_once_it_has_room(tmp_path, monkeypatch):
    write, room = os.write, [2000]

    def short_of_room(file, data):
        if not os.path.samefile(f"/dev/fd/{file}", tmp_path / "run"):
            return write(file, data)
        if room[0] <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        written = write(file, data[: room[0]])
        room[0] -= written
        return written

    def free_space(_):
        assert not room[0]
        room[0] = 10**9
        return "yes"

    monkeypatch.setattr(os, "write", short_of_room)
    provider = model(f'print(ctx_slice(0, 3000)); llm("p"); {COUNT_ERRORS}', llm=free_space)
    result = Rlm(provider, trace=tmp_path / "run").run("?", LOG)
    assert (result.caveats, Trace.read(tmp_path / "run").usage) == ([], result.usage)


def test_a_huge_answer_is_clipped_in_the_trace_only(tmp_path):
    result = Rlm(model(), trace=tmp_path / "run").run_script(
        "final_answer(ctx_slice(0, ctx_len()));", LOG * 200
    )
    assert len(result.answer) > 4_000_000 > (tmp_path / "run").stat().st_size
