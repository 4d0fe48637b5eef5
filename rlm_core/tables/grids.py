"""Tables of untyped cells under a header: CSV, a workbook's sheets and the tables of documents."""

import re
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest

from rlm_core.lang import Fault
from rlm_core.lang.library.csv_header import (
    LONG,
    Header,
    Oddities,
    body_rows,
    excerpt,
    find_header,
    unique_names,
    widened,
)
from rlm_core.lang.library.csv_rows import (
    SAMPLE_ROWS,
    Row,
    Rows,
    pipe_rows,
)
from rlm_core.tables.errors import QueryError
from rlm_core.tables.quoting import column_name, quoted
from rlm_core.tables.readings import Origin, equal_as_numbers, has_decimal_commas
from rlm_core.tables.session import Session, as_csv, read_csv
from rlm_core.tables.table import Note, Part, Sample, SampledColumn, Staged, Table
from rlm_core.tables.totals import ROWS_OUTWEIGHED, find_totals, is_labelled, marking_last, may_be_total

MAX_COLUMNS = 5000
SAMPLED_ROWS = 200


class GridPart(Part):
    separator = ", "

    @cached_property
    def origin(self) -> Origin:
        """Beside semicolons or a column with decimal commas, `1.200` need not be 1.2."""
        columns = self._columns(self.first_rows()[0]).values()
        return "continental" if self.separator == ";" or any(map(has_decimal_commas, columns)) else "cells"

    @cached_property
    def origins(self) -> dict[str, Origin]:
        return dict.fromkeys(self.column_names(), self.origin)

    @cached_property
    def header(self) -> Header:
        return self.find_header()

    @abstractmethod
    def find_header(self) -> Header: ...

    @abstractmethod
    def rows(self) -> Rows: ...

    @abstractmethod
    def first_rows(self) -> tuple[list[tuple[int, Row]], int]:
        """Some rows from the start, and the number of lines in all; 0 if those are all the rows."""

    def column_names(self) -> list[str]:
        return unique_names([column_name(name) for name in self.header.names])

    def take_sample(self) -> Sample:
        first, lines = self.first_rows()
        notes: list[Note] = []
        rows = list(self._body(lambda: iter(first), notes, is_whole=not lines))
        columns = {
            name: SampledColumn(self.origins[name], [row[at] for row in rows if row[at]])
            for at, name in enumerate(self.column_names()[:MAX_COLUMNS])
        }
        if not lines or not rows:
            return Sample(columns, None if lines else len(rows), not lines, notes)
        above = self.header.start - (not self.header.cells)
        return Sample(columns, len(rows) * (lines - above) // (first[-1][0] - above), False, notes)

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        try:
            if self.header.spare:
                self.header = widened(self.header, self.rows())
                vars(self).pop("sample", None)
                vars(self).pop("origins", None)
            staged = self._staged()
            path = session.stage(as_csv(self._body(self.rows, staged.notes, is_whole=True)))
        except Fault as error:
            raise QueryError(f"{self.file}: {error}") from None
        if not self.header.names:
            raise QueryError(f"{self.file} is empty")
        _create(session, target, path, self.column_names())
        return staged

    @staticmethod
    def stage_together(session: Session, target: str, parts: "Sequence[GridPart]", table: Table) -> Staged:
        """Stage parts with the same columns, none of them spare, as one. Each row names its origin."""
        staged = parts[0]._staged()
        staged.origins |= {
            name: kind for part in parts for name, kind in part.origins.items() if kind == "strings"
        }

        def rows() -> Iterator[Row]:
            for part in parts:
                origin = list(table.origin_of(part).values())
                try:
                    yield from (row + origin for row in part._body(part.rows, staged.notes, is_whole=True))
                except Fault as error:
                    raise QueryError(f"{part.file}: {error}") from None

        names = [*parts[0].column_names(), *table.origin_of(parts[0])]
        _create(session, target, session.stage(as_csv(rows())), names)
        return staged

    def _staged(self) -> Staged:
        if len(self.header.names) > MAX_COLUMNS:
            raise QueryError(f"{self.file} has over {MAX_COLUMNS:,} columns; read its lines instead")
        return Staged(dict(self.origins))

    def _columns(self, rows: Iterable[tuple[int, Row]]) -> dict[str, Row]:
        """The filled cells of each column."""
        columns = zip_longest(
            *(row for line, row in rows if line > self.header.start - (not self.header.cells))
        )
        return {
            name: list(filter(None, cells)) for name, cells in zip(self.column_names(), columns, strict=False)
        }

    def _doubts(self) -> Iterator[str]:
        if not self.header.cells:
            yield "the first row looks like data, so the columns are numbered"
        for name, cells in self._columns(self.first_rows()[0]).items():
            if self.origins[name] == "cells" and (pair := equal_as_numbers(cells)):
                yield f"{' and '.join(pair)} in {name} are one number; for codes, read the file's lines"

    def _body(self, rows: Callable[[], Rows], notes: list[Note], *, is_whole: bool) -> Iterator[Row]:
        """The rows of data. What was left out is in `notes` once they have all been taken."""
        oddities, count = Oddities(), 0
        totals: dict[int, Row] = {}
        example = doubtful = None
        above: deque[Row] = deque(maxlen=ROWS_OUTWEIGHED)
        body = body_rows(rows(), self.header, self.separator, oddities)
        for count, (row, is_last) in enumerate(marking_last(body), 1):
            if not example and (may_be_total(row, above) if is_last and is_whole else is_labelled(row)):
                example = doubtful = row
                if is_whole:
                    totals, doubtful = find_totals(
                        body_rows(rows(), self.header, self.separator, Oddities()), row
                    )
            if count - 1 not in totals:
                above.append(row)
                yield row
        if is_whole and (long := oddities.seen.get(LONG)) and long[0] > count:
            raise QueryError(
                f"{self.file}: most rows, from line {long[1]} on, have more cells than the header "
                f"({excerpt(self.header.names)}); name the other columns, or read the file's lines"
            )
        found = [(message, kind == LONG) for kind, message in oddities.messages()]
        if totals:
            first = excerpt(next(iter(totals.values())))
            which = (
                f"the last row ({first}):"
                if len(totals) == 1
                else f"{len(totals):,} rows such as {first}: in its group, each is"
            )
            found.append((f"left out {which} the total of the others", False))
        if doubtful:
            found.append((f"rows such as {excerpt(doubtful)} may be totals, but count as rows", False))
        found += [(doubt, False) for doubt in self._doubts()]
        notes += [Note(f"{self.file}: {message}", loses_rows) for message, loses_rows in found]


def text_fields(count: int) -> dict[str, str]:
    return {f"c{at}": "VARCHAR" for at in range(count)}


def _create(session: Session, target: str, path: str, names: list[str]) -> None:
    fields = text_fields(len(names))
    cells = ", ".join(
        f"nullif({field}, '') AS {quoted(name)}" for field, name in zip(fields, names, strict=True)
    )
    session.run(f"CREATE OR REPLACE TABLE {target} AS SELECT {cells} FROM {read_csv(path, fields)}")


class PipePart(GridPart):
    """A Markdown table, which starts at line `first` of its file."""

    def __init__(self, file: str, label: str, text: str, first: int, has_header: bool | None) -> None:
        super().__init__(file, len(text), label)
        self._text, self._first, self._has_header = text, first, has_header

    def find_header(self) -> Header:
        return find_header(list(islice(self.rows(), SAMPLE_ROWS)), self._has_header)

    def rows(self) -> Rows:
        return pipe_rows((line[0] for line in re.finditer(".+", self._text)), self._first)

    def first_rows(self) -> tuple[list[tuple[int, Row]], int]:
        rows = list(islice(self.rows(), SAMPLED_ROWS + 1))
        return rows, self._first + self._text.count("\n") - 1 if len(rows) > SAMPLED_ROWS else 0


class SheetPart(PipePart):
    """A sheet of a workbook, with what its reader had to say of it."""

    def __init__(self, file: str, label: str, text: str, first: int, remarks: list[str]) -> None:
        super().__init__(file, label, text, first, None)
        self._remarks = remarks

    @cached_property
    def origins(self) -> dict[str, Origin]:
        """A sheet's numbers never end in a decimal zero, so 1.10 was stored as text."""
        columns = self._columns(self.rows()) if re.search(r"\.\d+0 \|", self._text) else {}
        codes = {name for name, cells in columns.items() if equal_as_numbers(cells)}
        return {name: "strings" if name in codes else self.origin for name in self.column_names()}

    def _doubts(self) -> Iterator[str]:
        return chain(super()._doubts(), self._remarks)
