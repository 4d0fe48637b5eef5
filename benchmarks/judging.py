"""Labelling many items.

A scripted model on loopback knows each item's label and counts a token for four characters, so these rows
measure the engine and say nothing of any model's accuracy. Figures are whole `rlm run` processes with the
trace and an empty cache. The timed model takes 250 ms a call, 32 at once; the share of the cap that is busy
is the calls' time over the span from first to last. The unreliable model drops, doubles, renumbers, reorders,
recases or invents lines in a fifth of its replies, and fails a tenth of its calls. BANKING77 is by Casanueva
and others (PolyAI, 2020; CC BY 4.0); the figure for LOTUS's `sem_map` was measured once, on such messages.
"""

import csv
import json
import random
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.common import RLM, SCRATCH, Finished, Row, data, run_process, show
from rlm_core.trace import History
from tests.judging import LABEL_ALL, coverage, garbled, reply_to, tickets, truth
from tests.model_server import ModelServer, Raw

FOLDER = SCRATCH / "judging"
LATENCY, CAP = 0.25, 32
BANKING = """let rows = sql("SELECT text, category FROM test");
print(llm_label(rows.map(|r| r.text), "What is the intent?", rows.map(|r| r.category).unique()).len());"""


def _run(
    script: str, context: Path, reply: Callable[[str], object], latency: float = 0
) -> tuple[Finished, list[dict], int]:
    """The process, the events of its trace, and the characters that it sent."""
    shutil.rmtree(FOLDER / "home", ignore_errors=True)
    (FOLDER / "job.rhai").write_text(script, encoding="utf-8")
    with ModelServer(lambda messages: reply(messages[-1]["content"]), latency=latency) as server:
        command = [RLM, "run", FOLDER / "job.rhai", "--context-file", context, "--base-url", server.url]
        command += ["--concurrency", CAP, "--max-tokens", 10**8]
        finished = run_process(command, runs=1, env={"RLM_HOME": str(FOLDER / "home")})
    sent = sum(len(message["content"]) for request in server.requests for message in request.messages)
    with History(FOLDER / "home").find().open(encoding="utf-8") as trace:
        return finished, [json.loads(line) for line in trace if '"judged"' not in line[:20]], sent


def _tickets(count: int) -> Path:
    path = FOLDER / f"{count}.txt"
    path.write_text("\n".join(tickets(count)), encoding="utf-8")
    return path


def _banking() -> Iterator[Row]:
    path = data("banking77") / "test.csv"
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    intents = {row["text"].replace("\n", r"\n"): row["category"] for row in rows}
    _, events, sent = _run(BANKING, path, lambda prompt: reply_to(prompt, intents.get))
    usage, each = events[-1]["usage"], sent / len(rows)
    yield Row("BANKING77, 77 labels: characters sent an item", f"{each:.0f}", "LOTUS: 313", "90", each <= 90)
    each = len(rows) / usage["calls"]
    yield Row("the same: items a call", f"{each:.0f}", "LOTUS: 1", "40", each >= 40)
    error = next(event["tokens"] for event in events if "new_items" in event) / usage["total_tokens"] - 1
    yield Row("the same: error of the estimate", f"{error:+.1%}", "", "within 25%", abs(error) <= 0.25)


def _unreliable() -> Row:
    rng = random.Random(0)

    def reply(prompt: str) -> object:
        if rng.random() < 0.1:
            return Raw(500)
        return garbled(prompt, rng) if rng.random() < 0.2 else reply_to(prompt)

    finished, events, _ = _run(f'final_answer({LABEL_ALL}.join(" "));', _tickets(100_000), reply)
    pairs = zip(finished.stdout.split(), tickets(100_000), strict=True)
    wrong = sum(label != truth(item) for label, item in pairs)
    ours = f"{wrong} on the wrong row, in {events[-1]['usage']['calls']:,} calls"
    return Row("100,000 labels from the unreliable model", ours, "", "0", not wrong)


def _timed(count: int) -> tuple[Finished, float]:
    finished, events, _ = _run(f"print(count_by({LABEL_ALL}));", _tickets(count), reply_to, LATENCY)
    calls = [event for event in events if event["event"] == "call"]
    span = max(call["end"] for call in calls) - min(call["start"] for call in calls)
    return finished, len(calls) * LATENCY / CAP / span


def _coverage() -> Row:
    held = coverage(seed=1)
    work = "`llm_estimate` on sorted input, shares of 0.05% to 50%, 200 trials"
    return Row(work, f"the interval holds the truth in {held:.1%}", "", "93%", held >= 0.93)


def measure() -> Iterator[Row]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    small, busy = _timed(100_000)
    ours = f"{small.seconds:.1f} s, {busy:.0%} of the cap busy, {small.megabytes:.0f} MB"
    yield Row("100,000 labels", ours, "", "90%, 400 MB", busy >= 0.9 and small.megabytes < 400)
    large, _ = _timed(1_000_000)
    ratio = large.seconds / small.seconds
    ours = f"{large.seconds:.0f} s ({ratio:.1f}× as long), {large.megabytes:.0f} MB"
    yield Row("a million labels", ours, "", "12×", ratio <= 12)
    yield _unreliable()
    yield _coverage()
    yield from _banking()


if __name__ == "__main__":
    show(measure())
