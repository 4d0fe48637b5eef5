"""The limit on sub-calls, kept so that starting calls early cannot change which of them it refuses.

A sub-call counts once it is *used*: a script has reached it, and that script is the root's or a used
child's. Until then it is *early*. Early calls are started while there is room for them all to count,
and otherwise wait. A call that is used never waits, and only used calls can exhaust the limit.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rlm_core.trace.events import ROOT

# Children that are early start no calls while the run has this many early ones for each place in the gate.
_EARLY_PER_PLACE = 8


@dataclass(frozen=True, eq=False)
class Ticket:
    """One script's claim on the sub-call `key`, which for a child is also its name as an agent."""

    agent: str
    key: str
    start: Callable[[], None]


class Quota:
    """Counts a run's sub-calls, and decides when each may start. Any thread may use it."""

    def __init__(self, limit: int, concurrency: int) -> None:
        self.left = limit
        self._most_early = _EARLY_PER_PLACE * concurrency
        self._used = {ROOT}
        self._early: set[str] = set()
        self._reached: defaultdict[str, set[str]] = defaultdict(set)  # by each agent that is still early
        self._waiting: defaultdict[str, dict[Ticket, None]] = defaultdict(dict)  # by agent, in order
        self._once_used: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)
        self._lock = threading.RLock()

    def offer(self, ticket: Ticket) -> None:
        """Start a call that a script may reach, now or as soon as there is room."""
        with self._lock:
            if not self._start_if_room(ticket):
                self._waiting[ticket.agent][ticket] = None

    def reach(self, ticket: Ticket) -> bool:
        """The script has come to this call. False if the limit refuses it, or the calls of its child."""
        with self._lock:
            if ticket.agent not in self._used:
                self._reached[ticket.agent].add(ticket.key)
                return True
            newly_used = self._with_descendants([ticket.key])
            if len(newly_used) > self.left:
                self.left = 0
                return False
            self.left -= len(newly_used)
            self._used |= newly_used
            self._early -= newly_used
            for key in newly_used:
                for start in self._once_used.pop(key, ()):
                    start()
            self._start_waiting()
            return True

    def once_used(self, agent: str, start: Callable[[], None]) -> None:
        """Start what must never be done in vain, as soon as its agent is not early."""
        with self._lock:
            if agent in self._used:
                start()
            else:
                self._once_used[agent].append(start)

    def drop(self, tickets: Iterable[Ticket]) -> None:
        """Their script has ended, so these calls will not be used."""
        with self._lock:
            for ticket in tickets:
                self._waiting.get(ticket.agent, {}).pop(ticket, None)
                self._early -= self._with_descendants([ticket.key])
            self._start_waiting()

    def give_back(self, ticket: Ticket) -> None:
        """This call was reached, but did nothing."""
        with self._lock:
            self._reached.get(ticket.agent, set()).discard(ticket.key)
            self._early.discard(ticket.key)
            if ticket.key in self._used:
                self._used.remove(ticket.key)
                self.left += 1

    def _with_descendants(self, keys: Iterable[str]) -> set[str]:
        """Those of these calls that are not used yet, with all that the children among them have reached."""
        found: set[str] = set()
        for key in keys:
            if key not in self._used:
                found |= {key, *self._with_descendants(self._reached.get(key, ()))}
        return found

    def _start_if_room(self, ticket: Ticket) -> bool:
        if ticket.key not in self._used and ticket.key not in self._early:
            room = self.left if ticket.agent in self._used else min(self.left, self._most_early)
            if len(self._early) >= room:
                return False
            self._early.add(ticket.key)
        ticket.start()
        return True

    def _start_waiting(self) -> None:
        for agent, tickets in list(self._waiting.items()):
            started = []
            for ticket in tickets:
                if self._start_if_room(ticket):
                    started.append(ticket)
                elif agent not in self._used:
                    break
            for ticket in started:
                del tickets[ticket]
            if not tickets:
                del self._waiting[agent]
