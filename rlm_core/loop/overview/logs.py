"""Describes logs: their span, a line as it stands, and their commonest, gravest and rarest patterns."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from rlm_core.context import Context
from rlm_core.lang.errors import shorten
from rlm_core.loop.overview.forms import describe_forms
from rlm_core.loop.overview.groups import Group, short

if TYPE_CHECKING:
    from rlm_core.tables.logs.kinds import Kind
    from rlm_core.tables.logs.sampling import LogSample, Seen

_GRAVE = ("FATAL", "CRITICAL", "ERROR", "WARN")
_MOST_EVENTS = 5
_FILES_OF_A_REPOSITORY = 200


def describe_logs(context: Context, groups: list[Group]) -> Iterator[Iterator[str]]:
    if not groups:
        return
    from rlm_core.tables.logs.sampling import sample_logs

    samples, notes = sample_logs(context, [group.files for group in groups])
    for group, sample in zip(groups, samples, strict=True):
        yield _describe(context, group, sample)
    label = "Note" if all(sample.is_whole for sample in samples) else "Note on the sample"
    for note in notes[:3]:
        yield iter([f"{label}: {shorten(note, 300)}"])


def _describe(context: Context, group: Group, sample: "LogSample") -> Iterator[str]:
    title = f"Log {group.title if len(context.files) > 1 else short(group.files[0].path)}"
    if sample.times:
        title += f"; {'' if sample.has_all_times else 'in a sample, '}{_span(sample.times)} UTC"
    yield title
    if context.shown_whole or not sample.kinds:
        return
    first = sample.first_line
    yield f"{title}\n  First: {shorten(first, 100)}"
    if lines := group.in_full(context):
        yield "\n  ".join([f"{title}, in full:", *lines])
        return
    # The logs of a repository are mostly test data.
    is_aside = len(context.files) > _FILES_OF_A_REPOSITORY and group.size < context.size // 10
    for most in (1, 2, 3, 5, 7, 10):
        names = group.names * (most > 1)
        if most == 3 and not is_aside and (forms := describe_forms(context, group)):
            yield "\n  ".join([title, *names, *forms, *_events(sample, "".join(forms))])
            return
        yield "\n  ".join(
            [title, *names, f"First: {shorten(first, 100 + 20 * most)}", *_patterns(sample, most)]
        )


def _events(sample: "LogSample", forms: str) -> Iterator[str]:
    """What the forms of the lines do not show: how levels were read, and when something happened."""
    if any(level and level not in forms for level, _ in sample.kinds):
        yield f"Levels{' in a sample' * (not sample.is_whole)}: {_tally(_levels(sample))}"
    brief = [
        kind
        for kind, seen in sample.kinds.items()
        if (seen.count == 1 and sample.is_whole) or (seen.count and _burst(seen, sample))
    ]
    brief.sort(key=lambda kind: kind[0] not in _GRAVE)
    yield from ["Short-lived patterns, counted roughly:"] * bool(brief)
    yield from (_pattern(sample, kind, 100) for kind in brief[:_MOST_EVENTS])


def _patterns(sample: "LogSample", most: int) -> Iterator[str]:
    counted = (kind for kind, seen in sample.kinds.items() if seen.count)
    kinds = sorted(counted, key=lambda kind: -sample.kinds[kind].count)
    grave = sorted((kind for kind in kinds if kind[0] in _GRAVE), key=lambda kind: _GRAVE.index(kind[0]))
    shown = {*kinds[:most], *grave[:most], *kinds[::-1][: most // 2]}
    yield _heading(sample, len(shown))
    length = 80 + 10 * most
    yield from (_pattern(sample, kind, length) for kind in kinds if kind in shown)
    for pattern, count in sample.continuations.most_common(most // 2):
        if count > 1:
            yield f"{count:,}× in a record's later lines: {shorten(pattern, length)}"


def _pattern(sample: "LogSample", kind: "Kind", length: int) -> str:
    seen, (level, pattern) = sample.kinds[kind], kind
    return " ".join(filter(None, [f"{seen.count:,}×", level, shorten(pattern, length), _burst(seen, sample)]))


def _heading(sample: "LogSample", shown: int) -> str:
    if sample.is_whole and shown == len(sample.kinds):
        return "All its patterns, counted roughly:"
    tally = _tally(levels := _levels(sample))
    if sample.is_whole:
        return f"{shown} of its {len(sample.kinds)} patterns, counted roughly ({tally}):"
    return f"Some patterns, from a sample that stands for {levels.total():,} records ({tally}):"


def _levels(sample: "LogSample") -> Counter[str]:
    levels: Counter[str] = Counter()
    for (level, _), seen in sample.kinds.items():
        levels[level or "no level"] += seen.count
    return levels


def _tally(levels: Counter[str]) -> str:
    return ", ".join(f"{level} {count:,}" for level, count in levels.most_common() if count)


def _burst(seen: "Seen", sample: "LogSample") -> str:
    """When a kind occurred, if that was in under half of the log's span."""
    if not (sample.has_all_times and seen.times):
        return ""
    own, whole = (max(times) - min(times) for times in (seen.times, sample.times))
    return f"({_span(seen.times)})" if 2 * own < whole else ""


def _span(times: list[datetime]) -> str:
    first, last = min(times), max(times)
    day = f"{last:%Y-%m-%d} " * (last.date() != first.date())
    return f"{first:%Y-%m-%d %H:%M:%S}" + f" to {day}{last:%H:%M:%S}" * (last != first)
