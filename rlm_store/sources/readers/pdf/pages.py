"""A page, and which of its parts are only its running header and footer."""

import re
from collections import Counter
from dataclasses import dataclass, field

from rlm_store.sources.readers.pdf.geometry import Box, Grid, Passage

PAGE_NUMBER = re.compile(r"\W*(?:page )?\d{1,4}(?: ?(?:of|/) ?\d+)?\W*", re.IGNORECASE)
_CONTINUED = re.compile(r".{0,60}\(cont(?:inued|'?d|\.)\)|\W*continued\b.{0,30}", re.IGNORECASE)
_HEADER_SHARE = 0.2

Part = Passage | Grid


@dataclass
class Page:
    number: int
    box: Box
    parts: list[Part]
    asides: list[str]
    """Comments, and text that runs in another direction."""
    pictures: int = 0
    sizes: Counter[int] = field(default_factory=Counter)
    """How many words there are in each size of type; unknown for a scan."""

    def depth(self, y: float) -> float:
        """From 0 at the top to 1 at the bottom."""
        return (y - self.box.top) / max(self.box.bottom - self.box.top, 1)


def passages_of(part: Part) -> list[Passage]:
    return part.otherwise if isinstance(part, Grid) else [part]


def text_of(part: Part) -> str:
    if isinstance(part, Grid) and not part.otherwise:
        return " ".join(cell.text for cell in part.cells if cell.text)
    return " ".join(line for passage in passages_of(part) for line in passage.lines)


def bodies_of(pages: list[Page]) -> list[list[Part]]:
    """Each page's parts, less those near its top or bottom that other pages repeat."""
    forms = [[_forms(page, part) for part in page.parts] for page in pages]
    counts = Counter(form for on_page in forms for form in set().union(*on_page))
    return [
        [
            part
            for part, own in zip(page.parts, on_page, strict=True)
            if not any(counts[form] > 1 or PAGE_NUMBER.fullmatch(form) for form in own)
            and not (isinstance(part, Passage) and _CONTINUED.fullmatch(text_of(part)))
        ]
        for page, on_page in zip(pages, forms, strict=True)
    ]


def _forms(page: Page, part: Part) -> set[str]:
    """A part's text, as it stands and with each of its numbers counted from the page's."""
    if page.depth(part.bottom) > _HEADER_SHARE and page.depth(part.top) < 1 - _HEADER_SHARE:
        return set()
    text = text_of(part)
    numbers = (
        [] if isinstance(part, Grid) and len(part.cells) > 6 else list(re.finditer(r"\d{1,6}", text))[:8]
    )
    return {text, *(f"{text[: n.start()]}\0{int(n[0]) - page.number}{text[n.end() :]}" for n in numbers)}
