"""Regular expressions over a script's own strings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from rlm_core.lang.errors import Fault, LimitFault, shorten
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Shown, Trait
from rlm_core.lang.runtime.display import join_text
from rlm_core.lang.runtime.meter import allowances, reserve, tick
from rlm_core.lang.runtime.pattern import PatternError, compile_pattern
from rlm_core.lang.runtime.values import Value, text_bytes

if TYPE_CHECKING:
    from regex import Match, Pattern

builtin = partial(Section("Regular expressions"), traits=Trait.SWAPPED)

_REFERENCE = re.compile(r"(\$\$|\$&|[$\\]\d{1,4}|\$\{\w{1,99}\}|\\g<\w{1,99}>)", re.ASCII)
_MAX_REPLACEMENT = 100_000
_SHORT = 1000  # the groups of a match in text this short need no reserving
_QUICK_SECONDS = 0.005
_TOO_SLOW = "the regex ran out of time; avoid nested repeats such as `(a+)+`, or match line by line"


@lru_cache(maxsize=8)
def _compiled(pattern: str) -> Pattern[str]:
    try:
        return compile_pattern(pattern)
    except PatternError as error:
        raise Fault(str(error)) from None


def _first_match(pattern: str, text: str) -> Match[str] | None:
    try:
        # Most searches take less time than reading the script's clock and releasing the GIL would.
        return _compiled(pattern).search(text, None, None, False, False, _QUICK_SECONDS)
    except TimeoutError:
        tick()
    return next(_long_search(pattern, text), None)


def _matches(pattern: str, text: str) -> Iterable[Match[str]]:
    if len(text) < _SHORT:
        with suppress(TimeoutError):
            return list(_compiled(pattern).finditer(text, timeout=_QUICK_SECONDS))
    return _long_search(pattern, text)


def _long_search(pattern: str, text: str) -> Iterator[Match[str]]:
    given = 0
    for seconds in allowances():
        with suppress(TimeoutError):
            for match in islice(_compiled(pattern).finditer(text, timeout=seconds), given, None):
                tick()
                given += 1
                yield match
            return
        # A compiled pattern keeps the memory of its last search.
        _compiled.cache_clear()
        compile_pattern.cache_clear()
    raise LimitFault(_TOO_SLOW)


def _groups(match: Match[str]) -> list[Value]:
    if len(match.string) > _SHORT:
        reserve(4 * sum(end - start for start, end in match.regs))
    return [match[0], *match.groups()]


def _between(pattern: str, text: str, insert: Callable[[Match[str]], str] | None = None) -> list[str]:
    """The text around the matches, with what `insert` gives in place of each."""
    reserve(text_bytes(text))
    pieces, end = [], 0
    for match in _matches(pattern, text):
        pieces.append(text[end : match.start()])
        end = match.end()
        if insert:
            pieces.append(insert(match))
    return [*pieces, text[end:]]


@builtin(
    "regex_match(pattern: string, text: string) -> bool",
    "Whether it matches anywhere in the text.",
    shown=Shown.NAMED,
)
def regex_match(pattern: str, text: str) -> bool:
    return _first_match(pattern, text) is not None


@builtin(
    "regex_captures(pattern: string, text: string) -> array|()",
    "[whole match, group 1, ...], or ().",
    shown=Shown.EXPLAINED,
)
def regex_captures(pattern: str, text: str) -> list[Value] | None:
    match = _first_match(pattern, text)
    return None if match is None else [match[0], *match.groups()] if len(text) < _SHORT else _groups(match)


@builtin("regex_captures_all(pattern: string, text: string) -> array", "`regex_captures` for every match.")
def regex_captures_all(pattern: str, text: str) -> list[Value]:
    return list(map(_groups, _matches(pattern, text)))


@builtin(
    "regex_find(pattern: string, text: string) -> string|array|()", "The first of `regex_find_all`, or ()."
)
def regex_find(pattern: str, text: str) -> Value:
    match = _first_match(pattern, text)
    return _extracted(match) if match else None


@builtin(
    "regex_find_all(pattern: string, text: string) -> array",
    "Every match; or its group, if the pattern has one; or an array of its groups, if several.",
    shown=Shown.NAMED,
)
def regex_find_all(pattern: str, text: str) -> list[Value]:
    if len(text) < _SHORT and (compiled := _compiled(pattern)).groups < 2:
        with suppress(TimeoutError):
            return compiled.findall(text, timeout=_QUICK_SECONDS)
    return list(map(_extracted, _matches(pattern, text)))


def _extracted(match: Match[str]) -> Value:
    if not match.re.groups:
        return match[0]
    groups = [group or "" for group in _groups(match)[1:]]
    return groups if len(groups) > 1 else groups[0]


@builtin("regex_split(pattern: string, text: string) -> array", "The pieces between the matches.")
def regex_split(pattern: str, text: str) -> list[str]:
    return _between(pattern, text)


@builtin(
    "regex_replace(pattern: string, text: string, replacement: string) -> string",
    "Replace every match. `$1` or `${name}` is a group, and `$$` a dollar sign.",
    shown=Shown.NAMED,
)
def regex_replace(pattern: str, text: str, replacement: str) -> str:
    if len(replacement) > _MAX_REPLACEMENT:
        raise Fault(f"the replacement has over {_MAX_REPLACEMENT:,} characters; it is the last argument")
    if len(text) + len(replacement) < _SHORT and "$" not in replacement and "\\" not in replacement:
        with suppress(TimeoutError):
            return _compiled(pattern).sub(replacement, text, timeout=_QUICK_SECONDS)
    parts = [
        _referent(part, _compiled(pattern)) if index % 2 else part
        for index, part in enumerate(_REFERENCE.split(replacement))
    ]

    def expanded(match: Match[str]) -> str:
        groups = _groups(match)
        return join_text([part if isinstance(part, str) else groups[part] or "" for part in parts])

    return join_text(_between(pattern, text, expanded if len(parts) > 1 else lambda _: replacement))


def _referent(reference: str, pattern: Pattern[str]) -> int | str:
    """The number of the group that a reference names, or the text that it stands for."""
    if reference == "$$":
        return "$"
    name = reference.removeprefix("\\g").strip("$\\{}<>").replace("&", "0")
    number = int(name) if name.isdigit() else pattern.groupindex.get(name)
    if number is None or number > pattern.groups:
        raise Fault(f"the regex has no group for `{shorten(reference)}`; write `$$` for a dollar sign")
    return number
