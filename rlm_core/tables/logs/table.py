"""The `log` table, made in one pass as three pieces of CSV that a view joins.

The readers compile many expressions, so they are imported only when a table is made.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, TYPE_CHECKING, NamedTuple

from rlm_common.wording import byte_size
from rlm_core.context import Context

if TYPE_CHECKING:
    from rlm_core.tables.logs.kinds import Kinds
    from rlm_core.tables.logs.records import RecordReader, Records

LOG_COLUMNS = {
    "file": "VARCHAR",
    "line": "BIGINT",
    "time": "TIMESTAMP",
    "level": "VARCHAR",
    "pattern": "VARCHAR",
    "text": "VARCHAR",
}
LOG_QUERY = """
SELECT d.file, r.line, make_timestamp(d.start + r.clock % d.period) AS time, k.level, k.pattern, r.text
FROM log_records r LEFT JOIN log_days d ON d.id = r.day LEFT JOIN log_kinds k ON k.id = r.kind
"""
_RECORD = {"line": "BIGINT", "day": "INTEGER", "clock": "BIGINT", "kind": "INTEGER", "text": "VARCHAR"}
_DAY = {"id": "INTEGER", "file": "VARCHAR", "start": "BIGINT", "period": "BIGINT"}
_KIND = {"id": "INTEGER", "level": "VARCHAR", "pattern": "VARCHAR"}
# With its quotes doubled, this is still within what DuckDB is told to expect of a row.
LONGEST_TEXT = 10_000_000
_SPOOL_BYTES, _FEW_ROWS = 1 << 20, 200
# Below this, importing numpy takes longer than the work.
BULK_BYTES = 500_000
# Up to this size, loading text costs less than the chance of having to come back for it.
WHOLE_BYTES = 8 << 20


class Part(NamedTuple):
    """A table for LOG_QUERY to read. Its CSV has no header, and an empty field without quotes is NULL."""

    name: str
    columns: dict[str, str]
    csv: Iterator[bytes]


class LogTable:
    """`notes` are known once the parts have been read, which must be in order."""

    def __init__(self, context: Context, paths: Sequence[str], *, needs_text: bool = True) -> None:
        self._context, self._paths = context, paths
        self._size = sum(context.file(path).bytes for path in paths)
        self.has_text = needs_text or self._size <= WHOLE_BYTES
        """If not, `text` is NULL, and the table is made in half the time and far less memory."""
        self.notes: list[str] = []

    def parts(self) -> Iterator[Part]:
        from tempfile import SpooledTemporaryFile

        from rlm_core.tables.logs.records import RecordReader

        reader = RecordReader()
        if self._size > BULK_BYTES:
            from rlm_core.tables.logs.bulk import Bulk

            reader.bulk = Bulk(reader.kinds.of_head)
        with SpooledTemporaryFile(_SPOOL_BYTES) as kinds:
            yield Part("log_records", _RECORD, self._records(reader, kinds))
            yield Part("log_days", _DAY, self._days(reader))
            _write_kinds(reader.kinds, kinds)
            kinds.seek(0)
            yield Part("log_kinds", _KIND, iter(partial(kinds.read, _SPOOL_BYTES), b""))

    def _records(self, reader: "RecordReader", kinds: IO[bytes]) -> Iterator[bytes]:
        for path in self._paths:
            for rows in self._rows(reader, path):
                yield rows
                if reader.kinds.is_full:
                    _write_kinds(reader.kinds, kinds)
                    if reader.bulk:
                        reader.bulk.forget_kinds()

    def _rows(self, reader: "RecordReader", path: str) -> Iterator[bytes]:
        blocks = self._context.text_blocks(path)
        if not self.has_text:
            yield from map(self._numbers, reader.read(path, blocks))
            return
        for records, texts in reader.read_with_texts(path, blocks):
            if max(map(len, texts), default=0) > LONGEST_TEXT:
                texts[:] = (text[:LONGEST_TEXT].decode(errors="ignore").encode() for text in texts)
                note = f"In {path}, text holds only the first {byte_size(LONGEST_TEXT)} of a longer record."
                self.notes += [note] * (note not in self.notes)
            # FF, which UTF-8 never holds, stands for the outer quotes while the inner ones are doubled.
            rows = self._numbers(records).replace(b"\n", b"\xff%b\xff\n") % tuple(texts)
            yield rows.replace(b'"', b'""').replace(b"\xff", b'"')

    def _numbers(self, records: "Records") -> bytes:
        """Rows whose last field, the text, is empty."""
        if self._size > BULK_BYTES and len(records.lines) > _FEW_ROWS:
            from rlm_core.tables.logs.bulk import numbers_as_csv

            return numbers_as_csv(records)
        return b"".join(b"%d,%d,%d,%d,\n" % record for record in zip(*records, strict=True))

    def _days(self, reader: "RecordReader") -> Iterator[bytes]:
        from rlm_core.tables.logs.settling import guesses_at_records, settle

        self.notes += [*settle(reader.files), *guesses_at_records(reader.files)]
        for file in reader.files:
            name = _quoted(file.path)
            rows = (
                f"{day.id},{name},{'' if day.start is None else day.start},{day.period}\n"
                for day in file.days
            )
            yield "".join(rows).encode(errors="replace")


def _write_kinds(kinds: "Kinds", file: IO[bytes]) -> None:
    file.writelines(f"{id},{level},{_quoted(pattern)}\n".encode() for id, level, pattern in kinds.settle())


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
