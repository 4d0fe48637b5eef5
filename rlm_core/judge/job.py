"""Gets a value for every item: from the run's trace, from the cache, or from the model."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from rlm_common.wording import plural
from rlm_core.calls.orders import Origin
from rlm_core.calls.run_state import RunState
from rlm_core.digest import digest
from rlm_core.errors import BudgetExceeded
from rlm_core.judge.asking import MOST_FAILURES, Asker
from rlm_core.judge.batches import Batcher
from rlm_core.judge.cache import Cache
from rlm_core.judge.cost import Estimate, admit, needed_limits, note_needed
from rlm_core.judge.items import Items
from rlm_core.lang import Fault, Value
from rlm_core.threads import in_thread
from rlm_core.trace import JobEnded, JobStarted, Judged
from rlm_providers import estimate_tokens, identity_of, window_of

_SAVE_SECONDS = 2


class Job:
    """One call of `function` by a script. Ask for its `values` while it is `admitted`."""

    def __init__(self, function: str, items: Items, state: RunState, origin: Origin) -> None:
        self.name = digest(function, origin.agent, "".join(items.keys), items.form.key)
        self.size = len(items.keys)
        self._function = function
        self._items = items
        self._state = state
        self._origin = origin
        self._judged = state.trace.judged
        self._cache: Cache | None = None
        self._unsaved: dict[str, Value] = {}

    @asynccontextmanager
    async def admitted(self, advice: str) -> AsyncIterator[None]:
        """Check that every item fits the model and the whole job fits the limits, before the first call."""
        state, items = self._state, self._items
        window = await in_thread(lambda: window_of(state.sub_model.provider))
        self._batcher = Batcher(items.form, items.lines, state.limits, window)
        self._asker = Asker(items, self._batcher, state, self._origin, self._record)
        await self._recall()
        new = self._unjudged(items.keys)
        self._check_lengths(new)
        estimate = await in_thread(lambda: self._estimate(new))
        what = f"{self._function} of {plural(len(new), 'item')}"
        await admit(state, estimate, what, advice, may_ask=not self._origin.depth)
        state.emit(self._started(len(new), estimate))
        ended, error = asyncio.Event(), None
        saving = asyncio.create_task(self._keep_saving(ended))
        try:
            yield
        except BaseException as cause:
            error = str(cause) or "it was stopped"
            if isinstance(cause, BudgetExceeded):
                note_needed(state, needed_limits(state, self._estimate(self._unjudged(items.keys))))
            raise
        finally:
            state.emit(JobEnded(job=self.name, error=error, end=state.clock()))
            ended.set()
            await saving

    async def values(self, count: int | None = None) -> list[Value]:
        """The value of each item, or of the first `count`."""
        keys = self._items.keys[:count]
        batches = await in_thread(lambda: [batch for batch, _ in self._batcher.batches(self._unjudged(keys))])
        await self._asker.work_through(batches)
        if self._asker.failures:
            raise Fault(self._failure(self._asker.failures))
        return [self._judged[key] for key in keys]

    def _unjudged(self, keys: list[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if key not in self._judged]

    def _estimate(self, keys: list[str]) -> Estimate:
        return Estimate.of([tokens for _, tokens in self._batcher.batches(keys)], self._state)

    def _check_lengths(self, keys: list[str]) -> None:
        lines, most = self._items.lines, self._batcher.longest_item
        if most <= 0:
            raise Fault(f"{self._function}: the instruction is too long for the model; shorten it")
        # By this estimate no character takes over a token, so most items need no count.
        too_long = [key for key in keys if len(lines[key]) > most and estimate_tokens(lines[key]) > most]
        if too_long:
            sizes = f"about {estimate_tokens(lines[too_long[0]]):,} tokens, where {most:,} fit"
            more = f", and so are {len(too_long) - 1:,} more" if too_long[1:] else ""
            raise self._items.too_long(too_long[0], f"{sizes}{more}; nothing was sent")

    def _started(self, new_items: int, estimate: Estimate) -> JobStarted:
        return JobStarted(
            job=self.name,
            agent=self._origin.agent,
            turn=self._origin.turn,
            function=self._function,
            items=self.size,
            new_items=new_items,
            tokens=estimate.likely.tokens,
            cost=estimate.likely.cost if self._state.sub_model.price else None,
            start=self._state.clock(),
        )

    def _failure(self, failures: dict[str, str]) -> str:
        items = self._items
        named = [key for key in items.lines if key in failures][:MOST_FAILURES]
        kept = len(items.lines) - len(self._unjudged(items.keys))
        return (
            f"{self._function} got no valid reply for {plural(len(failures), 'item')}"
            + (", and gave up" if len(failures) >= MOST_FAILURES else "")
            + "".join(f"\n  {items.describe(key)}: {failures[key]}" for key in named)
            + (f"\nAsking again in the same words is free for the {kept:,} that finished" if kept else "")
        )

    async def _recall(self) -> None:
        state, provider = self._state, self._state.sub_model.provider
        new = self._unjudged(self._items.keys)
        recorded = getattr(provider, "judged", {})  # A replay's batches need not be the recording's.
        found = {key: recorded[key] for key in new if key in recorded}
        if state.options.cache:
            identity = await in_thread(lambda: identity_of(provider))
            self._cache = cache = Cache(digest(identity, state.limits.batch_size, state.masker is None))
            found |= await in_thread(lambda: cache.find(new))
        if found:
            state.emit(Judged(job=self.name, values=found, cached=True))

    def _record(self, values: dict[str, Value]) -> None:
        if self._cache:
            self._unsaved |= values
        self._state.emit(Judged(job=self.name, values=values))

    async def _keep_saving(self, ended: asyncio.Event) -> None:
        while self._cache and (self._unsaved or not ended.is_set()):
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), _SAVE_SECONDS)
            values, self._unsaved = self._unsaved, {}
            if values:
                await in_thread(partial(self._cache.add, values))
