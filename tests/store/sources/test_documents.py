"""Markdown outlines, and PDF, Office and HTML files."""

import json

import pytest

from rlm_core.context import Context
from rlm_store.sources import InputError, find_sources
from tests.store.sources.readers.samples import pdf
from tests.store.support import rlm


def read(path, content=None):
    if content is not None:
        path.write_bytes(content)
    return find_sources([path]).sources[0].read()


def test_markdown_headings(tmp_path):
    text = "---\ntags: x\n---\n# Café #\n\n```sh\n# a comment\n```\n#hashtag\n\n"
    text += "Usage\n-----\n- item\n---\n### C#\n"
    document = read(tmp_path / "guide.MD", text.replace("\n", "\r\n").encode())
    at = text.encode().index
    assert document.headings == ((at(b"# Caf"), 1, "Café"), (at(b"Usage"), 2, "Usage"), (at(b"###"), 3, "C#"))
    assert document.title == "Café"
    script = read(tmp_path / "script.py", b"# a comment\n")
    assert (script.title, script.headings) == ("script.py", ())


def test_a_pdf_as_a_context_cites_pages(tmp_path):
    (tmp_path / "download").write_bytes(pdf("Revenue rose", "", "Costs fell"))
    with Context.open([tmp_path / "download"]) as context:
        assert context.grep("rose|fell", seconds=30, max_bytes=1000) == "Revenue rose\nCosts fell"
        assert context.locate("Costs fell", seconds=30)[0].page == 3


def test_html(tmp_path):
    page = """<html><head><meta charset="windows-1252"><script>var hidden;</script></head><body>
        <h1>Café prices</h1><p>All in <b>euros</b> and cents.</p><ul><li>one</li><li>two</li></ul>
        <table><caption>Drinks</caption><tr><th>Item</th><th>Price</th></tr>
        <tr><td><b>Thé</b> vert</td><td>3</td></tr></table></body></html>"""
    document = read(tmp_path / "menu.html", page.encode("cp1252"))
    assert document.title == "Café prices"
    assert "All in euros and cents.\n\n- one\n- two\n" in document.text
    assert document.text.count("Thé") == 1
    assert "hidden" not in document.text
    [table] = json.loads(json.dumps(document.structure))["tables"]
    assert table["rows"] == [["Item", "Price"], ["Thé vert", "3"]]
    assert table["caption"] == "Drinks"


@pytest.mark.parametrize(
    ("declared", "saved_as", "text"),
    [("iso-8859-2", "iso-8859-2", "Łódź"), ("koi8-r", "koi8-r", "да"), ("koi8-r", "utf-8", "да")],
)
def test_a_page_is_read_in_the_charset_that_it_names(tmp_path, declared, saved_as, text):
    page = f'<meta charset="{declared}"><p>{text}'.encode(saved_as)
    assert read(tmp_path / "page.html", page).text == f"{text}\n"


def test_a_workbook_names_its_sheets(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.title = "Sales"
    book.active.append(["tea", 2.5])
    book.create_sheet("Costs").append(["rent", 9])
    book.save(tmp_path / "year.xlsx")
    document = read(tmp_path / "year.xlsx")
    assert document.text == "## Sales\n\n| tea | 2.5 |\n\n## Costs\n\n| rent | 9 |\n"
    assert document.pages == ((0, 1), (25, 2))


def test_files_without_text_are_named_and_do_not_stop_a_folder(tmp_path, capfd):
    files = {
        "scan.pdf": pdf(""),
        "cut.pdf": pdf("text")[:60],
        "locked.docx": b"\xd0\xcf\x11\xe0" + bytes(600),
    }
    for name, content in files.items():
        with pytest.raises(
            InputError, match=f"{name} has no text" if name == "scan.pdf" else f"{name}.*damaged"
        ):
            read(tmp_path / name, content)
    (tmp_path / "notes.txt").write_bytes(b"fine")
    with Context.open([tmp_path]) as context:
        assert [file.path for file in context.files] == ["notes.txt"]
        assert all(name in context.found.summary() for name in files)
    assert capfd.readouterr() == ("", "")


def test_the_sample_documents(data_dir):
    documents = {source.name: source.read() for source in find_sources([data_dir / "documents"]).sources}
    assert [page for _, page in documents["multi_page.pdf"].pages] == [1, 2, 3, 4, 5]
    assert documents["powerpoint_sample.pptx"].structure["tables"][0]["page"] == 1
    assert len(documents["word_tables.docx"].structure["tables"]) == 7
    rows = documents["xlsx_05_table_with_title.xlsx"].structure["tables"][-1]["rows"]
    assert sum(int(row[1]) for row in rows[1:]) == 915


def test_a_table_of_fifteen_pages_can_be_queried(data_dir):
    query = (
        'SELECT count(*) AS n, sum("No. Of") AS people, count("Notice Date") AS dated FROM ca_warn_report_1'
    )
    done = rlm("sql", query, "--context-file", data_dir / "documents" / "ca-warn-report.pdf")
    assert done.stdout.split() == ["n,people,dated", "633,53515,633"]
