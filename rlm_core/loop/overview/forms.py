"""The few forms that all the lines of a machine-written text have, which spare a model a turn of looking.

Lines with the same delimiters have the same fields, which are summed up as a table's columns are. A form is
one real line, in which each field that varies lists its values: `GET {/cart|/pay} status={200|503} in 31 ms`.
"""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, compress, pairwise, permutations
from typing import NamedTuple

from rlm_common.masking import Masker
from rlm_common.wording import plural
from rlm_core.context import Context
from rlm_core.loop.overview.groups import Group

HEADING = " have these forms:"
LEGEND = "A form is a real line. Its numbers and times vary; {a|b} is all values of a field, {a|...} some."

_DELIMITERS = b" \t\f\"'`|;=()[]{}<>"
_IN_FIELDS = bytes(set(range(256)) - set(_DELIMITERS + b"\n"))
_AS_LINE_ENDS = bytes.maketrans(_DELIMITERS, b"\n" * len(_DELIMITERS))
_DELIMITER = re.compile(b"( +|[%b])" % re.escape(_DELIMITERS))
_DIGITS = string.digits.encode()
_ALPHANUMERIC = string.ascii_letters.encode() + _DIGITS + bytes(range(128, 256))
_TIME = re.compile(
    rb"\d{4}-\d\d-\d\d\S*|\d\d:\d\d\S*|Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec"
)

_MOST_FORMS, _MOST_LISTS, _MOST_VALUES, _MOST_EXAMPLES, _MOST_PASSES = 30, 12, 8, 5, 6
_LONGEST_LINE, _LONGEST_LIST, _LONGEST_DESCRIPTION = 400, 160, 2000
_REPEATS = 3
"""How often a value occurs, on average, in a field that has only a few."""
_TRIED_FIRST_BYTES, _SAMPLED_BYTES, _SAMPLED_FILES, _SAMPLED_LINES = 20_000, 250_000, 8, 1000
_LINES_ABOVE_A_SECRET = 3

_Cells = list[bytes]


class _Field(NamedTuple):
    values: _Cells
    is_complete: bool = False
    is_free: bool = False
    """Some cells differ from all of `values` in more than their digits."""

    def __bytes__(self) -> bytes:
        if len(self.values) == 1 and not self.is_free:
            return self.values[0]
        return b"{%b}" % b"|".join(self.values + [b"..."] * (not self.is_complete))


class _Form(NamedTuple):
    lines: list[bytes]
    fields: list[_Field]
    witnesses: list[bytes]
    """The lines that the values come from. The first lends its spacing."""


class _TooVaried(Exception):
    pass


def describe_forms(context: Context, group: Group) -> list[str]:
    """A heading, and a line for each form. There is nothing for prose or other varied text."""
    from rlm_core.tables.logs.excerpts import WHOLE_BYTES, sample_of, spread

    files, size, scope = group.files, group.size, "All its lines"
    if context.size > WHOLE_BYTES and size > _SAMPLED_BYTES:
        files = [files[at] for at in spread(len(files) - 1, _SAMPLED_FILES)]
        size, scope = _SAMPLED_BYTES // len(files), "The lines of a sample"
    try:
        _forms(_single_spaced(sample_of(context, group.largest[0], _TRIED_FIRST_BYTES)))
        lines = _spelled_forms([sample_of(context, file, size) for file in files])
    except _TooVaried:
        return []
    return [scope + HEADING, *lines] if 0 < sum(map(len, lines)) <= _LONGEST_DESCRIPTION else []


def _spelled_forms(texts: list[bytes]) -> list[str]:
    spaced = list(map(_single_spaced, texts))
    forms = _forms(b"\n".join(spaced))
    if sum(len(form.lines) for form in forms) < _REPEATS * len(forms):
        return []
    by_file = [text.split(b"\n") for text in spaced]
    lines, single = b"\n".join(texts).split(b"\n"), list(chain.from_iterable(by_file))
    places = {line: single.index(line) for form in forms for line in form.witnesses}
    # A secret is known by what stands around it, so it could not be masked in a list of values.
    around = (lines[max(0, at - _LINES_ABOVE_A_SECRET) : at + 1] for at in places.values())
    shown = b"\n".join(chain.from_iterable(around)).decode()
    if Masker().mask(shown) != shown or any(b"PRIVATE KEY" in text for text in texts):
        return []
    shared = _in_several(by_file)
    forms.sort(key=lambda form: -len(form.lines))
    common = [form for form in forms if len(form.lines) > 1]
    spelled = [_spelled(form, lines[places[form.witnesses[0]]], shared) for form in common]
    # A line that is like no other is content, which only a script may send to the model.
    lone = len(forms) - len(common)
    return spelled + [f"and {plural(lone, 'line')} like no other"] * bool(lone)


def _single_spaced(text: bytes) -> bytes:
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text


def _in_several(files: list[list[bytes]]) -> set[bytes]:
    seen, shared = set[bytes](), set[bytes]()
    for lines in files if len(files) > 1 else ():
        shared |= seen.intersection(lines)
        seen.update(lines)
    return shared


def _forms(text: bytes) -> list[_Form]:
    lines = text.split(b"\n")
    by_delimiters = _grouped(lines, text.translate(None, _IN_FIELDS).split(b"\n"))
    waiting = [filled for alike in by_delimiters if (filled := list(filter(bytes.strip, alike)))][::-1]
    forms, work_left = list[_Form](), _MOST_PASSES * len(lines)
    while waiting:
        work_left -= len(lines := waiting.pop())
        if work_left < 0 or len(forms) + len(waiting) >= _MOST_FORMS or max(map(len, lines)) > _LONGEST_LINE:
            raise _TooVaried
        cells = b"\n".join(lines).translate(_AS_LINE_ENDS).split(b"\n")
        width = len(cells) // len(lines)
        columns = [cells[at::width] for at in range(width)]
        fields = list(map(_field, columns))
        if keys := _messages(columns, fields):
            waiting += _grouped(lines, keys)
        elif any(one.is_free and other.is_free for one, other in pairwise(fields)):
            raise _TooVaried  # a sentence
        else:
            places = (map(column.index, field.values) for column, field in zip(columns, fields, strict=True))
            forms.append(_Form(lines, fields, [lines[at] for at in sorted({0}.union(*places))]))
    return forms


def _grouped(lines: list[bytes], keys: Iterable[Hashable]) -> list[list[bytes]]:
    groups = defaultdict(list)
    for line, key in zip(lines, keys, strict=True):
        groups[key].append(line)
    return list(groups.values())


def _messages(columns: list[_Cells], fields: list[_Field]) -> Iterable[Hashable] | None:
    """A key for each line, if the lines are different messages: one field's value then decides another's."""
    listed = [at for at, field in enumerate(fields) if field.is_complete and len(field.values) > 1]
    listed.sort(key=lambda at: len(fields[at].values))
    if len(listed) > _MOST_LISTS:
        raise _TooVaried
    combinations = list(dict.fromkeys(zip(*(columns[at] for at in listed), strict=True)))[:_SAMPLED_LINES]
    for (one, coarser), (other, finer) in permutations(enumerate(listed), 2):
        if len({(each[one], each[other]) for each in combinations}) == len(fields[finer].values):
            return columns[coarser]
    rows = range(len(columns[0]))
    sampled = rows[:: len(rows) // _SAMPLED_LINES | 1]
    varied = [column for column, field in zip(columns, fields, strict=True) if not field.is_complete]
    varied = [each for each in varied if not (_are_few(each, sampled) or _TIME.fullmatch(each[0]))]
    for at in listed:
        for value in fields[at].values:
            own = [row for row in sampled if columns[at][row] == value]
            if len(own) < _REPEATS * _MOST_VALUES:
                own = list(compress(rows, map(value.__eq__, columns[at])))[:_SAMPLED_LINES]
            if not value or any(_are_few(column, own) for column in varied):
                return map(value.__eq__, columns[at])
    return None


def _are_few(column: _Cells, rows: Sequence[int]) -> bool:
    return len(set(map(column.__getitem__, rows))) <= min(_MOST_VALUES, len(rows) / _REPEATS)


def _field(cells: _Cells) -> _Field:
    """All of a few values. Or else one of each kind, where digits are ignored, or letters too."""
    values = set(cells[: 10 * _MOST_VALUES])
    if len(values) <= _MOST_VALUES and len(values := set(cells)) == 1:
        return _Field(cells[:1], is_complete=True)
    if len(values) <= _MOST_VALUES:
        if all(map(_TIME.fullmatch, values)):
            return _Field(cells[:1])
        counted = [value for value, _ in Counter(cells).most_common()]
        differ_in_words = len({value.translate(None, _DIGITS) for value in values}) == len(values)
        if _fit(counted) and (differ_in_words or len(cells) >= _REPEATS * len(values)):
            return _Field(counted, is_complete=True)
    if examples := _examples(cells, _DIGITS):
        return _Field(examples)
    return _Field(_examples(cells, _ALPHANUMERIC) or cells[:1], is_free=True)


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


def _spelled(form: _Form, example: bytes, shared: set[bytes]) -> str:
    parts = _DELIMITER.split(example)
    parts[::2] = map(bytes, form.fields)
    count, overlap = len(form.lines), len(shared.intersection(form.lines)) if shared else 0
    # Lines that are mostly different from each other are not in two files by chance.
    is_telling = overlap and count > 100 and 2 * len(set(form.lines)) > count
    note = f" ({overlap:,} of them occur in more than one file)" if is_telling else ""
    return f"{count:,}×{note} {b''.join(parts).decode()}"
