"""Markdown outlines, and PDF, Office and HTML files."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from rlm_core.context import Context
from rlm_store.sources import InputError, find_sources

needs_docling = pytest.mark.skipif(not find_spec("docling"), reason="needs the documents extra")


def read(path, content=None):
    if content is not None:
        path.write_bytes(content)
    return find_sources([path]).sources[0].read()


def pdf(*pages):
    """A PDF with one line of text, or none, on each page."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        contents = f"/Resources{font}/Contents {len(objects) + 2} 0 R"
        stream = f"BT /F 12 Tf 72 700 Td ({text}) Tj ET" if text else ""
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{contents}>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + trailer).encode()


def test_markdown_headings(tmp_path):
    text = "---\ntags: x\n---\n# Café #\n\n```sh\n# a comment\n```\n#hashtag\n\n"
    text += "Usage\n-----\n- item\n---\n### C#\n"
    document = read(tmp_path / "guide.MD", text.replace("\n", "\r\n").encode())
    at = text.encode().index
    assert document.headings == ((at(b"# Caf"), 1, "Café"), (at(b"Usage"), 2, "Usage"), (at(b"###"), 3, "C#"))
    assert document.title == "Café"
    script = read(tmp_path / "script.py", b"# a comment\n")
    assert (script.title, script.headings) == ("script.py", ())


@needs_docling
def test_a_pdf_as_a_context_cites_pages(tmp_path):
    (tmp_path / "download").write_bytes(pdf("Revenue rose", "", "Costs fell"))
    with Context.open([tmp_path / "download"]) as context:
        assert context.grep("rose|fell", seconds=30, max_bytes=1000) == "Revenue rose\nCosts fell"
        assert context.locate("Costs fell", seconds=30)[0].page == 3


@needs_docling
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


@needs_docling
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


@needs_docling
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


@needs_docling
def test_the_sample_documents(data_dir):
    documents = {source.name: source.read() for source in find_sources([data_dir / "documents"]).sources}
    assert [page for _, page in documents["multi_page.pdf"].pages] == [1, 2, 3, 4, 5]
    assert documents["powerpoint_sample.pptx"].structure["tables"][0]["page"] == 1
    assert len(documents["word_tables.docx"].structure["tables"]) == 7
    rows = documents["xlsx_05_table_with_title.xlsx"].structure["tables"][-1]["rows"]
    assert sum(int(row[1]) for row in rows[1:]) == 915


def test_without_docling_the_message_gives_the_command(tmp_path):
    (tmp_path / "report.pdf").write_bytes(pdf("text"))
    (tmp_path / "page.html").write_bytes(b"<p>source</p>")
    program = """
import sys
sys.modules["docling"] = None
from rlm_store.sources import find_sources
for source in find_sources(sys.argv[1:]).sources:
    print(source.read().text)
"""
    result = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, encoding="utf-8")
    assert result.stdout == "<p>source</p>\n"
    assert 'report.pdf needs `pip install "pyrslm[documents]"`' in result.stderr
