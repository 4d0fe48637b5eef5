"""Masks the parts of a message that are variable on their face: numbers, ids, addresses, paths and values."""

import re

WILDCARD = "<*>"
Template = tuple[str, ...]

_MOST_WORDS = 60
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_UNIT = r"(?:[KMGT]i?B|[kKMG]b|kB|B|ms|us|ns|s|secs?|seconds?|mins?|minutes?)\b"
# A message arrives as a shape, in which 0 stands for a word with a digit. It stands for every variable here.
_VARIABLE = re.compile(
    "|".join(
        [
            r"""\b[a-z]+://[^\s"',)\]]*""",
            r"""(?<![^\s"'=:(\[,])(?:~?/[\w.]|[A-Z]:\\|\\\\)[^\s"',;:)\]]*""",
            r"(?<![\w.+-])[\w.+-]++@[\w.-]+",
            r"(?<![\w.-])[a-z0-]++(?:\.[a-z0-]++(?!\w)){2,}+(?![\w(]|\.\w)",
            r"(?<![\w.-])(?:[\w-]++\.)++(?:com|net|org|edu|gov|io|local|internal)\b(?!\.\w)",
            r"(?<![\w.-])(?:[\w-]++\.)++[\w-]++(?=:0)",
            r"(?<![\w.-])(?:[a-f]{8,}|[A-F]{8,}|[a-fA-F]{2}(?::[a-fA-F0]{1,2}){5}|[a-f]{2,4}(?=:0:))\b",
            rf"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:0 )?)?{_MONTH} +0(?:,? 0:0:0(?: [A-Z]{{3,4}}(?= 0))?)?",
            r"""(?<=\w=)(?:"[^"]*"|'[^']*'|[^\s,;(){}\[\]"']++(?<!=))""",
            r'(?<=0 [0-] )"[^"]*" "[^"]*"',
            r"\b(?:true|false|null)\b",
        ]
    )
)
# What is joined to a variable, or follows it with nothing between, is part of it: 0.0:0, 0 KB, 0 (0), 0, 0.
_ONE = rf"[<#$*+@]?0(?:[-.:/@+*#$%~]++0|\.[a-z]+\b|:[a-fA-F]{{2,4}}\b|%)*+(?: ?{_UNIT})?"
_RUN = re.compile(rf"{_ONE}(?:,? *+{_ONE}| ?\((?:{_ONE})?\))*+")


def template_of(message: str) -> Template:
    masked = _RUN.sub(WILDCARD, _VARIABLE.sub("0", message))
    words = masked.split(maxsplit=_MOST_WORDS)
    return (*words[:_MOST_WORDS], "…") if len(words) > _MOST_WORDS else tuple(words)
