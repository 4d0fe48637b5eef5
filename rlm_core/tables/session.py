"""What loading a table needs of the worker: our own SQL, and a file to read from."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Protocol

from rlm_core.tables.quoting import literal

MAX_ROW_BYTES = 32 << 20


class Session(Protocol):
    def run(self, statement: str) -> list[list[Any]]:
        """Run SQL that we wrote, which is not checked, and give its rows."""

    def stage(self, chunks: Iterable[bytes]) -> str:
        """Put bytes in the one file that the worker may read, and give its path as an SQL literal."""


def read_csv(
    path: str, columns: Mapping[str, str], separator: str = ",", row_bytes: int = MAX_ROW_BYTES
) -> str:
    """A call that reads strict CSV with no header, and guesses nothing."""
    listed = ", ".join(f"{literal(name)}: {literal(type)}" for name, type in columns.items())
    return (
        f"read_csv({path}, columns={{{listed}}}, auto_detect=false, header=false, "
        f"delim={literal(separator)}, "
        f"""quote='"', escape='"', new_line='\\n', compression='none', strict_mode=true, """
        f"allow_quoted_nulls=false, max_line_size={row_bytes}, buffer_size={MAX_ROW_BYTES})"
    )


def as_csv(rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    rest = iter(rows)
    while batch := list(islice(rest, 2000)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(batch)
        yield text.getvalue().encode()
