"""Colours for scripts. Unlike the language's scanner, this takes any text, however broken."""

import re
from collections.abc import Iterator

from rich.text import Text

_COLOURS = {"comment": "dim", "string": "green", "keyword": "magenta", "number": "cyan", "call": "blue"}
_KEYWORDS = "let|mut|const|fn|if|else|switch|for|in|while|until|do|loop|break|continue|return|throw|try|catch"
_PIECE = re.compile(
    rf"""
      (?P<comment> //[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<string>  "(?:[^"\\]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'? | `(?:[^`\\]|\\.)*+`? )
    | (?P<keyword> (?:{_KEYWORDS})\b )
    | (?P<number>  \d\w*(?:\.\d+)? | (?:true|false|null)\b )
    | (?P<call>    \w++(?=\() )
    | \w+ | [^\w"'`/]+ | .
    """,
    re.VERBOSE | re.DOTALL,
)


def pieces(script: str) -> Iterator[tuple[str | None, str]]:
    """All of the text in order, each piece with its kind: comment, string, keyword, number, call or None."""
    return ((found.lastgroup, found[0]) for found in _PIECE.finditer(script))


def coloured(script: str) -> Text:
    return Text.assemble(*((text, _COLOURS.get(kind or "", "")) for kind, text in pieces(script)))
