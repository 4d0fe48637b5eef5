"""Tells a line's header (host, process, thread, level, logger) from its message.

It works on shapes, in which every word with a digit is 0, and on each shape alone. So a line has the same
level in a sample as in the table, and in a mixed file as in its own.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from rlm_core.tables.logs.levels import ALSO_WORDS, BY_LETTER, BY_NAME, NAMES

_MOST_FIELDS = 12
_FIELD = re.compile(r"\s*+(\[(?:[^][]++|\[[^][]*+\])*+\]+:?|<\w*>:?|[^\s|]*+\||\S+)(?=(  |\t| \|)|)")
_LEVEL = re.compile(r"(?:[\[(<] *)?(?P<scope>[\w-]+[.:])?(?P<name>[A-Za-z]+)(?P<closer> *[])>]+|\||)[:,]?")
_FACILITIES = ("auth.", "authpriv.", "cron.", "daemon.", "kern.", "mail.", "syslog.", "user.", "0.")
_LOGGER = r"(?!\S*(?:Exception|Error):)[\w$@/-]++(?:[.:]{1,2}[\w$@/-]++)+"
_ENDS_HEADER = re.compile(
    r"\[(?! *(?:OK|FAILED|FAIL|PASS|DONE|SUCCESS) *\]).*|[-|:>]+|\S*\||\S*0\]"
    rf"|(?:{_LOGGER}|(?!\w*(?:Exception|Error):)[A-Z]?[a-z]+[A-Z]\w*|\S+\[0\]|0#0):"
)
_MAY_BE_HEADER = re.compile(rf"[\W0]+|{_LOGGER}|\(\S*\):?")
_PROSE = re.compile(r"[A-Z].*|.*(?:ed|ing|[:,])|an?|as|at|for|got|in|is|no|of|on|the|to|was|with|after|level")
_HOST = r" [^\s:\[]+ "
_PROGRAM = r"(?:[^\s:\[]+ ){0,3}?[^\s:\[]+\[0\](?: \([^)]*\))?: "
_SYSLOG = re.compile(rf"{_HOST}(?:{_PROGRAM}|[^\s:\[]+: )")
# Syslog's fields after another kind of stamp, where a pid or a second stamp gives them away.
_RELAYED = re.compile(rf"(?: \S+){{0,2}}? [A-Z][a-z][a-z] +0 0:0:0{_SYSLOG.pattern}|{_HOST}[^\s:\[]+\[0\]: ")
# Android's two forms, in which A is a failed assertion, TensorFlow's and MongoDB's.
_LETTERED = re.compile(
    r"(?: +\w+)? +0 +0 ([VDIWEFA]) [^:]{1,50}: ?| ?([VDIWEFA])/[^:]{1,50}\( *0\): ?"
    r"| ([DIWEF]) +(?:\S+:0\]|[A-Z-]+ +\[\S*\]) "
)
_POSTGRESQL = re.compile(rf"(.{{0,200}}?)[ :](?:({NAMES}|LOG):  |(?=(?:DETAIL|HINT|STATEMENT|CONTEXT):  ))")
_REDIS = {" . ": "DEBUG", " - ": "INFO", " * ": "NOTICE", " # ": "WARN"}
_OPENING_LEVEL = re.compile(
    rf"(?:PHP |\W{{0,2}})(?:({NAMES})\b|((?i:{NAMES}))[]:>]"
    r"|((?i:debug|info|notice|warn|warning|error|critical|fatal)) )"
)
_DELIMITED_LEVEL = re.compile(rf"""[^"'={{]{{0,100}}?( - |[|;\t]|:(?! )) *({NAMES}) *?\1""")
_KEY = r"(?:log[._]?|@)?(?:level(?:_?name)?|lvl|severity)"
_MAY_HAVE_KEY = re.compile("level|lvl|severity")
# Quoted text is matched too, so that a key within it is passed over.
_LEVEL_KEY = re.compile(rf"""(?:(?<![^\s,;|(\[{{]){_KEY}=|"{_KEY}": ?)["']?([A-Za-z]+)|"(?:[^"\\]|\\.)*+"?""")
_MESSAGE_KEY = re.compile(
    r'(?:(?<!\S)(?:msg|message)=|"(?:msg|message)": ?(?="))(?:"((?:[^"\\]|\\.)*+)"|(\S+))'
)


class _Role(Enum):
    HEADER = auto()
    """This field and all before it are header: [main], db.Pool:, a dash."""
    EITHER = auto()
    """Header if a later field is: a number, a dotted name."""
    CAPITALS = auto()
    NAME = auto()
    """A word that may name a host or a program."""
    WORD = auto()


def level_and_message(before: str, after: str, *, is_syslog: bool) -> tuple[str, str]:
    """From what stands before and after a stamp. The level is "" where the line gives none."""
    level, whole = _level_before(before), f"{before} {after}"
    after = after.lstrip('])>",:')
    if lettered := _LETTERED.match(after):
        return BY_LETTER.get(lettered[lettered.lastindex or 0], "FATAL"), after[lettered.end() :]
    prefix = _POSTGRESQL.match(after) if ":  " in after else None
    if prefix and "0" in prefix[1] and not (level or _level_before(prefix[1])):
        return BY_NAME.get(prefix[2], ""), after[prefix.end() :]
    if before.endswith(("0:M ", "0:C ", "0:S ", "0:X ")) and after[:3] in _REDIS:
        return _REDIS[after[:3]], after[3:]
    header = (is_syslog and _SYSLOG.match(after)) or _RELAYED.match(after)
    if header and not _level_in(header[0].split()[0]):
        # What a program writes to syslog has a header of its own only if it has a level.
        after = after[header.end() :]
        own_level, message = _without_header(after, "")
        level, message = level or own_level, message if own_level else after
    else:
        level, message = _without_header(after, level)
    if not level and (opening := _OPENING_LEVEL.match(message)):
        level = BY_NAME[opening[opening.lastindex or 0].upper()]
    if not level and (delimited := _DELIMITED_LEVEL.match(message)):
        level, message = _without_header(message[delimited.end() :], BY_NAME[delimited[2]])
    keys = _LEVEL_KEY.finditer(whole) if not level and _MAY_HAVE_KEY.search(whole) else ()
    # Beside a level, log_level is a setting.
    if keyed := min((key for key in keys if key[1]), key=lambda key: "log" in key[0], default=None):
        # JSON that a message merely quotes is not the message.
        if (given := _MESSAGE_KEY.search(whole)) and (given[0][0] == "m" or message.startswith("{")):
            return BY_NAME.get(keyed[1].upper(), ""), given[1] or given[2] or ""
        level = BY_NAME.get(keyed[1].upper(), "") if keyed.end() <= 100 else ""
    return level, message or after.strip() or before


@lru_cache(1000)
def _level_before(text: str) -> str:
    if (letter := text.strip(", [")) in BY_LETTER:
        return BY_LETTER[letter]
    if (name := text.partition(":")[0]) in BY_NAME and name not in ALSO_WORDS:
        return BY_NAME[name]
    return next(filter(None, (_level_in(field) for field, _ in _FIELD.findall(text, 0, 200))), "")


@lru_cache(20_000)
def _level_in(field: str, is_column: bool = False) -> str:
    """A level in capitals, or in any case where brackets, a bar or a gap set it apart from the message."""
    if len(field) == 3 and field[::2] == "[]":
        return BY_LETTER.get(field[1], "")
    parts = _LEVEL.fullmatch(field)
    if not parts or (name := parts["name"].upper()) not in BY_NAME:
        return ""
    if name in ALSO_WORDS:
        return BY_NAME[name] if field == ALSO_WORDS[name] else ""
    is_set_apart = is_column or parts["closer"] or parts["scope"] in _FACILITIES
    return BY_NAME[name] if parts["name"] == name or is_set_apart else ""


@lru_cache(20_000)
def _role(field: str) -> _Role:
    if _ENDS_HEADER.fullmatch(field):
        return _Role.HEADER
    if _MAY_BE_HEADER.fullmatch(field):
        return _Role.EITHER
    return _Role.CAPITALS if field.isupper() else _Role.WORD if _PROSE.fullmatch(field) else _Role.NAME


def _without_header(text: str, level: str) -> tuple[str, str]:
    """Drop the fields up to the last that surely belongs to a header."""
    start = position = 0
    words: list[_Role] = []
    for _ in range(_MOST_FIELDS):
        if not (found := _FIELD.match(text, position)):
            break
        field, position = found[1], found.end()
        named = _level_in(field, bool(found[2]))
        # Ruby gives the level twice: as a letter before the stamp, and in full after it.
        if named and (not level or (named == level and text.startswith(" --", position))):
            level, start, words = named, position, []
        elif (role := _role(field)) is _Role.HEADER:
            start = start if words else position
        elif role is not _Role.EITHER:
            # Before the level there may be one word or two names, and any number of words in capitals.
            words.append(role)
            if level or words.count(_Role.NAME) + 2 * words.count(_Role.WORD) > 2:
                break
    return level, text[start:].strip()
