"""The standard library. Importing a module declares its built-ins."""

from rlm_core.lang.library import (  # noqa: F401
    arrays,
    counting,
    csv_text,
    dates,
    formatting,
    general,
    iteration,
    json_text,
    maps,
    number_text,
    numbers,
    ordering,
    regexes,
    sets,
    splitting,
    statistics,
    strings,
)
from rlm_core.lang.library.table import STANDARD

# Called as methods, these have the text as their receiver: `text.regex_match(pattern)`.
PATTERN_FIRST = frozenset(
    name
    for builtin in STANDARD
    if builtin.section == regexes.builtin.title
    for name in (builtin.name, *builtin.aliases)
)

__all__ = ["PATTERN_FIRST", "STANDARD"]
