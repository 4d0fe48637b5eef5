"""The `log` table: records with their time, level and pattern, from text in any layout."""

from rlm_core.tables.logs.json_lines import is_json_log
from rlm_core.tables.logs.layouts import is_log
from rlm_core.tables.logs.table import LOG_COLUMNS, LOG_QUERY, LogTable

__all__ = ["LOG_COLUMNS", "LOG_QUERY", "LogTable", "is_json_log", "is_log"]
