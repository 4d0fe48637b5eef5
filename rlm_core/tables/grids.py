"""Tables of untyped cells under a header: CSV, a workbook's sheets and the tables of documents."""

import math
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, zip_longest

from rlm_core.lang import Fault
from rlm_core.lang.library.csv_header import (
    LONG,
    Header,
    Oddities,
    body_rows,
    excerpt,
    find_header,
    is_labelled_total,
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
from rlm_core.tables.readings import Origin, has_decimal_commas
from rlm_core.tables.session import Session, as_csv, read_csv
from rlm_core.tables.table import Note, Part, Sample, SampledColumn, Staged

MAX_COLUMNS = 5000
SAMPLED_ROWS = 200
SUBTOTAL = " Total"  # how a spreadsheet ends the label of a group's total
_FEWEST_TERMS = 3


class GridPart(Part):
    separator = ", "

    @cached_property
    def origin(self) -> Origin:
        """Beside semicolons or a column with decimal commas, `1.200` need not be 1.2."""
        rows = (row for line, row in self.first_rows()[0] if line > self.header.start)
        columns = (list(filter(None, cells)) for cells in zip_longest(*rows))
        return "continental" if self.separator == ";" or any(map(has_decimal_commas, columns)) else "cells"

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
            name: SampledColumn(self.origin, [row[at] for row in rows if row[at]])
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
            staged = self._staged()
            path = session.stage(as_csv(self._body(self.rows, staged.notes, is_whole=True)))
        except Fault as error:
            raise QueryError(f"{self.file}: {error}") from None
        if not self.header.names:
            raise QueryError(f"{self.file} is empty")
        _create(session, target, path, self.column_names())
        return staged

    @staticmethod
    def stage_together(
        session: Session, target: str, parts: "Sequence[GridPart]", file_column: str
    ) -> Staged:
        """Stage parts with the same columns, none of them spare, as one. Each row names its file."""
        staged = parts[0]._staged()

        def rows() -> Iterator[Row]:
            for part in parts:
                try:
                    yield from (
                        [*row, part.file] for row in part._body(part.rows, staged.notes, is_whole=True)
                    )
                except Fault as error:
                    raise QueryError(f"{part.file}: {error}") from None

        _create(session, target, session.stage(as_csv(rows())), [*parts[0].column_names(), file_column])
        return staged

    def _staged(self) -> Staged:
        if len(self.header.names) > MAX_COLUMNS:
            raise QueryError(f"{self.file} has over {MAX_COLUMNS:,} columns; read its lines instead")
        return Staged(dict.fromkeys(self.column_names(), self.origin))

    def _body(self, rows: Callable[[], Rows], notes: list[Note], *, is_whole: bool) -> Iterator[Row]:
        """The rows of data. What was left out is in `notes` once they have all been taken."""
        oddities, count, last = Oddities(), 0, None
        totals: list[Row] = []
        for row in body_rows(rows(), self.header, self.separator, oddities):
            if last:
                yield last
                if not totals and (
                    (last[0][:1] in "TtSsGg" and is_labelled_total(last)) or last[0].endswith(SUBTOTAL)
                ):
                    totals = [last]
            last, count = row, count + 1
        if is_whole and (long := oddities.seen.get(LONG)) and long[0] > count:
            raise QueryError(
                f"{self.file}: most rows, from line {long[1]} on, have more cells than the header "
                f"({excerpt(self.header.names)}); name the other columns, or read the file's lines"
            )
        found = [(message, kind == LONG) for kind, message in oddities.messages()]
        if last and is_whole and may_be_total(last):
            above = islice(body_rows(rows(), self.header, self.separator, Oddities()), count - 1)
            if _sums_to(above, last):
                found.append((f"left out the last row ({excerpt(last)}): the total of the others", False))
                last = None
            elif is_labelled_total(last):
                totals.append(last)
        if last:
            yield last
        if totals:
            found.append((f"rows such as {excerpt(totals[0])} may be totals, but count as rows", False))
        if line := _second_table(self.first_rows()[0], self.header):
            found.append((f"line {line} may be the header of another table, whose rows count too", False))
        if not self.header.cells:
            found.append(("the first row looks like data, so the columns are numbered", False))
        notes += [Note(f"{self.file}: {message}", loses_rows) for message, loses_rows in found]


def text_fields(count: int) -> dict[str, str]:
    return {f"c{at}": "VARCHAR" for at in range(count)}


def _create(session: Session, target: str, path: str, names: list[str]) -> None:
    fields = text_fields(len(names))
    cells = ", ".join(
        f"nullif({field}, '') AS {quoted(name)}" for field, name in zip(fields, names, strict=True)
    )
    session.run(f"CREATE OR REPLACE TABLE {target} AS SELECT {cells} FROM {read_csv(path, fields)}")


def may_be_total(row: Row) -> bool:
    """Whether a last row has a label that speaks of a total, or only figures and no label."""
    filled = [cell for cell in row if cell]
    if is_labelled_total(row) or (filled and re.search(r"\btotals?\b", filled[0], re.IGNORECASE)):
        return True
    return bool(filled) and not row[0] and not any(character.isalpha() for character in "".join(filled))


def _second_table(rows: list[tuple[int, Row]], header: Header) -> int | None:
    """The line of a row of words, after an empty row, that stands above figures."""
    is_apart = False
    for at, (line, row) in enumerate(rows):
        filled = sum(map(bool, row))
        if is_apart and filled > 1 and row != header.cells and not re.search(r"\d", "".join(row)):
            below = [cells for _, cells in rows[at + 1 : at + 2]]
            if any(
                word and _amount(cell, ".") for cells in below for word, cell in zip(row, cells, strict=False)
            ):
                return line
        is_apart = line > header.start + 1 and (not filled or (is_apart and filled == 1))
    return None


def _sums_to(rows: Iterable[Row], total: Row) -> bool:
    """Whether a figure of `total` is the sum of those above it, with either decimal mark.

    Without the plain label, chance must be ruled out: all its figures are sums, each of several terms, and
    all the other rows have labels.
    """
    sums = {(at, mark): 0.0 for at, cell in enumerate(total) for mark in ".," if _amount(cell, mark)}
    terms, has_labels = Counter[int](), True
    for row in rows:
        has_labels &= bool(row[0])
        for at, mark in sums:
            sums[at, mark] += (amount := _amount(row[at], mark))
            terms[at] += bool(amount) and mark == "."
    right = {
        at for (at, mark), sum in sums.items() if math.isclose(sum, _amount(total[at], mark), abs_tol=0.0101)
    }
    if not right or is_labelled_total(total):
        return bool(right)
    return has_labels and all(at in right and terms[at] >= _FEWEST_TERMS for at, _ in sums)


def _amount(cell: str, mark: str) -> float:
    try:
        return float(re.sub(rf"[^-\d{mark}]", "", cell).replace(",", "."))
    except ValueError:
        return 0.0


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
