import csv
import io
from datetime import datetime, timedelta
from typing import NamedTuple

import pytest

from rlm_core.context import Context
from rlm_core.tables.logs import LogTable
from rlm_core.tables.logs.kinds import NO_KIND
from rlm_store.sources import Document


class Record(NamedTuple):
    file: str
    line: int
    time: str | None
    level: str | None
    pattern: str
    text: str


class Log(list):
    notes: str

    def column(self, name):
        return [getattr(record, name) for record in self]


def _time(start, period, clock):
    return str(datetime(1970, 1, 1) + timedelta(microseconds=int(start) + int(clock) % int(period)))


def _read_log(*lines, **files):
    files = files or {"a.log": lines}
    documents = (
        (name, Document("".join(f"{line}\n" for line in text), name)) for name, text in files.items()
    )
    table = LogTable(Context.from_documents(documents), list(files))
    csv.field_size_limit(1 << 30)
    records, days, kinds = (
        list(csv.reader(io.StringIO(b"".join(part.csv).decode(), newline=""))) for part in table.parts()
    )
    days, kinds = ({int(id): rest for id, *rest in rows} for rows in (days, kinds))
    kinds[NO_KIND] = (None, None)
    log = Log()
    for line, day, clock, kind, text in records:
        (file, start, period), (level, pattern) = days[int(day)], kinds[int(kind)]
        log.append(
            Record(
                file, int(line), (start and _time(start, period, clock)) or None, level or None, pattern, text
            )
        )
    log.notes = "\n".join(table.notes)
    return log


@pytest.fixture
def read_log():
    """The rows of `log` for some lines, or for files of lines, joined without starting DuckDB."""
    return _read_log
