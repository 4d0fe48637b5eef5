"""The `log` table and the first message.

Grouping accuracy is the share of lines whose pattern holds exactly the lines of their true kind, by Loghub's
own labels. The rules were developed against the labels of three logs, and those of the other three were held
out. Drain3 has its default settings and is given whole lines.

For speed, the six samples are repeated, with new minutes, seconds, numbers, addresses and ids in every line,
and users' names drawn from 5,000. Each figure is a whole process, with its bytecode cached. Drain3 reads the
same files. lnav, asked for its own message formats, is timed on a tenth of them and compared by rate.
Start-up is the best of five runs, beside the `rlm` command of 0.1.0, if `RLM_BASELINE` names it.
"""

import json
import os
import random
import re
import shutil
import string
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.common import RLM, ROOT, SCRATCH, Finished, Row, data, run_process, show
from tests.model_server import ModelServer
from tests.support import served

DEVELOPED_ON, HELD_OUT = ("HDFS", "Linux", "Zookeeper"), ("Apache", "OpenSSH", "OpenStack")
SIZE = 250_000_000
KINDS = "SELECT pattern, count(*) n FROM log GROUP BY pattern ORDER BY n DESC"
EXAMPLES = "SELECT pattern, count(*) n, min(time), first(text) FROM log GROUP BY pattern ORDER BY n DESC"
LNAV_KINDS = ";SELECT log_msg_format, count(*) n FROM all_logs GROUP BY 1 ORDER BY n DESC"
DRAIN = """
import sys
from drain3 import TemplateMiner
miner = TemplateMiner()
for path in sys.argv[1:]:
    for line in open(path, encoding="utf-8"):
        miner.add_log_message(line.rstrip())
"""
COMPILED = {"PYTHONPYCACHEPREFIX": str(SCRATCH / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
STAMP = re.compile(rb"(?:^\d{6} \d\d|\s\d\d:)(\d\d):?(\d\d)(?:[.,](\d{3}))?(?: 2005\])?")
ID, NUMBER, USER = (re.compile(each) for each in (rb"[0-9a-f-]{32,}", rb"\d+", rb"(?<=user[ =])[a-z]{4,}"))


def varied(sample: bytes, size: int) -> Iterator[bytes]:
    """Copies of a log, `size` bytes in all, in which no two lines are alike."""
    chance = np.random.default_rng(0)
    letters = random.Random(0)
    names = ["".join(letters.choices(string.ascii_lowercase, k=7)).encode() for _ in range(5000)]
    alphabets = {1: b"0123456789", 2: b"012345", 3: b"0123456789abcdef"}
    classes, start = np.zeros(len(sample), np.uint8), 0
    for line in sample.splitlines(keepends=True):
        stamp = STAMP.search(line)
        for kind, expression in ((1, NUMBER), (3, ID)):
            for found in expression.finditer(line, stamp.end()):
                classes[start + found.start() : start + found.end()] = kind
        for group in (1, 2, 3):
            if stamp[group]:
                classes[start + stamp.start(group) : start + stamp.end(group)] = 1
                classes[start + stamp.start(group)] = 2
        start += len(line)
    text = np.frombuffer(sample, np.uint8).copy()
    classes[text == ord("-")] = 0
    places = {kind: np.flatnonzero(classes == kind) for kind in alphabets}
    for _ in range(round(size / len(sample))):
        for kind, alphabet in alphabets.items():
            text[places[kind]] = chance.choice(np.frombuffer(alphabet, np.uint8), len(places[kind]))
        yield USER.sub(lambda _: letters.choice(names), text.tobytes())


def logs_of(size: int) -> Path:
    folder = SCRATCH / f"varied-{size}"
    if not folder.exists():
        samples = {path.name: path.read_bytes().rstrip() + b"\r\n" for path in data("logs").glob("*.log")}
        whole = sum(map(len, samples.values()))
        folder.with_suffix(".part").mkdir(parents=True, exist_ok=True)
        for name, sample in samples.items():
            with (folder.with_suffix(".part") / name).open("wb") as file:
                file.writelines(varied(sample, size * len(sample) // whole))
        folder.with_suffix(".part").rename(folder)
    return folder


def grouping_accuracy(found: Sequence[object], truth: Sequence[object]) -> float:
    pairs = Counter(zip(found, truth, strict=True))
    found_sizes, true_sizes = Counter(found), Counter(truth)
    right = (size for (ours, true), size in pairs.items() if size == found_sizes[ours] == true_sizes[true])
    return sum(right) / len(truth)


def query(sql: str, path: Path, runs: int = 1) -> Finished:
    return run_process([RLM, "sql", sql, "--context-file", path, "--json"], runs, COMPILED)


def accuracy_rows() -> Iterator[Row]:
    from drain3.drain import Drain

    for title, names in (("developed against", DEVELOPED_ON), ("held out", HELD_OUT)):
        ours, theirs = [], []
        for name in names:
            log = data("logs") / f"{name}_2k.log"
            truth = json.loads((data("log-kinds") / f"{name}.json").read_text(encoding="utf-8"))
            rows = json.loads(query("SELECT pattern FROM log ORDER BY line", log).stdout)
            ours.append(grouping_accuracy([row["pattern"] for row in rows], truth))
            drain, lines = Drain(), log.read_text(encoding="utf-8").splitlines()
            theirs.append(
                grouping_accuracy([drain.add_log_message(line)[0].cluster_id for line in lines], truth)
            )
        each = ", ".join(f"{name} {score:.2f}" for name, score in zip(names, ours, strict=True))
        work = f"grouping accuracy, three logs {title}"
        yield Row(
            work,
            f"{mean(ours):.2f} ({each})",
            f"Drain3, on whole lines: {mean(theirs):.2f}",
            "0.80",
            mean(ours) >= 0.8,
        )


def speed_rows() -> Iterator[Row]:
    large, tenth = logs_of(SIZE), logs_of(SIZE // 10)
    size, tenth_size = (
        sum(path.stat().st_size for path in folder.iterdir()) / 1e6 for folder in (large, tenth)
    )
    mine, small = query(KINDS, large, 3), query(KINDS, tenth)
    rate = size / mine.seconds
    peer = size / run_process([sys.executable, "-c", DRAIN, *sorted(large.iterdir())], 1).seconds
    work = f"`GROUP BY pattern` on {size:.0f} MB, first use"
    ours = f"{mine.seconds:.1f} s, {rate:.0f} MB/s"
    yield Row(
        work, f"{ours} ({rate / peer:.1f}× faster)", f"Drain3: {peer:.1f} MB/s", "5× faster", rate >= 5 * peer
    )
    if lnav := shutil.which("lnav"):
        command = [lnav, "-n", "-c", LNAV_KINDS, tenth]
        peer = tenth_size / run_process(command, 1, {"HOME": str(SCRATCH)}).seconds
        yield Row("the same", f"{ours} ({rate / peer:.1f}× faster)", f"lnav: {peer:.1f} MB/s")
    memory = f"{mine.megabytes:.0f} MB ({small.megabytes:.0f} MB on a tenth of it)"
    yield Row("the same, peak memory of the largest process", memory)
    texts = query(EXAMPLES, large)
    yield Row("the same, with a `text` for each pattern", f"{texts.seconds:.1f} s, {texts.megabytes:.0f} MB")


def first_message_rows() -> Iterator[Row]:
    baseline = os.environ.get("RLM_BASELINE")
    script, log = 'final_answer(ctx_count("the"));', data("logs") / "OpenSSH_2k.log"
    cases = {
        "a log": [log],
        "a book": [data("books")],
        "a repository": [ROOT / "rlm_core"],
        "a log with `--llm-cmd`": [log, "--llm-cmd", f"cat >/dev/null; echo '{script}'"],
    }
    for name, arguments in cases.items():
        times: dict[str, list[float]] = {RLM: []} | ({baseline: []} if baseline else {})
        with ModelServer(served(script)) as server:
            model = [] if "--llm-cmd" in arguments else ["--base-url", server.url]
            for rlm in [*times] * 5:
                command = [rlm, "query", "?", "--context-file", *arguments, *model]
                times[rlm].append(run_process(command, 1, COMPILED).seconds)
        mine, *before = map(min, times.values())
        row = Row(f"`rlm query` on {name}, needing no table", f"{mine:.2f} s")
        if before:
            ours, peer = f"{row.ours} ({mine / before[0] - 1:+.0%})", f"0.1.0: {before[0]:.2f} s"
            row = Row(row.work, ours, peer, "at most 10% slower", mine <= 1.1 * before[0])
        yield row


if __name__ == "__main__":
    show(chain(accuracy_rows(), speed_rows(), first_message_rows()))
