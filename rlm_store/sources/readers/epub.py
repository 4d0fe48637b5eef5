"""E-books: their chapters, in the order of the spine."""

from dataclasses import replace

from rlm_store.sources.document import Document
from rlm_store.sources.omissions import Unreadable
from rlm_store.sources.readers.blocks import Block, Paragraph
from rlm_store.sources.readers.html import blocks_of
from rlm_store.sources.readers.package import Package, attribute, beside
from rlm_store.sources.readers.writing import document_of

_ENCRYPTION = "META-INF/encryption.xml"


def read(data: bytes, name: str) -> Document:
    package = Package(data)
    index = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    book = package.xml(index)
    paths = {item.get("id"): beside(index, item.get("href", "")) for item in book.iter("{*}item")}
    kinds = {paths[item.get("id")]: item.get("media-type", "") for item in book.iter("{*}item")}
    chapters = [paths.get(key := item.get("idref"), key) for item in book.iter("{*}itemref")]
    references = package.xml(_ENCRYPTION).iter("{*}CipherReference") if _ENCRYPTION in package else ()
    if {beside("", reference.get("URI", "")) for reference in references}.intersection(chapters):
        raise Unreadable(f"{name} is locked with DRM; get a copy without it", "damaged or locked")
    sheets = [path for path, kind in kinds.items() if kind == "text/css" and path in package]
    styles = {
        path.rpartition("/")[2].encode(): package.read(path).decode(errors="replace") for path in sheets
    }
    blocks: list[Block] = []
    unread = []
    for path in dict.fromkeys(chapters):
        if path not in package:
            blocks.append(Paragraph(f"[The chapter {path} is missing]"))
            unread.append(f"the chapter {path} is missing; get a whole copy")
        elif not kinds.get(path, "").startswith("image/") or "svg" in kinds[path]:
            page = package.read(path)
            blocks += blocks_of(page, [style for file, style in styles.items() if file in page], is_xml=True)[
                0
            ]
    document = document_of(blocks, name, unread)
    return replace(document, title=" ".join((book.findtext(".//{*}title") or "").split()) or document.title)
