"""A zip file of XML parts, as DOCX, PPTX and EPUB are."""

import io
import posixpath
import zipfile
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from rlm_store.sources.readers.limits import (
    FREE_UNPACKED_BYTES,
    MAX_EXPANSION,
    MAX_NESTING,
    MAX_UNPACKED_BYTES,
    OverLimit,
)

Element = Any


class Link(NamedTuple):
    kind: str
    """The last word of the relationship's type, such as "slide"."""
    target: str
    """A part's path, or an address outside the file."""


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members = {member.filename.lower(): member for member in self._archive.infolist()}
        self._bytes_left = min(MAX_UNPACKED_BYTES, max(FREE_UNPACKED_BYTES, MAX_EXPANSION * len(data)))

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._members

    def read(self, path: str) -> bytes:
        """Only what is read counts towards the limit, so a deck may hold any amount of video."""
        if path not in self:
            raise ValueError(f"it has no part {path}")
        member = self._members[path.lower()]
        self._bytes_left -= member.file_size
        if self._bytes_left < 0:
            raise OverLimit(
                f"unpacks to over {MAX_UNPACKED_BYTES >> 20} MB or {MAX_EXPANSION} times its size, "
                "as a decompression bomb does"
            )
        with self._archive.open(member) as part:
            return part.read(member.file_size)

    def xml(self, path: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(self.read(path), parser)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise OverLimit(f"is nested over {MAX_NESTING} deep") from None
            if "amplification" not in error.msg:
                raise
        else:
            definitions = root.getroottree().docinfo.internalDTD
            if definitions is None or not definitions.entities():
                return root
        raise OverLimit("defines XML entities, which can expand without end")

    def links(self, path: str) -> dict[str, Link]:
        """An Office part's relationships, by id."""
        folder, file = posixpath.split(path)
        if (listing := posixpath.join(folder, "_rels", f"{file}.rels")) not in self:
            return {}
        return {
            link.get("Id"): Link(
                link.get("Type", "").rpartition("/")[2],
                link.get("Target")
                if link.get("TargetMode") == "External"
                else beside(path, link.get("Target")),
            )
            for link in self.xml(listing)
        }

    def linked(self, path: str, kind: str) -> list[str]:
        return [
            link.target for link in self.links(path).values() if link.kind == kind and link.target in self
        ]

    def main_part(self) -> str:
        if not (parts := self.linked("", "officeDocument")):
            raise ValueError("it has no main part")
        return parts[0]


def beside(path: str, reference: str) -> str:
    """The path that `reference` means in the part at `path`."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(path), unquote(reference))).lstrip("/")


# Names are matched without their namespaces, which differ between Office's strict and usual dialects.


def tag_of(element: Element) -> str:
    tag: str = element.tag.rpartition("}")[2]
    return tag


def find(element: Element | None, *tags: str) -> Element | None:
    for tag in tags:
        if element is not None:
            element = next(element.iterchildren("{*}" + tag), None)
    return element


def attribute(element: Element | None, name: str = "val", default: str = "") -> str:
    for key, value in () if element is None else element.items():
        if key.rpartition("}")[2] == name:
            return str(value)
    return default


def link_id(element: Element) -> str:
    return next((str(value) for key, value in element.items() if key.endswith("relationships}id")), "")


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def chosen(alternatives: Element) -> Element:
    """Office saves new features twice, for new and old programs, and only one copy must be read."""
    return alternatives[0] if len(alternatives) else alternatives
