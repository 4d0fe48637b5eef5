"""The built-ins that reach beyond the language: the context, its tables, the models and the store."""

from collections.abc import Collection

from rlm_core.host.context import CONTEXT
from rlm_core.host.host import Host
from rlm_core.host.judge import JUDGE, llm_extract
from rlm_core.host.models import MODELS, REPORTING
from rlm_core.host.store import SEARCH, STORE
from rlm_core.host.tables import TABLES

# By their headings in the manual.
SECTIONS = {
    "The context": (CONTEXT,),
    "Tables and logs": (TABLES,),
    "Models": (MODELS, JUDGE, REPORTING),
    "Search and the store": (SEARCH, STORE),
}
LIBRARIES = tuple(library for section in SECTIONS.values() for library in section)


def needs_model(names: Collection[str]) -> bool:
    """Whether a script that uses these built-ins may call a model, or ask what that would cost."""
    return any(builtin.name in names for library in (MODELS, JUDGE) for builtin in library)


def needs_context(names: Collection[str]) -> bool:
    readers = {builtin.name for library in (CONTEXT, TABLES, SEARCH, STORE) for builtin in library}
    return not {*readers, llm_extract.__name__}.isdisjoint(names)


__all__ = [
    "CONTEXT",
    "JUDGE",
    "LIBRARIES",
    "MODELS",
    "REPORTING",
    "SEARCH",
    "SECTIONS",
    "STORE",
    "TABLES",
    "Host",
    "needs_context",
    "needs_model",
]
