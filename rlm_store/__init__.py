"""Reading sources, and a searchable collection of documents in one SQLite file.

Importing this package is cheap: numpy, tantivy, onnxruntime and faiss load only when used.
"""

from rlm_store.chunking import Strategy
from rlm_store.embedders import Embedder, LocalEmbedder, RemoteEmbedder, choose_embedder
from rlm_store.errors import EmbeddingError, StoreError
from rlm_store.records import DocumentInfo, Hit, Ingested, Progress
from rlm_store.search.memory import MemoryIndex
from rlm_store.search.searcher import Mode
from rlm_store.sources import Document, InputError, ReadOptions, clean_text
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
