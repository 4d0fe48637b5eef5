import random
from itertools import pairwise

import pytest
from docx import Document

from tests.store.sources.readers.samples import docx, read, saved


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*runs, style=""):
    content = "".join(each if each.startswith("<") else run(each) for each in runs)
    return f"<w:p><w:pPr>{style}</w:pPr>{content}</w:p>"


def text_of(body, **parts):
    return read("docx", docx(body, **parts)).text.rstrip("\n")


def field(kind, inside=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}">{inside}</w:fldChar></w:r>'


UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
MOVED = '<w:position w:val="{}"/>'
BOX = "<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val='{}'/></w14:checkbox></w:sdtPr></w:sdt>"
OLD_BOX = field("begin", "<w:ffData><w:checkBox><w:default w:val='0'/>{}</w:checkBox></w:ffData>") + field(
    "end"
)
CHOICES = "<w:listEntry w:val='UK'/><w:listEntry w:val='US'/>"
MENU = f"<w:ffData><w:ddList><w:result w:val='1'/>{CHOICES}</w:ddList></w:ffData>"
CODE = (
    "<w:r><w:instrText>IF </w:instrText></w:r>" + field("begin") + field("separate") + run("1") + field("end")
)
FRACTION = "<m:f><m:num><m:r><m:t>a+b</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
POWER = "<m:sSup><m:e><m:r><m:t>x</m:t></m:r></m:e><m:sup><m:r><m:t>n-1</m:t></m:r></m:sup></m:sSup>"


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (["may ", run("no", "<w:strike/>"), run("t ", "<w:b/><w:dstrike/>"), "sublet"], "may ~~not~~ sublet"),
        ([run("kept", '<w:strike w:val="0"/>')], "kept"),
        (
            ["10", run("6", UP), " t of CO", run("2", DOWN), " by the 4", run("th", UP)],
            "10^6 t of CO_2 by the 4th",
        ),
        (["2", run("n+1", UP), " 10", run("2", UP), "5"], "2^(n+1) 10^(2)5"),
        (["pay", run(" nothing", "<w:vanish/>"), " now"], "pay now"),
        ([BOX.format(1), " a ", BOX.format(0), " b"], "[x] a [ ] b"),
        ([OLD_BOX.format("<w:checked/>"), OLD_BOX.format("")], "[x][ ]"),
        (["Law: ", field("begin", MENU), field("end")], "Law: US"),
        ([field("begin"), CODE, field("separate"), "shown", field("end")], "shown"),
        (['<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>'], "☒"),
        (["5 ", run("m", '<w:rFonts w:ascii="Symbol"/>'), "g"], "5 μg"),
        (["of\ufb01ce in\xaddem\xa0x", "<w:r><w:noBreakHyphen/></w:r>", "ray"], "office indem x-ray"),
        ([f"<m:oMath>{FRACTION}<m:r><m:t>=</m:t></m:r>{POWER}</m:oMath>"], "(a+b)/2=x^(n-1)"),
        (["2", f"<m:oMath>{FRACTION.replace('a+b', '1')}</m:oMath>"], "2 1/2"),
        ([f"<m:oMath>{FRACTION}{POWER}</m:oMath>"], "((a+b)/2)x^(n-1)"),
        (["10", run("6", MOVED.format(8)), " CO", run("2", MOVED.format("-3pt"))], "10^6 CO_2"),
        (["10", run("6", MOVED.format(1))], "106"),
        ([run("all ", MOVED.format(8)), run("raised", MOVED.format(8))], "all raised"),
        (["see ", f"<w:hyperlink><w:smartTag>{run('this')}</w:smartTag></w:hyperlink>"], "see this"),
    ],
)
def test_a_paragraph_keeps_its_meaning(runs, expected):
    assert text_of(p(*runs)) == expected


def test_a_change_of_style_never_parts_a_word():
    chance, sentence = random.Random(1), "The fee is $1,200.50, and is nonrefundable."
    for _ in range(20):
        cuts = [0, *sorted(chance.sample(range(1, len(sentence)), 6)), None]
        runs = [run(sentence[a:b], chance.choice(["", "<w:b/>", "<w:i/>"])) for a, b in pairwise(cuts)]
        assert text_of(p(*runs)) == sentence


def test_a_field_that_is_never_closed_hides_nothing_after_it():
    assert text_of(p("a", field("begin")) + p("b")) == "a\n\nb"


def test_a_style_can_strike():
    styles = '<w:style w:styleId="A"><w:rPr><w:strike/></w:rPr><w:basedOn w:val="B"/></w:style>'
    styles += '<w:style w:styleId="B"><w:basedOn w:val="A"/></w:style>'
    assert text_of(p(run("not", '<w:rStyle w:val="B"/>')), styles=styles) == "~~not~~"


def test_tracked_changes_are_accepted_and_mentioned():
    body = p(
        "Pay in ", "<w:del><w:r><w:delText>30</w:delText></w:r></w:del>", style="<w:rPr><w:del/></w:rPr>"
    )
    body += p(f"<w:ins>{run('60')}</w:ins>", " days", f"<w:moveFrom>{run(' net')}</w:moveFrom>")
    first, note = text_of(body).split("\n\n")
    assert first == "Pay in 60 days"
    assert "tracked changes" in note


def test_clauses_have_the_numbers_that_word_shows():
    levels = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), ("lowerRoman", "(%4)")]
    numbering = '<w:abstractNum w:abstractNumId="0">'
    for at, (kind, text) in enumerate(levels):
        numbering += f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        numbering += f'<w:lvlText w:val="{text}"/></w:lvl>'
    numbering += '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2">'
    numbering += '<w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/>'
    numbering += "</w:lvlOverride></w:num>"
    items = [(1, 0), (1, 1), (1, 2), (1, 2), (1, 3), (0, 0), (1, 1), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0)]
    body = "".join(
        p("x", style=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>')
        for number, level in items
    )
    markers = text_of(body, numbering=numbering).replace("x", "").split()
    assert markers == ["1.", "1.1", "(a)", "(b)", "(i)", "1.2", "(a)", "2.", "2.1", "7.", "8."]


def test_notes_comments_headers_and_text_boxes_are_read_once():
    box = f"<w:txbxContent>{p('Boxed')}</w:txbxContent>"
    both = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    references = '<w:r><w:footnoteReference w:id="5"/><w:commentReference w:id="0"/></w:r>'
    assert text_of(
        p("Fee 100", references, f"<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>"),
        footnotes=f'<w:footnote w:id="0">{p("-")}</w:footnote><w:footnote w:id="5">{p("Net")}</w:footnote>',
        comments=f'<w:comment w:id="0" w:author="Legal">{p("Too low")}</w:comment>',
        header=p("Draft"),
    ).split("\n\n") == [
        "Fee 100[^1][^c1]",
        "Boxed",
        "[^1]: Net",
        "[^c1]: Comment by Legal: Too low",
        "[Page header: Draft]",
    ]


def test_headings_lists_and_tables_from_the_usual_template():
    document = Document()
    document.add_heading("Report", 0)
    document.add_heading("Costs", 1)
    for item in ("one", "two"):
        document.add_paragraph(item, "List Number")
    table = document.add_table(4, 3)
    rows = [["Team", "2024", ""], ["", "Q1", "Q2"], ["a|b", "5", "6"], ["", "", ""]]
    for first, last in [((0, 0), (1, 0)), ((0, 1), (0, 2)), ((2, 0), (3, 0)), ((2, 1), (3, 1))]:
        table.cell(*first).merge(table.cell(*last))
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            table.cell(y, x).paragraphs[0].add_run(text)
    inner = table.cell(3, 2).add_table(1, 2)
    inner.cell(0, 0).text, inner.cell(0, 1).text = "k", "v"
    result = read("docx", saved(document))
    assert result.text == (
        "# Report\n\n## Costs\n\n1. one\n2. two\n\n"
        "| Team | 2024 Q1 | 2024 Q2 |\n| a\\|b | 5 | 6 |\n| a\\|b |  | k; v |\n"
    )
    assert (result.title, result.headings) == ("Report", ((0, 1, "Report"), (10, 2, "Costs")))
    assert result.structure["tables"][0]["rows"][2] == ["a|b", "5", "6"]


def test_an_embedded_object_is_named_as_unread():
    document = read("docx", docx(p('<w:r><w:object><w:OLEObject ProgID="Excel.Sheet"/></w:object></w:r>')))
    assert document.text == "[Embedded object, not read: Excel.Sheet]\n"
    assert "embedded object" in document.unread[0]
