"""The program of the worker: DuckDB behind a pipe. It is run as a file and imports nothing of ours.

A request is a line of JSON. Its reply is any number of lines that start with `+`, each a batch of rows,
and then one line with an object: the `columns`, or an `error`.
"""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

BATCH_CHARS = 100_000


def main(settings: dict[str, Any]) -> None:
    os.umask(0o077)
    threading.Thread(
        target=_outlive_no_parent, args=(settings["parent"], settings["spill"]), daemon=True
    ).start()
    try:
        sys.path[:] = settings["import_path"]
        import duckdb

        connection = duckdb.connect(config=settings["config"])
        connection.execute(settings["setup"])
        for line in sys.stdin.buffer:
            try:
                reply = _serve(connection, json.loads(line))
            except (duckdb.Error, UnicodeError, MemoryError) as error:
                reply = {"error": str(error), "kind": type(error).__name__}
            _send(json.dumps(reply))
    except Exception as error:
        _send(json.dumps({"error": f"the SQL engine failed: {error!r}", "kind": "FatalException"}))
    finally:
        _leave(settings["spill"])


def _serve(connection: Any, request: dict[str, Any]) -> dict[str, Any]:
    if "run" in request:
        _send("+" + json.dumps(connection.execute(request["run"]).fetchall(), default=str))
        return {}
    statements = connection.extract_statements(request["query"])
    if len(statements) != 1 or statements[0].type.name != "SELECT":
        return {"error": "a query is one SELECT", "kind": "ParserException"}
    connection.execute("SELECT setseed(0); BEGIN TRANSACTION READ ONLY")
    try:
        rows = connection.sql(request["query"])
        columns, types = rows.columns, rows.types
        if request["sort"]:
            rows = rows.order(", ".join(f"#{place}" for place in range(1, len(columns) + 1)))
        cells = ", ".join(_plain(f"#{place}", kind) for place, kind in enumerate(types, 1))
        encoded = rows.project(f"json_array({cells})::VARCHAR").iter_rows()
        count = 0
        for batch in _batches(encoded):
            count += len(batch)
            _send(f"+[{','.join(batch)}]")
        return {"columns": columns, "types": list(map(str, types)), "count": count}
    finally:
        connection.execute("ROLLBACK")


def _batches(rows: Iterable[tuple[str]]) -> Iterator[list[str]]:
    batch, size = [], 0
    for (row,) in rows:
        batch.append(row)
        size += len(row)
        if size >= BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _plain(column: str, kind: Any) -> str:
    """SQL for a value as JSON should carry it."""
    if kind.id == "decimal":
        return f"{column}::{'DOUBLE' if dict(kind.children)['scale'] else 'HUGEINT'}"
    if kind.id == "float":
        return f"{column}::VARCHAR::DOUBLE"
    if kind.id.startswith("timestamp"):
        return f"regexp_replace(regexp_replace({column}::VARCHAR, ' ', 'T'), '\\+00$', '')"
    return column


def _send(line: str) -> None:
    sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


def _outlive_no_parent(parent: int, spill: str) -> None:
    while os.getppid() == parent:
        time.sleep(0.05)
    _leave(spill)


def _leave(spill: str) -> None:
    # Renamed first, so that a query that is still spilling cannot add a file to it.
    gone = f"{spill}-gone"
    if os.path.isdir(spill):
        os.rename(spill, gone)
        shutil.rmtree(gone, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
