"""Lines with their numbers in front, in the style of grep."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter

from rlm_core.context.allowance import Room
from rlm_core.context.context import Context
from rlm_core.context.searching import LineMatch
from rlm_core.context.spans import merged


def numbered(context: Context, path: str, first: int | None, last: int | None, room: Room) -> str:
    """Lines as `12:text`, with `[page 3]` above the first of each page."""
    file, parts, page = context.file(path), [], None
    offset = context.span(path, first, last).start
    for number, line in enumerate(chain.from_iterable(context.lines(path, first, last, room)), first or 1):
        if file.pages:
            if page != (page := file.page_at(offset)):
                parts.append(f"[page {page}]")
            offset += len(line.encode()) + 1
        parts.append(f"{number}:{line}")
    return "\n".join(parts)


def with_neighbours(context: Context, hits: Iterable[LineMatch], around: int, room: Room) -> str:
    """Hits as `path:12:text` and the lines around them as `path-11-text`, with `--` between passages."""
    return "\n--\n".join(_passages(context, hits, around, room))


def _passages(context: Context, hits: Iterable[LineMatch], around: int, room: Room) -> Iterator[str]:
    for path, in_file in groupby(hits, attrgetter("file")):
        matching = {hit.line for hit in in_file}
        for span in merged(range(max(1, line - around), line + around + 1) for line in matching):
            lines = chain.from_iterable(context.lines(path, span.start, span.stop - 1, room))
            parts = []
            for number, line in enumerate(lines, span.start):
                mark = ":" if number in matching else "-"
                parts.append(f"{path + mark if len(context.files) > 1 else ''}{number}{mark}{line}")
            room.take(len(path) * len(parts))
            yield "\n".join(parts)
