"""JSON logs. Each object is respelled as a plain line, from which time, level and pattern come as usual."""

import json
import re
from collections.abc import Container
from functools import lru_cache
from typing import Any

from rlm_core.tables.logs.dialects import SERVICE
from rlm_core.tables.logs.layouts import is_log
from rlm_core.tables.logs.levels import BY_LETTER, BY_NAME, BY_SEVERITY, BY_TENS

# In order of preference, and compared without case or punctuation.
_TIME = (
    "timestamp time ts t datetime asctime eventtime logtime realtimetimestamp timemillis instant date created"
)
_LEVEL = "level levelname loglevel severitytext severity lvl l s priority log"
_MESSAGE = "message msg shortmessage m mt renderedmessage event body log textpayload"
_SAMPLE = 20
# An object below a line that ends in a colon is that line's payload.
_OBJECT_LINE = re.compile(rb'\n(?<!:\n)(?:%b)?(\{ ?".*)' % SERVICE)
_NUMBERED = re.compile(rb'"level\\?": ?([1-6]0)(?=[,}])')


def is_json_log(first_block: bytes) -> bool:
    """Whether most lines are objects with a time or a level, and a message or a level."""
    lines = [line for line in first_block.split(b"\n", _SAMPLE)[:_SAMPLE] if line.strip()]
    records = [record for record in map(_parsed, lines) if record]
    fields = [_fields(record) for record in records]
    enough = sum(sum(map(bool, each)) >= 2 for each in fields) * 2 > len(lines)
    return enough and (any(level for _, level, _ in fields) or is_log(respelled(lines)))


def respelled(lines: list[bytes]) -> bytes:
    """As many lines again. What is not an object stays as it is."""
    plain = [_spelled(record, *_fields(record)) if (record := _parsed(line)) else line for line in lines]
    return b"\n".join([*plain, b""])


def respelled_within(block: bytes, *, is_json: bool) -> tuple[bytes, bool]:
    """A block with its objects respelled and its numbered levels named, and whether any could not be."""
    if b"{" not in block:
        return block, False
    if first := _NUMBERED.search(block):
        # Only pino opens so, and this spares a look at each line.
        for number, level in BY_TENS.items():
            block = block.replace(
                b'{"level":%d,"time":1' % number, b'{"level":"%b","time":1' % level.encode()
            )
        first = _NUMBERED.search(block, first.start())
    if is_json:
        block = respelled(block.split(b"\n")[:-1])
    elif block[:1] == b"{" or b"\n{" in block or b"| {" in block:
        block = _OBJECT_LINE.sub(_own_line, b"\n" + block)[1:]
    return (_NUMBERED.sub(_named_level, block), _named_level(first) == first[0]) if first else (block, False)


def _own_line(found: re.Match[bytes]) -> bytes:
    record = _parsed(found[1]) or {}
    time, level, message = _fields(record)
    is_entry = (time or message) and (level or _NUMBERED.search(found[1]))
    return b"\n" + _spelled(record, time, level, message) if is_entry else found[0]


def _named_level(found: re.Match[bytes]) -> bytes:
    text = found.string
    line = text[text.rfind(b"\n", 0, found.start()) + 1 : text.find(b"\n", found.end())]
    is_clear = _is_pino(line.decode(errors="ignore").replace("\\", "").split('"'))
    return b'"level":"%b"' % BY_TENS[int(found[1])].encode() if is_clear else found[0]


def _is_pino(keys: Container[str]) -> bool:
    """Or Bunyan. Python, which names a logger, has the same numbers for other levels."""
    return ("pid" in keys and "hostname" in keys) or (
        "msg" in keys and "name" not in keys and "logger" not in keys
    )


def _spelled(record: dict[str, Any], time: str, level: str, message: str) -> bytes:
    first_line = (message or " ".join(record)).lstrip().partition("\n")[0]
    text = f"{time} [{level}] {first_line}" if level else f"{time} {first_line}"
    return text.lstrip().encode(errors="replace") or b"-"


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        return _decode(line.decode())[0] if line[:1] == b"{" else None
    except (ValueError, RecursionError):
        return None


_decode = json.JSONDecoder(strict=False, parse_float=str).raw_decode


def _fields(record: dict[str, Any]) -> tuple[str, str, str]:
    times, levels, messages = _keys(tuple(record))
    time = level = message = ""
    for key in times:
        if time := _time(record[key]):
            break
    for key in levels:
        if level := _level(record, key):
            break
    for key in messages:
        if isinstance(value := record[key], str) and (message := value):
            break
    return time, level, message


@lru_cache(1024)
def _keys(keys: tuple[str, ...]) -> list[list[str]]:
    spelled = {"".join(filter(str.isalpha, key.lower())): key for key in keys}
    return [
        [spelled[name] for name in names.split() if name in spelled] for names in (_TIME, _LEVEL, _MESSAGE)
    ]


def _time(value: object) -> str:
    if isinstance(value, dict):
        # MongoDB's and Log4j's.
        if isinstance(nanoseconds := value.get("nanoOfSecond"), int):
            return _time(f"{value.get('epochSecond')}.{nanoseconds:09}")
        value = value.get("$date")
    return str(value).partition("\n")[0] if isinstance(value, str | int) else ""


def _level(record: dict[str, Any], key: str) -> str:
    if isinstance(value := record[key], dict):
        value = value.get("level")
    if not isinstance(value, str | int):
        return ""
    name = str(value).upper()
    if name.isdecimal() and len(name) <= 2:
        # Tickets have a priority too, but only journald writes it in capitals.
        if key not in ("level", "PRIORITY"):
            return ""
        if int(name) < len(BY_SEVERITY):
            return BY_SEVERITY[int(name)]
        return BY_TENS.get(int(name), "") if _is_pino(record) else ""
    return BY_NAME.get(name) or BY_LETTER.get(name, "")
