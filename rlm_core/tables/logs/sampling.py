"""What a bounded sample shows of some logs, by the rules of the `log` table but without DuckDB."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from rlm_core.context import Context, FileInfo
from rlm_core.tables.logs.kinds import Kind
from rlm_core.tables.logs.records import RecordReader, Records
from rlm_core.tables.logs.settling import settle

_MOST_FILES, _MOST_PIECES, _PIECE_BYTES = 4, 10, 2000
# Grave records are rare, and cheap to look for, so they are sought in this many times as much text.
_WIDER = 25
_GRAVE_WORDS = (b"FATAL", b"CRIT", b"SEVERE", b"ERROR", b"fatal", b"error")
_MOST_HITS = 40


class LogSample(NamedTuple):
    is_whole: bool
    times: list[datetime]
    texts: list[bytes]
    kinds: Counter[Kind]
    also_seen: list[Kind]
    """Kinds that only the wider search found."""


def sample_logs(
    context: Context, groups: Sequence[Sequence[FileInfo]], size: int
) -> tuple[list[LogSample], list[str]]:
    """A sample of about `size` bytes for each group of files, and notes on how the times were read."""
    reader = RecordReader()
    read = [_read(reader, context, files, size) for files in groups]
    notes = settle([file for file in reader.files if file.path])
    days = {day.id: day for file in reader.files for day in file.days}
    kinds = {id: (level, pattern) for id, level, pattern in reader.kinds.settle()}
    samples = []
    for is_whole, batches, grave in read:
        records = [record for batch, texts in batches for record in zip(*batch, texts, strict=True)]
        times = [time for _, day, clock, _, _ in records if (time := days[day].time_at(clock))]
        counts = Counter(kinds[kind] for _, _, _, kind, _ in records if kind in kinds)
        others = [
            kind for kind in dict.fromkeys(kinds[id] for id in grave if id in kinds) if kind not in counts
        ]
        samples.append(LogSample(is_whole, times, [record[-1] for record in records], counts, others))
    return samples, notes


def _read(
    reader: RecordReader, context: Context, files: Sequence[FileInfo], size: int
) -> tuple[bool, list[tuple[Records, list[bytes]]], list[int]]:
    """Whether the files were read whole, their records, and the kinds that the wider search found."""
    chosen = [files[place] for place in _spread(len(files) - 1, _MOST_FILES)]
    share = size // len(chosen)
    batches: list[tuple[Records, list[bytes]]] = []
    grave: list[int] = []
    for file in chosen:
        batches += reader.read_with_texts(file.path, _pieces(context, file, share))
        if file.bytes > share and (lines := _grave_lines(context, file, share * _WIDER)):
            grave += [kind for batch in reader.read("", [lines]) for kind in batch.kinds]
    return len(chosen) == len(files) and all(file.bytes <= share for file in files), batches, grave


def _grave_lines(context: Context, file: FileInfo, size: int) -> bytes:
    text = b"".join(_pieces(context, file, size)) + b"\n"
    lines = {}
    for word in _GRAVE_WORDS:
        end = 0
        for _ in range(_MOST_HITS):
            if (found := text.find(word, end)) < 0:
                break
            start, end = text.rfind(b"\n", 0, found) + 1, text.find(b"\n", found)
            lines[start] = text[start:end]
    return b"\n".join(lines.values())


def _spread(last: int, count: int) -> list[int]:
    """Up to `count` numbers, evenly from 0 to `last`."""
    return sorted({last * step // (count - 1) for step in range(count)})


def _pieces(context: Context, file: FileInfo, size: int) -> Iterator[bytes]:
    """Whole lines from the start, the end and places between."""
    count = min(max(size // _PIECE_BYTES, 2), _MOST_PIECES)
    length = size if file.bytes <= size else size // count
    for start in _spread(max(file.bytes - length, 0), count):
        piece = context.peek(file.path, start, length)
        if start:
            piece = piece.partition(b"\n")[2]
        if start + length < file.bytes:
            piece = piece[: piece.rfind(b"\n") + 1] or (
                b"" if start else piece.decode(errors="ignore").encode()
            )
        if piece:
            yield piece
