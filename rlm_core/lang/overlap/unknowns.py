"""What the scout has in place of values that depend on a reply it has not got.

An unknown never lies inside a plain list or dict, so no operator or built-in meets one by accident.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rlm_core.lang.compile.steps import Compute, Update
from rlm_core.lang.runtime.comparing import equal
from rlm_core.lang.runtime.declare import Builtin, Trait
from rlm_core.lang.runtime.operators import template
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.places import slot, update
from rlm_core.lang.runtime.values import GAP, TEXTS, Value, as_key

_MAX_FRAGMENTS = 16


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


def exact_items(value: Value) -> Value:
    """The list or dict of a collection whose keys are all known; any other value as it is."""
    return value.items if isinstance(value, PartlyKnown) and value.exact else value


def may_equal(estimated: Value, value: Value) -> bool:
    if isinstance(estimated, Text):
        return isinstance(value, str) and estimated.admits(value)
    return isinstance(estimated, Unknown) or equal(estimated, value, strict=False)


def estimate(step: Compute, operands: Sequence[Value]) -> Value:
    """What can be said of a result when some operands are unknown. UNKNOWN is always safe to say.

    Two things are worth more. The known parts of a prompt show that it differs from other prompts, so that
    their calls can be numbered. The known items of a collection let a loop go on that stores replies in it.
    """
    if step.builtin:
        return _of_builtin(step.builtin, operands)
    match step.name, operands:
        case "template" | "+", _ if step.name == "template" or any(map(_is_text, operands)):
            return _joined(operands)
        case "array" | "map", _:
            return PartlyKnown(step.function(*operands))
        case "==" | "!=", [Text() | PartlyKnown(), None]:
            return step.name == "!="
        case "unpack", [PartlyKnown(items), count]:
            return PartlyKnown(step.function(items, count))
        case "index" | "field", [PartlyKnown(dict() as items), str(key), *_]:
            return items.get(key)
        case "index", [PartlyKnown(items, exact=True), int(key)]:
            return step.function(items, key)
        case "field", [PartlyKnown() as whole, _, Overloads() as getter]:
            return _of_builtin(getter, [whole])
        case "in", [str(key) | int(key), PartlyKnown(dict() as items, exact)]:
            return as_key(key) in items if exact or items.get(as_key(key)) is not UNKNOWN else UNKNOWN
    return UNKNOWN


def _of_builtin(overloads: Overloads, operands: Sequence[Value]) -> Value:
    whole, *rest = operands
    if (
        isinstance(whole, PartlyKnown)
        and whole.exact
        and (structural := _structural(overloads, whole.items, rest))
    ):
        return structural.function(whole.items, *rest)
    items = whole.items if isinstance(whole, PartlyKnown) and type(whole.items) is list else None
    arguments = [_with_gaps(whole) if items is None else list(map(_with_gaps, items)), *map(_with_gaps, rest)]
    builtin = overloads.taking(list(map(type, arguments)))
    if not builtin or not builtin.outline:
        return UNKNOWN
    start, *others = builtin.outline(*arguments).split(GAP, _MAX_FRAGMENTS)
    return Text([start, *others[:-1], others[-1].rpartition(GAP)[2] if others else ""])


def _structural(overloads: Overloads, items: Value, rest: Sequence[Value]) -> Builtin | None:
    """The built-in that is meant, if it can be run on unknown items and arguments, as it only moves them."""
    builtin = overloads.taking(
        [type(items), *(object if isinstance(each, Unknown) else type(each) for each in rest)]
    )
    return builtin if builtin and Trait.STRUCTURAL in builtin.traits else None


def _with_gaps(value: Value) -> Value:
    if isinstance(value, Text):
        return GAP.join(value.fragments)
    return GAP if isinstance(value, Unknown) else value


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


def changed(value: Value, step: Update, arguments: Sequence[Value]) -> tuple[Value, Value]:
    """`value` after a change that is sure to be made, and the change's result."""
    if step.name == "=":
        return arguments[0], None
    if not any_unknown([value, *arguments]):
        box = [value]
        result = update(box, (), step.change, *arguments)
        return box[0], result
    items = exact_items(value)
    if (
        step.builtin
        and type(items) in (list, dict)
        and (structural := _structural(step.builtin, items, arguments))
    ):
        items, result = structural.function(items.copy(), *arguments)
        return PartlyKnown(items), result
    if step.name == "+=" and _is_text(value):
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
