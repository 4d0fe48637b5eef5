"""One script's `llm` and `rlm_call` calls: asked for on its thread, made on the event loop."""

import asyncio
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from rlm_common.wording import byte_size, clip, plural
from rlm_core.calls.caller import Order, Origin
from rlm_core.calls.run_state import RunState, SubAnswer
from rlm_core.digest import digest
from rlm_core.errors import BudgetExceeded, MaxDepthExceeded, MaxIterationsExceeded, ScriptError
from rlm_core.lang import Fault, LimitFault
from rlm_core.results import Citation
from rlm_core.trace import ChildEnded, ChildStarted
from rlm_core.workspace import Workspace
from rlm_providers import CallFailed, Message, PromptTooLong, ProviderError, Request, RlmError, most_tokens
from rlm_store import InputError

# Runs a child: (where it stands, its question, its workspace) to its answer.
RunChild = Callable[[Origin, str, Workspace], Awaitable[SubAnswer]]

_LONGEST_QUERY = 100_000


class ScriptCalls:
    def __init__(self, state: RunState, origin: Origin, workspace: Workspace, run_child: RunChild) -> None:
        self.masker = state.masker
        self.failed = 0
        self.replies: Counter[str] = Counter()
        self.citations: list[Citation] = []
        # What ended the script and must end the run too.
        self.stop: Exception | None = None
        self.met_depth_limit = self.ran_out = False
        self._state = state
        self._origin = origin
        self._workspace = workspace
        self._run_child = run_child
        self._pending: set[Future[str]] = set()
        self._closed = False
        self._lock = threading.RLock()

    def llm(self, prompt: str, occurrence: int) -> Future[str]:
        if not prompt.strip():
            return _failed(Fault("llm was given an empty prompt"))
        key = digest("llm", self._origin.lineage, prompt, occurrence)
        return self._submit(key, lambda: self._ask(key, prompt))

    def child(self, query: str, text: str, occurrence: int) -> Future[str]:
        max_depth = self._state.limits.max_depth
        if not self._state.levels_below(self._origin.depth):
            self.met_depth_limit = True
            advice = "work on the text yourself, or use llm(prompt)"
            return _failed(
                LimitFault(f"rlm_call is not allowed at the maximum depth of {max_depth}; {advice}")
            )
        if not query.strip() or len(query) > _LONGEST_QUERY:
            return _failed(Fault("rlm_call takes a short question first, and the text second"))
        key = digest("child", self._origin.lineage, query, text, occurrence)
        workspace = self._workspace.child(text)
        return self._submit(key, lambda: self._recurse(key, query, workspace, occurrence))

    def budget(self) -> dict[str, Any]:
        state, left = self._state, self._state.ledger.left
        return {
            "subcalls": state.subcalls_left,
            "tokens": max(0, left.tokens),
            "cost": max(0.0, round(left.cost, 4)) if state.sub_model.price else None,
            "seconds": max(0, int(state.deadline - state.loop.time())) if state.deadline else None,
            "turns": max(0, state.limits.max_iterations - self._origin.turn),
            "depth": state.levels_below(self._origin.depth),
        }

    def close(self) -> None:
        """Drop the calls that were started early and never reached, and allow no more."""
        with self._lock:
            self._closed = True
            for future in list(self._pending):
                future.cancel()

    def _submit(self, key: str, start: Callable[[], Coroutine[Any, Any, SubAnswer]]) -> Future[str]:
        with self._lock:
            if self._closed:
                return _failed(LimitFault("no more sub-calls can be made"))
            future = asyncio.run_coroutine_threadsafe(self._deliver(key, start), self._state.loop)
            self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future

    async def _deliver(self, key: str, start: Callable[[], Coroutine[Any, Any, SubAnswer]]) -> str:
        try:
            answer = await self._state.memo.get(key, start)
        except (Fault, LimitFault) as fault:
            self.failed += 1
            self.ran_out |= isinstance(fault, LimitFault)
            self.met_depth_limit |= isinstance(fault.__cause__, MaxDepthExceeded)
            # Other scripts may get this failure too, and each marks its own line on it.
            raise type(fault)(str(fault)) from None
        except (BudgetExceeded, ProviderError, InputError) as error:
            self.stop = self.stop or error
            raise LimitFault(str(error)) from error
        self.replies[answer.text] += 1
        self.citations += answer.citations
        return answer.text

    @contextmanager
    def _counted(self, key: str, has_begun: Callable[[], bool]) -> Iterator[None]:
        state = self._state
        if key in state.counted:
            state.counted.remove(key)
        elif state.subcalls_left:
            state.subcalls_left -= 1
        else:
            raise LimitFault(
                f"the run has used its {plural(state.limits.max_subcalls, 'sub-call')} (max-subcalls). "
                "Answer from what you have, and say what is missing; finished calls can be repeated for free"
            )
        try:
            yield
        except asyncio.CancelledError:
            if has_begun():
                state.counted.add(key)
            else:
                state.subcalls_left += 1
            raise

    async def _ask(self, key: str, prompt: str) -> SubAnswer:
        state = self._state
        messages = (Message("user", prompt),)
        request = Request(messages, state.limits.max_reply_tokens, key=digest(key, state.failures[key]))
        order = Order(request, "llm", self._origin, state.sub_model, most_tokens(messages))
        try:
            with self._counted(key, lambda: state.caller.was_sent(request.key)):
                reply = await state.caller.call(order)
        except PromptTooLong as error:
            raise Fault(
                f"llm: a prompt of {byte_size(len(prompt))} is too long ({error}). Send smaller pieces, "
                "such as those of ctx_split(bytes), or give the text to rlm_call(query, text)"
            ) from error
        except CallFailed as error:
            raise Fault(f"llm failed: {error}") from error
        if reply.finish == "stop" and reply.text.strip():
            return SubAnswer(reply.text)
        state.failures[key] += 1
        problem = {
            "length": f"was cut short at {request.max_output_tokens:,} tokens; ask for less in each call",
            "refusal": "was a refusal",
            "stop": "was empty; ask for a word such as NONE where there is nothing to say",
        }[reply.finish]
        raise Fault(f"llm: the reply {problem}" + _carrying(reply.text))

    async def _recurse(self, key: str, query: str, workspace: Workspace, occurrence: int) -> SubAnswer:
        state, origin = self._state, self._origin
        name = digest(key, state.failures[key])
        below = Origin(name, origin.depth + 1, 0, (*origin.lineage, occurrence))
        with workspace, self._counted(key, lambda: True):
            state.emit(
                ChildStarted(
                    agent=name,
                    parent=origin.agent,
                    turn=origin.turn,
                    depth=below.depth,
                    question=query,
                    context_bytes=workspace.context.size,
                    start=state.clock(),
                )
            )
            try:
                answer = await self._run_child(below, query, workspace)
            except RlmError as error:
                state.emit(ChildEnded(agent=name, error=str(error), end=state.clock()))
                if isinstance(error, ScriptError | MaxIterationsExceeded | MaxDepthExceeded):
                    state.failures[key] += 1
                elif not isinstance(error, CallFailed):
                    raise
                raise Fault(
                    f"rlm_call: the child did not finish: {error}" + _carrying(error.partial)
                ) from error
        state.emit(ChildEnded(agent=name, answer=answer.text, end=state.clock()))
        return answer


def _failed(fault: Exception) -> Future[str]:
    future: Future[str] = Future()
    future.set_exception(fault)
    return future


def _carrying(text: str | None) -> str:
    return f". Its text so far: {clip(text, 2000)}" if text else ""
