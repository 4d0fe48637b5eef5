"""Gets a valid reply for every item: from the run's trace, from the cache, or from the model."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from rlm_common.wording import plural
from rlm_core.calls.caller import Order, Origin
from rlm_core.calls.run_state import RunState
from rlm_core.digest import digest
from rlm_core.errors import BudgetExceeded
from rlm_core.judge.batches import MOST_TOKENS, Batch, Batcher, Sizes
from rlm_core.judge.cache import Cache
from rlm_core.judge.cost import Estimate, admit, needed_limits, note_needed
from rlm_core.judge.items import Items
from rlm_core.judge.lines import Invalid
from rlm_core.lang import Fault, Value
from rlm_core.threads import in_thread
from rlm_core.trace import JobEnded, JobStarted, Judged
from rlm_providers import (
    CallFailed,
    PromptTooLong,
    Reply,
    estimate_tokens,
    identity_of,
    most_tokens,
    window_of,
)

# For an item alone: short ones are cheap to ask again, and among many some are unlucky.
_MOST_ATTEMPTS, _MOST_ATTEMPTS_IF_LONG, _LONG_CHARS = 8, 4, 4000
_STRICT_ATTEMPTS = 2
# A job goes on past a bad item, so that one error names them all; this many mean a bad model or task.
_MOST_FAILURES = 10
_SAVE_SECONDS = 2


class Job:
    def __init__(self, function: str, items: Items, state: RunState, origin: Origin) -> None:
        self._function = function
        self._items = items
        self._state = state
        self._origin = origin
        self.name = digest(function, origin.agent, "".join(items.keys), items.form.key)
        self._judged = state.trace.judged
        self._cache: Cache | None = None
        self._unsaved: dict[str, Any] = {}
        self._failures: dict[str, str] = {}
        self._attempts: Counter[str] = Counter()  # of each item alone
        self._sizes = Sizes()

    @asynccontextmanager
    async def admitted(self, advice: str) -> AsyncIterator[None]:
        """Check that every item fits the model and the whole job fits the limits, before the first call."""
        state, items = self._state, self._items
        window = await in_thread(lambda: window_of(state.sub_model.provider))
        self._batcher = Batcher(items.form, items.lines, state.limits, window)
        await self._recall()
        new = self._unjudged(items.keys)
        self._check_lengths(new)
        estimate = await in_thread(lambda: self._estimate(new))
        what = f"{self._function} of {plural(len(new), 'item')}"
        await admit(state, estimate, what, advice, may_ask=not self._origin.depth)
        state.emit(
            JobStarted(
                job=self.name,
                agent=self._origin.agent,
                turn=self._origin.turn,
                function=self._function,
                items=len(items.keys),
                new_items=len(new),
                tokens=estimate.likely.tokens,
                cost=estimate.likely.cost if state.sub_model.price else None,
                start=state.clock(),
            )
        )
        saving, error = asyncio.create_task(self._keep_saving()), None
        try:
            yield
        except BaseException as cause:
            error = str(cause) or "it was stopped"
            if isinstance(cause, BudgetExceeded):
                note_needed(state, needed_limits(state, self._estimate(self._unjudged(items.keys))))
            raise
        finally:
            saving.cancel()
            state.emit(JobEnded(job=self.name, error=error, end=state.clock()))
            await self._save()

    async def values(self, count: int | None = None) -> list[Value]:
        """The value of each item, or of the first `count`."""
        keys = self._items.keys[:count]
        queue = await in_thread(lambda: deque(b for b, _ in self._batcher.batches(self._unjudged(keys))))
        # Where the window is unknown or the estimate low, only the server can say that an item is too long.
        longest = max(queue, key=lambda batch: len(self._items.lines[batch.keys[0]]), default=None)
        if longest and estimate_tokens(self._items.lines[longest.keys[0]]) > MOST_TOKENS:
            queue.remove(longest)
            queue.extendleft(await self._ask(longest))
        await self._work_through(queue)
        if self._failures:
            raise Fault(self._failure(len(self._unjudged(keys))))
        return [self._judged[key] for key in keys]

    def _unjudged(self, keys: list[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if key not in self._judged]

    def _estimate(self, keys: list[str]) -> Estimate:
        return Estimate.of([tokens for _, tokens in self._batcher.batches(keys)], self._state)

    def _check_lengths(self, keys: list[str]) -> None:
        lines, most = self._items.lines, self._batcher.longest_item
        if most <= 0:
            raise Fault(f"{self._function}: the instruction is too long for the model; shorten it")
        # No character takes over a token, by this estimate, so most items need no count.
        too_long = [key for key in keys if len(lines[key]) > most and estimate_tokens(lines[key]) > most]
        if too_long:
            more = f" So are {len(too_long) - 1:,} more." if too_long[1:] else ""
            sizes = f"about {estimate_tokens(lines[too_long[0]]):,} tokens, where {most:,} fit"
            raise Fault(self._too_long(too_long[0], sizes) + f".{more} Nothing was sent")

    def _too_long(self, key: str, detail: str) -> str:
        return (
            f"{self._function}: {self._items.describe(key)} is too long for the model ({detail}). "
            "Cut it into pieces, or give it to rlm_call"
        )

    async def _work_through(self, queue: deque[Batch]) -> None:
        # Twice the cap, so that no place stands idle while a call waits to be retried.
        width = 2 * self._state.concurrency if self._state.concurrency > 1 else 1
        running: set[asyncio.Task[list[Batch]]] = set()
        stop: BaseException | None = None
        try:
            while True:
                while queue and len(running) < width and not stop and len(self._failures) < _MOST_FAILURES:
                    running.add(asyncio.create_task(self._ask(queue.popleft())))
                if not running:
                    break
                done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    # After an error, the calls in flight are still waited for: they are paid for.
                    if error := task.exception():
                        stop = stop or error
                    else:
                        queue.extendleft(reversed(task.result()))
        finally:
            for task in running:
                task.cancel()
        if stop:
            raise stop

    async def _ask(self, batch: Batch) -> list[Batch]:
        """Record the items that get a valid reply, and give the batches in which to ask for the rest."""
        state, alone = self._state, len(batch.keys) == 1
        if not alone and self._sizes.skips(batch):
            return batch.halved(batch.keys)
        key = digest("batch", self._origin.agent, "".join(batch.keys), batch.attempt)
        request = self._batcher.request(batch, key)
        # A bad reply from the journal is not an attempt, so a later script or a resumed run asks afresh.
        self._attempts[batch.keys[0]] += alone and not state.caller.is_sent(key)
        try:
            order = Order(request, "batch", self._origin, state.sub_model, most_tokens(request.messages))
            values, problem = self._read(batch, await state.caller.call(order))
        except CallFailed as error:
            if alone and isinstance(error, PromptTooLong):
                raise Fault(self._too_long(batch.keys[0], str(error))) from error
            values, problem = {}, str(error)
        if not alone:
            self._sizes.note(batch, worked=bool(values))
        if values:
            self._unsaved |= values if self._cache else {}
            state.emit(Judged(job=self.name, values=values))
        rest = [key for key in batch.keys if key not in values]
        if not alone or not rest:
            return batch.halved(rest)
        is_long = len(self._items.lines[rest[0]]) > _LONG_CHARS
        if self._attempts[rest[0]] < (_MOST_ATTEMPTS_IF_LONG if is_long else _MOST_ATTEMPTS):
            return [batch.again(problem)]
        self._failures[rest[0]] = problem
        return []

    def _read(self, batch: Batch, reply: Reply) -> tuple[dict[str, Value], str]:
        """The valid values in a reply, by key, and what is wrong with the rest."""
        form, values, problem = self._items.form, {}, "it answers an item twice"
        try:
            said = form.read(reply, len(batch.keys), loosely=batch.attempt > _STRICT_ATTEMPTS)
        except Invalid as invalid:
            return {}, str(invalid)
        for index, part in said.items():
            try:
                values[batch.keys[index]] = form.check(part, self._items.lines[batch.keys[index]])
            except Invalid as invalid:
                problem = str(invalid)
        return values, problem

    def _failure(self, unjudged: int) -> str:
        named = [key for key in self._items.lines if key in self._failures][:_MOST_FAILURES]
        listed = "".join(f"\n  {self._items.describe(key)}: {self._failures[key]}" for key in named)
        kept = len(self._items.lines) - len(self._unjudged(self._items.keys))
        return (
            f"{self._function} got no valid reply for {plural(len(self._failures), 'item')}, and left "
            f"{unjudged:,} unjudged. The {kept:,} that finished are kept, and cost nothing with the same "
            f"instruction; leave these out or change them:{listed}"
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

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            await self._save()

    async def _save(self) -> None:
        values, self._unsaved = self._unsaved, {}
        if values and (cache := self._cache):
            await in_thread(lambda: cache.add(values))
