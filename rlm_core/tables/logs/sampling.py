"""What a bounded sample shows of some logs, by the rules of the `log` table but without DuckDB."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate

from rlm_core.context import Context, FileInfo
from rlm_core.tables.logs.excerpts import excerpts_of, spread
from rlm_core.tables.logs.kinds import Kind
from rlm_core.tables.logs.patterns import spelled
from rlm_core.tables.logs.records import RecordReader
from rlm_core.tables.logs.settling import settle
from rlm_core.tables.logs.shapes import shape_of
from rlm_core.tables.logs.templates import template_of

_MOST_FILES, _LONGEST_CONTINUATION = 16, 1000


@dataclass
class Seen:
    """The records of one kind."""

    count: int = 0
    times: list[datetime] = field(default_factory=list)


@dataclass
class LogSample:
    """`is_whole` says that every line is counted."""

    is_whole: bool
    is_in_order: bool = True
    first_line: str = ""
    kinds: dict[Kind, Seen] = field(default_factory=dict)
    continuations: Counter[str] = field(default_factory=Counter)
    """The patterns of the unindented lines within records, such as the one that names an exception."""

    @property
    def has_all_times(self) -> bool:
        """Whether the earliest and the latest time of each kind are among those seen."""
        return self.is_whole and self.is_in_order

    @property
    def times(self) -> list[datetime]:
        return [time for seen in self.kinds.values() for time in seen.times]


def sample_logs(context: Context, groups: Sequence[Sequence[FileInfo]]) -> tuple[list[LogSample], list[str]]:
    """A sample for each group of files, and notes on how the times were read."""
    most = max(2, _MOST_FILES // len(groups))
    chosen = [[files[place] for place in spread(len(files) - 1, most)] for files in groups]
    excerpts = dict(excerpts_of(context, [file for files in chosen for file in files]))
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
            times = []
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
                    if time := days[day].time_at(clock):
                        seen.times.append(time)
                        times.append(time)
            sample.is_in_order &= _are_in_order(times)
    return samples, notes


def _are_in_order(times: list[datetime]) -> bool:
    """Threads may write a little out of turn."""
    steps_back = (latest - time for latest, time in zip(accumulate(times, max), times, strict=True))
    return not times or max(steps_back) <= (max(times) - min(times)) / 1000
