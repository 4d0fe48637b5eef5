"""What a store keeps of mail, converted documents and tables."""

import io
import sqlite3
import sys
from contextlib import closing

import pytest

from rlm_core import run_script
from rlm_store import EmbeddingError, InputError, Store
from rlm_store.sources import Format, converting
from tests.store.support import found, mailbox, write_files


def test_a_message_is_a_document_and_replaces_a_mailbox_that_was_stored_whole(store, tmp_path):
    path = write_files(tmp_path, {"all.mbox": mailbox("rent", "repairs")}) / "all.mbox"
    store.add(str(path), path.read_text(encoding="utf-8"), uri=str(path), metadata={"owner": "ann"})
    assert store.ingest([path]).removed == 1
    assert [(each.title, each.metadata) for each in store.documents()] == [
        (subject, {"owner": "ann"}) for subject in ("rent", "repairs")
    ]
    assert found(store, "repairs", k=1) == [f"{path}/message-2.eml"]


def test_a_document_is_converted_again_only_if_its_bytes_or_its_reader_change(store, tmp_path, monkeypatch):
    folder, converted, convert = tmp_path / "in", [], converting.convert
    monkeypatch.setattr(converting, "convert", lambda *a, **k: converted.append(a[2]) or convert(*a, **k))

    def refresh(files):
        converted.clear()
        result = store.ingest([write_files(folder, files)], embed=False)
        return sorted(converted), result.updated

    page = "<h1>Terms</h1><table><tr><th>a<th>b<tr><td>1<td>2</table><p>%s</p>"
    assert refresh({"a.html": page % "one", "b.html": page % "two"}) == (["a.html", "b.html"], 0)
    assert refresh({}) == ([], 0)
    assert refresh({"b.html": page % "three"}) == (["b.html"], 1)
    monkeypatch.setattr(Format, "reader_id", "html-99")
    assert refresh({}) == (["a.html", "b.html"], 0)


def test_what_a_document_lacks_is_kept_until_it_is_whole(store, tmp_path):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(100, 700, "The first page has text.")
    canvas.showPage()
    canvas.drawInlineImage(pytest.importorskip("PIL.Image").new("L", (9, 9), 99), 0, 0, 590, 840)
    canvas.save()
    folder = write_files(tmp_path / "in", {"scan.pdf": file.getvalue()})
    result = store.ingest([folder], embed=False)
    assert result.unread and store.omissions(result.doc_ids).unread == result.unread
    assert store.ingest([folder], embed=False).unread == result.unread
    assert not store.filtered("title = 'other'").omissions(result.doc_ids).unread
    store.add(result.doc_ids[0], "typed in", embed=False)
    assert not store.omissions(result.doc_ids).unread


def test_tables_reach_sql_under_the_filter(store, tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (("item", "n"), ("a", 4), ("b", 6)):
        book.active.append(row)
    book.save(file := io.BytesIO())
    files = {
        "sales/north.csv": "item,n\na,1\nb,2\n",
        "sales/south.csv": "item;n\na;100\nb;200\n",
        "stock.xlsx": file.getvalue(),
        "report.html": "<p>Totals</p><table><tr><th>item<th>n<tr><td>a<td>7<tr><td>b<td>8</table>",
    }
    store.ingest([write_files(tmp_path / "in", files)], embed=False)

    def totals(condition):
        script = "for t in tables() { if t.name != `log` { "
        script += "print(`${t.name} ${sql(`SELECT sum(n) s FROM ${t.name}`)[0].s}`) } }"
        return set(run_script(script, store=store, filter=condition).output)

    assert totals("1") == {"sales 303", "north 3", "south 300", "stock 10", "report 15"}
    assert totals("title NOT IN ('south.csv', 'stock.xlsx')") == {"north 3", "report 15"}


def test_a_data_file_is_reported_and_never_stored_as_an_empty_table(store, tmp_path):
    folder = write_files(tmp_path / "in", {"a.txt": "apple", "sales.parquet": b"PAR1\x15" + bytes(50)})
    with closing(sqlite3.connect(folder / "app.db")) as db:
        db.execute("CREATE TABLE users (name)")
    result = store.ingest([folder])
    assert ([entry.name for entry in result.unread], store.count()) == (["app.db", "sales.parquet"], 1)
    for name in ("app.db", "sales.parquet"):
        with pytest.raises(InputError, match="without a store"):
            store.ingest([folder / name])


def test_without_onnxruntime_the_text_is_stored_for_keyword_search(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with Store.open(tmp_path / "kb.db") as store:
        result = store.ingest([write_files(tmp_path / "in", {"a.txt": "apple"})])
        store.add("b", "banana")
        assert "need onnxruntime" in result.warning and "need onnxruntime" in store.vector_warning()
        assert found(store, "banana", "hybrid") == ["b"]
        with pytest.raises(EmbeddingError, match="need onnxruntime"):
            store.embed()
