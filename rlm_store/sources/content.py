"""The bytes of an open file, and what they show it to be."""

import io
import os
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from rlm_store.sources import formats
from rlm_store.sources.compression import Damaged, compression_of, decompressed
from rlm_store.sources.copies import Copy, Window
from rlm_store.sources.databases import is_store_header, store_refused
from rlm_store.sources.encoding import HEAD_BYTES, is_text
from rlm_store.sources.formats import Format
from rlm_store.sources.omissions import LeftOut, Unreadable

BLOCK_BYTES = 1 << 20
_CHUNKS_BEFORE_A_THREAD = 8
_CHUNKS_AHEAD = 4
# A file with such an extension that is not text is damaged, and must not pass for a binary.
_ALWAYS_TEXT = re.compile(
    "xml|ya?ml|toml|ini|conf|cfg|properties|sql|psv|tab|jsonlines|har|geojson|ics|vcf|srt|vtt|rst|tex"
    "|py|jsx?|tsx|java|kt|go|rs|rb|php|c|h|cc|cpp|hpp|cs|swift|sh|tf|css"
)
_ROTATED_LOG = re.compile(r"\.log[-._][-._\d]+(?:\.\w+)?\Z")
_TEXT_LINE = re.compile(rb"^[\t ]*+[^\0-\x08\n\x0e-\x1a]{4,}+\n", re.MULTILINE)


class Content:
    """A file up to the size that it has now, however it grows."""

    def __init__(self, descriptor: int, file: str | Copy, name: str) -> None:
        self._descriptor, self._name = descriptor, name
        self.start, self.size = (0, os.fstat(descriptor).st_size) if isinstance(file, str) else file[1:]
        self._first = os.pread(descriptor, min(self.size, HEAD_BYTES), self.start)
        self.is_compressed = compression_of(self._first) is not None
        self.damage = ""
        """Why `chunks` ended early, if it did."""

    def chunks(self) -> Iterator[bytes]:
        """The bytes, decompressed."""
        if not self.is_compressed:
            yield from self._stored(BLOCK_BYTES)
            return
        is_empty = True
        try:
            for chunk in _ahead(decompressed(self._stored(BLOCK_BYTES // 4), self._name)):
                is_empty = False
                yield chunk
        except Damaged as damage:
            if is_empty:
                raise Unreadable(f"{self._name} {damage}; get a whole copy", "damaged") from None
            self.damage = f"{self._name} {damage}, and only the text before that was read"

    def head(self) -> bytes:
        """The first bytes, less the zeros that a log starts with after it was truncated while in use."""
        if not (self.is_compressed or self._first.startswith(bytes(8))):
            return self._first
        head = b""
        for chunk in self.chunks():
            head += chunk.lstrip(b"\0") if not head and chunk.startswith(bytes(8)) else chunk
            if len(head) >= HEAD_BYTES:
                break
        return head[:HEAD_BYTES] or next(self.chunks(), b"")[:HEAD_BYTES]

    def stored_file(self) -> IO[bytes]:
        return io.BufferedReader(Window(self._descriptor, self.start, self.size))

    def _stored(self, length: int) -> Iterator[bytes]:
        position = 0
        while position < self.size:
            chunk = os.pread(self._descriptor, min(length, self.size - position), self.start + position)
            if not chunk:
                raise Unreadable(f"{self._name} shrank while it was being read; try again")
            position += len(chunk)
            yield chunk


def _ahead(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same chunks. Past the first few, another core makes the next ones while the caller uses each."""
    yield from islice(chunks, _CHUNKS_BEFORE_A_THREAD)
    if not (chunk := next(chunks, b"")):
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1, "rlm-decompress") as thread:
        waiting = deque(thread.submit(next, chunks, b"") for _ in range(_CHUNKS_AHEAD))
        while chunk:
            yield chunk
            waiting.append(thread.submit(next, chunks, b""))
            chunk = waiting.popleft().result()


def identify(head: bytes, name: str, suffix: str, *, named: bool, has_encoding: bool) -> Format:
    """The format of a file that starts with `head`. Raises Unreadable if we cannot get text from it."""
    if is_store_header(head):
        raise store_refused(name)
    format = formats.by_content(head, suffix)
    if format.role == "container" and not (named or formats.may_hold_members(suffix)):
        message = f"{name} is a {format.name} file under another extension; name it outright to read it"
        # Many programs keep their own data in a zip file.
        raise LeftOut(message, "binary") if format.name == "zip" else Unreadable(message, "not unpacked")
    if format.role in ("document", "message", "data", "container"):
        return format
    is_called_text = format.role == "text" and (suffix in format.suffixes or _ALWAYS_TEXT.fullmatch(suffix))
    if (has_encoding and (named or is_called_text)) or is_text(head, zeros_allowed=named):
        return format if format.role == "text" else formats.TEXT
    if format.role == "unsupported":
        message = f"{name} is {format.name}, which cannot be read; convert or unpack it first"
        raise Unreadable(message, "in an unsupported format")
    message = f"{name} is not text, nor in a known format; convert it, or name its encoding with --encoding"
    is_mostly_lines = len(_TEXT_LINE.findall(head)) > max(3, head.count(b"\n") / 2)
    may_be_log = is_mostly_lines and (suffix in ("", "out", "err") or suffix.isdigit())
    if is_called_text or (format.role == "text" and (may_be_log or _ROTATED_LOG.search(name))):
        raise Unreadable(message, "not text")
    raise LeftOut(message, "picture" if format.role == "picture" else "binary")
