"""What the scout has in place of values that depend on a reply it has not got.

An unknown never lies inside a plain list or dict, so operators and built-ins never meet one.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rlm_core.lang.runtime.operators import template
from rlm_core.lang.runtime.places import Change, slot, update
from rlm_core.lang.runtime.values import TEXTS, Value, as_key, equal

_MAX_FRAGMENTS = 16
_GAP = "\0"  # stands for unknown text; where a script's own text has one, less is known, which is safe
_PLAIN_SLOTS = re.compile(r"(?:[^{}%]|\{\d*\})*+")


class Unknown:
    """Any value at all."""


@dataclass(frozen=True, eq=False)
class Text(Unknown):
    """A string made of these fragments, with unknown text between each and the next."""

    fragments: Sequence[str]

    def admits(self, text: str) -> bool:
        first, *middle, last = self.fragments
        at = len(first) if text.startswith(first) else -1
        for fragment in middle:
            if at < 0 or (at := text.find(fragment, at)) < 0:
                return False
            at += len(fragment)
        return at >= 0 and text.endswith(last, at)


@dataclass(frozen=True, eq=False)
class PartlyKnown(Unknown):
    """An array or map with unknown items. Unless it is `exact`, a key with an unknown value may be absent."""

    items: Value
    exact: bool = True


UNKNOWN = Unknown()
REPLY = Text(("", ""))


def any_unknown(values: Iterable[Value]) -> bool:
    return any(isinstance(value, Unknown) for value in values)


def may_equal(guess: Value, value: Value) -> bool:
    if isinstance(guess, Text):
        return isinstance(value, str) and guess.admits(value)
    return isinstance(guess, Unknown) or equal(guess, value)


def estimate(name: str, function: Callable[..., Value], operands: Sequence[Value]) -> Value:
    """What can be said of the result of an operator or built-in, some of whose operands are unknown."""
    if name == "template" or (name == "+" and any(map(_is_text, operands))):
        return _joined(operands)
    if text := _built_text(name, function, operands):
        return text
    if name in ("array", "map"):
        return PartlyKnown(function(*operands))
    if name in ("==", "!=") and operands[1] is None and operands[0] is not UNKNOWN:
        return name == "!="
    whole, *rest = operands[::-1] if name == "in" else operands
    if not isinstance(whole, PartlyKnown) or any_unknown(rest):
        return UNKNOWN
    is_map = type(whole.items) is dict
    if is_map and not whole.exact and name == "index" and type(rest[0]) is int:
        return UNKNOWN  # whether this fails depends on which keys there are
    if (name == "index" and type(rest[0]) is not range) or (is_map and name in ("field", "get")):
        return function(whole.items, *rest)
    if is_map and name in ("in", "contains"):
        key = as_key(rest[0])
        return key in whole.items if whole.exact or whole.items.get(key) is not UNKNOWN else UNKNOWN
    if name == "unpack":
        return PartlyKnown(function(whole.items, *rest))
    if whole.exact and (name in ("len", "is_empty", "keys") or (name == "field" and rest[0] == "len")):
        return function(whole.items, *rest)
    return UNKNOWN


def _built_text(name: str, function: Callable[..., Value], operands: Sequence[Value]) -> Text | None:
    """What is known of a prompt that a built-in makes. The more that is, the fewer calls it may equal."""
    match name, operands:
        case "format", [str(text), *values] if "{" in text and _PLAIN_SLOTS.fullmatch(text):
            return _around_gaps(function(text, *map(_with_gaps, values)))
        case "format", [str(text), *_]:
            return Text([re.split("[{}%]", text, maxsplit=1)[0], ""])
        case "join", [PartlyKnown(items=list(items)), str(separator)]:
            return _around_gaps(function(list(map(_with_gaps, items)), separator))
        case "replace", [str(text), str(old), new]:
            return _around_gaps(function(text, old, _with_gaps(new)))
        case "replace", [Text(fragments=[start, *_]), str(old), _] if old:
            return Text([start.partition(old[0])[0], ""])
        case "trim", [Text(fragments=fragments)]:
            return Text([fragment.strip() for fragment in fragments])
    return None


def _with_gaps(value: Value) -> Value:
    if isinstance(value, Text):
        return _GAP.join(value.fragments)
    return _GAP if isinstance(value, Unknown) else value


def _around_gaps(text: str) -> Text:
    start, *rest = text.split(_GAP, _MAX_FRAGMENTS)
    return Text([start, *rest[:-1], rest[-1].rpartition(_GAP)[2] if rest else ""])


def _is_text(value: Value) -> bool:
    return isinstance(value, (*TEXTS, Text))


def _joined(parts: Iterable[Value]) -> Text:
    fragments = [""]
    for part in parts:
        known = part if isinstance(part, Text) else REPLY if isinstance(part, Unknown) else Text([part])
        fragments[-1] = template(fragments[-1], known.fragments[0])
        fragments += known.fragments[1:]
    del fragments[_MAX_FRAGMENTS:-1]
    return Text(fragments)


def changed(value: Value, name: str, change: Change, arguments: Sequence[Value]) -> tuple[Value, Value]:
    """`value` after a change that is sure to be made, and the change's result."""
    if name == "=":
        return arguments[0], None
    if not any_unknown([value, *arguments]):
        box = [value]
        result = update(box, (), change, *arguments)
        return box[0], result
    items = value.items if isinstance(value, PartlyKnown) else value
    if name == "push" and type(items) is list:
        return PartlyKnown([*items, *arguments]), None
    if name == "+=" and _is_text(value):
        return _joined([value, *arguments]), None
    return UNKNOWN, UNKNOWN


def perhaps_changed(value: Value, name: str) -> Value:
    """`value` after a change that may be made any number of times. Adding to text keeps its start."""
    if name != "+=" or not _is_text(value):
        return UNKNOWN
    if not isinstance(value, Text):
        return Text([str(value), ""])
    return Text([value.fragments[0], ""]) if any(value.fragments[1:]) else value


def replaced(value: Value, path: Sequence[Value], leaf: Callable[[Value], Value], *, sure: bool) -> Value:
    """`value` with `leaf` applied to what lies at `path`; the very same object if that changes nothing."""
    if not path:
        return leaf(value)
    items, exact = (value.items, value.exact) if isinstance(value, PartlyKnown) else (value, True)
    if type(items) not in (list, dict) or isinstance(path[0], Unknown):
        return UNKNOWN
    key = slot(items, path[0])
    absent = type(items) is dict and key not in items
    old = None if absent else items[key]
    new = replaced(old, path[1:], leaf, sure=sure)
    if new is old and not absent:
        return value
    items = items.copy()
    items[key] = new
    return PartlyKnown(items, exact and (sure or not absent))
