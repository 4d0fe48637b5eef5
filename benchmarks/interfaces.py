"""Each command, and the Python and MCP interfaces, at three sizes.

The three figures in a row are for 200 KB, 25 MB and 250 MB of the Loghub samples; for the store, a fifth
of that, without vectors. The script counts failed logins by address. Models are scripted and answer at once.
Commands are whole processes, the median of three (one run for ingest); Python and MCP figures are calls
into a process that has already started. Ten times the size should take at most twelve times as long.
"""

import json
import shlex
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import RLM, SCRATCH, Row, log_of, median_seconds, run_process, show
from benchmarks.mcp_client import time_tool_calls
from benchmarks.queries import TOP_ADDRESS
from rlm_core import Rlm, run_script
from rlm_providers import ScriptedProvider
from rlm_store import Store

SIZES = (200_000, 25_000_000, 250_000_000)
SCRIPT = TOP_ADDRESS[0]
FOLDER = SCRATCH / "interfaces"
WORDS = "authentication failure for root"


def _row(work: str, seconds: list[float]) -> Row:
    times = ", ".join(f"{each * 1000:.{int(each < 0.01)}f}" for each in seconds)
    return Row(work, f"{times} ms", "", "at most 12×", seconds[2] <= 12 * seconds[1])


def _command(*arguments: object, runs: int = 3) -> float:
    return run_process([RLM, *arguments], runs).seconds


def _piped(text: str, *arguments: object) -> float:
    line = f"printf %s {shlex.quote(text)} | {shlex.join(map(str, (RLM, *arguments)))}"
    return run_process(["sh", "-c", line]).seconds


def _store(size: int) -> Path:
    return FOLDER / f"{size}.db"


def _commands(size: int) -> Iterator[tuple[str, float]]:
    context, store = ("--context-file", log_of(size)), ("--store", _store(size))
    model = ("--llm-cmd", f"cat >/dev/null; printf %s {shlex.quote(SCRIPT)}")
    yield "`rlm run`", _piped(SCRIPT, "run", "-", *context)
    yield "`rlm query`, with `--llm-cmd`", _command("query", "?", *context, *model)
    yield "`rlm interactive`, three questions", _piped("a?\nb?\nc?\n", "interactive", *context, *model)
    yield "`rlm trace`", _command("trace")
    yield "`rlm trace --html`", _command("trace", "--html", FOLDER / "run.html")
    yield "`rlm stats`", _command("stats")
    _piped(SCRIPT, "run", "-", *context)
    yield "`rlm resume`, of a script", _command("resume")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(log_of(size))}}
    yield "`rlm hook`", _piped(json.dumps(read), "hook")
    golden = FOLDER / "golden.json"
    case = {"query": "?", "expected_patterns": ["."], "harness_responses": [SCRIPT]}
    golden.write_text(json.dumps([case]), encoding="utf-8")
    yield "`rlm eval --scripted`, one case", _command("eval", golden, "--scripted", *context)
    ingest = ("ingest", "--context-file", log_of(size // 5), *store, "--no-embed")
    yield "`rlm ingest`", _command(*ingest, runs=1)
    yield "`rlm ingest`, unchanged", _command(*ingest)
    yield "`rlm search`", _command("search", WORDS, *store, "--mode", "keyword")
    yield "`rlm docs`", _command("docs", *store)
    yield "`rlm query --store`", _command("query", "?", *store, *model)


def _python(size: int) -> Iterator[tuple[str, float]]:
    log, rlm = log_of(size), Rlm(ScriptedProvider(lambda _: SCRIPT))
    yield "`run_script`", median_seconds(partial(run_script, SCRIPT, log))
    yield "`Rlm.run`", median_seconds(partial(rlm.run, "?", log))
    with Store.open(_store(size)) as store:
        yield "`Store.search`", median_seconds(partial(store.search, WORDS, 10, "keyword"))


def _mcp(size: int) -> Iterator[tuple[str, float]]:
    paths = {"paths": [log_of(size).name]}
    calls = {
        "`size_up`": ("size_up", paths),
        "`run_script`, the file now open": ("run_script", {**paths, "script": SCRIPT}),
        "`search`": ("search", {"query": WORDS, "store": str(_store(size)), "mode": "keyword"}),
    }
    start_up, timed = time_tool_calls(SCRATCH, list(calls.values()))
    yield "MCP, start-up", start_up
    yield from ((f"MCP {name}", seconds) for name, (seconds, _) in zip(calls, timed, strict=True))


def _rows(timings: Callable[[int], Iterator[tuple[str, float]]]) -> Iterator[Row]:
    by_size = [dict(timings(size)) for size in SIZES]
    return (_row(work, [each[work] for each in by_size]) for work in by_size[0])


def measure() -> Iterator[Row]:
    for folder in (FOLDER, SCRATCH / "home"):
        shutil.rmtree(folder, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    for timings in (_commands, _python, _mcp):
        yield from _rows(timings)


if __name__ == "__main__":
    show(measure())
