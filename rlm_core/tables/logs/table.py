"""The `log` table, made in one pass as three pieces of CSV that a view joins."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from operator import add
from typing import IO, NamedTuple

from rlm_core.context import Context
from rlm_core.tables.logs.days import FileDays
from rlm_core.tables.logs.kinds import Kinds
from rlm_core.tables.logs.memo import Memo
from rlm_core.tables.logs.records import RecordReader, Records
from rlm_core.tables.logs.settling import settle
from rlm_core.tables.logs.stamps import MICROSECONDS, microseconds_of, seconds_of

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
_SPOOL_BYTES = 1 << 20


class Part(NamedTuple):
    """A table for LOG_QUERY to read. Its CSV has no header, and an empty field without quotes is NULL."""

    name: str
    columns: dict[str, str]
    csv: Iterator[bytes]


class Coded(NamedTuple):
    """Some records of one file, with the id of each one's day and kind."""

    lines: list[int]
    days: list[int]
    clocks: list[int]
    kinds: list[int]
    texts: list[bytes]


class Coder:
    """Reads files into records, and collects their days and kinds."""

    def __init__(self) -> None:
        self.files: list[FileDays] = []
        self.kinds = Kinds()
        self._day_ids = count(1)
        self._clocks = Memo[bytes, int](lambda clock: seconds_of(clock) * MICROSECONDS)
        self._fractions = Memo(microseconds_of)

    def read(self, path: str, blocks: Iterable[bytes]) -> Iterator[Coded]:
        self.files.append(file := FileDays(path, self._day_ids))
        return map(partial(self._code, file), RecordReader().read(blocks))

    def _code(self, file: FileDays, records: Records) -> Coded:
        before, days, clocks, fractions, suffixes, after = zip(*records.heads, strict=True)
        day_ids = file.identify(days, suffixes)
        file.look_for_year(records.heads)
        file.has_clock_alone |= days.count(b"") > clocks.count(b"")
        times = list(map(add, self._clocks.each(clocks), self._fractions.each(fractions)))
        return Coded(records.lines, day_ids, times, self.kinds.identify(before, days, after), records.texts)


class LogTable:
    """`rows` and `notes` are known once the parts have been read, which must be in order."""

    def __init__(self, context: Context, paths: Sequence[str]) -> None:
        self._context, self._paths = context, paths
        self.rows = 0
        self.notes: list[str] = []

    def parts(self) -> Iterator[Part]:
        from tempfile import SpooledTemporaryFile

        coder = Coder()
        self.rows = 0
        with SpooledTemporaryFile(_SPOOL_BYTES) as kinds:
            yield Part("log_records", _RECORD, self._records(coder, kinds))
            yield Part("log_days", _DAY, self._days(coder))
            _write_kinds(coder.kinds, kinds)
            kinds.seek(0)
            yield Part("log_kinds", _KIND, iter(partial(kinds.read, _SPOOL_BYTES), b""))

    def _records(self, coder: Coder, kinds: IO[bytes]) -> Iterator[bytes]:
        for path in self._paths:
            for coded in coder.read(path, self._context.text_blocks(path)):
                self.rows += len(coded.lines)
                yield _as_csv(coded)
                if coder.kinds.is_full:
                    _write_kinds(coder.kinds, kinds)

    def _days(self, coder: Coder) -> Iterator[bytes]:
        self.notes = settle(coder.files)
        for file in coder.files:
            name = _quoted(file.path)
            rows = (
                f"{day.id},{name},{'' if day.start is None else day.start},{day.period}\n"
                for day in file.days
            )
            yield "".join(rows).encode(errors="replace")


def _as_csv(coded: Coded) -> bytes:
    fields: list[object] = [None] * (len(coded) * len(coded.lines))
    for place, column in enumerate(coded):
        fields[place :: len(coded)] = column  # type: ignore[assignment]
    # FF, which UTF-8 never holds, stands for the outer quotes while the inner ones are doubled.
    rows = (b"%d,%d,%d,%d,\xff%b\xff\n" * len(coded.lines)) % tuple(fields)
    return rows.replace(b'"', b'""').replace(b"\xff", b'"')


def _write_kinds(kinds: Kinds, file: IO[bytes]) -> None:
    file.writelines(f"{id},{level},{_quoted(pattern)}\n".encode() for id, level, pattern in kinds.settle())


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
