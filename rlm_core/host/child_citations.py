"""What a child's citation takes with it, so that the parent can tell like places apart."""

import sys
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import Self

from rlm_core.context import Context, Location, Room
from rlm_core.results import Citation

_COMPARED_LINES = 200
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class ChildCitation(Citation):
    """`above` and `below` hold hashes of the lines that are not blank, the nearest first."""

    whole_line: str = ""
    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()

    @classmethod
    def of(cls, citation: Citation, context: Context) -> Self:
        path, line = citation.file, citation.line
        return cls(citation.quote, path, line, None, *_surroundings(context, path, line))

    def agreement(self, context: Context, place: Location) -> tuple[bool, int]:
        """Whether the line at `place` is the child's, and how many of the lines around it are."""
        whole_line, above, below = _surroundings(context, place.file, place.line)
        return whole_line == self.whole_line, _shared(above, self.above) + _shared(below, self.below)


def _surroundings(context: Context, path: str, line: int) -> tuple[str, tuple[int, ...], tuple[int, ...]]:
    def hashes(first: int, last: int) -> tuple[int, ...]:
        lines = chain.from_iterable(context.lines(path, max(first, 1), last, Room(sys.maxsize)))
        return tuple(map(hash, filter(None, map(str.strip, lines))))

    whole_line = context.read(path, line, line, max_bytes=sys.maxsize).strip()[:_LONGEST_LINE]
    return (
        whole_line,
        hashes(line - _COMPARED_LINES, line - 1)[::-1],
        hashes(line + 1, line + _COMPARED_LINES),
    )


def _shared(ours: tuple[int, ...], theirs: tuple[int, ...]) -> int:
    return sum(takewhile(bool, map(int.__eq__, ours, theirs)))
