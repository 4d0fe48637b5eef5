"""Pairs of lines that conflict, however far apart they stand."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from rlm_harness.sets.common import Record, Site, case, day

_FILE = "bookings.txt"
_ROOMS = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan")
_SLOTS = (8 * 60, 10 * 60, 12 * 60, 14 * 60, 16 * 60)
_SCRIPT = r"""let bookings = ctx_grep("room={room} ").split("\n").map(|line| line.split(" "));
let clashes = [];
for (date, same_day) in group_by(bookings, |b| b[2]) {{
    for a in same_day {{
        for b in same_day {{
            if a[0] < b[0] && a[4] < b[6] && b[4] < a[6] {{ clashes.push(`(${{a[0]}}, ${{b[0]}})`); }}
        }}
    }}
}}
final_answer(clashes.join("\n"));"""


class _Booking(NamedTuple):
    room: str
    day: int
    start: int
    end: int


def cases(site: Site) -> Iterator[Record]:
    random, days = site.random, site.count(49 * len(_ROOMS) * len(_SLOTS), least=1)
    bookings = []
    for room in _ROOMS:
        # Some fill their slot, and so end just as the next begins.
        regular = [
            _Booking(room, number, start, start + random.choice((45, 60, 90, 120)))
            for number in range(days)
            for start in _SLOTS
        ]
        bookings += regular
        for clashing in random.sample(regular, random.randint(2, 4)):
            start = clashing.start + 30
            bookings.append(clashing._replace(start=start, end=start + random.choice((30, 60, 120))))
    random.shuffle(bookings)
    ids = [f"B{number:08}" for number in range(1, len(bookings) + 1)]
    site.write(
        _FILE,
        (
            f"{id} room={each.room} {day(each.day)} from {_clock(each.start)} to {_clock(each.end)}"
            for id, each in zip(ids, bookings, strict=True)
        ),
    )

    sharing = defaultdict(list)
    for id, each in zip(ids, bookings, strict=True):
        sharing[each.room, each.day].append((id, each))
    for room in _ROOMS:
        clashes = [
            f"({first_id}, {second_id})"
            for number in range(days)
            for (first_id, first), (second_id, second) in combinations(sharing[room, number], 2)
            if max(first.start, second.start) < min(first.end, second.end)
        ]
        query = (
            f"List every pair of bookings of the room {room} that overlap in time. One that starts just as "
            "another ends does not overlap it. Answer with one pair a line, as (lower id, higher id)."
        )
        yield case(_FILE, query, "set_f1", clashes, _SCRIPT.format(room=room))


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
