"""What stderr shows while a run goes on."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from rlm_cli.terminal import note, printable
from rlm_common.wording import byte_size, clip, dollars, plural
from rlm_core import Progress, Rlm, Usage
from rlm_core.replies import find_script
from rlm_core.trace import Call, CellRan, ChildStarted, Event, Retry, Started

_ANNOUNCED_RETRIES = 5
_SHOWN_OUTPUT_CHARS = 2000


def totals(usage: Usage) -> str:
    parts = [plural(usage.turns, "turn"), plural(usage.subcalls, "sub-call"), *_spending(usage)]
    if usage.context_bytes:
        parts.append(f"at most {usage.share_sent:.2%} of {byte_size(usage.context_bytes)} sent to models")
    return " · ".join(parts)


def _spending(usage: Usage) -> list[str]:
    cost = [] if usage.cost is None else [dollars(usage.cost)]
    return [plural(usage.total_tokens, "token"), *cost, f"{usage.seconds:.1f} s"]


def _status(progress: Progress | None) -> str:
    if progress is None:
        return "reading the context"
    calls = f"{plural(progress.usage.calls, 'call')} done, {progress.in_flight} in flight"
    return " · ".join([f"turn {progress.turn}", calls, *_spending(progress.usage)])


def _show_script(agent: str, depth: int, turn: int, script: str) -> None:
    indent = "  " * depth
    note(f"{indent}── {f'child {agent[:6]}, ' if depth else ''}turn {turn}")
    script = textwrap.indent(script.strip(), indent)
    if not sys.stderr.isatty():
        note(script)
        return
    from rich.console import Console

    from rlm_cli.views.highlight import coloured

    console = Console(stderr=True, soft_wrap=True)
    with console.capture() as capture:
        console.print(coloured(printable(script)))
    print(capture.get(), end="", file=sys.stderr, flush=True)


def _show_outcome(event: CellRan) -> None:
    cell = event.cell
    endings = {"error": cell.error, "answer": cell.answer, "refused": event.refusal}
    lines = [cell.text, *(f"{label}: {text}" for label, text in endings.items() if text is not None)]
    for text in filter(None, lines):
        note(textwrap.indent(clip(text, _SHOWN_OUTPUT_CHARS), f"{'  ' * event.depth}│ ", lambda _: True))


class Watcher:
    """Follows a run's events: notices and retries always, cells if `verbose`."""

    def __init__(self, *, verbose: bool) -> None:
        self.run_id: str | None = None
        self._verbose = verbose
        self._retries = self._shown_turn = 0

    @contextmanager
    def watching(self, rlm: Rlm) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots")

        def line() -> Spinner:
            spinner.update(text=Text(_status(rlm.progress() if self.run_id else None), style="dim"))
            return spinner

        with Live(console=Console(stderr=True), get_renderable=line, transient=True, refresh_per_second=8):
            yield

    def show(self, event: Event) -> None:
        match event:
            case Started():
                self.run_id = event.run_id
                if event.notice:
                    note(f"rlm: {event.notice}")
            case Retry():
                self._retries += 1
                if self._retries <= _ANNOUNCED_RETRIES or self._retries % 50 == 0 or event.delay >= 10:
                    note(f"rlm: {event.message}; retrying in {event.delay:.1f} s (retry {self._retries})")
            # The root's script is shown as it starts. Children overlap, so theirs wait for their output.
            case Call(kind="turn", depth=0, error=None) if self._verbose:
                self._shown_turn = event.turn
                _show_script(event.agent, 0, event.turn, find_script(event.reply).source)
            case CellRan() if self._verbose:
                if event.depth or event.turn != self._shown_turn:
                    _show_script(event.agent, event.depth, event.turn, event.script)
                _show_outcome(event)
            case ChildStarted() if self._verbose:
                about = f"{byte_size(event.context_bytes)}: {clip(event.question, 200)}"
                note(f"{'  ' * event.depth}── child {event.agent[:6]} over {about}")
