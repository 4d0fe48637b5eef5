"""The few forms that all the lines of a machine-written text have, which spare a model a turn of looking.

A form is one real line, in which each field that varies lists its values: `GET /{cart|pay} took 31 ms`.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import chain, product

from rlm_common.masking import SECRET_NAME, Masker
from rlm_common.wording import plural
from rlm_core.context import Context
from rlm_core.loop.overview.fields import DELIMITERS, REPEATS, Field, Form, Unsuitable, forms_of
from rlm_core.loop.overview.groups import Group, shared_start

HEADING = " have these forms:"
LEGEND = "A form is a real line. Its numbers and times vary; {a|b} is all values of a field, {a|...} some."

_DELIMITER = re.compile(b"( +|[%b])" % re.escape(DELIMITERS))
_SECRET_FIELD = re.compile(SECRET_NAME + r"""["']? ?[=:]""")
_MARKS_OF_SECRETS = (b"PRIVATE KEY", b'uthorization"')  # These may stand far above them.
_LAST_WORD = re.compile(r"\w+\Z")
_IN_STRINGS, _NOT_IN_UTF8 = b" '|;=()[]{}<>", bytes([0xC0, 0xC1, *range(0xF5, 0x100)])
_ESCAPED, _UNESCAPED = bytes.maketrans(_IN_STRINGS, _NOT_IN_UTF8), bytes.maketrans(_NOT_IN_UTF8, _IN_STRINGS)

_TRIED_FIRST_BYTES, _SAMPLED_BYTES, _SAMPLED_FILES = 20_000, 250_000, 8
_LONGEST_DESCRIPTION, _FEW_EXAMPLES = 2600, 2
_FIELDS_OF_A_RECORD = 5
_WHOLE_LINES = 400_000
_LINES_ABOVE_A_SECRET = 3


def describe_forms(context: Context, group: Group) -> list[str]:
    """A heading, and a line for each form. There is nothing for prose or other varied text."""
    from rlm_core.tables.logs.excerpts import WHOLE_BYTES, sample_of, spread

    files, size, scope = group.files, group.size, "All its lines"
    is_large = (
        context.size > WHOLE_BYTES or context.files[-1].first_line + context.files[-1].lines > _WHOLE_LINES
    )
    if is_large and size > _SAMPLED_BYTES:
        files = [files[at] for at in spread(len(files) - 1, _SAMPLED_FILES)]
        size, scope = _SAMPLED_BYTES // len(files), "The lines of a sample"
    trial = sample_of(context, group.largest[0], _TRIED_FIRST_BYTES)
    sample = cache(partial(sample_of, context, size=size))
    ways: list[Callable[[bytes], bytes]] = [bytes, *[_with_strings_whole] * (b'"' in trial)]
    for prepared, in_detail in product(ways, (True, False)):
        with suppress(Unsuitable):
            forms_of(_single_spaced(prepared(trial)), in_detail=in_detail)
            texts = [prepared(sample(file)) for file in files]
            return [scope + HEADING, *_spelled_forms(texts, in_detail)]
    return []


def _spelled_forms(texts: list[bytes], in_detail: bool) -> list[str]:
    if any(mark in text for text in texts for mark in _MARKS_OF_SECRETS):
        raise Unsuitable
    spaced = list(map(_single_spaced, texts))
    forms = forms_of(b"\n".join(spaced), in_detail=in_detail)
    by_file = [text.split(b"\n") for text in spaced]
    lines, single = b"\n".join(texts).split(b"\n"), list(chain.from_iterable(by_file))
    places = {line: single.index(line) for form in forms for line in form.witnesses}
    # A secret is known by what stands around it, so it could not be masked in a list of values.
    around = (lines[max(0, at - _LINES_ABOVE_A_SECRET) : at + 1] for at in places.values())
    shown = _decoded(b"\n".join(chain.from_iterable(around)))
    if _SECRET_FIELD.search(shown) or Masker().mask(shown) != shown:
        raise Unsuitable
    # A line that is like no other is content, which only a script may send to the model.
    common = sorted((form for form in forms if len(form.lines) > 1), key=lambda form: -len(form.lines))
    shared, lone = _in_several(by_file), len(forms) - len(common)
    spelled = [_spelled(form, lines[places[form.witnesses[0]]], shared, in_detail) for form in common]
    is_brief = 0 < sum(map(len, spelled)) <= _LONGEST_DESCRIPTION
    if not is_brief or sum(len(form.lines) for form in forms) < REPEATS * len(forms):
        raise Unsuitable
    return spelled + [f"and {plural(lone, 'line')} like no other"] * bool(lone)


def _with_strings_whole(text: bytes) -> bytes:
    """With the delimiters between quotes escaped, so that a string such as a user agent is one field."""
    parts = text.split(b'"')
    if strings := parts[1::2]:
        parts[1::2] = b'"'.join(strings).translate(_ESCAPED).split(b'"')
    return b'"'.join(parts)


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


def _spelled(form: Form, example: bytes, shared: set[bytes], in_detail: bool) -> str:
    parts = [_decoded(part) for part in _DELIMITER.split(example)]
    parts[::2] = (_listed(field, None if in_detail else _FEW_EXAMPLES) for field in form.fields)
    count, distinct = len(form.lines), set(form.lines) if shared else set()
    # Long lines that are mostly different from each other are not in two files by chance.
    are_records = 2 * len(distinct) > count > 100 and sum(map(bool, parts[::2])) >= _FIELDS_OF_A_RECORD
    overlaps = are_records and 50 * len(shared & distinct) > count
    note = f" ({len(distinct):,} distinct; some are in several files)" if overlaps else ""
    return f"{count:,}×{note} {''.join(parts)}"


def _listed(field: Field, most_examples: int | None) -> str:
    """Whole words that all the values start or end with stand outside the braces."""
    values, start, end = list(map(_decoded, field.values)), "", ""
    if not field.is_free:
        if len(values) == 1:
            return values[0]
        start = _LAST_WORD.sub("", shared_start(values))
        end = _LAST_WORD.sub("", shared_start([value.removeprefix(start)[::-1] for value in values]))[::-1]
    middles = [value.removeprefix(start).removesuffix(end) for value in values]
    listed = "|".join(middles if field.is_complete else [*middles[:most_examples], "..."])
    return f"{start}{{{listed}}}{end}"


def _decoded(text: bytes) -> str:
    return text.translate(_UNESCAPED).decode()
