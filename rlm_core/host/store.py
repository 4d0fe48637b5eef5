"""Ranked search, and the documents of a store."""

from typing import TYPE_CHECKING, Any

from rlm_core.context import Context
from rlm_core.host.delivery import note
from rlm_core.host.host import Host
from rlm_core.host.reading import ReadLines
from rlm_core.lang import Fault, Library
from rlm_core.workspace import Workspace

if TYPE_CHECKING:
    from rlm_store import Hit, Mode, Store

SEARCH = Library()
STORE = Library()


@SEARCH.function(
    "search(query: string, limit?: int) -> array",
    "passages ranked for plain words: #{file, line, page, content}",
)
def search(host: Host, query: str, limit: int = 10) -> list[dict[str, Any]]:
    with host.reading("SEARCH") as workspace:
        hits = _noted(host, workspace.search(query, limit, "hybrid"))
    return [_passage(hit, workspace.context) for hit in hits]


@STORE.function("doc_id() -> string", 'the current document; "" if the context is not one document')
def doc_id(host: Host) -> str:
    return host.workspace.doc_id


@STORE.function(
    "ctx_search(doc: string, query: string, k?: int) -> string",
    'best chunks by keyword, joined by "\\n---\\n"; doc "" means all',
)
def ctx_search(host: Host, doc: str, query: str, k: int = 5) -> str:
    return _best_chunks(host, doc, query, k, "keyword")


@STORE.function("ctx_hybrid(doc: string, query: string, k?: int) -> string", "the same, by meaning too")
def ctx_hybrid(host: Host, doc: str, query: str, k: int = 5) -> str:
    return _best_chunks(host, doc, query, k, "hybrid")


@STORE.function("ctx_chunks(doc: string) -> int", "how many chunks a document has")
def ctx_chunks(host: Host, doc: str) -> int:
    with host.reading() as workspace:
        return _store(workspace).chunk_count(_store(workspace).get(doc).id)


@STORE.function("ctx_chunk(doc: string, i: int) -> string", "one chunk, counting from 0")
def ctx_chunk(host: Host, doc: str, index: int) -> str:
    with host.reading("PEEK") as workspace:
        id = _store(workspace).get(doc).id
        note(host, ReadLines(id))
        return _store(workspace).chunk(id, index)


@STORE.function(
    "list_documents(limit?: int, offset?: int) -> array", "documents as #{id, title, uri, created_at}"
)
def list_documents(host: Host, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
    with host.reading("PEEK") as workspace:
        documents = _store(workspace).documents(limit, offset)
    return [{"id": d.id, "title": d.title, "uri": d.uri, "created_at": d.created_at} for d in documents]


@STORE.function(
    "get_document(ref: string) -> any", "the text of the document with that id, title or URI, or ()"
)
def get_document(host: Host, ref: str) -> str | None:
    with host.reading("PEEK") as workspace:
        document = _store(workspace).find(ref)
        if document is None:
            return None
        note(host, ReadLines(document.id))
        return _store(workspace).read(document.id).text


@STORE.function(
    "get_docling_document(ref: string) -> map",
    "#{tables, pictures, headings}; a table has caption, page, and rows of cell strings",
)
def get_docling_document(host: Host, ref: str) -> dict[str, Any]:
    with host.reading("PEEK") as workspace:
        document = _store(workspace).read(_store(workspace).get(ref).id)
    headings = [{"level": level, "text": text} for _, level, text in document.headings]
    return document.structure or {"tables": [], "pictures": [], "headings": headings}


def _store(workspace: Workspace) -> "Store":
    if workspace.store is None:
        raise Fault("this run has no store; use ctx_files, ctx_read, ctx_grep or search on the context")
    return workspace.store


def _best_chunks(host: Host, doc: str, query: str, k: int, mode: "Mode") -> str:
    with host.reading("SEARCH") as workspace:
        hits = workspace.search(query, k, mode, _store(workspace).get(doc).id if doc else None)
    return "\n---\n".join(hit.text for hit in _noted(host, hits))


def _noted(host: Host, hits: "list[Hit]") -> "list[Hit]":
    for hit in hits:
        note(host, ReadLines(hit.doc_id, hit.first_line, hit.last_line))
    return hits


def _passage(hit: "Hit", context: Context) -> dict[str, Any]:
    pages = list(hit.pages)
    if not pages and context.has(hit.doc_id) and (file := context.file(hit.doc_id)).pages:
        first, last = (file.page_at(file.offset + offset) or 0 for offset in (hit.start, hit.end - 1))
        pages = [page for _, page in file.pages if first <= page <= last]
    return {
        "file": hit.doc_id,
        "page": pages[0] if pages else None,
        "chunk_id": hit.chunk_id,
        "content": hit.text,
        "document_id": hit.doc_id,
        "document_title": hit.title,
        "document_uri": hit.uri,
        "score": hit.score,
        "line": hit.first_line,
        "page_numbers": pages,
        "headings": list(hit.headings),
    }
