"""Describes logs: their span, a line as it stands, and their commonest and gravest patterns."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rlm_core.context import Context
from rlm_core.loop.overview.groups import Group, short
from rlm_core.loop.overview.texts import cut

if TYPE_CHECKING:
    from rlm_core.tables.logs.sampling import LogSample

_SAMPLE_BYTES = 40_000
_SMALL_BYTES = 1000
_GRAVE = ("FATAL", "CRITICAL", "ERROR", "WARN")


def describe_logs(context: Context, groups: list[Group]) -> Iterator[Iterator[str]]:
    if not groups:
        return
    from rlm_core.tables.logs.sampling import sample_logs

    samples, notes = sample_logs(context, [group.files for group in groups], _SAMPLE_BYTES // len(groups))
    yield iter(["Table log (file, line, time, level, pattern, text) has a row for each record of a log."])
    for group, sample in zip(groups, samples, strict=True):
        yield _describe(context, group, sample)
    label = "Note" if all(sample.is_whole for sample in samples) else "Note on the sample"
    for note in notes[:3]:
        yield iter([f"{label}: {cut(note, 300)}"])


def _describe(context: Context, group: Group, sample: "LogSample") -> Iterator[str]:
    title = f"Log {group.title if len(context.files) > 1 else short(group.files[0].path)}"
    if sample.times:
        first, last = (f"{time:%Y-%m-%d %H:%M:%S}" for time in (min(sample.times), max(sample.times)))
        title += f"; {'' if sample.is_whole else 'in a sample, '}{first} to {last} UTC"
    yield title
    if context.shown_whole or not sample.texts:
        return
    yield f"{title}\n  First: {_line(sample.texts[0], 100)}"
    if sample.is_whole and group.size <= _SMALL_BYTES:
        yield "\n  ".join([f"{title}, in full:", *(text.decode() for text in sample.texts)])
        return
    for most in (1, 2, 3, 5, 7, 10):
        lines = [title, f"  First: {_line(sample.texts[0], 80 + 20 * most)}"]
        lines += [f"  Last: {_line(sample.texts[-1], 80 + 20 * most)}"] * (most > 5)
        yield "\n".join([*lines, *_patterns(sample, most)])


def _patterns(sample: "LogSample", most: int) -> Iterator[str]:
    levels: Counter[str] = Counter()
    for (level, _), count in sample.kinds.items():
        levels[level or "no level"] += count
    tally = ", ".join(f"{level} {count:,}" for level, count in levels.most_common())
    scope = "all" if sample.is_whole else "a sample of"
    yield f"  Commonest and gravest patterns in {scope} {levels.total():,} ({tally}):"
    kinds = [*(kind for kind, _ in sample.kinds.most_common()), *sample.also_seen]
    grave = sorted((kind for kind in kinds if kind[0] in _GRAVE), key=lambda kind: _GRAVE.index(kind[0]))
    for kind in sorted({*kinds[:most], *grave[:most]}, key=kinds.index):
        seen = f"{sample.kinds[kind]:,}×" if kind in sample.kinds else "elsewhere:"
        yield "  " + " ".join(filter(None, [seen, kind[0], cut(kind[1], 60 + 10 * most)]))


def _line(record: bytes, length: int) -> str:
    return cut(record.partition(b"\n")[0].decode(), length)
