"""The shapes of all the lines of a block at once, found with numpy on one bit for each byte.

No Python object is made for a line, so this can run beside the interpreter on another core.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from stringzilla import translate

from rlm_core.tables.logs.shapes import DIGITS, WORD

Array = NDArray[Any]

PADDING = 64
LONGEST_SHAPE = 16 * PADDING
_MASKS = np.tri(PADDING + 1, PADDING, -1, np.uint8) * 0xFF
_MULTIPLIERS = np.frombuffer(hashlib.shake_128().digest(2 * LONGEST_SHAPE), "<u8").reshape(-1, PADDING // 4)
_CLASSES = bytes((byte in WORD) + (byte in DIGITS) for byte in range(256))
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Scan(NamedTuple):
    text: Array
    """The block, and at least PADDING bytes more."""
    line_starts: Array
    """Of each line, and of one past the last."""
    edges: Array
    """Where each variable word starts and where it ends, in turn."""
    edges_above: Array
    """How many of those come before each line."""
    shapes: bytes
    """A variable word is FE, which UTF-8 never holds, and so unlike 0 cannot be mistaken."""
    shape_starts: Array
    hashes: Array
    """Of the distinct shapes, and 0 for one that is too long."""
    examples: Array
    """A line for each hash."""
    places: Array
    """Each line's place among the hashes."""


def scan(block: bytes) -> Scan:
    """The block ends with a line end."""
    padded = block + bytes(2 * PADDING)
    text = np.frombuffer(padded, np.uint8, len(padded) // PADDING * PADDING)
    line_starts = _line_starts(text)
    variable = _variable_bits(text, line_starts)
    edges = np.flatnonzero(_unpacked(variable ^ _shifted(variable)))
    marked = text.copy()
    marked[edges[::2]] = 0xFE
    shapes = marked[_unpacked(~(variable & _shifted(variable)))]
    shape_starts = _line_starts(shapes)
    hashes, places = np.unique(_hashes(shapes, shape_starts), return_inverse=True)
    examples = np.full(len(hashes), len(places))
    np.minimum.at(examples, places, np.arange(len(places)))
    edges_above = edges.searchsorted(line_starts)
    return Scan(
        text, line_starts, edges, edges_above, shapes.tobytes(), shape_starts, hashes, examples, places
    )


def pieces(text: Array, starts: Array, lengths: Array) -> Array:
    """A row of at most PADDING bytes from each start, filled with zeros to a multiple of 8."""
    width = min((int(lengths.max()) + 7) // 8 * 8, PADDING)
    rows: Array = np.ndarray(len(text) - width, f"V{width}", text, strides=(1,))[starts].view(np.uint8)
    rows = rows.reshape(-1, width)
    rows &= _MASKS[:, :width].take(lengths, axis=0, mode="clip")
    return rows


def _line_starts(text: Array) -> Array:
    return np.concatenate([[0], np.flatnonzero(text == ord("\n")) + 1])


def _hashes(text: Array, line_starts: Array) -> Array:
    """A multilinear hash of each line: its 32-bit words times fixed 64-bit numbers."""
    lengths = np.diff(line_starts)
    hashes = np.zeros(len(lengths), np.uint64)
    lines, done = np.flatnonzero(lengths <= LONGEST_SHAPE), 0
    while lines.size:
        words = pieces(text, line_starts[lines] + done, lengths[lines] - done).view("<u4")
        hashes[lines] += np.einsum("ij,j->i", words, _MULTIPLIERS[done // PADDING, : words.shape[1]])
        done += PADDING
        lines = lines[lengths[lines] > done]
    return hashes


def _variable_bits(text: Array, line_starts: Array) -> Array:
    classes = text.copy()
    translate(classes.data, _CLASSES, inplace=True)
    # A capital that opens a line may be its level, as in E0305, so it is kept.
    openers = text[line_starts]
    classes[line_starts[(openers >= ord("A")) & (openers <= ord("Z"))]] = 0
    words, digits = _packed(classes), _packed(classes > 1)
    # So is the slash that opens a path, and what follows it counts as a digit.
    slashes = _packed(text == ord("/")) & ~_shifted(words)
    words &= ~slashes
    digits |= _shifted(slashes) & words
    return _to_word_ends(words, digits) | _mirrored(_to_word_ends(_mirrored(words), _mirrored(digits)))


def _to_word_ends(words: Array, digits: Array) -> Array:
    """The bits from each digit to the end of its word, which is how far adding the digit carries."""
    total = words + digits
    carries = np.flatnonzero(total < words)
    while carries.size:
        carries = carries[carries < len(total) - 1] + 1
        total[carries] += 1
        carries = carries[total[carries] == 0]
    spread: Array = (total ^ words) & words | digits
    return spread


def _packed(flags: Array) -> Array:
    return np.packbits(flags, bitorder="little").view("<u8")


def _unpacked(bits: Array) -> Array:
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(np.bool_)


def _shifted(bits: Array) -> Array:
    """Each bit moved to the next byte's place."""
    shifted = bits << 1
    shifted[1:] |= bits[:-1] >> 63
    return shifted


def _mirrored(bits: Array) -> Array:
    return np.frombuffer(translate(bits[::-1].byteswap().tobytes(), _MIRRORED), "<u8")
