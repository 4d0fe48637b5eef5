"""A pattern, rewritten to run over many lines at once.

Dialects differ silently, so no pattern's own text reaches hyperscan. It is rebuilt from regex's syntax tree
out of what all dialects agree on: explicit sets of bytes, groups, alternatives and repeats. No set holds a
line end, so no match can span lines.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from rlm_core.lang.runtime.pattern import parse_pattern, subpatterns

# Past these, hyperscan may take seconds to compile.
MAX_COUNT = 40
MAX_POSITIONS = 3000
MAX_CHOICES = 300

_IN_A_LINE = frozenset(range(128)) - {10, 13}
_BEYOND_ASCII = frozenset(range(128, 256))
_CASES_OF_ASCII = tuple(map(ord, "\u0130\u0131\u017f\u212a"))
_ONE_CHARACTER = ("Character", "Range", "Property", "SetUnion", "Any", "AnyAll")
_REPEATS = {"GreedyRepeat": "", "LazyRepeat": "?", "PossessiveRepeat": "+"}
_STARTS = ("StartOfString", "StartOfLine")
_ENDS = ("EndOfString", "EndOfStringLine", "EndOfLine")


class Prefilter(NamedTuple):
    expression: bytes
    """Matches up to the LF of every line that the pattern matches."""
    exact: bool
    """Whether it matches no other line."""


class _Untranslatable(Exception):
    pass


def prefilter(pattern: str, *, for_ascii: bool) -> Prefilter | None:
    """An expression for hyperscan to run over ASCII, or over any UTF-8, with LF or CRLF line ends."""
    writer = _PrefilterWriter(for_ascii)
    try:
        expression = writer.write_pattern(_tree(pattern))
    except (_Untranslatable, RecursionError):
        return None
    return Prefilter(expression.encode(), writer.exact)


def across_lines(pattern: str) -> str | None:
    """A pattern that finds in many lines of ASCII just what `pattern` finds in each of them in turn."""
    try:
        return "(?m)" + _rewrite(_tree(pattern), itertools.count(1))
    except (_Untranslatable, RecursionError):
        return None


def captures_around(pattern: str) -> bool:
    """Whether a match can give text from outside itself, so that all matches may far exceed the text."""
    return any(
        _kind(inner) in ("Group", "Keep", "CallGroup")
        for node in _walk(parse_pattern(pattern)[0])
        if _kind(node).startswith("LookAround")
        for inner in _walk(node)
    )


def wants_line_end(pattern: str) -> bool:
    """Whether the pattern names a line feed as something to match, rather than to stop at."""
    nodes = [parse_pattern(pattern)[0]]
    while nodes:
        if getattr(node := nodes.pop(), "positive", True):
            if _kind(node) == "Character" and node.value == ord("\n"):
                return True
            nodes += subpatterns(node)
    return False


def starts_with_literal(pattern: str) -> bool:
    """Whether regex can leap from one possible start to the next."""
    node = parse_pattern(pattern)[0]
    while _kind(node) in ("Sequence", "Group") and subpatterns(node):
        node = subpatterns(node)[0]
    return _kind(node) == "Character" and node.positive


def _tree(pattern: str) -> Any:
    import regex

    tree, flags = parse_pattern(pattern)
    if flags & (regex.REVERSE | regex.ASCII | regex.VERSION1) or any(
        getattr(node, "case_flags", 0) & regex.FULLCASE or getattr(node, "encoding", 0)
        for node in _walk(tree)
    ):
        raise _Untranslatable
    return tree


def _kind(node: Any) -> str:
    return type(node).__name__


def _walk(node: Any) -> Iterator[Any]:
    nodes = [node]
    while nodes:
        yield (node := nodes.pop())
        nodes += subpatterns(node)


def _ascii_members(node: Any, any_case: bool = False) -> frozenset[int]:
    """The ASCII characters that a one-character node matches, line ends aside."""
    kind = _kind(node)
    any_case = any_case or bool(getattr(node, "case_flags", 0))
    if kind in ("Any", "AnyAll"):
        return _IN_A_LINE
    if kind == "Property":
        from regex._regex_core import CHARSET_ESCAPES  # type: ignore[attr-defined]

        if any_case and all(node.value != known.value for known in CHARSET_ESCAPES.values()):
            raise _Untranslatable
        return frozenset(filter(node.matches, _IN_A_LINE))
    if kind == "SetUnion":
        members = frozenset[int]().union(*(_ascii_members(item, any_case) for item in node.items))
    elif kind in ("Character", "Range"):
        low, high = (node.value, node.value) if kind == "Character" else (node.lower, node.upper)
        members = _IN_A_LINE.intersection(range(low, min(high + 1, 128)))
        if any_case:
            if any(low <= code <= high for code in _CASES_OF_ASCII):
                raise _Untranslatable
            members |= frozenset(bytes(members).swapcase())
    else:
        raise _Untranslatable
    return members if node.positive else _IN_A_LINE - members


def _byte_set(members: frozenset[int]) -> str:
    if len(members) == 1:
        return f"\\x{min(members):02x}"
    runs = []
    for _, pairs in itertools.groupby(enumerate(sorted(members)), lambda pair: pair[1] - pair[0]):
        codes = [code for _, code in pairs]
        runs.append(f"\\x{codes[0]:02x}-\\x{codes[-1]:02x}")
    # An empty set becomes a byte that is in neither ASCII nor UTF-8.
    return f"[{''.join(runs)}]" if runs else "\\xff"


def _counts(low: int, high: int | None) -> str:
    return f"{{{low},{'' if high is None else high}}}"


def _rewrite(node: Any, groups: Iterator[int]) -> str:
    kind = _kind(node)
    if kind in _ONE_CHARACTER:
        members = _ascii_members(node)
        # These two forms keep regex's own fast paths.
        if kind == "Character" and node.positive and node.case_flags and members:
            return f"(?i:\\x{node.value:02x})"
        return "." if members == _IN_A_LINE else _byte_set(members)
    if kind == "Group" and node.group != next(groups):
        raise _Untranslatable
    inner = [_rewrite(child, groups) for child in subpatterns(node)]
    if kind == "Sequence":
        return "".join(inner)
    if kind in _REPEATS:
        return f"(?:{inner[0]}){_counts(node.min_count, node.max_count)}{_REPEATS[kind]}"
    if kind == "LookAround":
        return f"(?{'<' * node.behind}{'=' if node.positive else '!'}{inner[0]})"
    if opening := {"Branch": "(?:", "Group": "(", "Atomic": "(?>"}.get(kind):
        return f"{opening}{'|'.join(inner)})"
    if kind == "Boundary":
        return r"\b" if node.positive else r"\B"
    if kind in _STARTS + _ENDS:
        return "^" if kind in _STARTS else "$"
    raise _Untranslatable


class _PrefilterWriter:
    """Where hyperscan has no equal of a node, writes one that matches more, and is no longer `exact`."""

    def __init__(self, for_ascii: bool) -> None:
        self.exact = True
        self._for_ascii = for_ascii
        self._positions = self._choices = 0

    def write_pattern(self, tree: Any) -> str:
        """A look-behind at the start, or a look-ahead at the end, is text that the line must have."""
        for place, behind in ((0, True), (-1, False)) if _kind(tree) == "Sequence" and tree.items else ():
            edge = tree.items[place]
            if _kind(edge) == "LookAround" and edge.positive and edge.behind == behind:
                tree.items[place] = edge.subpattern
        return self._to_line_end(tree)

    def _to_line_end(self, node: Any) -> str:
        """`node`, then the rest of the line, so that hyperscan calls back at most once a line."""
        kind, inner = _kind(node), subpatterns(node)
        if kind in _ENDS:
            return r"\r?\n"
        if any(_kind(below) in _ENDS for below in _walk(node)):
            if kind == "Sequence":
                return "".join(self._write(item, 1) for item in inner[:-1]) + self._to_line_end(inner[-1])
            if kind in ("Branch", "Group"):
                return f"(?:{'|'.join(map(self._to_line_end, inner))})"
        return self._write(node, 1) + r"[^\n]*\n"

    def _write(self, node: Any, copies: int) -> str:
        kind = _kind(node)
        if kind in _ONE_CHARACTER:
            self._spend(copies, 0 if kind == "Character" and node.positive else copies)
            return self._character(node)
        if kind in _REPEATS:
            return self._repeat(node, copies)
        if kind in ("Sequence", "Branch", "Group", "Atomic"):
            self.exact &= kind != "Atomic"
            inner = [self._write(child, copies) for child in subpatterns(node)]
            return "".join(inner) if kind == "Sequence" else f"(?:{'|'.join(inner)})"
        if kind in _STARTS:
            return "^"
        if kind == "Boundary" and node.positive and self._for_ascii:
            self._spend(copies, copies * 10)
            return r"\b"
        self.exact = False
        if kind in ("LookAround", "Boundary", "StartOfWord", "EndOfWord", "Keep", *_ENDS):
            return ""
        if kind == "RefGroup":
            self._spend(copies, copies)
            return r"[^\n]*"
        raise _Untranslatable

    def _repeat(self, node: Any, copies: int) -> str:
        low, high = min(node.min_count, MAX_COUNT), node.max_count
        if high is not None and high > MAX_COUNT:
            high = None
        self.exact &= (low, high) == (node.min_count, node.max_count) and _kind(node) != "PossessiveRepeat"
        self._spend(0, copies)
        inner = self._write(node.subpattern, copies * (high or low or 1))
        return f"(?:{inner}){_counts(low, high)}" if inner and high != 0 else ""

    def _character(self, node: Any) -> str:
        members = _ascii_members(node)
        if self._for_ascii:
            return _byte_set(members)
        if _kind(node) == "Character" and node.positive:
            self.exact &= not node.case_flags
            others = [chr(code).encode(errors="surrogatepass") for code in _cases(node) if code > 127]
            choices = ["".join(f"\\x{byte:02x}" for byte in other) for other in others]
            return f"(?:{'|'.join([_byte_set(members)] * bool(members or not others) + choices)})"
        if all(map(_is_plain_ascii, _walk(node))):
            return _byte_set(members)
        self.exact = False
        return _byte_set(members | _BEYOND_ASCII) + r"[\x80-\xbf]*"

    def _spend(self, positions: int, choices: int) -> None:
        self._positions += positions
        self._choices += choices
        if self._positions > MAX_POSITIONS or self._choices > MAX_CHOICES:
            raise _Untranslatable


def _cases(character: Any) -> set[int]:
    import regex
    from regex._regex import get_all_cases  # type: ignore[attr-defined]

    codes = {character.value}
    # Twice, as the relation is not symmetric: I has a dotless i, and i has a dotted I.
    for _ in range(2 if character.case_flags else 0):
        codes = {case for code in codes for case in get_all_cases(regex.IGNORECASE | regex.UNICODE, code)}
    return codes


def _is_plain_ascii(node: Any) -> bool:
    kind = _kind(node)
    if kind not in ("SetUnion", "Character", "Range") or not node.positive or node.case_flags:
        return False
    return kind == "SetUnion" or bool((node.value if kind == "Character" else node.upper) < 128)
