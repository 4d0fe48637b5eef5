"""A script's own arrays, as tables."""

from collections.abc import Collection

from rlm_core.tables.json_files import stage_objects
from rlm_core.tables.quoting import quoted
from rlm_core.tables.session import Session
from rlm_core.tables.table import Part, Sample, Staged


class GivenPart(Part):
    """Rows as JSON Lines. With no row to show its columns, it has those of `columns_if_empty`."""

    def __init__(self, name: str, lines: list[bytes], columns_if_empty: Collection[str]) -> None:
        super().__init__(f"the table `{name}`", sum(map(len, lines)))
        self._lines, self._columns_if_empty = lines, columns_if_empty

    def take_sample(self) -> Sample:
        return Sample({}, len(self._lines), True)

    def stage(self, session: Session, target: str, wanted: Collection[str] | None) -> Staged:
        if not self._lines:
            columns = ", ".join(
                f"NULL AS {quoted(name)}" for name in sorted(self._columns_if_empty or ["value"])
            )
            session.run(f"CREATE TABLE {target} AS SELECT {columns} WHERE false")
            return Staged()
        origins = stage_objects(session, target, self.file, self._lines).origins
        return Staged({name: origin for name, origin in origins.items() if origin == "numbers"})
