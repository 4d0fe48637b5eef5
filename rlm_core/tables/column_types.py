"""The reading of each column of text in a loaded table, found from all its rows."""

from collections.abc import Sequence

from rlm_core.tables.quoting import literal, quoted
from rlm_core.tables.readings import Origin, Reading, SampledCells, Typing, choose_reading
from rlm_core.tables.session import Session

_SAMPLED_CELLS = 200
_FEW_CELLS = 20


def type_columns(session: Session, table: str, origins: dict[str, Origin]) -> dict[str, Typing]:
    """What the first rows suggest is checked in one pass. Only columns in doubt are asked about singly."""
    starts = ", ".join(f"left({quoted(name)}, 200)" for name in origins)
    rows = session.run(f"SELECT {starts} FROM {table} LIMIT {_SAMPLED_CELLS}")
    cells, typings = {}, {}
    for at, (name, origin) in enumerate(origins.items()):
        cells[name] = column = _LoadedCells(
            session, table, quoted(name), [row[at] for row in rows if row[at]]
        )
        if len(rows) == _SAMPLED_CELLS and len(column.sample) < _FEW_CELLS:
            column.sample = column.where("true", _SAMPLED_CELLS)
        typings[name] = choose_reading(SampledCells(column.sample), origin)
    doubted = [name for name, typing in typings.items() if typing.why_text]
    if expected := {name: typing.reading for name, typing in typings.items() if typing.reading}:
        checks = ", ".join(f"bool_or({cells[name].misfits(reading)})" for name, reading in expected.items())
        [failures] = session.run(f"SELECT {checks} FROM {table}")
        doubted += [name for name, failed in zip(expected, failures, strict=True) if failed]
    return typings | {name: choose_reading(cells[name], origins[name]) for name in doubted}


class _LoadedCells:
    def __init__(self, session: Session, table: str, column: str, sample: Sequence[str]) -> None:
        self._session, self._table, self._column = session, table, column
        self.sample = sample

    def misfit(self, reading: Reading) -> str | None:
        return next(iter(self.where(self.misfits(reading))), None)

    def first(self, pattern: str) -> str | None:
        return next(iter(self.where(f"regexp_full_match({self._column}, {literal(pattern)})")), None)

    def misfits(self, reading: Reading) -> str:
        cell = self._column
        return f"{cell} <> '' AND (NOT {reading.fits(cell)} OR {reading.value(cell)} IS NULL)"

    def where(self, condition: str, limit: int = 1) -> list[str]:
        cell = self._column
        found = (
            f"SELECT left({cell}, 200) FROM {self._table} WHERE {cell} <> '' AND ({condition}) LIMIT {limit}"
        )
        return [text for (text,) in self._session.run(found)]
