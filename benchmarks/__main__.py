"""Reruns the benchmarks, each in a process of its own, and rewrites their sections of docs/benchmarks.md.

`python -m benchmarks NAME...` reruns only those.
"""

import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.common import ROOT

NAMES = (
    "queries",
    "tables",
    "logs",
    "judging",
    "subcalls",
    "scanning",
    "inputs",
    "documents",
    "language",
    "store_quality",
    "store",
    "store_writer",
    "interfaces",
    "features",
)
PAGE = ROOT / "docs" / "benchmarks.md"
INTRODUCTION = """\
# Benchmarks

`make bench` reruns everything here beside its peers and rewrites this page; `python -m benchmarks NAME`
reruns one section. It needs ripgrep, about 10 GB of disk in `.bench/`, and this public data in the folder
that `RLM_DATA` names:

- `logs/` and `log-kinds/`, from [Loghub](https://github.com/logpai/loghub) (Zhu, He, He, Liu and Lyu,
  ISSRE 2023);
- `cranfield/`, the Cranfield collection with the relevance judgements of Cleverdon's team;
- `banking77/`, the test part of BANKING77 (Casanueva and others, PolyAI, 2020).

Trust the ratios more than the times. The machine is a shared virtual one whose speed varies up to twofold,
and the work that needs both cores moves the most. [The trial](trial.md) compares turns
and cost, and has its own page because a model has to play it.

Machine: {machine}.
"""


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = (
        re.search(r"model name\s*: (.*)", cpuinfo.read_text(encoding="utf-8")) if cpuinfo.exists() else None
    )
    processor = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, {platform.system()}, Python {platform.python_version()}"


def _section(name: str) -> str:
    title, _, method = importlib.import_module(f"benchmarks.{name}").__doc__.strip().partition("\n\n")
    print(title, file=sys.stderr)
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    rows = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    print(rows, file=sys.stderr)
    # The last two cells, a target and whether it was met, are for whoever runs this.
    figures = re.sub(r"(?m)(?: [^|\n]*\|){2}$", "", rows)
    table = f"| work | rlm | peer |\n|---|---|---|\n{figures}"
    return f"{name}\n\n{title}\n\n{method}\n\n{table}"


def main(wanted: list[str]) -> None:
    page = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
    sections = {section.split("\n")[0]: section for section in page.split("\n## ")[1:]}
    for name in wanted or NAMES:
        sections[name] = _section(name)
        kept = [sections[each] for each in NAMES if each in sections]
        PAGE.write_text("\n## ".join([INTRODUCTION.format(machine=_machine()), *kept]), encoding="utf-8")


main(sys.argv[1:])
