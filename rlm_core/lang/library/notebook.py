"""What a script leaves behind: its output, its answer and what it remembers."""

from collections.abc import Callable

from rlm_common.masking import slice_outside_secrets
from rlm_core.lang.errors import Fault, LimitFault, shorten
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Effect, Shown, Trait
from rlm_core.lang.runtime.display import debug, display, join_text, preview
from rlm_core.lang.runtime.values import Stream, Value, plain

MAX_PRINTED_CHARS = 50_000_000
MAX_ANSWER_CHARS = 10_000_000
_MAX_ERROR_CHARS = 4000
_MIN_RESULT_CHARS = 1000  # kept of a last value or an error, even when the output has taken all the room

builtin = Section("Output and memory")
Export = Callable[[Value], str]


class Answered(Exception):
    """Ends the script at its first `final_answer`."""


class Notebook:
    """What the built-ins of this module act on, as a host's built-ins act on the host."""

    def __init__(self, max_output_chars: int, memory: dict[str, Value], export: Export | None) -> None:
        self.export = export
        self.memory = memory
        self.output: list[str] = []
        self.omitted_chars = 0
        self.answer: str | None = None
        self.answer_value: Value = None
        self._max_output_chars = self._room = max_output_chars

    def write(self, text: str) -> None:
        kept = slice_outside_secrets(text, 0, max(self._room, 0))
        if self._room > 0:
            self.output.append(kept)
        self._room -= len(text) + len("\n")
        self.omitted_chars += len(text) - len(kept)
        if -self._room > MAX_PRINTED_CHARS:
            raise LimitFault(
                f"the script printed over {MAX_PRINTED_CHARS:,} characters; print counts or a sample"
            )

    def fit_value(self, value: Value) -> str | None:
        """The script's last value, displayed in the room that its output has left."""
        room = max(self._room, min(self._max_output_chars, _MIN_RESULT_CHARS))
        if isinstance(value, str):
            return shorten(str(value), room)
        return None if value is None else preview(value, room)

    def fit_error(self, message: str) -> str:
        return shorten(message, max(min(self._room, _MAX_ERROR_CHARS), _MIN_RESULT_CHARS))


@builtin("print(values...: any)", "Show a value.", Trait.SAFE, effect=Effect.WRITE)
@builtin("print_cell(values...: any)", "The same as print.", Trait.SAFE, effect=Effect.WRITE)
def print_(notebook: Notebook, *values: Value) -> None:
    notebook.write(join_text([display(value) for value in values], " "))


@builtin("debug(value: any)", "Show a value, quoting strings.", Trait.SAFE, effect=Effect.WRITE)
def debug_(notebook: Notebook, value: Value) -> None:
    notebook.write(debug(value))


@builtin(
    "final_answer(value: any)",
    "Give the answer and end the script.",
    Trait.ANSWERS,
    effect=Effect.BARRIER,
    shown=Shown.EXPLAINED,
)
def final_answer(notebook: Notebook, value: Value) -> None:
    if notebook.export:
        items = Stream(lambda: ([plain(item)] for item in value)) if type(value) is list else value
        notebook.answer = notebook.export(items if type(items) is Stream else plain(value))
        raise Answered
    text = display(value)
    if len(text) > MAX_ANSWER_CHARS:
        raise Fault(f"the answer has over {MAX_ANSWER_CHARS:,} characters; give a shorter one")
    notebook.answer_value, notebook.answer = plain(value), text
    raise Answered


@builtin(
    "remember(key: string, value: any)",
    "Keep a value for later turns.",
    Trait.REMEMBERS,
    effect=Effect.WRITE,
    shown=Shown.NAMED,
)
def remember(notebook: Notebook, key: str, value: Value) -> None:
    notebook.memory[key] = plain(value)


@builtin(
    "recall(key: string) -> any",
    "A remembered value, or ().",
    Trait.RECALLS,
    effect=Effect.READ,
    shown=Shown.NAMED,
)
def recall(notebook: Notebook, key: str) -> Value:
    return notebook.memory.get(key)
