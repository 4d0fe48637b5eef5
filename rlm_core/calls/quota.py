"""The limit on sub-calls, kept so that starting calls early cannot change which of them it refuses.

A sub-call counts once it is *used*: a script has reached it, and that script is the root's or a used
child's. Until then it is *early*. A used call never waits, and only used calls can exhaust the limit.
Early calls start only while the limit has room for them all.

An early child may never be used, so its own calls are rationed: the nth such child in the order of the
scripts may start 1/n of twice the concurrency. Those that are needed soonest can then finish, and the
total stays a small multiple of the concurrency. An equal share for each would leave them all half done.
Where a used child has needed a chain of dependent calls, its siblings surely do too. So as many early
children as the concurrency may each start as many calls as the longest such chain, up to a bound.
"""

import itertools
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rlm_core.trace.events import ROOT

_LONGEST_EARLY_CHAIN = 16


@dataclass(frozen=True, eq=False)
class Ticket:
    """One script's claim on the sub-call `key`, which for a child is also its name as an agent.

    `chain` is how many calls the script has made one after another, before any overlapped.
    """

    agent: str
    depth: int
    key: str
    chain: int
    start: Callable[[], None]


class Quota:
    """Counts a run's sub-calls, and decides when each may start. Any thread may use it."""

    def __init__(self, limit: int, concurrency: int) -> None:
        self.left = limit
        self._concurrency = concurrency
        self._longest_chain = 0
        self._used = {ROOT}
        self._early: dict[str, tuple[int, ...]] = {}  # each with a sort key: the sooner needed, the lower
        self._serial = itertools.count()
        # For each early child: how many calls it has started, which it has reached, and what must wait.
        self._started: Counter[str] = Counter()
        self._reached: defaultdict[str, set[str]] = defaultdict(set)
        self._once_used: defaultdict[str, list[Callable[[], object]]] = defaultdict(list)
        self._waiting: defaultdict[str, dict[Ticket, None]] = defaultdict(dict)  # by agent, in order
        self._lock = threading.RLock()

    def offer(self, ticket: Ticket) -> None:
        """Start a call that a script may reach, now or as soon as there is room."""
        with self._lock:
            if not self._start_if_room(ticket):
                self._waiting[ticket.agent][ticket] = None
            if ticket.depth and ticket.agent in self._used and ticket.chain > self._longest_chain:
                self._longest_chain = ticket.chain
                self._make_room(())

    def reach(self, ticket: Ticket) -> bool:
        """The script has come to this call. False if the limit refuses it, or the calls of its child."""
        with self._lock:
            if ticket.agent not in self._used:
                self._reached[ticket.agent].add(ticket.key)
                return True
            newly_used = self._with_descendants(ticket.key)
            if len(newly_used) > self.left:
                self.left = 0
                return False
            self.left -= len(newly_used)
            self._used |= newly_used
            for key in newly_used:
                for start in self._once_used.pop(key, ()):
                    start()
            self._make_room(newly_used)
            return True

    def once_used(self, agent: str, start: Callable[[], object]) -> None:
        """Start what must never be done in vain, as soon as its agent is not early."""
        with self._lock:
            if agent in self._used:
                start()
            else:
                self._once_used[agent].append(start)

    def drop(self, tickets: Iterable[Ticket]) -> None:
        """Their script has ended, so these calls will not be used."""
        with self._lock:
            dropped: set[str] = set()
            for ticket in tickets:
                self._waiting.get(ticket.agent, {}).pop(ticket, None)
                dropped |= self._with_descendants(ticket.key)
            self._make_room(dropped)

    def give_back(self, ticket: Ticket) -> None:
        """This call was reached, but did nothing."""
        with self._lock:
            self._reached.get(ticket.agent, set()).discard(ticket.key)
            if ticket.key in self._used:
                self._used.remove(ticket.key)
                self.left += 1
            self._make_room([ticket.key])

    def _with_descendants(self, key: str) -> set[str]:
        """This call and, for a child, all that it has reached, less those that are used already."""
        if key in self._used:
            return set()
        return {key}.union(*map(self._with_descendants, self._reached.get(key, ())))

    def _start_if_room(self, ticket: Ticket) -> bool:
        agent, key = ticket.agent, ticket.key
        if key not in self._used and key not in self._early:
            if len(self._early) >= self.left or not (agent in self._used or self._has_ration(agent)):
                return False
            if agent in self._used:
                # The scripts above this one wait for it, so the deepest used agent's calls come first.
                self._early[key] = (-ticket.depth, next(self._serial))
            else:
                self._early[key] = (*self._early[agent], next(self._serial))
                self._started[agent] += 1
        ticket.start()
        return True

    def _has_ration(self, child: str) -> bool:
        if not (order := self._early.get(child)):
            return False  # It has been dropped.
        rank = 1 + sum(self._early[other] < order for other in self._started)
        chain = min(self._longest_chain, _LONGEST_EARLY_CHAIN) if rank <= self._concurrency else 0
        return self._started[child] < max(2 * self._concurrency // rank, chain)

    def _make_room(self, no_longer_early: Iterable[str]) -> None:
        for key in no_longer_early:
            self._early.pop(key, None)
            del self._started[key]
        for agent, tickets in list(self._waiting.items()):
            for ticket in list(tickets):
                if self._start_if_room(ticket):
                    del tickets[ticket]
                elif agent not in self._used:
                    break
            if not tickets:
                del self._waiting[agent]
