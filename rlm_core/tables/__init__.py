"""The tables and logs of a context, as SQL.

A `Catalog` finds and names the tables, and describes them from samples. A `Database` loads those that a
query names into a `Worker`, the process that runs DuckDB.
"""

from rlm_core.tables.catalog import Catalog
from rlm_core.tables.errors import QueryError, QueryLimitExceeded
from rlm_core.tables.quoting import sql_name
from rlm_core.tables.table import Column, Note, Shape, Table

__all__ = ["Catalog", "Column", "Note", "QueryError", "QueryLimitExceeded", "Shape", "Table", "sql_name"]
