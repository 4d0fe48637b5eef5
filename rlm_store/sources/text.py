"""Bytes to clean text: UTF-8, LF line ends and no BOM, in pieces that end at line ends."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rlm_store.sources.encoding import choose_encoding, wide_encoding
from rlm_store.sources.omissions import Unreadable

MAX_LINE_BYTES = 128 << 20

Chunks = Callable[[], Iterator[bytes]]
"""Gives a file's bytes from the start, each time that it is called."""


class Piece(NamedTuple):
    """Whole lines of clean text.

    `raw` is set when the text is just those bytes, at `position` in the file, less their carriage returns.
    Such a piece need not be kept, as it is cheap to read again.
    """

    text: bytes
    newlines: int
    raw: bytes | None = None
    position: int = 0

    def detached(self) -> "Piece":
        """The same text, for when `raw` was not the file's own bytes."""
        return Piece(self.text, self.newlines)


def clean_text(text: str) -> str:
    """`text` with LF line ends, no BOM, and U+FFFD for each lone surrogate."""
    return clean_bytes(text).decode()


def clean_bytes(text: str) -> bytes:
    """`clean_text`, in UTF-8."""
    try:
        encoded = text.encode()
    except UnicodeEncodeError:
        encoded = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
    encoded = encoded.removeprefix(codecs.BOM_UTF8)
    return with_unix_lines(encoded).text if b"\r" in encoded else encoded


def count_newlines(text: bytes) -> int:
    # Three times as fast as bytes.count, which does not use memchr.
    return len(text) - len(text.replace(b"\n", b""))


def decode(chunks: Chunks, name: str, encoding: str | None) -> Iterator[Piece]:
    """Read text in `encoding`, or else as UTF-8 for as long as that holds."""
    if encoding is None:
        encoding = wide_encoding(next(chunks(), b""))
    if encoding is not None and codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        yield from map(Piece.detached, decode(lambda: _transcoded(chunks(), name, encoding), name, "utf-8"))
        return
    end, narrow = 0, encoding
    for raw in whole_lines(chunks(), name):
        start, end = end, end + len(raw)
        if start == 0 and raw.startswith(codecs.BOM_UTF8):
            raw, start, narrow = raw[3:], 3, "utf-8"
        if raw.isascii() or (narrow in (None, "utf-8") and _is_utf8(raw)):
            yield with_unix_lines(raw, start)
            continue
        narrow = narrow or choose_encoding(whole_lines(chunks(), name), name)
        yield with_unix_lines(b"".join(_transcoded([raw], name, narrow)))


def whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same bytes, cut only at line ends."""
    held: list[bytes] = []
    for chunk in chunks:
        # A CR in last place may be half of a CRLF.
        cut = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if cut:
            yield b"".join((*held, memoryview(chunk)[:cut]))
            held.clear()
        held.append(chunk[cut:])
        if not cut and sum(map(len, held)) > MAX_LINE_BYTES:
            raise Unreadable(f"{name} has a line of over {MAX_LINE_BYTES >> 20} MB; break it into lines")
    if rest := b"".join(held):
        yield rest


def _is_utf8(raw: bytes) -> bool:
    try:
        raw.decode()
    except UnicodeDecodeError:
        return False
    return True


def _transcoded(chunks: Iterable[bytes], name: str, encoding: str) -> Iterator[bytes]:
    # In the UTF encodings a damaged byte costs one character. In others it shows a wrong choice of encoding.
    errors = "replace" if codecs.lookup(encoding).name.startswith("utf") else "strict"
    try:
        for text in codecs.iterdecode(chunks, encoding, errors):
            yield text.encode(errors="replace")
    except UnicodeError as error:
        message = f"{name} is not {encoding} text ({error}); name its encoding with --encoding"
        raise Unreadable(message, "in an unknown encoding") from None


def with_unix_lines(raw: bytes, position: int | None = None) -> Piece:
    if b"\r" not in raw:
        text, newlines = raw, count_newlines(raw)
    else:
        # Replacing one byte is far quicker than replacing two, so try the usual case first: all CRLF.
        text = raw.replace(b"\r", b"")
        newlines = len(raw) - len(text)
        if text.replace(b"\n", b"\r\n") != raw:
            text = raw.replace(b"\r\n", b"\n")
            if b"\r" in text:
                text, position = text.replace(b"\r", b"\n"), None
            newlines = count_newlines(text)
    return Piece(text, newlines) if position is None else Piece(text, newlines, raw, position)
