"""Reading order. A gutter with prose on both sides parts columns; other gutters belong to tables."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import pairwise, takewhile

from rlm_store.sources.readers.pdf.geometry import Grid, Span, Word, lines_of

Line = list[Span]
"""Its spans are set apart by more than a space."""

LEADER = re.compile(r"(?:\. ?){5}")
_GAP = 0.8
_MOST_GUTTERS = 8
_MARKER = re.compile(r"[^\w\s]|\[[x ]\]|o|\(?(?:\d{1,3}|[a-zA-Z]|[ivxIVX]{1,5})[.)]|(?:\d{1,2}\.){2,}\d{0,2}")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u9fff]")


def in_reading_order(words: list[Word], grids: list[Grid]) -> Iterator[list[Line] | Grid]:
    """Ruled tables, and the runs of lines around them."""
    rows = lines_of(words)
    lines = [spans_of(row) for row in rows]
    if split := _widest_split(_cut_at_narrow_gutter(rows) or lines, grids):
        gutter, run = split
        top, bottom = run[0][0].baseline - run[0][0].size, run[-1][0].baseline
        inside = {word for line in run for span in line for word in span.words}

        def part(is_inside: bool, x: float, y: float) -> int:
            return (1 if x < gutter else 2) if is_inside else 0 if y < (top + bottom) / 2 else 3

        parts: list[tuple[list[Word], list[Grid]]] = [([], []) for _ in range(4)]
        for word in words:
            parts[part(word in inside, word.left, word.baseline)][0].append(word)
        for grid in grids:
            is_beside = not _crosses(grid, gutter) and grid.bottom > top and grid.top < bottom
            parts[part(is_beside, grid.columns[0][0], grid.top)][1].append(grid)
        for each in parts:
            yield from in_reading_order(*each)
        return
    for grid in sorted(grids, key=lambda grid: grid.top):
        count = sum(line[0].baseline < (grid.top + grid.bottom) / 2 for line in lines)
        yield from (lines[:count], grid)
        lines = lines[count:]
    yield lines


def spans_of(line: list[Word], starts: Container[Word] = ()) -> Line:
    groups = [[line[0]]]
    for before, word in pairwise(line):
        if word.left - before.right > _GAP * max(word.size, before.size) or word in starts:
            groups.append([])
        groups[-1].append(word)
    return [Span(group) for group in groups]


def with_signs_attached(line: Line) -> Line:
    """A bullet or a currency sign is no column."""
    spans: Line = []
    for span in line:
        if spans and (
            spans[-1].text in tuple("$€£¥") or (spans == line[:1] and len(line) == 2 and _is_marker(line[0]))
        ):
            spans[-1] = Span(spans[-1].words + span.words)
        else:
            spans.append(span)
    return spans


def _is_marker(span: Span) -> bool:
    """A bullet or an item's number."""
    return _MARKER.fullmatch(span.text) is not None


def _cut_at_narrow_gutter(rows: list[list[Word]]) -> list[Line]:
    """A gutter may be no wider than a space. It shows where line after line goes on with text drawn later."""
    after = [
        word
        for row in rows
        for before, word in pairwise(row)
        if word.order - before.order > 10 and 0.3 < (word.left - before.right) / word.size <= _GAP
    ]
    counts = Counter(round(word.left) for word in after)
    starts = {word for word in after if counts[round(word.left)] >= 3}
    return [spans_of(row, starts) for row in rows] if starts else []


def _widest_split(lines: list[Line], grids: list[Grid]) -> tuple[float, list[Line]] | None:
    starts = [span for line in lines for span in line]
    margin = min((span.left for span in starts), default=0)
    edges = Counter(
        round(span.left - 0.4 * span.size) for span in starts if span.left > margin + 6 * span.size
    )
    splits = [
        (gutter, run)
        for gutter, count in edges.most_common(_MOST_GUTTERS)
        if count > 1
        for whole in _runs(lines, grids, gutter)
        for run in [_less_table(_less_table(whole, gutter)[::-1], gutter)[::-1]]
        if _are_columns(run, gutter)
    ]
    return max(splits, key=lambda split: (len(split[1]), -split[0]), default=None)


def _crosses(grid: Grid, gutter: float) -> bool:
    return grid.columns[0][0] < gutter - 10 and gutter + 10 < grid.columns[-1][1]


def _runs(lines: list[Line], grids: list[Grid], gutter: float) -> Iterator[list[Line]]:
    """The lines that leave the gutter free, in runs that no wide blank parts."""
    run: list[Line] = []
    for line in lines:
        is_across = any(span.left < gutter < span.right for span in line)
        if run:
            above, below = run[-1][0].baseline, line[0].baseline
            between = [grid for grid in grids if above < grid.bottom and grid.top < below]
            is_far = below - above > 3 * max(line[0].size, run[-1][0].size) and not between
            if is_across or is_far or any(_crosses(grid, gutter) for grid in between):
                yield run
                run = []
        run += [line] * (not is_across)
    yield run


def _less_table(run: list[Line], gutter: float) -> list[Line]:
    """Without the rows at its start of a table that is as wide as both columns."""

    def is_row(line: Line) -> bool:
        left, right = [s for s in line if s.left < gutter], [s for s in line if s.left >= gutter]
        is_drawn_across = bool(left and right) and right[0].words[0].order == left[-1].words[-1].order + 1
        return is_drawn_across and not (_is_prose(left) and _is_prose(right))

    rows = len(list(takewhile(is_row, run)))
    return run[rows:] if rows > 2 else run


def _are_columns(run: list[Line], gutter: float) -> bool:
    left = [side for line in run if (side := [span for span in line if span.left < gutter])]
    right = [side for line in run if (side := [span for span in line if span.left >= gutter])]
    if not (left and right) or right[0][0].baseline > left[-1][0].baseline + left[-1][0].size:
        return False
    prose = [sum(map(_is_prose, side)) for side in (left, right)]
    are_prose = [
        count >= 2 and count * 2 >= len(side) for count, side in zip(prose, (left, right), strict=True)
    ]
    # A table is drawn row by row, and columns one after the other.
    drawn = sorted((span.words[0].order, span.left < gutter) for line in run for span in line)
    switches = sum(one[1] != other[1] for one, other in pairwise(drawn))
    if all(are_prose):
        return switches <= 3 or not _has_rows(left, right)
    is_level = len(left) == len(right) == len(run)
    return switches <= 3 and not is_level and max(prose) >= 4 and min(len(left), len(right)) > 1


def _has_rows(left: list[Line], right: list[Line]) -> bool:
    """Whether every line has a partner, and each is a phrase of its own under a short header."""
    lines = [*left[1:], *right[1:]]
    has_header = not (_is_prose(left[0]) or _is_prose(right[0]))
    return has_header and len(left) == len(right) and not any(line[0].text[0].islower() for line in lines)


def _is_prose(line: Line) -> bool:
    """Most of its words stand in long spans, and some are in lower case, unlike names and figures."""
    words = [word.text for span in line for word in span.words]
    if len(_UNSPACED_SCRIPT.findall("".join(words))) >= 10 * len(line):
        return True
    if all(LEADER.search(span.text) for span in line):
        return True
    phrases = [span for span in line if not _is_marker(span)]
    lower_case = sum(word[0].isalpha() and not word[0].isupper() for word in words)
    is_long = bool(phrases) and all(len(span.words) >= 3 and len(span.text) >= 16 for span in phrases)
    return is_long and lower_case * 3 >= len(words)
