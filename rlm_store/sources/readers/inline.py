"""The styles that change what words mean, written as plain text. Bold, italics and colour are dropped."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

Script = Literal["", "^", "_"]

_NEEDS_NO_MARK = re.compile(r"[®™©℠*†‡°,.]+|TM|SM")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ème|[eºª]")
_NUMBER = re.compile(r"[-+−]?\d+")
_BRACKETED = re.compile(r"(?:\[[^][]*\])+|\([^()]*\)")

# How a fraction or a power is written depends on what stands beside it, so noncharacters mark them till then.
FRACTION_START, FRACTION_END, SCRIPT_END = "\ufdd0\ufdd1\ufdd2"
_FRACTION = re.compile(r"(?:(?<![\d.])(\d++)\u2064?(?=\ufdd0\d+/\d+\ufdd1))?\ufdd0([^\ufdd0\ufdd1]*)\ufdd1")
_SEPARATORS = " \t\n\xa0=≠≈<>≤≥+-−±,;:"


class Run(NamedTuple):
    text: str
    is_struck: bool = False
    script: Script = ""


def joined(runs: Iterable[Run]) -> str:
    """Runs of one style are merged first, as editors cut words into runs at will."""
    parts = []
    for is_struck, group in groupby((run for run in runs if run.text), lambda run: run.is_struck):
        text = _with_scripts(group)
        parts.append(re.sub(r"\S(?:.*\S)?", r"~~\g<0>~~", text) if is_struck else text)
    return settled("".join(parts))


def settled(text: str) -> str:
    """Marked fractions and scripts, kept apart from their neighbours: `2 1/2`, `(1/2)x`, `x^2 y`."""

    def fraction(found: re.Match[str]) -> str:
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        written = " ".join(filter(None, found.groups()))
        return written if before in _SEPARATORS + "([{" and after in _SEPARATORS + ")]}." else f"({written})"

    if FRACTION_START in text:
        text = _FRACTION.sub(fraction, text)
    return (
        re.sub(SCRIPT_END + r"(?=[^\W_])", " ", text).replace(SCRIPT_END, "") if SCRIPT_END in text else text
    )


def checkbox(is_ticked: bool) -> str:
    return "[x]" if is_ticked else "[ ]"


def _with_scripts(runs: Iterable[Run]) -> str:
    groups = [
        (script, "".join(run.text for run in group))
        for script, group in groupby(runs, lambda run: run.script)
    ]
    parts = [text for _, text in groups]
    for at, (script, text) in enumerate(groups):
        if script and (core := text.strip()):
            before = groups[at - 1][1][-1:] if at else ""
            after = text[len(text.rstrip()) :] or (groups[at + 1][1] if at + 1 < len(groups) else "")
            parts[at] = text.replace(core, scripted(core, script, before, after[:1]), 1)
    return "".join(parts)


def scripted(text: str, script: Script, before: str = "", after: str = "") -> str:
    """`10^6`, `H_2O` or `x^(n+1)`: in brackets wherever its end would be in doubt. `4th` stays as it is."""
    if _NEEDS_NO_MARK.fullmatch(text) or (script == "^" and before.isdigit() and _ORDINAL.fullmatch(text)):
        return text
    if _NUMBER.fullmatch(text):
        is_plain = not after.isdigit()
    else:
        is_plain = bool(_BRACKETED.fullmatch(text)) or (text.isalnum() and not after.isalnum())
    return f"{script}{text}" if is_plain else f"{script}({text})"
