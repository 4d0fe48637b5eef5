"""Reading sources, and a searchable collection of documents in one SQLite file.

Importing this package is cheap: the store, and with it numpy, tantivy, onnxruntime and faiss, load when used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlm_store.errors import EmbeddingError, StoreError
from rlm_store.sources import Document, InputError, ReadOptions, clean_text

if TYPE_CHECKING:
    from rlm_store.chunking import Strategy
    from rlm_store.embedders import Embedder, LocalEmbedder, RemoteEmbedder, choose_embedder
    from rlm_store.records import DocumentInfo, Hit, Ingested, Progress
    from rlm_store.search.memory import MemoryIndex
    from rlm_store.search.searcher import Mode
    from rlm_store.store import Store

__all__ = [
    "Document",
    "DocumentInfo",
    "Embedder",
    "EmbeddingError",
    "Hit",
    "Ingested",
    "InputError",
    "LocalEmbedder",
    "MemoryIndex",
    "Mode",
    "Progress",
    "ReadOptions",
    "RemoteEmbedder",
    "Store",
    "StoreError",
    "Strategy",
    "choose_embedder",
    "clean_text",
]

_ON_FIRST_USE = ("records", "chunking", "embedders", "search.memory", "search.searcher", "store")


def __getattr__(name: str) -> Any:
    for part in _ON_FIRST_USE if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{part}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
