import csv
import json
import os

import duckdb
import pytest

from rlm_cli.export import Output
from rlm_common.errors import InputError

ROWS = [
    {"z": 1, "a": 'x,"y"\nz\rw', "ok": True, "score": 1},
    {"z": -2, "a": "Köln", "ok": None, "score": 0.5, "late": ["p", 1]},
]


def cells(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def write(path, answer):
    said = (output := Output(path)).stage(answer)
    assert not path.exists()
    output.commit()
    return said


def test_csv_has_every_column_in_the_order_named(tmp_path):
    assert Output(tmp_path / "t.csv").write_rows(iter(ROWS)) == 2
    assert cells(tmp_path / "t.csv") == [
        ["z", "a", "ok", "score", "late"],
        ["1", 'x,"y"\nz\rw', "true", "1", ""],
        ["-2", "Köln", "", "0.5", '["p", 1]'],
    ]


def test_a_column_that_only_the_last_of_many_rows_has_is_kept(tmp_path):
    Output(tmp_path / "t.csv").write_rows({"n": n} | ({"x": 1} if n == 4999 else {}) for n in range(5000))
    table = cells(tmp_path / "t.csv")
    assert (len(table), table[0], table[1], table[-1]) == (5001, ["n", "x"], ["0", ""], ["4999", "1"])


@pytest.mark.parametrize("text", ["=1+1", "+4930123", "-2+3", "@SUM(A1)", " =1", "\t1", "\r=1", "\uff1d1"])
def test_text_stays_text_in_a_spreadsheet(tmp_path, text):
    Output(tmp_path / "t.csv").write_rows([{text: text, "n": -5, "s": "-5.5", "dash": "-"}])
    assert cells(tmp_path / "t.csv") == [[f"'{text}", "n", "s", "dash"], [f"'{text}", "-5", "-5.5", "-"]]


def test_so_does_an_answer_that_is_no_table(tmp_path):
    write(tmp_path / "t.csv", '=1+1,-5\nx,"@a"')
    assert cells(tmp_path / "t.csv") == [["'=1+1", "-5"], ["x", "'@a"]]
    write(tmp_path / "t.txt", "=1+1")
    assert (tmp_path / "t.txt").read_text() == "=1+1\n"


def test_only_an_array_of_maps_is_a_table(tmp_path):
    assert write(tmp_path / "a.jsonl", [{"a": 1}, {"a": 2}]) == "2 rows"
    write(tmp_path / "b.csv", [{"a": 1}, 2])
    write(tmp_path / "c.json", {"b": [1], "a": None})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.jsonl": '{"a": 1}\n{"a": 2}\n',
        "b.csv": '[#{"a": 1}, 2]\n',
        "c.json": '{"b": [1], "a": null}\n',
    }


def test_json_is_exact_and_valid(tmp_path):
    rows = [*ROWS, {"z": float("nan"), "a": "=1"}]
    Output(tmp_path / "t.json").write_rows(rows)
    Output(tmp_path / "t.JSONL").write_rows(rows)
    lines = (tmp_path / "t.JSONL").read_text().splitlines()
    for read in json.loads((tmp_path / "t.json").read_text()), list(map(json.loads, lines)):
        assert read == [*ROWS, {"z": None, "a": "=1"}]
        assert list(read[0]) == ["z", "a", "ok", "score"]


def test_parquet_keeps_names_and_types(tmp_path):
    (folder := tmp_path / "it's [a=1]*").mkdir()
    rows = [row | {'a "b"': mixed, "zip": "007"} for row, mixed in zip(ROWS, (1, "=x"), strict=True)]
    Output(folder / "t.parquet").write_rows([*rows, {"z": 2**63 - 1, "score": float("inf")}])
    table = duckdb.read_parquet(str((folder / "t.parquet").rename(tmp_path / "t.parquet")))
    assert table.columns == ["z", "a", "ok", "score", 'a "b"', "zip", "late"]
    assert table.fetchall() == [
        (1, 'x,"y"\nz\rw', True, 1.0, "1", "007", None),
        (-2, "Köln", None, 0.5, "=x", "007", '["p",1]'),
        (2**63 - 1, None, None, float("inf"), None, None, None),
    ]


def test_no_rows_still_give_the_columns(tmp_path):
    for name in "t.csv", "t.json", "t.parquet":
        assert Output(tmp_path / name).write_rows([], ["a", "b"]) == 0
    assert cells(tmp_path / "t.csv") == [["a", "b"]]
    assert json.loads((tmp_path / "t.json").read_text()) == []
    assert duckdb.read_parquet(str(tmp_path / "t.parquet")).columns == ["a", "b"]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.json", "t.parquet"])
def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def rows():
        yield from ({"n": n} for n in range(3000))
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        Output(tmp_path / name).write_rows(rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_a_replaced_file_keeps_its_permissions_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    Output(tmp_path / "link.csv").write_rows([{"a": 1}])
    assert cells(tmp_path / "real.csv") == [["a"], ["1"]]
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "given", "reason"),
    [
        ("in/a.csv", "in/a.csv", "one of the inputs"),
        ("soft.csv", "in/a.csv", "one of the inputs"),
        ("hard.csv", "in/../in/a.csv", "one of the inputs"),
        ("in/a.csv", ".", "input folder"),
        ("in", "x", "not a regular file"),
        ("none/a.csv", "x", "folder does not exist"),
        ("a.xlsx", "x", "does not write .xlsx"),
        ("a" * 300, "x", "too long"),
    ],
)
def test_a_name_that_will_not_do_is_refused_at_once(tmp_path, monkeypatch, name, given, reason):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("a\n")
    os.symlink("in/a.csv", "soft.csv")
    os.link("in/a.csv", "hard.csv")
    with pytest.raises(InputError, match=reason):
        Output(name, [given])
