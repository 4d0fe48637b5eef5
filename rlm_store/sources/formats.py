"""The table of formats. To add one, add its row; a reader is imported when its first file is met."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from rlm_store.sources.compression import COMPRESSIONS

Role = Literal["text", "document", "data", "container", "unsupported", "picture", "binary"]


@dataclass(frozen=True)
class Format:
    name: str
    role: Role
    """
    text         is decoded as it stands.
    document     has a reader `(data: bytes, name: str) -> Document`, which may raise `Unreadable`.
    data         is for `sql`; its text is one line that describes it.
    container    has a reader `(file: IO[bytes]) -> Iterator[Member]`, and each member is an input.
    unsupported  holds text that we cannot read, so it is reported as unread.
    picture and binary hold no text, and are left out.
    """
    suffixes: tuple[str, ...] = ()
    reader: str = ""
    """`module:function`, in this package."""
    version: int = 1
    """Raise it when the same bytes come to give other text: stores and the cache then read them again."""
    magic: bytes = b""
    """A pattern for the start of a file, which tells the format whatever the file is called."""
    media_types: tuple[str, ...] = ()
    extra: str = ""
    """The optional dependencies that the reader needs."""
    is_markup: bool = False
    """The file is itself text: its reader gets it in UTF-8, and in a folder it is also source code."""

    @property
    def is_data(self) -> bool:
        return self.role == "data"

    def load_reader(self) -> Callable[..., Any]:
        module, _, function = self.reader.partition(":")
        reader: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), function)
        return reader


def _each(suffixes: str) -> tuple[str, ...]:
    return tuple(suffixes.split())


_OFFICE = "application/vnd.openxmlformats-officedocument."

TEXT = Format("text", "text", version=2)
MARKDOWN = Format("markdown", "text", ("md", "markdown", "mdx"), version=2, media_types=("text/markdown",))
SQLITE = Format("sqlite", "data", magic=rb"SQLite format 3\0")

FORMATS = (
    TEXT,
    MARKDOWN,
    Format("pdf", "document", ("pdf",), "converting:read_pdf", magic=rb"%PDF-\d", extra="documents"),
    Format(
        "docx",
        "document",
        ("docx",),
        "converting:read_docx",
        media_types=(_OFFICE + "wordprocessingml.document",),
        extra="documents",
    ),
    Format(
        "pptx",
        "document",
        ("pptx",),
        "converting:read_pptx",
        media_types=(_OFFICE + "presentationml.presentation",),
        extra="documents",
    ),
    Format(
        "html",
        "document",
        ("html", "htm", "xhtml"),
        "converting:read_html",
        media_types=("text/html", "application/xhtml+xml"),
        extra="documents",
        is_markup=True,
    ),
    Format(
        "xlsx",
        "document",
        ("xlsx", "xlsm"),
        "workbooks:read",
        version=2,
        media_types=(_OFFICE + "spreadsheetml.sheet",),
    ),
    Format("xls", "document", ("xls",), "workbooks:read"),
    Format("ods", "document", ("ods",), "workbooks:read"),
    SQLITE,
    Format("parquet", "data", ("parquet",), magic=rb"PAR1[\x15\x19]"),
    Format("picture", "picture", _each("png jpg jpeg gif webp ico bmp tif tiff heic avif psd")),
    # Others are known by their content; these are common enough to save opening them.
    Format("binary", "binary", _each("woff woff2 ttf pyc so o class jar db-wal db-shm")),
)

_BY_SUFFIX = {suffix: format for format in reversed(FORMATS) for suffix in format.suffixes}
_PACKED = tuple(f".{suffix}" for compression in COMPRESSIONS for suffix in compression.suffixes)


def suffix_of(name: str) -> str:
    """The extension that tells a file's format, in lower case: "md" for "README.MD.gz"."""
    name = name.lower()
    while name.endswith(_PACKED):
        name = name.rpartition(".")[0]
    stem, _, suffix = name.rpartition(".")
    return suffix if stem else ""


def by_suffix(suffix: str) -> Format:
    return _BY_SUFFIX.get(suffix, TEXT)


def by_media_type(media_type: str) -> Format | None:
    return next((format for format in FORMATS if media_type in format.media_types), None)


def by_content(head: bytes) -> Format | None:
    found = _MAGIC.match(head)
    return FORMATS[int(found.lastgroup[1:])] if found and found.lastgroup else None


_MAGIC = re.compile(
    b"|".join(b"(?P<_%d>%b)" % (at, format.magic) for at, format in enumerate(FORMATS) if format.magic),
    re.DOTALL,
)
