"""Reading a page as a picture, with RapidOCR. Its models come in its wheel, so nothing is downloaded."""

import math
from functools import cache
from statistics import median
from typing import Any

from rlm_store.sources.readers.pdf.geometry import Box, Word

_LONGEST_SIDE = 1600


def recognised(page: Any) -> tuple[list[Word], Box]:
    """The words of the page, and the box that they are placed in."""
    scale = _LONGEST_SIDE / max(*page.get_size(), 1)
    for rotation in (0, 90):
        picture = page.render(scale=scale, rotation=rotation).to_numpy()
        if picture.min() == picture.max():
            return [], Box(0, 0, 1, 1)
        result = _engine()(picture)
        boxes = [] if result.boxes is None or not getattr(result, "txts", None) else result.boxes / scale
        lines = list(zip(result.txts, boxes, strict=True)) if len(boxes) else []
        if sum(math.dist(a, b) - math.dist(b, c) for _, (a, b, c, _) in lines) >= 0:
            break  # otherwise the page was scanned on its side
    height, width = picture.shape[:2]
    return _words(lines), Box(0, 0, width / scale, height / scale)


def _words(lines: list[tuple[str, Any]]) -> list[Word]:
    if not lines:
        return []
    # The boxes are too rough to tell sizes of type apart, and a scan is seldom quite straight.
    size = 0.8 * median(math.dist(b, c) for _, (_, b, c, _) in lines)
    slope = median((b[1] - a[1]) / max(b[0] - a[0], 1) for _, (a, b, _, _) in lines)
    words: list[Word] = []
    for text, corners in lines:
        x, y = map(float, corners.mean(axis=0))
        width = math.dist(corners[0], corners[1]) - 0.3 * size
        left, step = x + slope * y - width / 2, width / max(len(text), 1)
        for word in text.split():
            right = left + step * len(word)
            words.append(Word(word, left, right, y - slope * x + 0.3 * size, size, len(words), True))
            left = right + min(step, 0.7 * size)
    return words


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})
