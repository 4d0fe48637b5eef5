"""Which row is a table's header, and which rows are its body. Whatever else is left out is told."""

import re
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from rlm_common.wording import clip
from rlm_core.lang.library.csv_rows import Row, Rows, usual_width

Tell = Callable[[str, int, Row], None]
"""Hears of a row that is not like the others: what it is, its line and its cells."""

TITLE, REMARK, REPEAT = "a title above the header", "a comment or footnote", "the header again"
LONG, SHORT = "more cells than the header", "fewer cells than the header"
ANOTHER = "may be the header of another table, whose rows count too"

_FIGURE = re.compile(r"[-+−(]?[$€£]?\.?\d[\d.,:/ \xa0\u202f'TZeE+-]*+[%)]?")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:-[01]\d)?|\d{1,4}([-/.])\d\d?\1\d{1,4}")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
MISSING = ("n/a", "#n/a", "nan", "null", "-", "?")
PLAIN_TOTAL = r"(?:grand |sub-?)?(?:totals?|sum|summe|gesamt):?"
_TOTAL = re.compile(PLAIN_TOTAL, re.IGNORECASE)
_MISSING_FIGURE = ("na", "none", "nil")  # which may also name a column
_IDENTIFIERS = (r"[^@\s]+@[^@\s]+\.\w+", r"[\da-fA-F]{8}(?:-?[\da-fA-F]{4}){4,14}", r"https?://\S+")
_MOST_TITLE_ROWS, _MOST_QUOTED = 30, 12


class Header(NamedTuple):
    cells: Row
    """As written; empty if the table has no header."""
    names: Row
    """A name of its own for each column."""
    start: int
    """The line of the header or, without one, of the first row."""
    spare: int = 0
    """How many empty cells end it, with nothing under them in the first rows."""


def find_header(sample: list[tuple[int, Row]], has_header: bool | None = None) -> Header:
    """The header among a table's first rows. With `has_header` None, a first row like the rest is data."""
    if has_header is not False:
        sample = sample[_below_summary([row for _, row in sample]) :]
    rows = [row for _, row in sample]
    if not any(map(any, rows)):
        return Header([], [], 1)
    usual = usual_width(rows)
    width = max(used_width(row) for row in rows if len(row) == usual)
    at = next(index for index, row in enumerate(rows) if any(row))
    if has_header is not False and usual > 1:
        at = _earlier_header(rows, at, _below_titles(rows, at, width))
    if has_header is False or (has_header is None and _is_data(rows[at], rows[at + 1 :])):
        return Header([], unique_names([""] * max(map(used_width, rows))), sample[at][0])
    cells = rows[at][: max(width, used_width(rows[at]))]
    return Header(cells, unique_names(cells), sample[at][0], len(rows[at]) - len(cells))


def body_rows(rows: Rows, header: Header, separator: str, tell: Tell) -> Iterator[Row]:
    """The rows of data, each as wide as the header."""
    width = len(header.names)
    footnotes: list[tuple[int, Row]] = []
    after_gap = is_apart = False
    heading: tuple[int, Row] | None = None  # words below a gap, which are a header only if a row follows
    for line, row in rows:
        if not any(row):
            after_gap, is_apart, heading = True, line > header.start, None
        elif line < header.start:
            tell(TITLE, line, row)
        elif line == header.start and header.cells:
            after_gap = False
        elif width == 1:
            yield [separator.join(row[: used_width(row)])]
        elif len(row) == 1 and row[0].startswith("#"):
            tell(REMARK, line, row)
        elif len(row) == 1 and after_gap:
            footnotes.append((line, row))
        else:
            after_gap = False
            if heading:
                tell(ANOTHER, *heading)
                heading = None
            elif is_apart and sum(map(bool, row)) > 1:
                is_apart = False
                if row[:width] != header.cells and not re.search(r"\d", "".join(row)):
                    heading = line, row
            for earlier, cells in footnotes:
                tell(SHORT, earlier, cells)
                yield cells + [""] * (width - 1)
            footnotes.clear()
            if len(row) < width:
                tell(SHORT, line, row)
                yield row + [""] * (width - len(row))
            elif len(row) > width and any(row[width:]):
                tell(LONG, line, row)
            elif (cells := row[:width]) == header.cells:
                tell(REPEAT, line, row)
            else:
                yield cells
    for line, row in footnotes:
        tell(REMARK, line, row)


class Oddities:
    """Counts the rows that are not like the others, and words what was done with them."""

    def __init__(self) -> None:
        self.seen: dict[str, tuple[int, int, Row]] = {}  # how many, and the first one's line and cells
        # Any title or footnote may give the units, so the next ones are quoted too.
        self._further: dict[str, Row] = {TITLE: [], REMARK: []}

    def __call__(self, kind: str, line: int, row: Row) -> None:
        if kind in self.seen and kind in self._further and len(self._further[kind]) < _MOST_QUOTED:
            self._further[kind] += filter(None, row)
        count, line, row = self.seen.get(kind, (0, line, row))
        self.seen[kind] = count + 1, line, row

    def messages(self) -> Iterator[tuple[str, str]]:
        for kind, (count, line, row) in self.seen.items():
            which = f"line {line} ({excerpt(row)})" + (f" and {count - 1:,} more" if count > 1 else "")
            which += f" ({excerpt(further, 160)})" if (further := self._further.get(kind)) else ""
            action = "filled up with empty cells" if kind == SHORT else "left out"
            yield kind, f"line {line} {kind}" if kind == ANOTHER else f"{action} {which}: {kind}"


def excerpt(row: Row, length: int = 60) -> str:
    return repr(clip(", ".join(filter(None, row)), length))


def is_labelled_total(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) > 1 and bool(_TOTAL.fullmatch(filled[0])) and any(map(_FIGURE.fullmatch, filled))


def used_width(row: Row) -> int:
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def unique_names(cells: Row) -> Row:
    """A name for each column that differs from the others in more than case, so that none hides another."""
    names: dict[str, str] = {}
    for number, cell in enumerate(cells, 1):
        name = cell or f"column_{number}"
        while name.lower() in names:
            name += f"_{number}"
        names[name.lower()] = name
    return list(names.values())


def widened(header: Header, rows: Rows) -> Header:
    """The header with those of its empty cells that some row, however far down, has a value under."""
    full = len(header.cells) + header.spare
    width = max((used_width(row[:full]) for line, row in rows if line > header.start), default=0)
    cells = header.cells + [""] * (width - len(header.cells))
    return Header(cells, unique_names(cells), header.start)


def _below_summary(rows: list[Row]) -> int:
    """Where a wider table starts below labels with a value each, as in a bank's statement; or else 0."""
    is_full = (at for at, row in enumerate(rows[:_MOST_TITLE_ROWS]) if sum(map(bool, row)) > 2)
    if not (at := next(is_full, 0)) or any(rows[at - 1]) or not _heads_figures(rows[at], rows[at + 1 :]):
        return 0
    is_wider = used_width(rows[at]) > max(map(used_width, rows[:at]))
    return at if is_wider and _longer_table_above(rows, at) is None else 0


def _longer_table_above(rows: list[Row], at: int) -> int | None:
    """Where the rows above a header start, if they outnumber its own and are not plainly labelled values."""
    above = [
        index
        for index, row in enumerate(rows[:at])
        if sum(map(bool, row)) > 1
        and not (row[0].startswith("#") or row[0].endswith(":") or (row[0] and not row[1]))
    ]
    return above[0] if len(above) > max(1, sum(map(any, rows[at + 1 :]))) else None


def _earlier_header(rows: list[Row], first: int, at: int) -> int:
    """`at`, unless a row above it is no title: one as wide that is first or all words, or a table's start."""
    width = used_width(rows[at])
    for index, row in enumerate(rows[:at]):
        is_full = used_width(row) >= width and 2 * sum(map(bool, row)) > width and not row[0].startswith("#")
        if is_full and not _is_caption(row) and (index == first or not any(map(_FIGURE.fullmatch, row))):
            return index
    return at if (start := _longer_table_above(rows, at)) is None else start


def _is_caption(row: Row) -> bool:
    """Whether a row is a label with its value, or has a year in its last cell alone, as titles do."""
    filled = list(filter(None, row))
    is_labelled = ": " in f"{filled[0]} " and not filled[-1].endswith(":")
    return is_labelled or bool(_YEAR.search(filled[-1]) and not any(map(_YEAR.search, filled[:-1])))


def _below_titles(rows: list[Row], first: int, width: int) -> int:
    """Where the table starts: at the first words above figures, or else below what are plainly titles."""
    top = [at for at in range(first, min(len(rows), first + _MOST_TITLE_ROWS)) if any(rows[at])]

    def is_wide(row: Row) -> bool:
        return 2 * sum(map(bool, row)) > width and used_width(row) >= width - 1

    full: list[int] = []  # rows that fill the table, so that only an empty row can set a few of them apart
    for at in filter(lambda at: is_wide(rows[at]), top):
        is_apart = not full or (len(full) <= 2 and not all(map(any, rows[full[-1] : at])))
        if is_apart and _heads_figures(rows[at], rows[at + 1 :]):
            return at
        full += [at] * (len(rows[at]) >= width and not rows[at][0].startswith("#"))

    def is_title(at: int) -> bool:
        row = rows[at]
        is_lone = sum(map(bool, row)) == 1 and (len(row) < width or width > 2)
        is_apart = not all(map(any, rows[at : at + 5]))
        return used_width(row) < width and (is_lone or is_apart or row[0].startswith("#"))

    at = next((at for at in top if not is_title(at)), first)
    is_only_header = width == 2 and any(rows[at - 1]) and _is_data(rows[at], rows[at + 1 :])
    return first if is_only_header else at


def _column(rows: list[Row], index: int) -> Row:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _heads_figures(row: Row, below: list[Row], strictly: bool = True) -> bool:
    """Whether one of the row's words stands above figures; if `strictly`, the row has no figures itself."""
    below = [other for other in below if any(other)][:5]
    words = [index for index, cell in enumerate(row) if cell and not _FIGURE.fullmatch(cell)]
    if strictly and len(words) + sum(bool(_PERIOD.fullmatch(cell)) for cell in row) < sum(map(bool, row)):
        return False
    columns = (_column(below, index) for index in words)
    return any(cells and all(map(_FIGURE.fullmatch, cells)) for cells in columns)


def _is_data(row: Row, below: list[Row]) -> bool:
    """Whether a table's first row is like those below it."""
    # A word for a missing value may stand above figures without being their name.
    row = [
        "0"
        if cell.lower() in (*MISSING, "\\n")
        or (cell.lower() in _MISSING_FIGURE and any(map(_FIGURE.fullmatch, _column(below, at))))
        else cell
        for at, cell in enumerate(row)
    ]
    if _heads_figures(row, below, strictly=False):
        return False
    for (at, cell), form in product(enumerate(row), _IDENTIFIERS):
        if re.fullmatch(form, cell) and any(re.fullmatch(form, other) for other in _column(below, at)):
            return True
    figures = {at: cell for at, cell in enumerate(row) if _FIGURE.fullmatch(cell)}
    if not figures:
        others = [other for other in below if other != row]
        return any(_column(others, at).count(cell) > 2 for at, cell in enumerate(row))
    # Years or dates name columns of figures that are neither.
    under = [cell for at in figures for cell in _column(below, at)]
    are_periods = len(set(figures.values())) == len(figures) > 1 and all(
        map(_PERIOD.fullmatch, figures.values())
    )
    return not are_periods or (bool(under) and all(map(_PERIOD.fullmatch, under)))
