"""What a query may do, judged on DuckDB's own syntax tree, and which tables and columns it names."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rlm_core.tables.errors import QueryError
from rlm_core.tables.quoting import literal
from rlm_core.tables.session import Session

MAX_QUERY_CHARS = 1_000_000
TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "unnest")
SOURCES = (
    "BASE_TABLE",
    "EMPTY",
    "EXPRESSION_LIST",
    "JOIN",
    "PIVOT",
    "SHOW_REF",
    "SUBQUERY",
    "TABLE_FUNCTION",
)

# Functions that show or change the engine's own state, or take SQL as text. A test checks this against
# DuckDB's list of functions that are not pure, and of the macros that use them.
ENGINE_FUNCTIONS = re.compile(
    r"current_(?:setting|query|query_id|connection_id|transaction_id|database|catalog|schemas?)|txid_current"
    r"|in_search_path|getenv|getvariable|setseed|nextval|currval|setval|sleep_ms|stats|vector_type|write_log"
    r"|parse_duckdb_log_message|json_(?:de)?serialize_\w+|get_block_size|format_type|pg_\w+|duckdb_\w+"
)
CLOCK_FUNCTIONS = re.compile(
    r"now|today|ago|uuidv7|transaction_timestamp|get_current_time(?:stamp)?"
    r"|(?:current_)?local(?:time|timestamp)|current_(?:date|time|timestamp)"
)
# DuckDB's own views have such names, and a name with a point or a slash may be taken for a file's.
_SYSTEM_NAME = re.compile(r"(?:duckdb|pg|pragma|sqlite)_.*|.*[./\\].*", re.DOTALL)
_ONE_SELECT = "a query is one SELECT: it cannot create, change, load or set anything"


@dataclass
class Query:
    tables: list[str] = field(default_factory=list)
    """The names in its FROM clauses, as written, with NUL between the parts of a qualified one."""
    defined: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """Whatever may be the name of a column, in lower case."""
    bare_words: set[str] = field(default_factory=set)
    """Those that stand without a table's name before them."""
    needs_all_columns: bool = False
    spellings: dict[str, str] = field(default_factory=dict)
    """The columns that it selects as they are, by their names in lower case."""
    clock_words: set[str] = field(default_factory=set)
    is_unordered: bool = False
    """Whether it gives groups or distinct rows, and leaves their order to chance."""


def check_query(session: Session, text: str) -> Query:
    if len(text) > MAX_QUERY_CHARS or "\0" in text:
        raise QueryError(f"a query has at most {MAX_QUERY_CHARS:,} characters and no NUL; pass data as rows")
    [[tree]] = session.run(f"SELECT json_serialize_sql({literal(text)})::VARCHAR")
    try:
        parsed = json.loads(tree)
    except RecursionError:
        raise QueryError("the query is nested too deeply; split it up") from None
    if parsed["error"]:
        raise QueryError(_parse_failure(parsed, text))
    if len(parsed["statements"]) != 1:
        raise QueryError(
            f"{_ONE_SELECT}; send each by itself" if parsed["statements"] else "the query is empty"
        )
    top = parsed["statements"][0]["node"]
    query, aliases = Query(is_unordered=_is_unordered(top)), set()
    for selected in top.get("select_list", ()):
        if selected["class"] == "COLUMN_REF" and not selected["alias"]:
            query.spellings[selected["column_names"][-1].lower()] = selected["column_names"][-1]
    for node in _nodes(top):
        if "class" in node:
            _check_expression(node, query)
        elif "sample" in node and "alias" in node:
            _check_source(node, query)
            aliases |= {node["alias"].lower(), node.get("table_name", "").lower()}
        elif "cte_map" in node:
            _check_select(node, query)
    # A table's name, used as a value, is its whole row.
    query.needs_all_columns |= bool(aliases & query.bare_words)
    return query


def _parse_failure(parsed: dict[str, Any], text: str) -> str:
    if parsed["error_type"] != "parser":
        return _ONE_SELECT + (
            "; give PIVOT its values, as in `ON year IN (2023, 2024)`" if "pivot" in text.lower() else ""
        )
    at = int(parsed.get("position", 0))
    near = f"\n{text[max(0, at - 60) : at]} ▶ {text[at : at + 60]}" if "position" in parsed else ""
    return f"Parser Error: {parsed['error_message']}{near}"


def _nodes(top: dict[str, Any]) -> Iterator[dict[str, Any]]:
    waiting: list[Any] = [top]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _check_select(node: dict[str, Any], query: Query) -> None:
    if node["type"] not in ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"):
        raise QueryError(_ONE_SELECT)
    for entry in node["cte_map"]["map"]:
        if _SYSTEM_NAME.fullmatch(name := entry["key"].lower()):
            raise QueryError(f"WITH cannot define `{name}`; choose another name")
        query.defined.add(name)


def _check_source(node: dict[str, Any], query: Query) -> None:
    kind = node["type"]
    if kind not in SOURCES:
        raise QueryError(_ONE_SELECT)
    if kind == "TABLE_FUNCTION":
        if (name := node["function"].get("function_name", "").lower()) not in TABLE_FUNCTIONS:
            raise QueryError(
                f"{name}() is not available: a query reads only the context's tables, by their names, "
                f"and {', '.join(TABLE_FUNCTIONS)}"
            )
    elif kind == "BASE_TABLE" or (kind == "SHOW_REF" and not node.get("query")):
        path = node.get("qualified_name", {}).get("path") or [node.get("table_name") or "tables"]
        query.tables.append("\0".join(path))
    query.words.update(name.lower() for name in node.get("using_columns", ()))
    if kind in ("PIVOT", "SHOW_REF") or node.get("ref_type") == "NATURAL" or node.get("column_name_alias"):
        query.needs_all_columns = True


def _check_expression(node: dict[str, Any], query: Query) -> None:
    called = node.get("function_name", "").lower()
    names = [name.lower() for name in node.get("column_names", ())]
    # In `amount.round()`, the column is given as the function's schema.
    query.words.update(names, (name.lower() for name in node.get("qualified_name", {}).get("path", ())[:-1]))
    if len(names) == 1:
        query.bare_words.add(names[0])
    if node["class"] in ("STAR", "POSITIONAL_REFERENCE"):
        query.needs_all_columns = True
    if ENGINE_FUNCTIONS.fullmatch(called):
        raise QueryError(f"{called}() is not available: a query reads only the context's tables")
    keyword = names[0] if len(names) == 1 and names[0].startswith(("current_", "localtime")) else ""
    is_age = called == "age" and len(node["arguments"]) + len(node["qualified_name"]["path"]) == 2
    if is_age or CLOCK_FUNCTIONS.fullmatch(called or keyword):
        query.clock_words.add(f"{called}()" if called else keyword)


def refuse_clock(query: Query, columns: set[str]) -> None:
    """A keyword such as `current_time` is the clock only if no column has that name."""
    if words := query.clock_words - columns:
        raise QueryError(
            f"`{min(words)}` reads the clock, but a script must give the same result each time; "
            "write the date, as in DATE '2025-01-31', or use the latest one in the data"
        )


def _is_unordered(node: dict[str, Any]) -> bool:
    modifiers = {modifier["type"] for modifier in node["modifiers"]}
    if modifiers - {"DISTINCT_MODIFIER"}:
        return False
    is_grouped = node.get("group_expressions") or node.get("aggregate_handling") == "FORCE_AGGREGATES"
    return bool(modifiers or is_grouped or node.get("setop_all") is False)
