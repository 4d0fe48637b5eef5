"""The public face of the engine: `Rlm` and `run_script`."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, closing
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

from rlm_common.masking import Masker
from rlm_core.calls.caller import Model
from rlm_core.calls.run_state import RunOptions, RunState
from rlm_core.errors import LIMIT_ERRORS, ScriptError, out_of_time, stop_reason
from rlm_core.limits import Limits
from rlm_core.loop.agent import Agent
from rlm_core.loop.schema import Schema
from rlm_core.loop.task import Task
from rlm_core.results import Cell, Earlier, Result, Status, Usage
from rlm_core.threads import in_thread, run_blocking
from rlm_core.trace import Ended, Event, History, Started, Trace
from rlm_core.trace.history import new_run_id
from rlm_core.trace.report import result_of
from rlm_core.trace.writer import TraceWriter
from rlm_core.workspace import RECIPE, ContextLike, InputOptions, Workspace
from rlm_providers import Price, Provider, ProviderError, Reply, Request, RlmError
from rlm_store import InputError, clean_text

# How long calls that nobody waits for may take to land when a run ends normally.
_GRACE_SECONDS = 2.0
_MOST_TRACED_MEMORY_CHARS = 1_000_000
_USES_MODEL = re.compile(r"llm|rlm_call|budget")


class QueryOptions(InputOptions, total=False):
    schema: Mapping[str, Any] | None
    after: Result | None
    report: bool


@dataclass(frozen=True)
class NoModel:
    """Stands where scripts run with no model; a sub-call fails with `reason`."""

    reason: str = "this script calls a model, and none is set: use Rlm(provider).run_script"
    model: str = "none"
    concurrency: int = 1

    async def complete(self, request: Request) -> Reply:
        raise ProviderError(self.reason)

    async def aclose(self) -> None:
        pass


@dataclass(frozen=True)
class Progress:
    """A run at this moment, for a live display."""

    turn: int
    in_flight: int
    usage: Usage


@dataclass
class Rlm:
    """Answers questions about a context with `provider`; `sub_provider` takes every call below the root.

    `trace` is True to keep each run in the history, or a file to write one run to. `price` and
    `sub_price` stand in for the price list. `on_event` gets each line of the trace as it happens,
    and `settings` is stored in it for the caller's own use.
    """

    provider: Provider
    _: KW_ONLY
    sub_provider: Provider | None = None
    limits: Limits = field(default_factory=Limits)
    price: Price | None = None
    sub_price: Price | None = None
    trace: bool | str | os.PathLike[str] = False
    on_event: Callable[[Event], None] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    cache: bool = False
    confirm: Callable[[str], bool] | None = None
    _latest: RunState | None = field(default=None, init=False, repr=False)

    def run(
        self, question: str, context: ContextLike | Workspace = None, **options: Unpack[QueryOptions]
    ) -> Result:
        """Answer the question, or raise an `RlmError` whose `partial` holds the result so far."""
        return run_blocking(self.arun(question, context, **options))

    async def arun(
        self, question: str, context: ContextLike | Workspace = None, **options: Unpack[QueryOptions]
    ) -> Result:
        if not question.strip():
            raise InputError("the question is empty")
        schema, after = options.pop("schema", None), options.pop("after", None)
        task = Task(
            clean_text(question),
            None if schema is None else Schema(schema),
            options.pop("report", False),
            after.earlier if after else Earlier(),
        )
        return await self._execute(task, context, options)

    def run_script(
        self, script: str, context: ContextLike | Workspace = None, **options: Unpack[QueryOptions]
    ) -> Result:
        """Run one script by hand, under the same limits; `last_cell` holds its output."""
        return run_blocking(self.arun_script(script, context, **options))

    async def arun_script(
        self, script: str, context: ContextLike | Workspace = None, **options: Unpack[QueryOptions]
    ) -> Result:
        after = options.pop("after", None)
        task = Task("", earlier=after.earlier if after else Earlier())
        return await self._execute(task, context, options, script=clean_text(script))

    def resume(
        self, run: str | os.PathLike[str] | None = None, context: ContextLike | Workspace = None
    ) -> Result:
        """Go on with a traced run, the latest by default, repeating no call that had finished.

        `context` is needed only where the trace could not keep it, or the files have moved.
        """
        return run_blocking(self.aresume(run, context))

    async def aresume(
        self, run: str | os.PathLike[str] | None = None, context: ContextLike | Workspace = None
    ) -> Result:
        path = History().find(run)
        trace = await in_thread(lambda: Trace.read(path))
        started = trace.started
        wanted = () if isinstance(context, Workspace) else RECIPE
        options: Any = {name: value for name, value in started.inputs.items() if name in wanted}
        if context is None and "context" not in options:
            raise InputError("the trace does not hold this run's context; give it again")
        recorded = options.pop("context", None)
        exchanges = tuple((asked, answered) for asked, answered in started.exchanges)
        earlier = Earlier(exchanges, started.memory, started.fingerprints)
        schema = None if started.schema is None else Schema(started.schema)
        task = Task(started.question, schema, started.wants_confidence, earlier)
        context = recorded if context is None else context
        return await self._execute(task, context, options, script=started.script, resumed=(path, trace))

    def progress(self) -> Progress | None:
        """The state of the latest run. Safe to call from another thread."""
        if not (state := self._latest):
            return None
        usage = replace(state.trace.usage, seconds=state.clock())
        return Progress(state.root_turn, state.gate.in_flight, usage)

    async def _execute(
        self,
        task: Task,
        context: ContextLike | Workspace,
        options: InputOptions,
        *,
        script: str | None = None,
        resumed: tuple[Path, Trace] | None = None,
    ) -> Result:
        timeout = self.limits.timeout
        deadline = timeout and asyncio.get_running_loop().time() + timeout
        async with AsyncExitStack() as stack:
            # An SDK takes as long to load as a large context takes to open, so the two overlap.
            preparing = in_thread(
                lambda: self._models(used=script is None or bool(_USES_MODEL.search(script)))
            )
            stack.callback(preparing.cancel)
            if not isinstance(context, Workspace):
                context = stack.enter_context(await _open(context, options, timeout))
            elif any(options.values()):
                raise TypeError("an open Workspace takes no input options; give them to Workspace.open")
            workspace = context
            started = await in_thread(lambda: self._started(task, workspace, script))
            model, sub_model = await preparing
            stack.push_async_callback(model.provider.aclose)
            stack.push_async_callback(sub_model.provider.aclose)

            path, trace = resumed or (self._trace_path(started.run_id), Trace(started))
            if resumed:
                _check_unchanged(trace.started.fingerprints, started.fingerprints)
                started = replace(started, run_id=trace.started.run_id, time=trace.started.time)
            listeners = [self.on_event] if self.on_event else []
            if path:
                writer = stack.enter_context(closing(TraceWriter(path, resuming=bool(resumed))))
                listeners.insert(0, writer.write)
            self._latest = state = RunState(
                trace,
                self.limits,
                model,
                sub_model,
                deadline,
                listeners,
                RunOptions(self.cache, self.confirm, Masker(started.run_id)),
            )
            state.emit(started)
            return await _conduct(state, workspace, task, script)

    def _models(self, *, used: bool) -> tuple[Model, Model]:
        if not used:
            return Model(self.provider, None), Model(self.provider, None)
        model = sub_model = Model.priced(self.provider, self.price)
        if self.sub_provider:
            sub_model = Model.priced(self.sub_provider, self.sub_price)
        for each in (model, sub_model):
            if self.limits.max_cost and not each.price:
                raise InputError(
                    f"--max-cost cannot be kept: no price is known for the model {each.provider.model!r}. "
                    "Give one with --price or --sub-price (IN,OUT per million tokens), or use --max-tokens"
                )
        model.warm_up()
        return model, sub_model

    def _trace_path(self, run_id: str) -> Path | None:
        if isinstance(self.trace, bool):
            return History().path_for(run_id) if self.trace else None
        return Path(self.trace)

    def _started(self, task: Task, workspace: Workspace, script: str | None) -> Started:
        memory = task.earlier.memory
        return Started(
            run_id=new_run_id(),
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            question=task.question,
            script=script,
            schema=task.schema.definition if task.schema else None,
            wants_confidence=task.wants_confidence,
            exchanges=[list(exchange) for exchange in task.earlier.exchanges],
            memory=memory if len(json.dumps(memory)) <= _MOST_TRACED_MEMORY_CHARS else {},
            inputs=workspace.recipe,
            notice=workspace.notice,
            context_bytes=workspace.context.size,
            context_files=len(workspace.context.files),
            fingerprints=workspace.context.fingerprints(),
            model=self.provider.model,
            sub_model=(self.sub_provider or self.provider).model,
            limits=asdict(self.limits),
            settings=dict(self.settings),
        )


async def _open(context: ContextLike, options: InputOptions, timeout: float | None) -> Workspace:
    opening = in_thread(lambda: Workspace.open(context, **options))
    try:
        return await asyncio.wait_for(opening, timeout)
    except TimeoutError:
        if not timeout or not opening.cancelled():
            raise
    error = out_of_time(timeout)
    nothing = Cell([], error=str(error))
    error.partial = Result("", "partial", error.limit, [], Usage(seconds=timeout), "", last_cell=nothing)
    raise error


async def _conduct(state: RunState, workspace: Workspace, task: Task, script: str | None) -> Result:
    """Run the root to its end, whichever that is, and close the trace."""
    agent, read_before = Agent(state, workspace, task), workspace.context.bytes_read
    failure: BaseException | None = None
    try:
        await (agent.solve() if script is None else agent.run_by_hand(script))
    except BaseException as error:
        failure = error
    await state.close(_GRACE_SECONDS if failure is None or isinstance(failure, ScriptError) else 0)

    status: Status = (
        "answered" if failure is None else "partial" if isinstance(failure, LIMIT_ERRORS) else "failed"
    )
    ended = Ended(
        answer=agent.answer.text,
        status=status,
        stop_reason=stop_reason(failure) if failure else "final_answer",
        error=str(failure) if isinstance(failure, Exception) else None,
        citations=agent.citations,
        usage=replace(state.trace.usage, seconds=state.clock()),
        bytes_read=workspace.context.bytes_read - read_before,
    )
    state.emit(ended)
    earlier = replace(task.earlier, memory=agent.memory)
    # A failed run's last output is no answer for a follow-up to build on.
    if script is None and status != "failed":
        exchanges = (*earlier.exchanges, (task.question, agent.answer.text))
        earlier = Earlier(exchanges, agent.memory, state.trace.started.fingerprints)
    result = replace(
        result_of(state.trace, ended),
        value=agent.answer.value,
        last_cell=agent.last_cell,
        earlier=earlier,
    )
    if isinstance(failure, RlmError) and not isinstance(failure, InputError):
        failure.partial = result
    if failure:
        raise failure
    return result


def _check_unchanged(before: Mapping[str, str], now: Mapping[str, str]) -> None:
    for name in sorted(before.keys() | now.keys()):
        if before.get(name) != now.get(name):
            change = "is new" if name not in before else "is gone" if name not in now else "has changed"
            raise InputError(f"cannot resume: {name} {change} since the run began. Restore it, or ask afresh")


def run_script(
    script: str,
    context: ContextLike | Workspace = None,
    *,
    provider: Provider | None = None,
    limits: Limits | None = None,
    **options: Unpack[InputOptions],
) -> Cell:
    """Run one script, with no grounding rule. A script's fault is returned in the cell, not raised."""
    rlm = Rlm(provider or NoModel(), limits=limits or Limits())
    try:
        result = rlm.run_script(script, context, **options)
    except InputError:
        raise
    except RlmError as error:
        result = error.partial
    assert result.last_cell
    return result.last_cell
