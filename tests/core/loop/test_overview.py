"""The first message: what it shows of each kind of context, and that it stays short and cheap."""

import itertools
import json
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from rlm_core import run_script
from rlm_core.context import Context
from rlm_core.loop.overview import Contents, overview
from rlm_core.workspace import Workspace
from rlm_store.sources import Document

ORDERS = "id,total,day\n" + "".join(f"{n},{n}.5,01/02/2024\n" for n in range(1, 9001))
USERS = "user id,city\n" + "".join(f"{n},Oslo\n" for n in range(700))
PROSE = "".join(f"Sentence {n} of a long story, é.\n" for n in range(5000))
STORIES = {f"story{n}.txt": PROSE[:20_000] for n in range(120)}
# With a line this long, a log is described by its patterns, as a varied one is.
LONG_LINE = "\n\t" + "x" * 500


def log_of(lines):
    messages = ["FATAL out of memory" if n == 1234 else f"INFO served /a in {n} ms" for n in range(lines)]
    return "".join(
        f"2024-03-25 {n // 3600:02}:{n // 60 % 60:02}:{n % 60:02} {messages[n]}\n" for n in range(lines)
    )


def workspace_of(files):
    documents = [
        (name, text if isinstance(text, Document) else Document(text, name)) for name, text in files.items()
    ]
    return Workspace(Context.from_documents(documents))


def shown(files):
    with workspace_of(files) as workspace:
        message = overview(workspace)
    assert workspace.context.bytes_read == 0
    assert (
        len(message) <= (4700 if re.search("these forms|from all rows", message) else 2600)
        or workspace.context.shown_whole
    )
    return message


def test_tables_that_are_most_of_a_context_are_described_from_all_their_rows():
    late = {7000: "7000,n/a,PAID ,,A-7", 8000: "8000,$1200,void,-999,a-8"}
    rows = [late.get(n, f"{n},{n}.5,{('paid', 'open', 'paid')[n % 3]},{n % 50}.5,A-{n}") for n in range(9000)]
    message = shown({"orders.csv": "\n".join(["id,total,state,weight,code", *rows, *rows[:2]])})
    assert message.splitlines()[1:] == [
        "Table orders (9,002 rows), from all rows:",
        "  id BIGINT 0 to 8999 (9,000 distinct)",
        '  total VARCHAR all like one of "0.5", "$1200", "n/a" (9,000 distinct)',
        '  state VARCHAR only "paid", "open", "PAID", "void"',
        "  weight DOUBLE -999.0 to 49.5 (1 NULL)",
        '  code VARCHAR all like one of "A-0", "a-8" (8,999 distinct)',
        "  total is text: 'n/a' is not a plain number",
        "  state varies in case or spacing: 'paid', 'PAID'",
        "  code varies in case or spacing: 'A-8', 'a-8'",
        "  Note: 2 rows repeat another in every column",
    ]


def test_a_list_of_values_that_had_to_be_cut_does_not_pass_for_whole():
    header = ",".join(f"c{n}" for n in range(20))
    rows = (",".join([f"a rather long label number {n % 10}"] * 20) for n in range(300))
    message = shown({"t.csv": "\n".join([header, *rows])})
    assert "only" not in message and message.count(", …") == 20


def test_values_are_called_complete_only_as_far_as_they_are():
    rows = (f"{'x' * (n % 13)}-{n},{('red', 'RED', 'Red')[n % 3]}{n % 10}" for n in range(900))
    message = shown({"t.csv": "\n".join(["code,colour", *rows])})
    assert "all like" not in message
    assert re.search(r'colour VARCHAR only variants of ("\w+", ){9}"\w+"\n', message)


def test_a_group_of_more_logs_than_are_read_says_so():
    message = shown({f"app.log.{n}": log_of(100) for n in range(1, 40)})
    assert "UTC" in message.partition("in a sample, ")[2]


def test_columns_of_any_type_and_name_can_be_described():
    row = '{"a \\"{b}\\"": "x", "tags": [1, 2], "who": {"age": 3}, "ok": true, "none": null}\n'
    message = shown({"t.jsonl": row * 300})
    assert "from all rows" in message and "(300 NULL)" in message and "299 rows repeat" in message


def test_other_tables_are_described_from_a_sample():
    message = shown({"orders.csv": ORDERS, "users.csv": USERS, **STORIES})
    assert "Table orders (orders.csv, about 9,000 rows), typed from a sample:" in message
    assert "total DOUBLE 1.5, 2.5, 3.5" in message
    assert "day is text in the sample: " in message
    assert '"user id" BIGINT' in message


def test_a_wide_table_leaves_room_for_the_others():
    wide = ",".join(f"measurement_{n}" for n in range(500)) + "\n" + ("1," * 499 + "1\n") * 20
    message = shown({"wide.csv": wide, "users.csv": USERS})
    assert "more, which tables() lists" in message
    assert 'city VARCHAR only "Oslo"' in message


def test_the_files_of_a_folder_s_table_are_described_once():
    message = shown({f"sales/{day}.csv": USERS for day in range(30)})
    assert message.count("Table ") == 1
    assert "Table sales (30 files" in message


def test_a_log_shows_its_span_and_its_commonest_and_gravest_patterns():
    message = shown({"app.log": log_of(15_000) + LONG_LINE})
    assert "app.log; 2024-03-25 00:00:00 to 04:09:59 UTC" in message
    assert "14,999× INFO served <*> in <*>" in message
    assert "1× FATAL out of memory (2024-03-25 00:20:34)" in message


def test_a_burst_has_its_span_and_an_exception_its_count():
    lines = log_of(5000).splitlines()
    for n in range(600, 660):
        lines[n] = f"{lines[n][:19]} ERROR failed\njava.io.IOException: disk {n} is full\n\tat B.java:{n}"
    assert "roughly:\n  60× ERROR failed (2024-03-25 00:10:00 to" in shown({"app.log": "\n".join(lines)})
    message = shown({"app.log": "\n".join(lines) + LONG_LINE})
    assert "60× ERROR failed (2024-03-25 00:10:00 to 00:10:59)" in message
    assert "60× in a record's later lines: java.io.IOException: disk <*> is full" in message
    assert "B.java" not in message


def test_a_log_that_is_too_large_or_too_varied_to_cover_says_so():
    words = ["".join(letters) for letters in itertools.product("xyzuvw", repeat=4)]
    varied = "".join(f"2024-03-25 10:00:00 INFO {word} {word} {word}\n" for word in words)
    for text in (log_of(15_000) * 20, varied):
        message = shown({"app.log": text})
        assert "in a sample" in message and "All its" not in message


@pytest.mark.parametrize("line", ['{{"level":{},"time":{},"msg":"done"}}', "<{}>1 {}.5 web app - - - done"])
def test_a_level_that_is_a_number_tells_lines_apart(line):
    usual, grave = (30, 50) if "level" in line else (14, 11)
    lines = (line.format(usual if n % 10 else grave, 1711375629 + n) for n in range(500))
    message = shown({"app.log": "\n".join(lines)})
    assert "Levels: INFO 450, ERROR 50" in message


def test_a_log_that_is_out_of_order_claims_no_bursts():
    one, other = log_of(3000).splitlines(), log_of(3000).splitlines()
    for lines, failures in ((one, (1500, 2900)), (other, (10, 1510))):
        for n in failures:
            lines[n] = f"{lines[n][:19]} ERROR payment failed"
    message = shown({"both.log": "\n".join(one + other) + LONG_LINE})
    assert "4× ERROR payment failed\n" in message and "in a sample, " in message


def test_the_layout_and_the_order_of_dates_are_read_as_the_table_reads_them():
    start, query = datetime(2024, 3, 1), "".join(f"\n{'x' * n}," for n in range(1, 200))
    lines = [f"web {start + timedelta(hours=n):%m/%d/%Y %H:%M:%S} INFO served" for n in range(850)]
    lines[500] += query
    message = shown({"app.log": "\n".join(lines)})
    assert "2024-03-01 00:00:00 to 2024-04-05 09:00:00" in message and "850× web 03/01/2024" in message


def test_a_database_is_described_from_all_its_rows(tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db")) as database, database:
        database.execute("CREATE TABLE tickets (state TEXT)")
        database.executemany("INSERT INTO tickets VALUES (?)", [["open"]] * 900 + [["closed"]])
    assert 'state VARCHAR only "open", "closed"' in opening_for(tmp_path / "app.db")


def test_lines_too_varied_to_group_are_still_counted_fairly():
    users = ["".join(letters) for letters in itertools.product("xyzuvw", repeat=4)]
    lines = (f"2024-03-25 10:00:00 WARN denied user={user}\n2024-03-25 10:00:00 INFO ok\n" for user in users)
    message = shown({"app.log": "".join(lines) + LONG_LINE})
    assert "1,296× WARN denied user=<*>" in message and "1,296× INFO ok" in message


def test_a_tiny_table_is_shown_whole_and_labels_that_head_their_rows_are_pointed_out():
    loads = "farm,tonnes\n" + "".join(f"{f'farm {n}' * (n % 100 == 0)},{n}\n" for n in range(2000))
    files = {"loads.csv": loads, "rates.csv": "Paid by the tonne\n\ncrop,rate\nwheat,2\noats,3\n"}
    message = shown(files)
    assert "wheat,2" in message and "farm is mostly NULL" in message
    advice = re.search(r"use (last_value.*)", message)[1].replace("…", "farm")
    counts = f"SELECT f, count(*) n FROM (SELECT {advice} f FROM loads) GROUP BY f"
    assert run_script(f"final_answer(sql(`{counts}`).all(|r| r.n == 100))", files).answer == "true"


def test_entries_of_several_lines_are_sampled_whole():
    entry = "Mar 25, 2024 2:07:09 PM com.shop.Cart add\n{}\n"
    text = "".join(entry.format("SEVERE: no stock" if n % 2 else "INFO: added") for n in range(200))
    assert "ERROR 100" in shown({"app.log": text})


def test_figures_are_exact_for_a_log_that_was_read_whole():
    message = shown({"app.log": log_of(300)})
    assert "300× 2024-03-25 00:00:00 INFO served /a in 0 ms" in message
    assert "sample" not in message


def test_the_model_is_told_what_was_assumed_about_times():
    assert "placeholder" in shown({"syslog": "Dec 31 10:00:00 host app: tick\n" * 500})


def test_a_document_shows_its_pages_and_headings():
    text = f"# Results\n{PROSE}## Method\n{PROSE}"
    message = shown({"report.pdf": Document(text, "report", pages=((0, 1), (9000, 42)))})
    assert "42 pages" in message
    assert "Headings: Results | Method" in message


@pytest.mark.parametrize("separator", ["\n", " "])
def test_plain_text_shows_its_start_middle_and_end(separator):
    message = shown({"big.txt": separator.join(f"é{number}" for number in range(100_000))})
    assert all(part in message for part in ("big.txt: ", "é0", "é507", "é99999"))


def test_a_mixture_leaves_out_no_kind():
    files = {"orders.csv": ORDERS, "users.csv": USERS, "story.txt": PROSE}
    files |= {f"logs/app.log.{n}": log_of(2000) for n in range(1, 9)}
    message = shown(files)
    assert all(
        part in message for part in ("total DOUBLE", "city VARCHAR", "Sentence 0", "app.log.*: 8 files")
    )


def test_a_small_context_is_shown_whole_with_its_tables():
    message = shown({"a.txt": "alpha\n" * 400, "b.csv": "x,y\n1,2"})
    assert "alpha\n" * 400 in message
    assert "Table b (b.csv, 1 row)" in message
    assert message.endswith("b.csv:\nx,y\n1,2")
    assert "empty" in shown({"nothing": ""})


def test_many_files_are_summed_up():
    names = (
        f"/my/repo/part{number % 500}/{'x' * 200}{number}.{'e' * (1 + number % 20)}"
        for number in range(10_000)
    )
    message = shown(dict.fromkeys(names, "text\n"))
    assert all(
        part in message
        for part in ("10,000 files", "/my/repo/part0/ (20)", "*.eee: 500 files", "3,000 files of other")
    )


def test_a_group_s_title_works_as_a_path_and_a_small_file_is_shown_where_there_is_room():
    files = {f"src/feature{n % 3}/part{n}.js": PROSE[:2000] for n in range(30)} | {"env.yaml": "port: 80\n"}
    message = shown(files)
    glob = re.search(r"^(\S+): 30 files", message, re.MULTILINE)[1]
    assert len(workspace_of(files).context.select(glob)) == 30
    assert "port: 80" in message


@pytest.mark.parametrize("seed", range(20))
def test_any_mixture_fits(seed):
    chance = random.Random(seed)
    texts = {
        "csv": USERS,
        "log": log_of(200),
        "md": PROSE[:9000],
        "jsonl": '{"level":"info","msg":"é"}\n' * 300,
    }
    files = {}
    for _ in range(chance.choice([1, 3, 12, 60])):
        suffix = chance.choice(list(texts))
        name = "/".join(chance.choices(["a", "b", "long" * 30], k=chance.randrange(1, 4)))
        text = texts[suffix][: chance.choice([0, 9, 10_000])]
        files[f"{name}.{suffix}"] = chance.choice([text, text, text.replace("\n", " ")])
    assert "bytes" in shown(files)


def test_contents_say_whether_sql_is_of_use():
    def found(files):
        contents = workspace_of(files).derived(Contents)
        return bool(contents.tables), bool(contents.logs)

    assert found({"story.txt": PROSE}) == (False, False)
    assert found({"users.csv": USERS}) == (True, False)
    assert found({"context": log_of(9)}) == (False, True)


def test_unless_tables_are_much_of_the_context_it_loads_neither_duckdb_nor_numpy(tmp_path):
    for name, text in STORIES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    (tmp_path / "orders.csv").write_text(ORDERS, encoding="utf-8")
    (tmp_path / "app.log").write_text(log_of(15_000), encoding="utf-8")
    program = (
        "import sys, psutil; from rlm_core.workspace import Workspace;"
        "from rlm_core.loop.overview import overview;"
        "overview(Workspace.open(sys.argv[1:]));"
        "print({'duckdb', 'numpy'} & sys.modules.keys(), psutil.Process().children())"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "set() []\n"


def opening_for(files):
    with Workspace.open(files) as workspace:
        return overview(workspace)


def test_a_sample_points_out_what_would_spoil_a_naive_count():
    states = ["paid", "open", "void", "held", "PAID"]
    rows = [f'{n - (n == 7)},{states[n % 5]},"{"$1,200.50" if n == 90 else n}"' for n in range(500)]
    opening = opening_for({"orders.csv": "\n".join(["id,state,amount", *rows]), **STORIES})
    assert "id is not unique: 1 of " in opening
    assert 'state VARCHAR "paid", "open", "void", "held"\n' in opening
    assert "state varies in case or spacing: 'paid', 'PAID'" in opening
    assert 'amount VARCHAR "0", "$1,200.50"' in opening


def test_the_same_log_of_several_hosts_is_described_once_and_a_short_log_in_full():
    served = "2026-03-01 10:00:00 INFO served\n" * 200
    deploys = "".join(f"2026-03-01 09:0{n}:00 INFO deployed v{n}\n" for n in range(5))
    opening = opening_for({"a/web.log": served, "b/web.log": served, "b/web.log.1": served, "d.log": deploys})
    assert opening.count("\nLog ") == 2
    assert all(line in opening for line in deploys.splitlines())


def test_a_small_table_beside_a_large_text_is_described_from_all_its_rows():
    message = shown({"users.csv": USERS + "700,Bergen\n", "story.txt": PROSE})
    assert 'city VARCHAR only "Oslo", "Bergen"' in message
    assert "Table log (file, line, text) has a row for each line of the other files." in message


def test_it_says_what_tells_apart_the_rows_that_share_a_key():
    rows = [f"S{n},1,Ward {n % 3},8" for n in range(900)] + ["S7,2,Ward 1,", "S8,2,Ward 2,8"]
    message = shown({"shifts.csv": "\n".join(["shift,revision,ward,hours", *rows])})
    assert "rows with the same shift differ only in revision, hours" in message


def test_a_small_file_is_shown_in_full():
    settings = "".join(f"option_{letter} = {letter * 20}\n" for letter in "abcdefghijkl")
    message = shown({"settings.ini": settings, **STORIES})
    assert all(line in message for line in settings.splitlines())


def test_the_fields_within_a_nested_column_are_described():
    plans = ({"plan": ("free", "pro")[n % 2], "items": [{"n": n}, {"n": 1}]} for n in range(300))
    message = shown(
        {"t.jsonl": "\n".join(json.dumps({"id": n, "a b": plan}) for n, plan in enumerate(plans))}
    )
    assert '"a b".plan VARCHAR only "free", "pro"' in message
    assert re.search(r'"a b".items\[\].n \w+ 0 to 299', message)


def test_every_title_line_is_quoted_as_it_may_give_the_units():
    message = shown({"t.csv": "Budget 2026\nIn thousands\n\n" + ORDERS})
    assert "'Budget 2026'" in message and "'In thousands'" in message


def test_codes_show_each_way_in_which_they_are_punctuated():
    chance = random.Random(0)
    codes = (chance.randbytes(3).hex(":-"[n == 400]) for n in range(900))
    message = shown({"t.csv": "\n".join(["mac,n", *(f"{code},1" for code in codes)])})
    assert re.search(r'mac VARCHAR all punctuated like one of "\w\w:\w\w:\w\w", "\w\w-\w\w-\w\w"', message)


def test_rows_that_two_files_both_hold_are_repeats():
    message = shown({"bank/may.csv": ORDERS, "bank/may (1).csv": ORDERS})
    assert "9,000 rows repeat another in every column but _file" in message


@pytest.mark.parametrize("rows", [3, 900])
@pytest.mark.parametrize("name", ["password", "API Key", "access_token", "Authorization", "clientSecret"])
def test_the_values_of_a_column_of_credentials_are_not_shown(name, rows):
    users = f"user,{name}\n" + "".join(
        f"user{n},{('hunter2', 'Hunter2', '007')[n % 3]}\n" for n in range(rows)
    )
    message = shown({"users.csv": users, "story.txt": PROSE})
    assert name in message and "user0" in message
    assert "unter2" not in message and "007" not in message


@pytest.mark.parametrize(
    "headers", [{"Authorization": "Bearer TOKEN"}, [{"name": "Authorization", "value": "Bearer TOKEN"}]]
)
def test_a_nested_header_keeps_its_token(headers):
    row = json.dumps({"id": 1, "request": {"headers": headers}}).replace("TOKEN", "Zx81kQp0LmN4vB7tYw2RsD9f")
    message = shown({"t.jsonl": f"{row}\n" * 100})
    assert "request.headers" in message and "Zx81" not in message


def test_titles_whose_units_differ_are_each_quoted():
    message = shown({f"d/{n}.csv": f"Amounts x {10**n}\n\n{ORDERS}" for n in (0, 3)})
    assert "'Amounts x 1'" in message and "'Amounts x 1000'" in message


def test_small_files_that_are_shown_together_keep_their_names():
    logs = {f"{host}/apt.log": f"2026-03-01 09:00:00 INFO upgraded on {host}\n" for host in ("a", "b")}
    assert "b/apt.log:\n  2026-03-01 09:00:00 INFO upgraded on b" in shown(logs | {"story.txt": PROSE})
