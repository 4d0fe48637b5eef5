"""The values that a store hands out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from rlm_store.sources import Skipped, Unread

Ranking: TypeAlias = list[tuple[int, float]]
"""The numbers of chunks or vectors with their scores, best first."""

Progress: TypeAlias = Callable[[str, int, int], None]
"""Told the stage (`reading`, `indexing` or `embedding`), how much of it is done, and its total."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` of a caller who gave none."""


@dataclass(frozen=True)
class Hit:
    """A chunk that a search found. `start` and `end` count bytes; lines and pages count from 1."""

    chunk_id: str
    doc_id: str
    title: str
    uri: str | None
    text: str
    score: float
    start: int
    end: int
    first_line: int
    last_line: int
    pages: tuple[int, ...] = ()
    headings: tuple[str, ...] = ()


@dataclass(frozen=True)
class DocumentInfo:
    id: str
    title: str
    uri: str | None
    created_at: str
    metadata: dict[str, Any]
    bytes: int
    chunks: int
    digest: str


@dataclass
class Ingested:
    """What an ingest did. `doc_ids` has every document that the inputs stand for, unchanged ones too."""

    doc_ids: list[str] = field(default_factory=list)
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    chunks: int = 0
    embedded: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    repaired: list[Unread] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """For each entry of `unread`, the cause and the remedy."""
    missing: list[str] = field(default_factory=list)
    """Documents that `prune` would remove: their file has gone, or is now left out by a rule."""
    warning: str | None = None
    """Why no vectors were made, if they were wanted."""
