"""Tells a line's header (host, process, thread, level, logger) from its message.

It works on shapes, in which every word with a digit is 0, and on each shape alone: so a line has the same level
in a sample as in the table, and in a mixed file as in its own.
"""

import re

from rlm_core.tables.logs.levels import BY_LETTER, BY_NAME

AFTER_STAMP, AFTER_SYSLOG_STAMP = "\x1f", "\x1e"
"""These stand for the stamp in a shape. One that starts with a month's name is followed by a host."""

_MOST_FIELDS = 12
_NAMES = "|".join(BY_NAME)
_FIELD = re.compile(r"\s*+(\[(?:[^][]|\[[^][]*\])*+\]+:?|\([^()\s]*\):?(?=\s)|<\w*>:?|[^\s|]*+\||\S+)")
_LEVEL = re.compile(r"([\[(<]? *(?:\w+[.:](?=\w))?)([A-Za-z]+)0?( *[])>]*[:,|]?)")
_LOGGER = r"(?!\S*(?:Exception|Error):)[\w$@/-]+(?:[.:]{1,2}[\w$@/-]+)+"
_ENDS_HEADER = re.compile(
    rf"\[.*|[-|:>]+|\S*\||(?:{_LOGGER}|[A-Z]?[a-z]+[A-Z]\w*|\S+\[0\]|\S+:0\]?):|\S+:0\]"
)
_MAY_BE_HEADER = re.compile(rf"[^A-Za-z\x80-\U0010ffff]+|{_LOGGER}|\(.*")
_PROGRAM = r"(?:[^\s:\[]+ ){0,3}?[^\s:\[]+\[0\](?: \([^)]*\))?: "
_SYSLOG = re.compile(rf" [^\s:\[]+ (?:{_PROGRAM}|[^\s:\[]+: )")
_RELAYED = re.compile(
    rf"(?: \S+){{0,2}}? [A-Z][a-z]{{2}} +0 0:0:0{_SYSLOG.pattern}| [^\s:\[]+ [^\s:\[]+\[0\]: "
)
_ANDROID = re.compile(r"(?: +0 +0)? ([VDIWEF])[ /][^:]{1,50}: ?")
_OPENING_LEVEL = re.compile(rf"\W{{0,2}}(?:({_NAMES})\b(?<!LOG)(?<!NOTE)|((?i:{_NAMES}))[]:>])")
_LEVEL_KEY = re.compile(
    r"""(?<![\w.])(?:level|lvl|severity|loglevel|log\.level)["']?[=:] ?["']?([A-Za-z]+)"""
)
_MESSAGE_KEY = re.compile(r'(?<!\S)(?:msg|message)=(?:"((?:[^"\\]|\\.)*+)"|(\S+))')
_FACILITIES = ("auth", "cron", "daemon", "kern", "mail", "syslog", "user", "0.")
_COMMON_IN_LOWER_CASE = ("trace", "debug", "info", "notice", "warn", "warning", "error", "fatal")


def level_and_message(shape: str) -> tuple[str, str]:
    """The level is "" where the line gives none."""
    before, mark, after = shape.partition(AFTER_SYSLOG_STAMP if AFTER_SYSLOG_STAMP in shape else AFTER_STAMP)
    level = _level_before(before) if before else ""
    if "=" in shape and (keyed := _LEVEL_KEY.search(before + " " + after, 0, 100)):
        level = level or BY_NAME.get(keyed[1].upper(), "")
        if message := _MESSAGE_KEY.search(shape):
            return level, message[1] or message[2] or ""
    after = after.lstrip('])>",:')
    if android := _ANDROID.match(after):
        return BY_LETTER[android[1]], after[android.end() :]
    header = _RELAYED.match(after) or (mark == AFTER_SYSLOG_STAMP and _SYSLOG.match(after))
    if header and not _level_in(header[0].split()[0]):
        after = after[header.end() :]
    own_level, message = _without_header(after, bool(level))
    if not (level or own_level) and (opening := _OPENING_LEVEL.match(message)):
        own_level = BY_NAME[(opening[1] or opening[2]).upper()]
    return level or own_level, message or after.strip() or before


def _level_before(text: str) -> str:
    if (letter := text.rstrip(", [")) in BY_LETTER:
        return BY_LETTER[letter]
    return next(filter(None, map(_level_in, _FIELD.findall(text, 0, 200))), "")


def _level_in(field: str) -> str:
    """A level in capitals, or in any case where brackets or a bar set it apart from the message."""
    parts = _LEVEL.fullmatch(field)
    if not parts or (name := parts[2].upper()) not in BY_NAME:
        return BY_LETTER.get(field[1], "") if len(field) == 3 and field[::2] == "[]" else ""
    if name in ("LOG", "NOTE"):
        return BY_NAME[name] if field in ("LOG:", "[Note]") else ""
    is_set_apart = parts[3].rstrip(":,") or (
        parts[1] and name.lower() == parts[2] and field.startswith(_FACILITIES)
    )
    return BY_NAME[name] if parts[2] == name or is_set_apart else ""


def _without_header(text: str, has_level: bool) -> tuple[str, str]:
    """Drop the fields up to the last that surely belongs to a header."""
    level, start, position, words = "", 0, 0, 0
    for count in range(_MOST_FIELDS):
        if not (found := _FIELD.match(text, position)):
            break
        field, position = found[1], found.end()
        if not (level or has_level):
            is_column = text[position : position + 2] in ("  ", " |") or text[position : position + 1] == "\t"
            is_plain = not words and (field.rstrip(":") in _COMMON_IN_LOWER_CASE or is_column)
            if level := _level_in(field) or (
                BY_NAME.get(field.upper(), "") if is_column and not words else ""
            ):
                start, words = position, 0
                continue
            if is_plain and not count and (level := BY_NAME.get(field.rstrip(":").upper(), "")):
                break
        if _ENDS_HEADER.fullmatch(field) and not _is_outcome(field):
            start = start if words else position
        elif not _MAY_BE_HEADER.fullmatch(field):
            # A program's name may stand before the level, and so may any number of words in capitals.
            words += 1 if field.isupper() else _MOST_FIELDS
            if level or has_level or words >= 2 * _MOST_FIELDS:
                break
    return level, text[start:].strip()


def _is_outcome(field: str) -> bool:
    """[FAILED] is part of the message, where [main] is not."""
    return field[0] == "[" and field[1:-1].strip() in ("OK", "FAILED", "FAIL", "PASS", "DONE", "SUCCESS")
