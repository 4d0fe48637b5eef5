"""Scanning a context, beside ripgrep.

The log is the six Loghub samples (CRLF) repeated to 1 GB, with one rare line. The tree is 20,000 files of
about 4 KB cut from the same logs, in 200 folders, under a .gitignore of 40 rules. Both are in the page cache.
ripgrep is timed as a whole process. For the log, ours is one call on an open context, as in a script; opening
happens once a run and has its own row. For the tree, ours is walking, opening and counting together.
Times are medians of nine, taken in turn, and every count must equal ripgrep's. Memory is the peak of a fresh
process.
"""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import SCRATCH, Row, Skipped, data, median_seconds, run_process, show
from rlm_core.context import Context

LOG_BYTES = 1 << 30
FILES = 20_000
RUNS = 9
AMPLE = {"seconds": 600, "max_bytes": 1 << 30}
RARE_LINE = b"Dec 10 12:00:00 LabSZ kernel: Disk Quota Exceeded for uid 4711\r\n"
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
    with Context.open([log]) as context:

        def count(pattern: str) -> int:
            return context.count(pattern, seconds=600)

        def grep(pattern: str) -> int:
            return context.grep(pattern, **AMPLE).count("\n") + 1

        def extract(pattern: str) -> int:
            return len(context.extract(pattern, **AMPLE))

        for pattern in SELECTIVE:
            yield _beside("`ctx_count`, 1 GB", count, ["-c", pattern, log], 1.5)
            yield _beside("`ctx_grep`, 1 GB", grep, ["-N", pattern, log], 1.5)
        yield _beside("`ctx_count`, 1 GB, one line in 16", count, ["-c", DENSE, log])
        yield _beside("`ctx_grep`, 1 GB, one line in 16", grep, ["-N", DENSE, log])
        yield _beside("`ctx_extract`, 1 GB, one line in 16", extract, ["-or", "$1", ADDRESSES, log])
    yield _beside(f"open and count, {FILES:,} files", partial(_open_and_count, tree), ["-c", DENSE, tree], 3)
    with Context.open([tree]) as context:
        yield _beside(f"each further count, {FILES:,} files", count, ["-c", DENSE, tree])


def _open_and_count(folder: Path, pattern: str) -> int:
    with Context.open([folder]) as context:
        return context.count(pattern, seconds=600)


def _beside(work: str, ours: Callable[[str], int], arguments: list, limit: float | None = None) -> Row:
    pattern = arguments[-2]

    def ripgrep() -> bytes:
        return subprocess.run(["rg", "--no-filename", *arguments], stdout=subprocess.PIPE, check=True).stdout

    lines = ripgrep().splitlines()
    expected = sum(map(int, lines)) if "-c" in arguments else len(lines)
    if (found := ours(pattern)) != expected:
        raise RuntimeError(f"{work}, {pattern}: {found} results, but ripgrep has {expected}")
    turns = [(median_seconds(partial(ours, pattern), 1), median_seconds(ripgrep, 1)) for _ in range(RUNS)]
    seconds, peer = map(statistics.median, zip(*turns, strict=True))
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
