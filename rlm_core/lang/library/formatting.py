"""`format`: values set into a template, as Rust, Python and printf spell it."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import count

from rlm_common.wording import plural
from rlm_core.lang.errors import Fault
from rlm_core.lang.library.number_text import rounded
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import CONVERT, spells_number
from rlm_core.lang.runtime.display import debug, display, join_text, preview
from rlm_core.lang.runtime.meter import paced, reserve
from rlm_core.lang.runtime.values import GAP, NUMBERS, Value, text_bytes, type_name

builtin = Section("Numbers and text")

_BRACES = re.compile(r"\{\{|\}\}|\{(?P<name>\w{0,99})(?::(?P<spec>[^{}]{0,40}))?\}")
_PERCENT = re.compile(r"%%|%(?P<left>-?)(?P<spec>\+?\d{0,4}(?:\.\d{1,3})?[dfesx])")
_PLAIN_SLOTS = re.compile(r"(?:[^{}%]|\{\d*\})*+")
_SPEC = re.compile(r"(.?[<>^])?\+?#?\d{0,4},?(?P<precision>\.\d{1,3})?(?P<kind>[?bdefosxX%]?)", re.ASCII)
_has_decimals = re.compile(r"\.\d|[f%]$").search


def _outline(template: str, *values: Value) -> str:
    """Only a plain `{}` sets a value in unchanged."""
    if GAP not in template and "{" in template and _PLAIN_SLOTS.fullmatch(template):
        return format_(template, *values)
    return re.split(f"[{{}}%{GAP}]", template, maxsplit=1)[0] + GAP


def _rounded_positions(template: Value, *values: Value) -> list[int]:
    if type(template) is not str:  # as in `format(x, ".2f")`
        return [0] if values and _has_decimals(str(values[0])) else []
    with suppress(Fault):  # the call itself reports it, if it is ever made
        slots = _pieces(template, len(values))
        return [index + 1 for index, spec in slots if index is not None and _has_decimals(spec)]
    return []


@builtin(
    "format(template: string, values...: any) -> string",
    "Fill in each `{}`, `{0}`, `{:.2}`, `{:>8}`, `{:,}` or `{:?}`; or, with no braces, `%d`, `%.2f` or `%s`.",
    outline=_outline,
    rounds=_rounded_positions,
)
def format_(template: str, *values: Value) -> str:
    pieces = (_cached_pieces if len(template) < 1000 else _pieces)(template, len(values))
    return join_text([text if index is None else formatted(values[index], text) for index, text in pieces])


def _pieces(template: str, given: int) -> list[tuple[int | None, str]]:
    """Each slot as its value's number and its spec, and the text between them with None."""
    reserve(text_bytes(template))
    uses_percent = bool(given) and not _BRACES.search(template)
    following, pieces, end = count(), list[tuple[int | None, str]](), 0
    for slot in paced((_PERCENT if uses_percent else _BRACES).finditer(template)):
        is_escape = slot[0] in ("{{", "}}", "%%")
        pieces.append((None, template[end : slot.start() + is_escape]))
        end = slot.end()
        if is_escape:
            continue
        name, spec = ("", _alignment(slot) + slot["spec"]) if uses_percent else slot.groups("")
        if name and not name.isdecimal():
            raise Fault(f"`format` cannot see variables; write `${{{name}}}` in backticks, or pass the value")
        pieces.append((int(name) if name else next(following), spec))
    used = {index for index, _ in pieces if index is not None}
    if used and max(used) >= given:
        raise Fault(f"the template has more places than its {plural(given, 'value')}")
    if len(used) < given:
        raise Fault("the template has no place for a value; write `{}` for each")
    return [*pieces, (None, template[end:])]


def _alignment(slot: re.Match[str]) -> str:
    """Unlike braces, printf aligns text to the right too."""
    return "<" if slot["left"] else ">" if re.match(r"\d.*s", slot["spec"]) else ""


_cached_pieces = lru_cache(maxsize=64)(_pieces)


@builtin("format(x: number, spec: string) -> string", 'One number, as in `format(x, ".2f")`.')
def formatted(value: Value, spec: str) -> str:
    if not spec:
        return value if type(value) is str else display(value)
    try:
        precision, kind = _precision_and_kind(spec)
        if type(value) in NUMBERS and kind not in ("?", "s"):
            if kind in ("f", "%", "e") or (precision is not None and not kind):
                shift = 2 if kind == "%" else -int(f"{value:e}".partition("e")[2] or 0) if kind == "e" else 0
                value = rounded(value, (6 if precision is None else precision) + shift)
            return format(value, spec if kind or precision is None else spec + "f")
        if precision is not None and not kind and type(value) is str and spells_number(value):
            raise Fault(f"{preview(value)} is text, so `{{:{spec}}}` would cut it short; {CONVERT}")
        if kind == "?":
            value, spec = debug(value), spec.removesuffix("?").replace("#", "")
        text = value if type(value) is str else display(value)
        if len(text) > 1000:
            reserve(4 * len(text))
        return format(text, spec)
    except ValueError:
        raise Fault(
            f"cannot format {type_name(value)} as {preview(spec)}; try `{{}}`, `{{:.2}}` or `{{:>8}}`"
        ) from None


@lru_cache(maxsize=64)
def _precision_and_kind(spec: str) -> tuple[int | None, str]:
    if not (parts := _SPEC.fullmatch(spec)):
        raise ValueError
    return int(parts["precision"][1:]) if parts["precision"] else None, parts["kind"]
