"""Separates a reply from the reasoning that some models write into it."""

import re

_OPEN = r"<think(?:ing)?>"
_CLOSE = r"</think(?:ing)?>"
_QUOTED = r"""
    (?<![\w\\]) " (?: \\. | [^"\\\n] )* " (?!\w)
  | (?<!\w) ' [^'\n]*+ ' (?!\w)
  | (?<!`) ` [^`\n]++ ` (?!`)
"""
_CODE = r"""
    ^``` .*+ \n (?: (?!```) .*+ \n )* ``` [ \t\r]* $   # a fenced block
  | [(=,+] [ ]? ` [^`]++ ` (?= [ ]? [);,+.] )           # a backtick string of several lines
  | (?<!\S) // .*+                                      # a comment
"""
_MID_SENTENCE = rf"(?<=\w[ ]) {_CLOSE} (?= [.,] | [ ][a-z]+[ .] )"
# The unnamed alternatives step over text in which a tag is only mentioned.
_IN_REPLY = re.compile(
    rf"{_CODE} | {_QUOTED} | {_MID_SENTENCE} | (?P<open> {_OPEN} ) | (?P<close> {_CLOSE} )",
    re.VERBOSE | re.MULTILINE,
)
_OPENING = re.compile(rf".*?^{_CLOSE}[ \t\r]*$|\s*+{_OPEN}.*?(?:{_CLOSE}|\Z)", re.DOTALL | re.MULTILINE)
_IN_REASONING = re.compile(rf"{_QUOTED} | (?P<close> {_CLOSE} )", re.VERBOSE)


def has_tags(text: str) -> bool:
    return "think>" in text or "thinking>" in text


def without_opening_reasoning(text: str) -> str:
    """For a reply that may copy tags: drop only a block that opens it, or ends at a tag on its own line."""
    found = _OPENING.match(text)
    return text[found.end() :].strip() if found else text


def without_reasoning(text: str) -> str:
    """Drop `<think>` blocks, all before a lone `</think>`, and all after a `<think>` that never closes."""
    if not has_tags(text):
        return text
    kept: list[str] = []
    start = position = 0
    while found := _IN_REPLY.search(text, position):
        position = found.end()
        if found["close"]:
            kept.clear()
            start = position
        elif found["open"]:
            before = text[start : found.start()]
            end = _end_of_reasoning(text, position)
            if end is None and before.rpartition("\n")[2].strip():
                break  # Within a line and never closed: prose about the tag.
            kept.append(before)
            start = position = end or len(text)
    return ("".join(kept) + text[start:]).strip() if start else text


def _end_of_reasoning(text: str, start: int) -> int | None:
    return next((found.end() for found in _IN_REASONING.finditer(text, start) if found["close"]), None)
