"""CSV files, with any separator."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain

from rlm_core.lang.library.csv_header import Header, find_header, is_labelled_total
from rlm_core.lang.library.csv_rows import Row, Rows, csv_rows, find_separator, lines_of, sample_rows
from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.grids import SAMPLED_ROWS, GridPart
from rlm_core.tables.quoting import literal
from rlm_core.tables.session import Session, read_csv
from rlm_core.tables.table import Staged
from rlm_core.tables.texts import Text

# From this size on, DuckDB is tried first for cutting the lines into cells.
LARGE_BYTES = 1 << 20
_USUAL_ROW_BYTES = 2 << 20
_HEADER_ROWS = 40


class _Irregular(Exception):
    """The file needs our own reader."""


class CsvPart(GridPart):
    def __init__(self, text: Text, preferred_separator: str = ",") -> None:
        super().__init__(text.path, text.size)
        self._text = text
        self.separator = find_separator(text.head(), preferred_separator)
        self.origin = "semicolons" if self.separator == ";" else "cells"

    def find_header(self) -> Header:
        return find_header(sample_rows(self._text.head(), self.separator, _HEADER_ROWS))

    def rows(self) -> Rows:
        lines = chain.from_iterable(lines_of(block.decode()) for block in self._text.blocks())
        return csv_rows(lines, self.separator)

    def first_rows(self) -> tuple[list[tuple[int, Row]], int]:
        head = self._text.head()
        rows = sample_rows(head, self.separator, SAMPLED_ROWS + 1)
        return rows, 0 if self._text.fits_head and len(rows) <= SAMPLED_ROWS else self._text.lines

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        if self.size >= LARGE_BYTES and self.header.names:
            try:
                return self._stage_regular(session, target, wanted)
            except QueryLimitExceeded:
                raise
            except (_Irregular, QueryError):
                pass
        return super().stage(session, target, wanted)

    def _stage_regular(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        """Let DuckDB cut up the text, and give up at any row that our reader would treat specially."""
        staged, header = self._staged(), self.header
        places = [
            at
            for at, name in enumerate(self.column_names())
            if wanted is None or name.lower() in wanted or at == self._fullest_column
        ]
        empty = " AND ".join(f"coalesce(trim(c{at}), '') = ''" for at in places)
        repeated = " AND ".join(f"trim(c{at}) = {literal(header.cells[at])}" for at in places if header.cells)
        padded_quotes = " OR ".join(f"(c{at} LIKE ' %' AND ltrim(c{at}) LIKE '\"%')" for at in places)
        total = f"c{places[0]} IN ('Total', 'TOTAL', 'total', 'Subtotal', 'SUBTOTAL', 'subtotal')"
        source = read_csv(session.stage(self._body_text()), self._fields(), self.separator, _USUAL_ROW_BYTES)
        odd = f"({empty}) OR ({repeated or 'false'}) OR {padded_quotes} OR {total}"
        session.run(
            self._creation(target, source, places) + f" WHERE CASE WHEN {odd} THEN error('odd') ELSE true END"
        )
        staged.notes += self.sample.notes
        staged.is_whole = len(places) == len(header.names)
        return staged

    @cached_property
    def _fullest_column(self) -> int:
        """A column that is always loaded, so that a row is seldom taken for an empty one."""
        filled = [len(column.texts) for column in self.sample.columns.values()]
        return filled.index(max(filled))

    def _body_text(self) -> Iterator[bytes]:
        first_row = self.header.start
        if self.header.cells:
            first_row = next((line for line, _ in self.first_rows()[0] if line > first_row), first_row)
        block = b""
        for block in self._text.blocks():
            if first_row > 1:
                *skipped, block = block.split(b"\n", first_row - 1)
                first_row -= len(skipped)
            if b"\r" in block or (self.separator == "\t" and b'"' in block):
                raise _Irregular
            yield block
        last = block.rstrip().rpartition(b"\n")[2].decode()
        if any(is_labelled_total(row) for _, row in sample_rows(last, self.separator)):
            raise _Irregular
