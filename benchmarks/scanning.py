"""Scanning a context, beside ripgrep.

The log is the six Loghub samples (CRLF) repeated to 1 GB, with one rare line. The tree is 20,000 files of
about 4 KB cut from the same logs, in 200 folders, under a .gitignore of 40 rules. Both are in the page cache.
ripgrep is timed as a whole process. In the rows marked "whole process", ours is `rlm run` with a script of
one `ctx_count`, less the time that the same command takes on a file of one line. In the others it is one call
on a context that is already open. Times are medians of five, with the two programs alternating, and every
count must equal ripgrep's. Memory is the peak of a fresh process.

ripgrep's own time on the same log varies from hour to hour on one machine, between 0.045 and 0.14 s for the
literal pattern, while ours takes 0.12 to 0.17 s. So the first ratio ranges from 0.9 to about 3.
"""

import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import RARE_LINE, RLM, SCRATCH, Row, Skipped, data, median_seconds, run_process, show
from rlm_core.context import Context, Room

LOG_BYTES = 1 << 30
FILES = 20_000
RUNS = 5
AMPLE = {"seconds": 600, "max_bytes": 1 << 30}
SELECTIVE = (
    "Quota Exceeded",
    "(?i)disk quota exceeded",
    "FATAL|segfault|Quota",
    r"Accepted password for \w+ from \d+\.\d+",
    r"\buid \d{4}\b",
)
DENSE = "Failed password"
ADDRESSES = r"Failed password .* from (\d+\.\d+\.\d+\.\d+)"
WHOLE_PROCESS = """
import sys
from rlm_core.context import Context
with Context.open([sys.argv[1]]) as context:
    context.count("(?i)disk quota exceeded", seconds=600)
    context.grep("Accepted password", seconds=600, max_bytes=1 << 30)
"""


def measure() -> Iterator[Row]:
    if not shutil.which("rg"):
        raise Skipped("needs ripgrep")
    sample = b"".join(path.read_bytes() + b"\r\n" for path in sorted(data("logs").glob("*.log")))
    log, tree = _write_log(sample), _write_tree(sample)
    megabytes = run_process([sys.executable, "-c", WHOLE_PROCESS, log], runs=1).megabytes
    yield Row(
        "memory to open, count and grep 1 GB", f"{megabytes:.0f} MB", "", "under 200 MB", megabytes < 200
    )
    yield Row("open 1 GB of logs", f"{median_seconds(lambda: Context.open([log]).close()):.2f} s")
    for pattern in SELECTIVE[:2]:
        yield _whole_process("1 GB", log, pattern, 1.3)
    yield _whole_process(f"{FILES:,} files", tree, DENSE, 2.5)
    with Context.open([log]) as context:

        def count(pattern: str) -> int:
            return context.count(pattern, seconds=600)

        def grep(pattern: str) -> int:
            return context.grep(pattern, **AMPLE).count("\n") + 1

        def extract(pattern: str) -> int:
            return sum(map(len, context.search(pattern, seconds=600).extract(Room(1 << 30))))

        for pattern in SELECTIVE:
            yield _beside("`ctx_count`, 1 GB", count, ["-c", pattern, log], 1.5)
            yield _beside("`ctx_grep`, 1 GB", grep, ["-N", pattern, log], 1.5)
        yield _beside("`ctx_count`, 1 GB, one line in 16", count, ["-c", DENSE, log])
        yield _beside("`ctx_grep`, 1 GB, one line in 16", grep, ["-N", DENSE, log])
        yield _beside("`ctx_extract`, 1 GB, one line in 16", extract, ["-or", "$1", ADDRESSES, log])
    with Context.open([tree]) as context:
        yield _beside(f"each further count, {FILES:,} files", count, ["-c", DENSE, tree])


def _whole_process(size: str, path: Path, pattern: str, limit: float) -> Row:
    script, tiny = SCRATCH / "count.rhai", SCRATCH / "one-line.log"
    script.write_text(f"print(ctx_count({json.dumps(pattern)}));", encoding="utf-8")
    tiny.write_bytes(RARE_LINE)

    def count(_: str, path: Path = path) -> int:
        return int(run_process([RLM, "run", script, "-f", path], runs=1).stdout)

    work = f"whole process, `ctx_count`, {size}"
    return _beside(work, count, ["-c", pattern, path], limit, partial(count, pattern, tiny))


def _beside(
    work: str,
    ours: Callable[[str], int],
    arguments: list,
    limit: float | None = None,
    start_up: Callable[[], object] = lambda: None,
) -> Row:
    pattern = arguments[-2]

    def ripgrep() -> bytes:
        return subprocess.run(["rg", "--no-filename", *arguments], stdout=subprocess.PIPE, check=True).stdout

    lines = ripgrep().splitlines()
    expected = sum(map(int, lines)) if "-c" in arguments else len(lines)
    if (found := ours(pattern)) != expected:
        raise RuntimeError(f"{work}, {pattern}: {found} results, but ripgrep has {expected}")
    rounds = [
        [median_seconds(each, 1) for each in (partial(ours, pattern), start_up, ripgrep)] for _ in range(RUNS)
    ]
    total, overhead, peer = map(statistics.median, zip(*rounds, strict=True))
    seconds = total - overhead
    return Row(
        f"{work}: `{pattern}`",
        f"{seconds:.3f} s ({seconds / peer:.1f}×)",
        f"ripgrep {peer:.3f} s",
        f"at most {limit}×" if limit else "",
        seconds <= limit * peer if limit else None,
    )


def _write_log(sample: bytes) -> Path:
    log, copies = SCRATCH / "scanning.log", LOG_BYTES // len(sample)
    if not log.exists() or log.stat().st_size != copies * len(sample) + len(RARE_LINE):
        SCRATCH.mkdir(exist_ok=True)
        with log.open("wb") as file:
            for copy in range(copies):
                file.write(sample + RARE_LINE if copy == copies // 2 else sample)
    return log


def _write_tree(sample: bytes) -> Path:
    tree = SCRATCH / "scanning-tree"
    if not (tree / ".gitignore").exists():
        lines = sample.replace(b"\r", b"").splitlines(keepends=True)
        for number in range(FILES):
            folder = tree / f"package{number // 1000}" / f"module{number // 100}"
            folder.mkdir(parents=True, exist_ok=True)
            first = number * 30 % len(lines)
            (folder / f"file{number}.txt").write_bytes(b"".join(lines[first : first + 30]))
        (tree / ".git").mkdir(exist_ok=True)
        rules = "".join(f"*.ext{number}\nbuild{number}/\n" for number in range(20))
        (tree / ".gitignore").write_text(rules, encoding="utf-8")
    return tree


if __name__ == "__main__":
    show(measure())
