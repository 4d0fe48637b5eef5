"""One script's sub-calls, jobs and tool calls: asked for on its thread, made on the event loop."""

import asyncio
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from rlm_common.errors import InputError
from rlm_common.wording import plural
from rlm_core.calls.delegating import OutOfSubcalls, RunChild, UselessReply, ask, call_tool, recurse
from rlm_core.calls.orders import Origin
from rlm_core.calls.pending import Pending, Refused, Work
from rlm_core.calls.quota import Ticket
from rlm_core.calls.run_state import RunState, SubAnswer
from rlm_core.digest import digest
from rlm_core.errors import BudgetExceeded, MaxDepthExceeded
from rlm_core.lang import Fault, LimitFault
from rlm_core.results import Caveat, Citation
from rlm_core.workspace import Workspace
from rlm_providers import CallFailed, ProviderError

T = TypeVar("T")

_LONGEST_QUERY = 100_000
# A larger job is too much to waste, so it waits until the child that asks for it is used.
_MOST_EARLY_ITEMS = 50


class JobRefused(Fault):
    """A job was not begun, as it would not fit the budget. That is no sub-call."""


class ScriptCalls:
    """Makes one script's calls, and keeps what came of those that the script reached.

    The script may start a call early and then never reach it. Such a call leaves no mark but in `replies`.
    """

    def __init__(self, state: RunState, origin: Origin, workspace: Workspace, run_child: RunChild) -> None:
        self.state = state
        self.origin = origin
        self.masker = state.masker
        self.replies: Counter[str] = Counter()
        self.failures: list[str] = []
        self.refusals: list[str] = []  # of jobs
        self.tool_failures: list[str] = []
        self.citations: list[Citation] = []
        self.caveats: list[Caveat] = []
        # What ended the script and must end the run too.
        self.stop: Exception | None = None
        self.met_depth_limit = self.ran_out = False
        self._workspace = workspace
        self._run_child = run_child
        self._unfinished: set[Future[Any]] = set()
        self._unreached: set[Ticket] = set()
        self._chain, self._has_overlapped = 0, False
        self._closed = False
        self._lock = threading.RLock()

    @property
    def failed(self) -> int:
        return len(self.failures)

    def llm(self, prompt: str, occurrence: int) -> Future[str]:
        if not prompt.strip():
            return _failed(Fault("llm was given an empty prompt"))
        call = digest("llm", self.origin.lineage, prompt, occurrence)
        return self._shared(call, lambda key: ask(self.state, self.origin, key, prompt))

    def child(self, query: str, text: str, occurrence: int) -> Future[str]:
        state, origin = self.state, self.origin
        if not state.levels_below(origin.depth):
            return Refused(self._too_deep)
        if not query.strip() or len(query) > _LONGEST_QUERY:
            return _failed(Fault("rlm_call takes a short question first, and the text second"))
        workspace = self._workspace.child(text)

        def work(key: str) -> Coroutine[Any, Any, SubAnswer]:
            below = Origin(key, origin.depth + 1, 0, (*origin.lineage, occurrence))
            return recurse(state, origin, below, query, workspace, self._run_child)

        return self._shared(digest("child", origin.lineage, query, text, occurrence), work)

    def job(self, key: str, run: Callable[[], Coroutine[Any, Any, T]], items: int = 1) -> Future[T]:
        """Count any number of model calls as one sub-call. `key` is the same for the same job."""

        async def once_used() -> T:
            used, loop = asyncio.Event(), self.state.loop
            self.state.quota.once_used(self.origin.agent, lambda: loop.call_soon_threadsafe(used.set))
            await used.wait()
            return await run()

        return self._counted(digest("job", key), once_used if items > _MOST_EARLY_ITEMS else run)

    def tool(
        self, name: str, arguments: Sequence[Any], occurrence: int, run: Callable[[], Awaitable[Any]]
    ) -> Future[Any]:
        """Call one of the user's functions, unless this turn is being resumed. It is never started early."""

        async def work() -> Any:
            try:
                return await call_tool(self.state, self.origin, name, arguments, occurrence, run)
            except Fault as fault:
                self.tool_failures.append(str(fault))
                raise

        future: Pending = self._pending(
            work, lambda: self.state.quota.once_used(self.origin.agent, future.start)
        )
        return future

    def budget(self) -> dict[str, Any]:
        state, left = self.state, self.state.ledger.left
        return {
            "subcalls": state.subcalls_left,
            "tokens": max(0, left.tokens),
            "cost": max(0.0, round(left.cost, 4)) if state.sub_model.price else None,
            "seconds": max(0, int(state.deadline - state.loop.time())) if state.deadline else None,
            "turns": max(0, state.limits.max_iterations - self.origin.turn),
            "depth": state.levels_below(self.origin.depth),
        }

    def close(self) -> None:
        """Drop the calls that were started early and never reached, and allow no more."""
        with self._lock:
            self._closed = True
            for future in list(self._unfinished):
                future.cancel()
            self.state.quota.drop(self._unreached)
            self._unreached.clear()

    def _shared(self, call: str, work: Callable[[str], Coroutine[Any, Any, SubAnswer]]) -> Future[str]:
        """Make a sub-call, or join the one that this or another script has made."""
        state = self.state
        key = digest(call, state.useless_replies[call])

        async def make() -> SubAnswer:
            try:
                return await work(key)
            except UselessReply:
                state.useless_replies[call] += 1
                raise

        return self._counted(key, lambda: state.memo.get(key, make))

    def _counted(self, key: str, work: Work) -> Future[Any]:
        outcome: Future[Any] = Future()  # the work's own result or error, before it is put for the script

        def reach() -> None:
            with self._lock:
                if self._closed:
                    raise LimitFault("no more sub-calls can be made")
                if not self.state.quota.reach(ticket):
                    raise self._out_of_subcalls()
                self._unreached.discard(ticket)
            outcome.add_done_callback(lambda _: self._take_note(outcome, ticket))

        with self._lock:
            self._has_overlapped |= bool(self._unreached)
            self._chain += not self._has_overlapped
            future = self._pending(lambda: self._deliver(work, outcome), reach)
            ticket = Ticket(self.origin.agent, self.origin.depth, key, self._chain, future.start)
            if not self._closed:
                self._unreached.add(ticket)
                self.state.quota.offer(ticket)
        return future

    def _pending(self, work: Work, on_reach: Callable[[], None]) -> Pending:
        future = Pending(work, self.state.loop, on_reach)
        with self._lock:
            if self._closed:
                future.set_exception(LimitFault("no more sub-calls can be made"))
            self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    async def _deliver(self, work: Work, outcome: Future[Any]) -> Any:
        try:
            result = await work()
        except (Fault, LimitFault, BudgetExceeded, ProviderError, InputError) as error:
            outcome.set_exception(error)
            # Other scripts may get this failure too, and each marks its own line on it.
            raise (Fault if isinstance(error, Fault | CallFailed) else LimitFault)(str(error)) from None
        outcome.set_result(result)
        if not isinstance(result, SubAnswer):
            return result
        self.replies[result.text] += 1
        return result.text

    def _take_note(self, outcome: Future[Any], ticket: Ticket) -> None:
        match outcome.exception() or outcome.result():
            case SubAnswer() as answer:
                self.citations += answer.citations
                self.caveats += [caveat for caveat in answer.caveats if caveat not in self.caveats]
                self.failures += answer.failures
            case JobRefused() as refusal:
                self.refusals.append(str(refusal))
                self.state.quota.give_back(ticket)
            case OutOfSubcalls():
                self.ran_out = True
            case Fault() | LimitFault() | CallFailed() as failure:
                self.failures.append(str(failure))
                self.met_depth_limit |= isinstance(failure.__cause__, MaxDepthExceeded)
            case Exception() as error:
                self.stop = self.stop or error

    def _out_of_subcalls(self) -> LimitFault:
        self.ran_out = True
        return LimitFault(
            f"the run has used its {plural(self.state.limits.max_subcalls, 'sub-call')} (max-subcalls). "
            "Answer from what you have, and say what is missing; finished calls can be repeated for free"
        )

    def _too_deep(self) -> LimitFault:
        self.met_depth_limit = True
        return LimitFault(
            f"rlm_call is not allowed at the maximum depth of {self.state.limits.max_depth}; "
            "work on the text yourself, or use llm(prompt)"
        )


def _failed(fault: Exception) -> Future[str]:
    future: Future[str] = Future()
    future.set_exception(fault)
    return future
