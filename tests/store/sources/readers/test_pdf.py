import io
import random
import re

import pypdfium2
import pytest
from PIL import Image, ImageDraw
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.platypus import BalancedColumns, PageBreak, Paragraph, SimpleDocTemplate, Table

from rlm_store.sources import Unreadable
from rlm_store.sources.formats import has_ocr
from rlm_store.sources.readers.pdf import reading
from tests.store.sources.readers.samples import pdf, read

STYLE = getSampleStyleSheet()["Normal"]
RULINGS = {
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "inner": [("INNERGRID", (0, 0), (-1, -1), 0.5, "black")],
    "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "columns": [
        ("BOX", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black"),
    ],
    "none": [
        ("ROWBACKGROUNDS", (0, 0), (-1, -1), ["white", "silver"]),
        ("ALIGN", (-1, 0), (-1, -1), "RIGHT"),
    ],
}


def lines(*texts, x=72, y=650):
    def draw(canvas):
        for at, text in enumerate(texts):
            canvas.drawString(x, y - 13 * at, text)

    return draw


def flowed(*story):
    def furnish(canvas, document):
        canvas.drawString(72, 760, "Acme ledger")
        canvas.drawString(280, 30, f"Page {document.page} of many")

    file = io.BytesIO()
    SimpleDocTemplate(file, pagesize=(612, 792)).build(list(story), furnish, furnish)
    return read("pdf", file.getvalue())


def text_of(*pages):
    return read("pdf", pdf(*pages)).text.rstrip("\n")


def scan_of(data):
    page = pypdfium2.PdfDocument(data)[0].render(scale=1.5).to_pil()
    picture = ImageReader(page.rotate(1.5, fillcolor="white"))
    return lambda canvas: canvas.drawImage(picture, 0, 0, 612, 792)


@pytest.mark.parametrize(
    ("above", "below", "expected"),
    [
        ("a full indem-", "nification, to you", "a full indemnification,\nto you"),
        ("a well-", "known fact", "a well-known\nfact"),
        ("co-operate or co-", "operate not", "co-operate or co-operate\nnot"),
        ("the Anglo-", "Saxon way", "the Anglo-Saxon\nway"),
        ("in 2019-", "2020 only", "in 2019-2020\nonly"),
        ("both pre-", "and post-war", "both pre-\nand post-war"),
        ("mail jane-", "doe@x.com now", "mail jane-doe@x.com\nnow"),
        ("mail jo@big-", "firm now", "mail jo@big-firm\nnow"),
        ("see https://x.io/price-", "list now", "see https://x.io/price-list\nnow"),
        ("in price-", "list.csv now", "in price-list.csv\nnow"),
        ("had re-", "signed it", "had resigned\nit"),
        ("resign or re-", "sign now", "resign or resign\nnow"),
        ("relay, re-lay or re-", "lay it", "relay, re-lay or re-lay\nit"),
        ("we re-", "quire it", "we require\nit"),
        ("a dash -", "stays", "a dash -\nstays"),
    ],
)
def test_hyphens_at_the_end_of_a_line(above, below, expected):
    assert text_of(lines(above, below)) == expected


def test_a_word_broken_across_pages():
    document = flowed(Paragraph("full indem-", STYLE), PageBreak(), Paragraph("nification given", STYLE))
    assert "full indemnification\n" in document.text


def test_struck_raised_and_lowered_text():
    markup = (
        "It may <strike>not ever</strike> <u>emit</u> 10<super>6</super> t of CO<sub>2</sub>, non<b>stop</b>."
    )
    assert "It may ~~not ever~~ emit 10^6 t of CO_2, nonstop.\n" in flowed(Paragraph(markup, STYLE)).text


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("is_drawn_by_rows", [False, True])
def test_columns_are_read_one_after_the_other(count, is_drawn_by_rows):
    places = [(column, row) for column in range(count) for row in range(6 - column)]

    def draw(canvas):
        canvas.drawString(
            72, 680, "n0 is a title, which is long enough to run right across all the columns below it"
        )
        for column, row in sorted(places, key=lambda place: place[is_drawn_by_rows]):
            canvas.drawString(72 + 160 * column, 660 - 13 * row, f"n{column + 1}{row} is a line of the text")
        canvas.drawString(
            72, 570, "n99 is a last line, which is long enough to run right across all the columns too"
        )

    numbers = [int(number) for number in re.findall(r"n(\d+)", text_of(draw))]
    assert numbers == [0, *(10 * column + 10 + row for column, row in places), 99]


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_page_with_a_watermark(turn):
    def draw(canvas):
        canvas.translate(306, 396)
        canvas.rotate(turn)
        lines("first line of all", "second line of all", x=-100, y=0)(canvas)
        canvas.rotate(45)
        canvas.drawString(-60, 0, "DRAFT")

    assert text_of(draw) == "first line of all\nsecond line of all\n\nDRAFT"


@pytest.mark.parametrize("ruling", RULINGS)
@pytest.mark.parametrize(("count", "repeats"), [(35, 1), (80, 0)])
def test_a_table_is_whole_across_pages(ruling, count, repeats):
    chance = random.Random(count)
    rows = [["Id", "Customer name", "Note", "Amount"]]
    for n in range(count):
        name = chance.choice(["Acme Holdings Ltd", "Bo", "A|B and sons"])
        rows.append(
            [f"R{n}", name, chance.choice(["", "paid late by the bank"]), f"{chance.randrange(9999):,}.50"]
        )
    document = flowed(Paragraph("Sales", STYLE), Table(rows, style=RULINGS[ruling], repeatRows=repeats))
    assert [table["rows"] for table in document.structure["tables"]] == [rows]
    assert re.search(rf"(?:^\|.*\n){{{count + 1}}}", document.text, re.MULTILINE)
    assert document.text[document.pages[1][0] :].startswith("| R3")


@pytest.mark.parametrize("ruling", ["grid", "rows", "columns"])
@pytest.mark.parametrize("place", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_wrapped_cell_stays_in_its_row(ruling, place):
    long = "a note that is too long for one line"
    rows = [
        ["Id", "Note", "Sum"],
        ["A", long, "1"],
        ["B", "short", "2"],
        ["C", "brief", "3"],
        ["D", long, "4"],
    ]
    cells = [[Paragraph(text, STYLE) for text in row] for row in rows]
    table = Table(cells, [60, 110, 60], style=[*RULINGS[ruling], ("VALIGN", (0, 0), (-1, -1), place)])
    assert flowed(table).structure["tables"][0]["rows"] == rows


def test_merged_cells_and_a_new_table_on_the_next_page():
    first = Table(
        [["Team", "Sum"], ["a", "1"], ["", "2"]], 80, style=[*RULINGS["grid"], ("SPAN", (0, 1), (0, 2))]
    )
    second = Table([["City", "Size"], ["b", "3"]], 80, style=RULINGS["grid"])
    assert [table["rows"] for table in flowed(first, PageBreak(), second).structure["tables"]] == [
        [["Team", "Sum"], ["a", "1"], ["a", "2"]],
        [["City", "Size"], ["b", "3"]],
    ]


def test_justified_columns_with_a_narrow_gutter_above_a_wide_table():
    words = [f"w{n}" for n in range(300)]
    text = Paragraph(" ".join(words), STYLE.clone("justified", alignment=4))
    rows = [["Name", "Count", "Price"], ["Bolt", "4", "1.00"], ["Nut", "5", "2.00"]]
    document = flowed(BalancedColumns([text]), Table(rows, 150))
    assert re.findall(r"w\d+", document.text) == words
    assert [table["rows"] for table in document.structure["tables"]] == [rows]


def test_a_list_is_no_table():
    items = [
        Paragraph(f"item {n}", STYLE.clone("item", leftIndent=30), bulletText=f"{n}.") for n in range(1, 5)
    ]
    assert "1. item 1\n2. item 2\n3. item 3\n" in flowed(*items).text


def test_form_fields_and_comments():
    def draw(canvas):
        lines("Name:", "", "Agreed", "", "Refused")(canvas)
        canvas.acroForm.textfield(value="Ann Lee", x=110, y=645, height=16)
        canvas.acroForm.checkbox(checked=True, x=55, y=622, size=12)
        canvas.acroForm.checkbox(checked=False, x=55, y=596, size=12)
        canvas.textAnnotation("Check this", (300, 300, 320, 320))

    assert " ".join(text_of(draw).split()) == "Name: Ann Lee [x] Agreed [ ] Refused [Comment: Check this]"


@pytest.mark.parametrize("kind", ["choice", "listbox"])
def test_a_list_gives_the_text_that_it_shows(kind):
    def draw(canvas):
        getattr(canvas.acroForm, kind)(value="2", options=[("Silver", "1"), ("Gold", "2")], x=99, y=600)

    assert text_of(draw) == "Gold"


@pytest.mark.parametrize("stamp", ["COPY", "Signed for the tenant on 2 March"])
def test_a_scan_with_a_stamp_in_its_body_is_a_scan(monkeypatch, stamp):
    monkeypatch.setattr(reading, "has_ocr", lambda: False)
    scan = scan_of(pdf(lines(*["The deposit is 4,250 euros"] * 4)))
    document = read("pdf", pdf(lambda canvas: (scan(canvas), canvas.drawString(250, 400, stamp))))
    assert stamp in document.text and "on page 1" in document.unread[0]


def test_a_scan_that_carries_its_own_text_is_whole():
    words = lines(*["The deposit is 4,250 euros"] * 4)
    document = read("pdf", pdf(lambda canvas: (words(canvas), scan_of(pdf(words))(canvas))))
    assert "Page 1" not in document.text and not document.unread


@pytest.mark.parametrize("size", [(960, 540), (720, 540), (842, 595), (612, 792)])
def test_a_backdrop_is_no_scan(size):
    plain, logo = Image.new("L", (400, 300), "white"), Image.new("L", (400, 300), "white")
    ImageDraw.Draw(logo).text((9, 9), "Acme Holdings")
    ImageDraw.Draw(logo).rectangle((3, 3, 396, 296), outline="black")
    framed = plain.copy()
    for inset in (3, 9):
        ImageDraw.Draw(framed).rectangle((inset, inset, 399 - inset, 299 - inset), outline="black")
    backdrops = [plain, framed, Image.linear_gradient("L"), Image.effect_noise((400, 300), 60)]

    def slide(backdrop):
        def draw(canvas):
            canvas.setPageSize(size)
            canvas.drawImage(ImageReader(backdrop), 0, 0, *size)
            canvas.drawString(200, 300, "Thank you")

        return draw

    document = read("pdf", pdf(*map(slide, backdrops + [logo] * (size[0] > size[1]))))
    assert set(document.text.split()) == {"Thank", "you"} and not document.unread


def test_without_ocr_scans_are_named_and_blank_pages_are_not(monkeypatch):
    monkeypatch.setattr(reading, "has_ocr", lambda: False)
    scan = scan_of(pdf("Signed"))
    document = read(
        "pdf", pdf("Cover", scan, lambda c: (scan(c), c.drawString(500, 20, "ACME-003")), "", "End")
    )
    assert re.findall(r"\[Page (\d) is a scan", document.text) == ["2", "3"]
    assert [page for _, page in document.pages] == [1, 2, 3, 5]
    assert document.unread == (
        'no text could be read on pages 2-3; run `pip install "pyrslm[ocr]"` to read scans',
    )
    with pytest.raises(Unreadable, match=r"has no text.*pyrslm\[ocr\]"):
        read("pdf", pdf(scan))


@pytest.mark.skipif(not has_ocr(), reason="needs the ocr extra")
def test_a_scan_is_read_by_ocr():
    document = read(
        "pdf", pdf("Cover", scan_of(pdf(lines("The deposit is 4,250 euros", "and is due in March"))))
    )
    assert "The deposit is 4,250 euros\nand is due in March" in document.text
    assert "[Page 2 was read by OCR]" in document.text
    assert not document.unread
