import json

from rlm_cli.commands.sql import run_query
from rlm_cli.views.rows import as_table
from rlm_core.workspace import Workspace
from tests.support import rlm

TEXT = 'name,n\n=cmd(),1\n"Bo, \x9b2J",\n'


def test_piped_it_gives_csv_that_stays_text():
    done = rlm("sql", "FROM stdin", stdin=TEXT)
    assert (done.returncode, done.stdout) == (0, 'name,n\n\'=cmd(),1\n"Bo, \\x9b2J",\n')


def test_json_holds_the_values_and_rows_left_out_make_it_partial():
    done = rlm(
        "sql",
        "FROM context WHERE now() > '2020-01-01'",
        "--json",
        "--context",
        TEXT + "a,1\n" * 20 + "b,2,3\n",
    )
    assert json.loads(done.stdout)[:2] == [{"name": "=cmd()", "n": 1}, {"name": "Bo, \x9b2J", "n": None}]
    assert (done.returncode, "left out line 24" in done.stderr) == (3, True)


def test_output_takes_many_rows(tmp_path):
    done = rlm("sql", "FROM range(150000)", "--output", tmp_path / "out.csv")
    assert done.stderr == f"rlm: wrote 150,000 rows to {tmp_path / 'out.csv'}\n"
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").split()[-2:] == ["149998", "149999"]


def test_a_wrong_query_is_bad_input():
    done = rlm("sql", "SELECT nme FROM context", "--context", TEXT)
    assert (done.returncode, done.stdout, "context has name, n" in done.stderr) == (2, "", True)


def test_the_table_fits_the_terminal_and_never_cuts_a_number():
    with Workspace.open("") as workspace:
        rows = run_query(
            workspace, "SELECT repeat('東', 30) AS t, 123456789012 + range AS n FROM range(3)", 60
        )
    assert as_table(rows, width=26, most_rows=1).splitlines() == [
        "t                        n",
        "────────────  ────────────",
        "東東東東東 …  123456789012",
        "(the first 1 of 3 rows)",
    ]
    assert as_table(rows, width=10).splitlines()[1:3] == ["n  123456789012", ""]


def test_a_partial_result_replaces_no_file(tmp_path):
    (file := tmp_path / "keep.csv").write_text("good", encoding="utf-8")
    done = rlm("sql", "FROM stdin", "--output", file, stdin=TEXT + "a,1\n" * 20 + "b,2,3\n")
    assert (done.returncode, file.read_text(encoding="utf-8")) == (3, "good")
