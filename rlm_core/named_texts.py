"""Turns a program's mapping of names to text, rows or data frames into the files of a context."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from rlm_common.errors import InputError

if TYPE_CHECKING:
    from decimal import Decimal

_FORMS = "text, a list of dicts or a DataFrame"


def as_files(context: Mapping[str, Any]) -> dict[str, str]:
    """Each file's name and text. Rows become JSON Lines, which keeps their types and is a table to `sql`."""
    files: dict[str, str] = {}
    for name, value in context.items():
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"{name!r} cannot name a file of the context; use one line of text")
        path, text = (name, value) if isinstance(value, str) else _as_table(name, value)
        if path in files:
            raise InputError(f"two parts of the context would both be named {path}; rename one")
        files[path] = text
    if not files:
        raise InputError(f"the context is an empty mapping; give each name {_FORMS}")
    return files


def is_data_frame(value: object) -> bool:
    """Those of pandas, Polars and Arrow, without importing any of them."""
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__dataframe__")


def _as_table(name: str, value: Any) -> tuple[str, str]:
    stem, lines = name.removesuffix(".jsonl"), _json_lines(name, _rows(name, value))
    if lines or not is_data_frame(value):
        return f"{stem}.jsonl", lines
    # JSON Lines cannot name the columns of a frame that has no rows.
    header = io.StringIO()
    csv.writer(header).writerow(getattr(value, "column_names", None) or value.columns)
    return f"{stem}.csv", header.getvalue()


def _rows(name: str, value: Any) -> Iterable[Any]:
    if hasattr(value, "to_pylist"):
        return list(value.to_pylist())
    if hasattr(value, "to_dicts"):
        return list(value.to_dicts())
    if hasattr(value, "itertuples"):
        return _pandas_rows(name, value)
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes | bytearray):
        raise InputError(f"{name!r} in the context is of the type {type(value).__name__}; give {_FORMS}")
    return value


def _pandas_rows(name: str, frame: Any) -> Iterable[Any]:
    # The default index, an unnamed range from 0, only counts the rows. Any other may be data.
    index = frame.index
    if any(index.names) or (getattr(index, "start", None), getattr(index, "step", None)) != (0, 1):
        frame = frame.reset_index(allow_duplicates=True)
    if not frame.columns.is_unique:
        raise InputError(f"{name!r} in the context has two columns of one name; rename one")
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def _json_lines(name: str, rows: Iterable[Any]) -> str:
    from decimal import Decimal

    from pydantic_core import PydanticSerializationError, to_json

    lines = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, Mapping):
            row = {
                key: _as_json(cell) if isinstance(cell, Decimal | float) else cell
                for key, cell in row.items()
            }
        try:
            line = to_json(row, inf_nan_mode="null", fallback=_from_numpy)
        except (PydanticSerializationError, TypeError, AttributeError) as error:
            raise InputError(
                f"row {number} of {name!r} holds a value that is not plain data: {error}"
            ) from None
        if not line.startswith(b"{"):
            raise InputError(f"row {number} of {name!r} is of the type {type(row).__name__}; give dicts")
        lines.append(line + b"\n")
    return b"".join(lines).decode()


def _as_json(number: "Decimal | float") -> int | float | str:
    """A database gives ids as decimals, whose digits a float would change. JSON has no infinity."""
    if not isinstance(number, float) and number.as_tuple().exponent == 0:
        return int(number)
    return str(float(number)) if math.isinf(number) else float(number)


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"convert the {type(value).__name__} to text or a number")
    return value.tolist()
