"""JSON Lines, JSON arrays and a script's own arrays: objects as rows, and their keys as columns."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

from rlm_common.wording import clip, plural
from rlm_core.lang.library.csv_header import unique_names
from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.grids import MAX_COLUMNS, SAMPLED_ROWS
from rlm_core.tables.quoting import column_name, literal, quoted
from rlm_core.tables.readings import Origin
from rlm_core.tables.session import MAX_ROW_BYTES, Session
from rlm_core.tables.table import Note, Part, Sample, SampledColumn, Staged
from rlm_core.tables.texts import Text

# An object with more keys is a lookup, not a record, and stays JSON.
_MOST_FIELDS = 200
_MOST_DEPTH = 20
_MOST_WRAPPED_BYTES = 64 << 20
_MOST_DEEP_ARRAYS = 50
_BETWEEN = re.compile(r"[\s,]*+")
_WRAPPED = re.compile(r'"\s*+:\s*+\[\s*+\{')
_NUMBER_TYPES = ("UBIGINT", "BIGINT", "HUGEINT", "DOUBLE")


class JsonPart(Part):
    """`layout` is DuckDB's name for how the objects stand in the file."""

    def __init__(self, text: Text, layout: str) -> None:
        super().__init__(text.path, text.size)
        self._text, self._layout = text, layout

    def take_sample(self) -> Sample:
        head = self._text.head()
        found = list(islice(_first_objects(head, self._layout), SAMPLED_ROWS + 1))
        exact = self._text.fits_head and len(found) <= SAMPLED_ROWS
        if exact or not found:
            rows = len(found) if exact else None
        elif self._layout == "newline_delimited":
            rows = self._text.lines * len(found) // (head.count("\n", 0, found[-1][1]) + 1)
        else:
            rows = self.size * len(found) // len(head[: found[-1][1]].encode())
        return Sample(sampled_columns([record for record, _ in found]), rows, exact)

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        return stage_objects(session, target, self.file, self._text.blocks(), self._layout)


class WrappedPart(Part):
    """An array of objects at a path of keys in a file's one object, as APIs give them."""

    def __init__(self, text: Text, keys: tuple[str, ...], values: list[Any], notes: list[Note]) -> None:
        super().__init__(text.path, text.size, " ".join(keys))
        self._text, self._keys = text, keys
        records = [value for value in values if isinstance(value, dict)]
        self.sample = Sample(sampled_columns(records[:SAMPLED_ROWS]), len(records), True, notes)

    def take_sample(self) -> Sample:
        return self.sample

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        records = reduce(getitem, self._keys, json.loads(self._text.whole()))
        staged = stage_objects(session, target, self.file, json_lines(records))
        staged.notes += self.sample.notes
        return staged


def json_parts(text: Text, *, is_lines: bool, unwrap: bool) -> list[Part]:
    """The tables of a file that may be JSON. `is_lines` says that its name promises JSON Lines."""
    head = text.head()
    if re.match(r"\s*+\[\s*+\{", head):
        return [JsonPart(text, "array")]
    lines = [line.strip() for line in head.split("\n", 20)[:20] if line.strip()]
    are_objects = [any(end == len(line) for _, end in _first_objects(line, "unstructured")) for line in lines]
    by_lines: list[Part] = [JsonPart(text, "newline_delimited")]
    are_most = sum(are_objects) > 1 and 2 * sum(are_objects) > len(lines)
    if (is_lines or are_most) and any(are_objects[:1]):
        return by_lines
    # An object that is spread over lines may have others within it that have a line each.
    if head.lstrip().startswith("{"):
        if len(list(islice(_first_objects(head, "unstructured"), 2))) == 2:
            return [JsonPart(text, "unstructured")]
        if unwrap and text.size <= _MOST_WRAPPED_BYTES and _WRAPPED.search(head):
            with suppress(ValueError, RecursionError):
                return _wrapped_parts(text)
    return by_lines if are_most or (is_lines and "{" in head) else []


def _wrapped_parts(text: Text) -> list[Part]:
    """Very many arrays below the top are the entries of a lookup, and no tables."""
    found = list(_arrays(json.loads(text.whole()), ()))
    deep = [keys for keys, _ in found if len(keys) > 1]
    if len(deep) <= _MOST_DEEP_ARRAYS:
        return [WrappedPart(text, keys, rows, []) for keys, rows in found]
    note = Note(f"{text.path}: {len(deep):,} arrays such as {'.'.join(deep[0])} are too many to be tables")
    return [WrappedPart(text, keys, rows, [note]) for keys, rows in found if len(keys) == 1]


def _arrays(within: dict[str, Any], keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """The arrays of objects that are reached through objects, each with its keys."""
    for key, value in within.items():
        if isinstance(value, dict):
            yield from _arrays(value, (*keys, key))
        elif _are_records(value):
            yield (*keys, key), value


def _are_records(values: Any) -> bool:
    return isinstance(values, list) and 2 * sum(isinstance(value, dict) for value in values) > len(values)


def _first_objects(head: str, layout: str) -> Iterator[tuple[dict[str, Any], int]]:
    """The objects that can be read, each with where it ends."""
    decode = json.JSONDecoder().raw_decode
    at = head.find("[") + 1 if layout == "array" else 0
    while (gap := _BETWEEN.match(head, at)) and gap.end() < len(head):
        try:
            value, at = decode(head, gap.end())
        except (ValueError, RecursionError):
            if layout != "newline_delimited" or not (at := head.find("\n", gap.end()) + 1):
                return
        else:
            if isinstance(value, dict):
                yield value, at


def sampled_columns(records: list[dict[str, Any]]) -> dict[str, SampledColumn]:
    keys = list(islice(dict.fromkeys(key for record in records for key in record), MAX_COLUMNS))
    columns = {}
    for key, name in zip(keys, unique_names([column_name(key) for key in keys]), strict=True):
        values = [record[key] for record in records if record.get(key) not in (None, "")]
        kinds = set(map(type, values))
        kind = "strings" if kinds == {str} else "numbers" if kinds <= {int, float} else "cells"
        if kinds in ({bool}, {dict}, {list}):
            kind = {bool: "BOOLEAN", dict: "STRUCT", list: "LIST"}[kinds.pop()]
        texts = [
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values
        ]
        columns[name] = SampledColumn(kind, texts)
    return columns


def json_lines(records: Iterable[Any]) -> Iterator[bytes]:
    return (json.dumps(record).encode() + b"\n" for record in records)


def stage_objects(
    session: Session, target: str, file: str, text: Iterable[bytes], layout: str = "newline_delimited"
) -> Staged:
    """Load objects as a table. The keys and their types are found from all of them."""
    staged, path = Staged(), session.stage(text)
    try:
        session.run(
            f"CREATE OR REPLACE TABLE objects AS FROM read_json_objects({path}, "
            f"format='{layout}', ignore_errors={layout == 'newline_delimited'}, compression='none', "
            f"maximum_object_size={MAX_ROW_BYTES // 2})"
        )
    except QueryLimitExceeded:
        raise
    except QueryError as error:
        cause = re.sub(r'.*?in file "[^"]*",? ', "", str(error).partition("\n")[0])
        raise QueryError(f"{file} is not valid JSON: {cause}") from None
    is_object = "coalesce(starts_with(json, '{'), false)"
    [[others, first]] = session.run(f"SELECT count(*), min(rowid) + 1 FROM objects WHERE NOT {is_object}")
    if others:
        message = f"left out {plural(others, 'record')}, from number {first:,} on: not a valid JSON object"
        staged.notes.append(Note(f"{file}: {message}", loses_rows=True))
    # One object of each shape is enough, and merging their structures holds them all in memory.
    firsts = f"SELECT min(rowid) FROM objects WHERE {is_object} GROUP BY json_structure(json)"
    merged = "json_structure('[' || string_agg(json, ',' ORDER BY rowid) || ']') ->> 0"
    [[structure]] = session.run(f"SELECT {merged} FROM objects WHERE rowid IN ({firsts})")
    fields = json.loads(structure or "{}")
    if not isinstance(fields, dict) or not 0 < len(fields) <= MAX_COLUMNS:
        raise QueryError(f"{file} is not a table: that needs objects with 1 to {MAX_COLUMNS:,} keys in all")
    columns, mixed = [], list[str]()
    for at, (name, kind) in enumerate(
        zip(unique_names(list(map(column_name, fields))), fields.values(), strict=True), 1
    ):
        value, origin = _column(f"cells[{at}]", kind, name, mixed)
        columns.append(f"{value} AS {quoted(name)}")
        if origin:
            staged.origins[name] = origin
    if mixed:
        message = f"values of several types are text in {clip(', '.join(mixed), 200)}"
        staged.notes.append(Note(f"{file}: {message}; try_cast gives the numbers"))
    paths = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in fields)
    session.run(
        f"CREATE OR REPLACE TABLE {target} AS SELECT {', '.join(columns)} "
        f"FROM (SELECT json_extract_string(json, [{paths}]) AS cells FROM objects WHERE {is_object});"
        "DROP TABLE objects"
    )
    return staged


def _column(text: str, kind: Any, name: str, mixed: list[str]) -> tuple[str, Origin | None]:
    if isinstance(kind, dict | list):
        return f"json_transform({text}, {literal(json.dumps(_nested(kind, name, mixed)))})", None
    if kind == "BOOLEAN":
        return f"{text}::BOOLEAN", None
    return text, "strings" if kind == "VARCHAR" else "numbers" if kind in _NUMBER_TYPES else "cells"


def _nested(kind: Any, path: str, mixed: list[str], depth: int = 0) -> Any:
    """A structure that DuckDB can make a type of. The paths of fields with several types go to `mixed`."""
    if kind == "JSON":
        mixed.append(path)
        return "VARCHAR"
    if isinstance(kind, str):
        return {"UBIGINT": "HUGEINT", "NULL": "VARCHAR"}.get(kind, kind)
    if depth > _MOST_DEPTH:
        return "JSON"
    if isinstance(kind, list):
        return [_nested(kind[0], f"{path}[]", mixed, depth + 1)]
    if not 0 < len({key.lower() for key in kind if key}) == len(kind) <= _MOST_FIELDS:
        return "JSON"
    return {key: _nested(value, f"{path}.{key}", mixed, depth + 1) for key, value in kind.items()}
