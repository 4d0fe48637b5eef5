"""The shape of a loaded table, from all its rows. A model that has this need not spend a turn on looking."""

from collections.abc import Iterator
from itertools import compress

from rlm_core.tables.loading import Loaded, column_types
from rlm_core.tables.quoting import quoted, sql_name
from rlm_core.tables.session import Session
from rlm_core.tables.table import Column, Shape, as_shown, spellings_remark

_MOST_CATEGORIES, _MOST_FORMS, _MOST_PUNCTUATIONS, _EXAMPLES = 24, 12, 8, 3
_FEW_CELLS, _FEW_CHARACTERS = 100, 1200
_MOST_FIELDS = 20
_ORIGINS = ("_file", "_sheet")
_KEY_COLUMNS = 2  # A key seldom stands further right.
# Longer text is prose, whose forms are as many as its values.
_LONGEST_CODE = 40
_ORDERED = ("BIGINT", "HUGEINT", "UBIGINT", "INTEGER", "DOUBLE", "FLOAT", "DECIMAL", "DATE", "TIME")
_FILL_DOWN = (
    "is mostly NULL. If a value holds for the rows below it, which keep the file's order, "
    "use last_value(… IGNORE NULLS) OVER (ROWS UNBOUNDED PRECEDING)"
)


def _one_of_each_kind(varying: str, most: int) -> str:
    """Codes are of a kind if they differ only in what `varying` matches. One too many shows an excess."""
    return f"""SELECT min_by(cell, (-n, cell), {most + 1}) FROM (
        SELECT min_by(cell, (-n, cell)) AS cell, sum(n) AS n FROM spellings
        WHERE (SELECT max(strlen(cell)) FROM spellings) <= {_LONGEST_CODE}
        GROUP BY regexp_replace(cell, '{varying}', '0', 'g')
    )"""


_FORMS = _one_of_each_kind(r"\d+", _MOST_FORMS)
_PUNCTUATIONS = _one_of_each_kind(r"[\pL\d]+", _MOST_PUNCTUATIONS)
_OF_TEXT = f"""
WITH spellings AS (SELECT {{cell}} AS cell, count(*) AS n FROM {{table}} WHERE {{cell}} NOT NULL GROUP BY 1),
words AS MATERIALIZED (
    SELECT first(cell ORDER BY n DESC, cell) AS cell, first(cell ORDER BY n, cell DESC) AS rarest, sum(n) AS n
    FROM spellings GROUP BY lower(trim(cell))
)
SELECT
    (SELECT count(*) FROM spellings),
    (SELECT min_by(left(cell, 200), (-n, cell), {_MOST_CATEGORIES}) FROM spellings),
    (SELECT min_by(left(cell, 200), (-n, cell), {_MOST_CATEGORIES + 1}) FROM words),
    (SELECT min_by([left(cell, 200), left(rarest, 200)], (-n, cell)) FROM words WHERE cell <> rarest),
    ({_FORMS}),
    ({_PUNCTUATIONS})
"""
_OF_A_KEY = """
SELECT bool_or(COLUMNS(*)) FROM (
    SELECT {varies} FROM {table} WHERE {key} IN (SELECT {key} FROM {table} GROUP BY 1 HAVING count(*) > 1)
    GROUP BY {key}
)
"""


def profile(session: Session, loaded: Loaded, sampled: Shape) -> Shape:
    table, types = loaded.source, column_types(session, loaded.source)
    examples = {column.name: column.values for column in sampled.columns}
    [[rows, *filled]] = session.run(f"SELECT count(*), count(COLUMNS(*)) FROM {table}")
    columns, mostly_unique = [], set()
    for (name, kind), count in zip(types.items(), filled, strict=True):
        if fields := _of_fields(session, table, name, kind):
            columns += fields
            continue
        column, distinct = _of_column(session, table, Column(name, kind, examples.get(name, ())), count, rows)
        remark = loaded.serial_dates.get(name, column.remark)
        columns.append(column._replace(why_text=loaded.why_text.get(name, ""), remark=remark))
        if 2 * distinct > rows:
            mostly_unique.add(name)
    notes = [note.message for note in loaded.notes]
    if columns[0].type == "VARCHAR" and 0 < 2 * filled[0] < rows and _starts_filled(session, table):
        columns[0] = columns[0]._replace(remark=_FILL_DOWN)
    few = rows * len(columns) <= _FEW_CELLS
    if not few and not any(column.facts == "unique" and not column.path for column in columns):
        key = next(filter(mostly_unique.__contains__, list(types)[:_KEY_COLUMNS]), None)
        notes += _repeats(session, table, rows, list(types), key)
    cells = session.run(f"SELECT COLUMNS(*)::VARCHAR FROM {table}") if few else []
    return Shape(columns, rows, True, notes, cells if len(str(cells)) <= _FEW_CHARACTERS else ())


def _of_column(session: Session, table: str, column: Column, filled: int, rows: int) -> tuple[Column, int]:
    """With the number of distinct values, where that was counted."""
    name, kind, distinct = column.name, column.type, 0
    if not filled:
        column = Column(name, kind)
    elif kind == "VARCHAR":
        column, distinct = _of_text(session, table, name, filled)
    elif kind.startswith(_ORDERED) and not kind.endswith("]"):
        column, distinct = _of_figures(session, table, name, kind)
    facts = ["unique" if distinct == filled else f"{distinct:,} distinct"] * bool(distinct)
    facts += [f"{rows - filled:,} NULL"] * (filled < rows)
    return column._replace(facts=", ".join(facts)), distinct


def _of_fields(session: Session, table: str, name: str, kind: str) -> list[Column]:
    """The fields within a nested column, if it has some but not too many."""
    if not kind.startswith("STRUCT") or kind.count(",") >= _MOST_FIELDS:
        return []
    columns = []
    for path, source, inner in _leaves(session, f"(SELECT {quoted(name)} AS cell FROM {table})", kind):
        [[rows, filled]] = session.run(f"SELECT count(*), count(cell) FROM {source}")
        column, _ = _of_column(session, source, Column("cell", inner), filled, rows)
        columns.append(column._replace(name=name + path, path=sql_name(name) + path))
    return columns


def _leaves(session: Session, source: str, kind: str) -> Iterator[tuple[str, str, str]]:
    """Each field within the column `cell` of a subquery: its path, a like subquery, and its type."""
    if kind.endswith("[]"):
        steps = {"[]": ("unnest(cell)", kind.removesuffix("[]"))}
    elif kind.startswith("STRUCT"):
        types = column_types(session, f"SELECT cell.* FROM {source}")
        steps = {f".{sql_name(name)}": (f"cell.{quoted(name)}", inner) for name, inner in types.items()}
    else:
        yield "", source, kind
        return
    for step, (value, inner) in steps.items():
        for path, leaf, leaf_kind in _leaves(session, f"(SELECT {value} AS cell FROM {source})", inner):
            yield step + path, leaf, leaf_kind


def _repeats(session: Session, table: str, rows: int, names: list[str], key: str | None) -> Iterator[str]:
    """How many rows are copies, and what tells apart those that share a key, such as a revision's number."""
    own = [name for name in names if name not in _ORIGINS] or names
    distinct = f"SELECT DISTINCT {', '.join(map(quoted, own))} FROM {table}"
    [[different]] = session.run(f"SELECT count(*) FROM ({distinct})")
    aside = f" but {' and '.join(name for name in names if name not in own)}" * (own != names)
    copies = f"{rows - different:,} rows repeat another in every column{aside}"
    yield copies if different < rows else "no row repeats"
    if key:
        varies = ", ".join(f"count(DISTINCT [{quoted(name)}]) > 1" for name in own)
        [verdicts] = session.run(_OF_A_KEY.format(varies=varies, table=table, key=quoted(key)))
        if differing := ", ".join(compress(own, verdicts)):
            yield f"rows with the same {key} differ only in {differing}"


def _starts_filled(session: Session, table: str) -> bool:
    return bool(session.run(f"SELECT #1 NOT NULL FROM {table} LIMIT 1")[0][0])


def _of_figures(session: Session, table: str, name: str, kind: str) -> tuple[Column, int]:
    """With the number of distinct values, if the column may be a key."""
    cell = quoted(name)
    counted = f"count(DISTINCT {cell})" if "INT" in kind else "0"
    [[low, high, distinct]] = session.run(
        f"SELECT min({cell})::VARCHAR, max({cell})::VARCHAR, {counted} FROM {table}"
    )
    return Column(name, kind, [f"{low} to {high}" if low != high else low]), distinct


def _of_text(session: Session, table: str, name: str, count: int) -> tuple[Column, int]:
    """With the number of distinct values, unless they are all listed."""
    query = _OF_TEXT.format(cell=quoted(name), table=table)
    [[distinct, commonest, words, variants, forms, punctuations]] = session.run(query)
    remark = spellings_remark(*variants) if variants else ""
    column = Column(name, "VARCHAR", as_shown(commonest[:_EXAMPLES]), remark=remark)
    if distinct <= _MOST_CATEGORIES:
        return column._replace(values=as_shown(commonest), cover="only"), distinct * (distinct == count)
    if len(words) <= _MOST_CATEGORIES:
        return column._replace(values=as_shown(words), cover="only variants of"), 0
    if forms and len(forms) <= _MOST_FORMS:
        return column._replace(values=as_shown(forms), cover="all like"), distinct
    if punctuations and len(punctuations) <= _MOST_PUNCTUATIONS:
        return column._replace(values=as_shown(punctuations), cover="all punctuated like"), distinct
    return column, distinct
