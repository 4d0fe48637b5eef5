"""Reading a page as a picture, with RapidOCR. Its models come in its wheel, so nothing is downloaded."""

import math
from functools import cache
from statistics import median
from typing import Any, NamedTuple

from rlm_store.sources.readers.pdf.geometry import Box, Word

_LONGEST_SIDE = 1600
_SURE_SCORE, _SURE_SHARE = 0.9, 0.75
_MOST_SKEW = 0.08


class Scan(NamedTuple):
    words: list[Word]
    box: Box
    sure_characters: int
    """Those in level lines that were read with confidence."""

    @property
    def is_sure(self) -> bool:
        return self.sure_characters >= _SURE_SHARE * sum(len(word.text) for word in self.words)


def recognised(page: Any) -> Scan:
    """A page may have been scanned on its side or upside down, so each way is tried until one reads well."""
    scans = []
    for rotation in (0, 90, 270, 180):
        scans.append(_scan(page, rotation))
        if scans[-1].is_sure and (scans[-1].words or not rotation):
            break
    return max(scans, key=lambda scan: scan.sure_characters)


def _scan(page: Any, rotation: int) -> Scan:
    picture = page.render(scale=_LONGEST_SIDE / max(*page.get_size(), 1), rotation=rotation).to_numpy()
    box = Box(0, 0, picture.shape[1], picture.shape[0])
    result = _engine()(picture) if picture.min() < picture.max() else None
    if not (result and getattr(result, "txts", None)):
        return Scan([], box, 0)
    # The boxes are too rough to tell sizes of type apart.
    size = 0.8 * median(math.dist(corners[1], corners[2]) for corners in result.boxes)
    slope, sure = _skew(picture), 0
    words: list[Word] = []
    for text, corners, score in zip(result.txts, result.boxes, result.scores, strict=True):
        x, y = map(float, corners.mean(axis=0))
        width = math.dist(corners[0], corners[1])
        if score > _SURE_SCORE and (len(text) < 3 or width > math.dist(corners[1], corners[2])):
            sure += len("".join(text.split()))
        width = max(width - 0.3 * size, 1)
        left, step = x + slope * y - width / 2, width / max(len(text), 1)
        for word in text.split():
            right = left + step * len(word)
            words.append(Word(word, left, right, y - slope * x + 0.3 * size, size, len(words), True))
            left = right + min(step, 0.7 * size)
    return Scan(words, box, sure)


def _skew(picture: Any) -> float:
    """The slope at which the ink gathers into the sharpest rows."""
    import numpy as np

    ys, xs = np.nonzero(picture[:, ::8, 1] < 128)

    def sharpness(slope: float) -> float:
        rows = np.bincount(np.rint(ys - slope * 8 * xs + _MOST_SKEW * _LONGEST_SIDE + 1).astype(int))
        return float(rows @ rows)

    return float(max(sorted(np.linspace(-_MOST_SKEW, _MOST_SKEW, 161), key=abs), key=sharpness))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Its own turning of single lines would hide that a whole page is upside down.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False})
