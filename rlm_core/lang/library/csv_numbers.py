"""What a spreadsheet does to a table's numbers, undone where the table itself proves it."""

import math
import re

from rlm_core.lang.runtime.meter import paced

Record = dict[str, str]

_ADDRESS = r"(?!(?:\d++\.){3}\d++$)"  # 192.168.100.200 is no number
# By the decimal mark. An empty cell fits too.
_NUMBER = {
    mark: re.compile(
        rf"(?:{_ADDRESS}[-+]?(?:\d++|[1-9]\d{{0,2}}(?:[{group}\xa0\u202f]\d{{3}})++)(?:[{mark}]\d++)?)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", ",\xa0\u202f"), ",": str.maketrans(",", ".", ".\xa0\u202f")}
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum):?", re.IGNORECASE)


def make_numbers_plain(records: list[Record], separator: str) -> None:
    """Rewrite 1.234,50 and 1,234.50 as 1234.50, if the columns of numbers show one decimal mark."""
    numeric = {
        mark: {name for name in records[0] if all(number.fullmatch(row[name]) for row in paced(records))}
        for mark, number in _NUMBER.items()
    }
    proven = [
        mark
        for mark, other in (".,", ",.")
        if mark != separator
        and any(mark in row[name] for name in numeric[mark] - numeric[other] for row in paced(records))
    ]
    if len(proven) == 1:
        for name in numeric[proven[0]]:
            for row in paced(records):
                if "," in (cell := row[name]) or proven == [","] or not cell.isascii():
                    row[name] = cell.translate(_TO_PLAIN[proven[0]])


def ends_in_total(records: list[Record]) -> bool:
    """Whether the last row is labelled as a total, and each of its numbers is the sum of those above."""
    filled = [(name, cell) for name, cell in records[-1].items() if cell]
    if len(records) < 3 or len(filled) < 2 or not _TOTAL.fullmatch(filled[0][1]):
        return False
    try:
        return all(
            math.isclose(
                float(total), sum(float(row[name] or 0) for row in paced(records[:-1])), abs_tol=0.0101
            )
            for name, total in filled[1:]
        )
    except ValueError:
        return False
