import gzip
import io
import json
import sqlite3
import subprocess
import sys
import zipfile
from email.message import EmailMessage

import duckdb
import pytest

from rlm_core.tables import Column, QueryError, data_files
from rlm_core.tables.quoting import RESERVED

A, B = "a,n\nx,1\n", "b,n\ny,2\n"


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"Orders.CSV.gz": gzip.compress(A.encode())}, ["orders"]),
        ({"Sales Q1 (2).tsv": A, "v1.2.csv": B}, ["sales_q1_2", "v1_2"]),
        ({"eu/orders.csv": A, "us/orders.csv": B}, ["eu_orders", "us_orders"]),
        ({"t.csv": A, "t.jsonl": '{"z": 1}\n'}, ["t_csv", "t_jsonl"]),
        ({"log.csv": A}, ["log"]),
        ({"log.csv": A, "app.txt": "hello"}, ["log_csv"]),
        ({"jan.csv": A, "feb.csv": "N,a\n2,y\n"}, ["shop", "feb", "jan"]),
        ({"notes.txt": "Well, hello.\nYes, you.\n", "package.json": '{\n"name": "x"\n}', "a.py": A}, []),
        ({"app.log": "2024-01-01 10:00:00,123 up\n2024-01-01 10:00:01,456 down\n"}, []),
        ({"export.txt": A, "times.txt": "ms\n1\n2.5\n", "words.txt": "one\ntwo\n"}, ["export", "times"]),
    ],
)
def test_tables_are_named_after_their_files(tables, files, names):
    assert list(tables(files).catalog.tables) == names


def test_a_name_may_be_written_as_the_files(tables):
    assert tables({"my-data.csv": A}).column('SELECT n FROM "My-Data"') == [1]


def test_the_names_that_need_quotes_are_duckdbs():
    listed = duckdb.sql(
        "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
    )
    for word in {word for (word,) in listed.fetchall()} - RESERVED:
        duckdb.sql(f'WITH "{word}" AS (SELECT 1 AS "{word}") SELECT {word} FROM {word}')


def test_a_folders_table_is_typed_as_one_and_says_what_it_lacks(tables):
    files = {"jan.csv": "day,n\n01/02/2024,1\n", "feb.csv": "N,day\n2.5,13/02/2024\n", "other.csv": A}
    shop = tables(files | {"two.json": '{"a": [{"day": 1, "n": 1}], "b": [{"z": 1}]}'})
    assert shop.rows("SELECT day, _file FROM shop") == [
        {"day": "2024-02-13", "_file": "feb.csv"},
        {"day": "2024-02-01", "_file": "jan.csv"},
    ]
    assert "2 files with other columns or several tables (other.csv, two.json)" in shop.notes[0]


@pytest.mark.parametrize(
    ("files", "values"),
    [
        ({"a.csv": "k;v\nx;1.200,5", "b.csv": "k,v\nx,1.125"}, [1200.5, 1.125]),
        ({"a.tsv": "k\tv\nx\t1.200,5", "b.csv": "k,v\nx,1.125"}, [1200.5, 1.125]),
        ({"a.csv": "k;v\nx;3,4", "b.jsonl": '{"k": "x", "v": 1.125}'}, [3.4, 1.125]),
        ({"a.csv": "k;v\nx;1.200", "b.csv": "k,v\nx,1.50"}, ["1.200", "1.50"]),
        ({"a.csv": "k;v\nx;1,250", "b.csv": 'k,v\nx,"1,200.5"'}, ["1,250", "1,200.5"]),
        ({"a.csv": "k;v\nx;13.01.2024", "b.csv": "k,v\nx,01/02/2024"}, ["13.01.2024", "01/02/2024"]),
        ({"a.csv": "k;v\nx;13.01.2024", "b.csv": "k,v\nx,2024-02-01"}, ["2024-01-13", "2024-02-01"]),
        ({"a.csv": "k;v\nx;2024-01-13", "b.csv": "k,v\nx,7"}, ["2024-01-13", "7"]),
        ({"a.csv": "k;v\nx;", "b.csv": "k,v\nx,7"}, [None, 7]),
        ({"a.jsonl": '{"v": null}', "b.jsonl": '{"v": true}'}, [None, True]),
        ({"a.jsonl": '{"v": null}', "b.jsonl": '{"v": "10001"}'}, [None, "10001"]),
    ],
)
def test_one_dialect_does_not_decide_how_another_is_read(tables, files, values):
    assert repr(tables(files).column("SELECT v FROM shop ORDER BY _file")) == repr(values)


@pytest.mark.parametrize(
    "text",
    [A, "a\tn\nx\t1", '{"a":"x","n":1}\n{"a":"y","n":0}', '[{"a":"x","n":1}]', "|a|n|\n|--|--|\n|x|1|\n"],
)
def test_text_without_a_name_is_known_by_its_content(tables, text):
    assert tables(text).rows("FROM context")[0] == {"a": "x", "n": 1}


RECORDS = [
    {"id": 1, "day": "2024-01-31", "zip": "10001", "user": {"plan": "plus"}, "a.b": 0.5, 'say "x"': True},
    {"id": 2, "day": None, "zip": "", "user": {"age": 3}, "tags": ["x"], "ID": 2**70},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("t.json", json.dumps(RECORDS, indent=2)),
        ("t.json", "".join(json.dumps(record, indent=2) for record in RECORDS)),
        ("t.json", json.dumps({"count": 2, "items": RECORDS})),
        ("t.json", json.dumps({"hits": {"total": 2, "hits": [*RECORDS, None]}})),
        ("t.json", '{"items": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "\n]}"),
    ],
)
def test_json_keeps_its_types_and_every_key(tables, name, text):
    shop = tables({name: text})
    assert shop.rows("SELECT id, month(day) AS m, zip, user.plan, tags FROM t") == [
        {"id": 1, "m": 1, "zip": "10001", "plan": "plus", "tags": None},
        {"id": 2, "m": None, "zip": "", "plan": None, "tags": ["x"]},
    ]
    assert list(shop.rows("FROM t")[0].values())[4:6] == [0.5, True]
    assert shop.rows("FROM t")[1]["ID_8"] == str(2**70)


def test_a_key_in_the_last_of_many_records_is_a_column(tables):
    shop = tables({"t.jsonl": '{"n": 1}\n' * 30_000 + '{"n": 1.5, "late": "yes"}\n{"n": 2, "cut'})
    assert shop.rows("SELECT sum(n) AS n, max(late) AS late FROM t") == [{"n": 30_001.5, "late": "yes"}]
    assert "left out 1 record" in shop.notes[0]


def test_an_object_on_a_line_of_its_own_may_be_part_of_another(tables):
    wrapped = '{"data": [\n' + '{"n": 1},\n' * 5 + '{"n": 1}\n]}'
    shop = tables({"t.json": wrapped, "u.jsonl": '{\n"m": 1, "l": [\n{"n": 1}\n]}\n{\n"m": 2}'})
    assert shop.column("SELECT sum(n) FROM t") + shop.column("SELECT sum(m) FROM u") == [6, 3]


def test_every_array_of_objects_is_a_table_unless_they_are_a_lookup(tables):
    reply = {"data": {"users": [{"id": 1}]}, "errors": [{"message": "x"}]}
    lookup = {"by_id": {str(n): [{"n": n}] for n in range(99)}, "links": [{"rel": "self"}]}
    shop = tables({"t.json": json.dumps(reply), "u.json": json.dumps(lookup)})
    assert list(shop.catalog.tables) == ["t_data_users", "t_errors", "u"]
    assert shop.rows("FROM t_data_users, u") == [{"id": 1, "rel": "self"}]
    assert "99 arrays such as by_id.0" in shop.notes[0]


def test_a_damaged_array_is_an_error(tables):
    with pytest.raises(QueryError, match=r"t\.json is not valid JSON"):
        tables({"t.json": '[{"a": 1}, {"a": '}).rows("FROM t")


def sqlite_bytes():
    database = sqlite3.connect(":memory:")
    database.executescript(
        "CREATE TABLE users(id INTEGER, born TEXT, photo BLOB); CREATE TABLE empty(x);"
        "INSERT INTO users VALUES (1, '1990-05-01', x'ff00'), (2, NULL, NULL);"
    )
    return database.serialize()


def parquet_bytes(tmp_path, query):
    duckdb.sql(query).write_parquet(str(tmp_path / "made"))
    return (tmp_path / "made").read_bytes()


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_databases_and_parquet_files(tables, tmp_path, suffix):
    pack = gzip.compress if suffix else bytes
    files = {
        "app.db": sqlite_bytes(),
        "sales/a*.parquet": parquet_bytes(tmp_path, "SELECT 1 AS n"),
        "sales/b.parquet": parquet_bytes(tmp_path, "SELECT 2.5::DOUBLE AS n"),
    }
    shop = tables({name + suffix: pack(content) for name, content in files.items()})
    assert shop.rows("SELECT year(born) AS y, photo FROM app_users")[0] == {"y": 1990, "photo": "ff00"}
    assert shop.rows("SELECT x FROM app_empty") == []
    assert shop.column("SELECT sum(n) FROM sales") == [3.5]
    assert shop.catalog.tables["a"].shape[:3] == ([Column("n", "INTEGER", ["1"])], 1, True)


def test_views_are_tables_but_an_endless_one_is_stopped(tables, monkeypatch):
    database = sqlite3.connect(":memory:")
    endless = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT"
    database.executescript(
        "CREATE TABLE t(n); INSERT INTO t VALUES (1), (2); CREATE VIEW twice AS SELECT 2 * n AS n FROM t;"
        "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('hi');"
        f"CREATE VIEW slow AS {endless} max(i) FROM r; CREATE VIEW wide AS {endless} zeroblob(9999) FROM r"
    )
    monkeypatch.setattr(data_files, "_VIEW_BYTES", 0)
    shop = tables({"app.db": database.serialize()})
    assert shop.column("SELECT sum(n) FROM app_twice") + shop.column("FROM app_notes") == [6, "hi"]
    assert shop.catalog.tables["app_slow"].shape.rows is None
    with pytest.raises(QueryError, match=r"the view wide of app\.db is too large"):
        shop.rows("FROM app_wide")
    monkeypatch.setattr(data_files, "_VIEW_SECONDS", 0.1)
    with pytest.raises(QueryError, match="a view takes over"):
        shop.rows("FROM app_slow")


def test_a_messages_attachments_are_tables(tables):
    message = EmailMessage()
    message["Message-ID"] = "<1@example.com>"
    message.set_content("Hello,\n\n[Attachment: none.csv]\n\nsee below")
    message.add_attachment("a;n\nx;1,5\n\ny;2\n", filename="May.csv")
    message.add_attachment('[{"n": 7}]', filename="more.json")
    shop = tables({"mail.eml": bytes(message)})
    assert list(shop.catalog.tables) == ["mail_may", "mail_more"]
    assert shop.column("SELECT n FROM mail_may UNION ALL FROM mail_more") == [1.5, 2, 7]


def test_a_damaged_database_is_named(tables):
    with pytest.raises(QueryError, match=r"cannot read app\.db as an SQLite database"):
        tables({"app.db": sqlite_bytes()[:200]}).rows("FROM app_users")


def test_an_archives_members_are_tables(tables):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("jan.csv", A)
        members.writestr("feb.csv", A)
    assert tables({"year.zip": archive.getvalue()}).column("SELECT sum(n) FROM year") == [2]


def test_a_documents_tables_are_numbered(tables):
    page = "# Prices\n\n| a | n |\n|---|--:|\n| x \\| y | 1 |\n\n"
    page += "```\n| not | one |\n|--|--|\n|1|2|\n```\n\n|b|\n|--|\n|z|\n"
    shop = tables({"page.md": page})
    assert list(shop.catalog.tables) == ["page_1", "page_2"]
    assert shop.rows("FROM page_1") == [{"a": "x | y", "n": 1}]


def test_a_large_tables_shape_is_an_estimate_made_without_duckdb(tmp_path):
    (tmp_path / "t.csv").write_text("n,word\n" + "".join(f"{n},w\n" for n in range(50_000)), encoding="utf-8")
    program = (
        "import sys; from rlm_core.context import Context; from rlm_core.tables import Catalog;"
        "print(Catalog(Context.open([sys.argv[1]])).tables['t'].shape[1:3], 'duckdb' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path], capture_output=True, text=True, check=True
    )
    assert done.stdout == "(50000, False) False\n"


def test_small_files_loaded_together_keep_their_order_names_and_notes(tables):
    files = {f"{n:02}.csv": f"item,amount\na{n},{n}\nb{n},1\n" for n in range(30)}
    files["10.csv"] += "Total,11\n"
    files["15.csv"] = "amount,item\n15,a15\n1,b15\n"
    shop = tables(files)
    assert shop.rows("SELECT item, amount, _file FROM shop") == [
        {"item": f"{letter}{n}", "amount": amount, "_file": f"{n:02}.csv"}
        for n in range(30)
        for letter, amount in (("a", n), ("b", 1))
    ]
    assert [note.partition(": left out the last row")[0] for note in shop.notes] == ["10.csv"]


def test_lines_of_keys_and_values_are_no_table(tables):
    shop = tables({"events.txt": "".join(f"user=u{n}; action=login; took={n}\n" for n in range(50))})
    assert not shop.catalog.tables
    assert shop.column("SELECT count(*) FROM log") == [50]
