import pytest

from rlm_store import StoreError
from tests.store.support import MODES, found


@pytest.fixture
def view(store):
    for number in range(12):
        uri, metadata = f"/open/report{number}", {"year": 2000 + number, "tags": [f"t{number}"]}
        store.add(
            f"open{number}", f"budget plan {number} and more", title=f"T{number}", uri=uri, metadata=metadata
        )
    for number in range(40):
        store.add(
            f"secret{number}",
            f"budget {number}",
            title=f"T{number}",
            uri=f"/hidden/{number}",
            embed=number > 0,
        )
    return store.filtered("uri LIKE '%report%'")


@pytest.mark.parametrize("mode", MODES)
def test_a_search_gives_k_hits_from_inside(view, either_size, mode):
    for k, expected in ((10, 10), (50, 12)):
        ids = found(view, "budget", mode, k)
        assert len(ids) == expected and all(doc_id.startswith("open") for doc_id in ids)


def test_nothing_outside_shows(view):
    assert view.count() == len(view.documents()) == 12
    assert [document.id for document in view.documents(2, 1)] == ["open1", "open10"]
    assert view.find("secret1") is view.find("/hidden/1") is view.find("T20") is None
    assert view.find("T1").id == "open1"
    assert view.vector_warning() is None


def test_a_hidden_document_gives_the_error_of_a_missing_one(view):
    def error(call, doc_id):
        with pytest.raises(StoreError) as raised:
            call(doc_id)
        return str(raised.value).replace(doc_id, "")

    calls = [view.read, view.get, view.chunk_count, view.remove, lambda doc_id: view.chunk(doc_id, 99)]
    for call in [*calls, lambda doc_id: view.search("budget", doc_id=doc_id)]:
        assert error(call, "secret1") == error(call, "absent")


def test_scores_do_not_tell_how_common_a_word_is_outside(store, either_size):
    store.add("open", "alpha\n\nbeta\n\ngamma")
    store.add("secret", "alpha\n\n" * 50)
    store.add("gone", "alpha\n\n" * 20 + "beta")
    found(store, "alpha")
    store.remove("gone")
    first, second = store.filtered("id = 'open'").search("alpha beta", mode="keyword")
    assert first.score == pytest.approx(second.score, rel=1e-4)


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("json_extract(metadata, '$.year') >= 2010", 2),
        ("EXISTS (SELECT 1 FROM json_each(metadata, '$.tags') WHERE value = 't3')", 1),
        ("created_at > '2001-01-01' AND title = 'T1' -- a comment", 1),
        ("0 OR 1", 12),
        ("(SELECT count(*) FROM document) > 1", 0),
        ("json_extract(metadata, iif(id = '', '$', title))", 0),
    ],
)
def test_a_second_filter_only_narrows(store, view, condition, count):
    narrower = view.filtered(condition)
    assert narrower.count() == store.filtered(narrower.condition).count() == count


@pytest.mark.parametrize(
    "condition",
    [
        "",
        "colour = 'red'",
        "uri LIKE",
        "id = ?",
        "0) OR (1",
        "0) UNION SELECT (1",
        "\0",
        "1); DROP TABLE documents; --",
        "EXISTS (SELECT 1 FROM documents)",
        "EXISTS (SELECT 1 FROM main.chunks WHERE text LIKE 'b%')",
        "(WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n)",
    ],
)
def test_a_bad_filter_is_refused(store, condition):
    with pytest.raises(StoreError, match="id, title, uri, created_at, metadata"):
        store.filtered(condition)


def test_a_view_is_read_only_and_follows_the_store(store, view, tmp_path):
    for change in (
        lambda: view.add("x", "x"),
        lambda: view.remove("open1"),
        lambda: view.ingest([tmp_path]),
        view.embed,
    ):
        with pytest.raises(StoreError, match="read-only"):
            change()
    assert found(view, "plan 1")[0] == "open1"
    store.add("open1", "budget plan 1", uri="/hidden/now")
    assert "open1" not in found(view, "plan 1") and view.count() == 11
