"""The sources that inputs gave, and an account of everything else."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from rlm_common.errors import InputError
from rlm_store.sources.formats import DOCUMENT_SUFFIXES, by_suffix
from rlm_store.sources.omissions import Skipped, Unread, Unreadable
from rlm_store.sources.source import Source

_NAMES_SHOWN = 3
MANY_FILES = 8000
"""With fewer, a process to read them costs more than it saves."""


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    """Left out by rule."""
    unread: list[Unread] = field(default_factory=list)
    """Should have been read. A file that was read in part is among `sources` too."""
    repaired: list[Unread] = field(default_factory=list)
    """Read to the end, past stray bytes or zero padding, or in an encoding that had to be guessed."""
    labels: dict[str | Path, str] = field(default_factory=dict)
    """Each input's short name. With several inputs, it stands before the names of the files inside."""

    @classmethod
    def of(cls, entries: Iterable[Source | Skipped | Unread]) -> Self:
        found = cls()
        for entry in entries:
            if isinstance(entry, Source):
                found.sources.append(entry)
            else:
                found.omit(entry)
        return found

    def omit(self, entry: Skipped | Unread) -> None:
        if isinstance(entry, Skipped):
            self.skipped.append(entry)
        else:
            self.unread.append(entry)

    def fail(self, source: Source, error: Unreadable) -> None:
        """Account for a source that gave no text."""
        self.omit(error.entry(source.name))

    def note(self, source: Source) -> None:
        """Account for what is missing from the text that a source gave."""
        self.skipped += source.skipped
        self.unread += source.unread
        self.repaired += source.repaired

    def _to_read(self) -> Iterable[Source]:
        """The sources, for a caller that reads each in turn. Other cores read and convert ahead."""
        documents = [
            source
            for source in self.sources
            if source.suffix in DOCUMENT_SUFFIXES and (source.named or not by_suffix(source.suffix).is_markup)
        ]
        sources: Iterable[Source] = self.sources
        if len(self.sources) >= MANY_FILES:
            from rlm_store.sources.prefetching import prefetched

            sources = prefetched(self.sources)
        if len(documents) > 1:
            from rlm_store.sources.reading_ahead import read_ahead

            sources = read_ahead(sources, documents)
        return sources

    def sift(self, use: Callable[[Source], object], *, reading: bool = False) -> None:
        """Call `use` on each source, and note what it could not read. A named source must give text."""
        kept = []
        for source in self._to_read() if reading else self.sources:
            try:
                use(source)
            except Unreadable as error:
                if source.named:
                    raise
                self.fail(source, error)
            else:
                kept.append(source)
                if source.unread or source.repaired or source.skipped:
                    self.note(source)
        self.sources = kept
        self.unread = list(dict.fromkeys(self.unread))
        if not kept:
            raise self.nothing_in("the inputs")

    def summary(self) -> str:
        """One line that counts what was not read, by reason, or "" if everything was."""
        rules = Counter(entry.reason for entry in self.skipped)
        parts = {
            f"left out {len(self.skipped):,}": [f"{count:,} {rule}" for rule, count in rules.items()],
            f"could not read {len(self.unread):,}": _by_reason(self.unread),
            f"repaired {len(self.repaired):,}": _by_reason(self.repaired),
        }
        return "; ".join(f"{title}: {', '.join(counts)}" for title, counts in parts.items() if counts)

    def nothing_in(self, place: str) -> InputError:
        if not (self.skipped or self.unread):
            return InputError(f"there are no files in {place}; check the path")
        remedy = (
            self.unread[0].message
            if self.unread
            else "check --include and --exclude, or name a file outright"
        )
        return InputError(f"nothing to read in {place}: {self.summary()}; {remedy}")


def _by_reason(entries: list[Unread]) -> list[str]:
    names = defaultdict(list)
    for entry in entries:
        names[entry.reason].append(entry.name)
    return [
        f"{len(group):,} {reason} ({', '.join(group[:_NAMES_SHOWN] + ['…'] * (len(group) > _NAMES_SHOWN))})"
        for reason, group in names.items()
    ]
