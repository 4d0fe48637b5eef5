"""Keeps the files that were opened last, for as long as they stay as they were."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from rlm_core import Workspace
from rlm_core.threads import in_thread
from rlm_store import ReadOptions
from rlm_store.sources.stamps import Stamp, stamps_of

_KEPT = 8
# An open file that is deleted still takes up its disk space.
_IDLE_SECONDS = 600
# The coarsest clock of a file system. A second change within one tick leaves no mark.
_TICK_SECONDS = 2

T = TypeVar("T")
_Inputs = tuple[tuple[Path, ...], ReadOptions]


@dataclass
class _Opened:
    """A workspace that is closed when the last of its holders lets go."""

    stamps: list[Stamp]
    opening: asyncio.Future[Workspace]
    holders: int = 0

    @property
    def has_failed(self) -> bool:
        return self.opening.done() and self.opening.exception() is not None

    def let_go(self) -> None:
        self.holders -= 1
        if not self.holders and self.opening.done() and not self.has_failed:
            self.opening.result().close()


class OpenFiles:
    def __init__(self) -> None:
        self._kept: dict[_Inputs, tuple[_Opened, asyncio.TimerHandle]] = {}

    @asynccontextmanager
    async def workspace(self, paths: list[Path], reading: ReadOptions) -> AsyncIterator[Workspace]:
        inputs, settled_before = (tuple(paths), reading), time.time() - _TICK_SECONDS
        stamps = await in_thread(lambda: list(stamps_of(paths, reading)))
        opened, _ = self._kept.get(inputs, (None, None))
        if not opened or opened.stamps != stamps or opened.has_failed:
            options: dict[str, Any] = asdict(reading)
            opened = _Opened(stamps, in_thread(lambda: Workspace.open(paths, **options)))
        opened.holders += 1
        self._drop(inputs)
        if all(stamp.changed < settled_before for stamp in stamps):
            self._keep(inputs, opened)
        try:
            yield await to_the_end(opened.opening)
        finally:
            opened.let_go()

    def _keep(self, inputs: _Inputs, opened: _Opened) -> None:
        opened.holders += 1
        self._kept[inputs] = opened, asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._drop, inputs)
        if len(self._kept) > _KEPT:
            self._drop(next(iter(self._kept)))

    def _drop(self, inputs: _Inputs) -> None:
        if inputs in self._kept:
            opened, expiry = self._kept.pop(inputs)
            expiry.cancel()
            opened.let_go()


async def to_the_end(thread: asyncio.Future[T]) -> T:
    """A thread cannot be stopped, so a call that is cancelled keeps its place until the thread is done."""
    try:
        return await asyncio.shield(thread)
    finally:
        await asyncio.wait([thread])
