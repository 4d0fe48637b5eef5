"""JSON to values and back."""

import json
import re
from collections.abc import Iterator

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.arrays import join
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Shown
from rlm_core.lang.runtime.display import join_text, preview
from rlm_core.lang.runtime.meter import reserve, tick
from rlm_core.lang.runtime.values import MAX_INT, MIN_INT, Value, plain, text_bytes

builtin = Section("JSON and CSV")

_SPACE = re.compile(r"[\s\ufeff]*+")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)", re.IGNORECASE)
_STRING_OR_EXTRA = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(//[^\n]*+|/\*.*?(?:\*/|\Z)|,(?=\s*+[\]}]))', re.DOTALL)
_BYTES_BY_MARK = {",": 70, ":": 70, "[": 90, "{": 190}
_SHORT = 10_000


def integer_or_text(digits: str) -> int | str:
    """An integer past 64 bits stays text, since a float would change its digits."""
    return number if len(digits) <= 20 and MIN_INT <= (number := int(digits)) <= MAX_INT else digits


_DECODER = json.JSONDecoder(parse_int=integer_or_text, strict=False)


@builtin(
    "parse_json(text: string|array) -> any",
    "The value of JSON, or of a reply's fenced JSON; null is (). JSON Lines give an array.",
    shown=Shown.NAMED,
)
def parse_json(text: str | list[Value]) -> Value:
    values = _read(text)
    if not values:
        raise Fault("the text is blank or a comment, not JSON; `parse_json_lines(lines)` skips such lines")
    return values if len(values) > 1 else values[0]


@builtin(
    "parse_json_lines(text: string|array) -> array",
    "The value of each line that is not blank; or one array's maps.",
)
def parse_json_lines(text: str | list[Value]) -> list[Value]:
    values = _read(text)
    # Records are often saved as one array under the same name.
    is_array_of_records = len(values) == 1 and type(values[0]) is list and set(map(type, values[0])) == {dict}
    return values[0] if is_array_of_records else values


def _read(text: str | list[Value]) -> list[Value]:
    text = text if isinstance(text, str) else join(text, "\n")
    if len(text) > _SHORT:
        reserve(2 * text_bytes(text) + sum(text.count(mark) * size for mark, size in _BYTES_BY_MARK.items()))
    if _SURROGATE.search(text):
        text = _ESCAPE.sub(_without_half_character, text)
    try:
        try:
            return list(_values(text))
        except json.JSONDecodeError:
            bare = text if text.startswith(("{", "["), _after_space(text, 0)) else _unfenced(text)
            return list(_values(_STRING_OR_EXTRA.sub(_without_extra, bare)))
    except json.JSONDecodeError as error:
        raise Fault(_described(error)) from None
    except RecursionError:
        raise Fault("the JSON is nested too deeply to read") from None


def _unfenced(text: str) -> str:
    """What the one Markdown code fence of a model's reply holds; the text itself if it has none."""
    opening = re.search(r"```\w*+", text)
    if not opening:
        return text
    body, _, rest = text[opening.end() :].partition("\n```")
    if "```" in rest:
        raise Fault("the text has several code fences; cut out the one that holds the data")
    return body.rstrip().removesuffix("```")


def _described(error: json.JSONDecodeError) -> str:
    if _after_space(error.doc, error.pos) == len(error.doc):
        return "invalid JSON: the text ends before the value does; give all of its lines at once"
    near = preview(error.doc[error.pos : error.pos + 40].partition("\n")[0])
    return f"invalid JSON at its line {error.lineno}, column {error.colno}, at {near}: {error.msg}"


def _values(text: str) -> Iterator[Value]:
    start = _after_space(text, 0)
    while start < len(text):
        tick()
        value, end = _DECODER.raw_decode(text, start)
        start = _after_space(text, end)
        if start < len(text) and text.find("\n", end, start) < 0:
            raise json.JSONDecodeError("More follows the value on its line", text, start)
        yield value


def _after_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


def _without_half_character(escape: re.Match[str]) -> str:
    """Half of a surrogate pair is no character, and could not be written out."""
    tick()
    return r"\ufffd" if escape[1] else escape[0]


def _without_extra(token: re.Match[str]) -> str:
    """Comments and trailing commas go, as in Rhai. Their line ends stay, for an error to count."""
    tick()
    return " " + "\n" * token[1].count("\n") if token[1] else token[0]


@builtin(
    "to_json(value: any, indent?: int) -> string",
    "The value as JSON: compact, or indented by spaces.",
    shown=Shown.NAMED,
)
def to_json(value: Value, indent: int | None = None) -> str:
    if indent is not None and not 0 <= indent <= 16:
        raise Fault("the indent must be from 0 to 16")
    separators = (",", ":" if indent is None else ": ")
    encoder = json.JSONEncoder(
        sort_keys=True, ensure_ascii=False, allow_nan=False, indent=indent, separators=separators
    )
    pieces = []
    try:
        if type(value) is dict and len(value) < 100 and all(map(_is_small, [*value, *value.values()])):
            return encoder.encode(value)  # in one step, and several times faster
        for piece in encoder.iterencode(plain(value)):
            reserve(8 * len(piece))
            pieces.append(piece)
    except ValueError:
        raise Fault("JSON cannot hold NaN or infinity; look for a division by 0.0") from None
    return join_text(pieces)


def _is_small(value: Value) -> bool:
    return len(value) < _SHORT if type(value) is str else value is None or type(value) in (bool, int, float)
