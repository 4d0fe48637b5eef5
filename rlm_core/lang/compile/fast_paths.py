"""The fast paths of operators and assignments. Those of built-ins are declared with the built-ins."""

from collections.abc import Callable, Sequence

from rlm_core.lang.runtime.comparing import spells_date, spells_number
from rlm_core.lang.runtime.inline import IN_BOUNDS, SHORT, UNSHARED, FastPath
from rlm_core.lang.runtime.values import TEXTS, Char, Value

_FLOAT_PAIRS = ((float, float), (float, int), (int, float))
_BOTH_SHORT = "len({0}) + len({1}) < 16384"
_FITS = "(r := %s).bit_length() < 64"
# Text that starts with a letter or holds a colon spells no number, and that is quicker to see.
_NO_NUMBER = "('@' < {0} < '~' or ':' in {0} or not spells_number({0}))"
_MAX_PARTS = 16


def _is_word(value: Value) -> bool:
    return type(value) in TEXTS and not spells_number(value)


def _equals_no_number(value: Value) -> bool:
    return _is_word(value) and not spells_date(value)


def _is_small(number: int) -> bool:
    return 0 <= number < 1_000_000


def _arithmetic(symbol: str, in_range: str) -> list[FastPath]:
    code = f"{{0}} {symbol} {{1}}"
    return [
        FastPath((int, int), code, in_range, literal=_is_small),
        FastPath((int, int), "r", _FITS % code),
        *(FastPath(pair, code) for pair in _FLOAT_PAIRS),
    ]


def _comparison(symbol: str, on_floats: str) -> list[FastPath]:
    """Floats that differ by rounding alone are equal, so the real function decides on those that are near."""
    code = f"{{0}} {symbol} {{1}}"
    apart = "(({0} - {1} > 1e-4 or {1} - {0} > 1e-4) and -1e11 < {0} < 1e11)"
    is_order = symbol not in ("==", "!=")
    return [
        FastPath((str, object), code, literal=_is_word)
        if is_order
        else FastPath((object, object), code, literal=_equals_no_number),
        FastPath((int, int), code),
        FastPath((str, str), code, _NO_NUMBER if is_order else ""),
        *(FastPath(pair, f"{code} {on_floats.replace('APART', apart)}") for pair in _FLOAT_PAIRS),
        *(FastPath((kind, kind), code) for kind in (Char, bool)),
    ]


def _all(test: Callable[[Value], bool]) -> Callable[[list[Value]], bool]:
    return lambda items: len(items) < 100 and all(map(test, items))


def _is(kind: type) -> Callable[[Value], bool]:
    return lambda value: type(value) is kind


_ONLY_IF_APART, _ALSO_IF_NEAR = "and (APART or {call})", "or not APART and {call}"
_DIVIDE_FLOATS = [FastPath(pair, "{0} / {1}", "{1}") for pair in _FLOAT_PAIRS]

OPERATORS: dict[str, list[FastPath]] = {
    "+": [
        *_arithmetic("+", "{0} < 1000000000"),
        FastPath((str, str), "{0} + {1}", _BOTH_SHORT),
        FastPath((str, int), "{0} + str({1})", f"{SHORT} and ('@' < {{0}} < '~' or may_join({{0}}, {{1}}))"),
    ],
    "-": _arithmetic("-", "{0} > -1000000000"),
    "*": _arithmetic("*", "-1000000000 < {0} < 1000000000"),
    "/": [FastPath((int, int), "{0} // {1}", "{0} >= 0 and {1} > 0"), *_DIVIDE_FLOATS],
    "exact /": _DIVIDE_FLOATS,
    "%": [FastPath((int, int), "{0} % {1}", "{0} >= 0 and {1} > 0")],
    "**": [
        FastPath((float, int), "{0} ** {1}", tries=True),
        FastPath((int, int), "{0} * {0}", "{1} == 2 and -1000000000 < {0} < 1000000000"),
    ],
    **{symbol: [FastPath((int, int), f"{{0}} {symbol} {{1}}")] for symbol in "&|^"},
    "==": [FastPath((object, type(None)), "{0} is None"), *_comparison("==", _ALSO_IF_NEAR)],
    "!=": [FastPath((object, type(None)), "{0} is not None"), *_comparison("!=", _ONLY_IF_APART)],
    **{symbol: _comparison(symbol, _ONLY_IF_APART) for symbol in ("<", ">")},
    **{symbol: _comparison(symbol, _ALSO_IF_NEAR) for symbol in ("<=", ">=")},
    "in": [
        FastPath((object, list), "{0} in {1}", literal=_all(_equals_no_number)),
        *(FastPath((part, whole), "{0} in {1}") for part in TEXTS for whole in (dict, str)),
        FastPath((int, dict), "str({0}) in {1}"),
        FastPath((str, list), "{0} in {1}", f"len({{1}}) < 1000 and {SHORT} and {_NO_NUMBER}"),
        FastPath((int, list), "{0} in {1}", literal=_all(_is(int))),
    ],
    **{name: [FastPath((int, range), "{0} in {1}")] for name in ("within", "within ..=")},
    "is case": [FastPath((kind, kind), "{0} == {1}") for kind in (int, str, Char)],
    "nearly a case": [FastPath((kind, list), "None", literal=_all(_is(kind))) for kind in (int, str, Char)],
    **{name: [FastPath((bool,), "{0}")] for name in ("truth", "either")},
    "unary !": [FastPath((bool,), "not {0}")],
    "unary -": [FastPath((float,), "-{0}"), FastPath((int,), "r", _FITS % "-{0}")],
    "..": [FastPath((int, int), "range({0}, {1})")],
    "index": [
        FastPath((list, int), "{0}[{1}]", tries=True),
        FastPath((dict, str), "{0}.get({1})", tries=True, untested=True),
        FastPath((str, int), "CHARS[{0}[{1}]]", tries=True),
        FastPath((dict, int), "{0}[r]", "(r := str({1})) in {0}"),
        FastPath((dict, Char), "{0}.get({1})"),
    ],
    "slice": [
        FastPath((str, int), "{0}[{1} :]", SHORT),
        *(
            FastPath((kind, int, int), "{0}[{1} : {2}]", "0 <= {1} and 0 <= {2} < {1} + 16384")
            for kind in (str, list)
        ),
    ],
    "field": [
        # A field is nearly always there, and nothing but a map can be indexed by its name.
        FastPath((dict, str, object), "{0}[{1}]", tries=True, untested=True),
    ],
    "unpack": [FastPath((list, int), "{0}", "len({0}) == {1}")],
}

_KEYS = ((dict, str, "{1}"), (list, int, "{1}"), (dict, int, "str({1})"), (dict, Char, "str({1})"))


def _added_at(holder: type, key: type, code: str) -> list[FastPath]:
    found = (
        f"{IN_BOUNDS} and (r := {{0}}[{{1}}]).__class__"
        if holder is list
        else f"(r := {{0}}.get({code})).__class__"
    )
    return [
        FastPath(
            (holder, key, int),
            f"{{0}}[{code}] = r + {{2}}",
            f"{UNSHARED} and {found} is int and r < 1000000000",
            literal=_is_small,
        ),
        FastPath(
            (holder, key, int), f"{{0}}[{code}] = r", f"{UNSHARED} and {found} is int and {_FITS % 'r + {2}'}"
        ),
        *(
            FastPath((holder, key, kind), f"{{0}}[{code}] = r + {{2}}", f"{UNSHARED} and {found} is float")
            for kind in (float, int)
        ),
    ]


# These are statements. Here {0} is the variable.
ADD_TO_VARIABLE = [
    FastPath((int, int), "{0} = r", _FITS % "{0} + {1}"),
    *(FastPath(pair, "{0} += {1}") for pair in _FLOAT_PAIRS),
    FastPath((list, list), "{0} += {1}", UNSHARED + " and len({1}) < 1000"),
    # CPython extends a string in place when a local variable is its only holder.
    FastPath(
        (str, str),
        "r = {0}; {0} = None; r += {1}; {0} = r",
        f"len({{1}}) < 16384 and ({SHORT} or {UNSHARED} and {{1}}.isascii())",
    ),
]
# Here {0} is the innermost array or map of the place, and {1} the last key.
CHANGE_AT_KEY = {
    "+=": [path for each in _KEYS for path in _added_at(*each)],
    "=": [
        FastPath(
            (holder, key, object),
            f"{{0}}[{code}] = {{2}}",
            UNSHARED + (f" and {IN_BOUNDS}" if holder is list else ""),
        )
        for holder, key, code in _KEYS
    ]
    + [FastPath((dict, str, object), "{0} = {0} | {{{1}: {2}}}", "{is_variable} and len({0}) < 100")],
}


def operator_paths(name: str, kinds: Sequence[type]) -> list[FastPath]:
    """Those of literals and templates depend on how many parts these have."""
    anything, parts = (object,) * len(kinds), [f"{{{index}}}" for index in range(len(kinds))]
    if name == "array":
        return [FastPath(anything, "[{all}]")]
    if name == "map":
        return [FastPath(anything, "{{" + ", ".join(map("{}: {}".format, parts[::2], parts[1::2])) + "}}")]
    if name == "template" and len(parts) <= _MAX_PARTS:
        guard = " and ".join(_displays_as_in_python(*each) for each in zip(parts, kinds, strict=True))
        return [FastPath(anything, 'f"' + "".join(f"{{{{{part}}}}}" for part in parts) + '"', guard)]
    return OPERATORS.get(name, [])


def _displays_as_in_python(part: str, kind: type) -> str:
    """A test that Python shows the part as a script does, and that it is short."""
    tests = {str: f"len({part}) < 16384", int: "True", Char: "True", float: f"1e-4 <= {part} <= 1e13"}
    either = " or ".join(f"{part}.__class__ is {each.__name__} and {test}" for each, test in tests.items())
    return tests.get(kind, f"({either})")
