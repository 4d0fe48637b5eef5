"""Bringing files, folders, URLs and rslm databases into a store."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlm_store import documents
from rlm_store.chunking import Chunker
from rlm_store.database import Database
from rlm_store.documents import Draft
from rlm_store.errors import StoreError
from rlm_store.records import Ingested, Progress
from rlm_store.rslm import read_rslm
from rlm_store.sources import (
    Document,
    Found,
    InputError,
    ReadOptions,
    Skipped,
    Source,
    Unreadable,
    list_sources,
)
from rlm_store.sources.databases import is_database
from rlm_store.sources.formats import TEXT

STREAMED_BYTES = 2 << 20  # a larger file is never held whole, unless it has pages or headings to find
BATCH_SECONDS = 0.05


@dataclass
class Ingestion:
    """One run. Small documents are committed a few at a time; an interruption keeps those that were."""

    database: Database
    chunker: Chunker | None
    doc_id: str | None
    metadata: Mapping[str, Any] | None
    progress: Progress
    result: Ingested = field(default_factory=Ingested)
    failures: list[str] = field(default_factory=list)
    """The errors of inputs that were named outright."""
    _batch: list[Draft] = field(default_factory=list)
    _batch_size: int = 0
    _batch_due: float = 0

    def read(self, inputs: Sequence[str | Path], options: ReadOptions) -> None:
        store = self.database.path
        if any(os.path.exists(name) and store.samefile(name) for name in inputs):
            raise StoreError(f"{store} is the store itself. Name another store with --store.")
        databases = [name for name in inputs if is_database(name)]
        others = [name for name in inputs if name not in databases]
        found = list_sources(others, options) if others else Found()
        sources = found.sources
        if self.doc_id is not None and (databases or len(sources) > 1):
            raise StoreError(
                "--doc-id names one document, so it needs one file. Leave it out to use the paths."
            )
        for name in databases:
            for draft in read_rslm(Path(name)):
                self._add(draft)
        for done, source in enumerate(found.to_read(converting_markup=True)):
            self.progress("reading", done, len(sources))
            self._read_source(source, found)
        self._flush()
        self.result.skipped, self.result.unread = found.skipped, found.unread
        self.result.repaired = found.repaired
        self.result.errors = [entry.message for entry in found.unread]
        if not (self.result.doc_ids or self.failures or databases):
            raise found.nothing_in("the inputs")
        self.result.doc_ids = list(dict.fromkeys(self.result.doc_ids))
        self.result.missing = self._missing_from(name for name in others if os.path.isdir(name))

    def raise_failures(self) -> None:
        if self.failures:
            rest = ["The other inputs were ingested."] if self.result.doc_ids else []
            raise InputError("\n".join([*self.failures, *rest]))

    def _read_source(self, source: Source, found: Found) -> None:
        try:
            if source.format.is_data and not source.named:
                found.omit(Skipped(source.name, "binary"))  # it has no text to search
                return
            self._add(self._draft(source))
        except Unreadable as error:
            found.fail(source, error)
            if source.named:
                self.failures.append(str(error))
        else:
            found.note(source)

    def _draft(self, source: Source) -> Draft:
        if source.format is TEXT and (source.size() > STREAMED_BYTES or source.is_compressed()):
            title = source.name.rpartition("/")[2]
            draft = Draft(source.uri, Document("", title), source.uri, blocks=source.blocks)
        else:
            draft = Draft(source.uri, source.read(), source.uri)
        if self.doc_id is not None:
            return replace(draft, id=self.doc_id)
        if source.uri.partition("/")[0] == "stdin" or source.uri.startswith(("/dev/fd/", "/dev/stdin")):
            # Named by content, or each pipe would replace the last.
            return replace(draft, id=f"stdin-{draft.digest()[:12]}")
        return draft

    def _add(self, draft: Draft) -> None:
        if draft.blocks:  # it may prove unreadable half way, and must then take no other document with it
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
                outcome, chunks = documents.write(db, replace(draft, metadata=self.metadata), self.chunker)
                setattr(self.result, outcome, getattr(self.result, outcome) + 1)
                self.result.chunks += chunks
                self.result.doc_ids.append(draft.id)

    def _missing_from(self, folders: Iterable[str | Path]) -> list[str]:
        missing: set[str] = set()
        with self.database.reading() as db:
            for folder in folders:
                prefix = os.path.join(os.path.realpath(folder), "")
                query = "SELECT id FROM documents WHERE id = uri AND id BETWEEN ? AND ? || char(0x10FFFF)"
                missing.update(
                    path for (path,) in db.execute(query, (prefix, prefix)) if not os.path.exists(path)
                )
        # The id of an archive's member, or of a file whose name is not UTF-8, is no path on disk.
        return sorted(missing.difference(self.result.doc_ids))
