"""Compressed streams, known by their first bytes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from sys import version_info
from typing import Any

from rlm_store.sources.omissions import Unreadable

CHUNK_BYTES = 1 << 20
_FIRST_CHUNK_BYTES = 1 << 14
MAX_LAYERS = 3
# Logs shrink 10 to 50 times; a file made to exhaust the disk shrinks 1,000 times or more.
MAX_EXPANSION = 400
FREE_EXPANSION_BYTES = 256 << 20


@dataclass(frozen=True)
class Compression:
    suffixes: tuple[str, ...]
    magic: bytes
    module: str
    start: Callable[[Any], Any]
    """From the module, a decompressor with the interface of `lzma.LZMADecompressor`."""


COMPRESSIONS = (
    Compression(("gz",), rb"\x1f\x8b\x08", "isal.igzip_lib", lambda gz: gz.IgzipDecompressor(gz.DECOMP_GZIP)),
    Compression(("bz2",), rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", "bz2", lambda bz2: bz2.BZ2Decompressor()),
    Compression(("xz", "lzma"), rb"\xfd7zXZ\0|\]\0\0.\0\xff{8}", "lzma", lambda xz: xz.LZMADecompressor()),
    Compression(
        ("zst", "zstd"),
        rb"\(\xb5/\xfd|P\*M\x18",
        "compression.zstd" if version_info >= (3, 14) else "backports.zstd",
        # The largest window is that of `zstd --long=31`.
        lambda zstd: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31}),
    ),
)
_MAGIC = re.compile(b"|".join(b"(%b)" % compression.magic for compression in COMPRESSIONS), re.DOTALL)


class Damaged(Exception):
    """A stream ends early or is corrupt. What it gave before this is all that it holds."""


class Bomb(Unreadable):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} expands over {MAX_EXPANSION} times, as a decompression bomb does; "
            "if you trust it, unpack it first",
            "expanding too far",
        )


class Allowance:
    """What may still come out of one input, through all the containers and messages inside it."""

    def __init__(self, name: str, packed_bytes: int) -> None:
        self._name, self._left = name, allowance(packed_bytes)

    def check(self, size: int) -> None:
        if size > self._left:
            raise Bomb(self._name)

    def take(self, size: int) -> None:
        self.check(size)
        self._left -= size


def compression_of(head: bytes) -> Compression | None:
    found = _MAGIC.match(head)
    return COMPRESSIONS[found.lastindex - 1] if found and found.lastindex else None


def allowance(packed_bytes: int) -> int:
    """How many bytes may come out of so many."""
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes)


def decompressed(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """The bytes inside every layer of compression, if there is any."""
    packed = unpacked = 0

    def counted() -> Iterator[bytes]:
        nonlocal packed
        for chunk in chunks:
            packed += len(chunk)
            yield chunk

    stream = counted()
    for _ in range(MAX_LAYERS + 1):
        first = next(stream, b"")
        stream = chain([first], stream)
        if not (compression := compression_of(first)):
            break
        stream = _one_layer(stream, compression)
    else:
        raise Unreadable(
            f"{name} is compressed over {MAX_LAYERS} times; unpack it first", "nested too deeply"
        )
    for chunk in stream:
        unpacked += len(chunk)
        if unpacked > allowance(packed):
            raise Bomb(name)
        yield chunk


def _one_layer(chunks: Iterator[bytes], compression: Compression) -> Iterator[bytes]:
    """The libraries' file classes are slower, and some pass over a damaged second stream in silence."""
    module, decompressor = import_module(compression.module), None
    # The first chunk is small, as a caller may want no more, and a damaged chunk is lost whole.
    size = _FIRST_CHUNK_BYTES
    for data in chunks:
        # Streams may follow one another, with zeros between or after them.
        while decompressor or (data := data.lstrip(b"\0")):
            decompressor = decompressor or compression.start(module)
            try:
                chunk, data = decompressor.decompress(data, size), b""
            except Exception as error:  # each library has errors of its own
                raise Damaged("is damaged") from error
            if chunk:
                yield chunk
                size = min(size * 2, CHUNK_BYTES)
            if decompressor.eof:
                data, decompressor = decompressor.unused_data, None
            elif decompressor.needs_input and not chunk:
                break
    if decompressor:
        raise Damaged("is cut short")
