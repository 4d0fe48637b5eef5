"""Values as text."""

import math
import re
from collections.abc import Iterator, Sequence

from rlm_common.masking import SECRET_REACH
from rlm_core.lang.errors import shorten
from rlm_core.lang.runtime.meter import reserve, tick
from rlm_core.lang.runtime.values import MAX_INT, MIN_INT, Char, Closure, Value, sorted_keys

_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')
_ESCAPES = {code: f"\\u{{{code:x}}}" for code in (*range(32), 127)} | str.maketrans(
    {'"': r"\"", "\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t", "\0": r"\0"}
)
_PIECE = 1 << 16


def display(value: Value) -> str:
    """`value` as `print` shows it."""
    if isinstance(value, str) or type(value) is int:
        return str(value)
    if type(value) is float:
        return _float_text(value)
    return "" if value is None else debug(value)


def debug(value: Value) -> str:
    """`value` as it is shown inside an array: strings are quoted, and `()` is spelt out."""
    return join_text(list(pieces(value)))


def preview(value: Value, limit: int = 60) -> str:
    """The start of `debug(value)`, at a cost that does not depend on the value's size."""
    text = ""
    if type(value) is str:
        return shorten(f'"{value[: limit + SECRET_REACH].translate(_ESCAPES)}"', limit)
    for piece in pieces(value):
        text += piece
        if len(text) > limit:
            break
    return shorten(text, limit)


def join_text(parts: Sequence[str], separator: str = "") -> str:
    """`separator.join(parts)`, if that fits in memory."""
    size = sum(map(len, parts)) + len(separator) * len(parts)
    if size > 1024:
        reserve(size if separator.isascii() and all(map(str.isascii, parts)) else 4 * size)
    return separator.join(parts)


def pieces(value: Value) -> Iterator[str]:
    tick()
    kind = type(value)
    if value is None:
        yield "()"
    elif kind is bool:
        yield "true" if value else "false"
    elif kind is int:
        yield str(value)
    elif kind is float:
        yield _float_text(value)
    elif kind is Char:
        yield "'" + {"'": r"\'", '"': '"'}.get(value, value.translate(_ESCAPES)) + "'"
    elif kind is str:
        yield '"'
        for start in range(0, len(value), _PIECE):
            piece = value[start : start + _PIECE]
            reserve(len(piece))
            yield piece.translate(_ESCAPES) if _NEEDS_ESCAPE.search(piece) else piece
        yield '"'
    elif kind is Closure:
        yield f"Fn({value.function.name})"
    elif kind is range and value.step == 1:
        yield f"{value.start}..{ {MAX_INT: '', MIN_INT: '=-1'}.get(value.stop, value.stop) }"
    elif kind is dict:
        yield "#{"
        for index, key in enumerate(sorted_keys(value)):
            yield ", " if index else ""
            yield from pieces(key)
            yield ": "
            yield from pieces(value[key])
        yield "}"
    else:
        yield "["
        for index, item in enumerate(value):
            yield ", " if index else ""
            yield from pieces(item)
        yield "]"


def _float_text(number: float) -> str:
    if math.isnan(number):
        return "NaN"
    if not number or math.isinf(number) or 1e-4 <= abs(number) <= 1e13:
        return repr(number)
    from decimal import Decimal

    digits = Decimal(repr(number)).normalize()
    return f"{digits:f}" if 1e-13 <= abs(number) < 1 else f"{digits:e}".replace("+", "")
