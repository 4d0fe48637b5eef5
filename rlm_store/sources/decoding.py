"""From the bytes of a text file, as it is found, to clean text."""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain

from rlm_common.wording import plural
from rlm_store.sources import encoding as encodings
from rlm_store.sources.encoding import WESTERN, is_mostly_utf8, is_utf8
from rlm_store.sources.omissions import Unreadable
from rlm_store.sources.text import Piece, as_piece, whole_lines, without_boms, without_escapes

_NUL, _LF, _ESC = 0, 10, 27
_REPLACEMENT = "\ufffd".encode()
_ZEROS = re.compile(rb"\0+")
_ZEROS_BETWEEN_LINES = re.compile(rb"(?<![^\n])\0+|(?<!\0)\0++(?![^\r\n])")
_NARROW_LINE_END = re.compile(rb"[ -~]{4}(?:\r\n|\n\Z)")


class Decoder:
    """Reads one file: as UTF-8 for as long as that holds, unless an encoding is named or the file is UTF-16.

    `chunks` gives the file's bytes from the start, each time that it is called.
    """

    def __init__(self, chunks: Callable[[], Iterator[bytes]], name: str, encoding: str | None) -> None:
        self._chunks, self._name = chunks, name
        self._named = encoding and codecs.lookup(encoding).name.removesuffix("-sig")
        self._transcoding = self._named if self._named != "utf-8" else None
        self._guess: encodings.Guess | None = None
        self._is_in_place = True
        self._has_zeros = self._has_utf8 = False
        self._lost = 0

    def pieces(self, position: int | None) -> Iterator[Piece]:
        """`position` is where the bytes start in their file, if they stand there as they are."""
        for index, raw in enumerate(self._lines()):
            lines = raw.removeprefix(codecs.BOM_UTF8) if index == 0 else raw
            text = self._cleaned(lines)
            if position is not None and self._is_in_place:
                position += len(raw)
                yield as_piece(text, position - len(text) if text is lines else None)
            else:
                yield as_piece(text)

    def repairs(self) -> list[tuple[str, str]]:
        """What the user should know of the text that was given, each as a few words and as a sentence."""
        name, repairs = self._name, []
        if self._has_zeros:
            message = f"{name} has zero bytes, as a crash leaves; any text that stood there is lost"
            repairs.append(("with zero bytes", message))
        if self._lost:
            message = f"{name} has {plural(self._lost, 'damaged character')}, read as \ufffd"
            repairs.append(("with stray bytes", f"{message}; if it is not UTF-8, give --encoding"))
        if self._guess and self._guess.encoding != "utf-8" and (self._has_utf8 or not self._guess.is_sure):
            message = f"{name} has lines that are not UTF-8, read as {self._guess.encoding}, a guess"
            repairs.append(("in a guessed encoding", f"{message}; if letters look wrong, give --encoding"))
        return repairs

    def _lines(self) -> Iterator[bytes]:
        chunks = self._narrow_chunks()
        first = next(chunks, b"")
        chunks = chain([first], chunks)
        if _LF not in first and not any(_LF in chunk for chunk in self._narrow_chunks()):
            self._is_in_place = False
            chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
        return whole_lines(chunks, self._name)

    def _narrow_chunks(self) -> Iterator[bytes]:
        """The bytes in an encoding in which an LF is one byte, with long runs of zeros cut short."""
        chunks = self._chunks()
        first = next(chunks, b"")
        chunks = chain([first], chunks)
        if not self._named:
            self._transcoding = encodings.wide_encoding(first)
        if self._transcoding:
            self._is_in_place = False
            chunks = self._transcoded(chunks, self._transcoding)
        for chunk in chunks:
            if chunk.startswith(b"\0\0") and chunk == bytes(len(chunk)):
                self._is_in_place, chunk = False, b"\0"
            yield chunk

    def _transcoded(self, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        # In UTF-16 a damaged byte costs one character. In other encodings it shows a wrong choice.
        decoder = codecs.getincrementaldecoder(encoding)(
            "replace" if encoding.startswith("utf") else "strict"
        )
        try:
            for chunk in chain(filter(None, chunks), [b""]):
                if not self._named and _NARROW_LINE_END.search(chunk):
                    raise self._mixed(encoding)
                yield decoder.decode(chunk, final=not chunk).encode(errors="replace")
        except UnicodeError as error:
            message = f"{self._name} is not {encoding} text ({error}); name its encoding with --encoding"
            raise Unreadable(message, "in an unknown encoding") from None

    def _cleaned(self, lines: bytes) -> bytes:
        if _NUL in lines:
            if not self._named and encodings.WIDE_LINE_END.search(lines):
                raise self._mixed("utf-16")
            self._has_zeros = True
        if not lines.isascii():
            lines = self._in_utf8(without_boms(lines))
        if _NUL in lines:
            lines = _ZEROS.sub(_REPLACEMENT, _ZEROS_BETWEEN_LINES.sub(b"", lines))
        return without_escapes(lines) if _ESC in lines else lines

    def _in_utf8(self, lines: bytes) -> bytes:
        if is_utf8(lines) and not self._is_foreign():
            self._has_utf8 = True
            self._lost += lines.count(_REPLACEMENT) if self._transcoding else 0
            return lines
        if not self._named:
            self._guess = self._guess or encodings.guess_encoding(self._lines(), self._name)
        encoding = self._guess.encoding if self._guess else "utf-8"
        if self._is_foreign():
            self._refuse_utf8(lines, encoding)
        elif encoding == WESTERN and not lines.decode(errors="ignore").isascii():
            # Several programs write to one log, and each line is in the encoding of its own.
            return b"\n".join(map(self._line_in_utf8, lines.split(b"\n")))
        return self._decoded(lines, encoding)

    def _line_in_utf8(self, line: bytes) -> bytes:
        if line.isascii():
            return line
        encoding = "utf-8" if is_mostly_utf8(line) else WESTERN
        self._has_utf8 |= encoding == "utf-8"
        return self._decoded(line, encoding)

    def _decoded(self, lines: bytes, encoding: str) -> bytes:
        text = lines.decode(encoding, "replace")
        self._lost += text.count("\ufffd") - lines.count(_REPLACEMENT)
        return text.encode()

    def _is_foreign(self) -> bool:
        return self._guess is not None and self._guess.encoding not in ("utf-8", WESTERN)

    def _refuse_utf8(self, lines: bytes, encoding: str) -> None:
        """In these encodings a short line may be valid UTF-8 by chance, so a mixture cannot be read."""
        accented = [line for line in lines.split(b"\n") if not line.isascii()]
        excess = [len(line) - len(line.decode()) for line in accented if is_utf8(line)]
        if self._has_utf8 or len(excess) * 10 > len(accented) or max(excess, default=0) >= 8:
            raise self._mixed(encoding)

    def _mixed(self, encoding: str) -> Unreadable:
        return Unreadable(
            f"{self._name} mixes {encoding} with another encoding; split it where they meet, "
            "or choose the one to read with --encoding",
            "in mixed encodings",
        )
