"""Typed fields asked of each item, as JSON under a schema, and fields that come with a quote."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from rlm_common.wording import clip
from rlm_core.judge.forms import Choices, Form, json_in, object_of
from rlm_core.judge.lines import Entry, Invalid, unescaped
from rlm_core.lang import Fault, Value, display
from rlm_core.lang.runtime.values import MAX_INT, MIN_INT
from rlm_providers import estimate_tokens

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,18})(\.[0-9]+)?")


class FieldType(NamedTuple):
    """`check` is given anything but null, and raises `Invalid`. `tokens` is a value's typical length."""

    description: str
    schema: dict[str, Any]
    check: Callable[[Any], Value]
    tokens: int


def _string(said: Any) -> str:
    if type(said) not in (str, int):
        raise Invalid("it is not a string")
    return str(said).encode(errors="replace").decode()  # JSON can spell a lone surrogate.


def _number(said: Any) -> int | float:
    if isinstance(said, str) and (match := _NUMBER.fullmatch(said)):
        said = float(said) if match[1] else int(said)
    if type(said) is int and MIN_INT <= said <= MAX_INT:
        return said
    if type(said) is float and math.isfinite(said):
        return said
    raise Invalid("it is not a number")


def _int(said: Any) -> int:
    number = _number(said)
    if number != int(number) or not MIN_INT <= number <= MAX_INT:
        raise Invalid("it is not a whole number")
    return int(number)


def _bool(said: Any) -> bool:
    if type(said) is not bool:
        raise Invalid("it is not true or false")
    return said


def _date(said: Any) -> str:
    with suppress(TypeError, ValueError):
        if date.fromisoformat(said).isoformat() == said:
            return str(said)
    raise Invalid("it is not a date as YYYY-MM-DD")


_TYPES = {
    "string": FieldType("a string", {"type": "string"}, _string, 8),
    "int": FieldType("a whole number", {"type": "integer"}, _int, 2),
    "float": FieldType("a number", {"type": "number"}, lambda said: float(_number(said)), 3),
    "bool": FieldType("true or false", {"type": "boolean"}, _bool, 2),
    "date": FieldType("a date as YYYY-MM-DD", {"type": "string"}, _date, 6),
}
# The same types as JSON Schema names them.
_SPELLINGS = _TYPES | {"integer": _TYPES["int"], "number": _TYPES["float"], "boolean": _TYPES["bool"]}


def _type_of(name: str, declared: Value) -> FieldType:
    match declared:
        case str() if declared in _SPELLINGS:
            return _SPELLINGS[declared]
        case [str(inner)] if inner in _SPELLINGS:
            return _array_of(_SPELLINGS[inner])
        case [list(labels)]:
            return _array_of(_type_of(name, labels))
        case list():
            choices = Choices(declared)
            return FieldType(f"one of {choices}", choices.schema, choices.check, 4)
    types = ", ".join(f'"{each}"' for each in _TYPES)
    raise Fault(
        f"the field `{name}` cannot be {clip(display(declared), 60)!r}; a field's type is {types}, "
        'an array of labels, or one of those in brackets for several values, as in ["string"]'
    )


def _array_of(element: FieldType) -> FieldType:
    def check(said: Any) -> list[Value]:
        if not isinstance(said, list):
            raise Invalid("it is not an array")
        return list(map(element.check, said))

    schema = {"type": "array", "items": element.schema}
    return FieldType(f"an array, each element {element.description}", schema, check, 4 * element.tokens)


class Fields(Form):
    def __init__(self, task: str, fields: dict[str, Value]) -> None:
        super().__init__(task, fields)
        if not fields:
            raise Fault('name at least one field, as in #{party: "string", days: "int"}')
        self.types = self._types(fields)
        self._number = "n"
        while self._number in self.types:
            self._number += "_"
        self._tokens = 5 + sum(estimate_tokens(name) + 2 + each.tokens for name, each in self.types.items())

    def _types(self, fields: dict[str, Value]) -> dict[str, FieldType]:
        return {name: _type_of(name, declared) for name, declared in fields.items()}

    def how_to_reply(self, alone: bool) -> str:
        each = f'{{"items": [...]}}, with an object for each item that has its number as "{self._number}" and'
        listed = "".join(f'\n"{name}": {each.description}' for name, each in self.types.items())
        return (
            f"Reply with JSON and nothing else: {'one object that has' if alone else each} these fields. "
            f"A field that the text does not give is null.{listed}"
        )

    def schema(self, alone: bool) -> dict[str, Any]:
        fields = {name: {"anyOf": [each.schema, {"type": "null"}]} for name, each in self.types.items()}
        if alone:
            return object_of(fields)
        entry = object_of({self._number: {"type": "integer"}, **fields})
        return object_of({"items": {"type": "array", "items": entry}})

    def reply_tokens(self, item_tokens: int) -> float:
        return self._tokens

    def entries(self, reply: str, alone: bool) -> list[Entry]:
        data = json_in(reply)
        if isinstance(data, dict):
            is_flat = alone and ("items" in self.types or "items" not in data)
            data = [data] if is_flat else data.get("items")
        if not isinstance(data, list) or not all(isinstance(each, dict) for each in data):
            raise Invalid("it is not JSON of the shape asked for")
        return [(_int(each.pop(self._number, 1 if alone else None)), each) for each in data]

    def tidied(self, entries: list[Entry]) -> list[Entry]:
        nulls = dict.fromkeys(self.types)
        kept = super().tidied(entries)
        return [(number, nulls | said if said.keys() <= nulls.keys() else said) for number, said in kept]

    def check(self, said: Any, line: str) -> dict[str, Value]:
        values = {}
        for name, kind in self.types.items():
            if name not in said:
                raise Invalid(f'the field "{name}" is missing')
            try:
                values[name] = None if said[name] is None else kind.check(said[name])
            except Invalid as invalid:
                raise Invalid(f'the field "{name}" is wrong, as {invalid}') from None
        return values


class QuotedFields(Fields):
    """Each field `x` comes with `x_quote`, a passage that stands in the item itself."""

    def _types(self, fields: dict[str, Value]) -> dict[str, FieldType]:
        self._names = list(fields)
        taken = {"file", *(f"{name}_{part}" for name in fields for part in ("quote", "line", "page"))}
        if clashing := sorted(taken & fields.keys()):
            raise Fault(f"llm_extract fills in `{clashing[0]}` itself; leave that field out, or rename it")
        types: dict[str, FieldType] = {}
        for name, kind in super()._types(fields).items():
            about = f'the sentence that gives "{name}", copied exactly from the item'
            types |= {f"{name}_quote": FieldType(about, {"type": "string"}, _string, 30), name: kind}
        return types

    def check(self, said: Any, line: str) -> dict[str, Value]:
        values, text = super().check(said, line), _squeezed(unescaped(line))
        for name in self._names:
            if values[name] in (None, []):
                values[f"{name}_quote"] = None
                continue
            quote = _squeezed(values[f"{name}_quote"] or "")
            if not quote or quote not in text:
                raise Invalid(f'"{name}_quote" is not in the text; copy a passage exactly')
            if text.find(quote) != text.rfind(quote):
                raise Invalid(f'"{name}_quote" is in the text more than once; copy a longer passage')
        return values


def _squeezed(text: str) -> str:
    return "".join(text.split())
