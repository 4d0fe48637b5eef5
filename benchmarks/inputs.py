"""Opening compressed logs, archives and mail.

The log is 400 MB of the Loghub samples' lines (LF), shuffled and each given a new number, so that it
compresses as a real log does; xz and bzip2 get the first 40 MB. Each tool packs it at its default level,
but xz at 1. Ours is `rlm run` with a script that prints the length, less the time that the same command
takes on a file of one line. The peer is the system's own tool, writing the text to a file as we do. Times
are medians of three, and the length must be the plain file's. Memory is the peak of the whole process.
"""

import mailbox
import random
import shutil
import subprocess
from collections.abc import Iterator
from email.message import EmailMessage
from pathlib import Path

from benchmarks.common import RLM, SCRATCH, Finished, Row, Skipped, data, run_process, show

LARGE, SMALL = 400_000_000, 40_000_000
MESSAGES = 5000
TOOLS = (
    ("gzip", "gz", LARGE, []),
    ("zstd", "zst", LARGE, []),
    ("xz", "xz", SMALL, ["-1"]),
    ("bzip2", "bz2", SMALL, []),
)
FOLDER = SCRATCH / "inputs"


def measure() -> Iterator[Row]:
    if missing := [tool for tool, *_ in TOOLS if not shutil.which(tool)]:
        raise Skipped(f"needs {', '.join(missing)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "length.rhai").write_text("print(ctx_len());", encoding="utf-8")
    (FOLDER / "line.log").write_bytes(b"one line\n")
    start = _open(FOLDER / "line.log", runs=5).seconds
    plain = _open(_log(LARGE))
    yield Row("open 400 MB of plain log", f"{plain.seconds - start:.2f} s, {plain.megabytes:.0f} MB")
    for tool, suffix, size, level in TOOLS:
        log = _log(size)
        packed = log.with_suffix(f".log.{suffix}")
        if not packed.exists():
            subprocess.run([tool, "-qk", *level, log], check=True)
        ours = _open(packed)
        peer = run_process(["sh", "-c", f'{tool} -dc "$0" > "$1"; rm "$1"', packed, FOLDER / "out"]).seconds
        assert int(ours.stdout) == log.stat().st_size
        ratio = (ours.seconds - start) / peer
        yield Row(
            f"open {size // 10**6} MB of log from .{suffix}",
            f"{ours.seconds - start:.2f} s, {ours.megabytes:.0f} MB",
            f"`{tool} -d` {peer:.2f} s ({ratio:.2f}×)",
            "at most 1.5×",
            ratio <= 1.5,
        )
    yield Row(f"open an mbox of {MESSAGES:,} messages", f"{_open(_mbox()).seconds - start:.2f} s")


def _open(path: Path, runs: int = 3) -> Finished:
    return run_process([RLM, "run", FOLDER / "length.rhai", "--context-file", path], runs)


def _lines() -> list[bytes]:
    return [line for path in sorted(data("logs").glob("*.log")) for line in path.read_bytes().splitlines()]


def _log(size: int) -> Path:
    path = FOLDER / f"{size}.log"
    if not path.exists():
        lines, rng, number = _lines(), random.Random(0), 0
        with path.with_suffix(".part").open("wb") as file:
            while file.tell() < size:
                rng.shuffle(lines)
                file.write(b"".join(b"%d %b\n" % pair for pair in enumerate(lines, number)))
                number += len(lines)
        path.with_suffix(".part").rename(path)
    return path


def _mbox() -> Path:
    path = FOLDER / "list.mbox"
    if not path.exists():
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = "José <j@example.com>", "a@example.com", "Café"
        message.set_content("Voilà:\n" + b"\n".join(_lines()[:20]).decode(), cte="quoted-printable")
        box, saved = mailbox.mbox(path), bytes(message)
        for _ in range(MESSAGES):
            box.add(saved)
        box.close()
    return path


if __name__ == "__main__":
    show(measure())
