"""What a script leaves behind: its output, its answer and what it remembers."""

from .builtins import Effect
from .display import debug, display, join_text
from .errors import Fault, LimitFault
from .library import STANDARD
from .values import Value, plain

MAX_PRINTED_CHARS = 50_000_000
MAX_ANSWER_CHARS = 10_000_000
_SECTION = "Output and memory"


class Answered(Exception):
    """Ends the script at its first `final_answer`."""


class Notebook:
    def __init__(self, max_output_chars: int, memory: dict[str, Value]) -> None:
        self.memory = memory
        self.output: list[str] = []
        self.omitted_chars = 0
        self.answer: str | None = None
        self.answer_value: Value = None
        self._room = max_output_chars

    def write(self, text: str) -> None:
        kept = text[: max(self._room, 0)]
        if self._room > 0:
            self.output.append(kept)
        # An empty line takes room too, or there could be no end of them.
        self._room -= max(len(text), 1)
        self.omitted_chars += len(text) - len(kept)
        if -self._room > MAX_PRINTED_CHARS:
            raise LimitFault(
                f"the script printed over {MAX_PRINTED_CHARS:,} characters; print counts or a sample"
            )


@STANDARD.function("print_cell(values...: any)", "Show a value.", effect=Effect.WRITE, section=_SECTION)
@STANDARD.function("print(values...: any)", "The same as print_cell.", effect=Effect.WRITE, section=_SECTION)
def print_(notebook: Notebook, *values: Value) -> None:
    notebook.write(join_text([display(value) for value in values], " "))


@STANDARD.function(
    "debug(value: any)", "Show a value, quoting strings.", effect=Effect.WRITE, section=_SECTION
)
def debug_(notebook: Notebook, value: Value) -> None:
    notebook.write(debug(value))


@STANDARD.function(
    "final_answer(value: any)", "Give the answer and end the script.", effect=Effect.BARRIER, section=_SECTION
)
def final_answer(notebook: Notebook, value: Value) -> None:
    text = display(value)
    if len(text) > MAX_ANSWER_CHARS:
        raise Fault(f"the answer has over {MAX_ANSWER_CHARS:,} characters; give a shorter one")
    notebook.answer_value, notebook.answer = plain(value), text
    raise Answered


@STANDARD.function(
    "remember(key: string, value: any)",
    "Keep a value for later turns.",
    effect=Effect.WRITE,
    section=_SECTION,
)
def remember(notebook: Notebook, key: str, value: Value) -> None:
    notebook.memory[key] = plain(value)


@STANDARD.function("recall(key: string) -> any", "A remembered value, or ().", section=_SECTION)
def recall(notebook: Notebook, key: str) -> Value:
    return notebook.memory.get(key)
