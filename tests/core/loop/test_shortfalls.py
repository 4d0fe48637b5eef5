"""What an answer lacks is still stated where tools, follow-ups and resuming are involved."""

import pytest

from rlm_core import InputError, Limits, Rlm, RlmError
from rlm_core.trace import Trace
from tests.support import COUNT_ERRORS, LOG, model, told


def owner(host: str) -> str:
    return {"db1": "Storage"}[host]


def partial(rlm):
    with pytest.raises(RlmError) as raised:
        rlm.run("How many?", LOG)
    return raised.value.partial


def test_a_tool_error_is_a_caveat_only_if_a_script_went_on_after_it():
    caught = 'let n = 0; for h in ["db1", "db2"] { try { owner(h); n += 1; } catch {} } final_answer(n);'
    [caveat] = Rlm(model(caught), tools=[owner]).run("?", LOG).caveats
    assert (caveat.kind, "KeyError: 'db2'" in caveat.message) == ("failed_tools", True)
    assert Rlm(model('owner("db2");', COUNT_ERRORS), tools=[owner]).run("?", LOG).caveats == []


def test_a_follow_up_of_a_partial_answer_says_so_to_the_model_and_the_user():
    script = 'for l in ctx_lines() { llm(l); remember("n", 2); }'
    first = partial(Rlm(model(script, "final_answer(2);"), limits=Limits(max_subcalls=2)))
    provider = model("final_answer(4);")
    second = Rlm(provider).run("Twice that?", LOG, after=first)
    assert "This answer was partial: the run used all its 2 sub-calls" in told(provider, 1)
    assert [caveat.kind for caveat in second.caveats] == ["earlier_partial"]


def test_a_run_that_met_the_depth_limit_has_a_resume_command():
    provider = model('final_answer(rlm_call("q", ctx_grep("ERROR")));')
    result = partial(Rlm(provider, limits=Limits(max_depth=1), trace=True))
    assert result.resume_command == f"rlm resume {result.run_id} --max-depth 2"


def test_a_run_with_tools_is_resumed_only_with_them(tmp_path):
    turns, trace = ('print(owner("db1"));', COUNT_ERRORS), tmp_path / "run.jsonl"
    rlm = Rlm(
        model(*turns), tools=[owner], instructions="Be brief.", limits=Limits(max_iterations=1), trace=trace
    )
    assert partial(rlm).resume_command is None
    assert Trace.read(trace).started.settings["instructions"] == "Be brief."
    with pytest.raises(InputError, match="had the tool owner"):
        Rlm(model(*turns)).resume(trace)
    assert Rlm(model(*turns), tools=[owner]).resume(trace).answer == "10"


def test_the_resume_command_raises_the_limit_that_a_child_met():
    script = 'try { rlm_call("q", ctx_grep("ERROR")); } catch {} ' + COUNT_ERRORS
    result = partial(Rlm(model(script, child="print(1);"), limits=Limits(max_iterations=2), trace=True))
    assert result.stop_reason == "failed_calls"
    assert result.resume_command == f"rlm resume {result.run_id} --max-iterations 4"


def test_a_refused_job_that_is_caught_leaves_the_answer_partial_unless_it_is_estimated():
    def rlm(instead):
        label = 'llm_label(items, "Is it bad?", ["yes", "no"])'
        items = "let items = ctx_lines().map(|l| l + ` and many more words, to make this too dear`);"
        script = f"{items} try {{ {label}; }} catch {{ {instead} }} {COUNT_ERRORS}"
        return Rlm(model(script), limits=Limits(max_tokens=14_000), trace=True)

    result = partial(rlm(""))
    assert (result.stop_reason, "--max-tokens" in result.resume_command) == ("failed_calls", True)
    result = rlm('llm_estimate(items, "Is it bad?", ["yes", "no"], 0.3);').run("?", LOG)
    assert [caveat.kind for caveat in result.caveats] == ["estimate"]
