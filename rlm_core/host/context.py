"""Reading, searching and citing the context."""

import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

from rlm_common.wording import clip, plural
from rlm_core.context import Context, LineMatch, Paths, Room
from rlm_core.context.numbering import numbered, with_neighbours
from rlm_core.context.paragraphs import paragraphs_of
from rlm_core.host.citing import LONGEST_QUOTE
from rlm_core.host.delivery import array_of, note, noted_read, stream_of
from rlm_core.host.host import Host
from rlm_core.host.reading import ReadBytes, ReadHits, ReadLines
from rlm_core.lang import (
    Effect,
    Fault,
    Library,
    LimitFault,
    Shown,
    Stream,
    Trait,
    bytes_left,
    seconds_left,
)
from rlm_core.lang.library.regexes import regex_match
from rlm_core.lang.runtime.meter import paced

CONTEXT = Library()

_MOST_CITATIONS = 10_000
_ESCAPED_MASK = re.compile(r"\\\[(secret:\w{6})\\?\]")

Options = dict[str, Any] | None


@CONTEXT.function("ctx_len() -> int", "size in bytes")
def ctx_len(host: Host) -> int:
    return host.workspace.context.size


@CONTEXT.function("ctx_slice(start: int, end: int) -> string", "a byte range")
def ctx_slice(host: Host, start: int, end: int) -> str:
    with noted_read(host, "PEEK", ReadBytes(start, end), "walk it with ctx_split(bytes)") as context:
        return context.slice(start, end, max_bytes=bytes_left())


@CONTEXT.function(
    "ctx_lines(path?: string|int, from?: int, to?: int) -> array", "streamed; from..to is 1-based"
)
def ctx_lines(
    host: Host, path: str | int | None = None, first: int | None = None, last: int | None = None
) -> Stream | list[str]:
    context = host.workspace.context
    if path is None:
        with noted_read(host, "PEEK", ReadBytes(0, context.size)):
            return stream_of(host, lambda _: context.line_batches())
    if isinstance(path, int):
        if first is None or last is not None:
            raise Fault(
                "ctx_lines(1, 20) gives the first 20 lines, and ctx_lines(path, 1, 20) those of one file"
            )
        if len(context.files) != 1:
            raise Fault(
                f"the context has {plural(len(context.files), 'file')}, each with its own line numbers; "
                f"name one with ctx_lines(path, {path}, {first}) or ctx_read(path, {path}, {first}). "
                "A hit's path is hit.file"
            )
        return ctx_lines(host, context.files[0].path, path, first)
    with noted_read(host, "PEEK", ReadLines(path, first, last)):
        context.file(path)  # so that a wrong path fails here, and not when the stream is read
        collect = stream_of if first is None else array_of
        return collect(host, lambda room: context.lines(path, first, last, room))


@CONTEXT.function("ctx_split(bytes: int) -> array", "pieces of whole lines, at most that size")
def ctx_split(host: Host, size: int) -> Stream:
    if size < 1:
        raise Fault(f"ctx_split takes the size of a piece in bytes, and {size} is not one")
    with noted_read(host, "PEEK", ReadBytes(0, host.workspace.context.size)) as context:
        return stream_of(host, lambda _: ([piece] for piece in context.split(size)))


@CONTEXT.function(
    "ctx_grep(regex: string, opts?: map) -> string",
    'one string of lines, led by path:line: if several files. opts: #{path: "src/*.py", around: 2}',
    Trait.LINES,
)
def ctx_grep(host: Host, pattern: str, options: Options = None) -> str:
    path, around = _options("ctx_grep", options, "path", "around")
    pattern = _unmasked(host, pattern)
    advice = "loop over ctx_find(regex), which streams, or count with ctx_count or sql"
    with noted_read(host, "SEARCH", ReadHits(pattern, path, around), advice) as context:
        search, room = context.search(pattern, path, seconds=seconds_left()), Room(bytes_left())
        if not around:
            return search.grep(room)
        return with_neighbours(context, chain.from_iterable(search.find(sys.maxsize, room)), around, room)


@CONTEXT.function("ctx_count(regex: string, opts?: map) -> int", "how many lines match")
def ctx_count(host: Host, pattern: str, options: Options = None) -> int:
    path, _ = _options("ctx_count", options, "path")
    pattern = _unmasked(host, pattern)
    with host.reading("SEARCH") as workspace:
        return workspace.context.count(pattern, path, seconds=seconds_left())


@CONTEXT.function("ctx_extract(regex: string, opts?: map) -> array", "each match's group, or array of groups")
def ctx_extract(host: Host, pattern: str, options: Options = None) -> Stream | list[Any]:
    path, _ = _options("ctx_extract", options, "path")
    pattern = _unmasked(host, pattern)
    with noted_read(host, "SEARCH", ReadHits(pattern, path)) as context:
        return array_of(
            host, lambda room: context.search(pattern, path, seconds=seconds_left()).extract(room)
        )


@CONTEXT.function(
    "ctx_find(regex: string, limit?: int|map, opts?: map) -> array",
    "hits as #{file, line, page, text, around}",
)
def ctx_find(
    host: Host, pattern: str, limit: int | dict[str, Any] = sys.maxsize, options: Options = None
) -> Stream | list[dict[str, Any]]:
    if isinstance(limit, dict) and options is None:
        return ctx_find(host, pattern, options=limit)
    if isinstance(limit, dict) or limit < 0:
        raise Fault("ctx_find's limit is a number from 0 up, and its options come last")
    path, around = _options("ctx_find", options, "path", "around")
    pattern = _unmasked(host, pattern)

    def hits(room: Room) -> Iterator[list[dict[str, Any]]]:
        for batch in context.search(pattern, path, seconds=seconds_left()).find(limit, room):
            if around:
                yield from ([_hit(hit) | {"around": _near(context, hit, around, room)}] for hit in batch)
            else:
                yield list(map(_hit, batch))

    with noted_read(host, "SEARCH", ReadHits(pattern, path, around, limit)) as context:
        return array_of(host, hits)


@CONTEXT.function(
    "ctx_paragraphs(regex?: string, opts?: map) -> array",
    "like ctx_find, but each hit is a paragraph with its wrapped lines joined",
)
def ctx_paragraphs(host: Host, pattern: str = "", options: Options = None) -> Stream | list[dict[str, Any]]:
    path, _ = _options("ctx_paragraphs", options, "path")
    pattern = _unmasked(host, pattern)

    def hits(room: Room) -> Iterator[list[dict[str, Any]]]:
        for file in files:
            for first, last, page, text in paced(paragraphs_of(workspace.context, file)):
                if regex_match(pattern, text):
                    room.take(len(text), items=5)
                    note(host, ReadLines(file.path, first, last))
                    yield [
                        {"file": file.path, "line": first, "text": text} | ({"page": page} if page else {})
                    ]

    with host.reading("SEARCH") as workspace:
        files = workspace.context.select(path)
        return array_of(host, hits)


@CONTEXT.function("ctx_files(glob?: string) -> array", "as #{path, bytes, lines}")
def ctx_files(host: Host, glob: str | None = None) -> list[dict[str, Any]]:
    with host.reading() as workspace:
        return [
            {"path": file.path, "bytes": file.bytes, "lines": file.lines}
            | ({"pages": file.pages[-1][1]} if file.pages else {})
            for file in workspace.context.select(glob)
        ]


@CONTEXT.function(
    "ctx_left_out() -> array", "files left out or unread, as #{path, reason, unread}", shown=Shown.HIDDEN
)
def ctx_left_out(host: Host) -> list[dict[str, Any]]:
    found = host.workspace.found
    return [
        {"path": file.name, "reason": file.reason, "unread": unread}
        for files, unread in ((found.unread, True), (found.skipped, False))
        for file in files
    ]


@CONTEXT.function("ctx_read(path: string, from?: int, to?: int) -> string", "one file, or some of its lines")
def ctx_read(host: Host, path: str, first: int | None = None, last: int | None = None) -> str:
    with noted_read(host, "PEEK", ReadLines(path, first, last), "loop over ctx_lines(path)") as context:
        return context.read(path, first, last, max_bytes=bytes_left())


@CONTEXT.function(
    "ctx_numbered(path: string, from?: int, to?: int) -> string", "the same, with line numbers", Trait.LINES
)
def ctx_numbered(host: Host, path: str, first: int | None = None, last: int | None = None) -> str:
    advice = 'loop over ctx_find("", #{path: path}), whose hits have their line numbers'
    with noted_read(host, "PEEK", ReadLines(path, first, last), advice) as context:
        return numbered(context, path, first, last, Room(bytes_left()))


@CONTEXT.function(
    "cite(hit_or_quote: map|string, path?: string) -> map",
    "attach checked evidence; gives #{file, line, page}",
    effect=Effect.WRITE,
)
def cite(host: Host, cited: dict[str, Any] | str, path: str | None = None) -> dict[str, Any]:
    if len(host.citations) >= _MOST_CITATIONS:
        raise Fault(f"a script may make {_MOST_CITATIONS:,} citations at most; keep to those that matter")
    with host.reading():
        if isinstance(cited, dict):
            file, line, text = cited.get("file"), cited.get("line"), cited.get("text", cited.get("content"))
            if (
                path is not None
                or type(file) is not str
                or type(line) is not int
                or not isinstance(text, str | None)
            ):
                raise Fault("cite takes a hit, which has `file` and `line`; or a quote, and perhaps its path")
            citation = host.evidence.cite_line(file, line, text, seconds_left())
        elif cited.strip() and len(cited) <= LONGEST_QUOTE:
            try:
                citation = host.evidence.cite_quote(cited, path, seconds_left())
            except TimeoutError:
                raise LimitFault(
                    "the script ran out of time placing this quote; cite(hit) is quicker"
                ) from None
        else:
            raise Fault(
                f"cite takes a quote of 1 to {LONGEST_QUOTE:,} characters; give the sentence that matters"
            )
    host.citations.append(citation)
    return {"file": citation.file, "line": citation.line, "page": citation.page}


def _unmasked(host: Host, pattern: str) -> str:
    """A mask stands for its secret, whether or not the model escaped its brackets."""
    masker = host.calls.masker
    return masker.unmask(_ESCAPED_MASK.sub(r"[\1]", pattern), re.escape) if masker else pattern


def _options(function: str, options: Options, *allowed: str) -> tuple[Paths, int]:
    options = options or {}
    if unknown := options.keys() - allowed:
        raise Fault(f"{function} has no option `{clip(min(unknown), 50)}`; it takes {' and '.join(allowed)}")
    path, around = options.get("path"), options.get("around", 0)
    paths: list[Any] = path if isinstance(path, list) else [path]
    if "path" in options and not all(isinstance(each, str) for each in paths):
        raise Fault('`path` is a path, a glob such as "src/*.py", or an array of them')
    if type(around) is not int or around < 0:
        raise Fault("`around` is how many lines to give on each side of a hit, such as 3")
    return None if path is None else tuple(paths), around


def _hit(hit: LineMatch) -> dict[str, Any]:
    file, line, offset, text, page = hit
    if page is None:
        return {"file": file, "line": line, "offset": offset, "text": text}
    return {"file": file, "line": line, "page": page, "offset": offset, "text": text}


def _near(context: Context, hit: LineMatch, around: int, room: Room) -> str:
    batches = context.lines(hit.file, max(1, hit.line - around), hit.line + around, room)
    return "\n".join(chain.from_iterable(batches))
