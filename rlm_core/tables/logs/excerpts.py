"""Chooses a few lines of a log that stand for all of it.

Most lines of a log are alike but for their digits and hex letters, and that is cheap to find. Only the first
and the last of each such set are read as records, so megabytes take no longer than a few hundred lines.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress, islice
from random import Random
from typing import NamedTuple

from rlm_core.context import Context, FileInfo
from rlm_core.tables.logs.blocks import lines_of
from rlm_core.tables.logs.dialects import dialects_of
from rlm_core.tables.logs.records import OPENING_LINES

# The smallest files are covered whole, up to the first size in all. The others share the second.
WHOLE_BYTES, _SAMPLED_BYTES = 12 << 20, 1 << 20
_PIECES, _MOST_EXAMPLES, _SPREAD_LINES = 10, 240, 50
_USUAL_LINE_BYTES = 200
_HEAD_BYTES, _MOST_LEVELS = 8000, 30
_DIGITS_AS_LETTERS = bytes.maketrans(b"0123456789", b"GHIJKLMNOP")
_IN_IDS = b"0123456789abcdefABCDEF"
_NUMBERED_LEVEL = re.compile(rb'\n<\d{1,3}>|"(?:level|PRIORITY)\\?": ?"?\d{1,2}\D')
_GRAVE_WORDS = (b"FATAL", b"CRIT", b"SEVERE", b"ERROR", b"fatal", b"error")


class Excerpt(NamedTuple):
    """Some lines of a file, in order, and how many lines each stands for."""

    lines: list[bytes]
    weights: list[int]
    is_whole: bool


def excerpts_of(context: Context, files: list[FileInfo]) -> Iterator[tuple[str, Excerpt]]:
    room, most = WHOLE_BYTES, max(_MOST_EXAMPLES // len(files), _SPREAD_LINES)
    sizes = {}
    for file in sorted(files, key=lambda file: file.bytes):
        room -= file.bytes
        sizes[file.path] = file.bytes if room >= 0 else _SAMPLED_BYTES // len(files)
    for file in files:
        # Where one entry has several lines, those make sense only together.
        if any(rb"\n" in dialect.sign for dialect in dialects_of(context.peek(file.path, 0, _HEAD_BYTES))):
            size = most * _USUAL_LINE_BYTES
            lines = lines_of(sample_of(context, file, size))
            yield file.path, Excerpt(lines, [1] * len(lines), file.bytes <= size)
        else:
            size = sizes[file.path]
            lines, weights, has_all = _examples(sample_of(context, file, size), most)
            yield file.path, Excerpt(lines, weights, has_all and file.bytes <= size)


def _examples(text: bytes, most: int) -> Excerpt:
    """The first and the last line of each set of like lines, for about `most` sets.

    The opening lines show the layout, and others from all over show the order of the dates.
    """
    lines = lines_of(text)
    likenesses = _with_levels_spelled(b"\n" + text).translate(None, _IN_IDS).split(b"\n")[1 : len(lines) + 1]
    counts, places = Counter(likenesses), range(len(lines))
    firsts = dict(zip(reversed(likenesses), reversed(places), strict=True))
    lasts = dict(zip(likenesses, places, strict=True))
    kept, left = [likeness for likeness, _ in counts.most_common()], []
    if len(kept) > most:
        grave = (each for each in kept if any(word in lines[firsts[each]] for word in _GRAVE_WORDS))
        kept = [*kept[: most // 2], *kept[-most // 4 :], *islice(grave, most // 4)]
        is_left = set(counts).difference(kept).__contains__
        left = list(compress(places, map(is_left, likenesses)))
    all_over = places[:: -(len(places) // _SPREAD_LINES + 1)]
    weights = dict.fromkeys([*places[:OPENING_LINES], *all_over, *map(lasts.__getitem__, kept)], 0)
    weights |= {firsts[likeness]: counts[likeness] for likeness in kept}
    # The lines of the other sets are counted from a stratified sample of them.
    stride, chance = len(left) // most + 1, Random(0)
    strata = (left[at : at + stride] for at in range(0, len(left), stride))
    weights |= {chance.choice(stratum): len(stratum) for stratum in strata}
    chosen = sorted(weights)
    return Excerpt([lines[at] for at in chosen], [weights[at] for at in chosen], len(counts) <= most)


def _with_levels_spelled(text: bytes) -> bytes:
    """A level that is a number becomes letters, so that it keeps lines apart."""
    levels = set(_NUMBERED_LEVEL.findall(text)) if _NUMBERED_LEVEL.search(text, 0, _HEAD_BYTES) else ()
    for level in sorted(levels)[:_MOST_LEVELS]:
        text = text.replace(level, level.translate(_DIGITS_AS_LETTERS))
    return text


def spread(last: int, count: int) -> list[int]:
    """Up to `count` numbers, evenly from 0 to `last`."""
    return sorted({last * step // (count - 1) for step in range(count)})


def sample_of(context: Context, file: FileInfo, size: int) -> bytes:
    """Up to `size` bytes of whole lines, from the start, the end and places between."""
    pieces = []
    length = size if file.bytes <= size else size // _PIECES
    for start in spread(max(file.bytes - length, 0), _PIECES):
        piece = context.peek(file.path, start, length)
        if start:
            piece = piece.partition(b"\n")[2]
        if start + length < file.bytes:
            piece = piece[: piece.rfind(b"\n") + 1] or (
                b"" if start else piece.decode(errors="ignore").encode() + b"\n"
            )
        pieces.append(piece)
    return b"".join(pieces)
