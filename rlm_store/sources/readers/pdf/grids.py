"""Tables that are drawn with lines."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from rlm_store.sources.readers.blocks import Cell, is_figure
from rlm_store.sources.readers.pdf.columns import spans_of, with_signs_attached
from rlm_store.sources.readers.pdf.geometry import Box, Grid, Span, Word, lines_of, main_word
from rlm_store.sources.readers.pdf.hyphens import unwrapped
from rlm_store.sources.readers.pdf.marks import THICKEST_RULE as SLACK

# A drawing has more, and the search for crossings is quadratic.
_MAX_LINES = 1500


class _Line(NamedTuple):
    place: float
    start: float
    end: float

    def covers(self, place: float) -> bool:
        return self.start - SLACK <= place <= self.end + SLACK


def ruled_tables(words: list[Word], rules: list[Box]) -> tuple[list[Grid], list[Word]]:
    """The tables, and the words outside them."""
    across = _merged(_Line((t + b) / 2, left, right) for left, t, right, b in rules if right - left > b - t)
    down = _merged(_Line((left + right) / 2, t, b) for left, t, right, b in rules if right - left <= b - t)
    grids = []
    if len(across) + len(down) <= _MAX_LINES:
        for lattice in sorted(_lattices(across, down), key=lambda lattice: lattice.area):
            inside = [word for word in words if lattice.holds(word)]
            if grid := lattice.grid(inside):
                grids.append(grid)
                words = [word for word in words if not lattice.holds(word)]
    return grids, words


def _merged(pieces: Iterable[_Line]) -> list[_Line]:
    """A table's line is often drawn cell by cell."""
    levels: dict[float, list[_Line]] = {}
    place = None
    for piece in sorted(pieces):
        place = piece.place if place is None or piece.place - place > SLACK else place
        levels.setdefault(place, []).append(piece)
    lines: list[_Line] = []
    for place, level in levels.items():
        for _, start, end in sorted(level, key=lambda piece: piece.start):
            if lines and lines[-1].place == place and lines[-1].covers(start):
                lines[-1] = _Line(place, lines[-1].start, max(end, lines[-1].end))
            else:
                lines.append(_Line(place, start, end))
    return lines


def _lattices(across: list[_Line], down: list[_Line]) -> Iterator["_Lattice"]:
    """The sets of lines that are connected by crossing."""
    groups: list[tuple[set[_Line], list[_Line]]] = []
    for upright in down:
        crossed = {line for line in across if line.covers(upright.place) and upright.covers(line.place)}
        touched = [group for group in groups if not crossed.isdisjoint(group[0])]
        groups = [group for group in groups if crossed.isdisjoint(group[0])]
        if crossed:
            uprights = [upright, *(line for _, lines in touched for line in lines)]
            groups.append((crossed.union(*(lines for lines, _ in touched)), uprights))
    return (_Lattice(list(flat), uprights) for flat, uprights in groups)


class _Lattice:
    def __init__(self, across: list[_Line], down: list[_Line]) -> None:
        self._xs, self._ys = _edges(down, across), _edges(across, down)
        self._across: dict[float, list[_Line]] = defaultdict(list)
        self._down: dict[float, list[_Line]] = defaultdict(list)
        for lines, by_place in ((across, self._across), (down, self._down)):
            for line in lines:
                by_place[line.place].append(line)
        self.area = (self._xs[-1] - self._xs[0]) * (self._ys[-1] - self._ys[0])

    def holds(self, word: Word) -> bool:
        return self._xs[0] < _anchor(word) < self._xs[-1] and self._ys[0] < word.middle < self._ys[-1]

    def grid(self, words: list[Word]) -> Grid | None:
        """None for a frame around text, and for the empty squares of a chart."""
        xs = self._xs
        if len(xs) < 3 or not words:
            return None
        for x in list(self._unruled_columns(words)):
            insort(xs, x)
            self._down[x].append(_Line(x, self._ys[0], self._ys[-1]))
        ys = sorted({*self._ys, *self._unruled_rows(words)})
        owners = self._owners(ys)
        contents: dict[tuple[int, int], list[Word]] = defaultdict(list)
        for word in words:
            contents[owners[bisect_left(ys, word.middle) - 1, bisect_left(xs, _anchor(word)) - 1]].append(
                word
            )
        ends = {owner: place for place, owner in owners.items()}
        rows, columns = (sorted(set(places)) for places in zip(*contents, strict=True))
        if len(columns) < 2 or len(contents) * 5 < len(rows) * len(columns):
            return None
        if len(rows) == 1 and max(len(lines_of(inside)) for inside in contents.values()) > 5:
            return None
        columns = sorted({x for _, x in ends})
        cells = []
        for (top, left), (bottom, right) in ends.items():
            y, x = bisect_left(rows, top), bisect_left(columns, left)
            if height := bisect_right(rows, bottom) - y:
                text = _text(contents.get((top, left), []))
                cells.append(Cell(text, y, x, height, bisect_right(columns, right) - x, not y))
        return Grid(cells, list(pairwise([*(xs[x] for x in columns), xs[-1]])), ys[0], ys[-1])

    def _owners(self, ys: list[float]) -> dict[tuple[int, int], tuple[int, int]]:
        """For each square, the top left square of its cell."""
        owners: dict[tuple[int, int], tuple[int, int]] = {}
        for y, (top, bottom) in enumerate(pairwise(ys)):
            for x, (left, right) in enumerate(pairwise(self._xs)):
                if x and not any(line.covers((top + bottom) / 2) for line in self._down[left]):
                    owners[y, x] = owners[y, x - 1]
                elif (
                    y
                    and top in self._across
                    and owners[y - 1, x][1] == x
                    and not any(line.covers((left + right) / 2) for line in self._across[top])
                ):
                    owners[y, x] = owners[y - 1, x]
                else:
                    owners[y, x] = y, x
        return owners

    def _unruled_columns(self, words: list[Word]) -> Iterator[float]:
        """The gaps that run right down between two rules, with text on both sides in many lines."""
        strips: dict[int, list[Word]] = defaultdict(list)
        for word in words:
            strips[bisect_left(self._xs, _anchor(word))].append(word)
        for strip in strips.values():
            ordered = sorted(strip, key=lambda word: word.left)
            ends = accumulate((word.right for word in ordered), max)
            gaps = [
                w.left - 1 for end, w in zip(ends, ordered[1:], strict=False) if w.left - end > 0.8 * w.size
            ]
            lines = [with_signs_attached(spans_of(line)) for line in lines_of(strip)] if gaps else []
            for x in gaps:
                if sum(line[0].right < x < line[-1].left for line in lines) >= max(3, len(lines) / 4):
                    yield x

    def _unruled_rows(self, words: list[Word]) -> Iterator[float]:
        """Statements rule their columns but not their rows. A cell with several figures gives them away."""
        bands: dict[int, list[Word]] = defaultdict(list)
        for word in words:
            bands[bisect_left(self._ys, word.middle)].append(word)
        for band in bands.values():
            if len(lines := lines_of(band)) < 2:
                continue
            filled = [{bisect_left(self._xs, _anchor(word)) for word in line} for line in lines]
            figures = [
                {bisect_left(self._xs, _anchor(word)) for word in line if not is_figure(word.text)}
                for line in lines
            ]
            numeric = set.union(*filled) - set.union(*figures)
            starts = [at for at, columns in enumerate(filled) if columns & numeric and columns - numeric]
            if not any(min(columns) == 1 for columns in filled[1:]):
                continue
            ys = [main_word(line).middle for line in lines]
            for above, below in pairwise(starts):
                # At the widest space between them or, if all are alike, just above the second.
                at = max(range(above, below), key=lambda at: (round(ys[at + 1] - ys[at]), at))
                yield (ys[at] + ys[at + 1]) / 2


def _edges(lines: list[_Line], crossing: list[_Line]) -> list[float]:
    """A table may have no outer border."""
    places = sorted({line.place for line in lines})
    first, last = min(line.start for line in crossing), max(line.end for line in crossing)
    return [first] * (first < places[0] - 2 * SLACK) + places + [last] * (last > places[-1] + 2 * SLACK)


def _anchor(word: Word) -> float:
    """Near its start, as text that is too long runs on over the next cell."""
    return min((word.left + word.right) / 2, word.left + word.size)


def _text(words: list[Word]) -> str:
    turned = [word.text for word in sorted(words, key=lambda word: word.order) if word.is_turned]
    return unwrapped([*(Span(line).text for line in lines_of(w for w in words if not w.is_turned)), *turned])
