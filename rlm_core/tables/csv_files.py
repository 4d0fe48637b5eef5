"""CSV files, with any separator."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, islice

from rlm_core.lang.library.csv_header import Header, find_header
from rlm_core.lang.library.csv_rows import Row, Rows, csv_rows, find_separator, lines_of, sample_rows
from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.grids import SAMPLED_ROWS, GridPart, text_fields
from rlm_core.tables.quoting import literal, quoted
from rlm_core.tables.readings import Reading, SampledCells, choose_reading
from rlm_core.tables.session import Session, read_csv
from rlm_core.tables.table import Staged
from rlm_core.tables.texts import Text
from rlm_core.tables.totals import HAS_LABEL_SQL, MOST_FOOTNOTES, ROWS_OUTWEIGHED, may_be_total

# From this size on, DuckDB is tried first for cutting the lines into cells.
LARGE_BYTES = 1 << 20
# A larger file is copied for DuckDB a piece at a time.
PIECE_BYTES = 256 << 20
_USUAL_ROW_BYTES = 2 << 20
_HEADER_ROWS = 60  # enough to tell whether a table is longer than the longest summary above it
_TAIL_LINES = 1000
_UNEXPECTED = "a cell is not as expected"
_GIVE_UP = f"error('{_UNEXPECTED}')"

Expected = dict[str, Reading | None]
"""How columns are expected to read, where None is as text."""


class _Irregular(Exception):
    """The file needs our own reader."""


class CsvPart(GridPart):
    def __init__(self, text: Text) -> None:
        super().__init__(text.path, text.size)
        self._text = text
        self.separator = find_separator(text.head())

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
        return self._stage(session, target, wanted, {})

    def stage_alone(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        """What the sample shows of a column nearly always holds, and is quickest checked while reading."""
        columns = self.sample.columns.items() if self.size >= LARGE_BYTES else ()
        expected = {
            name: choose_reading(SampledCells(texts), self.origin) for name, (_, texts) in columns if texts
        }
        return self._stage(
            session,
            target,
            wanted,
            {name: each.reading for name, each in expected.items() if not each.why_text},
        )

    def _stage(
        self, session: Session, target: str, wanted: Collection[str] | None, expected: Expected
    ) -> Staged:
        """DuckDB may cut up a large file, but gives up at any row that our reader would treat specially."""
        if self.size >= LARGE_BYTES and self.header.names:
            attempts = [(wanted, expected)] * bool(wanted is not None or expected) + [(None, {})]
            for columns, readings in attempts:
                try:
                    return self._stage_regular(session, target, columns, readings)
                except QueryLimitExceeded:
                    raise
                except (_Irregular, QueryError) as error:
                    if _UNEXPECTED not in str(error):
                        break
        return super().stage(session, target, wanted)

    def _stage_regular(
        self, session: Session, target: str, wanted: Collection[str] | None, expected: Expected
    ) -> Staged:
        staged, names = self._staged(), self.column_names()
        fullest = max(range(len(names)), key=lambda at: len(self.sample.columns[names[at]].texts))
        places = [at for at, name in enumerate(names) if wanted is None or name.lower() in wanted] or [
            fullest
        ]
        staged.is_whole = len(places) == len(names)
        staged.origins = {names[at]: self.origin for at in places if names[at] not in expected}
        staged.notes += self.sample.notes
        cells = ", ".join(f"{_cell(f'c{at}', names[at], expected)} AS {quoted(names[at])}" for at in places)
        seen = list(dict.fromkeys([fullest, *places]))
        is_empty = " AND ".join(f"coalesce(trim(c{at}), '') = ''" for at in seen)
        odd = [f"(c{at} LIKE ' %' AND ltrim(c{at}) LIKE '\"%')" for at in places]
        if len(names) > 1:
            odd.append(HAS_LABEL_SQL)
        if self.header.cells:
            odd.append(
                " AND ".join(f"coalesce(trim(c{at}), '') = {literal(self.header.cells[at])}" for at in seen)
            )
        is_row = (
            f"CASE WHEN {is_empty} THEN {'false' if staged.is_whole else _GIVE_UP} "
            f"WHEN {' OR '.join(odd)} THEN error('irregular') ELSE true END"
        )
        action = f"CREATE OR REPLACE TABLE {target} AS"
        for piece in [self._body_text()] if self.size <= PIECE_BYTES else _pieces(self._body_text()):
            source = read_csv(session.stage(piece), text_fields(len(names)), self.separator, _USUAL_ROW_BYTES)
            session.run(f"{action} SELECT {cells} FROM {source} WHERE {is_row}")
            action = f"INSERT INTO {target}"
        [[count]] = session.run(f"SELECT count(*) FROM {target}")
        if count + self.header.start < self._text.lines and self._has_heading_below_gap():
            raise _Irregular
        return staged

    def _has_heading_below_gap(self) -> bool:
        """Whether words or a lone cell follow an empty row, which DuckDB skips unseen."""
        mark = re.escape(self.separator)
        gap = re.compile(rf'\n(?:[ {mark}]|"")*+\n(?=[^\d\n]++\n|[^\n{mark}]++{mark}*+\n)'.encode())
        quotes, before = 0, b"\n"
        for block in self._body_text():
            text, counted = before + block, len(before)
            for found in gap.finditer(text):
                quotes, counted = quotes + text.count(b'"', counted, found.end()), found.end()
                if quotes % 2 == 0:
                    return True
            quotes += text.count(b'"', counted)
            before = text[text.rfind(b"\n", 0, -1) :]
        return False

    def _body_text(self) -> Iterator[bytes]:
        first_row = self.header.start
        if self.header.cells:
            first_row = next((line for line, _ in self.first_rows()[0] if line > first_row), first_row)
        blank = f" \n{self.separator}".encode()
        tail: deque[bytes] = deque(maxlen=2)
        for block in self._text.blocks():
            if first_row > 1:
                *skipped, block = block.split(b"\n", first_row - 1)
                first_row -= len(skipped)
            if b"\r" in block or (self.separator == "\t" and b'"' in block):
                raise _Irregular
            if block[:100].strip(blank) or block.strip(blank):
                tail.append(block)
            yield block
        rows = _rows_backwards(b"".join(tail).rstrip(blank), self.separator)
        last = next((row for row in islice(rows, MOST_FOOTNOTES + 1) if any(row[1:])), [])
        if may_be_total(last, islice(rows, ROWS_OUTWEIGHED)):
            raise _Irregular


def _rows_backwards(text: bytes, separator: str) -> Iterator[Row]:
    """The last rows that are not empty. Each starts where the quotes after it are even."""
    record, quotes = b"", 0
    for line in reversed(text.rsplit(b"\n", _TAIL_LINES)[1:]):
        record, quotes = line + b"\n" + record, quotes + line.count(b'"')
        if quotes % 2 == 0:
            rows = sample_rows(record.decode(errors="ignore"), separator, _TAIL_LINES)
            yield from (row for _, row in reversed(rows) if any(row))
            record = b""
    raise _Irregular


def _pieces(blocks: Iterator[bytes]) -> Iterator[Iterator[bytes]]:
    """Runs of blocks that end outside quotes. If stray quotes mislead this, DuckDB refuses the piece."""
    import numpy

    def piece(first: bytes) -> Iterator[bytes]:
        size = quotes = 0
        for block in chain([first], blocks):
            yield block
            size += len(block)
            quotes += int(numpy.count_nonzero(numpy.frombuffer(block, numpy.uint8) == ord('"')))
            if size >= PIECE_BYTES and quotes % 2 == 0:
                return

    return map(piece, blocks)


def _cell(text: str, name: str, expected: Expected) -> str:
    if name not in expected:
        return f"nullif(trim({text}), '')"
    if (reading := expected[name]) is None:
        return f"nullif(nfc_normalize(trim({text})), '')"
    return (
        f"CASE WHEN {reading.fits(text)} THEN coalesce({reading.value(text)}, {_GIVE_UP}) "
        f"WHEN {text} <> '' THEN {_GIVE_UP} END"
    )
