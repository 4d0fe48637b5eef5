"""The table of formats. To add one, add its row; a reader is imported when its first file is met."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

from rlm_store.sources.compression import COMPRESSIONS

Role = Literal["text", "document", "message", "data", "container", "unsupported", "picture", "binary"]


@dataclass(frozen=True)
class Format:
    name: str
    role: Role
    """
    text         is decoded as it stands.
    document     has a reader `(data: bytes, name: str) -> Document`, which may raise `Unreadable`.
    message      has a reader `(source: Source) -> Document`, as its attachments are sources too.
    data         is for `sql`; its text is one line that describes it.
    container    has a reader `(source: Source) -> Iterator[Member]`, and each member is an input.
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
    is_markup: bool = False
    """The file is itself text: its reader gets it in UTF-8, and in a folder it is also source code."""

    @property
    def is_data(self) -> bool:
        return self.role == "data"

    @property
    def reader_id(self) -> str:
        """Changes whenever the same bytes may give other text."""
        return f"{self.name}-{self.version}{'-ocr' * (self is PDF and has_ocr())}"

    def load_reader(self) -> Callable[..., Any]:
        module, _, function = self.reader.partition(":")
        reader: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), function)
        return reader


@cache
def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def _each(suffixes: str) -> tuple[str, ...]:
    return tuple(suffixes.split())


_ZIP = rb"PK\x03\x04"
_OFFICE_ZIP = _ZIP + rb".{26}(?=\[Content_Types\]|_rels/|docProps/|word/|ppt/|xl/).*?"
_HEADERS = rb"(?:[!-9;-~]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)"
_MAIL = (
    rb"(?=[\w-]++:)"  # or every line of a log that opens with `host.1:` would be tried as a header
    rb"(?i:(?=%b*?(?:from|return-path):)%b*?(?:received|message-id|mime-version):)" % (_HEADERS, _HEADERS)
)
_OFFICE = "application/vnd.openxmlformats-officedocument."

TEXT = Format("text", "text", _each("txt log csv tsv json jsonl ndjson patch diff"), version=3)
MARKDOWN = Format("markdown", "text", ("md", "markdown", "mdx"), version=3, media_types=("text/markdown",))
SQLITE = Format("sqlite", "data", magic=b"SQLite format 3\0")
PDF = Format("pdf", "document", ("pdf",), "readers.pdf.reading:read", version=3, magic=rb"%PDF-\d")

FORMATS = (
    TEXT,
    MARKDOWN,
    PDF,
    Format(
        "docx",
        "document",
        _each("docx docm dotx"),
        "readers.docx:read",
        version=3,
        magic=_OFFICE_ZIP + rb"word/(?:_rels/)?document",
        media_types=(_OFFICE + "wordprocessingml.document",),
    ),
    Format(
        "pptx",
        "document",
        _each("pptx pptm ppsx potx"),
        "readers.pptx:read",
        version=3,
        magic=_OFFICE_ZIP + rb"ppt/(?:_rels/|presentation|slides/)",
        media_types=(_OFFICE + "presentationml.presentation",),
    ),
    Format(
        "html",
        "document",
        ("html", "htm", "xhtml"),
        "readers.html:read",
        version=3,
        media_types=("text/html", "application/xhtml+xml"),
        is_markup=True,
    ),
    Format(
        "epub",
        "document",
        ("epub",),
        "readers.epub:read",
        version=2,
        magic=_ZIP + rb".{26}mimetypeapplication/epub",
        media_types=("application/epub+zip",),
    ),
    Format(
        "xlsx",
        "document",
        ("xlsx", "xlsm"),
        "workbooks:read",
        version=3,
        magic=_OFFICE_ZIP + rb"xl/(?:_rels/|workbook|worksheets/|theme/)",
        media_types=(_OFFICE + "spreadsheetml.sheet",),
    ),
    Format("xls", "document", ("xls",), "workbooks:read", version=2),
    Format(
        "ods",
        "document",
        ("ods",),
        "workbooks:read",
        version=2,
        magic=_ZIP + rb".{26}mimetype[\w/.]+\.spreadsheet",
    ),
    SQLITE,
    Format("parquet", "data", ("parquet",), magic=rb"PAR1[\x15\x19]"),
    Format(
        "mail",
        "message",
        ("eml",),
        "mail:read_message",
        version=2,
        magic=_MAIL,
        media_types=("message/rfc822",),
    ),
    Format(
        "mbox",
        "container",
        ("mbox", "mbx"),
        "mail:mbox_members",
        # `git format-patch` writes the same, with a commit for a sender.
        magic=rb"From (?![0-9a-f]{40} )[^\n]*\d:\d\d[^\n]*\n[!-9;-~]+:",
    ),
    Format(
        "tar",
        "container",
        _each("tar tgz tbz tbz2 txz tzst"),
        "archives:tar_members",
        magic=rb".{257}ustar[\0 ]",
    ),
    Format(
        "zip", "container", ("zip",), "archives:zip_members", magic=_ZIP + rb"(?!.{26}mimetype)|PK\x05\x06"
    ),
    Format(
        "a kind of document",
        "unsupported",
        _each("doc ppt odt odp mobi azw3 pages numbers xlsb xps djvu one wpd"),
        magic=_ZIP + rb".{26}mimetype",
    ),
    Format("a kind of mail file", "unsupported", _each("msg pst ost"), magic=rb"x\x9f>\x22"),
    Format(
        "a kind of archive",
        "unsupported",
        _each("7z rar lz4 lz lzo z br sz snappy cab cpio zipx"),
        magic=rb"7z\xbc\xaf|Rar!\x1a|\x04\x22M\x18|\x1f\x9d|LZIP\x01",
    ),
    Format(
        "a binary log or table",
        "unsupported",
        _each("evtx etl journal avro orc feather mdb accdb dbf sav dta"),
    ),
    Format("picture", "picture", _each("png jpg jpeg gif webp ico bmp tif tiff heic avif psd")),
    # Others are known by their content; these are common enough to save opening them.
    Format(
        "binary",
        "binary",
        _each("woff woff2 ttf pyc so o class jar war whl apk db-wal db-shm"),
        # Compiled translations, libraries and Type 1 fonts hold enough lines to pass for damaged text.
        magic=rb"\xde\x12\x04\x95|\x95\x04\x12\xde|!<arch>\n|\x7fELF|\x80\x01.{4}%!",
    ),
)

DOCUMENT_SUFFIXES = {suffix for format in FORMATS if format.role == "document" for suffix in format.suffixes}
_BY_SUFFIX = {suffix: format for format in reversed(FORMATS) for suffix in format.suffixes}
_PACKED = {suffix for compression in COMPRESSIONS for suffix in compression.suffixes}


def suffix_of(name: str) -> str:
    """The extension that tells a file's format, in lower case: "md" for "README.MD.gz"."""
    stem, _, suffix = name.lower().rpartition(".")
    while suffix in _PACKED:
        stem, _, suffix = stem.rpartition(".")
    return suffix if stem else ""


def by_suffix(suffix: str) -> Format:
    return _BY_SUFFIX.get(suffix, TEXT)


def by_media_type(media_type: str) -> Format | None:
    return next((format for format in FORMATS if media_type in format.media_types), None)


def by_content(head: bytes, suffix: str) -> Format:
    """What the first bytes show, unless the extension is the more exact of the two."""
    declared = _BY_SUFFIX.get(suffix, TEXT)
    if not _ANY_MAGIC.match(head):
        return declared
    shown = next(format for format in FORMATS if format.magic and re.match(format.magic, head, re.DOTALL))
    if (shown.name == "zip" or shown.role == "unsupported") and declared.role in ("document", "unsupported"):
        return declared
    if shown.name in ("mail", "mbox") and declared.role == "text" and suffix in declared.suffixes:
        return declared
    return shown


def may_hold_members(suffix: str) -> bool:
    """Whether a file in a folder is opened to see if it is a container: "logs.zip", "Inbox", "dump.tar.1"."""
    return suffix in _CONTAINERS or suffix.isdigit()


_CONTAINERS = {
    "",
    *(suffix for format in FORMATS if format.role == "container" for suffix in format.suffixes),
}
# With a group for each format, this would take five times as long to fail, as it does on most files.
_ANY_MAGIC = re.compile(b"|".join(format.magic for format in FORMATS if format.magic), re.DOTALL)
