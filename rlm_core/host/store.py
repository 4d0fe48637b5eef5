"""Ranked search, and the documents of a store."""

from typing import Any

from rlm_core.host.host import Host
from rlm_core.lang import Fault, Library
from rlm_core.workspace import Workspace
from rlm_store import Hit, Mode, Store

SEARCH = Library()
STORE = Library()


@SEARCH.function(
    "search(query: string, limit?: int) -> array",
    "passages ranked for plain words: #{content, document_id, score, ...}",
)
def search(host: Host, query: str, limit: int = 10) -> list[dict[str, Any]]:
    with host.reading("SEARCH") as workspace:
        return [_passage(hit) for hit in workspace.search(query, limit, "hybrid")]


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
        return _store(workspace).chunk(_store(workspace).get(doc).id, index)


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
        return _store(workspace).read(document.id).text if document else None


@STORE.function(
    "get_docling_document(ref: string) -> map",
    "#{tables, pictures, headings}; a table has caption, page, and rows of cell strings",
)
def get_docling_document(host: Host, ref: str) -> dict[str, Any]:
    with host.reading("PEEK") as workspace:
        document = _store(workspace).read(_store(workspace).get(ref).id)
    headings = [{"level": level, "text": text} for _, level, text in document.headings]
    return document.structure or {"tables": [], "pictures": [], "headings": headings}


def _store(workspace: Workspace) -> Store:
    if workspace.store is None:
        raise Fault("this run has no store; use ctx_files, ctx_read, ctx_grep or search on the context")
    return workspace.store


def _best_chunks(host: Host, doc: str, query: str, k: int, mode: Mode) -> str:
    with host.reading("SEARCH") as workspace:
        hits = workspace.search(query, k, mode, _store(workspace).get(doc).id if doc else None)
    return "\n---\n".join(hit.text for hit in hits)


def _passage(hit: Hit) -> dict[str, Any]:
    return {
        "chunk_id": hit.chunk_id,
        "content": hit.text,
        "document_id": hit.doc_id,
        "document_title": hit.title,
        "document_uri": hit.uri,
        "score": hit.score,
        "line": hit.first_line,
        "page_numbers": list(hit.pages),
        "headings": list(hit.headings),
    }
