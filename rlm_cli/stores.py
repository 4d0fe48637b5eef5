"""What the commands that work on a store share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rlm_cli.settings import Settings
from rlm_store import Store, choose_embedder

DEFAULT_STORE = "rlm.db"


def open_store(settings: Settings, path: str | Path | None = None, *, create: bool = False) -> Store:
    embedder = choose_embedder(
        settings.embed_model, settings.embed_base_url, allow_secrets=bool(settings.allow_secrets)
    )
    return Store.open(path or settings.store or DEFAULT_STORE, create=create, embedder=embedder)


@contextmanager
def viewing(settings: Settings, condition: str | None, path: Path | None = None) -> Iterator[Store]:
    with open_store(settings, path) as store:
        yield store if condition is None else store.filtered(condition)


def short_id(doc_id: str) -> str:
    """A path under the current folder, without that folder. It still finds the document."""
    return doc_id.removeprefix(os.getcwd() + os.sep)
