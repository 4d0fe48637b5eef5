"""grep, count, extract and find. `regex` has the last word on each line that the sieve lets through."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import chain, compress, islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rlm_core.context.allowance import ITEM_BYTES, Deadline, Room
from rlm_core.context.errors import ContextError
from rlm_core.context.layout import FileInfo, Layout
from rlm_core.context.sifting import Candidates, sift
from rlm_core.context.storage import content_of, cut_at_lines, lines_of
from rlm_core.context.translating import across_lines, captures_around, starts_with_literal, wants_line_end
from rlm_core.lang.runtime.meter import allowances
from rlm_core.lang.runtime.pattern import PatternError, compile_pattern

if TYPE_CHECKING:
    from regex import Pattern

T = TypeVar("T")

QUICK_SECONDS = 0.01
LINES_PER_CHECK = 32
BULK_BYTES = 64 << 10
# With at most this many characters times groups, `findall` cannot build a dangerously large list.
SAFE_CAPTURES = 1 << 20


class LineMatch(NamedTuple):
    """A matching line: its number within its file, and where it starts in the context."""

    file: str
    line: int
    offset: int
    text: str
    page: int | None = None


@contextmanager
def _bounded_backtracking() -> Iterator[None]:
    try:
        yield
    except MemoryError:  # regex's own limit on its stack
        raise ContextError(
            "the regex needs too much memory on a very long line; repeat fewer groups"
        ) from None


class Search:
    """One call's search for one pattern, in some files or, with None, in all."""

    def __init__(
        self, layout: Layout, pattern: str, files: Sequence[FileInfo] | None, seconds: float
    ) -> None:
        self._layout = layout
        self._blocks = layout.blocks if files is None else list(layout.blocks_of(files))
        self._deadline = Deadline(seconds)
        self._pattern = _line_pattern(pattern)

    @_bounded_backtracking()
    def count(self) -> int:
        return sum(
            len(found.ends) if found.exact else sum(self._verdicts(lines_of(found.text())))
            for found in self._candidates()
        )

    @_bounded_backtracking()
    def grep(self, room: Room) -> str:
        parts = []
        for found in self._candidates():
            if len(self._layout.files) > 1:
                text = "".join(f"{hit.file}:{hit.line}:{hit.text}\n" for hit in self._hits(found))
            elif found.exact:
                text = found.text().decode()
            else:
                lines = lines_of(found.text())
                text = "\n".join([*compress(lines, self._verdicts(lines)), ""])
            if text:
                room.take(text.__sizeof__())
                parts.append(text[:-1])
        return "\n".join(parts)

    def find(self, limit: int, room: Room) -> Iterator[list[LineMatch]]:
        """The first `limit` matching lines, in batches."""
        with _bounded_backtracking():
            for found in self._candidates() if limit else ():
                hits = list(islice(self._hits(found), limit))
                room.take(sum(len(hit.text) for hit in hits), items=5 * len(hits))
                yield hits
                if not (limit := limit - len(hits)):
                    return

    def extract(self, room: Room) -> Iterator[list[Any]]:
        """For every match, in batches: itself, its one group, or a list of its groups, with "" if unused."""
        bulk, skips_quickly, overlapping = _for_extracting(self._pattern.pattern)
        groups = self._pattern.groups
        with _bounded_backtracking():
            for found in self._candidates(unsifted_when_dense=skips_quickly):
                text = found.text()
                if bulk and content_of(text) == "ascii":
                    pattern, texts = bulk, [part[:-1].decode() for part in cut_at_lines(text, BULK_BYTES)]
                else:
                    pattern, texts = self._pattern, lines_of(text)
                if overlapping or max(map(len, texts)) * (groups + 1) > SAFE_CAPTURES:
                    for part in texts:
                        values, size = self._slowly(pattern, partial(_one_by_one, part, room))
                        room.take(size)
                        yield values
                    continue
                for batch in self._apply(
                    pattern, "findall", texts, 1 if pattern is bulk else LINES_PER_CHECK
                ):
                    values = list(chain.from_iterable(batch))
                    strings = chain.from_iterable(values) if groups > 1 else values
                    room.take(sum(map(len, strings)), len(values) * (groups + 1 if groups > 1 else 1))
                    yield list(map(list, values)) if groups > 1 else values

    def _candidates(self, unsifted_when_dense: bool = False) -> Iterator[Candidates]:
        for found in sift(self._blocks, self._pattern.pattern, unsifted_when_dense):
            self._deadline.left()
            self._layout.bytes_read += found.block.size
            if found.ends:
                yield found

    def _hits(self, found: Candidates) -> Iterator[LineMatch]:
        lines = lines_of(found.text())
        placed = zip(found.places(), lines, strict=True)
        for (line, offset), text in placed if found.exact else compress(placed, self._verdicts(lines)):
            file = self._layout.file_with_line(line)
            page = file.page_at(offset) if file.pages else None
            yield LineMatch(file.path, line - file.first_line + 1, offset, text, page)

    def _verdicts(self, lines: list[str]) -> Iterator[bool]:
        return map(bool, chain.from_iterable(self._apply(self._pattern, "search", lines, LINES_PER_CHECK)))

    def _apply(self, pattern: "Pattern[str]", name: str, texts: list[str], step: int) -> Iterator[list[Any]]:
        """The pattern's method of that name on each text, in batches of `step`.

        Giving up the interpreter's lock for every line would starve this thread among busy ones, and keeping
        it through a catastrophic pattern would starve all others. So it is given up only for slow lines.
        """
        method = getattr(pattern, name)
        for start in range(0, len(texts), step):
            batch = texts[start : start + step]
            self._deadline.left()
            try:
                results = [method(text, concurrent=False, timeout=QUICK_SECONDS) for text in batch]
            except TimeoutError:
                results = [self._slowly(pattern, partial(_call, name, text)) for text in batch]
            yield results

    def _slowly(self, pattern: "Pattern[str]", work: "Callable[[Pattern[str], float], T]") -> T:
        """Try `work` with more and more time, for as long as the script's memory would last."""
        for seconds in allowances():
            seconds = min(seconds, self._deadline.left())
            with suppress(TimeoutError):
                # A compiled pattern keeps the memory of its last search, so each try has its own.
                return work(compile_pattern.__wrapped__(pattern.pattern), seconds)
        raise TimeoutError


def _call(name: str, text: str, pattern: "Pattern[str]", seconds: float) -> Any:
    return getattr(pattern, name)(text, concurrent=True, timeout=seconds)


def _one_by_one(text: str, room: Room, pattern: "Pattern[str]", seconds: float) -> tuple[list[Any], int]:
    """What `findall` gives and the memory that it takes, which is checked after each match."""
    wanted, found, size = range(1, pattern.groups + 1) or [0], [], 0
    for match in pattern.finditer(text, timeout=seconds):
        size += (
            sum(match.end(group) - match.start(group) for group in wanted) + (len(wanted) + 1) * ITEM_BYTES
        )
        room.check(size)
        values = [match[group] or "" for group in wanted]
        found.append(values if pattern.groups > 1 else values[0])
    return found, size


@lru_cache(maxsize=64)
def _line_pattern(text: str) -> "Pattern[str]":
    pattern = compile_pattern(text)
    if wants_line_end(text):
        raise ContextError(
            "this regex holds \\n, but it is matched against one line at a time. Use $ for a line's end, "
            "#{around: 1} on ctx_grep or ctx_find for the lines nearby, or regex_find_all on ctx_read(path)"
        )
    return pattern


@lru_cache(maxsize=64)
def _for_extracting(pattern: str) -> "tuple[Pattern[str] | None, bool, bool]":
    bulk = None
    with suppress(PatternError):  # the rewritten pattern is longer, and may pass the limit
        if rewritten := across_lines(pattern):
            bulk = compile_pattern(rewritten)
    return bulk, bulk is not None and starts_with_literal(pattern), captures_around(pattern)
