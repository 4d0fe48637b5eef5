"""The script language beside plain Python, and how well its model calls overlap.

Loops are timed by the thread's CPU clock, as the best of five runs, each script beside the same loop in a
Python function. Growth is the time for ten times the items, over the time for the items.
Calls go to a stand-in model on an event loop, which takes a fixed time and serves 32 calls at once.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from benchmarks.common import Row, show
from rlm_core.lang import Effect, Library, Sandbox, Stream

CAP = 32
LINES = [
    f"Dec 10 06:{n % 60:02}:46 LabSZ sshd[{n}]: {'Failed' if n % 4 == 0 else 'Accepted'} password "
    f"for root from 10.0.{n % 7}.{n % 250} port {n % 60000} ssh2"
    for n in range(10_000)
]
LIBRARY = Library()


def batches() -> Iterator[list[str]]:
    return (LINES for _ in range(100))


@LIBRARY.function("ctx_lines() -> array", "A million lines.")
def ctx_lines(host: object) -> Stream:
    return Stream(batches)


class Model:
    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.slots = asyncio.Semaphore(CAP)
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def reply(self, prompt: str) -> str:
        async with self.slots:
            await asyncio.sleep(self.delay)
        return "yes" if len(prompt) % 2 else "no"


@LIBRARY.function("llm(prompt: string) -> string", "A stand-in.", effect=Effect.CALL)
def llm(model: Model, prompt: str, *, occurrence: int) -> Future[str]:
    return asyncio.run_coroutine_threadsafe(model.reply(prompt), model.loop)


def run(source: str, model: Model | None = None) -> tuple[str | None, float]:
    outcome = Sandbox().run(source, libraries=[LIBRARY], host=model, lookahead=2 * CAP)
    if outcome.error:
        raise RuntimeError(outcome.error)
    return outcome.value, outcome.seconds


def count_lines() -> int:
    n = 0
    for line in Stream(batches):
        if "Failed password" in line:
            n += 1
    return n


def tally_lines() -> int:
    counts: dict[str, int] = {}
    for line in Stream(batches):
        fields = line.split(" ")
        if len(fields) > 10 and fields[5] == "Failed":
            counts[fields[10]] = counts.get(fields[10], 0) + 1
    return len(counts)


def sum_ports() -> int:
    total = 0
    for line in Stream(batches):
        total += int(line.split()[-2])
    return total


def add_integers() -> int:
    total = 0
    for i in range(2_000_000):
        total += i * i % 7
    return total


def collatz() -> int:
    steps = 0
    for start in range(1, 10_000):
        n = start
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
    return steps


LOOPS: list[tuple[str, float, Callable[[], int], str]] = [
    (
        "script: count matches in a million lines",
        2,
        count_lines,
        'let n = 0; for line in ctx_lines() { if line.contains("Failed password") { n += 1; } } n',
    ),
    (
        "script: split and tally a million lines",
        2,
        tally_lines,
        """let counts = #{};
        for line in ctx_lines() {
            let fields = line.split(" ");
            if fields.len() > 10 && fields[5] == "Failed" {
                counts[fields[10]] = (counts[fields[10]] ?? 0) + 1;
            }
        }
        counts.len()""",
    ),
    (
        "script: parse and add a field of a million lines",
        2,
        sum_ports,
        "let total = 0; for line in ctx_lines() { total += parse_int(line.split()[-2]); } total",
    ),
    (
        "script: an integer `for` loop",
        4,
        add_integers,
        "let total = 0; for i in 0..2_000_000 { total += i * i % 7; } total",
    ),
    (
        "script: an integer `while` loop",
        4,
        collatz,
        """let steps = 0;
        for start in 1..10_000 {
            let n = start;
            while n != 1 { n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 }; steps += 1; }
        }
        steps""",
    ),
]
GROWING = {
    "`s += text`": 'let s = ""; for i in 0..N { s += `line ${i} é`; }',
    "`s = s + text`": 'let s = ""; for i in 0..N { s = s + i + " lines"; }',
    "`reduce` into an array": "(0..N).reduce(|all, i| { all.push(i); all }, []).len()",
    "`a.push(x); f(a)`": "fn last(a) { a[-1] } let a = []; for i in 0..N { a.push(i); last(a); }",
    "`m[k].push(x)`": 'let m = #{k: []}; for i in 0..N { if m["k"].len() >= 0 { m["k"].push(i); } }',
    "`m[k] += 1`": "let m = #{}; for i in 0..N { let k = `${i}`; m[k] = 0; m[k] += 1; }",
}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start


def loops() -> Iterator[Row]:
    for work, target, python, script in LOOPS:
        if run(script)[0] != str(python()):
            raise RuntimeError(f"{work}: the script and Python disagree")
        pairs = [(run(script)[1], cpu_seconds(python)) for _ in range(5)]
        ours, theirs = map(min, zip(*pairs, strict=True))
        ratio = ours / theirs
        yield Row(
            work,
            f"{ours:.2f} s ({ratio:.1f}×)",
            f"Python: {theirs:.2f} s",
            f"at most {target}×",
            ratio <= target,
        )


def growth() -> Iterator[Row]:
    for work, script in GROWING.items():
        small, large = (min(run(script.replace("N", n))[1] for _ in range(3)) for n in ("30_000", "300_000"))
        yield Row(
            f"script: {work}, ten times as often",
            f"{large / small:.0f}× the time",
            "",
            "under 20×",
            large < 20 * small,
        )


def overlap() -> Iterator[Row]:
    script = 'let n = 0; for i in 0..2000 { if llm(`item ${i}`).contains("yes") { n += 1; } }'
    start = time.perf_counter()
    run(script, Model(0.25))
    busy = 2000 * 0.25 / CAP / (time.perf_counter() - start)
    yield Row("script: 2,000 calls of 250 ms", f"{busy:.0%} of the cap busy", "", "at least 90%", busy >= 0.9)

    computing = "let t = 0; for i in 0..15_000_000 { t += i % 7; }"
    chain = 'let s = ""; for i in 0..200 { s = llm(`${s} ${i}`); }'
    model = Model(0.02)
    start = time.perf_counter()
    run(computing)
    for _ in range(200):
        llm(model, "", occurrence=0).result()
    ideal = time.perf_counter() - start
    run(computing + chain, model)
    took = time.perf_counter() - start - ideal
    yield Row(
        "script: computing, then a chain of 200 calls of 20 ms",
        f"{took:.2f} s",
        f"the computing and the calls alone: {ideal:.2f} s",
        "at most 1.15×",
        took <= 1.15 * ideal,
    )


def measure() -> Iterator[Row]:
    yield from loops()
    yield from growth()
    yield from overlap()


if __name__ == "__main__":
    show(measure())
