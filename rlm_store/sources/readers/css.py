"""The few style rules that change what a page says: those that strike, raise, lower, number or hide text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_DECLARATION = re.compile(
    r"(?:^|;)\s*(display|visibility|text-decoration(?:-line)?|vertical-align|list-style(?:-type)?|white-space)"
    r"\s*:([^;!]*)"
)

Style = dict[str, str]


class Stylesheet:
    def __init__(self, page: LexborHTMLParser, sheets: Iterable[str]) -> None:
        self._styles: dict[int, Style] = {}
        for selector, style in (rule for sheet in sheets for rule in _rules(sheet)):
            with suppress(SelectolaxError):  # a browser, too, skips a rule that it cannot parse
                for node in page.css(selector):
                    self._styles.setdefault(node.mem_id, {}).update(style)
        for node in page.css("[style]"):
            self._styles.setdefault(node.mem_id, {}).update(_declared(node.attributes["style"] or ""))

    def style_of(self, node: LexborNode) -> Style:
        return self._styles.get(node.mem_id, {})


def _rules(sheet: str) -> Iterator[tuple[str, Style]]:
    """The rules that always apply, which leaves out those inside `@media`."""
    depth, selector = 0, ""
    for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", _COMMENT.sub("", sheet)):
        if brace == "{":
            depth, selector = depth + 1, text.rpartition(";")[2].strip()
        elif brace:
            depth = max(0, depth - 1)
            # What a sheet hides, a script often shows: tabs, answers, even the whole page.
            style = {name: value for name, value in _declared(text).items() if not _hides(name, value)}
            if style and not depth and not selector.startswith("@"):
                yield selector, style


def _hides(name: str, value: str) -> bool:
    return name == "visibility" or (name, value) == ("display", "none")


def _declared(text: str) -> Style:
    return {name: value.strip() for name, value in _DECLARATION.findall(text.lower())}
