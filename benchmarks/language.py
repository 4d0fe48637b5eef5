"""The script language beside plain Python.

Loops are timed by the thread's CPU clock, as the best of five runs, each script beside the same loop in a
Python function. Growth is the time for ten times the items, over the time for the items.
The sixty loops of benchmarks/loops run over 100,000 made-up log lines, CSV lines, rows or words, compiling
included. The fast paths were tuned on forty. The others were taken afterwards from scripts that models wrote.
The regex loop is set against `re`, which has no timeout; `ctx_count` is the fast way to do that job.
"""

import inspect
import re
import statistics
import time
from collections.abc import Callable, Iterator

from benchmarks.common import Row, show
from benchmarks.loops import inputs, tuned, tuned_2, unseen
from rlm_core.lang import Library, Sandbox, Stream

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


def run(source: str) -> tuple[str | None, float]:
    outcome = Sandbox().run(source, libraries=[LIBRARY])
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


def match_lines() -> int:
    n, search = 0, re.compile(r"Failed \w+ for").search
    for line in Stream(batches):
        if search(line):
            n += 1
    return n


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
        "count matches in a million lines",
        2,
        count_lines,
        'let n = 0; for line in ctx_lines() { if line.contains("Failed password") { n += 1; } } n',
    ),
    (
        "split and tally a million lines",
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
        "parse and add a field of a million lines",
        2,
        sum_ports,
        "let total = 0; for line in ctx_lines() { total += parse_int(line.split()[-2]); } total",
    ),
    (
        "a regex on each of a million lines",
        2,
        match_lines,
        r'let n = 0; for line in ctx_lines() { if regex_match("Failed \w+ for", line) { n += 1; } } n',
    ),
    (
        "an integer `for` loop",
        4,
        add_integers,
        "let total = 0; for i in 0..2_000_000 { total += i * i % 7; } total",
    ),
    (
        "an integer `while` loop",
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


def ratio_of(loop: Callable[..., object]) -> float:
    given = {name: inputs(100_000)[name] for name in inspect.signature(loop).parameters}
    outcomes = [
        (Sandbox().run(loop.__doc__, constants=given), cpu_seconds(lambda: loop(**given))) for _ in range(5)
    ]
    if outcomes[0][0].value != str(loop(**given)):
        raise RuntimeError(f"{loop.__name__}: the script and Python disagree: {outcomes[0][0]}")
    return min(outcome.seconds for outcome, _ in outcomes) / min(seconds for _, seconds in outcomes)


def sets_of_loops() -> Iterator[Row]:
    for title, modules in (("tuned", (tuned, tuned_2)), ("unseen", (unseen,))):
        functions = [
            each
            for module in modules
            for each in vars(module).values()
            if getattr(each, "__module__", "") == module.__name__
        ]
        ratios = {each.__name__.replace("_", " "): ratio_of(each) for each in functions}
        middle, worst = statistics.median(ratios.values()), max(ratios, key=ratios.get)
        work = f"{len(ratios)} {title} loops"
        yield Row(f"{work}, the median", f"{middle:.1f}×", "Python", "at most 2×", middle <= 2)
        yield Row(
            f"{work}, the worst ({worst})",
            f"{ratios[worst]:.1f}×",
            "Python",
            "at most 4×",
            ratios[worst] <= 4,
        )


def growth() -> Iterator[Row]:
    for work, script in GROWING.items():
        small, large = (min(run(script.replace("N", n))[1] for _ in range(3)) for n in ("30_000", "300_000"))
        yield Row(
            f"{work}, ten times as often",
            f"{large / small:.0f}× the time",
            "",
            "under 20×",
            large < 20 * small,
        )


def measure() -> Iterator[Row]:
    yield from loops()
    yield from sets_of_loops()
    yield from growth()


if __name__ == "__main__":
    show(measure())
