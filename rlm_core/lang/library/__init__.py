"""The standard library. Importing a module declares its built-ins."""

from rlm_core.lang.library import (  # noqa: F401
    arrays,
    characters,
    counting,
    csv_text,
    dates,
    formatting,
    general,
    iteration,
    json_text,
    maps,
    notebook,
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

__all__ = ["STANDARD"]
