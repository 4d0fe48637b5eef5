"""Changing a variable, or something inside it, without changing any other value.

Arrays and maps are shared freely and copied on write. Python's reference count tells whether anyone else,
be it a variable, a container or the host, can see the one about to change; if not, it changes in place.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from sys import getrefcount
from typing import Any

from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.display import display, join_text
from rlm_core.lang.runtime.indexing import not_indexable, position, slice_of
from rlm_core.lang.runtime.meter import reserve
from rlm_core.lang.runtime.operators import add, increase, may_join, template
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.values import (
    ARRAYS,
    ENTRY_BYTES,
    NUMBERS,
    SLOT_BYTES,
    TEXTS,
    Char,
    Value,
    as_key,
    as_list,
    text_bytes,
    type_name,
)

Box = list[Value]
Change = Callable[..., Value]  # (holder, key, *arguments): changes holder[key] and gives the call's result

SOLE_HOLDER = 2  # the references to an item that is being counted: its holder's, and the argument itself
_LONG_TEXT = 10_000_000


def update(box: Box, path: Sequence[Value], change: Change, *arguments: Value) -> Value:
    """Apply `change` to what lies at `path` inside the variable that `box` holds."""
    holder: Any = box
    key: Any = 0
    for depth, step in enumerate(path):
        inner = own(holder, key)
        if type(inner) in TEXTS:
            return _update_text(holder, key, path[depth:], change, arguments)
        holder, key = inner, slot(inner, step)
    return change(holder, key, *arguments)


def slot(container: Value, key: Value) -> Value:
    if type(container) is dict:
        return as_key(key)
    if type(container) is list:
        return position(container, key)
    raise not_indexable(container)


def own(holder: Any, key: Any) -> Value:
    """`holder[key]`, replaced first by a copy if it is a shared array or map. An absent key gives `()`."""
    if type(holder) is dict and key not in holder:
        return None
    kind = type(holder[key])
    if kind is list or kind is dict:
        if getrefcount(holder[key]) > SOLE_HOLDER:
            reserve(len(holder[key]) * (SLOT_BYTES if kind is list else ENTRY_BYTES))
            holder[key] = holder[key].copy()
    elif kind in ARRAYS:
        holder[key] = as_list(holder[key])
    return holder[key]


def assign(holder: Any, key: Any, value: Value) -> None:
    holder[key] = value


def add_to(holder: Any, key: Any, extra: Value) -> None:
    """`+=`, which takes time in proportion to `extra` alone."""
    value = own(holder, key)
    if type(value) is list:
        items = as_list(extra) if type(extra) in ARRAYS else [extra]
        reserve(SLOT_BYTES * len(items))
        value += items
    elif type(value) is dict and type(extra) is dict:
        reserve(ENTRY_BYTES * len(extra))
        value |= extra
    elif type(value) is str and may_join(value, extra):
        del value
        _append_text(holder, key, display(extra))
    else:
        holder[key] = (increase if type(value) in NUMBERS else add)(value, extra)


def assign_sum(holder: Any, key: Any, *extras: Value) -> None:
    """`x = x + a + b`, in place where that means the same."""
    kind = type(holder[key])
    if kind is str and may_join(holder[key], extras[0]):
        _append_text(holder, key, template(*extras))
    elif kind in (list, dict) and [kind] == [type(extra) for extra in extras]:
        add_to(holder, key, *extras)
    else:
        holder[key] = reduce(add, extras, holder[key])


def _append_text(holder: Any, key: Any, extra: str) -> None:
    # Text is copied whole if it is shared, or once or twice in its life to make room for wider characters.
    copied = getrefcount(holder[key]) > SOLE_HOLDER or (len(holder[key]) > _LONG_TEXT and not extra.isascii())
    width = 1 if extra.isascii() and holder[key].isascii() else 4
    reserve(width * (len(extra) + copied * len(holder[key])))
    # CPython extends a string in place when a local variable is its only holder.
    text, holder[key] = holder[key], None
    text += extra
    holder[key] = text


def mutation(builtin: Overloads) -> Change:
    """The change made by a built-in that gives its receiver's new value and its own result."""
    appends = Trait.ADDS in builtin.traits and builtin.count == 2
    appends_text = appends and any(each.may_take([str, object]) for each in builtin.builtins)

    def change(holder: Any, key: Any, *arguments: Value) -> Value:
        # Given the string, the built-in could only copy it.
        if appends_text and type(own(holder, key)) is str:
            return _append_text(holder, key, display(*arguments))
        holder[key], result = builtin(own(holder, key), *arguments)
        return result

    return change


def _update_text(
    holder: Any, key: Any, path: Sequence[Value], change: Change, arguments: Sequence[Value]
) -> Value:
    text, step = holder[key], path[0]
    if type(step) is range:
        start, end, _ = slice_of(step).indices(len(text))
    else:
        start = position(text, step)
        end = start + 1
    reserve(text_bytes(text))
    part: Box = [text[start:end] if type(step) is range else Char(text[start])]
    result = update(part, path[1:], change, *arguments)
    if type(part[0]) not in TEXTS:
        raise Fault(f"cannot put {type_name(part[0])} into a string; use `x.to_string()`")
    holder[key] = join_text([text[:start], part[0], text[max(start, end) :]])
    return result
