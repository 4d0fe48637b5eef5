import json
import random
import re
import stat
from contextlib import closing

import pytest

from rlm_cli.views.highlight import pieces
from rlm_cli.views.listings import told_apart
from rlm_cli.views.page import render_page
from rlm_core import IncompleteAnswer, MaxIterationsExceeded
from rlm_core.trace import History
from rlm_core.trace.outline import Outline
from rlm_core.trace.writer import TraceWriter
from rlm_providers import CallFailed, Reply, TransientError
from tests.cli.traced_runs import FAN_OUT, Page, engine, make_hostile_trace, owner, written_page
from tests.support import COUNT_ERRORS, LOG, rlm


def views():
    """The latest run in the terminal, and the text of its page."""
    return rlm("trace").stdout, Page(render_page(Outline.read(History().find()))).text


def test_a_run_in_the_terminal_and_as_json():
    result = engine(FAN_OUT, "nope();", COUNT_ERRORS).run("How many errors?", LOG)
    shown = rlm("trace", result.run_id[-6:]).stdout
    for part in (
        "How many errors?",
        "Turn 3",
        "child: Anything odd?",
        "500 llm calls",
        "│ error:",
        "Answer\n10",
    ):
        assert part in shown
    assert "… 1 INFO all is well → no" in shown
    assert len(shown.splitlines()) < 60
    assert rlm("trace", "--full").stdout.count("• llm") == 503

    run = json.loads(rlm("trace", "--json").stdout)
    assert (run["status"], run["answer"], run["usage"]["cost"]) == ("answered", "10", result.usage.cost)
    first = run["turns"][0]
    assert len(first["llm_calls"]) == 500
    assert [len(child["turns"][0]["llm_calls"]) for child in first["children"]] == [1, 1, 1]


@pytest.mark.parametrize("flags", [[], ["--full"], ["--json"]])
def test_escape_sequences_and_markup_do_not_act_on_the_terminal(flags):
    make_hostile_trace()
    done = rlm("trace", *flags, env={"FORCE_COLOR": "1", "TERM": "xterm"})
    assert done.returncode == 0
    assert "[2J[/red]" in done.stdout
    assert "\x1b" not in re.sub(r"\x1b\[[\d;]*m", "", done.stdout)


def test_a_partial_run_and_its_resumption():
    turns = ('print(llm("a"));', 'print(llm("b"));', COUNT_ERRORS)
    with pytest.raises(MaxIterationsExceeded):
        engine(*turns, max_iterations=1).run("How many?", LOG)
    first = Outline.read(History().find()).root().turns[0].ran
    for view in views():
        assert "Last call, at the limit" in view
        assert "Partial answer" in view
        assert f"rlm resume {History().find().stem} --max-iterations 2" in view

    engine(*turns).resume()
    run = Outline.read(History().find())
    assert run.root().turns[0].ran == first
    assert len(run.root().charges()) == len(run.calls)
    for view in views():
        assert "resumed 1 time" in view
        assert "Last call" not in view


def refusing(prompt):
    raise CallFailed("the filter objected")


@pytest.mark.parametrize("broken", [refusing, lambda _: Reply("ha", finish="length")], ids=["failed", "cut"])
def test_calls_that_a_resume_made_good_do_not_read_as_failed(broken):
    script = "for l in ctx_lines(1, 3) { try { llm(l); } catch { } } final_answer(ctx_len());"
    with pytest.raises(IncompleteAnswer) as raised:
        engine(script, llm=broken).run("?", LOG)
    partial = raised.value.partial
    assert "Caveats:\n- 3 model calls failed" in partial.report
    for view in views():
        assert "3 model calls failed" in view
        assert partial.resume_command == f"rlm resume {partial.run_id}"
        assert partial.resume_command in view

    usage = engine(script).resume().usage
    for view in views():
        assert "failed" not in view.lower().replace("failed ones", "")
        assert "rlm resume" not in view
    charges = Outline.read(History().find()).root().charges()
    assert sum(charge.tokens.total for charge in charges) == usage.total_tokens


def test_a_run_that_ran_out_of_sub_calls_speaks_to_the_reader():
    with pytest.raises(IncompleteAnswer):
        engine("for l in ctx_lines(1, 9) { llm(l); }", COUNT_ERRORS, max_subcalls=4).run("?", LOG)
    closing = rlm("trace").stdout.partition("Partial answer")[2]
    assert f"rlm resume {History().find().stem} --max-subcalls 8" in closing
    assert "Answer from what you have" not in closing


def test_turns_that_a_resume_did_not_need_are_marked():
    with pytest.raises(MaxIterationsExceeded):
        engine('ctx_lines(1, 1); final_answer(llm("p"));', llm=refusing, max_iterations=2).run("?", LOG)
    engine().resume()
    turns = Outline.read(History().find()).root().turns
    assert [turn.superseded for turn in turns] == [False, True, True]
    assert "Turn 2, not needed after the resume" in rlm("trace").stdout


def test_a_trace_outside_the_history_is_resumed_by_its_path(tmp_path):
    (tmp_path / "app.log").write_text(LOG, encoding="utf-8")
    running = engine("print(1);", max_iterations=1)
    running.trace = tmp_path / "my run.jsonl"
    with pytest.raises(MaxIterationsExceeded) as raised:
        running.run("?", tmp_path / "app.log")
    expected = f"rlm resume '{running.trace}' --context-file {tmp_path / 'app.log'} --max-iterations 2"
    assert raised.value.partial.resume_command == expected


def test_jobs_tools_and_lost_replies_are_shown():
    losses = [TransientError("the line went dead", billed=True)]

    def losing_one(_):
        if losses:
            raise losses.pop()
        return "no"

    script = 'llm_label(ctx_lines(), "Which?", ["good", "bad"]); owner("web1"); llm("p");'
    engine(script + COUNT_ERRORS, llm=losing_one, tools=[owner]).run("?", LOG)
    for view in views():
        for part in ("llm_label of 1,000 items", "990 × good · 10 × bad", 'owner("web1")', "team 4"):
            assert part in view
        assert re.search(r"1 attempt gave no usable reply; up to .* may be billed \(the line went dead", view)
    (turn,) = json.loads(rlm("trace", "--json").stdout)["turns"]
    assert (turn["jobs"][0]["judged"], turn["tool_calls"][0]["value"]) == (1000, "team 4")


@pytest.mark.parametrize(
    ("prompts", "own"),
    [
        (["Is this urgent? Line: disk full", "Is this urgent? Line: all well"], ["disk full", "all well"]),
        (["one", "two"], ["one", "two"]),
        (["the very same prompt, twice"] * 2, ["the very same prompt, twice"] * 2),
        (
            [f"{task} the following text: {n}" for task in ("Translate", "Sum up") for n in (1, 2)],
            ["1", "2", "1", "2"],
        ),
        (["字" * 500 + "甲", "字" * 500 + "乙"], ["字" * 12 + "甲", "字" * 12 + "乙"]),
    ],
)
def test_a_row_starts_where_its_prompt_differs(prompts, own):
    assert [rest for _, rest in told_apart(prompts)] == own


def test_a_row_shows_what_differs_after_a_very_long_opening():
    engine().run_script(
        'for n in ["cat", "dog"] { llm(ctx_slice(0, 9000) + " Is a " + n + " in it?"); }', LOG
    )
    assert re.findall(r"(\w+) in it\? → no", rlm("trace").stdout) == ["cat", "dog"]


def test_a_run_that_was_killed_or_is_still_going():
    result = engine(f'rlm_call("Odd?", "text"); {COUNT_ERRORS}').run("How many?", LOG)
    path = History().find()
    whole = path.read_bytes()
    for end in range(whole.index(b"\n") + 1, len(whole), 150):
        path.write_bytes(whole[:end])
        assert "was killed" in render_page(Outline.read(path))
    path.write_bytes(whole[: whole.index(b'"event": "cell"')])
    for view in views():
        assert f"rlm resume {result.run_id}" in view
        assert "did not finish" in view
        assert 'rlm_call("Odd?", "text")' in view
    with closing(TraceWriter(path, resuming=True)):
        assert all("still going" in view for view in views())


def test_a_script_run_by_hand():
    engine().run_script("print(111 * 3);", LOG)
    for view in views():
        assert "A script run by hand" in view
        assert view.count("333") - History().find().stem.count("333") == 1


def test_the_page_is_private_and_replaces_only_a_page(tmp_path):
    engine(COUNT_ERRORS).run("How many?", LOG)
    for name in ("run.html", "app.log"):
        (tmp_path / name).write_text("mine", encoding="utf-8")
        (tmp_path / name).chmod(0o644)
    assert "How many?" in written_page(tmp_path)
    assert stat.S_IMODE((tmp_path / "run.html").stat().st_mode) == 0o600
    for target, complaint in (("app.log", "not an .html file"), ("no/run.html", "cannot write")):
        done = rlm("trace", "--html", tmp_path / target)
        assert (done.returncode, complaint in done.stderr) == (2, True)
    assert (tmp_path / "app.log").read_text(encoding="utf-8") == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["app.log", "run.html"]


def test_a_missing_or_damaged_run_is_one_message(tmp_path):
    (tmp_path / "bad.jsonl").write_text("hello\n", encoding="utf-8")
    for arguments, complaint in (([], "no run yet"), ([tmp_path / "bad.jsonl"], "not an rlm trace")):
        done = rlm("trace", *arguments)
        assert (done.returncode, done.stdout, complaint in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("start", "time", "yesterday"),
        ("start", "question", 7),
        ("call", "start", "soon"),
        ("call", "cost", float("nan")),
        ("call", "tokens", {"input": "many"}),
        ("cell", "cell", {"output": [None]}),
        ("child", "agent", "root"),
        ("end", "status", "fine"),
    ],
)
def test_a_wrong_field_is_damage(kind, field, value):
    engine('rlm_call("Anything odd?", "text");', COUNT_ERRORS).run("How many errors?", LOG)
    path = History().find()
    events = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    next(event for event in events if event["event"] == kind)[field] = value
    path.write_text("".join(json.dumps(event) + "\n" for event in events), encoding="utf-8")
    done = rlm("trace")
    assert (done.returncode, done.stdout, f"{path} is damaged" in done.stderr) == (2, "", True)


def test_highlighting_loses_no_text():
    for seed in range(500):
        text = "".join(random.Random(seed).choices([*"\"'`\\/*\n(é1. ", "let", "f("], k=30))
        assert "".join(piece for _, piece in pieces(text)) == text
