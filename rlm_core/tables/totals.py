"""Rows that hold the total of the rows above them. A label suggests it, but only the figures prove it."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from math import inf, isclose

from rlm_core.lang.library.csv_header import MISSING, PLAIN_TOTAL
from rlm_core.lang.library.csv_rows import Row

_LABEL = rf"(?i:{PLAIN_TOTAL}|(?:grand |sub-?)?totals?[ :].{{1,40}})|.{{1,60}} (?:Subtotal|Total)"
_SECOND_LABELS = ("Total", "TOTAL", "Subtotal")
_OTHER_LABELS = ("Sum", "Summe", "Gesamt")
# What `is_labelled` asks of a row's first cells, c0 and c1. `contains` is the quick test.
HAS_LABEL_SQL = (
    "CASE WHEN contains(c0, 'otal') OR contains(c0, 'OTAL') OR contains(c1, 'otal') OR contains(c1, 'OTAL') "
    f"THEN regexp_full_match(trim(c0), '{_LABEL}') OR trim(c1) IN {_SECOND_LABELS} "
    f"ELSE c0 IN {_OTHER_LABELS} END"
)

_has_label = re.compile(_LABEL).fullmatch
_is_plain = re.compile(f"{PLAIN_TOTAL}|all", re.IGNORECASE).fullmatch
_WORD = re.compile(r"[^\W\d](?:\d|[^\W\d]{3})")
_FEWEST_TERMS, _FEWEST_TERMS_UNDER_ANY_NAME = 3, 12
_ROUNDING = 0.0101
_MOST_GROUPS = 50  # that one total may span, unless it spans them all
_MARKS = ".,"
MOST_FOOTNOTES, ROWS_OUTWEIGHED = 20, 200

Sums = dict[tuple[int, str], tuple[float, int]]
"""For each column and decimal mark, a sum and the number of its terms."""


def is_labelled(row: Row) -> bool:
    """This is asked of every row, so the quickest tests come first."""
    is_first = _has_label(row[0]) if "otal" in row[0] or "OTAL" in row[0] else row[0] in _OTHER_LABELS
    return len(row) > 1 and bool(is_first or row[1] in _SECOND_LABELS) and _label(row) is not None


def may_be_total(last: Row, above: Iterable[Row] = ()) -> bool:
    """Whether a last row has a total's label, or only figures after no label, or large ones after any."""
    if _label(last) is not None:
        return True
    if not any(last[1:]) or any(map(str.isalpha, "".join(last[1:]))):
        return False
    if not _WORD.search(last[0]):
        return not last[0]
    rows = list(above)
    return any(_outweighs(last, rows, mark) for mark in _MARKS)


def _outweighs(last: Row, above: list[Row], mark: str) -> bool:
    """A quick test, which spares most large tables the adding up of all their rows."""
    figures = {at: figure for at in range(1, len(last)) if (figure := _amount(last[at], mark))}
    sums = (sum(_amount(row[at], mark) for row in above if at < len(row)) for at in figures)
    return all(
        abs(total) <= abs(figure) + _ROUNDING for total, figure in zip(sums, figures.values(), strict=True)
    )


def marking_last(rows: Iterable[Row]) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether it is the last but for a few lone first cells, which may be footnotes."""
    held: deque[Row] = deque()
    for row in rows:
        if row[-1] or any(row[1:]) or len(held) > MOST_FOOTNOTES:
            while held:
                yield held.popleft(), False
        held.append(row)
    yield from ((row, at == 0) for at, row in enumerate(held))


def find_totals(rows: Iterable[Row], example: Row) -> tuple[dict[int, Row], Row | None]:
    """The rows that are surely totals, by index, and one that only may be. Both are like `example`.

    A firm may be called Total, and its figure be a sum by chance. So a total that is not the last row
    counts only beside others, and only if every row with such a label is one.
    """
    tally = _Tally(example)
    starts: deque[Sums] = deque(maxlen=_MOST_GROUPS)
    totals: dict[int, Row] = {}
    doubtful, evidence, is_alone = None, 0, False
    for index, (row, is_last) in enumerate(marking_last(rows)):
        if may_be_total(row) if is_last else is_labelled(row):
            label = _label(row)
            spans = ({}, *reversed(starts)) if not doubtful else ({},) if is_last else ()
            if terms := next(filter(None, (tally.terms(row, label, start) for start in spans)), 0):
                is_alone = is_last and not totals
                totals[index] = row
                evidence += terms
                starts.append(dict(tally.sums))
                continue
            doubtful = doubtful or (None if label is None else row)
        tally.add(row)
    if evidence >= _FEWEST_TERMS and (is_alone or (len(totals) > 1 and not doubtful)):
        return totals, doubtful
    return {}, next((row for row in totals.values() if _label(row) is not None), doubtful)


def _label(row: Row) -> int | None:
    """The place of a total's label, which has at most one cell before it and some figure after it."""
    filled = [at for at, cell in enumerate(row) if cell][:2]
    at = next((at for at in filled if _is_plain(row[at]) or _has_label(row[at])), None)
    return at if at is not None and any(_amount(cell, ".") for cell in row[at + 1 :]) else None


class _Tally:
    """What the rows so far come to, in the columns that an example of a total fills."""

    def __init__(self, example: Row) -> None:
        places = [at for at, cell in enumerate(example) if _amount(cell, ".") or _amount(cell, ",")]
        self.sums: Sums = {(at, mark): (0.0, 0) for at in places for mark in _MARKS}
        self._ranges = dict.fromkeys(self.sums, (inf, -inf))
        self._constants: Row = []
        self._have_labels = True

    def add(self, row: Row) -> None:
        self._have_labels &= bool(row[0])
        self._constants = [new * (new == old) for old, new in zip(self._constants or row, row, strict=True)]
        for key, (total, terms) in self.sums.items():
            if amount := _amount(row[key[0]], key[1]):
                low, high = self._ranges[key]
                self.sums[key] = total + amount, terms + 1
                self._ranges[key] = min(low, amount), max(high, amount)

    def terms(self, row: Row, label: int | None, start: Sums) -> int:
        """How many terms show that a row is the total of those since `start`; 0 if it is not.

        Its other cells may be averages or units. After a plain label they may be anything but words before
        the sums, which describe a thing, or several cells after them, which may be a table alongside.
        """
        sums, others = {}, []
        for at in range((label or 0) + 1, len(row)):
            if terms := max(self._summed(row[at], at, mark, start, label) for mark in _MARKS):
                sums[at] = terms
            elif any(map(str.isalnum, row[at].strip("0.,"))) and row[at].lower() not in MISSING:
                others.append(at)
        if not sums or (label is None and not self._have_labels):
            return 0
        if label is None and row[0]:
            rest = (at for at in range(1, len(row)) if at not in sums and row[at])
            are_all_sums = not others and all(row[at] == self._constants[at] for at in rest)
            return max(sums.values()) * (are_all_sums and sum(sums.values()) >= _FEWEST_TERMS_UNDER_ANY_NAME)
        is_plain = label is not None and _is_plain(row[label])
        after = [at for at in others if at > max(sums)]
        for at in others:
            is_harmless = is_plain and (after == [at] if at in after else _amount(row[at], "."))
            if not (is_harmless or self._is_typical(row[at], at)):
                return 0
        return _FEWEST_TERMS if is_plain and not others and sum(sums.values()) > 1 else max(sums.values())

    def _summed(self, cell: str, at: int, mark: str, start: Sums, label: int | None) -> int:
        (total, terms), (before, earlier) = (sums.get((at, mark), (0, 0)) for sums in (self.sums, start))
        amount = _amount(cell, mark)
        # With no label to vouch for it, a small figure must not pass for a sum by rounding alone.
        slack = min(_ROUNDING, abs(amount) / 1000) if label is None else _ROUNDING
        return terms - earlier if amount and isclose(total - before, amount, abs_tol=slack) else 0

    def _is_typical(self, cell: str, at: int) -> bool:
        ranges = ((mark, self._ranges.get((at, mark), (inf, -inf))) for mark in _MARKS)
        return self._constants[at : at + 1] == [cell] or any(
            low <= _amount(cell, mark) <= high for mark, (low, high) in ranges
        )


def _amount(cell: str, mark: str) -> float:
    if cell.isdecimal():
        return float(cell)
    digits = re.sub(rf"[^-\d{mark}]", "", cell).strip("-").replace(",", ".")
    try:
        return 0.0 if _WORD.search(cell) else float(digits) * (-1 if re.search("[-−(]", cell) else 1)
    except ValueError:
        return 0.0
