"""A query's rows, which wait on disk when they are many."""

import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, Any

from rlm_common.wording import byte_size
from rlm_core.lang.library.csv_header import unique_names
from rlm_core.lang.library.json_text import integer_or_text
from rlm_core.tables.errors import QueryLimitExceeded
from rlm_core.tables.table import Note

_MEMORY_BYTES = 1 << 20
# Types that may hold an integer which a script cannot.
_WIDE = ("HUGEINT", "UBIGINT", "BIGNUM", "DECIMAL", "JSON", "VARIANT")


class Rows:
    """Can be read any number of times, and from any thread. `notes` are on the tables that were read."""

    def __init__(self, max_bytes: int | None) -> None:
        self.columns: list[str] = []
        self.notes: list[Note] = []
        self.count = self.size = self.largest_batch = 0
        self._max_bytes = max_bytes
        self._batches: list[bytes | tuple[int, int]] = []
        self._file: IO[bytes] | None = None
        self._may_be_wide = False

    def add(self, batch: bytes) -> None:
        """Keep a batch of rows, which is a JSON array of arrays."""
        self.size += len(batch)
        self.largest_batch = max(self.largest_batch, len(batch))
        if self._max_bytes is not None and self.size > self._max_bytes:
            raise QueryLimitExceeded(
                f"the query's result is over {byte_size(self._max_bytes)}; aggregate it, or add a LIMIT"
            )
        if self.size <= _MEMORY_BYTES:
            self._batches.append(batch)
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._batches.append((len(batch), self._file.tell()))
            self._file.write(batch)
            self._file.flush()
        except OSError as error:
            raise QueryLimitExceeded(
                f"cannot keep the rows: {error}; set TMPDIR to a folder with room"
            ) from None

    def finish(self, columns: list[str], types: list[str], count: int) -> None:
        self.columns, self.count = unique_names(columns), count
        self._may_be_wide = any(wide in kind for kind in types for wide in _WIDE)

    @property
    def is_in_memory(self) -> bool:
        return self._file is None

    def batches(self) -> Iterator[list[list[Any]]]:
        for batch in self._batches:
            if not isinstance(batch, bytes):
                assert self._file
                batch = os.pread(self._file.fileno(), *batch)
            yield json.loads(batch, parse_int=integer_or_text if self._may_be_wide else None)

    def record_batches(self) -> Iterator[list[dict[str, Any]]]:
        columns = self.columns
        return ([dict(zip(columns, row, strict=True)) for row in batch] for batch in self.batches())

    def records(self) -> Iterator[dict[str, Any]]:
        return (record for batch in self.record_batches() for record in batch)
