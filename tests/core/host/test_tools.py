import asyncio
import dataclasses
import datetime
import signal
import subprocess
import sys
import threading
from typing import Literal

import pytest

from rlm_core import InputError, Limits, MaxIterationsExceeded, Rlm, run_script
from tests.support import LOG, ROOT, model


def owner(host: str, level: Literal["team", "lead"] = "team") -> str:
    """The team that owns a host.

    More that the model need not see.
    """
    return {"db": "storage"}[host] + ("" if level == "team" else " lead")


async def total(numbers: list[float]) -> float:
    await asyncio.sleep(0)
    return sum(numbers)


def anything(value):
    @dataclasses.dataclass
    class Row:
        day: datetime.date
        ids: tuple

    return {"row": Row(datetime.date(2026, 1, 2), (1, 2**70)), "object": object(), "function": open}[value]


def run(script, **options):
    return run_script(script, tools=[owner, total, anything], **options)


def test_a_tool_is_in_the_prompt_and_counts_as_evidence():
    provider = model('final_answer(owner("db"));')
    assert Rlm(provider, tools=[owner]).run("Who?", LOG).answer == "storage"
    system = provider.messages[0][0].content
    assert 'The team that owns a host. `level` is one of ["team", "lead"].' in system
    assert "More that" not in system


def test_plain_and_async_tools_give_plain_data():
    cell = run('print(owner("db", "lead"), total([1, 2.5]), "db".owner()); anything("row")')
    assert cell.output == ["storage lead 3.5 storage"]
    assert cell.value == '#{"day": "2026-01-02", "ids": [1, "1180591620717411303424"]}'


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("owner(1)", "needs string for `host`"),
        ("owner()", "owner(host: string"),
        ('owner("db", "boss")', "`level` is wrong"),
        ('total([1, "2"])', "`numbers.1` is wrong"),
        ('owner("web")', "owner failed: KeyError: 'web'"),
        ('ownr("db")', "did you mean `owner`"),
        ('anything("object")', "anything failed"),
        ('anything("function")', "anything failed"),
        ("anything(|| 1)", "closure"),
        ("owner.__globals__", "owner"),
        ('owner("db").__class__', "__class__"),
    ],
)
def test_a_wrong_call_is_a_script_error_and_no_object_crosses(script, error):
    assert error in run(script).error


def test_a_tools_exception_can_be_caught_and_holds_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "k" * 30)
    cell = run(f'try {{ owner("{key[:15]}" + "{key[15:]}") }} catch (e) {{ print(e.message) }}')
    assert cell.output == ["owner failed: KeyError: '[key]'"]


def test_a_tool_has_a_time_limit():
    released = threading.Event()

    def hang():
        released.wait()

    cell = run_script("hang()", tools=[hang], limits=Limits(tool_timeout=0.05))
    released.set()
    assert "hang did not finish in 0.05 s" in cell.error


def test_a_tool_is_called_only_where_the_script_really_goes():
    called = []

    def page(who: str) -> None:
        called.append(who)

    script = 'for p in ["a", "bb", "ccc"] { if llm(p) == "no" { page(p); break; } page("after " + p); }'
    assert run_script(script, provider=model(), tools=[page]).error is None
    assert called == ["a"]


def test_each_turn_calls_a_tool_afresh_and_a_resume_does_not(tmp_path):
    levels, trace = [0], tmp_path / "run.jsonl"

    def level() -> int:
        return levels[-1]

    def set_level(to: int) -> None:
        levels.append(to)

    up = "set_level(1); print(level());"
    scripts = ("print(level());", up, "set_level(2); throw level();", up, "final_answer(level());")
    with pytest.raises(MaxIterationsExceeded):
        Rlm(model(*scripts), tools=[level, set_level], limits=Limits(max_iterations=4), trace=trace).run(
            "?", LOG
        )
    assert Rlm(model(*scripts), tools=[level, set_level]).resume(trace).value == 1
    assert levels == [0, 1, 2, 1]


def named(name):
    def tool():
        pass

    tool.__name__ = name
    return tool


def by_keyword(*, host: str):
    pass


def takes_an_object(lock: threading.Thread):
    pass


@pytest.mark.parametrize(
    ("tools", "error"),
    [
        ([lambda: 1], "defined with a name"),
        ([owner, owner], "already have"),
        ([named("sql")], "already have"),
        ([named("len")], "already have"),
        ([named("while")], "reserved word"),
        ([by_keyword], "by position"),
        ([takes_an_object], "not plain data"),
        (owner, "`tools` cannot be"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_at_once(tools, error):
    with pytest.raises(InputError, match=error):
        Rlm(model(), tools=tools)


KILLED = """
import os, sys
from rlm_core import Rlm
from tests.support import LOG, model

def ticket(number: int) -> int:
    if number == 3 and sys.argv[1] == "run":
        os.kill(os.getpid(), 9)
    print("called", number, flush=True)
    return number * 10

script = "let sum = 0; for n in 1..=4 { sum += ticket(n); } final_answer(sum);"
rlm = Rlm(model(script), tools=[ticket], trace=True)
print((rlm.run("?", LOG) if sys.argv[1] == "run" else rlm.resume()).answer)
"""


def test_a_killed_run_resumes_without_calling_a_tool_twice():
    first, second = (
        subprocess.run([sys.executable, "-c", KILLED, step], cwd=ROOT, capture_output=True, text=True)
        for step in ("run", "resume")
    )
    assert (first.returncode, first.stdout) == (-signal.SIGKILL, "called 1\ncalled 2\n")
    assert second.stdout == "called 3\ncalled 4\n100\n", second.stderr
