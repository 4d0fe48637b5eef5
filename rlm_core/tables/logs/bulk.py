"""Reads a large block with numpy, by treating each line as an earlier line of the same shape was treated.

Lines of one shape are of one kind, and have their stamps between the same words. Stamps that differ only in
their digits share a weight for each digit, so a clock is a dot product. A line that does not fit this is left
to the caller, which reads it by itself: only the speed depends on this module.
"""

import re
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from stringzilla import translate

from rlm_core.tables.logs.blocks import Lines
from rlm_core.tables.logs.families import Families
from rlm_core.tables.logs.heads import INDENTS, Head, Layout
from rlm_core.tables.logs.layouts import Layouts
from rlm_core.tables.logs.scanning import Array, Scan, pieces
from rlm_core.tables.logs.shapes import DIGITS, VARIABLE_WORD
from rlm_core.tables.logs.stamps import HOUR, MICROSECONDS, clock_of, day_of

_MOST_SHAPES, _MOST_FORMS = 200_000, 1000
# With other digits, this would be more of the stamp, so the line is no example for others.
_MAY_GO_ON = re.compile(rb"[:.,+-][\w/-]*\d| [+-]\w| [\w/-]++\]")
_DIGITS_TO_ZERO = bytes.maketrans(DIGITS, b"0" * 10)


class _Frame(NamedTuple):
    """A stamp runs from `lead` bytes before one edge of a variable word to `tail` bytes after another."""

    first: int
    last: int
    lead: int
    tail: int


class Bulk:
    def __init__(self, kind_of: Callable[[Head], int]) -> None:
        self._kind_of = kind_of
        # A shape's code holds its kind above its frame's number, and is 0 if the shape has no frame.
        self._codes: dict[tuple[Layout, ...], tuple[dict[int, int], Families]] = {}
        self._frames = {_Frame(0, 0, 0, 0): 0}

    def forget_kinds(self) -> None:
        self._codes.clear()

    def read(self, block: bytes, found: Scan, layouts: Layouts) -> Lines:
        def head_of(line: int) -> Head | None:
            return layouts.head(block[found.line_starts[line] : found.line_starts[line + 1] - 1])

        codes = self._codes_of(found, layouts, head_of)
        framed = np.flatnonzero(codes)
        kinds, clocks = np.zeros((2, len(codes)), np.int64)
        days = np.empty(len(codes), object)
        if framed.size:
            first, last, lead, tail = np.array(list(self._frames)).T.take(codes[framed] & 0xFFFF, axis=1)
            starts = found.edges[found.edges_above[framed] + first] - lead
            lengths = found.edges[found.edges_above[framed] + last] + tail - starts
            stamps = pieces(found.text, starts, lengths)

            def head_at(row: int) -> Head | None:
                head, start = head_of(framed[row]), starts[row] - found.line_starts[framed[row]]
                end = start + min(lengths[row], stamps.shape[1])
                return head if head and head.span("stamp") == (start, end) else None

            fits, days[framed], clocks[framed] = _read_stamps(stamps, head_at)
            kinds[framed] = (codes[framed] >> 16) * fits
        left = np.flatnonzero(kinds == 0).tolist()
        return Lines(array("q", kinds.tobytes()), days.tolist(), array("q", clocks.tobytes()), left)

    def _codes_of(self, found: Scan, layouts: Layouts, head_of: Callable[[int], Head | None]) -> Array:
        if sum(len(known) for known, _ in self._codes.values()) > _MOST_SHAPES:
            self._codes.clear()
        known, families = self._codes.setdefault(layouts.known, ({0: 0}, Families()))
        codes = np.fromiter(map(known.get, found.hashes.tolist(), repeat(-1)), np.int64)
        lines = np.sort(found.examples[codes < 0])
        new = found.places[lines]
        columns = lines, found.hashes[new], found.shape_starts[lines], found.shape_starts[lines + 1] - 1
        for line, key, start, end in zip(*(column.tolist() for column in columns), strict=True):
            shape = found.shapes[start:end]
            if (code := families.code_of(shape)) or shape.startswith(INDENTS):
                known[key] = code
            # A line with no stamp may share its shape with one that has, so it teaches nothing.
            elif (head := head_of(line)) and known.setdefault(key, self._code_of(head)):
                families.add(shape, known[key])
        codes[new] = list(map(known.get, found.hashes[new].tolist(), repeat(0)))
        return codes.take(found.places)

    def _code_of(self, head: Head) -> int:
        """Words are counted as `scan` finds them, so an opening capital is skipped."""
        start, end = head.span("stamp")
        line, skipped = head.string, head.string[:1].isupper()
        words = [word.span() for word in VARIABLE_WORD.finditer(line[skipped : end + 1])]
        words = [(first + skipped, last + skipped) for first, last in words]
        within = [index for index, (first, last) in enumerate(words) if last > start and first < end]
        if not within or _MAY_GO_ON.match(line, end):
            return 0
        first, last = within[0], within[-1]
        frame = _Frame(2 * first, 2 * last + 1, words[first][0] - start, end - words[last][1])
        if min(frame) < 0 or len(self._frames) > _MOST_FORMS:
            return 0
        return self._kind_of(head) << 16 | self._frames.setdefault(frame, len(self._frames))


def _read_stamps(stamps: Array, head_at: Callable[[int], Head | None]) -> tuple[Array, Array, Array]:
    """Whether each row of bytes could be read, its day, and its clock."""
    zeroed = np.frombuffer(translate(stamps.tobytes(), _DIGITS_TO_ZERO), np.uint8).reshape(stamps.shape)
    examples, form = _distinct(zeroed)
    weights = np.zeros((len(examples), stamps.shape[1]), np.int64)
    fits = np.zeros(len(examples), np.bool_)
    for number, head in enumerate(map(head_at, examples[:_MOST_FORMS])):
        if head:
            found = _weights(*(head[part].translate(_DIGITS_TO_ZERO) for part in ("clock", "fraction")))
            start = head.start("clock") - head.start("stamp")
            fits[number], weights[number, start : start + len(found)] = True, found
    digits = stamps - zeroed
    clocks = np.zeros(len(stamps), np.int64)
    for place in np.flatnonzero(weights.any(axis=0)):
        clocks += digits[:, place] * weights[:, place].take(form)
    # An epoch has no hours, and any digits will do for it. A clock has at most a 5 in its tens.
    has_hours = (weights == HOUR * MICROSECONDS).any(axis=1)
    is_tens = ((weights == 10 * MICROSECONDS) | (weights == 600 * MICROSECONDS)) & has_hours[:, None]
    fits = fits[form] & ~(has_hours[form] & (clocks >= 24 * HOUR * MICROSECONDS))
    fits[np.flatnonzero(is_tens.take(form, axis=0) & (digits > 5)) // stamps.shape[1]] = False
    examples, day = _distinct(stamps * (weights == 0).take(form, axis=0))
    days = np.fromiter((head and day_of(head) for head in map(head_at, examples)), object, len(examples))
    return fits & days.astype(np.bool_)[day], days[day], clocks


@lru_cache(_MOST_FORMS)
def _weights(clock: bytes, fraction: bytes) -> list[int]:
    """What a 1 is worth at each place of a clock and its fraction, which are given as all zeros."""
    whole, cut = clock + fraction, len(clock)
    ones = (whole[:at] + whole[at : at + 1].replace(b"0", b"1") + whole[at + 1 :] for at in range(len(whole)))
    return [clock_of(one[:cut], one[cut:]) for one in ones]


def _distinct(rows: Array) -> tuple[list[int], Array]:
    """A row for each distinct value, and each row's place among those. Equal rows mostly come in runs."""
    is_new = np.arange(len(rows)) == 0
    for column in rows.view(np.uint64).T:
        is_new[1:] |= column[1:] != column[:-1]
    run_starts = np.flatnonzero(is_new)
    runs = rows.view(f"S{rows.shape[1]}").ravel()[run_starts].tolist()
    examples = dict(zip(runs, run_starts.tolist(), strict=True))
    places = {value: place for place, value in enumerate(examples)}
    lengths = np.diff(run_starts, append=len(rows))
    return list(examples.values()), np.repeat(list(map(places.__getitem__, runs)), lengths)


def numbers_as_csv(columns: Sequence[Sequence[int]]) -> bytes:
    """Rows of whole numbers, padded with zeros, and an empty field after them."""
    places = [np.full(len(columns[0]), ord("\n"), np.uint8)]
    for column in reversed(columns):
        places.append(np.full(len(column), ord(","), np.uint8))
        rest = np.arange(column.start, column.stop) if isinstance(column, range) else np.asarray(column)
        largest = rest.max(initial=0)
        rest = rest.astype(np.min_scalar_type(largest))  # narrow numbers divide several times as fast
        for _ in str(largest):
            last, rest = rest.astype(np.uint8), rest // 10
            places.append(last - rest.astype(np.uint8) * 10 + ord("0"))
    return np.array(places[::-1]).T.tobytes()
