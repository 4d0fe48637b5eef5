"""Clean text: UTF-8 whose lines start with no BOM and end in LF, in pieces of whole lines.

A lone CR ends a line only in a text that has no LF, so that line numbers are grep's. Elsewhere it stays,
though never just before an LF or at the very end.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import stringzilla

from rlm_store.sources.omissions import Unreadable

MAX_LINE_BYTES = 128 << 20
_ONE_FOR_LF = bytes(byte == 10 for byte in range(256))
_BOMS = re.compile(rb"\n(?:\xef\xbb\xbf)+")

# ECMA-48's control sequences (colours, cursor moves), titles and links, and the reset that `tput sgr0` sends.
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")


class Piece(NamedTuple):
    """Whole lines of clean text.

    `raw` is set when the text is just those bytes, at `position` in the file, less their carriage returns.
    Such a piece need not be kept, as it is cheap to read again.
    """

    text: bytes
    newlines: int
    raw: bytes | None = None
    position: int = 0


def clean_text(text: str) -> str:
    """`text` with LF line ends, no BOM, and U+FFFD for each lone surrogate."""
    return clean_bytes(text).decode()


def clean_bytes(text: str) -> bytes:
    """`clean_text`, in UTF-8."""
    try:
        encoded = text.encode()
    except UnicodeEncodeError:
        encoded = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
    return without_boms(with_unix_lines(encoded))


def with_unix_lines(whole_text: bytes) -> bytes:
    if b"\r" not in whole_text:
        return whole_text
    return as_piece(whole_text).text if b"\n" in whole_text else whole_text.replace(b"\r", b"\n")


def without_boms(lines: bytes) -> bytes:
    """Files that were concatenated each bring their own."""
    if lines.startswith(codecs.BOM_UTF8) or stringzilla.contains(lines, b"\n" + codecs.BOM_UTF8):
        return _BOMS.sub(b"\n", b"\n" + lines)[1:]
    return lines


def without_escapes(text: bytes) -> bytes:
    return _ESCAPES.sub(b"", text)


def count_newlines(text: bytes) -> int:
    # Unlike a search, this is no slower for short lines, and it is over ten times as fast as bytes.count.
    return int(stringzilla.bytesum(stringzilla.translate(text, _ONE_FOR_LF)))


def as_piece(lines: bytes, position: int | None = None) -> Piece:
    """Lines that end in LF or CRLF, and their `position` if the file has these very bytes."""
    # Removing one byte is far quicker than replacing two, and is right unless there is a lone CR.
    text = lines.replace(b"\r", b"")
    if len(text) < len(lines) and len(lines) - len(text) != stringzilla.count(lines, b"\r\n"):
        text, position = b"\n".join([line.rstrip(b"\r") for line in lines.split(b"\n")]), None
    newlines = count_newlines(text)
    return Piece(text, newlines) if position is None else Piece(text, newlines, lines, position)


def whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same bytes, cut only after an LF."""
    held: list[bytes] = []
    for chunk in chunks:
        if cut := chunk.rfind(b"\n") + 1:
            yield b"".join((*held, memoryview(chunk)[:cut]))
            held.clear()
        held.append(chunk[cut:])
        if not cut and sum(map(len, held)) > MAX_LINE_BYTES:
            raise Unreadable(f"{name} has a line of over {MAX_LINE_BYTES >> 20} MB; break it into lines")
    if rest := b"".join(held):
        yield rest
