import csv
import datetime
import io
import random

import pytest

from rlm_core.tables import QueryError, csv_files, database

CLEAN = 'item,qty,price\n"Bolt, large",1200,0.25\nSaw,2,1234.50\n'
ROWS = [{"item": "Bolt, large", "qty": 1200, "price": 0.25}, {"item": "Saw", "qty": 2, "price": 1234.5}]


@pytest.fixture(params=["small", "large"], autouse=True)
def size(request, monkeypatch):
    """A large file is cut up by DuckDB where it can be, and loaded a few columns at a time."""
    if request.param == "large":
        monkeypatch.setattr(csv_files, "LARGE_BYTES", 0)
        monkeypatch.setattr(database, "LOADED_WHOLE_BYTES", 0)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("item;qty;price\nBolt, large;1200;0,25\nSaw;2;1.234,50", None),
        ("sep=~\nitem~qty~price\nBolt, large~1200~0.25\nSaw~2~1234.50", None),
        ('item , qty, price\n  "Bolt, large" , 1200, 0.25\nSaw , 2, 1234.50', None),
        ("\n" + CLEAN.replace("\n", "\n,,\n  \n"), None),
        (CLEAN.replace("\n", ",\n"), None),
        (f"```csv\n{CLEAN}```\n", None),
        ("Orders, May 2024\n\n" + CLEAN, "line 1 ('Orders, May 2024'): a title"),
        (
            "Orders,,\nExported,2024-05-01,\n,,\n" + CLEAN,
            "line 1 ('Orders') and 1 more ('Exported, 2024-05-01'): a title",
        ),
        (CLEAN.replace("Saw", "# checked\nSaw"), "line 3 ('# checked'): a comment"),
        (CLEAN.replace("Saw", "item,qty,price\nSaw"), "the header again"),
        ("# station, 1\n" * 150 + CLEAN, "a title above"),
        (CLEAN + "Total,1202,1234.75\n", "the total of the others"),
        (CLEAN + "\nSource: the shop\n", "footnote"),
        (CLEAN + "Nut, small,3,4\n", "line 4 ('Nut, small, 3, 4'): more cells"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved_and_tells_what_it_left_out(tables, text, note):
    shop = tables({"t.csv": text})
    assert shop.column("SELECT qty FROM t") == [1200, 2]
    assert shop.rows("FROM t") == ROWS
    assert [note in each for each in shop.notes] == [True] * bool(note)


@pytest.mark.parametrize(
    ("text", "rows", "note"),
    [
        ("name\nAcme\nBolt\nSmith, Ann\n", [["Acme"], ["Bolt"], ["Smith, Ann"]], None),
        ("name,\nAnn,vip\n", [["Ann", "vip"]], None),
        ("a,b\n1,\n,2\n", [[1, None], [None, 2]], None),
        ("a,b,c\n1,2,3\n4,5\n", [[1, 2, 3], [4, 5, None]], "fewer cells"),
        ("firm,n\nShell,1\nBP,2\nTotal,9\n", [["Shell", 1], ["BP", 2], ["Total", 9]], "may be totals"),
        ("k,n\na,1\nb,2\nc,4\n,7\n", [["a", 1], ["b", 2], ["c", 4]], "the total of the others"),
        ("k,n\na,1\nb,2\nc,4\nTotal sales,7\n", [["a", 1], ["b", 2], ["c", 4]], "the total of the others"),
        ("k,n\na,1\nb,2\nc,4\n,8\n", [["a", 1], ["b", 2], ["c", 4], [None, 8]], None),
        ("k,n\n,1\nb,2\nc,4\n,7\n", [[None, 1], ["b", 2], ["c", 4], [None, 7]], None),
        (
            "k,n\na,0\nb,0\nc,1\nTotal War,1\n",
            [["a", 0], ["b", 0], ["c", 1], ["Total War", 1]],
            "may be totals",
        ),
        ("k,n\na,1\n,1\n", [["a", 1], [None, 1]], None),
        ("k,n\na,1\nEast Total,1\nb,2\n", [["a", 1], ["East Total", 1], ["b", 2]], "may be totals"),
        ("k,n\na,x\n\nb,y\n\nc,z\n", [["a", "x"], ["b", "y"], ["c", "z"]], None),
        ("k,n\na,x\n\nb,y\nc,z\n", [["a", "x"], ["b", "y"], ["c", "z"]], "another table"),
        ('n,s\n1,"5\\" disk, new"\n', [[1, '5" disk, new']], None),
        ("7,north\n8,south\n", [[7, "north"], [8, "south"]], "looks like data"),
        ("land,2019,2020\nPeru,5,6\n", [["Peru", 5, 6]], None),
        ('id\ttext\n1\t"well\n2\tso"\n3\t"a ""b"""\n', [[1, '"well'], [2, 'so"'], [3, 'a "b"']], None),
        ("id,2024-01-01,2024-01-02\nx,5,6\n", [["x", 5, 6]], None),
        ("Ann,n/a\nBo,x\n", [["Ann", "n/a"], ["Bo", "x"]], "looks like data"),
        ("a,b,\n" + "1,2,\n" * 60 + "3,4,late\n", [[1, 2, None]] * 60 + [[3, 4, "late"]], None),
        ("day\n45366\n", [[45366]], "may count days"),
        ("a,A\n1,2\n", [[1, 2]], None),
        ("a,b\n", [], None),
    ],
)
def test_no_row_is_lost(tables, text, rows, note):
    shop = tables({"t.csv": text})
    assert [list(row.values()) for row in shop.rows("FROM t")] == rows
    assert [note in each for each in shop.notes] == [True] * bool(note)
    assert shop.catalog.tables["t"].shape[1:3] == (len(rows), True)


def test_a_header_that_fits_few_rows_is_refused(tables):
    with pytest.raises(QueryError, match="most rows, from line 2 on, have more cells"):
        tables({"t.csv": "a,b\n1,2,3\n4,5,6\n"}).rows("FROM t")


def test_an_open_quote_is_refused_by_line(tables):
    with pytest.raises(QueryError, match=r"t\.csv: line 3 of the CSV has a quote"):
        tables({"t.csv": 'a,b\n1,2\n3,"x\n4,y\n'}).rows("FROM t")


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("SELECT t::VARCHAR FROM t", "{'a': 1, 'b': 2, 'c': 3}"),
        ("SELECT #3 FROM t", 3),
        ("SELECT c.abs() FROM t", 3),
        ("SELECT z FROM t AS u(x, y, z)", 3),
        ("SELECT count(*) FROM t JOIN (SELECT 3 AS c) USING (c)", 1),
        ("SELECT count(*) FROM t NATURAL JOIN (SELECT 4 AS c)", 0),
        ("SELECT max(COLUMNS('c')) FROM t", 3),
    ],
)
def test_a_column_is_loaded_however_it_is_named(tables, query, value):
    assert tables({"t.csv": "a,b,c\n1,2,3\n"}).column(query) == [value]


def generated_table(rng):
    """Columns of values, each with a way to write one."""
    day = datetime.date(2024, 1, 13)
    date_format = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
    marks = str.maketrans(",.", rng.choice([",.", ".,"]))
    kinds = [
        (lambda: rng.randint(-(10**12), 10**12), str),
        (lambda: rng.randint(-(10**8), 10**8) / 100, lambda number: f"{number:,.2f}".translate(marks)),
        (lambda: f"0{rng.randrange(9999)}", str),
        (lambda: "x" + "".join(rng.choices(",;|\t\"\n é'#\\", k=rng.randrange(5))) + "y", str),
        (
            lambda: str(day + datetime.timedelta(rng.randrange(15))),
            lambda text: datetime.date.fromisoformat(text).strftime(date_format),
        ),
    ]
    return {f"c{n}": rng.choice(kinds) for n in range(rng.randint(1, 5))}


@pytest.mark.parametrize("seed", range(25))
def test_every_cell_of_a_generated_table_is_read_back(tables, seed):
    rng = random.Random(seed)
    columns = generated_table(rng)
    rows = [
        {"id": n} | {name: make() if rng.random() < 0.85 else None for name, (make, _) in columns.items()}
        for n in range(rng.choice([2, 9, 300]))
    ]
    text = io.StringIO()
    ending = rng.choice(["\n", "\r\n"])
    text.write(rng.choice(["", "", f"Report{ending}{ending}"]))
    writer = csv.writer(
        text, delimiter=rng.choice(",;\t|"), quoting=rng.choice([0, 1]), lineterminator=ending
    )
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(
            [
                row["id"],
                *("" if row[name] is None else write(row[name]) for name, (_, write) in columns.items()),
            ]
        )
    shop = tables({"t.csv": text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))})
    assert shop.rows("FROM t") == rows


@pytest.mark.parametrize("stray", ["", '0,5" pipe\n'])
def test_a_huge_file_is_cut_between_its_rows(tables, monkeypatch, stray):
    monkeypatch.setattr(csv_files, "PIECE_BYTES", 1)
    cell = "line,1\n" * 999 + "end"
    shop = tables({"t.csv": f"n,text\n{stray}" + "".join(f'{n},"{cell}"\n' for n in range(1, 501))})
    assert shop.rows("SELECT sum(n) AS n, max(length(text)) AS most FROM t") == [
        {"n": 125_250, "most": len(cell)}
    ]


def test_a_second_table_below_the_first_is_pointed_out(tables):
    shop = tables({"t.csv": "k,n\na,1\nb,2\n\nCities,\ncity,pop\nRome,3\n"})
    assert shop.column("SELECT count(*) FROM t") == [5]
    assert shop.notes == ["t.csv: line 6 may be the header of another table, whose rows count too"]


@pytest.mark.parametrize("gap", ["", ","])
def test_so_is_one_far_down(tables, gap):
    shop = tables({"t.csv": "k,n\n" + "a,1\n" * 300 + f"{gap}\ncity,pop\nRome,3\n"})
    assert shop.column("SELECT count(*) FROM t") == [302]
    assert shop.notes == ["t.csv: line 303 may be the header of another table, whose rows count too"]


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ("k,n a,5 b,7 Total_North,12 c,1 d,2 Total_South,3", 15),
        ("k,n a,5 b,7 A_Total,12 c,1 B_Total,1 Total_West,13 d,2 e,2 Total_East,4 Grand_Total,17", 17),
        ("day,k,n 2024-01-01,a,5 2024-01-02,b,7 2024-01-31,Total,12", 12),
        ("g,k,n x,a,5 x,b,7 x,Total,12 y,a,1 y,b,2 y,Total,3 z,a,4", 19),
        ("k,n,price a,5,2 b,7,3 c,8,4 Total_sales,20,3", 20),
        ("k,n,unit a,(5),kg b,7,kg c,8,kg Total,10,kg", 10),
        ("k,m,n a,1,4 b,2,6 All,3,10", 10),
        ("k,users,n a,10,100 b,20,200 c,30,350 Total,48,650", 650),
        ("k,n,share a,10,17% b,20,33% c,30,49% Total,60,100%", 60),
        ("k,n,note a,10, b,20,late c,35, Total,65,incl._VAT", 65),
        ("k,n Shell,1 Total,9 BP,2 Total,12", 12),
    ],
)
def test_a_proven_total_is_not_summed_twice(tables, rows, total):
    shop = tables({"t.csv": rows.replace(" ", "\n").replace("_", " ")})
    assert shop.column("SELECT sum(n) FROM t") == [total]
    assert "the total of the others" in shop.notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        "firm,n Shell,5 Total,5",
        "firm,n Shell,1 BP,2 Eni,3 Total,6 Exxon,9",
        "firm,n Shell,2 BP,3 Total_Energies,5",
        "rank,firm,n 1,Shell,50 2,BP,70 3,Total,60",
        "firm,land,n Shell,UK,2 Eni,Italy,3 Total,France,5",
        "firm,land,n Shell,UK,2 Eni,Italy,3 BP,UK,4 Total,France,9",
        "k,n,city,pop a,5,r,1 b,7,s,2 Total,12,t,3",
        "k,n,year,pop a,5,2021,1 b,7,2022,2 c,1,2023,2 Total,13,2024,2",
        "k,n " + "a,1 " * 300 + "Total_North,7 b,1",
    ],
    ids=lambda rows: rows[-30:],
)
def test_a_total_in_doubt_is_kept_and_pointed_out(tables, rows):
    shop = tables({"t.csv": rows.replace(" ", "\n").replace("_", " ")})
    assert shop.column("SELECT count(*) FROM t") == [rows.count(" ")]
    assert ["may be totals" in note for note in shop.notes] == [True]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("1,ann,NA\n2,bob,30\n", 2),
        ("ann,None\nbob,5\n", 2),
        ("ann\t\\N\nbob\t5\n", 2),
        ("a@example.com,x\nb@example.com,y\n", 2),
        ("550e8400-e29b-41d4-a716-446655440000,open\n550e8400-e29b-41d4-a716-446655440001,done\n", 2),
        ("game,NA,EU\nchess,1,2\n", 1),
        ("Some,None\nx,y\n", 1),
    ],
)
def test_a_first_row_like_the_others_is_data(tables, text, count):
    assert tables({"t.csv": text}).column("SELECT count(*) FROM t") == [count]


@pytest.mark.parametrize(
    "text",
    [
        'What,,Sum\nStart,,9\nIn,,7\nOut,,1\n\nday,text,n,left\n03/15/2024,a,"-1,200.50",1\n'
        "03/16/2024,b,+7.00,2\n",
        "Konto:;DE1;\n\nVon:;01.03.2024;\nBis:;31.03.2024;\n\nTag;Text;n;\n25.03.2024;a;-1.200,50;\n"
        "26.03.2024;b;+7,00;\n",
    ],
)
def test_a_statement_starts_below_its_summary(tables, text):
    shop = tables({"t.csv": text})
    assert shop.column("SELECT sum(n) FROM t") == [-1193.5]
    assert "above the header" in shop.notes[0]


@pytest.mark.parametrize("title", ["", "Stock\n"])
@pytest.mark.parametrize(
    "rows",
    [
        "item,size,colour  Shirt,M,red Shoe,42,black Boot,44,tan",
        "item,size,colour Cap,S,red  Shirt,M,red Shoe,42,black",
        "item,size,colour  Shirt,M,red  Shoe,42,black  Boot,44,tan",
        "item,size,  Shirt,M, Shoe,42,sold",
    ],
)
def test_an_empty_row_near_the_top_does_not_move_the_header(tables, title, rows):
    shop = tables({"t.csv": title + rows.replace(" ", "\n")})
    assert shop.column("SELECT item FROM t") == [row.split(",")[0] for row in rows.split()[1:]]


@pytest.mark.parametrize(
    "title",
    [
        "Report,Sales,2024",
        "Sales,all,Made 2024-01-01",
        "Owner: Ann,To: Bo,Cc: Cy",
        "Account:,12,a\nPeriod:,May,b",
    ],
)
def test_a_title_may_be_as_wide_as_its_table(tables, title):
    shop = tables({"t.csv": f"{title}\n\nregion,n,price\nnorth,1,2\nsouth,3,4\n"})
    assert shop.column("SELECT sum(n) FROM t") == [4]
    assert "above the header" in shop.notes[0]


@pytest.mark.parametrize("header", ["item,2023,2024", "item,size 2024,colour", "item:,size:,colour:"])
def test_a_header_may_have_years_or_colons_and_an_empty_row_below(tables, header):
    shop = tables({"t.csv": f"{header}\n\nShirt,M,red\nShoe,42,black\nBoot,44,tan\n"})
    assert shop.column("SELECT count(*) FROM t") == [3]


@pytest.mark.parametrize("padding", ["", ",,,"])
@pytest.mark.parametrize("value", ["7", "high"])
@pytest.mark.parametrize("count", [3, 24])
def test_a_short_block_does_not_replace_the_table_above_it(tables, padding, value, count):
    rows = ["month,sales", *(f"m{n},{value}" for n in range(count)), ""]
    text = "".join(f"{row}{padding}\n" for row in rows) + "by,for,at,in,day\nAnn,Bo,x,y,2024-05-01\n"
    shop = tables({"t.csv": text})
    assert shop.column("SELECT count(sales) FROM t WHERE month LIKE 'm%'") == [count]
    assert shop.notes


@pytest.mark.parametrize("label", ["", "All", "SUM", "Total"])
@pytest.mark.parametrize("tail", [",,\n", "\nSource: the shop,,\n", '"","",""\n' * 1100], ids=len)
def test_a_total_is_last_in_spite_of_empty_rows_and_footnotes(tables, label, tail):
    shop = tables({"t.csv": "k,n,note\n" + "a,1,x\n" * 300 + f"{label},300,\n{tail}"})
    assert shop.column("SELECT sum(n) FROM t") == [300]
    assert "the total of the others" in shop.notes[0]


def test_a_long_table_starts_below_many_settings(tables):
    text = "".join(f"key{n},on\n" for n in range(27)) + "\nx,y,n\n" + "1,2,3\n" * 100
    assert tables({"t.csv": text}).column("SELECT sum(n) FROM t") == [300]
