"""A table, the parts that it is read from, and what is known of it before it is loaded."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, cast, get_args

from rlm_common.wording import clip
from rlm_core.tables.errors import QueryError
from rlm_core.tables.quoting import sql_name
from rlm_core.tables.readings import Origin, SampledCells, choose_reading
from rlm_core.tables.session import Session

_SAMPLED_PARTS = 5
_SHOWN_VALUES, _SHOWN_CATEGORIES = 3, 8


class Note(NamedTuple):
    """Something about how a table was read that its reader should know."""

    message: str
    loses_rows: bool = False


class Column(NamedTuple):
    name: str
    type: str
    values: Sequence[str] = ()
    why_text: str = ""
    remark: str = ""
    """What would spoil a naive count or join: a key that repeats, or one value in several spellings."""
    cover: Literal["", "only", "only variants of", "all like", "all punctuated like"] = ""
    """Set if `values` are all that there are: exactly, or apart from case and spacing, digits, or words."""
    facts: str = ""
    path: str = ""
    """For a field within a column, how a query reaches it. `[]` stands for each item of a list."""


class Shape(NamedTuple):
    """`exact` says whether the count of rows is. If not, it is an estimate, or None."""

    columns: list[Column]
    rows: int | None
    exact: bool
    notes: list[str]
    cells: Sequence[Sequence[str | None]] = ()
    """All the rows, if they are few."""


class SampledColumn(NamedTuple):
    """`type` is the SQL type that the format gives, or else where the text came from."""

    type: str | Origin
    texts: list[str]


class Sample(NamedTuple):
    columns: dict[str, SampledColumn]
    rows: int | None
    exact: bool
    notes: Sequence[Note] = ()


@dataclass
class Staged:
    """A part, loaded. The columns in `origins` hold text that has yet to be typed."""

    origins: dict[str, Origin] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    is_whole: bool = True
    """Whether it has all its columns."""


class Part(ABC):
    """One table of one file. `label` tells it from the file's others, and `size` is in bytes."""

    def __init__(self, file: str, size: int, label: str = "") -> None:
        self.file, self.size, self.label = file, size, label

    @cached_property
    def sample(self) -> Sample:
        return self.take_sample()

    def column_names(self) -> list[str]:
        return list(self.sample.columns)

    @abstractmethod
    def take_sample(self) -> Sample: ...

    @abstractmethod
    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        """Create the table `target`, with all the columns or at least those `wanted`, in lower case."""

    def stage_alone(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        """The same for a table's only part, which may therefore type its own columns."""
        return self.stage(session, target, wanted)


@dataclass(eq=False)
class Table:
    name: str
    parts: list[Part]
    folder: str | None = None
    """Set if the table is made of a folder's files, or of their sheets."""
    of_sheets: bool = False
    notes: list[Note] = field(default_factory=list)

    @property
    def sql_name(self) -> str:
        return sql_name(self.name)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(part.file for part in self.parts))

    def origin_of(self, part: Part) -> dict[str, str]:
        """The cells in which a table of several parts says where a row came from."""
        cells = {"_file": part.file} | ({"_sheet": part.label} if self.of_sheets else {})
        taken = set(map(str.lower, self.parts[0].column_names()))
        return {"_" * (name in taken) + name: cell for name, cell in cells.items()}

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @cached_property
    def shape(self) -> Shape:
        """What a bounded sample shows. The types that count are found from all the rows, on loading."""
        parts = self.parts[:_SAMPLED_PARTS]
        try:
            samples = [part.sample for part in parts]
        except QueryError as error:
            return Shape([], None, False, [str(error)])
        columns = list(_columns(samples))
        if self.folder is not None:
            origins = list(map(self.origin_of, parts[:_SHOWN_VALUES]))
            columns += [
                Column(name, "VARCHAR", list(dict.fromkeys(each[name] for each in origins)))
                for name in origins[0]
            ]
        notes = [note.message for note in (*self.notes, *(note for each in samples for note in each.notes))]
        if any(sample.rows is None for sample in samples):
            return Shape(columns, None, False, notes)
        rows = sum(sample.rows or 0 for sample in samples)
        if len(parts) < len(self.parts):
            return Shape(columns, rows * self.size // max(1, sum(part.size for part in parts)), False, notes)
        return Shape(columns, rows, all(sample.exact for sample in samples), notes)


def _columns(samples: list[Sample]) -> Iterator[Column]:
    merged: dict[str, tuple[str, SampledColumn]] = {}
    for sample in samples:
        for name, column in sample.columns.items():
            merged.setdefault(name.lower(), (name, SampledColumn(column.type, [])))[1].texts.extend(
                column.texts
            )
    for place, (name, (kind, texts)) in enumerate(merged.values()):
        why_text, counts = "", Counter(texts)
        if kind in get_args(Origin):
            reading, why_text = choose_reading(SampledCells(texts), cast(Origin, kind))
            kind = reading.type if reading else "VARCHAR"
        # A first column of ids is usually the key. Several files of a folder may share ids by right.
        may_be_key = not place and len(samples) == 1 and kind in ("BIGINT", "VARCHAR")
        remark = _spellings(counts) or (_repeats(counts) if may_be_key else "")
        yield Column(name, kind, _some_values(counts, kind, bool(why_text)), why_text, remark)


def _some_values(counts: Counter[str], kind: str, is_irregular: bool) -> list[str]:
    """All of a few categories; one value of each form where that kept a column text; or else the first."""
    if is_irregular:
        shown = _first_of_each(counts, lambda text: re.sub(r"\d+", "0", text))[:_SHOWN_CATEGORIES]
    else:
        shown = _first_of_each(counts, str.casefold)
        are_categories = (
            kind == "VARCHAR" and len(shown) <= _SHOWN_CATEGORIES and counts.total() > 3 * len(shown)
        )
        shown = shown if are_categories else shown[:_SHOWN_VALUES]
    return as_shown(shown)


def as_shown(texts: Iterable[str]) -> list[str]:
    return [unicodedata.normalize("NFC", clip(text, 200)) for text in texts]


def _first_of_each(texts: Iterable[str], likeness: Callable[[str], str]) -> list[str]:
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(likeness(text), text)
    return list(first.values())


def _spellings(counts: Counter[str]) -> str:
    first: dict[str, str] = {}
    for text in counts:
        if (other := first.setdefault(text.casefold().strip(), text)) != text:
            return spellings_remark(other, text)
    return ""


def spellings_remark(one: str, other: str) -> str:
    return f"varies in case or spacing: {clip(one, 40)!r}, {clip(other, 40)!r}"


def _repeats(counts: Counter[str]) -> str:
    repeats = counts.total() - len(counts)
    if not 0 < repeats < len(counts) / 2:
        return ""
    return f"is not unique: {repeats:,} of {counts.total():,} values are repeats"
