"""The page's charts as numbers. Positions are percentages, and each mark knows what it stands for."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from rlm_cli.views.phrases import duration, one_line, problem_of, spending
from rlm_common.wording import plural
from rlm_core.trace import AttemptFailed, Call, CellRan
from rlm_core.trace.nodes import AgentNode
from rlm_core.trace.spending import Spending

Charge = Call | AttemptFailed

_LANE_PIXELS, _THINNEST_LANE_PIXELS, _TRACK_PIXELS = 16.0, 2.0, 230.0
_NARROWEST_PERCENT = 0.25
_MOST_TICKS = 8
# Beyond this many in a chart, neighbours are drawn as one.
_MOST_MARKS = 1000
_DEAREST = 8

ROLES = {
    "root": "Root turn",
    "child": "Child turn",
    "llm": "llm call",
    "batch": "Batch",
    "lost": "No usable reply",
}


def role(charge: Charge) -> str:
    if isinstance(charge, AttemptFailed):
        return "lost"
    return ("child" if charge.depth else "root") if charge.is_turn else charge.kind


def subject(charge: Charge) -> str:
    if isinstance(charge, AttemptFailed):
        return charge.error
    if not charge.is_turn:
        return charge.prompt
    turn = "last call" if charge.kind == "last" else f"turn {charge.turn}"
    return f"{turn} of: {charge.question}"


@dataclass(frozen=True)
class Mark:
    """What a bar stands for. `kind` gives its colour, and it links to `item` in the call tree."""

    start: float
    end: float
    kind: str
    item: object
    tip: str

    @classmethod
    def of_charges(cls, charges: Sequence[Charge]) -> "Mark":
        first = charges[0]
        start, end = first.start, max(charge.end for charge in charges)
        name = ROLES[role(first)] if len(charges) == 1 else plural(len(charges), "call")
        problem = problem_of(first) if isinstance(first, Call) else None
        facts = [name, duration(end - start), *spending(charges)]
        tip = f"{' · '.join(facts)}\n{one_line(problem or subject(first), 100)}"
        return cls(start, end, "bad" if problem else role(first), first, tip)

    @classmethod
    def of_script(cls, ran: CellRan) -> "Mark":
        tip = f"Script of turn {ran.turn} · {duration(ran.end - ran.start)}"
        return cls(ran.start, ran.end, "bad" if ran.cell.error else "script", ran, tip)

    @classmethod
    def of_child(cls, child: AgentNode) -> "Mark":
        tip = f"Child run · {duration(child.end - child.start)}\n{one_line(child.question, 100)}"
        return cls(child.start, child.end, "bad" if child.error else "span", child, tip)


@dataclass(frozen=True)
class Box:
    """A mark, placed."""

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
    """When each call, script and child ran."""

    def __init__(self, root: AgentNode) -> None:
        charges, children = root.charges(), list(root.descendants())
        self.seconds = max([root.end, 0.001, *(each.end for each in (*children, *charges))])
        # A failed call's time includes its wait for a place, and its pauses between retries.
        answered = [charge for charge in charges if not charge.error]
        self.waited = sum(call.end - call.start for call in answered)
        changes = sorted(change for call in answered for change in ((call.start, 1), (call.end, -1)))
        self.most_at_once = max([min(len(charges), 1), *accumulate(step for _, step in changes)])
        at_root = [each for each in charges if each.agent == root.name and each.kind in ("turn", "last")]
        below = [each for each in charges if each.agent != root.name or each.kind not in ("turn", "last")]
        marks = {
            "Root model": [Mark.of_charges([charge]) for charge in at_root],
            "Root scripts": [Mark.of_script(turn.ran) for turn in root.turns if turn.ran],
            "Child runs": [Mark.of_child(child) for child in children],
            "Calls below": [Mark.of_charges(joined) for joined in self._joined(below)],
        }
        self.tracks = [self._track(name, each) for name, each in marks.items() if each]
        self.kinds = {mark.kind for each in marks.values() for mark in each}

    def percent(self, seconds: float) -> float:
        return round(100 * seconds / self.seconds, 3)

    def ticks(self) -> list[tuple[float, str]]:
        power = 10 ** math.floor(math.log10(self.seconds / _MOST_TICKS))
        step = next(power * n for n in (1, 2, 5, 10) if self.seconds / (power * n) <= _MOST_TICKS)
        # The last label needs room to its right.
        times = [n * step for n in range(_MOST_TICKS) if n * step < 0.88 * self.seconds]
        return [(self.percent(time), f"{time:g} s") for time in times]

    def _joined(self, charges: list[Charge]) -> list[list[Charge]]:
        """Each call by itself or, if they are too many to see, with those that follow it in its lane."""
        if len(charges) <= _MOST_MARKS:
            return [[charge] for charge in charges]
        charges = sorted(charges, key=lambda charge: charge.start)
        joined: list[list[Charge]] = []
        open_in_lane: dict[int, list[Charge]] = {}
        for charge, lane in zip(charges, _lanes(charges), strict=True):
            last = open_in_lane[lane][-1] if lane in open_in_lane else None
            is_alike = last and (role(last), bool(last.error)) == (role(charge), bool(charge.error))
            if not (last and is_alike and self.percent(charge.start - last.end) < 2 * _NARROWEST_PERCENT):
                joined.append([])
                open_in_lane[lane] = joined[-1]
            open_in_lane[lane].append(charge)
        return joined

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


def _lanes(spans: Iterable[Mark | Charge]) -> list[int]:
    """For spans in order of their start, the lowest lane that is free for each."""
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    lanes = []
    for span in spans:
        while busy and busy[0][0] <= span.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        lanes.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (span.end, lanes[-1]))
    return lanes


class Costs:
    """Calls weighed in dollars or, unless every price is known, in tokens."""

    def __init__(self, charges: Iterable[Charge]) -> None:
        self.charges = sorted(charges, key=lambda charge: charge.start)
        self.priced = Spending.of(self.charges).cost is not None
        calls = (charge for charge in self.charges if isinstance(charge, Call))
        self.dearest = heapq.nlargest(_DEAREST, calls, key=lambda call: self._weight([call]))
        self._total = self._weight(self.charges)

    def share(self, charges: Sequence[Charge]) -> float:
        return 100 * self._weight(charges) / (self._total or 1)

    def columns(self) -> list[Box]:
        """A column for each call, or for each few calls if they are too many to see."""
        size = math.ceil(len(self.charges) / _MOST_MARKS)
        groups = [self.charges[start : start + size] for start in range(0, len(self.charges), size)]
        weights = list(map(self._weight, groups))
        most, width = max(weights) or 1, 100 / max(len(groups), 20)
        filled = 0.85 if len(groups) < 200 else 1  # Gaps of under a pixel would shimmer.
        heights = [max(1.0, 100 * weight / most) for weight in weights]
        return [
            Box(Mark.of_charges(group), index * width, 100 - height, width * filled, height)
            for index, (group, height) in enumerate(zip(groups, heights, strict=True))
        ]

    def groups(self) -> dict[tuple[str, str], list[Charge]]:
        """The calls of each role and model."""
        groups = defaultdict(list)
        for charge in self.charges:
            groups[role(charge), charge.model if isinstance(charge, Call) else ""].append(charge)
        return groups

    def _weight(self, charges: Sequence[Charge]) -> float:
        return sum((charge.cost or 0) if self.priced else charge.tokens.total for charge in charges)
