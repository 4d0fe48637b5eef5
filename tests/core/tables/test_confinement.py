import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress

import duckdb
import psutil
import pytest

from rlm_core import Limits, run_script
from rlm_core.tables import QueryError, QueryLimitExceeded
from rlm_core.tables import process as process_module
from rlm_core.tables import worker as worker_module
from rlm_core.tables.checking import CLOCK_FUNCTIONS, ENGINE_FUNCTIONS
from tests.support import RLM, ask, model, told

TABLE = "a,n\nx,1\n"
ENDLESS = "SELECT count(*) FROM range(1000000000) a, range(1000000000) b WHERE a.range + b.range < 0"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("FROM read_csv('{file}')", "read_csv.. is not available"),
        ("FROM '{file}'", "no table"),
        ("SELECT (SELECT 1 FROM t, LATERAL glob('{file}'))", "glob.. is not available"),
        ("DESCRIBE FROM read_text('{file}')", "not available"),
        ("SUMMARIZE '{file}'", "no table"),
        ("FROM query('SELECT 1')", "not available"),
        ("COPY t TO '{file}'", "one SELECT"),
        ("ATTACH '{file}'", "one SELECT"),
        ("LOAD json", "one SELECT"),
        ("SET threads = 2", "one SELECT"),
        ("SELECT 1; DROP TABLE t", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("WITH gone AS (DELETE FROM t RETURNING n) FROM gone", "one SELECT|Parser"),
        ("FROM duckdb_settings()", "not available"),
        ("FROM pg_settings", "no table"),
        ("FROM information_schema.tables", "no table"),
        ("FROM table_1.parts", "no table"),
        ("SHOW ALL TABLES", "the tables are t"),
        ("FROM (WITH pg_settings AS (SELECT 1) SELECT 1), pg_settings", "cannot define"),
        ("SELECT current_setting('temp_directory')", "not available"),
        ("SELECT 'temp_directory'.\"CURRENT_SETTING\"()", "not available"),
        ("SELECT list_transform(['x'], lambda x: getenv(x))", "not available"),
        ("SELECT now()", "reads the clock"),
        ("SELECT current_date", "reads the clock"),
        ("SELECT age(TIMESTAMP '2020-01-01')", "reads the clock"),
    ],
)
def test_a_query_reaches_only_the_tables(tables, tmp_path, query, cause):
    (file := tmp_path / "private.csv").write_text(TABLE, encoding="utf-8")
    shop = tables({"t.csv": TABLE})
    with pytest.raises(QueryError, match=cause):
        shop.rows(query.format(file=file))
    assert shop.rows("FROM t") == [{"a": "x", "n": 1}]
    assert file.read_text(encoding="utf-8") == TABLE


@pytest.mark.parametrize(
    "statement",
    [
        "FROM read_text('{file}')",
        "COPY (SELECT 1) TO '{file}'",
        "SET enable_external_access = true",
        "LOAD '{file}'",
    ],
)
def test_the_engine_would_refuse_too(worker, tmp_path, statement):
    (file := tmp_path / "private.csv").write_text(TABLE, encoding="utf-8")
    with worker.held(lambda: True) as process, pytest.raises(QueryError, match=r"disabled|locked"):
        process.run(statement.format(file=file))


def test_every_impure_function_of_duckdb_is_refused_or_known_to_be_harmless():
    harmless = {"error", "random", "uuid", "uuidv4", "gen_random_uuid"}  # the generator is seeded
    listed = duckdb.sql(
        "SELECT DISTINCT function_name, stability, macro_definition FROM duckdb_functions() "
        "WHERE function_type IN ('scalar', 'macro')"
    )

    def is_refused(name):
        return ENGINE_FUNCTIONS.fullmatch(name) or CLOCK_FUNCTIONS.fullmatch(name)

    allowed = set()
    for name, stability, body in listed.fetchall():
        called = re.findall(r'(\w+)"?\(|(current_\w+)|FROM ([\w.]+)', body or "")
        if stability == "VOLATILE" or any(is_refused(word.lower()) for words in called for word in words):
            allowed |= set() if is_refused(name) else {name}
    assert allowed == harmless


def test_one_context_cannot_see_anothers_tables(tables):
    first, second = tables({"t.csv": TABLE}), tables(TABLE)
    first.rows("FROM t")
    with pytest.raises(QueryError, match="Table with name t does not exist"):
        second.rows("FROM (WITH t AS (SELECT 1) SELECT 1), t")


def workers_of(process):
    found = []
    for child in process.children():
        with suppress(psutil.Error):
            found += [child] * any("worker_process" in part for part in child.cmdline())
    return found


def test_the_worker_has_no_environment(tables):
    tables(TABLE).rows("SELECT 1")
    assert {tuple(each.environ()) for each in workers_of(psutil.Process())} == {()}


def test_a_run_goes_on_after_a_query_that_never_ends():
    provider = model(f'sql("{ENDLESS}");', 'final_answer(sql("SELECT n FROM context")[0].n);')
    assert ask(provider, TABLE, limits={"code_timeout": 2}).answer == "1"
    assert "ran out of time" in told(provider, 2)


def test_a_query_that_takes_too_much_memory_is_stopped(tables, monkeypatch):
    shop = tables(TABLE)
    with monkeypatch.context() as patch, pytest.raises(QueryLimitExceeded, match="more memory"):
        patch.setattr(process_module, "MEMORY_LIMIT", 250_000_000)
        shop.rows("SELECT length(repeat(a, 2000000000)) FROM context")
    assert shop.column("SELECT n FROM context") == [1]


def test_children_share_one_worker_which_ends_with_the_run():
    before, seen = set(workers_of(psutil.Process())), set()

    def child(request):
        seen.update(workers_of(psutil.Process()))
        return 'final_answer(sql("SELECT sum(n) AS n FROM context")[0].n);'

    script = 'sql("SELECT 1");'
    script += 'final_answer((1..=12).map(|n| parse_int(rlm_call("Sum", `a,n\nx,${n}\ny,1`))).sum());'
    assert ask(model(script, child=child)).answer == "90"
    assert len(seen - before) == 1
    assert set(workers_of(psutil.Process())) == before


def test_an_idle_worker_makes_room_for_another_and_comes_back(tables, monkeypatch):
    shop = tables(TABLE)
    shop.rows("FROM context")
    monkeypatch.setattr(worker_module, "IDLE_BYTES", 0)
    assert run_script('sql("SELECT 1")').error is None
    assert workers_of(psutil.Process()) == []
    assert shop.column("SELECT n FROM context") == [1]


def test_nothing_outlives_a_run_that_is_killed_while_it_spills(tmp_path):
    place = "row_number() OVER (ORDER BY repeat('x', 900) || hash(range))"
    query = f"SELECT max(n) FROM (SELECT {place} AS n FROM range(9000000))"
    (temporary := tmp_path / "tmp").mkdir()
    command = [RLM, "sql", query, "--context", TABLE]
    with psutil.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}, start_new_session=True) as run:
        while not any(temporary.glob("*/*")):
            assert run.poll() is None
            time.sleep(0.02)
        [worker] = workers_of(run)
        os.killpg(run.pid, signal.SIGKILL)
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert list(temporary.iterdir()) == []


def test_files_of_a_worker_that_was_killed_with_its_run_go_at_the_next_start(tmp_path, monkeypatch):
    with subprocess.Popen(["true"]) as ended:
        pass
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for owner in (ended.pid, os.getpid()):
        (tmp_path / f"rlm-sql-{owner}-0").mkdir()
    assert run_script('sql("SELECT 1")', limits=Limits()).error is None
    assert [folder.name for folder in tmp_path.iterdir()] == [f"rlm-sql-{os.getpid()}-0"]
