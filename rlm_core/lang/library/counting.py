"""Counting, grouping and ranking."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import islice, tee

from rlm_core.lang.errors import Fault, did_you_mean, shorten
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Shown
from rlm_core.lang.runtime.display import display, preview
from rlm_core.lang.runtime.meter import batches, paced, tick
from rlm_core.lang.runtime.values import NUMBERS, Callback, Closure, Items, Value, type_name

builtin = Section("Counting")
Key = Callback | str | None


def keys_of(items: Items, key: Key) -> Items:
    """For each item: what a closure gives, or a field by name, or the item itself."""
    if isinstance(key, Callback):
        return key.each(items)
    return items if key is None else (_field(item, key) for item in paced(items))


def _field(item: Value, name: str) -> Value:
    if type(item) is not dict:
        raise Fault(f"{type_name(item)} has no field `{shorten(name)}`; give a closure as the key")
    if name not in item:
        hint = did_you_mean(name, map(shorten, islice(item, 200)))
        raise Fault(f"{preview(item)} has no field `{shorten(name)}`{hint}")
    return item[name]


def _label(key: Value) -> str:
    if type(key) is int:
        return str(key)
    tick()
    if key is None or type(key) is Closure:
        raise Fault(f'cannot group by {type_name(key)}; filter such items out, or write `key ?? "none"`')
    return display(key)


def _label_batches(keys: Items) -> Iterator[list[str]]:
    for batch in batches(keys):
        yield batch if set(map(type, batch)) == {str} else list(map(_label, batch))


@builtin(
    "count_by(items: array, key?: fn|string) -> map",
    "A map from each item, or |item| key, to its count.",
    streams=True,
    shown=Shown.EXPLAINED,
)
def count_by(items: Items, key: Key = None) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for labels in _label_batches(keys_of(items, key)):
        counts.update(labels)
    return dict(counts)


@builtin(
    "group_by(items: array, key: fn|string) -> map",
    "A map from |item| key to its items.",
    streams=True,
    shown=Shown.EXPLAINED,
)
def group_by(items: Items, key: Key) -> dict[str, list[Value]]:
    groups: dict[str, list[Value]] = {}
    members, keyed = tee(items)
    for labels in _label_batches(keys_of(keyed, key)):
        for label, member in zip(labels, members, strict=False):
            groups.setdefault(label, []).append(member)
    return groups


@builtin(
    "top(counts: map|array, n?: int) -> array",
    "[#{key, count}], most first.",
    streams=True,
    shown=Shown.EXPLAINED,
)
def top(counts: dict[str, Value] | Items, n: int | None = None) -> list[Value]:
    if not isinstance(counts, dict):
        counts = count_by(counts)
    ranks = ((-_amount(value), key) for key, value in paced(counts.items()))
    best = heapq.nsmallest(len(counts) if n is None else n, ranks)
    return [{"key": key, "count": _amount(counts[key])} for _, key in paced(best)]


def _amount(value: Value) -> Value:
    if type(value) is list:
        return len(value)
    if type(value) not in NUMBERS or value != value:
        raise Fault(f"`top` ranks numbers, not {preview(value)}; give it what `count_by` gives")
    return value
