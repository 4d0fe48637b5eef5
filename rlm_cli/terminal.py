"""Writing to the terminal. Text from data or from a model never carries control sequences to it."""

import json
import sys
from contextlib import suppress

# C0 and C1 controls but tab and newline, and the marks that reorder text on screen.
_UNSAFE = [
    *range(0x09),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
]
_VISIBLE = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _UNSAFE}
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE}


def printable(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def say(text: str) -> None:
    """Write a line of the result to stdout."""
    print(printable(text), flush=True)


def note(text: str) -> None:
    """Write a line that is not the result to stderr."""
    # A stderr that is closed or full must not end a run that is being paid for.
    with suppress(OSError, ValueError):
        print(printable(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False).translate(_JSON_ESCAPES), flush=True)
