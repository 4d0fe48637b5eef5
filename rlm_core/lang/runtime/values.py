"""The values that a script can hold.

They are Python's own where those fit: None is `()`, a list is an array, a dict with string keys is a map.
A list or dict may be shared, so only places.py changes one.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from typing import Any, TypeAlias

from rlm_common.wording import plural
from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.meter import paced, reserve, tick

Value: TypeAlias = Any
Array: TypeAlias = list[Value]
Items: TypeAlias = Iterable[Value]  # an array, a range or a stream

MIN_INT, MAX_INT = -(2**63), 2**63 - 1
MAX_PLAIN_DEPTH = 100
SLOT_BYTES = 8
ENTRY_BYTES = 64
GAP = "\0"  # stands for unknown text in an outline; where a text really has one, the scout only knows less
_MAX_MARGIN = 500_000


class Char(str):
    __slots__ = ()


class _Chars(dict[str, Char]):
    def __missing__(self, text: str) -> Char:
        return Char(text)


CHARS = _Chars({chr(code): Char(chr(code)) for code in range(256)})  # quicker than making each anew


class Stream:
    """A lazy array that can be walked many times. `open` gives its items in batches."""

    def __init__(self, open: Callable[[], Iterable[list[Value]]], length: int | None = None) -> None:
        self.open = open
        self._length = length
        self._window: list[Value] = []  # the items that `part` last read
        self._covered = range(0)
        self._margin = 0

    def length(self) -> int:
        if self._length is None:
            self._length = sum(map(len, self.batches()))
        return self._length

    def part(self, start: int, stop: int) -> list[Value]:
        """Each miss keeps more items on either side, so that a loop over indexes reads only a few times."""
        if start < self._covered.start or stop > self._covered.stop:
            covered = range(max(start - self._margin, 0), min(stop + self._margin, MAX_INT))
            self._window = as_list(islice(self, covered.start, covered.stop))
            self._covered, self._margin = covered, min(4 * self._margin + 64, _MAX_MARGIN)
        return self._window[start - self._covered.start : stop - self._covered.start]

    def __iter__(self) -> Iterator[Value]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Value]]:
        for batch in self.open():
            tick()
            yield batch


class Callback:
    """A function of the script, as a built-in sees it. `function` is its `steps.Function`."""

    __slots__ = ("arity", "function", "run")

    def __init__(self, function: Any, run: Callable[..., Value]) -> None:
        self.function = function
        self.arity = function.arity
        self.run = run

    def __call__(self, *arguments: Value) -> Value:
        self.expect(len(arguments))
        return self.run(*arguments)

    def each(self, *columns: Iterable[Value]) -> Iterator[Value]:
        """The result for every row of `columns`. The caller must take them all, whatever they are.

        That promise is what lets model calls in the function overlap.
        """
        return map(self.run, *self.numbered(columns))

    def fold(self, total: Value, items: Iterable[Value]) -> Value:
        """Pass each item with the result so far, and give the last result."""
        # The total is handed over, not shared, so that the function can add to it in place.
        held = [total]
        for row in self.rows_of((items,), besides=1):
            if len(row) == 1:
                held.append(self.run(held.pop(), row[0]))
            else:
                held.append(self.run(held.pop(), row[0], row[1]))
        return held[0]

    def rows_of(self, columns: tuple[Iterable[Value], ...], besides: int = 0) -> Iterator[tuple[Value, ...]]:
        return zip(*self.numbered(columns, besides), strict=False)

    def numbered(self, columns: tuple[Iterable[Value], ...], besides: int = 0) -> tuple[Iterable[Value], ...]:
        """`columns`, and the row's index too if the function has a parameter for it."""
        if self.arity == besides + len(columns) + 1:
            return (*columns, count())
        self.expect(besides + len(columns))
        return columns

    def expect(self, given: int) -> None:
        if given != self.arity:
            raise Fault(f"the closure takes {plural(self.arity, 'argument')} but is given {given}")


class Closure(Callback):
    """`captured` holds, for each of the function's captures, its value or, if it is shared, its box."""

    __slots__ = ("captured",)

    def __init__(self, function: Any, run: Callable[..., Value], captured: list[Any]) -> None:
        self.function, self.arity, self.run, self.captured = function, function.arity, run, captured


NUMBERS = (int, float)
TEXTS = (str, Char)
ARRAYS = (list, range, Stream)
_TYPE_NAMES = {
    type(None): "()", bool: "bool", int: "i64", float: "f64", str: "string", Char: "char",
    list: "array", Stream: "array", range: "range", dict: "map", Closure: "Fn",
}  # fmt: skip


def type_name(value: Value) -> str:
    return _TYPE_NAMES[type(value)]


def checked(number: int) -> int:
    if MIN_INT <= number <= MAX_INT:
        return number
    raise Fault("integer overflow: the result does not fit in 64 bits; use floats, as in `x.to_float()`")


def truth(value: Value) -> bool:
    if type(value) is bool:
        return value
    test = {str: 'x != ""', int: "x != 0", list: "x != ()` or `x.len() > 0"}.get(type(value), "x != ()")
    raise Fault(f"expected true or false, not {type_name(value)}; write a comparison, such as `{test}`")


def text_bytes(text: str) -> int:
    """The most that a copy of `text` takes."""
    return len(text) if text.isascii() else 4 * len(text)


def as_list(items: Iterable[Value]) -> list[Value]:
    """An array, range or stream as a list, which may be the array itself."""
    if isinstance(items, list):
        return items
    if isinstance(items, range):
        reserve(5 * SLOT_BYTES * max(0, (items.stop - items.start) // items.step))
    return list(paced(items))


def as_key(key: Value) -> str:
    if type(key) in (str, Char, int):
        return str(key)
    raise Fault(f"a map's key must be a string, not {type_name(key)}; use `key.to_string()`")


def sorted_keys(entries: dict[str, Value]) -> list[str]:
    reserve(2 * SLOT_BYTES * len(entries))
    return sorted(entries)


def plain(value: Value, depth: int = 0) -> Value:
    """A copy of `value` in Python's own types, for a host to keep. A map's keys stay in the order given."""
    kind = type(value)
    if kind is Closure:
        raise Fault("a closure cannot leave its script; pass what it computes")
    if kind is not dict and kind not in ARRAYS:
        return str(value) if kind is Char else value
    if depth >= MAX_PLAIN_DEPTH:
        raise Fault(f"the value is nested over {MAX_PLAIN_DEPTH} deep; flatten it")
    if kind is dict:
        return {key: plain(value[key], depth + 1) for key in paced(value)}
    return [plain(item, depth + 1) for item in paced(as_list(value))]


def length(value: Value) -> int:
    return value.length() if type(value) is Stream else len(value)
