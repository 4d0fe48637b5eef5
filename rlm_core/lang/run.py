"""The real run. It executes the generated code in order, and blocks in place at each model call."""

import time
from collections.abc import Sequence
from functools import partial
from traceback import walk_tb
from types import FrameType

from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.generate import FILE_NAME, generate
from rlm_core.lang.compile.source import Site
from rlm_core.lang.errors import Fault, Position, ScriptFailure, Thrown
from rlm_core.lang.library import STANDARD
from rlm_core.lang.library.notebook import Notebook
from rlm_core.lang.overlap.calls import Calls, Invocation, reply_of
from rlm_core.lang.overlap.lookahead import Lookahead
from rlm_core.lang.overlap.snapshot import Cursor, Traced
from rlm_core.lang.runtime.declare import Builtin, Effect
from rlm_core.lang.runtime.display import preview
from rlm_core.lang.runtime.meter import Meter
from rlm_core.lang.runtime.overloads import Overloads, convert
from rlm_core.lang.runtime.values import Closure, Stream, Value, plain


class Run:
    """One execution of a compiled script, and the services that its generated code calls."""

    def __init__(
        self, source: str, facts: Facts, meter: Meter, notebook: Notebook, host: object, lookahead: int
    ) -> None:
        self.facts = facts
        self.meter = meter
        self.calls = Calls(meter.waker)
        self.traces: list[list[Traced]] = []  # the closures of each built-in that is in progress
        self.varies = False  # whether it has called a built-in that is declared so
        self._source = source
        self._notebook = notebook
        self._host = host
        self._generated = generate(facts)
        self._lookahead = Lookahead(self, lookahead)

    def execute(self) -> Value:
        names = self.meter.names
        names |= self._generated.names
        names |= {"meter": self.meter, "poll": self.meter.poll, "invoke": self.invoke, "caught": self.caught}
        names["Cursor"] = Cursor
        exec(self._generated.code, names)
        try:
            return names[self.facts.program.main.label]()
        except NameError as error:
            if not (error.name or "").removeprefix("v").isdigit():
                raise
            raise Fault(
                "a constant is used before its `const`; move that up", self.offset_of(error)
            ) from None
        except Thrown as thrown:
            raise Fault(f"uncaught throw: {preview(thrown.value, 2000)}", self.offset_of(thrown)) from None

    def invoke(self, overloads: Overloads, given: list[Value]) -> Value:
        """Call a built-in that has an effect, or whose closure may make model calls."""
        if overloads.effect is Effect.PURE:
            return self._trace(overloads, given)
        builtin, arguments = self.prepare(overloads, given)
        self.varies |= builtin.varies
        if builtin.effect in (Effect.CALL, Effect.JOB):
            return self._call(builtin, arguments)
        if self.calls.reads and (invocation := Invocation.of(builtin, arguments)) in self.calls.reads:
            result, actions = self.calls.reads.pop(invocation)
            for action in actions:
                action()
            if isinstance(result, ScriptFailure):
                raise result
            return result
        result = self.perform(builtin, arguments)
        return None if builtin.effect is Effect.WRITE and not builtin.gives else result

    def prepare(self, overloads: Overloads, given: Sequence[Value]) -> tuple[Builtin, list[Value]]:
        builtin, conversions = overloads.select(given)
        arguments = convert(given, conversions)
        if builtin.library is STANDARD:
            return builtin, arguments
        return builtin, [
            each if builtin.streams and type(each) is Stream else plain(each) for each in arguments
        ]

    def bind(self, builtin: Builtin, arguments: Sequence[Value]) -> partial[Value]:
        return partial(
            builtin.function, self._notebook if builtin.library is STANDARD else self._host, *arguments
        )

    def perform(self, builtin: Builtin, arguments: Sequence[Value]) -> Value:
        if builtin.library is STANDARD:
            return self.bind(builtin, arguments)()
        # A host may do its work on other threads or machines, which the thread's own clock would miss.
        with self.meter.timed_by(time.monotonic):
            result = self.bind(builtin, arguments)()
        self.meter.poll_if_due()
        return result

    def _call(self, builtin: Builtin, arguments: Sequence[Value]) -> Value:
        # A stream is not read just to tell one call from another.
        invocation = Invocation.of(builtin, [None if type(each) is Stream else each for each in arguments])
        future = self.calls.take(invocation, self.bind(builtin, arguments))
        if not future.done() and builtin.effect is Effect.JOB:
            self.meter.wait_until(future.done)
        elif not future.done():
            self._lookahead.wait(future)
        return reply_of(future)

    def _trace(self, overloads: Overloads, arguments: list[Value]) -> Value:
        for position in overloads.callback_positions:
            if isinstance(arguments[position], Closure):
                arguments[position] = Traced(arguments[position])
        self.traces.append([each for each in arguments if isinstance(each, Traced)])
        try:
            return overloads(*arguments)
        finally:
            self.traces.pop()

    def caught(self, fault: Fault) -> Value:
        """What `catch (e)` binds."""
        if isinstance(fault, Thrown):
            return fault.value
        line, column = Position.of(self._source, self.offset_of(fault) or 0)
        return {"message": str(fault), "line": line, "position": column}

    def offset_of(self, error: BaseException) -> int | None:
        """Where in the source the innermost step that raised `error` is."""
        if isinstance(error, ScriptFailure) and error.at is not None:
            return error.at
        sites = [self.site(frame, line) for frame, line in walk_tb(error.__traceback__)]
        return next((site.path[-1].at for site in reversed(sites) if site and site.path), None)

    def site(self, frame: FrameType, line: int | None) -> Site | None:
        is_ours = frame.f_code.co_filename == FILE_NAME and frame.f_globals is self.meter.names
        return self._generated.sites[line - 1] if line and is_ours else None
