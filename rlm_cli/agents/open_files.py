"""Keeps the files that were opened last, for as long as they stay as they were."""

import asyncio
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rlm_core import Workspace
from rlm_core.threads import in_thread
from rlm_store import ReadOptions
from rlm_store.sources.folders import walk

_KEPT = 8
# An open file that is deleted still takes up its disk space.
_IDLE_SECONDS = 600
# The coarsest clock of a file system. A second change within one tick leaves no mark.
_TICK_SECONDS = 2

T = TypeVar("T")
_Inputs = tuple[tuple[Path, ...], ReadOptions]


class _Stamp(NamedTuple):
    path: str
    left_out: str = ""
    inode: int = 0
    size: int = 0
    changed: float = 0


@dataclass
class _Opened:
    stamps: list[_Stamp]
    workspace: asyncio.Future[Workspace]
    expiry: asyncio.TimerHandle


class OpenFiles:
    """A workspace that is dropped closes its files once the last call that uses it ends."""

    def __init__(self) -> None:
        self._opened: dict[_Inputs, _Opened] = {}

    async def workspace(self, paths: list[Path], reading: ReadOptions) -> Workspace:
        inputs, settled_before = (tuple(paths), reading), time.time() - _TICK_SECONDS
        stamps = await in_thread(lambda: [stamp for path in paths for stamp in _stamps(path, reading)])
        known = self._drop(inputs)
        if known and known.stamps == stamps and not _has_failed(known.workspace):
            workspace = known.workspace
        else:
            options: dict[str, Any] = asdict(reading)
            workspace = in_thread(lambda: Workspace.open(paths, **options))
        if all(stamp.changed < settled_before for stamp in stamps):
            expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._drop, inputs)
            self._opened[inputs] = _Opened(stamps, workspace, expiry)
            if len(self._opened) > _KEPT:
                self._drop(next(iter(self._opened)))
        return await to_the_end(workspace)

    def _drop(self, inputs: _Inputs) -> _Opened | None:
        if opened := self._opened.pop(inputs, None):
            opened.expiry.cancel()
        return opened


async def to_the_end(thread: asyncio.Future[T]) -> T:
    """A thread cannot be stopped, so a call that is cancelled keeps its place until the thread is done."""
    try:
        return await asyncio.shield(thread)
    finally:
        await asyncio.wait([thread])


def _has_failed(opening: asyncio.Future[Workspace]) -> bool:
    return opening.done() and opening.exception() is not None


def _stamps(path: Path, reading: ReadOptions) -> Iterator[_Stamp]:
    if not path.is_dir():
        yield _stamp(str(path))
        return
    for relative, _, left_out in walk(str(path), reading.include, reading.exclude):
        yield _Stamp(relative, left_out) if left_out else _stamp(f"{path}/{relative}")


def _stamp(file: str) -> _Stamp:
    try:
        status = os.stat(file)
    except OSError:
        return _Stamp(file, "unreadable")
    # Unlike the time of modification, ctime cannot be set back.
    return _Stamp(file, "", status.st_ino, status.st_size, status.st_ctime)
