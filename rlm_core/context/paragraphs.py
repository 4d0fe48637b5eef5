"""A file's paragraphs, with their wrapped lines joined, so that a phrase can be found wherever it breaks."""

from collections.abc import Iterator
from typing import NamedTuple

from rlm_core.context.context import Context
from rlm_core.context.layout import FileInfo

# Text with no blank lines, such as a log, is cut at the first line end past this.
LONGEST_BYTES = 8000


class Paragraph(NamedTuple):
    """`first` and `last` are lines of the file, and `page` is that of the first."""

    first: int
    last: int
    page: int | None
    text: str


def paragraphs_of(context: Context, file: FileInfo) -> Iterator[Paragraph]:
    lines: list[str] = []
    start = offset = file.offset
    number = 0

    def paragraph(last: int) -> Paragraph:
        return Paragraph(last - len(lines) + 1, last, file.page_at(start), " ".join(lines))

    for batch in context.line_batches(file.path):
        for line in batch:
            text = line.strip()
            if lines and (not text or offset - start > LONGEST_BYTES):
                yield paragraph(number)
                lines.clear()
            if text:
                start = start if lines else offset
                lines.append(text)
            number, offset = number + 1, offset + len(line.encode()) + 1
    if lines:
        yield paragraph(number)
