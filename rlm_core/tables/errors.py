"""Why a query gives no rows."""

from rlm_common.errors import InputError


class QueryError(InputError):
    """The query is wrong or not allowed, or a table that it names cannot be read."""


class QueryLimitExceeded(QueryError):
    """The query needed more time, memory or disk than it may have."""
