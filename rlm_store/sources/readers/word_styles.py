"""What a Word paragraph inherits from its styles, and the number that Word would show before it."""

import re
from functools import cache

from rlm_store.sources.readers.counting import numeral
from rlm_store.sources.readers.package import Element, attribute, find, tag_of
from rlm_store.sources.readers.symbols import in_font

_NUMERALS = {
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "decimalZero": "01",
}
_MAX_LEVEL = 8

Properties = dict[str, Element]


def properties_of(element: Element | None) -> Properties:
    found = {} if element is None else {tag_of(child): child for child in element}
    return found | properties_of(found["numPr"]) if "numPr" in found else found


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = () if root is None else root.iterchildren("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self.inherited = cache(self._inherited)
        self.heading_level = cache(self._heading_level)

    def _inherited(self, name: str, kind: str) -> Properties:
        """A style's `pPr` or `rPr`, with those of the styles that it is based on."""
        properties: Properties = {}
        for style in self._ancestry(name):
            properties = properties_of(find(style, kind)) | properties
        return properties

    def _heading_level(self, name: str) -> int:
        """The title is level 1, so "Heading 1" is level 2."""
        for style in self._ancestry(name):
            shown = attribute(find(style, "name")).lower()
            if found := re.fullmatch(r"title|heading ?(\d)", shown):
                return int(found[1] or 0) + 1
            if (outline := find(style, "pPr", "outlineLvl")) is not None:
                return outline_level(outline)
        return 0

    def _ancestry(self, name: str) -> list[Element]:
        chain: dict[str, Element] = {}
        while name in self._styles and name not in chain:
            chain[name] = self._styles[name]
            name = attribute(find(chain[name], "basedOn"))
        return list(chain.values())


def outline_level(outline: Element) -> int:
    level = int(attribute(outline, default="9"))
    return level + 2 if 0 <= level <= _MAX_LEVEL else 0


class Numbering:
    """Lists that share a definition share its counters, unless one of them says where it starts."""

    def __init__(self, root: Element | None) -> None:
        def by(tag: str, key: str) -> dict[str, Element]:
            return {} if root is None else {attribute(each, key): each for each in root.iterchildren(tag)}

        self._lists, self._definitions = by("{*}num", "numId"), by("{*}abstractNum", "abstractNumId")
        self._counters: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()
        self._levels = cache(self._levels_of)

    def next_marker(self, properties: Properties, style: str) -> tuple[int, str]:
        """The depth of the paragraph in its list, and its number or bullet; "" outside a list."""
        list_id = attribute(properties.get("numId"))
        if list_id not in self._lists:
            return 0, ""
        definition, levels, restarts = self._levels(list_id)
        by_style = (at for at, level in levels.items() if style and attribute(level.get("pStyle")) == style)
        depth = int(attribute(properties.get("ilvl")) or next(by_style, 0))
        if depth not in levels:
            return 0, ""
        counters = self._counters.setdefault(definition, {})

        def start(at: int) -> int:
            return restarts.get(at, int(attribute(levels.get(at, {}).get("start"), default="0")))

        if depth in restarts and (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            counters.pop(depth, None)
        counters[depth] = counters[depth] + 1 if depth in counters else start(depth)
        for at, level in levels.items():
            if at < depth:
                counters.setdefault(at, start(at))
            elif depth < min(at, int(attribute(level.get("lvlRestart")) or at)):
                counters.pop(at, None)

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            kind = "" if "isLgl" in levels[depth] else attribute(levels.get(at, {}).get("numFmt"))
            return numeral(counters.get(at, 1), _NUMERALS.get(kind, "1"), repeats_letters=True)

        pattern = attribute(levels[depth].get("lvlText"))[:200]
        if attribute(levels[depth].get("numFmt")) != "bullet":
            return depth, re.sub(r"%(\d)", number, pattern)
        bullet = in_font(pattern, attribute(find(levels[depth].get("rPr"), "rFonts"), "ascii"))
        return depth, bullet if bullet in ("☐", "☑", "☒") else "-"

    def _levels_of(self, list_id: str) -> tuple[str, dict[int, Properties], dict[int, int]]:
        own = self._lists[list_id]
        key = attribute(find(own, "abstractNumId"))
        if linked := attribute(find(self._definitions.get(key), "numStyleLink")):
            sharing = (
                k for k, each in self._definitions.items() if attribute(find(each, "styleLink")) == linked
            )
            key = next(sharing, key)
        listed = [
            level
            for each in (self._definitions.get(key), own)
            if each is not None
            for level in each.iter("{*}lvl")
        ]
        levels = {int(attribute(level, "ilvl", "0")): properties_of(level) for level in listed}
        restarts = {
            int(attribute(start.getparent(), "ilvl", "0")): int(attribute(start))
            for start in own.iter("{*}startOverride")
        }
        return key, {at: level for at, level in levels.items() if 0 <= at <= _MAX_LEVEL}, restarts
