"""Formats that put a level or a message where no rule would look. Each is respelled as a plain log.

The respelled text has as many lines, and serves only to find time, level and pattern.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rlm_core.tables.logs.levels import BY_SEVERITY

SERVICE = rb"[\w.-]++ ++\| "
"""What Docker Compose puts before each line."""

_OPENING_BYTES, _LONGEST_ENTRY = 8000, 1 << 18
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")


class Dialect(NamedTuple):
    sign: bytes
    """Shows the dialect in a file's opening. If it holds a line end, it marks where each entry starts."""
    entry: bytes
    spelling: bytes | Callable[[re.Match[bytes]], bytes]


def _level(priority: bytes | None) -> bytes:
    return b"[%b] " % BY_SEVERITY[int(priority) % 8].encode() if priority else b""


def _on_first_line(entry: re.Match[bytes], line: bytes) -> bytes:
    return line + b"\n" * entry[0].count(b"\n")


def _journal(entry: re.Match[bytes]) -> bytes:
    fields = dict(re.findall(rb"\n *(__REALTIME_TIMESTAMP|PRIORITY(?==\d\n)|MESSAGE)=(.*)", entry[0] + b"\n"))
    time, level = entry[1] or fields.get(b"__REALTIME_TIMESTAMP", b""), _level(fields.get(b"PRIORITY"))
    return _on_first_line(entry, b"%b %b%b" % (time, level, fields.get(b"MESSAGE", b"-")))


_HAS_CLOCK = rb"\S.{0,200}?:\d\d:\d\d"
_GLOG = rb" ([IWEF])\d{4} (?=\d\d:\d\d:\d\d\.\d{6} )"
_JAVA = rb"^(.{10,30} \d\d?:\d\d:\d\d.{0,6}?) (?:[A-Z]|\w++\.)[\w.$]*+(?: \S++)?\n"
_JAVA_LEVEL = rb"(SEVERE|WARNING|INFO|CONFIG|FINE|FINER|FINEST): "
_ORACLE = rb"^(\d{4}-\d\d-\d\dT[\d:.+-]++)\n(?!\d{4}-)(.+)"
_DOTNET = rb"^((?:[\d/:.T -]++Z? ?)?)(trce|dbug|info|warn|fail|crit): \S+\[\d+\]\n {6}"
_VERBOSE = rb"^(\w{3} \S++ \S++ \S++) \[s=.*+"
_CELERY = rb": ([A-Z]{4,8})/[\w-]++\] "
_DIALECTS = {
    "RFC 5424": Dialect(
        rb"^<\d{1,3}>1 ", rb"^(<\d+>1 \S+)(?: \S+){4} (?:-|(?:\[(?:[^]\\\n]|\\.)*+\])+)", rb"\1"
    ),
    "syslog's priority": Dialect(rb"^<\d{1,3}>", rb"^<(\d{1,3})>(?:1 )?", lambda found: _level(found[1])),
    "CRI": Dialect(rb"^\S+ std(?:out|err) [FP] ", rb" std(?:out|err) [FP](?!\S)", b""),
    "glog in a container's log": Dialect(
        rb'[ "][IWEF]\d{4} \d\d:|"log":| std(?:out|err) F ', _GLOG, rb" [\1] "
    ),
    "Celery": Dialect(_CELERY, _CELERY, rb"] [\1] "),
    "PostgreSQL": Dialect(rb"(?:LOG|DEBUG\d):  ", rb"DEBUG\d:  ", b"DEBUG:  "),
    "java.util.logging": Dialect(_JAVA + _JAVA_LEVEL, _JAVA + _JAVA_LEVEL + b"(.*)", rb"\1 [\2] \3\n"),
    "Oracle's alert log": Dialect(_ORACLE, _ORACLE, rb"\1 \2\n"),
    ".NET's console": Dialect(
        _DOTNET,
        _DOTNET + b"(.*)",
        lambda found: b"%b[%b] %b\n" % (found[1], found[2].replace(b"fail", b"error"), found[3]),
    ),
    "journald's export": Dialect(rb"^__CURSOR=.*\n", rb"^()__CURSOR=.*(?:\n(?!__CURSOR=).*)*+", _journal),
    "journald's verbose": Dialect(_VERBOSE + rb"\n", _VERBOSE + rb"(?:\n    .*)*+", _journal),
    "MySQL's slow log": Dialect(
        rb"^(?:# Time: .*\n)?# User@Host: ",
        rb"^(?:# Time: (?:(\S+T\S+)|.*)\n)?# User@Host: .*\n(?:(?:#|use ).*\n){0,20}+"
        rb"SET .*?timestamp=(\d+).*\n(.*)(?:\n(?!# Time: |# User@Host: ).*)*+",
        lambda found: _on_first_line(found, b"%b %b" % (found[1] or found[2], found[3])),
    ),
}


def dialects_of(first_block: bytes) -> list[Dialect]:
    # A line end is found many times sooner than a caret is.
    opening = b"\n" + _COLOUR.sub(b"", first_block[:_OPENING_BYTES])
    found = [each for each in _DIALECTS.values() if re.search(each.sign.replace(b"^", b"\n", 1), opening)]
    # Where every stamp is indented, the least indent is the margin.
    margin = min(re.findall(rb"\n([ \t]*+)" + _HAS_CLOCK, opening), key=len, default=b"")
    return (
        found if margin in (b"", b" ") else [Dialect(b"", b"^%b(?=%b)" % (margin, _HAS_CLOCK), b""), *found]
    )


def respelled(block: bytes, dialects: Iterable[Dialect]) -> bytes:
    """Also without terminal colours."""
    plain = _COLOUR.sub(b"", block) if b"\x1b" in block else block
    for _, entry, spelling in dialects:
        plain = re.sub(entry, spelling, plain, flags=re.MULTILINE)
    return plain


def in_whole_entries(blocks: Iterable[bytes], dialects: Iterable[Dialect]) -> Iterator[bytes]:
    """The same text, but the last entry of a block, which may be cut short, goes to the next block."""
    signs = [re.compile(dialect.sign, re.MULTILINE) for dialect in dialects if rb"\n" in dialect.sign]
    held = b""
    for block in blocks:
        block = held + block
        starts = [
            found.start() for sign in signs for found in sign.finditer(block, len(block) - _LONGEST_ENTRY)
        ]
        cut = max(starts, default=len(block))
        held = block[cut:]
        yield from filter(None, [block[:cut]])
    yield from filter(None, [held])
