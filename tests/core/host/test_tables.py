import asyncio
import json
import random
import threading

import pytest

from rlm_core import Rlm, run_script
from rlm_core.tables import database
from rlm_core.workspace import Workspace
from rlm_providers import ScriptedProvider
from tests.support import ask, model, told

ORDERS = "id,Region,amount\n1,north,2.5\n2,south,4\n3,north,1\n"


@pytest.fixture(scope="module")
def run():
    with Workspace.open(ORDERS) as workspace:
        yield lambda script: run_script(script, workspace)


def value(run, expression):
    cell = run(f"final_answer([{expression}].to_json())")
    assert cell.error is None
    return json.loads(cell.answer)[0]


@pytest.mark.parametrize(
    ("selected", "expected"),
    [
        ("sum(id)", 6),
        ("1.50", 1.5),
        ("0.1::FLOAT", 0.1),
        ("NULL", None),
        ("DATE '2024-01-31'", "2024-01-31"),
        ("TIMESTAMPTZ '2024-01-31 10:00:00+02'", "2024-01-31T08:00:00"),
        ("INTERVAL 90 MINUTE", "01:30:00"),
        ("[{'a': 1}]", [{"a": 1}]),
        ("2::HUGEINT << 64", "36893488147419103232"),
    ],
)
def test_values_come_back_typed(run, selected, expected):
    assert repr(value(run, f'sql("SELECT {selected} AS x FROM context")[0].x')) == repr(expected)


def test_fields_are_named_as_the_query_names_them(run):
    assert value(run, 'sql("SELECT region, id, id FROM context;")[0]') == {
        "region": "north",
        "id": 1,
        "id_3": 1,
    }


def test_a_scripts_arrays_are_tables_for_one_query(run):
    query = "SELECT sum(amount * rate) AS x FROM context JOIN rates USING (region) WHERE id IN (FROM ids)"
    assert value(run, f'sql("{query}", #{{rates: [#{{region: "north", rate: 2}}], ids: 1..3}})[0].x') == 5.0
    assert value(run, 'sql("FROM t", #{t: [#{zip: "007", day: "2024-01-01", n: ()}]})') == [
        {"zip": "007", "day": "2024-01-01", "n": None}
    ]
    assert value(run, 'sql("SELECT amount, t.id, x FROM context JOIN t USING (id)", #{t: []})') == []
    assert "no table `rates`" in run('sql("FROM rates")').error


def test_many_rows_are_streamed_and_work_as_an_array(run):
    script = """{
        let rows = sql("SELECT range AS n, 'some text' AS t FROM range(70000)");
        let most = sql("SELECT max(n) m FROM r", #{r: rows[0..9]})[0].m;
        [rows.len(), rows[69999].n, rows.filter(|r| r.n % 2 == 0).len(), most]
    }"""
    assert value(run, script) == [70000, 69999, 35000, 8]


def test_tables_lists_them(run):
    assert value(run, "tables()") == [
        {"name": "context", "file": "context", "rows": 3, "columns": ["id", "Region", "amount"]}
    ]


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("FROM contxt", "the tables are context"),
        ("SELECT amout FROM context", "context has id, Region, amount"),
        ("SELEC 1", "Parser Error"),
        ("PIVOT context ON Region USING sum(amount)", "give PIVOT its values"),
    ],
)
def test_a_wrong_query_is_told_what_there_is(run, query, hint):
    assert hint in run(f'sql("{query}")').error


def test_chance_is_the_same_each_time(run):
    script = 'sql("SELECT random() AS r, uuid() AS u, range FROM range(9999) USING SAMPLE 3")'
    assert value(run, script) == value(run, script)


def test_the_model_and_the_user_hear_of_rows_that_were_left_out(tmp_path):
    (tmp_path / "t.csv").write_text("a,n\nx,01\ny,2\nz,3,4\n", encoding="utf-8")
    provider = model('print(sql("FROM t").len());', "final_answer(2);")
    result = ask(provider, tmp_path / "t.csv")
    assert "left out line 4" in told(provider, 2)
    assert "t.n is text: '01' has a leading zero" in told(provider, 2)
    assert [caveat.kind for caveat in result.caveats] == ["rows_left_out"]


def test_a_store_shows_only_the_tables_that_pass_its_filter(tmp_path):
    for name in ("open.csv", "closed.csv"):
        (tmp_path / name).write_text(ORDERS, encoding="utf-8")
    store = tmp_path / "kb.db"
    Workspace.open([tmp_path / "open.csv", tmp_path / "closed.csv"], store=store, embed=False).close()
    cell = run_script(
        "final_answer(tables().map(|t| t.name).to_json())", store=store, filter="title = 'open.csv'"
    )
    assert json.loads(cell.answer) == ["open"]


def test_sums_of_floats_are_the_same_on_resuming(tmp_path):
    rng = random.Random(1)
    lines = (
        f"k{rng.randrange(9)},{rng.random() * 10 ** rng.randrange(9)!r},{'x' * 60}\n" for _ in range(130_000)
    )
    (tmp_path / "t.csv").write_text("k,x,pad\n" + "".join(lines), encoding="utf-8")
    provider = model(
        'let sums = sql("SELECT k, sum(x) AS s FROM t GROUP BY k"); print(sums); remember("sums", sums);',
        'final_answer(recall("sums").map(|r| llm(`${r.k} ${r.s}`)));',
    )
    rlm = Rlm(provider, trace=True)
    first, made = rlm.run("?", tmp_path / "t.csv"), len(provider.requests)
    for _ in range(2):
        assert rlm.resume(first.run_id).answer == first.answer
    assert len(provider.requests) == made == 11


def test_a_large_table_is_loaded_once_and_whole_while_the_model_writes(monkeypatch):
    loads, is_loading, load_table = [], threading.Event(), database.load_table

    def noting(session, table, schema, wanted):
        loads.append(wanted)
        is_loading.set()
        return load_table(session, table, schema, wanted)

    async def slow_model(_):
        assert await asyncio.to_thread(is_loading.wait, 60)
        return 'final_answer([sql("SELECT sum(a) n FROM t")[0].n, sql("SELECT sum(b) n FROM t")[0].n]);'

    monkeypatch.setattr(database, "load_table", noting)
    text = "a,b,note\n" + f"1,2,{'x' * 95}\n" * 90_000
    assert ask(ScriptedProvider(slow_model), {"t.csv": text}).value == [90_000, 180_000]
    assert loads == [None]


def test_a_lambda_may_be_written_with_an_arrow():
    query = """SELECT list_transform([1, 2], x -> x + 1) a, '{"k": 5}'::JSON -> 'k' b"""
    assert (
        run_script(f"let r = sql(`{query}`)[0]; final_answer(`${{r.a}} ${{r.b}}`)", "").answer == "[2, 3] 5"
    )
