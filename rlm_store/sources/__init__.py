"""One reader for every input: files, folders, standard input and URLs, as clean text."""

from rlm_common.errors import InputError
from rlm_store.sources.document import Document
from rlm_store.sources.errors import Unreadable
from rlm_store.sources.finding import Found, ReadOptions, Skipped, find_sources, list_sources
from rlm_store.sources.source import Source
from rlm_store.sources.text import Piece, clean_bytes, clean_text, count_newlines

__all__ = [
    "Document",
    "Found",
    "InputError",
    "Piece",
    "ReadOptions",
    "Skipped",
    "Source",
    "Unreadable",
    "clean_bytes",
    "clean_text",
    "count_newlines",
    "find_sources",
    "list_sources",
]
