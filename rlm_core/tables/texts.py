"""One file's text, as the readers of tables take it."""

from collections.abc import Iterator

from rlm_core.context import Context, FileInfo

HEAD_BYTES = 64 << 10


class Text:
    def __init__(self, context: Context, file: FileInfo) -> None:
        self._context = context
        self.path, self.size, self.lines = file.path, file.bytes, file.lines
        self.fits_head = self.size <= HEAD_BYTES

    def blocks(self) -> Iterator[bytes]:
        return self._context.text_blocks(self.path)

    def first_block(self) -> bytes:
        return next(self.blocks(), b"")

    def head(self) -> str:
        """Whole lines from the start, unless the first two are very long."""
        for length in (HEAD_BYTES, 16 * HEAD_BYTES):
            start = self._context.peek(self.path, 0, length)
            if self.size > length and start.count(b"\n") >= 2:
                return start[: start.rfind(b"\n") + 1].decode()
            if self.size <= length:
                break
        return start.decode(errors="ignore")

    def whole(self) -> str:
        return b"".join(self.blocks()).decode()


class Excerpt(Text):
    """A file whose text stands within another's."""

    def __init__(self, path: str, text: str) -> None:
        self._text = text
        self.path, self.size, self.lines = path, len(text.encode()), text.count("\n")
        self.fits_head = self.size <= HEAD_BYTES

    def blocks(self) -> Iterator[bytes]:
        yield self._text.encode()

    def head(self) -> str:
        return self._text[: self._text.find("\n", HEAD_BYTES) + 1 or None]
