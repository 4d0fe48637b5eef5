"""Masks the parts of a message that are variable on their face: numbers, ids, addresses, paths and values.

A message arrives as a shape, with a 0 for each word that holds a digit. Every other variable becomes a 0 too.
"""

import re
from functools import lru_cache

from rlm_core.tables.logs.stamps import MONTHS

WILDCARD = "<*>"
Template = tuple[str, ...]

_MOST_WORDS = 60
_MONTH = "|".join(map(str.title, MONTHS))
_DATE = re.compile(
    rf"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:0 )?)?\b(?:{_MONTH}) +0(?:,? 0:0:0(?: [A-Z]{{3,4}}(?= 0))?)?"
)
_MAY_HAVE_DATE = re.compile(f"(?:{_MONTH}) +0")
# The values of these keys tell what happened, so they stay.
_TELLING = ("reason", "error", "err", "event", "msg", "message", "result", "outcome", "status")
_AFTER_KEY = r"(?<=\w=)" + "".join(f"(?<!{key}=)" for key in _TELLING)
_QUOTED_VALUE = re.compile(f"={_AFTER_KEY}" + r"""(?:"[^"]*"|'[^']*'|[\w.$]*+(?:\{[^{}]*\}|\[[^][]*\]))""")
_REFERRER_AND_AGENT = re.compile(r'"(?<=0 [0-] ")[^"]*" "[^"]*"')
_WITHIN_WORD = {
    "URL": r"""\b[a-z]++:/[^"',)\]]*""",
    "path": r"""(?<![^"'=:(\[,])(?:(?:~|\.\.?)?/[\w.]|/$|[A-Z]:\\|\\\\)[^"',;:)\]]*""",
    "email address": r"(?<![\w.+-])[\w.+-]++@[\w.-]+",
    "host or package": r"(?<![\w.-])[a-z0-]++(?:\.[a-z0-]++(?!\w)){2,}+(?![\w(]|\.\w)",
    "host by its domain": r"(?<![\w.-])(?:[\w-]++\.)++(?:com|net|org|edu|gov|io|local|internal)\b(?!\.\w)",
    "host by its port": r"(?<![\w.-])(?:[a-z0-]++\.)++[a-z0-]++(?=:0)",
    "hex": r"(?<![\w.-])(?:[a-f]{8,}|[A-F]{8,}|[a-fA-F]{2}(?::[a-fA-F0]{1,2}){5}|[a-f]{2,4}(?=:0:))\b",
    "value of a key": _AFTER_KEY + r"""[^,;(){}\[\]"'=][^,;(){}\[\]"']*+""",
    "quoted word": r"""(?<=["'`])(?<![^(]["'`])[^"'`]++(?=["'`](?![:\w]))""",
    "literal": r"\b(?:true|false|null)\b",
}
_VARIABLE = re.compile("|".join(_WITHIN_WORD.values()))
_UNIT = r"(?:[KMGT]i?B|[kKMG]b|kB|B|bytes?|ms|us|ns|s|secs?|seconds?|mins?|minutes?)\b"
# What is joined to a variable, or follows it with nothing between, is part of it: 0.0:0, 0 KB, 0 (0), 0, 0.
_ONE = rf"(?:0|[<#$*+@]0)(?:[-.:/@+*#$%~]++0|\.[a-z]+\b|::?[a-fA-F]{{1,4}}\b|%)*+(?: ?{_UNIT}|)"
_RUN = re.compile(rf"{_ONE}(?:,? *+{_ONE}| ?\((?:{_ONE}|)\))*+")


def template_of(message: str) -> Template:
    if _MAY_HAVE_DATE.search(message):
        message = _DATE.sub("0", message)
    message = _REFERRER_AND_AGENT.sub("0", _QUOTED_VALUE.sub("=0", message))
    words = _RUN.sub(WILDCARD, " ".join(map(_masked, message.split()))).split()
    return (*words[:_MOST_WORDS], "…") if len(words) > _MOST_WORDS else tuple(words)


@lru_cache(20_000)
def _masked(word: str) -> str:
    return _VARIABLE.sub("0", word)
