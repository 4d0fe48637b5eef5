"""What an agent's scripts have read, which settles where a repeated quote comes from."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from rlm_core.context import Context, Deadline, Paths, Room
from rlm_core.context.spans import merged

# A search with more hits than this counts as having read its files whole.
_MOST_HITS = 100_000
_QUICKLY_SEARCHED = 1 << 20


@dataclass(frozen=True)
class ReadBytes:
    start: int
    end: int

    def spans(self, context: Context, seconds: float) -> Iterable[range]:
        return [range(max(self.start, 0), min(self.end, context.size))]


@dataclass(frozen=True)
class ReadLines:
    path: str
    first: int | None = None
    last: int | None = None

    def spans(self, context: Context, seconds: float) -> Iterable[range]:
        return [context.span(self.path, self.first, self.last)]


@dataclass(frozen=True)
class ReadHits:
    pattern: str
    path: Paths = None
    around: int = 0
    limit: int = sys.maxsize

    def spans(self, context: Context, seconds: float) -> Iterable[range]:
        search = context.search(self.pattern, self.path, seconds=seconds)
        hits = chain.from_iterable(search.find(min(self.limit, _MOST_HITS + 1), Room(sys.maxsize)))
        spans = [
            context.span(hit.file, max(1, hit.line - self.around), hit.line + self.around)
            if self.around
            else range(hit.offset, hit.offset + len(hit.text.encode()))
            for hit in hits
        ]
        return spans if len(spans) <= _MOST_HITS else [file.span for file in context.select(self.path)]


Read = ReadBytes | ReadLines | ReadHits


class ReadLog:
    """Noting a read costs next to nothing: the offsets are worked out only if a quote is to be placed."""

    def __init__(self, context: Context) -> None:
        self.stored: dict[str, set[ReadLines]] = defaultdict(set)
        """The reads of each stored document that is not in the context."""
        self.searches_waiting = 0
        """How many searches `spans_for` would have to repeat."""
        self._context = context
        self._noted: set[Read] = set()
        self._waiting: list[Read] = []
        self._spans: list[range] = []
        self._excerpts = context.excerpts()

    def note(self, read: Read) -> None:
        if isinstance(read, ReadLines) and not self._context.has(read.path):
            self.stored[read.path].add(read)
        elif read not in self._noted:
            self._noted.add(read)
            self._waiting.append(read)
            self.searches_waiting += isinstance(read, ReadHits)

    def spans_for(self, quote: str, path: Paths, deadline: Deadline) -> list[range]:
        """The offsets that have been read, less some at which the quote cannot start."""
        self._work_out(deadline)
        if path is not None and sum(file.bytes for file in self._context.select(path)) < _QUICKLY_SEARCHED:
            return self._spans
        return self._excerpts.may_start(quote, deadline)

    def _work_out(self, deadline: Deadline) -> None:
        """What is worked out before a timeout is kept."""
        new: list[range] = []
        try:
            while self._waiting:
                new += self._waiting[-1].spans(self._context, deadline.left())
                self._waiting.pop()
        finally:
            self._spans = merged([*self._spans, *new]) if new else self._spans
            self._excerpts.add(new)
        self.searches_waiting = 0
