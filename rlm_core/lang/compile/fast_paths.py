"""Inline Python for the commonest cases of operators and built-ins.

A path is only a short cut: where its types or its guard do not hold, the real function is called. So each
must give just what that function would, and must be cheap and small whatever its operands are.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rlm_core.lang.runtime.values import Char


class Path(NamedTuple):
    """`code` and `guard` name the operands {0}, {1} and so on. `object` fits any type."""

    kinds: tuple[type, ...]
    code: str
    result: type = object
    guard: str = ""


_FLOAT_PAIRS = ((float, float), (float, int), (int, float))
_SHORT = "len({0}) < 16384"
_BOTH_SHORT = "len({0}) + len({1}) < 16384"
_IN_BOUNDS = "(0 <= {1} < len({0}) or 0 > {1} >= -len({0}))"
_UNSHARED = "references({0}) == UNSHARED"
_REST = Path((str, int), "{0}[{1} :]", guard="{1} >= 0 and " + _SHORT)


def _arithmetic(symbol: str) -> list[Path]:
    code = f"{{0}} {symbol} {{1}}"
    on_ints = Path((int, int), "r", int, f"(r := {code}).bit_length() < 64")
    return [on_ints, *(Path(pair, code, float) for pair in _FLOAT_PAIRS)]


def _comparison(symbol: str) -> list[Path]:
    return [Path((kind, kind), f"{{0}} {symbol} {{1}}", bool) for kind in (int, str, Char)]


def _method(code: str, arity: int, guard: str = "") -> list[Path]:
    return [Path((str,) * arity, code, guard=guard)]


EXPRESSIONS: dict[str, list[Path]] = {
    "+": [*_arithmetic("+"), Path((str, str), "{0} + {1}", str, _BOTH_SHORT)],
    "-": _arithmetic("-"),
    "*": _arithmetic("*"),
    "/": [
        Path((int, int), "{0} // {1}", int, "{0} >= 0 and {1} > 0"),
        *(Path(pair, "{0} / {1}", float, "{1}") for pair in _FLOAT_PAIRS),
    ],
    "%": [Path((int, int), "{0} % {1}", int, "{0} >= 0 and {1} > 0")],
    "&": [Path((int, int), "{0} & {1}", int)],
    "|": [Path((int, int), "{0} | {1}", int)],
    "^": [Path((int, int), "{0} ^ {1}", int)],
    "==": [Path((object, type(None)), "{0} is None"), *_comparison("==")],
    "!=": [Path((object, type(None)), "{0} is not None"), *_comparison("!=")],
    **{symbol: _comparison(symbol) for symbol in ("<", "<=", ">", ">=")},
    "in": [Path((str, dict), "{0} in {1}"), Path((str, str), "{0} in {1}")],
    "truth": [Path((bool,), "{0}")],
    "either": [Path((bool,), "{0}")],
    "unary !": [Path((bool,), "not {0}")],
    "..": [Path((int, int), "range({0}, {1})")],
    "index": [
        Path((list, int), "{0}[{1}]", guard=_IN_BOUNDS),
        Path((dict, str), "{0}.get({1})"),
        Path((str, int), "Char({0}[{1}])", guard=_IN_BOUNDS),
        Path((str, range), "{0}[{1}.start : {1}.stop]", guard=_SHORT),
    ],
    "get": [Path((dict, str), "{0}.get({1})"), Path((dict, str, object), "{0}.get({1}, {2})")],
    "max": [Path((int, int), "{0} if {0} > {1} else {1}", int)],
    "min": [Path((int, int), "{0} if {0} < {1} else {1}", int)],
    "field": [Path((dict, str, object), "{0}.get({1})")],
    "len": [Path((kind,), "len({0})") for kind in (str, list, dict)],
    "is_empty": [Path((kind,), "not {0}") for kind in (str, list)],
    "contains": [Path((str, str), "{1} in {0}"), Path((dict, str), "{1} in {0}")],
    "starts_with": _method("{0}.startswith({1})", 2),
    "ends_with": _method("{0}.endswith({1})", 2),
    "index_of": _method("{0}.find({1})", 2),
    "split": _method("{0}.split({1})", 2, "{1} and 0 < " + _SHORT) + _method("{0}.split()", 1, _SHORT),
    "split_whitespace": _method("{0}.split()", 1, _SHORT),
    "replace": _method("{0}.replace({1}, {2})", 3, "len({0}) * len({2}) < 16384"),
    "trim": _method("{0}.strip()", 1, _SHORT),
    "to_lower": _method("{0}.lower()", 1, _SHORT),
    "to_upper": _method("{0}.upper()", 1, _SHORT),
    "sub_string": [
        Path((str, int, int), "{0}[{1} : {1} + {2}]", guard="{1} >= 0 and 0 <= {2} < 16384"),
        _REST,
    ],
    "substring": [Path((str, int, int), "{0}[{1} : {2}]", guard="0 <= {1} <= {2} < 16384"), _REST],
    "parse_int": _method("int({0})", 1, "len({0}) < 19 and {0}.isascii() and {0}.isdigit()"),
}

# By the change's name and its path's length. Here {0} is the variable, and the code is a statement.
UPDATES: dict[tuple[str, int], list[Path]] = {
    ("+=", 0): [
        Path((int, int), "{0} = r", guard="(r := {0} + {1}).bit_length() < 64"),
        Path((str, str), "{0} += {1}", guard=_BOTH_SHORT),
        Path((float, float), "{0} += {1}"),
    ],
    ("+=", 1): [
        Path(
            (dict, str, int),
            "{0}[{1}] = r",
            guard=_UNSHARED + " and type({0}.get({1})) is int and (r := {0}[{1}] + {2}).bit_length() < 64",
        )
    ],
    ("=", 1): [
        Path((dict, str, object), "{0}[{1}] = {2}", guard=_UNSHARED),
        Path((list, int, object), "{0}[{1}] = {2}", guard=f"{_UNSHARED} and {_IN_BOUNDS}"),
    ],
    ("push", 0): [Path((list, object), "{0}.append({1})", guard=_UNSHARED)],
    ("push", 1): [
        Path(
            (dict, str, object),
            "{0}[{1}].append({2})",
            guard=_UNSHARED + " and type({0}.get({1})) is list and references({0}[{1}]) == UNSHARED",
        )
    ],
}

_ALWAYS_GIVES: dict[str, type] = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", "within", "truth", "either", "unary !"), bool),
    **dict.fromkeys(("contains", "starts_with", "ends_with", "is_empty", "regex_match"), bool),
    **dict.fromkeys(("len", "index_of", "parse_int", "to_int"), int),
    **dict.fromkeys(("parse_float", "to_float"), float),
    **dict.fromkeys(("template", "to_string"), str),
    **dict.fromkeys(("..", "..=", "range"), range),
}


def result_kind(name: str, kinds: Sequence[type]) -> type:
    """The type of the result for operands of these types, or `object` if that is not certain."""
    if name == "+" and str in kinds:
        return str
    exact = (path.result for path in EXPRESSIONS.get(name, ()) if path.kinds == tuple(kinds))
    return _ALWAYS_GIVES.get(name) or next(exact, object)
