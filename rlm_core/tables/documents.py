"""The tables in a document's text, which is Markdown. A workbook's text has one under each sheet's name."""

import re
from collections.abc import Iterator

from rlm_core.lang.library.csv_rows import is_pipe_table
from rlm_core.tables.grids import PipePart, SheetPart
from rlm_core.tables.texts import Excerpt, Text

_PIECE = re.compile(
    r"^(?:(?P<table>(?: {0,3}\|.*+\n?)++)(?P<remarks>(?:\n> .+\n)*+)|## (?P<heading>.+)|```(?s:.*?)^```)",
    re.MULTILINE,
)
_ATTACHMENT = re.compile(r"^\[Attachment: (.+)\]\n\n", re.MULTILINE)


def sheets(text: Text) -> Iterator[PipePart]:
    for heading, table, line, remarks in _pipe_tables(text.whole()):
        yield SheetPart(text.path, heading.removesuffix(" (hidden)"), table, line, remarks)


def document_tables(text: Text, *, converted: bool) -> Iterator[PipePart]:
    """Tables with a header and a row, numbered in order. A converter may leave out the header's rule."""
    number = 0
    for _, table, line, _ in _pipe_tables(text.whole()):
        has_rule = is_pipe_table(table)
        if (has_rule or converted) and table.rstrip().count("\n") > has_rule:
            number += 1
            yield PipePart(text.path, str(number), table, line, None if converted else True)


def attachments(message: Text) -> Iterator[tuple[str, Text]]:
    """The name and the text of each file that is attached to a message."""
    rest = _ATTACHMENT.split(message.whole())
    for name, after in zip(rest[1::2], rest[2::2], strict=True):
        text, end, _ = after.partition(f"\n[End of {name}]\n")
        if end:
            yield name, Excerpt(f"{message.path}/{name}", text)


def _pipe_tables(text: str) -> Iterator[tuple[str, str, int, list[str]]]:
    """Each table, with the heading above it, the line that it starts on, and the remarks below it."""
    heading, line, counted = "", 1, 0
    for piece in _PIECE.finditer(text) if "|" in text else ():
        heading = piece["heading"] or heading
        if piece["table"]:
            line, counted = line + text.count("\n", counted, piece.start()), piece.start()
            yield heading, piece["table"], line, re.findall("> (.+)", piece["remarks"])
