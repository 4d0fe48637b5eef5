"""The public face of the engine: `Rlm` and `run_script`."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, closing, contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from rlm_common.errors import InputError, RlmError
from rlm_core.calls.orders import Model
from rlm_core.calls.run_state import RunOptions, RunState
from rlm_core.errors import out_of_time, status_of, stop_reason
from rlm_core.host import LIBRARIES, needs_model
from rlm_core.host.tables import catalog_of
from rlm_core.host.tools import Tool, declare_tools
from rlm_core.lang import Library, names_used
from rlm_core.limits import Limits
from rlm_core.loop.root import first_event, run_root
from rlm_core.loop.schema import Schema
from rlm_core.loop.script_run import CONSTANTS
from rlm_core.loop.task import Export, Task
from rlm_core.private_keys import masker_for
from rlm_core.results import Cell, Result
from rlm_core.running import Observer, Progress, Run
from rlm_core.threads import in_thread, run_blocking
from rlm_core.trace import Event, History, Trace
from rlm_core.trace.writer import TraceWriter
from rlm_core.workspace import RECIPE, ContextLike, InputOptions, Workspace, check_option_names
from rlm_providers import Price, Provider, ProviderError, Reply, Request, sub_provider_of, window_of
from rlm_store import clean_text


class ScriptOptions(InputOptions, total=False):
    after: Result | None
    limits: Limits
    export: Export | None


class QueryOptions(ScriptOptions, total=False):
    schema: Mapping[str, Any] | type | None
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


@dataclass
class Rlm:
    """Answers questions about a context with `provider`. One `Rlm` may serve many runs at once.

    The guide to Python describes each argument. `confirm` asks a person whether to go over the budget,
    and `settings` is stored in the trace for the caller's own use.
    """

    provider: Provider
    _: KW_ONLY
    sub_provider: Provider | None = None
    limits: Limits = field(default_factory=Limits)
    tools: Sequence[Tool] = ()
    instructions: str = ""
    price: Price | None = None
    sub_price: Price | None = None
    trace: bool | str | os.PathLike[str] = False
    cache: bool = False
    on_event: Callable[[Event], None] | None = None
    confirm: Callable[[str], bool | Awaitable[bool]] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    _latest: Observer | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        for name, kind in _ARGUMENT_TYPES.items():
            if not isinstance(given := getattr(self, name), kind):
                raise InputError(f"`{name}` cannot be {given!r:.60}")
        if inspect.iscoroutinefunction(self.on_event):
            raise InputError("`on_event` is not awaited; give a plain function, or iterate over `start`")
        self.sub_provider = sub_provider_of(self.provider, self.sub_provider)
        if self.sub_price and not self.sub_provider:
            raise InputError("--sub-price is the price of --sub-model; name that model, or use --price")
        self._libraries(self.limits)

    def run(
        self, question: str, context: ContextLike | Workspace = None, **options: Unpack[QueryOptions]
    ) -> Result:
        """Answer the question, or raise an `RlmError` whose `partial` holds the result so far."""
        return run_blocking(self.arun(question, context, **options))

    async def arun(
        self, question: str, context: ContextLike | Workspace = None, **options: Unpack[QueryOptions]
    ) -> Result:
        return await self._ask(question, context, options, Observer())

    def start(
        self, question: str, context: ContextLike | Workspace = None, **options: Unpack[QueryOptions]
    ) -> Run:
        """Begin a run and return at once. It goes on in the running event loop, or else on a thread."""
        return Run(lambda observer: self._ask(question, context, options, observer))

    def run_script(
        self, script: str, context: ContextLike | Workspace = None, **options: Unpack[ScriptOptions]
    ) -> Result:
        """Run one script by hand, under the same limits; `last_cell` holds its output."""
        return run_blocking(self.arun_script(script, context, **options))

    async def arun_script(
        self, script: str, context: ContextLike | Workspace = None, **options: Unpack[ScriptOptions]
    ) -> Result:
        with _carrying_a_result():
            return await self._execute(Task(script=clean_text(script)), context, options, Observer())

    def resume(
        self,
        run: str | os.PathLike[str] | Trace | None = None,
        context: ContextLike | Workspace = None,
        *,
        export: Export | None = None,
    ) -> Result:
        """Go on with a traced run, the latest by default, repeating no call that had finished.

        `context` is needed only where the trace could not keep it, or the files have moved.
        """
        return run_blocking(self.aresume(run, context, export=export))

    async def aresume(
        self,
        run: str | os.PathLike[str] | Trace | None = None,
        context: ContextLike | Workspace = None,
        *,
        export: Export | None = None,
    ) -> Result:
        with _carrying_a_result():
            trace = (
                run if isinstance(run, Trace) else await in_thread(lambda: Trace.read(History().find(run)))
            )
            tools = {tool.__name__ for tool in self.tools}
            if missing := [
                name for name in trace.started.settings.get("tools", "").split() if name not in tools
            ]:
                raise InputError(
                    f"this run had the tool {missing[0]}, so only an Rlm that has it can resume the run"
                )
            wanted = () if isinstance(context, Workspace) else RECIPE
            options: Any = {name: value for name, value in trace.started.inputs.items() if name in wanted}
            if context is None and "context" not in options:
                raise InputError("the trace does not hold this run's context; give it again")
            recorded = options.pop("context", None)
            context = recorded if context is None else context
            options["export"] = export
            return await self._execute(Task.resumed(trace.started), context, options, Observer(), trace)

    def progress(self) -> Progress | None:
        """The state of the latest run. Safe to call from another thread."""
        return self._latest.progress() if self._latest else None

    async def _ask(
        self, question: str, context: ContextLike | Workspace, options: QueryOptions, observer: Observer
    ) -> Result:
        with _carrying_a_result():
            if not question.strip():
                raise InputError("the question is empty")
            schema = options.pop("schema", None)
            task = Task(
                question=clean_text(question),
                schema=None if schema is None else Schema(schema),
                wants_confidence=options.pop("report", False),
            )
            return await self._execute(task, context, options, observer)

    async def _execute(
        self,
        task: Task,
        context: ContextLike | Workspace,
        options: ScriptOptions,
        observer: Observer,
        resumed: Trace | None = None,
    ) -> Result:
        limits, after = options.pop("limits", self.limits), options.pop("after", None)
        task = replace(
            task,
            earlier=after.earlier if after else task.earlier,
            instructions=clean_text(self.instructions),
            libraries=self._libraries(limits),
            export=options.pop("export", None),
        )
        deadline = limits.timeout and asyncio.get_running_loop().time() + limits.timeout
        self._latest = observer
        async with AsyncExitStack() as stack:
            # The HTTP client and the prices load while the context opens.
            preparing = in_thread(lambda: self._models(task, limits))
            stack.callback(preparing.cancel)
            workspace = await self._open(context, options, limits, resumed, stack)
            names = (self.provider.model, (self.sub_provider or self.provider).model)
            started = await in_thread(lambda: first_event(task, workspace, names, limits, self._to_record()))
            if task.script is None:
                # This starts the SQL worker of a large table, which then loads beside them.
                await in_thread(lambda: workspace.derived(catalog_of))
            model, sub_model = await preparing
            stack.push_async_callback(model.provider.aclose)
            stack.push_async_callback(sub_model.provider.aclose)

            if resumed:
                _check_unchanged(resumed.started.fingerprints, started.fingerprints)
                started = replace(started, run_id=resumed.started.run_id, time=resumed.started.time)
            path = resumed.path if resumed else self._trace_path(started.run_id)
            writer = stack.enter_context(closing(TraceWriter(path, resuming=bool(resumed)))) if path else None
            listeners = [*observer.listeners, *([self.on_event] if self.on_event else [])]
            masker = masker_for(workspace, started.run_id)
            run_options = RunOptions(
                self.cache, self.confirm, None if workspace.reading.allow_secrets else masker
            )
            observer.state = state = RunState(
                resumed or Trace(started),
                limits,
                model,
                sub_model,
                deadline,
                listeners,
                run_options,
                writer=writer,
            )
            state.emit(started)
            observer.result, failure = await run_root(state, workspace, task)
        if isinstance(failure, RlmError):
            failure.partial = observer.result
        if failure:
            raise failure
        return observer.result

    async def _open(
        self,
        context: ContextLike | Workspace,
        options: InputOptions,
        limits: Limits,
        resumed: Trace | None,
        stack: AsyncExitStack,
    ) -> Workspace:
        if isinstance(context, Workspace):
            check_option_names(options)
            if given := [name for name, value in options.items() if value not in (None, (), [])]:
                raise TypeError(f"an open Workspace takes no `{given[0]}`; give it to Workspace.open")
            return context
        options.setdefault("cache", self.cache)
        as_of = resumed.started if resumed else None
        opening = in_thread(lambda: Workspace.open(context, as_of, **options))
        try:
            return stack.enter_context(await asyncio.wait_for(opening, limits.timeout))
        except TimeoutError:
            if limits.timeout and opening.cancelled():
                raise out_of_time(limits.timeout) from None
            raise

    def _to_record(self) -> dict[str, Any]:
        """With what a resume needs in order to go on as the same run."""
        own = {"instructions": self.instructions, "tools": " ".join(tool.__name__ for tool in self.tools)}
        return {name: value for name, value in own.items() if value} | dict(self.settings)

    def _libraries(self, limits: Limits) -> Sequence[Library]:
        return (*LIBRARIES, declare_tools(self.tools, LIBRARIES, limits.tool_timeout))

    def _models(self, task: Task, limits: Limits) -> tuple[Model, Model]:
        if task.script is not None and not needs_model(names_used(task.script, task.libraries, CONSTANTS)):
            return Model(self.provider, None), Model(self.provider, None)
        model = sub_model = Model.priced(self.provider, self.price)
        if self.sub_provider:
            sub_model = Model.priced(self.sub_provider, self.sub_price)
        for each, flag in ((model, "--price"), (sub_model, "--sub-price")):
            if limits.max_cost and not each.price:
                raise InputError(
                    f"--max-cost cannot be kept: no price is known for the model {each.provider.model!r}. "
                    f"Give one with {flag} (in and out, per million tokens), or use --max-tokens"
                )
            window_of(each.provider)  # The first look-up may ask a server, so it is made off the event loop.
        model.warm_up()
        return model, sub_model

    def _trace_path(self, run_id: str) -> Path | None:
        if isinstance(self.trace, bool):
            return History().path_for(run_id) if self.trace else None
        return Path(self.trace)


_ARGUMENT_TYPES: dict[str, Any] = {
    "limits": Limits,
    "tools": list | tuple,
    "instructions": str,
    "price": Price | None,
    "sub_price": Price | None,
    "trace": bool | str | os.PathLike,
    "cache": bool,
}


@contextmanager
def _carrying_a_result() -> Iterator[None]:
    """Give an error that came before the run began an empty result, so that `partial` always is one."""
    try:
        yield
    except RlmError as error:
        error.partial = error.partial or Result.of_nothing(status_of(error), stop_reason(error), str(error))
        raise


def _check_unchanged(before: Mapping[str, str], now: Mapping[str, str]) -> None:
    for name in [*before, *now]:
        if before.get(name) != now.get(name):
            change = (
                "is new or newly readable"
                if name not in before
                else "is gone"
                if name not in now
                else "has changed"
            )
            raise InputError(f"cannot resume: {name} {change} since the run began. Restore it, or ask afresh")


def run_script(
    script: str,
    context: ContextLike | Workspace = None,
    *,
    provider: Provider | None = None,
    limits: Limits | None = None,
    tools: Sequence[Tool] = (),
    **options: Unpack[InputOptions],
) -> Cell:
    """Run one script, with no grounding rule. A script's fault is returned in the cell, not raised."""
    rlm = Rlm(provider or NoModel(), limits=limits or Limits(), tools=tools)
    try:
        result = rlm.run_script(script, context, **options)
    except InputError:
        raise
    except RlmError as error:
        result = error.partial
        if not (result.last_cell and result.last_cell.error):
            # The script ended well, but on incomplete evidence.
            return replace(result.last_cell or Cell([]), note=str(error))
    assert result.last_cell
    return result.last_cell
