"""What the scout does at a built-in that has an effect. This is where calls are started early."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future

from rlm_core.lang.errors import ScriptFailure
from rlm_core.lang.overlap.calls import Invocation, reply_of
from rlm_core.lang.overlap.pace import Pace
from rlm_core.lang.overlap.regions import Regions, Stop
from rlm_core.lang.overlap.unknowns import REPLY, UNKNOWN, any_unknown, may_equal
from rlm_core.lang.runtime.declare import Effect, Trait
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.values import Value


class Finished(Stop):
    """The script is sure to end here."""


class Effects:
    """Numbers the calls of one pass as the real run will, and starts those that it is sure to make."""

    def __init__(self, pace: Pace, regions: Regions) -> None:
        self._pace = pace
        self._run = pace.run
        self._regions = regions
        self._certain: Counter[Invocation] = Counter()  # calls that the real run is sure to make
        self._possible: set[Invocation] = set()  # calls that it may make
        self._partly_known: list[tuple[str, Sequence[Value]]] = []  # calls whose arguments are not all known
        self._remembered: list[Value] = []

    @property
    def skipped_calls(self) -> bool:
        return bool(self._possible or self._partly_known)

    def perform(self, overloads: Overloads, given: Sequence[Value]) -> Value:
        if overloads.effect is Effect.BARRIER:
            is_end = Trait.ANSWERS in overloads.traits and not self._regions.uncertain
            raise Finished if is_end and not self._regions.innermost("try") else Stop
        if overloads.effect is Effect.CALL:
            return self._call(overloads, given)
        if overloads.effect is Effect.JOB:
            return self._unknown(UNKNOWN)
        if overloads.effect is Effect.WRITE:
            if Trait.REMEMBERS in overloads.traits:
                self._remembered.append(given[0])
            if Trait.SAFE not in overloads.traits:
                self._regions.note_risk()
            return UNKNOWN if overloads.gives else None
        if any_unknown(given) or self._regions.uncertain:
            return self._unknown(UNKNOWN)
        if Trait.RECALLS not in overloads.traits:
            return self._read(overloads, given)
        if any(may_equal(key, given[0]) for key in self._remembered):
            return UNKNOWN
        return self._run.perform(*self._run.prepare(overloads, given))

    def reply(self, overloads: Overloads, future: Future[Value]) -> Value:
        return reply_of(future) if future.done() else self._unknown_reply(overloads)

    def _unknown_reply(self, overloads: Overloads) -> Value:
        return self._unknown(REPLY if overloads.gives == {"string"} else UNKNOWN)

    def _unknown(self, value: Value) -> Value:
        self._regions.note_risk()
        return value

    def _read(self, overloads: Overloads, given: Sequence[Value]) -> Value:
        builtin, arguments = self._run.prepare(overloads, given)
        invocation, reads = Invocation.of(builtin, arguments), self._run.calls.reads
        if invocation not in reads:
            meter = self._run.meter
            actions = meter.deferred = []
            try:
                with self._pace.uninterrupted():
                    reads[invocation] = self._run.perform(builtin, arguments), actions
            except ScriptFailure as failure:
                reads[invocation] = failure.renewed(), actions
            finally:
                meter.deferred = None
        result, _ = reads[invocation]
        if isinstance(result, ScriptFailure):
            raise result.renewed()
        return result

    def _call(self, overloads: Overloads, given: Sequence[Value]) -> Value:
        if any_unknown(given):
            self._partly_known.append((overloads.name, given))
            return self._unknown_reply(overloads)
        builtin, arguments = self._run.prepare(overloads, given)
        invocation, calls = Invocation.of(builtin, arguments), self._run.calls
        if self._regions.uncertain:
            self._possible.add(invocation)
            return self._unknown_reply(overloads)
        occurrence = calls.made[invocation] + self._certain[invocation]
        self._certain[invocation] += 1
        future = calls.find(invocation, occurrence)
        if not future:
            future = self._pace.start(invocation, occurrence, self._run.bind(builtin, arguments))
        # If an equal call may have been skipped, the real run is still sure to make this occurrence, but
        # perhaps at that earlier place. The reply that belongs here is then another one.
        if (
            not future.done()
            or invocation in self._possible
            or self._may_equal_a_skipped_call(builtin.name, given)
        ):
            return self._unknown_reply(overloads)
        return reply_of(future)

    def _may_equal_a_skipped_call(self, name: str, given: Sequence[Value]) -> bool:
        return any(
            other == name and all(map(may_equal, outlines, given)) for other, outlines in self._partly_known
        )
