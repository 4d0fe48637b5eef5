"""What a bounded sample shows of some logs, by the rules of the `log` table but without DuckDB.

Most lines of a log are alike but for their digits and hex letters, and that is cheap to find. Only the first
and the last of each such set are read as records, so megabytes take no longer than a few hundred lines.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from rlm_core.context import Context, FileInfo
from rlm_core.tables.logs.blocks import lines_of
from rlm_core.tables.logs.dialects import dialects_of
from rlm_core.tables.logs.kinds import Kind
from rlm_core.tables.logs.patterns import spelled
from rlm_core.tables.logs.records import RecordReader
from rlm_core.tables.logs.settling import settle
from rlm_core.tables.logs.shapes import shape_of
from rlm_core.tables.logs.templates import template_of

# The smallest files are covered whole, up to the first size in all. The others share the second.
_WHOLE_BYTES, _SAMPLED_BYTES = 12 << 20, 1 << 20
_MOST_FILES, _PIECES, _MOST_EXAMPLES = 16, 10, 240
_OPENING_LINES, _USUAL_LINE_BYTES, _LONGEST_CONTINUATION = 10, 200, 1000
_IN_IDS = b"0123456789abcdef"
_GRAVE_WORDS = (b"FATAL", b"CRIT", b"SEVERE", b"ERROR", b"fatal", b"error")


@dataclass
class Seen:
    """The records of one kind."""

    count: int = 0
    times: list[datetime] = field(default_factory=list)


@dataclass
class LogSample:
    """`is_whole` says that every line is counted."""

    is_whole: bool
    first_line: str = ""
    kinds: dict[Kind, Seen] = field(default_factory=dict)
    continuations: Counter[str] = field(default_factory=Counter)
    """The patterns of the unindented lines within records, such as the one that names an exception."""

    @property
    def times(self) -> list[datetime]:
        return [time for seen in self.kinds.values() for time in seen.times]


class _Excerpt(NamedTuple):
    """Some lines of a file, in order, and how many lines each stands for."""

    lines: list[bytes]
    weights: list[int]
    is_whole: bool


def sample_logs(context: Context, groups: Sequence[Sequence[FileInfo]]) -> tuple[list[LogSample], list[str]]:
    """A sample for each group of files, and notes on how the times were read."""
    most = max(2, _MOST_FILES // len(groups))
    chosen = [[files[place] for place in _spread(len(files) - 1, most)] for files in groups]
    excerpts = dict(_excerpts(context, [file for files in chosen for file in files]))
    reader = RecordReader()
    batches = {path: list(reader.read(path, [b"\n".join(each.lines)])) for path, each in excerpts.items()}
    notes = settle(reader.files)
    days = {day.id: day for file in reader.files for day in file.days}
    kinds = {id: (level, pattern) for id, level, pattern in reader.kinds.settle()}
    samples = []
    for files, all_files in zip(chosen, groups, strict=True):
        samples.append(sample := LogSample(len(files) == len(all_files)))
        for file in files:
            lines, weights, is_whole = excerpts[file.path]
            sample.is_whole &= is_whole
            heads = {line: rest for batch in batches[file.path] for line, *rest in zip(*batch, strict=True)}
            for number, (line, weight) in enumerate(zip(lines, weights, strict=True), 1):
                if number not in heads and weight and line[:1].strip():
                    message = shape_of(line[:_LONGEST_CONTINUATION]).decode(errors="ignore")
                    sample.continuations[spelled(template_of(message))] += weight
                elif number in heads and (kind := kinds.get(heads[number][2])):
                    day, clock, _ = heads[number]
                    sample.first_line = sample.first_line or line.decode()
                    seen = sample.kinds.setdefault(kind, Seen())
                    seen.count += weight
                    seen.times += filter(None, [days[day].time_at(clock)])
    return samples, notes


def _excerpts(context: Context, files: list[FileInfo]) -> Iterator[tuple[str, _Excerpt]]:
    room, most = _WHOLE_BYTES, _MOST_EXAMPLES // len(files)
    sizes = {}
    for file in sorted(files, key=lambda file: file.bytes):
        room -= file.bytes
        sizes[file.path] = file.bytes if room >= 0 else _SAMPLED_BYTES // len(files)
    for file in files:
        # Where one entry has several lines, those make sense only together.
        if any(rb"\n" in dialect.sign for dialect in dialects_of(context.peek(file.path, 0, 8000))):
            size = most * _USUAL_LINE_BYTES
            lines = lines_of(b"".join(_pieces(context, file, size)))
            yield file.path, _Excerpt(lines, [1] * len(lines), file.bytes <= size)
        else:
            size = sizes[file.path]
            lines, weights, has_all = _examples(b"".join(_pieces(context, file, size)), most)
            yield file.path, _Excerpt(lines, weights, has_all and file.bytes <= size)


def _examples(text: bytes, most: int) -> _Excerpt:
    """The first and the last line of each set of like lines, for about `most` sets."""
    lines = lines_of(text)
    likenesses = text.translate(None, _IN_IDS).split(b"\n")[: len(lines)]
    counts, places = Counter(likenesses), range(len(lines))
    firsts = dict(zip(reversed(likenesses), reversed(places), strict=True))
    lasts = dict(zip(likenesses, places, strict=True))
    kept = [likeness for likeness, _ in counts.most_common()]
    if len(kept) > most:
        grave = (each for each in kept if any(word in lines[firsts[each]] for word in _GRAVE_WORDS))
        kept = [*kept[: most // 2], *kept[-most // 4 :], *islice(grave, most // 4)]
    weights = dict.fromkeys([*places[:_OPENING_LINES], *places[-1:], *map(lasts.__getitem__, kept)], 0)
    weights |= {firsts[likeness]: counts[likeness] for likeness in kept}
    chosen = sorted(weights)
    return _Excerpt([lines[at] for at in chosen], [weights[at] for at in chosen], len(counts) <= most)


def _spread(last: int, count: int) -> list[int]:
    """Up to `count` numbers, evenly from 0 to `last`."""
    return sorted({last * step // (count - 1) for step in range(count)})


def _pieces(context: Context, file: FileInfo, size: int) -> Iterator[bytes]:
    """Whole lines from the start, the end and places between."""
    length = size if file.bytes <= size else size // _PIECES
    for start in _spread(max(file.bytes - length, 0), _PIECES):
        piece = context.peek(file.path, start, length)
        if start:
            piece = piece.partition(b"\n")[2]
        if start + length < file.bytes:
            piece = piece[: piece.rfind(b"\n") + 1] or (
                b"" if start else piece.decode(errors="ignore").encode() + b"\n"
            )
        yield piece
