"""Bringing files, folders, URLs and rslm databases into a store."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlm_store import documents, writing
from rlm_store.chunking import ChunkOptions
from rlm_store.database import Database
from rlm_store.errors import StoreError
from rlm_store.ingest.pruning import missing_documents, moved_messages
from rlm_store.ingest.rslm import read_rslm
from rlm_store.records import Ingested, Progress
from rlm_store.sources import Document, Found, InputError, ReadOptions, Source, Unreadable, list_sources
from rlm_store.sources.databases import is_database
from rlm_store.sources.formats import TEXT
from rlm_store.sources.omissions import LeftOut, printable
from rlm_store.workers import Workers, ahead
from rlm_store.writing import Draft

STREAMED_BYTES = 2 << 20  # a larger file is never held whole, unless it has pages or headings to find
BATCH_SECONDS = 0.05


@dataclass
class Ingestion:
    """One run. Small documents are committed a few at a time; an interruption keeps those that were."""

    database: Database
    workers: Workers
    chunking: ChunkOptions
    doc_id: str | None
    metadata: Mapping[str, Any] | None
    prune: bool
    progress: Progress
    result: Ingested = field(default_factory=Ingested)
    failures: list[str] = field(default_factory=list)
    """The errors of inputs that were named outright."""
    _seen: set[str] = field(default_factory=set)
    _batch: list[Draft] = field(default_factory=list)
    _batch_size: int = 0
    _batch_due: float = 0

    def run(self, inputs: Sequence[str | Path], options: ReadOptions) -> None:
        store = self.database.path
        if any(os.path.exists(name) and store.samefile(name) for name in inputs):
            raise StoreError(f"{store} is the store itself. Name another store with --store.")
        databases = [name for name in inputs if is_database(name)]
        others = [name for name in inputs if name not in databases]
        found = list_sources(others, options, allow_empty=self.prune) if others else Found()
        if self.doc_id is not None and (databases or len(found.sources) > 1):
            raise StoreError(
                "--doc-id names one document, so it needs one file. Leave it out to use the paths."
            )
        for name in databases:
            for draft in read_rslm(Path(name)):
                self._add(draft)
        self._add_sources(found)
        result = self.result
        result.skipped, result.repaired = found.skipped, found.repaired
        result.unread = list(dict.fromkeys(found.unread))
        result.errors = [entry.message for entry in result.unread]
        result.doc_ids = list(dict.fromkeys(result.doc_ids))
        with self.database.reading() as db:
            missing = missing_documents(db, found, self._seen)
            removed = set(missing) if self.prune else moved_messages(db, missing, self._seen)
        self._remove(removed)
        result.missing = [doc_id for doc_id in missing if doc_id not in removed]
        if others and not (result.doc_ids or result.removed or self.failures):
            raise found.nothing_in("the inputs")

    def raise_failures(self) -> None:
        if self.failures:
            rest = ["The other inputs were ingested."] if self.result.doc_ids else []
            raise InputError("\n".join([*self.failures, *rest]))

    def _add_sources(self, found: Found) -> None:
        sources = found.sources
        unsplit = self._stored_whole(sources)
        threads = self.workers.conversions_at_once()
        with closing(ahead(self._draft, sources, threads, _is_converted)) as drafts:
            for done, (source, draft) in enumerate(drafts):
                self.progress("reading", done, len(sources))
                self._add_source(source, draft, unsplit.get(_container_of(source)), found)
        self._flush()
        self._remove(unsplit)

    def _stored_whole(self, sources: Sequence[Source]) -> dict[str, dict[str, Any]]:
        """Files such as a mailbox that were stored as one text and now give members, with their metadata."""
        with self.database.reading() as db:
            return documents.metadata_of_files(db, set(map(_container_of, sources)))

    def _add_source(
        self, source: Source, draft: Callable[[], Draft], metadata: Mapping[str, Any] | None, found: Found
    ) -> None:
        try:
            self._add(replace(draft(), metadata=metadata))
        except Unreadable as error:
            found.fail(source, error)
            if source.named:
                self.failures.append(str(error))
            if source.named or not isinstance(error, LeftOut):
                self._seen.add(source.uri)
        else:
            found.note(source)
            self._seen.add(source.uri)

    def _draft(self, source: Source) -> Draft:
        if source.format.is_data:
            raise Unreadable(
                f"{source.name} is a data file, which a store cannot hold; query it without a store, "
                "or export its tables as CSV",
                "data, not text",
            )
        if _is_converted(source):
            draft = self._converted(source)
        elif source.format is TEXT and (source.size() > STREAMED_BYTES or source.is_compressed()):
            title = source.name.rpartition("/")[2]
            draft = Draft(source.uri, Document("", title), source.uri, source=source, is_streamed=True)
        else:
            draft = Draft(source.uri, source.read(), source.uri, source=source)
        if self.doc_id is not None:
            return replace(draft, id=self.doc_id)
        if source.uri.partition("/")[0] == "stdin" or source.uri.startswith(("/dev/fd/", "/dev/stdin")):
            # Named by content, or each pipe would replace the last.
            return replace(draft, id=f"stdin-{draft.digest()[:12]}")
        return draft

    def _converted(self, source: Source) -> Draft:
        """A document is converted again only if its bytes or its reader have changed."""
        # A message's text also depends on the readers of its attachments, and on the rules for them.
        origin = _origin(source) if source.format.role == "document" else ""
        with self.database.reading() as db:
            stored = documents.read_if_from(db, self.doc_id or source.uri, origin) if origin else None
        document = stored or self.workers.convert(source)
        return Draft(source.uri, document, source.uri, source=source, origin=origin)

    def _add(self, draft: Draft) -> None:
        if self.metadata is not None:
            draft = replace(draft, metadata=self.metadata)
        if draft.is_streamed:  # it may prove unreadable half way, and must take no other document with it
            self._flush()
            self._write([draft])
            return
        self._batch.append(draft)
        self._batch_size += len(draft.document.text)
        if self._batch_size > STREAMED_BYTES or time.monotonic() > self._batch_due:
            self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._write(self._batch)
        self._batch, self._batch_size, self._batch_due = [], 0, time.monotonic() + BATCH_SECONDS

    def _write(self, drafts: Sequence[Draft]) -> None:
        with self.database.writing() as db:
            for draft in drafts:
                outcome, chunks = writing.write(db, draft, self.chunking)
                setattr(self.result, outcome, getattr(self.result, outcome) + 1)
                self.result.chunks += chunks
                self.result.doc_ids.append(draft.id)

    def _remove(self, doc_ids: Collection[str]) -> None:
        if doc_ids:
            with self.database.writing() as db:
                for number in documents.numbers_of(db, doc_ids):
                    writing.delete(db, number)
                    self.result.removed += 1


def _is_converted(source: Source) -> bool:
    with suppress(Unreadable):  # reading it will say what is wrong
        return source.format.role in ("document", "message")
    return False


def _container_of(source: Source) -> str:
    return printable(source.real_path) if source.depth and source.real_path else ""


def _origin(source: Source) -> str:
    digest = hashlib.sha256(repr((source.uri, source.options.encoding)).encode())
    for chunk in source.chunks():
        digest.update(chunk)
    return f"{source.format.reader_id}:{digest.hexdigest()}"
