"""One reader for every input: files, folders, archives, mail, standard input and URLs, as clean text."""

from rlm_common.errors import InputError
from rlm_store.sources.document import Document
from rlm_store.sources.finding import find_sources, list_sources
from rlm_store.sources.formats import Format
from rlm_store.sources.found import Found
from rlm_store.sources.omissions import Skipped, Unread, Unreadable
from rlm_store.sources.options import ReadOptions
from rlm_store.sources.source import Source
from rlm_store.sources.text import Piece, clean_bytes, clean_text, count_newlines

__all__ = [
    "Document",
    "Format",
    "Found",
    "InputError",
    "Piece",
    "ReadOptions",
    "Skipped",
    "Source",
    "Unread",
    "Unreadable",
    "clean_bytes",
    "clean_text",
    "count_newlines",
    "find_sources",
    "list_sources",
]
