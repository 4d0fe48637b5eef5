"""Runs a script from source to outcome, under the limits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.lost_writes import note_on_lost_writes
from rlm_core.lang.compile.lower import lower
from rlm_core.lang.errors import Fault, ScriptFailure, report
from rlm_core.lang.library import STANDARD
from rlm_core.lang.library.notebook import Answered, Export, Notebook
from rlm_core.lang.run import Run
from rlm_core.lang.runtime.declare import Library
from rlm_core.lang.runtime.meter import Cancellation, Meter, out_of_memory, stopped_clock
from rlm_core.lang.runtime.scheduler import Account
from rlm_core.lang.runtime.values import Value
from rlm_core.lang.syntax.parse import TOO_DEEP, grammar, parse

# What Python raises when a script goes too far, in the script's terms.
_EXCESSES: dict[type[Exception], str] = {
    RecursionError: "calls or values are nested too deeply; use a loop, or flatten the value",
    MemoryError: str(out_of_memory()),
    OverflowError: "a number or a range is too large",
}


@dataclass(frozen=True)
class Outcome:
    output: list[str]  # an item for each print, up to the sandbox's `max_output_chars`
    omitted_chars: int  # how much more was printed
    value: str | None  # the script's last value, displayed; None for ()
    answer: str | None  # the argument of `final_answer`, displayed
    answer_value: Value  # the same, as a plain value
    answer_is_literal: bool  # the script spells its answer out, and gives it unconditionally
    error: str | None  # message, line, column, source line and fix
    seconds: float  # the script's own computing time
    note: str | None = None  # lines for the script's author: from `tell_author`, or on a lost write
    names: frozenset[str] = frozenset()  # as `names_used` gives them
    varies: bool = False  # it called a built-in whose result may differ when the run is resumed
    compiled: bool = True  # false if the error was found before anything ran
    met_limit: bool = False  # the error is one that `try` cannot catch: time, memory, size or a cancel
    has_lost_write: bool = False  # the note says that a change was made only to a copy


class Sandbox:
    """Runs scripts, on any number of threads at once. They share one memory limit."""

    def __init__(self, *, code_timeout: float = 60, max_output_chars: int = 15_000) -> None:
        self._code_timeout = code_timeout
        self._max_output_chars = max_output_chars
        self._account = Account()

    def run(
        self,
        source: str,
        *,
        libraries: Sequence[Library] = (),
        host: object = None,
        constants: Mapping[str, Value] = {},
        memory: dict[str, Value] | None = None,
        lookahead: int = 0,
        cancel: Cancellation | None = None,
        export: Export | None = None,
    ) -> Outcome:
        """Run a script to its end. Its faults are returned, not raised.

        The functions of `libraries` are given `host`. `memory` backs `remember` and `recall`. `lookahead` is
        the most model calls that may be started early and be unfinished. `export` is given the argument of
        `final_answer`, off the clock and with an array as a Stream, and gives the text of the answer.
        """
        grammar()  # built once, and not at this script's expense
        meter = Meter(self._account, self._code_timeout, cancel or Cancellation())
        export = meter.timed_by(stopped_clock)(export) if export else None
        notebook = Notebook(self._max_output_chars, {} if memory is None else memory, export)
        value = error = note = run = None
        literal, met_limit, names = False, False, frozenset[str]()
        with meter.activated():
            try:
                meter.schedule()
                with _shallow_enough():
                    facts = Facts(lower(parse(source), [*libraries, STANDARD], constants))
                    names = facts.program.names
                    note = note_on_lost_writes(facts.program, source)
                    run = Run(source, facts, meter, notebook, host, lookahead)
                value = notebook.fit_value(run.execute())
            except Answered:
                literal = bool(run and run.facts.answer_is_literal())
            except (ScriptFailure, RecursionError, MemoryError, OverflowError) as failure:
                at = run.offset_of(failure) if run else getattr(failure, "at", None)
                message = _EXCESSES.get(type(failure)) or str(failure)
                error = report(notebook.fit_error(message), source, at)
                met_limit = not isinstance(failure, Fault)
            seconds, compiled, varies = meter.seconds, bool(run), bool(run and run.varies)
            run = None
            meter.release_memory()
        return Outcome(
            output=notebook.output,
            omitted_chars=notebook.omitted_chars,
            value=value,
            answer=notebook.answer,
            answer_value=notebook.answer_value,
            answer_is_literal=literal,
            error=error,
            seconds=seconds,
            note="\n".join(filter(None, [note, *meter.state.get("notes", ())])) or None,
            names=names,
            varies=varies,
            compiled=compiled,
            met_limit=met_limit,
            has_lost_write=bool(note),
        )


def names_used(
    source: str, libraries: Sequence[Library] = (), constants: Iterable[str] = ()
) -> frozenset[str]:
    """The built-ins and constants that a script's names resolve to; none if it does not compile."""
    try:
        with _shallow_enough():
            return lower(parse(source), [*libraries, STANDARD], dict.fromkeys(constants)).names
    except ScriptFailure:
        return frozenset()


@contextmanager
def _shallow_enough() -> Iterator[None]:
    try:
        yield
    except (RecursionError, SyntaxError):  # Python's compiler takes only so many nested blocks
        raise Fault(TOO_DEEP) from None
