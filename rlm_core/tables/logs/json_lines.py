"""JSON logs. Each object is respelled as a plain line, from which time, level and pattern come as usual."""

import json
from functools import lru_cache
from typing import Any

from rlm_core.tables.logs.layouts import is_log
from rlm_core.tables.logs.levels import BY_LETTER, BY_NAME, BY_SEVERITY, BY_TENS

# In order of preference, and compared without case or punctuation.
_TIME = (
    "timestamp time ts t datetime asctime eventtime logtime realtimetimestamp timemillis instant date created"
)
_LEVEL = "level levelname loglevel severitytext severity lvl l s priority log"
_MESSAGE = "message msg shortmessage m mt renderedmessage event body log textpayload"
_SAMPLE = 20


def is_json_log(first_block: bytes) -> bool:
    """Whether most lines are objects with a time or a level, and a message or a level."""
    lines = [line for line in first_block.split(b"\n", _SAMPLE)[:_SAMPLE] if line.strip()]
    records = [record for record in map(_parsed, lines) if record]
    fields = [_fields(record) for record in records]
    enough = sum(sum(map(bool, each)) >= 2 for each in fields) * 2 > len(lines)
    return enough and (any(level for _, level, _ in fields) or is_log(respelled(lines)))


def respelled(lines: list[bytes]) -> bytes:
    """As many lines again. What is not an object stays as it is."""
    plain = []
    for line in lines:
        if record := _parsed(line):
            time, level, message = _fields(record)
            first_line = (message or " ".join(record)).lstrip().partition("\n")[0]
            text = f"{time} [{level}] {first_line}" if level else f"{time} {first_line}"
            line = text.lstrip().encode(errors="replace") or b"-"
        plain.append(line)
    return b"\n".join([*plain, b""])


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
        if level := _level(record[key], key):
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


def _level(value: object, key: str) -> str:
    if isinstance(value, dict):
        value = value.get("level")
    if not isinstance(value, str | int):
        return ""
    name = str(value).upper()
    if name.isdecimal() and len(name) <= 2:
        # Tickets have a priority too, but only journald writes it in capitals.
        if key not in ("level", "PRIORITY"):
            return ""
        return BY_SEVERITY[int(name)] if int(name) < len(BY_SEVERITY) else BY_TENS.get(int(name), "")
    return BY_NAME.get(name) or BY_LETTER.get(name, "")
