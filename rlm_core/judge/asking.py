"""Asks the model about batches until each item has a valid reply, or has had all its attempts."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress

from rlm_core.calls.orders import Order, Origin
from rlm_core.calls.run_state import RunState
from rlm_core.digest import digest
from rlm_core.judge.batches import MOST_TOKENS, Batch, Batcher, Sizes
from rlm_core.judge.items import Items
from rlm_core.judge.lines import Invalid
from rlm_core.lang import Value
from rlm_providers import CallFailed, PromptTooLong, Reply, estimate_tokens, most_tokens

# For an item alone: short ones are cheap to ask again, and among many some are unlucky.
_MOST_ATTEMPTS, _MOST_ATTEMPTS_IF_LONG, _LONG_CHARS = 8, 4, 4000
_STRICT_ATTEMPTS = 2
# A job goes on past a bad item, so that one error names them all; this many mean a bad model or task.
MOST_FAILURES = 10


class Asker:
    """`record` is given the valid values of each reply, by key. `failures` says why an item has none."""

    def __init__(
        self,
        items: Items,
        batcher: Batcher,
        state: RunState,
        origin: Origin,
        record: Callable[[dict[str, Value]], None],
    ) -> None:
        self.failures: dict[str, str] = {}
        self._items = items
        self._batcher = batcher
        self._state = state
        self._origin = origin
        self._record = record
        self._attempts: Counter[str] = Counter()  # of each item alone
        self._sizes = Sizes()

    async def work_through(self, batches: list[Batch]) -> None:
        queue, lines = deque(batches), self._items.lines
        # Only the server knows for sure that an item is too long, so it is asked before the rest is paid for.
        longest = max(queue, key=lambda batch: len(lines[batch.keys[0]]), default=None)
        if longest and estimate_tokens(lines[longest.keys[0]]) > MOST_TOKENS:
            queue.remove(longest)
            queue.extendleft(await self._ask(longest))
        # Twice the cap, so that no place stands idle while a call waits to be retried.
        await self._drain(queue, 2 * self._state.concurrency if self._state.concurrency > 1 else 1)

    async def _drain(self, queue: deque[Batch], width: int) -> None:
        running: set[asyncio.Task[list[Batch]]] = set()
        stop: BaseException | None = None
        try:
            while True:
                while queue and len(running) < width and not stop and len(self.failures) < MOST_FAILURES:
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
        if len(batch.keys) == 1:
            return await self._ask_alone(batch)
        if self._sizes.skips(batch):
            return batch.halved(batch.keys)
        try:
            values = self._valid(batch, await self._call(batch))
        except (CallFailed, Invalid):
            values = {}
        self._sizes.note(batch, worked=bool(values))
        if values:
            self._record(values)
        return batch.halved([key for key in batch.keys if key not in values])

    async def _ask_alone(self, batch: Batch) -> list[Batch]:
        (key,), form = batch.keys, self._items.form
        line = self._items.lines[key]
        # A bad reply from the journal is not an attempt, so a later script or a resumed run asks afresh.
        self._attempts[key] += not self._state.caller.is_sent(self._call_key(batch))
        try:
            said = form.read_one(await self._call(batch), loosely=batch.attempt > _STRICT_ATTEMPTS)
            self._record({key: form.check(said, line)})
        except PromptTooLong as error:
            raise self._items.too_long(key, str(error)) from error
        except (CallFailed, Invalid) as problem:
            if self._attempts[key] < (_MOST_ATTEMPTS_IF_LONG if len(line) > _LONG_CHARS else _MOST_ATTEMPTS):
                return [batch.again(str(problem) if isinstance(problem, Invalid) else "it did not arrive")]
            self.failures[key] = str(problem)
        return []

    def _valid(self, batch: Batch, reply: Reply) -> dict[str, Value]:
        form, values = self._items.form, {}
        for index, said in form.read(reply, len(batch.keys)).items():
            with suppress(Invalid):
                values[batch.keys[index]] = form.check(said, self._items.lines[batch.keys[index]])
        # A model that has skipped an item runs out one early, and may fill the last place with anything.
        return values if batch.keys[-1] in values else {}

    def _call_key(self, batch: Batch) -> str:
        return digest("batch", self._origin.agent, "".join(batch.keys), batch.attempt)

    async def _call(self, batch: Batch) -> Reply:
        request = self._batcher.request(batch, self._call_key(batch))
        order = Order(request, "batch", self._origin, self._state.sub_model, most_tokens(request.messages))
        return await self._state.caller.call(order)
