import csv
import io
import random
from contextlib import suppress

import pytest

from rlm_core.lang import Fault, Sandbox
from rlm_core.lang.library.csv_text import parse_csv
from tests.core.lang.library.scripts import error_of, value_of

CLEAN = 'item,qty,price\n"Bolt, large",1200,0.25\nSaw,2,1234.50\n'
ROWS = [
    {"item": "Bolt, large", "qty": "1200", "price": "0.25"},
    {"item": "Saw", "qty": "2", "price": "1234.50"},
]
SAVED_AS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": "item\tqty\tprice\nBolt, large\t1200\t0.25\nSaw\t2\t1234.50",
    "bars": "item|qty|price\nBolt, large|1200|0.25\nSaw|2|1234.50",
    "semicolons": "item;qty;price\nBolt, large;1200;0.25\nSaw;2;1234.50",
    "sep line": "sep=~\nitem~qty~price\nBolt, large~1200~0.25\nSaw~2~1234.50",
    "spaces": 'item , qty, price\n "Bolt, large", 1200, 0.25\nSaw , 2, 1234.50',
    "title": "Orders\n" + CLEAN,
    "title with a comma": "Orders, May 2024\n\n" + CLEAN,
    "padded title": "Orders,,\nExported,2024-05-01,\n,,\n" + CLEAN,
    "comments": "# orders\n" + CLEAN.replace("Saw", "# checked\nSaw"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("Saw", "item,qty,price\nSaw"),
    "Markdown": "| item | qty | price |\n|---|--:|---|\n| Bolt, large | 1200 | 0.25 |\n|Saw|2|1234.50|\n",
    "footnote": CLEAN + "\nSource: the shop\n",
    "fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(form):
    assert value_of("parse_csv(text)", text=SAVED_AS[form]) == ROWS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", []),
        ("a,b\n", []),
        ("name\nAda\n\nname\n", [{"name": "Ada"}, {"name": "name"}]),
        ("name\nAda\nBo;Cy\nDi\n", [{"name": "Ada"}, {"name": "Bo;Cy"}, {"name": "Di"}]),
        (",a\n0,x\n", [{"column_1": "0", "a": "x"}]),
        (",a\nx,y\n", [{"column_1": "x", "a": "y"}]),
        ("a,a,b\n1,2\n", [{"a": "1", "a_2": "2", "b": ""}]),
        ("k,v\na,1\nb,2\nTotal,9\n", [{"k": "a", "v": "1"}, {"k": "b", "v": "2"}, {"k": "Total", "v": "9"}]),
        ('ids,n\n"1,2",3\n', [{"ids": "1,2", "n": "3"}]),
        ("a;b\n1,200;3\n", [{"a": "1,200", "b": "3"}]),
        ("host;load\n192.168.100.200;0,5\n", [{"host": "192.168.100.200", "load": "0,5"}]),
        ('a\tb\n"Hi" she said\t1\n', [{"a": '"Hi" she said', "b": "1"}]),
        ("a,b\n1," + "x" * 200_000, [{"a": "1", "b": "x" * 200_000}]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_no_cell_is_lost_or_guessed(text, rows):
    assert value_of("parse_csv(text)", text=text) == rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n1,2,3\n4,5\n", "line 3 of the CSV has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 of the CSV has 3 cells"),
        ("a,b\nx,y,z\nu,v,w\n", "line 2 of the CSV has 3 cells"),
        ("7,north,1.5\n8,south,2.5\n", "line 1 of the CSV ('7, north, 1.5') looks like data"),
        ('a,b\n1,"x\n2,y\n', "line 2 of the CSV has a quote"),
        pytest.param("a," * 200_000, "line 1 of the CSV has over 100,000 cells", id="wide"),
    ],
)
def test_a_damaged_table_is_refused_by_line(text, cause):
    assert cause in error_of("parse_csv(text)", text=text)


@pytest.mark.parametrize("seed", range(100))
def test_reads_back_what_a_csv_writer_wrote(seed):
    rng = random.Random(seed)

    def cell():
        return rng.choice(["", "7", "x" + "".join(rng.choices(',;|\t"\n é', k=rng.randrange(4))) + "y"])

    names = [f"c{n}" for n in range(rng.randint(2, 6))]
    rows = [{name: cell() for name in names} | {"c0": f"r{n}"} for n in range(rng.randint(1, 12))]
    text = io.StringIO()
    writer = csv.DictWriter(text, names, delimiter=rng.choice(",;\t|"), quoting=rng.choice([0, 1]))
    writer.writeheader()
    writer.writerows(rows)
    assert value_of("parse_csv(text)", text=text.getvalue()) == rows


def test_cells_are_as_typed():
    text = 'ports;price\n"80,443";1.234,50\n007;-\n'
    assert value_of("parse_csv(text)", text=text) == [
        {"ports": "80,443", "price": "1.234,50"},
        {"ports": "007", "price": "-"},
    ]


def test_it_can_be_told_whether_there_is_a_header():
    assert value_of('parse_csv("1;a", #{header: false, separator: ";"})') == [
        {"column_1": "1", "column_2": "a"}
    ]
    assert value_of('parse_csv("1,2\\n3,4", #{header: true})') == [{"1": "3", "2": "4"}]
    assert "takes the options" in error_of('parse_csv("a", #{headers: false})')


@pytest.mark.parametrize(
    ("text", "count", "note"),
    [
        ("Orders\n" + CLEAN, 2, "left out line 1 ('Orders'): a title"),
        (CLEAN + "\nSource: the shop\n", 2, "left out line 5"),
        (CLEAN + "Total,1202,1234.75\n", 3, "kept the last row"),
    ],
)
def test_what_is_not_plainly_a_row_is_told(text, count, note):
    outcome = Sandbox().run("final_answer(parse_csv(text).len())", constants={"text": text})
    assert (outcome.answer_value, note in outcome.note) == (count, True)


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_rows_or_an_error_of_ours(seed):
    rng = random.Random(seed)
    pieces = [*',,;|\t"" \r#\\', "\n", "\n", "a", "1", "2020", "Total", "```", "|--|", "sep=;"]
    for _ in range(500):
        with suppress(Fault):
            rows = parse_csv("".join(rng.choices(pieces, k=rng.randrange(25))))
            assert len({tuple(row) for row in rows}) <= 1


def test_quotes_that_are_escaped_with_backslashes():
    rows = parse_csv('id,s\n1,"say \\"hi\\", ok"\n2,"5\\" disk"\n3,"C:\\dir\\"\n')
    assert [row["s"] for row in rows] == ['say "hi", ok', '5" disk', "C:\\dir\\"]
