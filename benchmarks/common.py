"""What every benchmark shares: the row it reports, timers, and a scratch folder."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = ROOT / ".bench"
DATA = Path(os.environ.get("RLM_DATA", ROOT.parent / "shared" / "data"))
RLM = str(Path(sys.executable).with_name("rlm"))
RARE_LINE = b"Dec 10 12:00:00 LabSZ kernel: Disk Quota Exceeded for uid 4711\r\n"


class Skipped(Exception):
    """A benchmark cannot run here; the message says why."""


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is None where there is no target."""

    work: str
    ours: str
    peer: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        cells = (self.work, self.ours, self.peer, self.target, verdict)
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    stdout: str


def data(name: str) -> Path:
    if not (DATA / name).exists():
        raise Skipped(f"needs {name} in the folder that RLM_DATA names")
    return DATA / name


def log_of(size: int) -> Path:
    """A log of about `size` bytes: the Loghub samples (CRLF) over and over, and one rare line at the end."""
    path = SCRATCH / f"{size}.log"
    if not path.exists():
        samples = sorted(data("logs").glob("*.log"), key=lambda log: "SSH" not in log.name)
        sample = b"".join(log.read_bytes().rstrip() + b"\r\n" for log in samples)
        whole, rest = divmod(size, len(sample))
        SCRATCH.mkdir(exist_ok=True)
        with path.with_suffix(".part").open("wb") as file:
            file.writelines([sample] * whole)
            file.write(sample[: sample.rfind(b"\n", 0, rest) + 1] + RARE_LINE)
        path.with_suffix(".part").rename(path)
    return path


def median_seconds(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run_process(command: Sequence[object], runs: int = 3, env: Mapping[str, str] | None = None) -> Finished:
    """Run a command `runs` times and give the run of median duration, with its peak resident memory."""
    finished = []
    for _ in range(runs):
        with tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            process = subprocess.Popen(
                [str(part) for part in command],
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**os.environ, "RLM_HOME": str(SCRATCH / "home"), **(env or {})},
            )
            stdout = process.stdout.read().decode()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                errors.seek(0)
                raise RuntimeError(f"{command} failed: {errors.read().decode()}")
        finished.append(Finished(seconds, usage.ru_maxrss / 1024, stdout))
    return sorted(finished, key=lambda run: run.seconds)[runs // 2]


def show(rows: Iterable[Row]) -> None:
    for row in rows:
        print(row, flush=True)
