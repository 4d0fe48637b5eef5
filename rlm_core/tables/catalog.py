"""The tables of a context, and their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, count

from rlm_common.wording import plural
from rlm_core.context import Context
from rlm_core.tables.errors import QueryError
from rlm_core.tables.finding import files_to_try, find_parts
from rlm_core.tables.grids import SheetPart
from rlm_core.tables.json_files import JsonPart
from rlm_core.tables.quoting import plain_name
from rlm_core.tables.table import Note, Part, Table
from rlm_core.tables.texts import Text
from rlm_store.sources import formats

LOG = "log"
_FEWEST_SHEETS = 3
_SUMMARY = re.compile(
    r"(?i)total|summary|overview|consolidat|combined|gesamt|\b(?:all|sum|ytd|year|annual)\b(?! ?\d)"
)


class Catalog:
    """Made from the files' names and first lines, without DuckDB."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.unreadable: list[str] = []
        """Why files that should have given tables gave none."""
        self._parts: dict[str, list[Part]] = {}
        self._only_tables: set[str] = set()
        for file in files_to_try(context):
            try:
                parts, is_all = find_parts(context, file)
            except QueryError as error:
                self.unreadable.append(str(error))
                parts, is_all = [], True
            if parts:
                self._parts[file.path] = parts
            if is_all:
                self._only_tables.add(file.path)

    @property
    def table_bytes(self) -> int:
        return sum(parts[0].size for path, parts in self._parts.items() if path in self._only_tables)

    @cached_property
    def log_paths(self) -> list[str]:
        """The files whose records are the rows of `log`."""
        return [
            file.path
            for file in self.context.files
            if file.path not in self._only_tables
            or (self._is_json(file.path) and _is_json_log(Text(self.context, file)))
        ]

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By name, without `log`. The tables of folders come first."""
        found = [*self._folder_tables(), *self._file_tables()]
        reserved = [LOG] if any(names[0] == LOG for _, names in found) and self.log_paths else []
        tables: dict[str, Table] = {}
        for table, name in zip(
            (table for table, _ in found), _distinct([names for _, names in found], reserved), strict=True
        ):
            table.name, tables[name] = name, table
        for table in self._sheet_tables():
            names = chain([table.name], (f"{table.name}_{number}" for number in count(2)))
            table.name = next(name for name in names if name not in tables and name != LOG)
            tables[table.name] = table
        return tables

    def is_whole_file(self, table: Table) -> bool:
        return table.files[0] in self._only_tables and table.parts == self._parts[table.files[0]]

    def _is_json(self, path: str) -> bool:
        return any(isinstance(part, JsonPart) for part in self._parts.get(path, ()))

    def _file_tables(self) -> Iterator[tuple[Table, list[str]]]:
        """Each with the names that it could have, the shortest first."""
        for path, parts in self._parts.items():
            folder, _, file_name = path.rpartition("/")
            stem, suffix = _stem(file_name), formats.suffix_of(file_name)
            source = self.context.source(path)
            is_database = source is not None and source.known_format is formats.SQLITE
            for part in parts:
                label = part.label if len(parts) > 1 or is_database else ""
                names = [
                    stem,
                    f"{folder.rpartition('/')[2]} {stem}",
                    f"{folder} {stem}",
                    f"{stem} {suffix}",
                    path,
                ]
                yield Table("", [part]), [plain_name(f"{name} {label}") or "data" for name in names]

    @cached_property
    def _folders(self) -> dict[str, list[Part]]:
        folders: dict[str, list[Part]] = defaultdict(list)
        for path, parts in self._parts.items():
            source = self.context.source(path)
            is_database = source is not None and source.known_format is formats.SQLITE
            if path in self._only_tables and not is_database:
                folders[(source.uri if source else path).rpartition("/")[0]] += parts
        return folders

    def _folder_tables(self) -> Iterator[tuple[Table, list[str]]]:
        for folder, parts in self._folders.items():
            name, whole_files = _name_of(folder), [part for part in parts if len(self._parts[part.file]) == 1]
            for number, group in enumerate(_with_like_columns(whole_files, 2), 1):
                table = Table("", group, folder=name)
                first = name if number == 1 else f"{name}_{number}"
                if others := sorted({part.file for part in parts} - set(table.files)):
                    named = ", ".join(others[:3]) + ", …" * (len(others) > 3)
                    apart = f"{plural(len(others), 'file')} with other columns or several tables"
                    table.notes.append(Note(f"not in the table {first}: {apart} ({named})"))
                yield table, [first, f"{first}_all", plain_name(" ".join([*folder.split("/")[-2:-1], first]))]

    def _sheet_tables(self) -> Iterator[Table]:
        """Named after their workbook or, if they are of several, after its folder."""
        for folder, parts in self._folders.items():
            sheets = [part for part in parts if isinstance(part, SheetPart)]
            for group in _with_like_columns(sheets, _FEWEST_SHEETS):
                kept = [part for part in group if not _SUMMARY.search(part.label)]
                if len(files := {part.file for part in kept}) < len(kept):
                    name = _name_of(folder if len(files) > 1 else group[0].file)
                    labels = dict.fromkeys(part.label for part in group if part not in kept)
                    notes = [
                        Note(f"the sheet {label} may sum up the others, so it is left out")
                        for label in labels
                    ]
                    yield Table(name, kept, _name_of(folder), of_sheets=True, notes=notes)


def _with_like_columns(parts: Sequence[Part], fewest: int) -> list[list[Part]]:
    """The largest groups first."""
    alike: dict[frozenset[str], list[Part]] = defaultdict(list)
    for part in parts if len(parts) >= fewest else ():
        with suppress(QueryError):
            alike[frozenset(map(str.lower, part.column_names()))].append(part)
    groups = (group for columns, group in alike.items() if columns and len(group) >= fewest)
    return sorted(groups, key=len, reverse=True)


def _name_of(path: str) -> str:
    return plain_name(_stem(path.rpartition("/")[2])) or "files"


def _is_json_log(text: Text) -> bool:
    from rlm_core.tables.logs import is_json_log

    return is_json_log(text.first_block())


def _stem(file_name: str) -> str:
    """A name without the extensions for its format and its compression."""
    suffix = formats.suffix_of(file_name)
    if suffix:
        return file_name[
            : file_name.lower().rindex(f".{suffix}") + len(f".{suffix}") * (not suffix[0].isalpha())
        ]
    return file_name[0] + file_name[1:].partition(".")[0] if file_name else ""


def _distinct(choices: list[list[str]], reserved: list[str]) -> Iterator[str]:
    """For each table, the first of its names that no other could have."""
    wanted = Counter(name for names in choices for name in set(names))
    firsts = Counter(names[0] for names in choices)
    taken = set(reserved)
    for names in choices:
        free = (name for name in names if name not in taken)
        name = next(
            (name for name in free if wanted[name] == 1 or (name == names[0] and firsts[name] == 1)), None
        )
        number = 1
        while name is None or name in taken or (name != names[0] and name in firsts):
            name, number = f"{names[0]}_{number}", number + 1
        taken.add(name)
        yield name
