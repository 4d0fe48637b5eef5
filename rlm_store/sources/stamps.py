"""Tells, without reading them, whether files have changed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rlm_store.sources.folders import walk
from rlm_store.sources.options import ReadOptions
from rlm_store.sources.selection import Selection


class Stamp(NamedTuple):
    path: str
    left_out: str = ""
    inode: int = 0
    size: int = 0
    changed: float = 0


def stamps_of(inputs: Iterable[str | Path], options: ReadOptions) -> Iterator[Stamp]:
    """One for each file that reading `inputs` would come across. Pipes and URLs have none."""
    for path in map(str, inputs):
        if os.path.isfile(path):
            yield _stamp(path)
        elif os.path.isdir(path):
            for relative, _, left_out in walk(os.path.realpath(path), Selection(options)):
                yield Stamp(relative, left_out) if left_out else _stamp(f"{path}/{relative}")


def _stamp(file: str) -> Stamp:
    try:
        status = os.stat(file)
    except OSError:
        return Stamp(file, "unreadable")
    # Unlike the time of modification, ctime cannot be set back.
    return Stamp(file, "", status.st_ino, status.st_size, status.st_ctime)
