"""Reads a large block with numpy, by treating each line as an earlier line of the same shape was treated.

Lines of one shape are of one kind, and have their stamps between the same words. Stamps that differ only in
their digits share a weight for each digit, so a clock is a dot product. A line that does not fit this is left
to the caller, which reads it by itself: only the speed depends on this module.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rlm_core.tables.logs.families import Families
from rlm_core.tables.logs.layouts import INDENTS, Head, Layout, Layouts, Lines
from rlm_core.tables.logs.shapes import DIGITS, VARIABLE_WORD, WORD
from rlm_core.tables.logs.stamps import HOUR, MICROSECONDS, clock_of, day_of

Array = NDArray[Any]

_WIDEST_STAMP = 48
_MOST_SHAPES, _LONGEST_SHAPE, _MOST_FORMS = 100_000, 1000, 1000
# With other digits, this would be more of the stamp, so the line is no example for others.
_MAY_GO_ON = re.compile(rb"[:.,+-][\w/-]*\d| [+-]\w| [\w/-]++\]")
_CLASSES = bytes((byte in WORD) + (byte in DIGITS) for byte in range(256))
_DIGITS_TO_ZERO = bytes.maketrans(DIGITS, b"0" * 10)


class _Frame(NamedTuple):
    """A stamp runs from `lead` bytes before one variable word to `tail` bytes after another."""

    first: int
    last: int
    lead: int
    tail: int


class Bulk:
    def __init__(self, kind_of: Callable[[Head], int]) -> None:
        self._kind_of = kind_of
        # A shape's code holds its kind above its frame's number, and is 0 if the shape has no frame.
        self._codes: dict[tuple[Layout, ...], tuple[dict[bytes, int], Families]] = {}
        self._frames = {_Frame(0, 0, 0, 0): 0}

    def forget_kinds(self) -> None:
        self._codes.clear()

    def read(self, block: bytes, lines: list[bytes], layouts: Layouts) -> Lines:
        text = np.frombuffer(block + bytes(_WIDEST_STAMP), np.uint8)
        line_starts = np.concatenate([[0], np.flatnonzero(text == ord("\n")) + 1])[: len(lines)]
        variable = _variable_bytes(text, line_starts)
        edges = np.flatnonzero(np.diff(variable, prepend=False))
        word_starts, word_ends = edges[::2], edges[1::2]
        codes = self._codes_of(_shapes(text, variable, word_starts), lines, layouts)
        framed = np.flatnonzero(codes)
        kinds, clocks = np.zeros(len(lines), np.int64), np.zeros(len(lines), np.int64)
        days = np.empty(len(lines), object)
        if framed.size:
            first, last, lead, tail = np.array(list(self._frames))[codes[framed] & 0xFFFF].T
            words_above = np.searchsorted(word_starts, line_starts[framed])
            starts = word_starts[words_above + first] - lead
            widths = word_ends[words_above + last] + tail - starts
            width = min(int(widths.max()), _WIDEST_STAMP)
            stamps = sliding_window_view(text, width)[starts] * (np.arange(width) < widths[:, None])

            def head_at(row: int) -> Head | None:
                head, start = layouts.head(lines[framed[row]]), starts[row] - line_starts[framed[row]]
                is_in_place = head and head.span("stamp") == (start, start + min(widths[row], width))
                return head if is_in_place else None

            fits, days[framed], clocks[framed] = _read_stamps(stamps, head_at)
            kinds[framed] = (codes[framed] >> 16) * fits
        return Lines(kinds.tolist(), days.tolist(), clocks.tolist(), np.flatnonzero(kinds == 0).tolist())

    def _codes_of(self, text: bytes, lines: list[bytes], layouts: Layouts) -> Array:
        if sum(len(known) for known, _ in self._codes.values()) > _MOST_SHAPES:
            self._codes.clear()
        known, families = self._codes.setdefault(layouts.known, ({}, Families()))
        shapes = text[:-_WIDEST_STAMP].split(b"\n")[: len(lines)]
        codes = np.array(list(map(known.get, shapes, [-1] * len(lines))))
        for index in np.flatnonzero(codes < 0).tolist():
            shape = shapes[index]
            code = known[shape] if shape in known else families.code_of(shape)
            if code is None and len(shape) <= _LONGEST_SHAPE:
                # A line with no stamp may share its shape with one that has, unless it is indented.
                head = layouts.head(lines[index])
                if head or shape.startswith(INDENTS):
                    code = known[shape] = self._code_of(head) if head else 0
                if code:
                    families.add(shape, code)
            codes[index] = code or 0
        return codes

    def _code_of(self, head: Head) -> int:
        """Words are counted as `_variable_bytes` finds them, so an opening capital is skipped."""
        start, end = head.span("stamp")
        line, skipped = head.string, head.string[:1].isupper()
        words = [word.span() for word in VARIABLE_WORD.finditer(line[skipped : end + 1])]
        words = [(first + skipped, last + skipped) for first, last in words]
        within = [index for index, (first, last) in enumerate(words) if last > start and first < end]
        if not within or _MAY_GO_ON.match(line, end):
            return 0
        frame = _Frame(within[0], within[-1], words[within[0]][0] - start, end - words[within[-1]][1])
        if min(frame) < 0 or len(self._frames) > _MOST_FORMS:
            return 0
        return self._kind_of(head) << 16 | self._frames.setdefault(frame, len(self._frames))


def _variable_bytes(text: Array, line_starts: Array) -> Array:
    """Which bytes are in a word with a digit. With a bit a byte, adding a digit carries to its word's end."""
    classes = np.frombuffer(bytearray(text.data).translate(_CLASSES), np.uint8)
    # A capital that opens a line may be its level, as in E0305, so it is kept.
    openers = text[line_starts]
    classes[line_starts[(openers >= ord("A")) & (openers <= ord("Z"))]] = 0
    # So is the slash that opens a path, and what follows it counts as a digit.
    slashes = np.flatnonzero(text == ord("/"))
    slashes = slashes[classes[slashes - 1] == 0]
    classes[slashes] = 0
    classes[slashes + 1] *= 2
    digits, variable = classes > 1, np.zeros(len(text), np.uint8)
    # One order of the bits carries forwards, and the other backwards.
    for order in ("little", "big"):
        word, digit = (int.from_bytes(np.packbits(bits, bitorder=order), order) for bits in (classes, digits))
        spread = (((word + digit) ^ word) & word | digit).to_bytes((len(text) + 7) // 8, order)
        variable |= np.unpackbits(np.frombuffer(spread, np.uint8), count=len(text), bitorder=order)
    return variable.view(np.bool_)


def _shapes(text: Array, variable: Array, word_starts: Array) -> bytes:
    """A variable word becomes FE, which UTF-8 never holds, and so unlike 0 cannot be mistaken."""
    marked = text | -variable.view(np.uint8)
    marked[word_starts] = 0xFE
    return bytes(marked.tobytes().translate(None, b"\xff"))


def _read_stamps(stamps: Array, head_at: Callable[[int], Head | None]) -> tuple[Array, Array, Array]:
    """Whether each row of bytes could be read, its day, and its clock."""
    zeroed = np.frombuffer(stamps.tobytes().translate(_DIGITS_TO_ZERO), np.uint8).reshape(stamps.shape)
    examples, form = _distinct(zeroed)
    weights = np.zeros((len(examples), stamps.shape[1]))
    fits = np.zeros(len(examples), np.bool_)
    for number, head in enumerate(map(head_at, examples[:_MOST_FORMS])):
        if head:
            fits[number] = True
            for place, weight in _weights(head).items():
                weights[number, place] = weight
    digits = stamps - zeroed
    clocks = np.einsum("ij,ij->i", digits, weights[form]).astype(np.int64)
    # An epoch has no hours, and any digits will do for it. A clock has at most a 5 in its tens.
    has_hours = (weights == HOUR * MICROSECONDS).any(axis=1)
    is_tens = np.isin(weights / MICROSECONDS, (10, 600)) & has_hours[:, None]
    fits = fits[form] & ~(has_hours[form] & (clocks >= 24 * HOUR * MICROSECONDS))
    fits[np.flatnonzero(is_tens[form] & (digits > 5)) // stamps.shape[1]] = False
    examples, day = _distinct(stamps * (weights == 0)[form])
    days = np.fromiter((head and day_of(head) for head in map(head_at, examples)), object, len(examples))
    return fits & days.astype(np.bool_)[day], days[day], clocks


def _weights(head: Head) -> dict[int, int]:
    """What a 1 is worth at each digit of the clock and fraction, by its place in the stamp."""
    start, middle, end = head.start("clock"), head.end("clock"), head.end("fraction")
    zeroed = head.string[start:end].translate(_DIGITS_TO_ZERO)
    ones = {at: zeroed[:at] + b"1" + zeroed[at + 1 :] for at, byte in enumerate(zeroed) if byte == ord("0")}
    cut, offset = middle - start, start - head.start("stamp")
    return {offset + at: clock_of(one[:cut], one[cut:]) for at, one in ones.items()}


def _distinct(rows: Array) -> tuple[list[int], Array]:
    """A row for each distinct value, and each row's place among those. Equal rows mostly come in runs."""
    values = rows.view(f"S{rows.shape[1]}").ravel()
    is_new = np.concatenate([[True], values[1:] != values[:-1]])
    run_starts = np.flatnonzero(is_new)
    runs = values[run_starts].tolist()
    examples = dict(zip(runs, run_starts.tolist(), strict=True))
    places = {value: place for place, value in enumerate(examples)}
    return list(examples.values()), np.array(list(map(places.__getitem__, runs)))[np.cumsum(is_new) - 1]
