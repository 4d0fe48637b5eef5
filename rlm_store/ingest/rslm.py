"""A database made by rslm, as a source of documents."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from rlm_store.errors import StoreError
from rlm_store.sources import Document, clean_text
from rlm_store.writing import Draft


def read_rslm(path: Path) -> Iterator[Draft]:
    """Each of rslm's chunks becomes a paragraph. Its vectors are dropped: it does not name their model."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            rows = db.execute(
                "SELECT CAST(doc_id AS TEXT), CAST(text AS TEXT) FROM chunks"
                " WHERE doc_id NOT NULL AND text NOT NULL ORDER BY doc_id, idx"
            )
            for doc_id, chunks in groupby(rows, key=lambda row: row[0]):
                yield Draft(doc_id, Document("\n\n".join(clean_text(text) for _, text in chunks), doc_id))
    except sqlite3.Error as error:
        raise StoreError(
            f"{path} is a database, but not one made by rslm. If it is an rlm store, name it with --store;"
            " otherwise query it without a store, or export its tables as CSV."
        ) from error
