"""Built-ins that cut a string into pieces."""

from rlm_core.lang.library.csv_rows import PADDING
from rlm_core.lang.library.spans import start_of
from rlm_core.lang.library.strings import copied, last_index_of, replace, sub_string
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.inline import SHORT, inline
from rlm_core.lang.runtime.meter import paced
from rlm_core.lang.runtime.values import CHARS, Char

builtin = Section("Splitting strings")

_SHORT = 65536
_SPACES = PADDING + "\t\n\r\v\f\x1c\x1d\x1e\x1f\x85\u2028\u2029"


@builtin("split(text: string, separator: string, pieces?: int) -> array", "The pieces between separators.")
@inline((str, str), "{0}.split({1})", "{0} and {1} and " + SHORT)
@inline((str, str, int), "{0}.split({1}, {2} - 1)", "{0} and {1} and {2} > 0 and " + SHORT)
def split(text: str, separator: str, pieces: int | None = None) -> list[str]:
    cuts = len(text) + 1 if pieces is None else max(pieces - 1, 0)
    if separator == "\n" and not text:
        return []
    if separator:
        return copied(text, min(cuts, text.count(separator))).split(separator, cuts)
    head = ["", *copied(text, len(text))][:cuts]
    return [*head, text[max(cuts - 1, 0) :]]


@builtin("split_whitespace(text: string) -> array", "The words between white space.")
@builtin("split(text: string) -> array", "The same as `split_whitespace`.")
@inline((str,), "{0}.split()", SHORT)
def split_whitespace(text: str) -> list[str]:
    return copied(text, len(text) // 2 if len(text) < _SHORT else sum(map(text.count, _SPACES))).split()


@builtin("split_at(text: string, index: int) -> array", "[the text before this index, the rest].")
@builtin("split(text: string, index: int) -> array", "The same as `split_at`.")
def split_at(text: str, index: int) -> list[str]:
    cut = start_of(len(text), index)
    return [copied(text)[:cut], text[cut:]]


@builtin("splitn(text: string, pieces: int, separator: string) -> array", "`split`, in Rust's order.")
def splitn(text: str, pieces: int, separator: str) -> list[str]:
    return split(text, separator, pieces)


@builtin("split_rev(text: string, separator: string, pieces?: int) -> array", "The pieces, from the last.")
def split_rev(text: str, separator: str, pieces: int | None = None) -> list[str]:
    return [piece[::-1] for piece in paced(split(copied(text)[::-1], copied(separator)[::-1], pieces))]


@builtin("split_once(text: string, separator: string) -> array|()", "[before, after] the first one, or ().")
@inline((str, str), "{0}.split({1}, 1) if {1} in {0} else None", "{1} and " + SHORT)
def split_once(text: str, separator: str) -> list[str] | None:
    return _around(text, text.find(separator), separator)


@builtin("rsplit_once(text: string, separator: string) -> array|()", "[before, after] the last one, or ().")
def rsplit_once(text: str, separator: str) -> list[str] | None:
    return _around(text, last_index_of(text, separator), separator)


@builtin("partition(text: string, separator: string) -> array", '[before, it, after], or [text, "", ""].')
def partition(text: str, separator: str) -> list[str]:
    halves = split_once(text, separator)
    return [halves[0], separator, halves[1]] if halves else [text, "", ""]


def _around(text: str, index: int, separator: str) -> list[str] | None:
    return [copied(text)[:index], text[index + len(separator) :]] if index >= 0 else None


@builtin("lines(text: string) -> array", "The lines, without their ends.")
def lines(text: str) -> list[str]:
    found = split(replace(text, "\r\n", "\n") if "\r" in text else text, "\n")
    if text.endswith("\n"):
        found.pop()
    return found


@builtin("to_chars(text: string, start?: int|range, length?: int) -> array", "The characters, or a part's.")
def to_chars(text: str, start: int | range = 0, length: int | None = None) -> list[Char]:
    part = sub_string(text, start, length) if start != 0 or length is not None else text
    return list(map(CHARS.__getitem__, part if len(part) < _SHORT else paced(part)))
