"""Names and texts, written into SQL."""

import re
import unicodedata

# DuckDB's keywords that cannot name both a table and a column. A test compares them with its own list.
RESERVED = frozenset(
    """all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast
    check collate collation column concurrently constraint create cross default deferrable desc describe
    distinct do else end except false fetch for foreign freeze from full glob group having ilike in initially
    inner intersect into is isnull join lambda lateral leading left like limit natural not notnull null offset
    on only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify
    references returning right select semi show similar some summarize symmetric table tablesample then to
    trailing true union unique unpack unpivot using variadic verbose when where window with""".split()  # noqa: SIM905
)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "'||chr(0)||'") + "'"


def sql_name(name: str) -> str:
    """A name as a query must write it: in quotes only if it needs them."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in RESERVED else quoted(name)


def column_name(text: str) -> str:
    """A header's cell as a name that can be typed: on one line, with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split())


def plain_name(text: str) -> str:
    """A file's or a sheet's name as a table's: `Sales Q1 (2)` is `sales_q1_2`."""
    letters = unicodedata.normalize("NFC", text.lower())
    kept = "".join(
        c if c.isalnum() or c == "_" or unicodedata.category(c)[0] == "M" else " " for c in letters
    )
    return "_".join(kept.split())
