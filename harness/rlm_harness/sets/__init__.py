"""The bundled golden sets: seeded generators whose answers are worked out in Python, not by the engine."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from rlm_core import InputError
from rlm_harness.sets import code, extraction, hops, incidents, labels, logs, needle, pairs, tables
from rlm_harness.sets.common import Record, Site

DEFAULT_SIZE = 100_000
LARGEST_SIZE = 10**9

_GENERATORS: dict[str, Callable[[Site], Iterator[Record]]] = {
    "needle": needle.cases,
    "hops": hops.cases,
    "logs": logs.cases,
    "labels": labels.cases,
    "pairs": pairs.cases,
    "code": code.cases,
    "tables": tables.cases,
    "incidents": incidents.cases,
    "extraction": extraction.cases,
}
SETS = (*_GENERATORS, "all", "trec")


def generate(
    name: str,
    folder: str | os.PathLike[str],
    *,
    size: int = DEFAULT_SIZE,
    seed: int = 0,
    trec: str | os.PathLike[str] | None = None,
) -> Path:
    """Write a set into a new or empty folder, and give its golden file. Each context has about `size` bytes.

    `trec` is a copy of TREC's labelled questions: the set "trec" needs it, and "all" takes it in.
    """
    folder = Path(folder)
    if name not in SETS:
        raise InputError(f"there is no bundled set {name!r}; the sets are {', '.join(SETS)}")
    if not 0 < size <= LARGEST_SIZE:
        raise InputError("--size must be between 1 byte and 1 GB")
    if name == "trec" and not trec:
        raise InputError("the set trec is made from your copy of TREC: give --trec train_5500.label")
    if trec and name not in ("trec", "all"):
        raise InputError("--trec is for the sets trec and all")
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder")
    generators = _GENERATORS | ({"trec": labels.over_trec(Path(trec))} if trec else {})
    folder.mkdir(parents=True, exist_ok=True)
    records = [
        {"id": f"{kind}-{number}", **record}
        for kind, cases in generators.items()
        if name in (kind, "all")
        for number, record in enumerate(cases(Site(folder, size, Random(f"{kind} {seed}"))), 1)
    ]
    golden = folder / "golden.json"
    golden.write_text(json.dumps(records, indent=2) + "\n", encoding="utf-8")
    return golden
