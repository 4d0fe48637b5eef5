"""Sorts lines into forms. Those with the same delimiters have the same fields, summed up as columns are."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, pairwise, permutations
from typing import NamedTuple

DELIMITERS = b" \t\f\"'`|;=()[]{}<>"
_IN_FIELDS = bytes(set(range(256)) - set(DELIMITERS + b"\n"))
_AS_LINE_ENDS = bytes.maketrans(DELIMITERS, b"\n" * len(DELIMITERS))
_DIGITS = string.digits.encode()
_ALPHANUMERIC = string.ascii_letters.encode() + _DIGITS + bytes(range(128, 256))
_WORD = re.compile(rb"\w*")
_TIME = re.compile(rb"(?:\d{4}-\d\d-\d\d|\d\d:\d\d)[\dTZ:.,+-]*")
_DAY_OR_MONTH = re.compile(rb"Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec")

REPEATS = 3
"""How often a value occurs, on average, where there are only a few."""
_MOST_FORMS, _MOST_VALUES, _MOST_EXAMPLES = 30, 16, 5
_FEW_VALUES = 8
_LONGEST_LINE, _LONGEST_LIST = 400, 160
_FREE_IN_PROSE = 0.4
# These bound the time that any text can take.
_MOST_LISTS, _MOST_PASSES, _SAMPLED_LINES = 12, 6, 1000

_Cells = list[bytes]


class Field(NamedTuple):
    values: _Cells
    is_complete: bool = False
    is_free: bool = False
    """Some cells differ from all of `values` in more than their digits."""


class Form(NamedTuple):
    lines: list[bytes]
    fields: list[Field]
    witnesses: list[bytes]
    """The lines that the values come from. The first lends its spacing."""


class Unsuitable(Exception):
    """Forms would not sum up the text, or must not be shown."""


def forms_of(text: bytes, *, in_detail: bool) -> list[Form]:
    """For text that has no runs of spaces."""
    lines = text.split(b"\n")
    by_delimiters = _grouped(lines, text.translate(None, _IN_FIELDS).split(b"\n"))
    waiting = [filled for alike in by_delimiters if (filled := list(filter(bytes.strip, alike)))][::-1]
    forms, work_left = list[Form](), _MOST_PASSES * len(lines)
    while waiting:
        work_left -= len(lines := waiting.pop())
        if work_left < 0 or len(forms) + len(waiting) >= _MOST_FORMS or max(map(len, lines)) > _LONGEST_LINE:
            raise Unsuitable
        cells = b"\n".join(lines).translate(_AS_LINE_ENDS).split(b"\n")
        width = len(cells) // len(lines)
        columns = [cells[at::width] for at in range(width)]
        fields = list(map(_field, columns))
        if keys := _messages(columns, fields, in_detail):
            waiting += _grouped(lines, keys)
        elif _is_prose(fields):
            raise Unsuitable
        else:
            places = (map(column.index, field.values) for column, field in zip(columns, fields, strict=True))
            forms.append(Form(lines, fields, [lines[at] for at in sorted({0}.union(*places))]))
    return forms


def _is_prose(fields: list[Field]) -> bool:
    free, filled = sum(field.is_free for field in fields), sum(field.values != [b""] for field in fields)
    return free >= _FREE_IN_PROSE * filled and any(a.is_free and b.is_free for a, b in pairwise(fields))


def _grouped(lines: list[bytes], keys: Iterable[Hashable]) -> list[list[bytes]]:
    groups = defaultdict(list)
    for line, key in zip(lines, keys, strict=True):
        groups[key].append(line)
    return list(groups.values())


def _messages(columns: list[_Cells], fields: list[Field], in_detail: bool) -> Iterable[Hashable] | None:
    """A key for each line, if the lines are different messages: one field's value then decides another's.

    In detail, it is enough that one of its values leaves another field with few.
    """
    listed = [at for at, field in enumerate(fields) if field.is_complete and len(field.values) > 1]
    listed = [at for at in listed if not all(map(_DAY_OR_MONTH.fullmatch, fields[at].values))]
    listed.sort(key=lambda at: len(fields[at].values))
    if len(listed) > _MOST_LISTS:
        raise Unsuitable
    combinations = list(dict.fromkeys(zip(*(columns[at] for at in listed), strict=True)))[:_SAMPLED_LINES]
    for (one, coarser), (other, finer) in permutations(enumerate(listed), 2):
        if len({(each[one], each[other]) for each in combinations}) == len(fields[finer].values):
            return columns[coarser]
    if not in_detail:
        return None
    rows = range(len(columns[0]))
    sampled = rows[:: len(rows) // _SAMPLED_LINES | 1]
    varied = [column for column, field in zip(columns, fields, strict=True) if not field.is_complete]
    varied = [each for each in varied if not (_are_few(each, sampled) or _TIME.fullmatch(each[0]))]
    for at in listed:
        for value in filter(_WORD.fullmatch, fields[at].values):
            own = [row for row in sampled if columns[at][row] == value]
            if len(own) < REPEATS * _FEW_VALUES:
                own = list(compress(rows, map(value.__eq__, columns[at])))[:_SAMPLED_LINES]
            if not value or any(_are_few(column, own) for column in varied):
                return map(value.__eq__, columns[at])
    return None


def _are_few(column: _Cells, rows: Sequence[int]) -> bool:
    return len(set(map(column.__getitem__, rows))) <= min(_FEW_VALUES, len(rows) / REPEATS)


def _field(cells: _Cells) -> Field:
    """All of a few values. Or else one of each kind, where digits are ignored, or letters too."""
    values = set(cells[: 10 * _MOST_VALUES])
    if len(values) <= _MOST_VALUES and len(values := set(cells)) == 1:
        return Field(cells[:1], is_complete=True)
    if len(values) <= _MOST_VALUES:
        # A few such names may be people's.
        if all(map(_TIME.fullmatch, values)) or (
            len(values) > 3 and all(map(_DAY_OR_MONTH.fullmatch, values))
        ):
            return Field(cells[:1])
        counted = [value for value, _ in Counter(cells).most_common()]
        differ_in_words = len({value.translate(None, _DIGITS) for value in values}) == len(values)
        if _fit(counted) and (differ_in_words or len(cells) >= REPEATS * len(values)):
            return Field(counted, is_complete=True)
    if examples := _examples(cells, _DIGITS):
        return Field(examples)
    return Field(_examples(cells, _ALPHANUMERIC) or cells[:1], is_free=True)


def _examples(cells: _Cells, ignored: bytes) -> _Cells:
    """The first cell of each kind, or none if the kinds are many."""
    for some in (cells[: 10 * _MOST_VALUES], cells):
        kinds = b"\n".join(some).translate(None, ignored).split(b"\n")
        if len(distinct := set(kinds)) > _MOST_EXAMPLES:
            return []
    examples = [cells[at] for at in sorted(map(kinds.index, distinct))]
    return examples if _fit(examples) else []


def _fit(values: _Cells) -> bool:
    return sum(map(len, values)) <= _LONGEST_LIST
