"""Pairs of lines that overlap in time and agree in meaning, however far apart they stand."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from rlm_harness.sets.common import Record, Site, case, day

_FILE = "bookings.txt"
_ROOMS = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan")
_SLOTS = (8 * 60, 10 * 60, 12 * 60, 14 * 60, 16 * 60)
_PURPOSES = {
    "hiring": ("meet a candidate", "second round with an applicant", "go through the CVs"),
    "training": ("first aid course", "teach the new starters", "spreadsheets for beginners"),
    "sales": ("pitch to a prospect", "haggle over a renewal", "demo for a buyer"),
}
_KIND_OF = {purpose: kind for kind, purposes in _PURPOSES.items() for purpose in purposes}
_SCRIPT = r"""let lines = ctx_grep("room={room} ").split("\n");
let kinds = llm_label(lines.map(|line| line.split(" | ")[1]), "What kind of meeting is it?", {kinds});
let bookings = lines.map(|line, index| line.split(" ").take(7) + [kinds[index]]);
let clashes = [];
for (key, alike) in group_by(bookings, |b| b[2] + b[7]) {{
    for a in alike {{
        for b in alike {{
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
    purpose: str


def cases(site: Site) -> Iterator[Record]:
    random, days = site.random, site.count(74 * len(_ROOMS) * len(_SLOTS), least=1)
    bookings = []
    for room in _ROOMS:
        # Some fill their slot, and so end just as the next begins.
        regular = [
            _Booking(
                room, number, start, start + random.choice((45, 60, 90, 120)), random.choice([*_KIND_OF])
            )
            for number in range(days)
            for start in _SLOTS
        ]
        bookings += regular
        for number, clashing in enumerate(random.sample(regular, random.randint(3, 5))):
            # Every other overlap is with another kind of meeting, and so is not asked for.
            kind, start = _KIND_OF[clashing.purpose], clashing.start + 30
            purposes = [each for each in _KIND_OF if (_KIND_OF[each] == kind) != number % 2]
            end = start + random.choice((30, 60, 120))
            bookings.append(clashing._replace(start=start, end=end, purpose=random.choice(purposes)))
    random.shuffle(bookings)
    ids = [f"B{number:08}" for number in range(1, len(bookings) + 1)]
    site.write(
        _FILE,
        (
            f"{id} room={each.room} {day(each.day)} from {_clock(each.start)} to {_clock(each.end)} "
            f"| {each.purpose}"
            for id, each in zip(ids, bookings, strict=True)
        ),
    )

    sharing = defaultdict(list)
    for id, each in zip(ids, bookings, strict=True):
        sharing[each.room, each.day, _KIND_OF[each.purpose]].append((id, each))
    for room in _ROOMS:
        clashes = [
            f"({first_id}, {second_id})"
            for number in range(days)
            for kind in _PURPOSES
            for (first_id, first), (second_id, second) in combinations(sharing[room, number, kind], 2)
            if max(first.start, second.start) < min(first.end, second.end)
        ]
        query = (
            f"Each booking is for one kind of meeting: {', '.join(_PURPOSES)}. List every pair of bookings "
            f"of the room {room} that are of the same kind and overlap in time. One that starts just as "
            "another ends does not overlap it. Answer with one pair a line, as (lower id, higher id)."
        )
        script = _SCRIPT.format(room=room, kinds=json.dumps(list(_PURPOSES)))
        yield case(_FILE, query, "set_f1", clashes, script) | {"harness_labels": _KIND_OF}


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
