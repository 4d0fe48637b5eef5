"""Reading and searching the context."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rlm_common.wording import clip
from rlm_core.host.host import Host
from rlm_core.lang import Effect, Fault, Library, Stream, bytes_left, seconds_left

CONTEXT = Library()

_LONGEST_QUOTE = 2000
_MOST_CITATIONS = 1000


@CONTEXT.function("ctx_len() -> int", "size in bytes")
def ctx_len(host: Host) -> int:
    return host.workspace.context.size


@CONTEXT.function("ctx_slice(start: int, end: int) -> string", "a byte range")
def ctx_slice(host: Host, start: int, end: int) -> str:
    with host.reading("PEEK") as workspace:
        return workspace.context.slice(start, end, max_bytes=bytes_left())


@CONTEXT.function("ctx_lines(from?: int, to?: int) -> array", "all lines, streamed; or from..to, 1-based")
def ctx_lines(host: Host, first: int | None = None, last: int | None = None) -> Stream | list[str]:
    with host.reading("PEEK") as workspace:
        if first is None:
            return _stream(host, workspace.context.line_batches)
        if last is None:
            raise Fault("ctx_lines takes no arguments, or two: ctx_lines(1, 20) gives the first 20 lines")
        return workspace.context.lines(first, last, max_bytes=bytes_left())


@CONTEXT.function("ctx_split(bytes: int) -> array", "pieces of at most that size, ending at line ends")
def ctx_split(host: Host, size: int) -> Stream:
    if size < 1:
        raise Fault(f"ctx_split takes the size of a piece in bytes, and {size} is not one")
    with host.reading("PEEK") as workspace:
        return _stream(host, lambda: ([piece] for piece in workspace.context.split(size)))


@CONTEXT.function(
    "ctx_grep(regex: string) -> string",
    'matching lines joined by "\\n", led by path:line: if there are several files',
)
def ctx_grep(host: Host, pattern: str) -> str:
    with host.reading("SEARCH") as workspace:
        return workspace.context.grep(pattern, seconds=seconds_left(), max_bytes=bytes_left())


@CONTEXT.function("ctx_count(regex: string) -> int", "how many lines match")
def ctx_count(host: Host, pattern: str) -> int:
    with host.reading("SEARCH") as workspace:
        return workspace.context.count(pattern, seconds=seconds_left())


@CONTEXT.function(
    "ctx_extract(regex: string) -> array", "group 1 of every match; an array of groups if there are several"
)
def ctx_extract(host: Host, pattern: str) -> list[Any]:
    with host.reading("SEARCH") as workspace:
        return workspace.context.extract(pattern, seconds=seconds_left(), max_bytes=bytes_left())


@CONTEXT.function(
    "ctx_find(regex: string, limit?: int) -> array",
    "all hits or the first few, as #{file, line, offset, text}",
)
def ctx_find(host: Host, pattern: str, limit: int = 2**63 - 1) -> list[dict[str, Any]]:
    with host.reading("SEARCH") as workspace:
        hits = workspace.context.find(pattern, limit, seconds=seconds_left(), max_bytes=bytes_left())
        return [hit._asdict() for hit in hits]


@CONTEXT.function("ctx_files() -> array", "every file as #{path, bytes, lines}")
def ctx_files(host: Host) -> list[dict[str, Any]]:
    with host.reading() as workspace:
        return [{"path": f.path, "bytes": f.bytes, "lines": f.lines} for f in workspace.context.files]


@CONTEXT.function("ctx_read(path: string, from?: int, to?: int) -> string", "one file, or some of its lines")
def ctx_read(host: Host, path: str, first: int | None = None, last: int | None = None) -> str:
    with host.reading("PEEK") as workspace:
        return workspace.context.read(path, first, last, max_bytes=bytes_left())


@CONTEXT.function(
    "cite(quote: string)", "attach a quote as evidence; an error if the context lacks it", effect=Effect.WRITE
)
def cite(host: Host, quote: str) -> None:
    if not quote.strip() or len(quote) > _LONGEST_QUOTE:
        raise Fault(
            f"cite takes a quote of 1 to {_LONGEST_QUOTE:,} characters; cite the sentence that matters"
        )
    if len(host.citations) >= _MOST_CITATIONS:
        raise Fault(f"a script may cite {_MOST_CITATIONS:,} quotes at most; cite a few that matter")
    with host.reading():
        citation = host.evidence.cite(quote, seconds_left())
    if citation is None:
        raise Fault(f"cite: {clip(quote, 200)!r} is not in the context; quote its words exactly")
    host.citations.append(citation)


def _stream(host: Host, batches: Callable[[], Iterable[list[Any]]]) -> Stream:
    def read() -> Iterator[list[Any]]:
        with host.reading():
            yield from batches()

    return Stream(read)
