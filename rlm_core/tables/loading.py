"""Loading a table: its parts as they are, and then each column of text typed from all its rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import NamedTuple, cast

from rlm_core.context import Context
from rlm_core.tables.column_types import type_columns
from rlm_core.tables.csv_files import LARGE_BYTES
from rlm_core.tables.grids import GridPart
from rlm_core.tables.quoting import literal, quoted
from rlm_core.tables.session import Session, read_csv
from rlm_core.tables.table import Note, Part, Staged, Table

_BATCH_BYTES = 8 << 20


@dataclass
class Loaded:
    source: str
    """The table or view that holds the rows."""
    all_columns: list[str] = field(default_factory=list)
    """Empty if only some were loaded: at least those of `asked`, which are in lower case."""
    asked: set[str] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)
    why_text: dict[str, str] = field(default_factory=dict)
    """For each column that looks like numbers or dates, why it stayed text."""
    serial_dates: dict[str, str] = field(default_factory=dict)

    @property
    def remarks(self) -> dict[str, str]:
        """On single columns, by name."""
        return {name: f"is text: {why}" for name, why in self.why_text.items()} | self.serial_dates


class _Column(NamedTuple):
    type: str
    value: str
    """The SQL that gives it that type."""
    why_text: str = ""


def load_table(session: Session, table: Table, schema: str, wanted: Collection[str] | None) -> Loaded:
    """Load at least the columns that are `wanted` into a schema of the table's own."""
    _enter(session, schema)
    if len(table.parts) == 1:
        groups = {"group_0": table.parts[0].stage_alone(session, "group_0", wanted)}
    else:
        groups = _stage_by_dialect(session, table, wanted)
    session.stage([])
    columns = {group: _columns(session, group, staged) for group, staged in groups.items()}
    remarks = {
        name: each.why_text for found in columns.values() for name, each in found.items() if each.why_text
    }
    if len(groups) > 1:
        remarks = _reconcile(session, columns) | remarks
    if len(groups) > 1 or any(each.value != quoted(name) for name, each in columns["group_0"].items()):
        union = " UNION ALL BY NAME ".join(_selected(group, found) for group, found in columns.items())
        session.run(f"CREATE TABLE typed AS {union};" + "".join(f"DROP TABLE {group};" for group in groups))
    else:
        session.run("ALTER TABLE group_0 RENAME TO typed")
    source = f"{schema}.typed"
    types = column_types(session, source)
    figures = [name for name, kind in types.items() if kind in ("BIGINT", "DOUBLE")]
    return Loaded(
        source,
        list(types) * all(staged.is_whole for staged in groups.values()),
        set(wanted or ()),
        [
            *table.notes,
            *_summing_sheets(session, table, source, figures),
            *(note for staged in groups.values() for note in staged.notes),
        ],
        remarks,
        _serial_dates(session, source, figures),
    )


def _stage_by_dialect(session: Session, table: Table, wanted: Collection[str] | None) -> dict[str, Staged]:
    """A folder's files, in a table for each dialect: what `1.200` means in one says nothing of another."""
    groups: dict[str, Staged] = {}
    dialects: dict[object, str] = {}
    for part, *others in _batches(table.parts):
        if others:
            grids = cast(list[GridPart], [part, *others])
            staged, rows = GridPart.stage_together(session, "part", grids, table), "FROM part"
        else:
            staged = part.stage(session, "part", wanted)
            origin = (f"{literal(cell)} AS {name}" for name, cell in table.origin_of(part).items())
            rows = f"SELECT *, {', '.join(origin)} FROM part"
        types = column_types(session, rows).items()
        kinds = frozenset((name.lower(), kind, staged.origins.get(name)) for name, kind in types)
        dialect = kinds, part.separator if isinstance(part, GridPart) else None
        if (group := dialects.setdefault(dialect, f"group_{len(dialects)}")) in groups:
            session.run(f"INSERT INTO {group} BY NAME {rows}")
            groups[group].notes += staged.notes
            groups[group].is_whole &= staged.is_whole
        else:
            session.run(f"CREATE TABLE {group} AS {rows}")
            groups[group] = staged
    session.run("DROP TABLE part")
    return groups


def _batches(parts: list[Part]) -> Iterator[list[Part]]:
    """Runs of small grids with one header, and other parts singly. A load has a high fixed cost."""

    def likeness(part: Part, bytes_so_far: int) -> object:
        if not isinstance(part, GridPart) or part.size >= LARGE_BYTES or part.header.spare:
            return part
        return part.column_names(), part.origin, part.separator, bytes_so_far // _BATCH_BYTES

    totals = accumulate(part.size for part in parts)
    for _, run in groupby(zip(parts, totals, strict=True), lambda pair: likeness(*pair)):
        yield [part for part, _ in run]


def _columns(session: Session, group: str, staged: Staged) -> dict[str, _Column]:
    columns = {name: _Column(kind, quoted(name)) for name, kind in column_types(session, group).items()}
    texts = {name: staged.origins[name] for name in columns if name in staged.origins}
    for name, (reading, why_text) in type_columns(session, group, texts).items() if texts else ():
        if reading:
            columns[name] = _Column(reading.type, reading.value(quoted(name)))
        else:
            columns[name] = _Column("VARCHAR", f"nfc_normalize({quoted(name)})", why_text)
    return columns


def _selected(group: str, columns: dict[str, _Column]) -> str:
    values = ", ".join(f"{column.value} AS {quoted(name)}" for name, column in columns.items())
    return f"SELECT {values} FROM {group}"


def _reconcile(session: Session, groups: dict[str, dict[str, _Column]]) -> dict[str, str]:
    """A column whose type differs between dialects stays as typed, and one with no values takes any type."""
    filled: dict[str, set[str]] = defaultdict(set)
    empty = set()
    for group, columns in groups.items():
        [counts] = session.run(f"SELECT count(COLUMNS(*)) FROM {group}")
        for (name, column), count in zip(columns.items(), counts, strict=True):
            if count:
                filled[name.lower()].add(_family(column.type))
            else:
                empty.add((group, name))
    remarks = {}
    for group, columns in groups.items():
        for name, column in columns.items():
            if (group, name) in empty and filled[name.lower()]:
                columns[name] = column._replace(value="NULL")
            elif column.type != "VARCHAR" and len(filled[name.lower()]) > 1:
                columns[name] = column._replace(value=f"{quoted(name)}::VARCHAR")
                remarks[name] = "its type differs from file to file"
    return remarks


def _family(kind: str) -> str:
    """The types of one family can share a column."""
    families = (r".*\]", "STRUCT.*", "DATE|TIMESTAMP.*", r"\w*INT(?:EGER)?|DOUBLE|FLOAT|DECIMAL.*")
    return next((family for family in families if re.fullmatch(family, kind, re.DOTALL)), kind)


def column_types(session: Session, source: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in session.run(f"DESCRIBE {source}")}


def _summing_sheets(session: Session, table: Table, source: str, figures: list[str]) -> list[Note]:
    """A sheet of any name may repeat the figures of its workbook's others, or only equal them by chance."""
    if not (table.of_sheets and figures):
        return []
    file, sheet = table.origin_of(table.parts[0])
    halves = " AND ".join(
        f"abs(2 * sum({each}) - sum(sum({each})) OVER (PARTITION BY {file})) < 0.02"
        for each in map(quoted, figures)
    )
    query = f"SELECT {file}, {sheet} FROM {source} GROUP BY 1, 2 QUALIFY {halves} ORDER BY 1, 2"
    return [
        Note(f"{path}: the sums of the sheet {label} equal those of all the others, so it may be their total")
        for path, label in session.run(query)
    ]


def _serial_dates(session: Session, source: str, figures: list[str]) -> dict[str, str]:
    """A spreadsheet saves a date that has lost its format as a count of days, which only the name betrays."""
    return {
        name: "may count days as a spreadsheet does; DATE '1899-12-30' + n::INT gives the date"
        for name in figures
        if re.search(r"(?<![a-z])(?:date|day|datum)$", name.lower())
        and session.run(f"SELECT bool_and({quoted(name)} BETWEEN 25000 AND 60000) FROM {source}") == [[True]]
    }


def load_log(
    session: Session, context: Context, paths: list[str], schema: str, wanted: set[str] | None
) -> Loaded:
    from rlm_core.tables.logs import LOG_COLUMNS, LOG_QUERY, LogTable

    _enter(session, schema)
    log = LogTable(context, paths, needs_text=wanted is None or "text" in wanted)
    for part in log.parts():
        session.run(
            f"CREATE TABLE {part.name} ({', '.join(f'{quoted(n)} {t}' for n, t in part.columns.items())})"
        )
        for chunks in _made_ahead(part.csv):
            session.run(f"INSERT INTO {part.name} FROM {read_csv(session.stage(chunks), part.columns)}")
    session.stage([])
    session.run(f"CREATE VIEW log AS {LOG_QUERY}")
    return Loaded(f"{schema}.log", list(LOG_COLUMNS) * log.has_text, notes=list(map(Note, log.notes)))


def _enter(session: Session, schema: str) -> None:
    session.run(f"USE main; DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}; USE {schema}")


def _made_ahead(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Batches of chunks, each made on another thread while DuckDB reads the one before."""
    rest = iter(chunks)

    def batch() -> list[bytes]:
        taken, size = [], 0
        while size < _BATCH_BYTES and (chunk := next(rest, None)) is not None:
            taken.append(chunk)
            size += len(chunk)
        return taken if size else []

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(batch)
        while ready := coming.result():
            coming = thread.submit(batch)
            yield ready
