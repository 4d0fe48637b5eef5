import pytest

from rlm_core import InputError, run_script
from rlm_store import Store
from tests.support import ask, model, told

TEXTS = {
    "report-1": "Otters hold hands while they sleep.\n\nBeavers build dams.",
    "report-2": "Herons eat fish.",
    "secret": "The otters' password is swordfish.",
}
REPORTS = "uri LIKE '%report%'"


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path / "kb.db") as store:
        for name, text in TEXTS.items():
            store.add(name, text, title=name.title(), uri=f"kb://{name}", size=40, embed=False)
        yield store


def value(script, context=None, **options):
    cell = run_script(script, context, **options)
    assert cell.error is None
    return cell.value


def test_the_whole_store_is_the_context(store):
    assert value('ctx_count("(?i)otters")', store=store.path) == "2"
    assert value('ctx_grep("Herons")', store=store) == "report-2:1:Herons eat fish."


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("doc_id()", "report-1"),
        ("ctx_chunks(doc_id())", "2"),
        ("ctx_chunk(doc_id(), 1)", "Beavers build dams."),
        ('ctx_search(doc_id(), "dam otter", 5).split("\\n---\\n").len()', "2"),
        ('ctx_hybrid("report-2", "fish", 1)', "Herons eat fish."),
        (
            'let h = search("heron", 1)[0]; `${h.document_title} ${h.document_uri} ${h.page_numbers}`',
            "Report-2 kb://report-2 []",
        ),
        ("list_documents(1, 1)[0].id", "report-2"),
        (
            '[get_document("Report-2"), get_document("kb://report-2"), get_document("x")]',
            '["Herons eat fish.", "Herons eat fish.", ()]',
        ),
        ('get_docling_document("secret").tables', "[]"),
        ("documents.map(|d| d.content)", '["Herons eat fish."]'),
    ],
)
def test_store_functions(store, script, expected):
    assert value(script, store=store, doc_id="report-1", documents=["Report-2"]) == expected


def test_a_preloaded_document_counts_as_read(store):
    store.add("long", "word " * 2000, embed=False)
    provider = model("final_answer(documents[0].content);")
    assert ask(provider, None, store=store, documents=["report-2"]).answer == "Herons eat fish."


def test_an_unknown_document_is_an_error(store):
    assert "nope" in run_script('ctx_search("nope", "fish", 1)', store=store).error


def test_nothing_outside_the_filter_shows_to_the_root_or_a_child(store):
    probe = """
        print([ctx_grep(""), ctx_files(), list_documents()]);
        print([search("otters password", 9), ctx_hybrid("", "otters", 9)]);
        print(get_document("sec" + "ret"));
        try { cite("The otters' pass" + "word"); print("sword" + "fish"); } catch { }
    """
    provider = model(
        probe + 'print(rlm_call("q", "t"));',
        "final_answer(ctx_files().len());",
        child=probe + "final_answer(list_documents());",
    )
    assert ask(provider, None, store=store, filter=REPORTS).answer == "2"
    assert "Herons" in told(provider, 2)
    sent = " ".join(message.content for call in provider.messages for message in call).lower()
    assert "swordfish" not in sent
    assert "secret" not in sent


@pytest.mark.parametrize("option", [{"doc_id": "secret"}, {"documents": ["secret"]}])
def test_a_filtered_document_cannot_be_chosen(store, option):
    with pytest.raises(InputError, match="no document"):
        run_script("1", store=store, filter=REPORTS, **option)


def test_a_context_file_is_ingested_with_vectors_and_refreshed(tmp_path):
    path, options = tmp_path / "notes.txt", {"store": tmp_path / "new.db"}
    script = 'ctx_hybrid(doc_id(), "automobile", 1)'
    path.write_text("The car would not start.", encoding="utf-8")
    assert value(script, path, **options) == "The car would not start."
    path.write_text("The truck is red.", encoding="utf-8")
    assert value(script, path, **options) == "The truck is red."


def test_with_no_store_search_ranks_the_contexts_own_chunks():
    text = "\n\n".join(["Nothing to see here. " * 45] * 5 + ["Herons eat fish. " * 50])
    assert value('search("heron", 3).map(|h| h.content.sub_string(0, 6))', text) == '["Herons"]'
    assert "no store" in run_script("list_documents()", text).error


def test_a_script_adds_up_a_column_of_a_spreadsheet(data_dir, tmp_path):
    script = """
        let rows = get_docling_document("xlsx_05_table_with_title.xlsx").tables[-1].rows;
        let column = rows[0].index_of("Freshwater Ducks");
        rows.skip(1).map(|row| parse_int(row[column])).sum()
    """
    assert value(script, data_dir / "documents", store=tmp_path / "kb.db", embed=False) == "915"


def test_a_quote_from_a_pdf_is_placed_on_its_page(data_dir):
    script = (
        'cite("predates modern computers"); cite(ctx_lines().filter(|l| l.len() > 40)[-1]); final_answer(1);'
    )
    first, last = ask(model(script), data_dir / "documents" / "multi_page.pdf").citations
    assert (first.place, last.place) == ("multi_page.pdf, page 1", "multi_page.pdf, page 5")
