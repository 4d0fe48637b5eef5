"""Items and their replies as numbered lines."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rlm_core.lang import Value, display

# Every character at which some reader would start a new line, and the escape character.
_ESCAPES = {"\\": r"\\", "\n": r"\n", "\r": r"\r"} | {
    end: rf"\u{ord(end):04x}" for end in "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_TO_ESCAPE = re.compile("[" + re.escape("".join(_ESCAPES)) + "]")
_ESCAPED = re.compile("|".join(map(re.escape, _UNESCAPES)))
_NUMBERED = re.compile(r"[\s*-]*([0-9]{1,9})\**(?::\**|[.)]\**(?=\s))(.*)")
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

Entry = tuple[int, Any]  # An item's number, and what the model said of it.


class Invalid(Exception):
    """A reply, or one item's part of it, cannot be used. The message says why."""


def as_line(item: Value) -> str:
    """An item on one line, so that no part of it can pass for another item. A row is JSON."""
    if type(item) is str and item.isprintable() and "\\" not in item and item.strip():
        return item  # Most are, and this is several times quicker to find out.
    if isinstance(item, dict | list):
        return _TO_ESCAPE.sub(lambda end: end[0] if end[0] == "\\" else _ESCAPES[end[0]], _to_json(item))
    text = display(item)
    # A model tends to skip a number that has nothing after it.
    return _TO_ESCAPE.sub(lambda end: _ESCAPES[end[0]], text) if text.strip() else '""'


def unescaped(line: str) -> str:
    return _ESCAPED.sub(lambda escape: _UNESCAPES[escape[0]], line)


def numbered(lines: Iterable[str]) -> str:
    return "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))


def read_line(line: str) -> Entry | None:
    match = _NUMBERED.fullmatch(line)
    return (int(match[1]), match[2].strip()) if match else None


def aligned(entries: list[Entry], count: int) -> dict[int, Any]:
    """What was said of each of `count` items, by index, less the items that got several replies.

    A model that skips or repeats an item often renumbers the rest, and may find its place again further
    down. The only sign is then a missing number or one just out of range, and nothing tells which lines
    slid. So such a reply is refused whole.
    """
    times = Counter(number for number, _ in entries)
    if missing := [number for number in range(1, count + 1) if number not in times]:
        raise Invalid(f"it has nothing for item {missing[0]}")
    if 0 in times or count + 1 in times:
        raise Invalid("it has more replies than there are items")
    return {number - 1: said for number, said in entries if number <= count and times[number] == 1}
