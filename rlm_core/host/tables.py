"""SQL over the tables and logs of the context."""

from rlm_core.lang import Library

TABLES = Library()
