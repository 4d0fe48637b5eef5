import pytest

from rlm_core.tables import csv_files


def csv_of(cells, separator=","):
    return f"n{separator}x\n" + "".join(f'{n}{separator}"{cell}"\n' for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-20", "", "+3"], [1, -20, None, 3]),
        (["9223372036854775807"], [2**63 - 1]),
        (["1.250", "2", "1e3", "-.5"], [1.25, 2.0, 1000.0, -0.5]),
        (["1e6", "7"], [1e6, 7.0]),
        (["0.05", "1e-300"], [0.05, 1e-300]),
        (["1,234.50", "7"], [1234.5, 7.0]),
        (["1,234,567", "1,200"], [1234567, 1200]),
        (["1.913,20", "59,30"], [1913.2, 59.3]),
        (["1,5", "2,25"], [1.5, 2.25]),
        (["1\xa0200", "1'000"], [1200, 1000]),
        (["(40.5)", "40-", "−4"], [-40.5, -40.0, -4.0]),
        (["2024-02-29", ""], ["2024-02-29", None]),
        (["2024-01-01 10:30", "2024-01-02"], ["2024-01-01T10:30:00", "2024-01-02T00:00:00"]),
        (
            ["2024-01-01T01:00:00+02:00", "2024-01-01T00:00:00.5Z"],
            ["2023-12-31T23:00:00", "2024-01-01T00:00:00.5"],
        ),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/2024 1:05 PM", "2/13/2024"], ["2024-01-02T13:05:00", "2024-02-13T00:00:00"]),
        (["3 Jan 2024", "4-FEB-2024", "5 March 2024"], ["2024-01-03", "2024-02-04", "2024-03-05"]),
        (["Jan 3, 2024"], ["2024-01-03"]),
        (["2024/1/31"], ["2024-01-31"]),
    ],
    ids=str,
)
def test_a_column_that_reads_one_way_is_typed(tables, cells, values):
    shop = tables({"t.csv": csv_of(cells)})
    assert repr(shop.column("SELECT x FROM t")) == repr(values)
    assert shop.notes == []
    assert shop.catalog.tables["t"].shape.columns[1].type == shop.column("SELECT typeof(x) FROM t")[0]


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["00501", "10001"], "'00501' has a leading zero"),
        (["1", "9223372036854775808"], "too long"),
        (["1.5", "12345678901234567"], "too long"),
        (["+491701234567"], "not a plain number"),
        (["80,443", "22"], "decimals or thousands"),
        (["1,2", "3"], "or a list"),
        (["1234", "12E3", "5E10"], "'12E3' may be a code"),
        (["1", "2", "n/a"], "'n/a' is not a plain number; the rest are, so use try_cast"),
        (["NA", "NA", "\\N", "9"], "'NA' is not a plain number"),
        (["1.5", "1,5"], "not a plain number"),
        (["$5", "$6"], "'$5' is not"),
        (["01/02/2024", "03/04/2024"], "the day or the month first"),
        (["13/02/2024", "02/13/2024"], "not a date like the others"),
        (["13/02/24"], "no year of four digits"),
        (["2024-02-28", "2024-02-31"], "'2024-02-31' is not a date"),
        (["2024-01-01 10:00:00", "2024-01-01 10:00:00Z"], "not a date like the others"),
    ],
    ids=str,
)
def test_any_other_stays_as_typed_and_says_why(tables, cells, why):
    shop = tables({"t.csv": csv_of(cells)})
    assert shop.column("SELECT x FROM t") == cells
    assert why in shop.notes[0]
    shop.rows("SELECT n FROM t")
    assert shop.notes == []


@pytest.mark.parametrize(
    "cells", [["192.168.100.200", "10.100.100.100"], ["0x1F"], ["1_000"], ["1.2.3"]], ids=str
)
def test_what_duckdb_would_take_for_a_number_is_text(tables, cells):
    assert tables({"t.csv": csv_of(cells)}).column("SELECT x FROM t") == cells


def test_numbers_that_differ_only_in_spelling_are_pointed_out(tables):
    shop = tables({"t.csv": csv_of(["1.10", "1.1"])})
    assert shop.column("SELECT x FROM t") == [1.1, 1.1]
    assert "1.10 and 1.1 in x are one number" in shop.notes[0]


def test_a_nested_field_of_several_types_is_text(tables):
    shop = tables(
        {"t.jsonl": '{"u": {"v": 10, "n": -1, "l": [1]}}\n{"u": {"v": "n/a", "n": 2.5, "l": ["x"]}}\n'}
    )
    assert shop.rows("SELECT u.v, u.n, u.l FROM t WHERE u.v LIKE 'n%'") == [
        {"v": "n/a", "n": 2.5, "l": ["x"]}
    ]
    assert shop.notes == [
        "t.jsonl: values of several types are text in u.v, u.l[]; try_cast gives the numbers"
    ]


def test_a_cast_that_would_lose_numbers_is_not_advised(tables):
    shop = tables({"t.csv": csv_of(["n/a", "1,200.5", "3"])})
    shop.rows("FROM t")
    assert shop.notes == ["t.x is text: 'n/a' is not a plain number"]


@pytest.mark.parametrize("name", ["t.tsv", "t.md"])
def test_beside_decimal_commas_a_point_may_group_thousands(tables, name):
    texts = {"t.tsv": "a\tb\n1.200\t59,30\n7\t1,5\n", "t.md": "|a|b|\n|--|--|\n|1.200|59,30|\n|7|1,5|\n"}
    shop = tables({name: texts[name]})
    assert shop.rows("FROM t")[0] == {"a": "1.200", "b": 59.3}
    assert "decimals or thousands" in shop.notes[0]


def test_with_semicolons_a_point_may_group_thousands(tables):
    shop = tables({"t.csv": "a;b;c\n1.200;1,2;0.500\n7;3;1.250\n"})
    assert shop.rows("FROM t")[0] == {"a": "1.200", "b": 1.2, "c": 0.5}
    assert "decimals or thousands" in shop.catalog.tables["t"].shape.columns[0].why_text


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("usual", "last", "first_value"),
    [("7", "007", "7"), ("7", "7.5", 7.0), ("01/02/2024", "01/13/2024", "2024-01-02"), ("", "5", None)],
)
def test_the_last_row_counts_as_much_as_the_first(tables, monkeypatch, large, usual, last, first_value):
    monkeypatch.setattr(csv_files, "LARGE_BYTES", 0 if large else 1 << 30)
    column = tables({"t.csv": csv_of([usual] * 9000 + [last])}).column("SELECT x FROM t")
    assert (len(column), repr(column[0])) == (9001, repr(first_value))
    assert column[-1] is not None
