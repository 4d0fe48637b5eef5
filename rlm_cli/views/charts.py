"""The page's charts as numbers: positions are percentages, and each mark links to its place in the tree."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from rlm_cli.views.phrases import cost_of, duration, one_line, problem_of, spending
from rlm_core.trace import Call, CellRan
from rlm_core.trace.outline import AgentNode

_LANE_PIXELS, _THINNEST_LANE_PIXELS, _TRACK_PIXELS = 16.0, 2.0, 230.0
_NARROWEST_PERCENT = 0.25
_MOST_TICKS = 8

ROLES = {"root": "Root turn", "child": "Child turn", "llm": "llm call"}


def anchor(item: Call | CellRan | AgentNode) -> str:
    """An id for the page that holds nothing from the trace, and is the same for the life of the item."""
    return f"at{id(item):x}"


def role(call: Call) -> str:
    return "llm" if call.kind == "llm" else "child" if call.depth else "root"


def subject(call: Call) -> str:
    if call.kind == "llm":
        return call.prompt
    turn = "last call" if call.kind == "last" else f"turn {call.turn}"
    return f"{turn} of: {call.question}"


@dataclass(frozen=True)
class Mark:
    start: float
    end: float
    kind: str
    anchor: str
    tip: str

    @classmethod
    def of_call(cls, call: Call) -> "Mark":
        facts = [ROLES[role(call)], duration(call.end - call.start), *spending([call])]
        tip = f"{' · '.join(facts)}\n{one_line(problem_of(call) or subject(call), 100)}"
        return cls(call.start, call.end, "bad" if problem_of(call) else role(call), anchor(call), tip)

    @classmethod
    def of_script(cls, ran: CellRan) -> "Mark":
        tip = f"Script of turn {ran.turn} · {duration(ran.end - ran.start)}"
        return cls(ran.start, ran.end, "bad" if ran.cell.error else "script", anchor(ran), tip)

    @classmethod
    def of_child(cls, child: AgentNode) -> "Mark":
        tip = f"Child run · {duration(child.end - child.start)}\n{one_line(child.question, 100)}"
        return cls(child.start, child.end, "bad" if child.error else "span", anchor(child), tip)


@dataclass(frozen=True)
class Box:
    mark: Mark
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Track:
    """A band of the timeline, `height` pixels high, in which marks that overlap lie in different lanes."""

    name: str
    height: float
    boxes: list[Box]


class Timeline:
    def __init__(self, root: AgentNode) -> None:
        calls, children = root.all_calls(), list(root.descendants())
        self.seconds = max([root.end, 0.001, *(child.end for child in children)])
        # A failed call's time includes its wait for a place, and its pauses between retries.
        answered = [call for call in calls if not call.error]
        self.waited = sum(call.end - call.start for call in answered)
        changes = sorted(change for call in answered for change in ((call.start, 1), (call.end, -1)))
        self.most_at_once = max([min(len(calls), 1), *accumulate(step for _, step in changes)])
        marks = {
            "Root model": [Mark.of_call(call) for call in calls if role(call) == "root"],
            "Root scripts": [Mark.of_script(turn.ran) for turn in root.turns if turn.ran],
            "Child runs": [Mark.of_child(child) for child in children],
            "Calls below": [Mark.of_call(call) for call in calls if role(call) != "root"],
        }
        self.tracks = [self._track(name, each) for name, each in marks.items() if each]

    def percent(self, seconds: float) -> float:
        return round(100 * seconds / self.seconds, 3)

    def ticks(self) -> list[tuple[float, str]]:
        power = 10 ** math.floor(math.log10(self.seconds / _MOST_TICKS))
        step = next(power * n for n in (1, 2, 5, 10) if self.seconds / (power * n) <= _MOST_TICKS)
        # The last label needs room to its right.
        times = [n * step for n in range(_MOST_TICKS) if n * step < 0.93 * self.seconds]
        return [(self.percent(time), f"{time:g} s") for time in times]

    def _track(self, name: str, marks: list[Mark]) -> Track:
        marks.sort(key=lambda mark: mark.start)
        lanes = _lanes(marks)
        count = max(lanes) + 1
        pitch = max(_THINNEST_LANE_PIXELS, min(_LANE_PIXELS, _TRACK_PIXELS // count))
        boxes = []
        for mark, lane in zip(marks, lanes, strict=True):
            width = max(_NARROWEST_PERCENT, self.percent(mark.end - mark.start))
            boxes.append(Box(mark, min(self.percent(mark.start), 100 - width), lane * pitch, width, pitch))
        return Track(name, count * pitch, boxes)


def _lanes(marks: Iterable[Mark]) -> list[int]:
    """For marks in order of their start, the lowest lane that is free for each."""
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    lanes = []
    for mark in marks:
        while busy and busy[0][0] <= mark.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        lanes.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (mark.end, lanes[-1]))
    return lanes


class Costs:
    """Calls weighed in dollars or, unless every call that used tokens has a price, in tokens."""

    def __init__(self, calls: Iterable[Call]) -> None:
        self.calls = sorted(calls, key=lambda call: call.start)
        self.priced = cost_of(self.calls) is not None and all(
            call.cost is not None for call in self.calls if call.tokens.total
        )
        self.dearest = sorted(self.calls, key=lambda call: -self.weight([call]))
        self._total = self.weight(self.calls)

    def weight(self, calls: Sequence[Call]) -> float:
        return sum((call.cost or 0) if self.priced else call.tokens.total for call in calls)

    def share(self, calls: Sequence[Call]) -> float:
        return 100 * self.weight(calls) / (self._total or 1)

    def columns(self) -> list[Box]:
        most, width = self.weight(self.dearest[:1]) or 1, 100 / max(len(self.calls), 20)
        heights = [max(1.0, 100 * self.weight([call]) / most) for call in self.calls]
        return [
            Box(Mark.of_call(call), index * width, 100 - height, width * 0.85, height)
            for index, (call, height) in enumerate(zip(self.calls, heights, strict=True))
        ]

    def groups(self) -> dict[tuple[str, str], list[Call]]:
        """The calls of each role and model."""
        groups = defaultdict(list)
        for call in self.calls:
            groups[role(call), call.model].append(call)
        return groups
