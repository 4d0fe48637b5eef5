"""Rows as CSV, JSON or Parquet. No writer holds more than a few thousand rows."""

import csv
import glob
import json
import marshal
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import IO, Any

from rlm_core.tables.quoting import quoted

Row = dict[str, Any]

_ROWS_AT_ONCE = 2000
# The signs that start a formula, and their full-width forms. A dash or a negative number is none.
_SIGNS = r"(?!-(?:[0-9]+(?:\.[0-9]+)?)?END)[=+@\-\uff1d\uff0b\uff20\uff0d]"
_FORMULA = re.compile(r"[\t\r]|\s*" + _SIGNS.replace("END", r"\Z"))
_FORMULA_IN_TEXT = re.compile(r'(?<![^,;\t\r\n])"?(?= *' + _SIGNS.replace("END", r'(?![^,;\t\r\n"])') + ")")
_PARQUET_TYPES = {
    frozenset([bool]): "BOOLEAN",
    frozenset([int]): "BIGINT",
    frozenset([float]): "DOUBLE",
    frozenset([int, float]): "DOUBLE",
}
_strict_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def text_file(path: Path) -> IO[str]:
    return path.open("w", encoding="utf-8", errors="replace", newline="")


def as_json(value: Any) -> str:
    try:
        return _strict_json(value)
    except ValueError:  # JSON has no NaN or infinity.
        return _strict_json(json.loads(json.dumps(value), parse_constant=lambda _: None))


def without_formulas(text: str) -> str:
    """Any text, made safe to open as a spreadsheet."""
    return _FORMULA_IN_TEXT.sub(r"\g<0>'", text)


def write_jsonl(rows: Iterable[Row], columns: Sequence[str], path: Path) -> int:
    count = 0
    with text_file(path) as file:
        for row in rows:
            file.write(as_json(row) + "\n")
            count += 1
    return count


def _write_json(rows: Iterable[Row], columns: Sequence[str], path: Path) -> int:
    count = 0
    with text_file(path) as file:
        for row in rows:
            file.write((",\n" if count else "[\n") + as_json(row))
            count += 1
        file.write("\n]\n" if count else "[]\n")
    return count


@dataclass
class _Table:
    """`types` has each column's name, in the order first met, with the types of its values."""

    types: dict[str, set[type]]
    count: int
    pieces: Iterator[list[Row]]


@contextmanager
def _surveyed(rows: Iterable[Row], columns: Sequence[str], folder: Path) -> Iterator[_Table]:
    """Go through the rows once, keeping them on disk, as the last one may bring a new column."""
    types: dict[str, set[type]] = {name: set() for name in columns}
    rest, sizes, count = iter(rows), [], 0
    with tempfile.TemporaryFile(dir=folder) as spool:
        while piece := list(islice(rest, _ROWS_AT_ONCE)):
            for names, kinds in dict.fromkeys((tuple(row), tuple(map(type, row.values()))) for row in piece):
                for name, kind in zip(names, kinds, strict=True):
                    types.setdefault(name, set()).add(kind)
            sizes.append(spool.write(marshal.dumps(piece)))
            count += len(piece)
        spool.seek(0)
        yield _Table(types, count, (marshal.loads(spool.read(size)) for size in sizes))


def _write_csv(rows: Iterable[Row], columns: Sequence[str], path: Path, delimiter: str = ",") -> int:
    with _surveyed(rows, columns, path.parent) as table, text_file(path) as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([map(csv_cell, table.types)] if table.types else [])
        is_numeric = {name: kinds <= {int, float, NoneType} for name, kinds in table.types.items()}
        for piece in table.pieces:
            cells = [(_column(piece, name), as_is) for name, as_is in is_numeric.items()]
            writer.writerows(
                zip(*(each if as_is else map(csv_cell, each) for each, as_is in cells), strict=True)
            )
    return table.count


def _column(rows: list[Row], name: str) -> list[Any]:
    return [row.get(name) for row in rows]


def csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    return as_json(value) if isinstance(value, bool | list | dict) else value


def _write_parquet(rows: Iterable[Row], columns: Sequence[str], path: Path) -> int:
    """DuckDB reads the rows from JSON Lines, under plain names and with the types that were found."""
    import duckdb

    lines, longest, encode = path.with_name("rows.jsonl"), 0, json.JSONEncoder(ensure_ascii=False).encode
    with _surveyed(rows, columns, path.parent) as table, text_file(lines) as file:
        found = table.types or {"value": set()}  # Parquet needs a column.
        types = {name: _PARQUET_TYPES.get(frozenset(found[name] - {NoneType}), "VARCHAR") for name in found}
        plain_names = {f"c{index}": name for index, name in enumerate(types)}
        for piece in table.pieces:
            for row in piece:
                line = encode({plain: row.get(name) for plain, name in plain_names.items()})
                longest = max(longest, file.write(line + "\n"))
    declared = ", ".join(f"{plain}: '{types[name]}'" for plain, name in plain_names.items())
    selected = ", ".join(f"{plain} AS {quoted(name or plain)}" for plain, name in plain_names.items())
    source = (
        "read_json($lines, format = 'newline_delimited', "
        f"columns = {{{declared}}}, hive_partitioning = false, maximum_object_size = {4 * longest + 2**24})"
    )
    try:
        with duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": str(path.parent)}
        ) as database:
            database.execute("SET enable_progress_bar = false")
            paths = {"lines": glob.escape(str(lines)), "path": str(path)}
            database.execute(f"COPY (SELECT {selected} FROM {source}) TO $path (FORMAT parquet)", paths)
    except duckdb.Error as error:
        raise OSError(str(error)) from error
    return table.count


WRITERS: dict[str, Callable[[Iterable[Row], Sequence[str], Path], int]] = {
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, delimiter="\t"),
    ".jsonl": write_jsonl,
    ".json": _write_json,
    ".parquet": _write_parquet,
}
