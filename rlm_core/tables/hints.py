"""What an error adds to DuckDB's message: the names that the query may have meant."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from rlm_core.tables.quoting import plain_name, sql_name
from rlm_core.tables.table import Table

_SHOWN_TABLES, _SHOWN_COLUMNS = 8, 30


def no_such_table(written: str, names: list[str]) -> str:
    if not names:
        return f"there is no table `{written}`, nor any other"
    plain = plain_name(written)
    alike = [name for name in names if plain in name or name in plain]
    nearest = dict.fromkeys([*get_close_matches(plain, names[:2000], 5), *alike[:5], *names[:_SHOWN_TABLES]])
    which = "the tables are" if len(names) <= _SHOWN_TABLES else f"the nearest of {len(names):,} are"
    return f"there is no table `{written}`; {which} {', '.join(map(sql_name, list(nearest)[:_SHOWN_TABLES]))}"


def with_hints(message: str, words: Collection[str], tables: Iterable[Table]) -> str:
    # The list of a function's overloads is long, and seldom the help that is needed.
    lines = [re.sub(r"\n\tCandidate functions:.*?(?=\n\nLINE|\Z)", "", message, flags=re.DOTALL).strip()]
    if re.search(r"column.*not found|not have a column|Could not find key", message, re.IGNORECASE):
        for table in tables:
            columns = [column.name for column in table.shape.columns]
            if len(columns) > _SHOWN_COLUMNS:
                near = [match for word in sorted(words)[:20] for match in get_close_matches(word, columns)]
                columns = list(dict.fromkeys(near + columns))
            more = ", …" * (len(columns) > _SHOWN_COLUMNS)
            lines.append(f"{table.name} has {', '.join(map(sql_name, columns[:_SHOWN_COLUMNS]))}{more}")
        lines += ["rows keep their file's order, and row_number() OVER () numbers them"] * ("rowid" in words)
    return "\n".join(lines)
