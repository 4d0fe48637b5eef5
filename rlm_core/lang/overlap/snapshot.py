"""How the scout learns where the real run is: its frames, and how far its loops have got."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from types import FrameType
from typing import Any, NamedTuple, Protocol

from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.source import Site
from rlm_core.lang.errors import Fault
from rlm_core.lang.overlap.calls import Calls
from rlm_core.lang.runtime.declare import Builtin
from rlm_core.lang.runtime.meter import Meter
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.values import Callback, Closure, Value


class Cursor:
    """An iterator that can be forked. Whichever fork is ahead fetches an item, and the others reuse it."""

    def __init__(self, items: Iterable[Value]) -> None:
        self._source = iter(items)
        self._link: list[Any] = []  # empty until fetched, then [item, next link] or [what was raised]

    def fork(self) -> "Cursor":
        twin = Cursor(self._source)
        twin._link = self._link
        return twin

    def __iter__(self) -> "Cursor":
        return self

    def __next__(self) -> Value:
        link = self._link
        if not link:
            try:
                link += next(self._source), []
            except Exception as ending:
                link.append(ending.with_traceback(None))
        if len(link) == 1:
            raise link[0]
        self._link = link[1]
        return link[0]


class Traced(Callback):
    """A closure that shows how far a built-in has got in applying it."""

    def __init__(self, closure: Closure) -> None:
        super().__init__(closure.function, closure.run)
        self.closure = closure
        self.rows: Cursor | None = None  # None if the built-in has not promised to go through them all
        self.folding = False

    def each(self, *columns: Iterable[Value]) -> Iterator[Value]:
        return starmap(self.run, self.rows_of(columns))

    def rows_of(self, columns: tuple[Iterable[Value], ...], besides: int = 0) -> Iterator[tuple[Value, ...]]:
        self.rows, self.folding = Cursor(super().rows_of(columns, besides)), besides > 0
        return self.rows


class RealRun(Protocol):
    """What the scout uses of the run that it goes ahead of."""

    facts: Facts
    meter: Meter
    calls: Calls
    traces: list[list[Traced]]

    def prepare(self, overloads: Overloads, given: Sequence[Value]) -> tuple[Builtin, list[Value]]: ...
    def bind(self, builtin: Builtin, arguments: Sequence[Value]) -> Callable[..., Value]: ...
    def perform(self, builtin: Builtin, arguments: Sequence[Value]) -> Value: ...
    def caught(self, fault: Fault) -> Value: ...
    def offset_of(self, error: BaseException) -> int | None: ...
    def site(self, frame: FrameType, line: int | None) -> Site | None: ...


class Paused(NamedTuple):
    """One of the real run's calls in progress."""

    site: Site
    locals: Mapping[str, Any]


def snapshot(frame: FrameType | None, site_of: Callable[[FrameType, int], Site | None]) -> list[Paused]:
    """The script's frames at and above `frame`, outermost first. Copy-on-write keeps their values safe."""
    paused = []
    while frame:
        if site := site_of(frame, frame.f_lineno):
            paused.append(Paused(site, frame.f_locals))
        frame = frame.f_back
    return paused[::-1]
