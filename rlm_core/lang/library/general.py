"""Built-ins for values of several types."""

from .. import operators
from ..display import debug, display
from ..errors import Fault
from ..values import Stream, Value, type_name
from .table import Section

builtin = Section("Any value")

builtin("type_of(value: any) -> string", 'The type: "i64", "f64", "string", "array", "map" and so on.')(
    type_name
)
builtin("to_string(value: any) -> string", "The value as print shows it.")(display)
builtin("to_debug(value: any) -> string", "The value with its strings quoted.")(debug)
builtin(
    "contains(whole: string|array|map, part: any) -> bool",
    "Whether it has this text, item or key.",
    streams=True,
)(operators.contains)


@builtin("len(value: string|array|map) -> int", "How many characters, items or keys.", streams=True)
def len_(value: Value) -> int:
    return sum(map(len, value.batches())) if type(value) is Stream else len(value)


@builtin("is_empty(value: string|array|map) -> bool", "Whether its length is 0.", streams=True)
def is_empty(value: Value) -> bool:
    return not (any(value.batches()) if type(value) is Stream else value)


@builtin("iter(value: any) -> any", "The value itself.")
def iter_(value: Value) -> Value:
    return value


@builtin(
    "range(start: int, end: int, step?: int) -> range", "The integers from start up to, not including, end."
)
def range_(start: int, end: int, step: int = 1) -> range:
    if not step:
        raise Fault("a range's step cannot be 0")
    return range(start, end, step)
