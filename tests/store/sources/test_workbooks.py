import datetime
import json
import re
import zipfile

import openpyxl
import pytest

from rlm_core import InputError, run_script
from rlm_store.sources import find_sources


def saved(tmp_path, rows, change=lambda book, sheet: None):
    book = openpyxl.Workbook()
    book.active.title = "Data"
    for row in rows:
        book.active.append(row)
    change(book, book.active)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def text_of(path):
    return find_sources([path]).sources[0].read().text


def test_the_text_has_values_and_not_their_display(tmp_path):
    def change(book, sheet):
        sheet["C2"].number_format = '"$"#,##0;[Red]"$"#,##0'
        sheet["D3"] = "#DIV/0!"
        book.create_sheet("Empty")
        book.create_sheet("Old").append([True, datetime.timedelta(hours=26, seconds=5)])
        book["Old"].sheet_state = "hidden"

    rows = [["day", None, "sum", "twice"], [datetime.date(2024, 1, 31), None, -40.4, '=C2*2&"<"'], ["a|b\nc"]]
    assert text_of(saved(tmp_path, rows, change)).splitlines() == [
        "## Data",
        "",
        "| day | sum | twice |",
        '| 2024-01-31 | -40.4 | =C2*2&"<" |',
        "| a\\|b<br>c |  | #DIV/0! |",
        "",
        "> some formulas have no saved value; compute them, or save the file in a spreadsheet program",
        "",
        "## Old (hidden)",
        "",
        "| TRUE | 26:00:05 |",
    ]


@pytest.mark.parametrize("through_a_store", [False, True])
def test_sql_reads_back_each_cell(tmp_path, through_a_store):
    def change(book, sheet):
        sheet.merge_cells("A4:A5")
        sheet.merge_cells("B4:B5")
        book.create_sheet("Notes").append(["checked"])

    rows = [
        ["Shipping in May"],
        [],
        ["zone", "cost", "note"],
        ["north", 30, "a|b\\"],
        [None, None, "<br>\n!"],
    ]
    path = saved(tmp_path, [*rows, [], ["Source: the shop"]], change)
    options = {"store": tmp_path / "kb.db", "embed": False} if through_a_store else {}
    assert json.loads(
        run_script('final_answer(sql("FROM book_data").to_json())', path, **options).answer
    ) == [
        {"zone": "north", "cost": 30, "note": "a|b\\"},
        {"zone": "north", "cost": None, "note": "<br>\n!"},
    ]


def test_an_open_document_sheet(tmp_path):
    cell = '<t:table-cell o:value-type="float" o:value="{}"/>'.format
    space = 'xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'.format
    spaces = f"{space('office')} {space('table')}"
    body = f'<t:table t:name="Data"><t:table-row>{cell(1)}{cell(-2.5)}</t:table-row></t:table>'
    body = body.replace("t:", "table:").replace("o:", "office:")
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    assert text_of(tmp_path / "book.ods") == "## Data\n\n| 1 | -2.5 |\n"


def test_a_stray_cell_in_the_far_corner_is_refused_at_once(tmp_path):
    path = saved(tmp_path, [["a"]], lambda book, sheet: sheet.cell(1_000_000, 16_000, "x"))
    with pytest.raises(InputError, match="stray cell"):
        text_of(path)


@pytest.mark.parametrize(
    ("second", "lines"),
    [
        ([None, "Q1", "Q2"], ["| land | 2024 Q1 | 2024 Q2 |", "| Peru | 1 | 2 |"]),
        ([None, 2030, 2031], ["| land | 2024 2030 | 2024 2031 |", "| Peru | 1 | 2 |"]),
        (["Chad", 2000, 2001], ["| land | 2024 |  |", "| Chad | 2000 | 2001 |", "| Peru | 1 | 2 |"]),
        (["Chad", "EU", "S"], ["| land | 2024 |  |", "| Chad | EU | S |", "| Peru | 1 | 2 |"]),
        (["Chad", 3, 4], ["| land | 2024 |  |", "| Chad | 3 | 4 |", "| Peru | 1 | 2 |"]),
    ],
)
def test_a_header_in_tiers_is_one_row(tmp_path, second, lines):
    path = saved(
        tmp_path, [["land", 2024], second, ["Peru", 1, 2]], lambda _, sheet: sheet.merge_cells("B1:C1")
    )
    assert text_of(path).splitlines()[2:] == lines


@pytest.mark.parametrize(
    ("saved_values", "cells"), [(["0", "0"], ["=A2*2", "=A3*2"]), (["0", "6"], ["0", "6"])]
)
def test_a_placeholder_is_not_a_formula_s_value(tmp_path, saved_values, cells):
    with zipfile.ZipFile(saved(tmp_path, [["n", "twice"], [0, "=A2*2"], [3, "=A3*2"]])) as book:
        members = {name: book.read(name).decode() for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    members[sheet] = re.sub("<v ?/>|<v></v>", lambda _: f"<v>{saved_values.pop(0)}</v>", members[sheet])
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        for name, xml in members.items():
            book.writestr(name, xml)
    assert text_of(tmp_path / "book.xlsx").splitlines()[3:5] == [f"| 0 | {cells[0]} |", f"| 3 | {cells[1]} |"]
