"""JSON to values and back."""

import json

from ..errors import Fault
from ..meter import reserve
from ..values import Value, checked, plain
from .table import Section

builtin = Section("JSON")


@builtin("parse_json(text: string) -> any", "The value that the JSON spells; null is ().")
def parse_json(text: str) -> Value:
    reserve(30 * len(text))
    try:
        return json.loads(text, parse_int=lambda digits: checked(int(digits)))
    except ValueError as error:
        raise Fault(f"invalid JSON: {error}") from None


@builtin("to_json(value: any) -> string", "The value as compact JSON.")
def to_json(value: Value) -> str:
    return json.dumps(plain(value), ensure_ascii=False, separators=(",", ":"))
