"""The API that a program builds on."""

import asyncio
import datetime
import decimal
from pathlib import Path

import pandas as pd
import pydantic
import pytest

import rlm_core
from rlm_core import (
    BudgetExceeded,
    Cancelled,
    InputError,
    Limits,
    Result,
    Rlm,
    RlmError,
    Workspace,
    run_script,
)
from rlm_core.trace import Call, Ended, Started
from rlm_providers import Price, ScriptedProvider
from tests.support import COUNT_ERRORS, LOG, ask, model, rlm


def test_a_mapping_names_texts_and_never_reads_the_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("from the disk", encoding="utf-8")
    cell = run_script('ctx_grep("text|disk")', {"a.txt": "my text", "b.md": "x\r\nmore text"})
    assert cell.value == "a.txt:1:my text\nb.md:2:more text"


ROWS = [
    {"zip": "00501", "n": 1, "price": 0.1 + 0.2, "day": datetime.date(2026, 1, 2), "note": None},
    {"zip": "10001", "n": 2**60 + 1, "price": None, "day": datetime.date(2026, 3, 4), "note": 'a\n"b"'},
]


@pytest.mark.parametrize("form", [list, iter, pd.DataFrame])
def test_rows_become_a_table_with_every_cell_as_given(form):
    result = Rlm(model()).run_script('final_answer(sql("SELECT * FROM sales"));', {"sales": form(ROWS)})
    assert result.value == [row | {"day": row["day"].isoformat()} for row in ROWS]


def test_a_frames_index_is_kept_where_it_is_data():
    frame = pd.DataFrame({"city": ["a", "a", "b"], "n": [decimal.Decimal("1.5"), 2, 3]})
    context = {"sums": frame.groupby("city").sum(), "big": frame[frame.n > 2]}
    context["years"] = pd.DataFrame({2023: [1], 2024: [2]}, index=["n"]).T
    assert run_script('ctx_grep("")', context).value.splitlines() == [
        'sums.jsonl:1:{"city":"a","n":3.5}',
        'sums.jsonl:2:{"city":"b","n":3}',
        'big.jsonl:1:{"index":2,"city":"b","n":3}',
        'years.jsonl:1:{"index":2023,"n":1}',
        'years.jsonl:2:{"index":2024,"n":2}',
    ]


@pytest.mark.parametrize(
    ("context", "error"),
    [
        ({}, "empty mapping"),
        ({"a": Path("a")}, "give text"),
        ({"a": b"x"}, "give text"),
        ({"a": ["x"]}, "row 1 of 'a'"),
        ({"a": [{"b": object()}]}, "not plain data"),
        ({"a\nb": "x"}, "cannot name"),
        ({"a": [], "a.jsonl": ""}, "both be named"),
    ],
)
def test_a_wrong_mapping_is_refused(context, error):
    with pytest.raises(InputError, match=error):
        Workspace.open(context)


@pytest.mark.parametrize("context", [ROWS, pd.DataFrame(ROWS)])
def test_rows_with_no_name_are_not_taken_for_paths(context):
    with pytest.raises(TypeError, match="need a name"):
        Workspace.open(context)


def test_a_run_on_a_mapping_resumes_from_its_trace():
    with pytest.raises(RlmError):
        Rlm(ScriptedProvider([]), trace=True).run("?", {"a.log": LOG, "sales": ROWS})
    assert Rlm(model(COUNT_ERRORS)).resume().answer == "10"


def test_a_pydantic_model_is_a_schema():
    class Count(pydantic.BaseModel):
        errors: pydantic.PositiveInt

    turns = [f'final_answer(#{{errors: {sign}ctx_count("ERROR")}});' for sign in "- "]
    result = ask(model(*turns), schema=Count)
    assert (result.value, result.answer, result.usage.turns) == (Count(errors=10), '{"errors": 10}', 2)


def test_instructions_reach_the_root_alone_and_a_change_in_them_is_asked_afresh():
    provider = model('final_answer(rlm_call("Size?", ctx_slice(0, 9)));')
    Rlm(provider, instructions="Answer in German.", trace=True).run("?", LOG)
    assert ["Answer in German." in messages[0].content for messages in provider.messages] == [True, False]
    assert Rlm(model(COUNT_ERRORS), instructions="Answer in German.").resume().answer == "n=9"
    assert Rlm(model(COUNT_ERRORS), instructions="Count.").resume().answer == "10"


@pytest.mark.parametrize(
    "options", [{"embed": False}, {"include": ["*.py"]}, {"includ": None}, {"shema": {}}]
)
def test_an_open_workspace_takes_no_input_option(options):
    with Workspace.open(LOG) as workspace, pytest.raises(TypeError, match=next(iter(options))):
        ask(model(COUNT_ERRORS), workspace, **options)


@pytest.mark.parametrize("options", [{"include": ["*.py"]}, {"embed_model": "m"}, {"allow_secrets": "no"}])
def test_an_option_that_would_have_no_effect_is_refused_with_an_empty_result(options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", ".")) as raised:
        ask(model(COUNT_ERRORS), **options)
    assert isinstance(raised.value, ValueError)
    assert isinstance(raised.value.partial, Result)


@pytest.mark.parametrize(
    "arguments", [{"sub_price": Price.per_million(1, 2)}, {"limits": {}}, {"price": (1, 2)}]
)
def test_a_wrong_argument_is_refused(arguments):
    with pytest.raises(InputError, match=next(iter(arguments)).replace("_", ".")):
        Rlm(model(), **arguments)


def test_every_public_error_is_in_one_tree():
    public = [getattr(rlm_core, name) for name in rlm_core.__all__]
    errors = [each for each in public if isinstance(each, type) and issubclass(each, BaseException)]
    assert len(errors) > 5
    assert all(issubclass(error, RlmError) for error in errors)


async def by_question(request):
    if request.turn.question == "hang":
        await asyncio.Event().wait()
    return COUNT_ERRORS


def test_concurrent_runs_have_their_own_budget_progress_events_and_end():
    async def serve():
        engine = Rlm(ScriptedProvider(by_question))
        hung, counting = engine.start("hang", LOG), engine.start("count", LOG * 2)
        poor = engine.start("count", LOG, limits=Limits(max_tokens=100))
        events = [event async for event in counting]
        assert (type(events[0]), type(events[-1])) == (Started, Ended)
        assert [event.question for event in events if isinstance(event, Call)] == ["count"]
        assert (await counting).answer == "20"
        with pytest.raises(BudgetExceeded):
            await poor
        while not (hung.progress() and hung.progress().in_flight):
            await asyncio.sleep(0.01)
        assert (counting.progress().usage.calls, hung.progress().usage.calls) == (1, 0)
        with pytest.raises(RuntimeError, match="await run"):
            hung.result()
        hung.cancel()
        with pytest.raises(Cancelled) as raised:
            await hung
        assert (raised.value.partial.stop_reason, bool(raised.value.partial.run_id)) == ("interrupted", True)

    asyncio.run(serve())


def test_a_run_can_be_followed_and_cancelled_with_no_event_loop():
    engine = Rlm(ScriptedProvider(by_question))
    hung, counting = engine.start("hang", LOG), engine.start("count", LOG)
    assert list(counting)[-1].answer == counting.result().answer == "10"
    counting.cancel()
    hung.cancel()
    with pytest.raises(Cancelled):
        hung.result()
    assert counting.result().answer == "10"


def test_the_library_names_arguments_and_the_command_names_flags():
    with pytest.raises(InputError) as raised:
        ask(model(COUNT_ERRORS), limits={"max_cost": 1})
    assert "`max_cost` cannot be kept" in str(raised.value)
    assert "--" not in str(raised.value)
    done = rlm("query", "?", "--context", "x", "--llm-cmd", "true", "--max-cost", 1)
    assert "--max-cost cannot be kept" in done.stderr


def test_long_ids_infinities_and_empty_frames_reach_sql():
    ids, frame = [12345678901234567, 12345678901234569], pd.DataFrame({"x": [1.0, float("inf")], "y": 1})
    context = {"a": [{"id": decimal.Decimal(id)} for id in ids], "b": frame, "c": frame[frame.x < 0]}
    script = """final_answer([
        sql("FROM a").map(|row| row.id),
        sql("SELECT count(x) AS n FROM b")[0].n,
        sql("SELECT count(y) AS n FROM c")[0].n,
    ]);"""
    assert Rlm(model()).run_script(script, context).value == [ids, 2, 0]


def test_a_listener_that_would_never_be_awaited_is_refused():
    with pytest.raises(InputError, match="not awaited"):
        Rlm(model(), on_event=asyncio.sleep)
