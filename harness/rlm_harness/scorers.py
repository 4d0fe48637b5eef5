"""How near an answer is to the expected one, from 0 to 1."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from typing import NamedTuple

from rlm_common.wording import clip
from rlm_core.lang.runtime.pattern import compile_pattern

# Digits inside a name, an address, a date or a time (web-07, 10.0.0.1, 09:30) are no number.
_NUMBER = re.compile(
    r"(?<![\w.])(?<!\w-)(?<!\d[:/])"
    r"-?(?>(?:\d{1,3}(?:,\d{3}){1,99}(?!\d)|\d{1,300})(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3})?"
    r"(?![-.:/]?\d)"
)
_NUMBER_IN_PHRASE = re.compile(r"\b[^\W\d]++ \d[\d,.]*+ [^\W\d]++")
_STATED = re.compile(r"^[* ]*(?:final answer|answer|label)\**:(.*)", re.MULTILINE)
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)]) ")
_QUOTED = r'"[^"\n]*"'
_DECORATION = " \"'`*“”‘’"
_NO_ITEMS = {"", "none"}
_REGEX_SECONDS = 2.0
_SHOWN_CHARS = 200


class Verdict(NamedTuple):
    passed: bool
    score: float
    reason: str


@dataclass(frozen=True)
class Check:
    """`tolerance` is a number or a percentage. An answer passes with a score of `pass_score` or more."""

    scorer: str
    expected: str | Sequence[str]
    _: KW_ONLY
    tolerance: str = "0"
    pass_score: float = 1.0

    def __post_init__(self) -> None:
        if self.scorer not in _SCORERS:
            raise ValueError(f"`scorer` is {self.scorer!r}; use one of {', '.join(_SCORERS)}")
        if not self.values and self.scorer not in ("contains", "set_f1"):
            raise ValueError("`expected` is an empty list")
        if not all(value.strip() for value in self.values):
            raise ValueError("`expected` or `expected_patterns` holds an empty text")
        if not 0 < self.pass_score <= 1:
            raise ValueError("`pass_score` must be above 0 and at most 1")
        if self.tolerance != "0" and self.scorer != "numeric":
            raise ValueError(f"`tolerance` is for the numeric scorer, not for {self.scorer}")
        if (tolerance := as_number(self.tolerance.removesuffix("%"))) is None or tolerance < 0:
            raise ValueError(f"`tolerance` is {self.tolerance!r}; give a number such as 0.5, or 2%")
        for value in self.values:
            if self.scorer == "numeric" and as_number(value) is None:
                raise ValueError(f"`expected` is {value!r}, and the numeric scorer needs a number")
            if self.scorer == "regex":
                try:
                    compile_pattern(value)
                except ValueError as error:
                    raise ValueError(f"`expected`: {error}") from None

    @property
    def values(self) -> Sequence[str]:
        return [self.expected] if isinstance(self.expected, str) else self.expected

    def judge(self, answer: str, question: str = "") -> Verdict:
        wanted = f"expected {clip(', '.join(self.values), _SHOWN_CHARS) or 'none'} ({self.scorer})"
        try:
            score = _SCORERS[self.scorer](self, answer, question)
        except _Unscorable as problem:
            return Verdict(False, 0.0, f"{wanted}, but {problem}")
        passed = score >= self.pass_score
        return Verdict(passed, score, "" if passed else wanted)


class _Unscorable(Exception):
    pass


def as_number(text: str) -> Decimal | None:
    text = _folded(text).strip()
    return Decimal(text.replace(",", "")) if _NUMBER.fullmatch(text) else None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace("−", "-")


def _plain(text: str) -> str:
    """Without what does not change an answer: letter case, spacing, quotes, emphasis and a full stop."""
    words = " ".join(_folded(text).replace(",", ", ").split())
    return words.lstrip(_DECORATION).rstrip(_DECORATION + ".")


def _stated(answer: str) -> str:
    """What follows "Answer:", if one line starts so; else all of it."""
    marked = [text for text in _STATED.findall(_folded(answer)) if _plain(text)]
    return marked[0] if len(marked) == 1 else _folded(answer)


def _numbers(text: str) -> set[Decimal]:
    signed = re.sub(r"-[$€£]", "-", text)
    return {Decimal(found.replace(",", "")) for found in _NUMBER.findall(signed)}


def _errors(check: Check, answer: str, question: str) -> list[tuple[Decimal, Decimal]]:
    """Each expected number, and how far off the answer is. An answer of several numbers is a hedge."""
    stated = _stated(answer)
    for echo in _NUMBER_IN_PHRASE.findall(_folded(question)):
        stated = stated.replace(echo, " ")
    numbers = _numbers(stated)
    if len(numbers) > 1:
        numbers = numbers - _numbers(_folded(question)) or numbers
    if len(numbers) != 1:
        raise _Unscorable(f"the answer holds {len(numbers) or 'no'} numbers")
    given = numbers.pop()
    return [(number, abs(given - number)) for number in map(as_number, check.values) if number is not None]


def _items(answer: str, expected: Sequence[str]) -> set[str]:
    """A list's items, written on lines, with commas or as a JSON array. Brackets keep a pair whole."""
    text = _stated(answer).strip().removeprefix("[").removesuffix("]")
    if re.fullmatch(rf"(?:[\s,]*{_QUOTED})+\s*", text):
        pieces = re.findall(_QUOTED, text)
    else:
        bare = re.sub(r"\([^()]*\)", "", "".join(expected))
        separators = "\n" + "".join(mark for mark in ",;" if mark not in bare)
        pieces = re.findall(rf"(?:\([^()\n]*\)|[^{separators}])+", text)
    items = {_plain(_BULLET.sub("", piece.strip()).removeprefix("and ")) for piece in pieces}
    return items - (_NO_ITEMS - set(map(_plain, expected)))


def _contains(check: Check, answer: str, question: str) -> float:
    folded = _folded(answer)
    if missing := [value for value in check.values if _folded(value) not in folded]:
        raise _Unscorable(f"the answer lacks {clip(missing[0], _SHOWN_CHARS)!r}")
    return 1.0


def _exact(check: Check, answer: str, question: str) -> float:
    return float(any(_plain(value) in (_plain(answer), _plain(_stated(answer))) for value in check.values))


def _regex(check: Check, answer: str, question: str) -> float:
    try:
        return float(
            all(compile_pattern(each).search(answer, timeout=_REGEX_SECONDS) for each in check.values)
        )
    except TimeoutError:
        raise _Unscorable(f"the regex took over {_REGEX_SECONDS:g} s") from None


def _numeric(check: Check, answer: str, question: str) -> float:
    tolerance, relative = as_number(check.tolerance.removesuffix("%")) or 0, check.tolerance.endswith("%")
    return float(
        any(
            error <= (abs(number) * tolerance / 100 if relative else tolerance)
            for number, error in _errors(check, answer, question)
        )
    )


def _set_f1(check: Check, answer: str, question: str) -> float:
    given, wanted = _items(answer, check.values), set(map(_plain, check.values))
    return 2 * len(given & wanted) / (len(given) + len(wanted)) if given or wanted else 1.0


def _oolong(check: Check, answer: str, question: str) -> float:
    if any(as_number(value) is None for value in check.values):
        return _exact(check, answer, question)
    return float(0.75 ** float(min(error for _, error in _errors(check, answer, question))))


_SCORERS: dict[str, Callable[[Check, str, str], float]] = {
    "contains": _contains,
    "exact": _exact,
    "regex": _regex,
    "numeric": _numeric,
    "set_f1": _set_f1,
    "oolong": _oolong,
}
