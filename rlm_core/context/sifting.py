"""Finding the lines that may match a pattern, with hyperscan on both cores."""

import io
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

from rlm_core.context.storage import Block, Content
from rlm_core.context.translating import prefilter
from rlm_store.sources import count_newlines

MIN_BYTES = 512 << 10
"""A smaller context is searched sooner than hyperscan is loaded."""
BATCH_BLOCKS = 8
THREADS = 2
# Each hit takes the interpreter's lock, so with more than this in a block, threads hinder each other.
SPARSE_HITS = 100
DENSE_LINES = 8
"""A block is dense if more than one line in this many matches."""

_PADDING = b"\0" * 127 + b"\n"


class Candidates(NamedTuple):
    """Lines of one block. If `exact`, they are known to match."""

    block: Block
    raw: bytes
    ends: Sequence[int]
    """Where each line ends in `raw`, after its LF."""
    exact: bool

    def text(self) -> bytes:
        """The lines, each with its LF."""
        raw, before = self.raw, self.raw.rfind
        if len(self.ends) < self.block.lines:
            raw = b"".join([raw[before(b"\n", 0, end - 1) + 1 : end] for end in self.ends])
        return self.block.cleaned(raw)

    def places(self) -> Iterator[tuple[int, int]]:
        """Each line's number and offset in the context, counting from 0."""
        line, offset, position = self.block.first_line, self.block.offset, 0
        for end in self.ends:
            start = self.raw.rfind(b"\n", 0, end - 1) + 1
            passed = self.block.cleaned(self.raw[position:start])
            line, offset, position = line + count_newlines(passed), offset + len(passed), start
            yield line, offset


def sift(blocks: Sequence[Block], pattern: str, unsifted_when_dense: bool = False) -> Iterator[Candidates]:
    """The candidates of every block, in order.

    A caller that needs only their text, and skips other lines quickly itself, does better to take whole
    blocks where many lines match.
    """
    if sum(block.size for block in blocks) < MIN_BYTES:
        yield from (_every_line(block, _load(block)) for block in blocks)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    # Compiled here, as each thread would otherwise do it for itself.
    sieves = {kind: _compile(pattern, kind) for kind in {block.content for block in blocks}}
    sift_batch = partial(_sift, sieves=sieves, unsifted_when_dense=unsifted_when_dense)
    batches = deque(blocks[start : start + BATCH_BLOCKS] for start in range(1, len(blocks), BATCH_BLOCKS))
    batches.appendleft(blocks[:1])
    ahead: deque[Future[list[Candidates]]] = deque()
    pool = ThreadPoolExecutor(THREADS, "rlm-scan")
    try:
        while batches or ahead:
            hits = sifted = 0
            for candidates in ahead.popleft().result() if ahead else sift_batch(batches.popleft()):
                hits, sifted = hits + len(candidates.ends), sifted + 1
                yield candidates
            while batches and len(ahead) < 2 * THREADS and hits <= SPARSE_HITS * sifted:
                ahead.append(pool.submit(list, sift_batch(batches.popleft())))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class _Sieve(NamedTuple):
    database: Any
    exact: bool


@lru_cache(maxsize=64)
def _compile(pattern: str, content: Content) -> _Sieve | None:
    import hyperscan

    if content == "returns" or not (translated := prefilter(pattern, for_ascii=content == "ascii")):
        return None
    database = hyperscan.Database()
    try:
        database.compile([translated.expression], flags=hyperscan.HS_FLAG_MULTILINE)
    except hyperscan.error:
        return None
    return _Sieve(database, translated.exact)


def _sift(
    blocks: Sequence[Block], sieves: dict[Content, _Sieve | None], unsifted_when_dense: bool
) -> Iterator[Candidates]:
    import hyperscan

    scratches = {kind: hyperscan.Scratch(sieve.database) for kind, sieve in sieves.items() if sieve}
    dense = False
    for block in blocks:
        raw = _load(block)
        if dense and block.content == "ascii":
            yield Candidates(block, raw, range(block.lines), False)
        elif sieve := sieves[block.content]:
            ends = _scan(sieve.database, scratches[block.content], raw)
            yield Candidates(block, raw if ends else b"", ends, sieve.exact)
            dense = unsifted_when_dense and len(ends) * DENSE_LINES > block.lines
        else:
            yield _every_line(block, raw)


def _scan(database: Any, scratch: Any, raw: bytes) -> Sequence[int]:
    ends = array("I")
    database.scan(raw, _note_end, context=ends, scratch=scratch)
    if len(raw) not in ends[-1:]:
        # hyperscan 5.4 can overlook a match at the very end of its input, so look at the last line again.
        last, again = raw[raw.rfind(b"\n", 0, -1) + 1 :], array("I")
        database.scan(last + _PADDING, _note_end, context=again, scratch=scratch)
        if len(last) in again:
            ends.append(len(raw))
    return ends


def _note_end(_id: int, _start: int, end: int, _flags: int, ends: "array[int]") -> None:
    ends.append(end)


def _load(block: Block) -> bytes:
    raw = block.load()
    return raw if raw.endswith(b"\n") else raw + b"\n"


def _every_line(block: Block, raw: bytes) -> Candidates:
    return Candidates(block, raw, array("I", accumulate(map(len, io.BytesIO(raw)))), False)
