"""One script's `llm` and `rlm_call` calls: asked for on its thread, made on the event loop."""

import asyncio
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from rlm_core.calls.caller import Order, Origin, digest
from rlm_core.errors import BudgetExceeded, MaxDepthExceeded, MaxIterationsExceeded, ScriptError
from rlm_core.lang import Fault, LimitFault
from rlm_core.results import Citation
from rlm_core.trace import ChildEnded, ChildStarted
from rlm_core.tree import SubAnswer, Tree
from rlm_core.wording import byte_size, clip, plural
from rlm_core.workspace import Workspace
from rlm_providers import CallFailed, Message, PromptTooLong, ProviderError, Request, RlmError, most_tokens
from rlm_store import InputError

# Runs a child: (where it stands, its question, its workspace) to its answer.
RunChild = Callable[[Origin, str, Workspace], Awaitable[SubAnswer]]

_LONGEST_QUERY = 100_000


class ScriptCalls:
    def __init__(self, tree: Tree, origin: Origin, workspace: Workspace, run_child: RunChild) -> None:
        self.failed = 0
        self.replies: Counter[str] = Counter()
        self.citations: list[Citation] = []
        # What ended the script and must end the run too.
        self.stop: Exception | None = None
        self.met_depth_limit = self.ran_out = False
        self._tree = tree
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
        max_depth = self._tree.limits.max_depth
        if not self._tree.levels_below(self._origin.depth):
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
        tree, left = self._tree, self._tree.ledger.left
        return {
            "subcalls": tree.subcalls_left,
            "tokens": max(0, left.tokens),
            "cost": max(0.0, round(left.cost, 4)) if tree.sub_model.price else None,
            "seconds": max(0, int(tree.deadline - tree.loop.time())) if tree.deadline else None,
            "turns": max(0, tree.limits.max_iterations - self._origin.turn),
            "depth": tree.levels_below(self._origin.depth),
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
            future = asyncio.run_coroutine_threadsafe(self._deliver(key, start), self._tree.loop)
            self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future

    async def _deliver(self, key: str, start: Callable[[], Coroutine[Any, Any, SubAnswer]]) -> str:
        try:
            answer = await self._tree.memo.get(key, start)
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
        tree = self._tree
        if key in tree.counted:
            tree.counted.remove(key)
        elif tree.subcalls_left:
            tree.subcalls_left -= 1
        else:
            raise LimitFault(
                f"the run has used its {plural(tree.limits.max_subcalls, 'sub-call')} (max-subcalls). Answer "
                "from what you have, and say what is missing; calls that finished can be repeated for free"
            )
        try:
            yield
        except asyncio.CancelledError:
            if has_begun():
                tree.counted.add(key)
            else:
                tree.subcalls_left += 1
            raise

    async def _ask(self, key: str, prompt: str) -> SubAnswer:
        tree = self._tree
        messages = (Message("user", prompt),)
        request = Request(messages, tree.limits.max_reply_tokens, key=digest(key, tree.failures[key]))
        order = Order(request, "llm", self._origin, tree.sub_model, most_tokens(messages))
        try:
            with self._counted(key, lambda: tree.caller.was_sent(request.key)):
                reply = await tree.caller.call(order)
        except PromptTooLong as error:
            raise Fault(
                f"llm: a prompt of {byte_size(len(prompt))} is too long ({error}). Send smaller pieces, "
                "such as those of ctx_split(bytes), or give the text to rlm_call(query, text)"
            ) from error
        except CallFailed as error:
            raise Fault(f"llm failed: {error}") from error
        if reply.finish == "stop" and reply.text.strip():
            return SubAnswer(reply.text)
        tree.failures[key] += 1
        problem = {
            "length": f"was cut short at {request.max_output_tokens:,} tokens; ask for less in each call",
            "refusal": "was a refusal",
            "stop": "was empty; ask for a word such as NONE where there is nothing to say",
        }[reply.finish]
        raise Fault(f"llm: the reply {problem}" + _carrying(reply.text))

    async def _recurse(self, key: str, query: str, workspace: Workspace, occurrence: int) -> SubAnswer:
        tree, origin = self._tree, self._origin
        name = digest(key, tree.failures[key])
        below = Origin(name, origin.depth + 1, 0, (*origin.lineage, occurrence))
        with workspace, self._counted(key, lambda: True):
            tree.emit(
                ChildStarted(
                    agent=name,
                    parent=origin.agent,
                    turn=origin.turn,
                    depth=below.depth,
                    question=query,
                    context_bytes=workspace.context.size,
                    start=tree.clock(),
                )
            )
            try:
                answer = await self._run_child(below, query, workspace)
            except RlmError as error:
                tree.emit(ChildEnded(agent=name, error=str(error), end=tree.clock()))
                if isinstance(error, ScriptError | MaxIterationsExceeded | MaxDepthExceeded):
                    tree.failures[key] += 1
                elif not isinstance(error, CallFailed):
                    raise
                raise Fault(
                    f"rlm_call: the child did not finish: {error}" + _carrying(error.partial)
                ) from error
        tree.emit(ChildEnded(agent=name, answer=answer.text, end=tree.clock()))
        return answer


def _failed(fault: Exception) -> Future[str]:
    future: Future[str] = Future()
    future.set_exception(fault)
    return future


def _carrying(text: str | None) -> str:
    return f". Its text so far: {clip(text, 2000)}" if text else ""
