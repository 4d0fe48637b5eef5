"""What stderr shows while a run goes on."""

import os
import select
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rlm_cli.terminal import note, printable
from rlm_common.wording import byte_size, clip, dollars, plural
from rlm_core import Progress, Rlm, Usage
from rlm_core.replies import find_script
from rlm_core.trace import Call, CellRan, ChildStarted, Event, JobEnded, JobStarted, Judged, Retry, Started

if TYPE_CHECKING:
    from rich.live import Live

_ANNOUNCED_RETRIES = 5
_SHOWN_OUTPUT_CHARS = 2000


def totals(usage: Usage) -> str:
    parts = [plural(usage.turns, "turn"), plural(usage.subcalls, "sub-call"), *_spending(usage)]
    if usage.context_bytes:
        parts.append(f"at most {usage.share_sent:.2%} of {byte_size(usage.context_bytes)} sent to models")
    return " · ".join(parts)


def _spending(usage: Usage) -> list[str]:
    cost = [] if usage.cost is None else [dollars(usage.cost)]
    uncertain = [f"{plural(usage.uncertain_tokens, 'token')} uncertain"] if usage.uncertain_tokens else []
    return [plural(usage.total_tokens, "token"), *cost, *uncertain, f"{usage.seconds:.1f} s"]


@dataclass
class _Job:
    items: int
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return (time.monotonic() - self.began) * (self.items - self.done) / self.done


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _status(progress: Progress | None, jobs: list[_Job]) -> str:
    if progress is None:
        return "reading the context"
    if jobs:
        done = f"{sum(job.done for job in jobs):,} of {plural(sum(job.items for job in jobs), 'item')}"
        waits = [job.seconds_left for job in jobs if job.done]
        left = [f"{_duration(max(waits))} left"] if waits else []
        return " · ".join([done, *left, *_spending(progress.usage)])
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


def _keyboard() -> int | None:
    """The terminal at which a person can answer, if there is one. Stdin may be busy with the context."""
    if not sys.stderr.isatty():
        return None
    terminal = 0 if os.isatty(0) else 2
    try:
        return terminal if os.tcgetpgrp(terminal) == os.getpgrp() else None
    except OSError:  # It is not this process's controlling terminal.
        return 0 if terminal == 0 else None


class Watcher:
    """Follows a run's events: notices and retries always, cells if `verbose`."""

    def __init__(self, *, verbose: bool) -> None:
        self.run_id: str | None = None
        self._verbose = verbose
        self._retries = self._shown_turn = 0
        self._jobs: dict[str, _Job] = {}
        self._live: Live | None = None

    @property
    def confirm(self) -> Callable[[str], bool] | None:
        """A way to ask the person a question of yes or no while `watching`, where there is a person."""
        return None if _keyboard() is None else self._ask

    def _ask(self, question: str) -> bool:
        keyboard, live = _keyboard(), self._live
        if keyboard is None or live is None:
            return False
        live.stop()
        print(f"rlm: {printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        # A run that ends meanwhile must not leave this thread to take the next line that is typed.
        while not select.select([keyboard], [], [], 0.1)[0]:
            if self._live is None:
                return False
        if self._live is None:
            return False
        answer = os.read(keyboard, 1024)
        if not answer.endswith(b"\n"):
            note("")
        live.start()
        return answer.strip().lower() in (b"y", b"yes")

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
            status = _status(rlm.progress() if self.run_id else None, list(self._jobs.values()))
            spinner.update(text=Text(status, style="dim"))
            return spinner

        live = Live(console=Console(stderr=True), get_renderable=line, transient=True, refresh_per_second=8)
        with live:
            self._live = live
            try:
                yield
            finally:
                self._live = None

    def show(self, event: Event) -> None:
        match event:
            case Started():
                self.run_id = event.run_id
            case Retry():
                self._retries += 1
                if self._retries <= _ANNOUNCED_RETRIES or self._retries % 50 == 0 or event.delay >= 10:
                    note(f"rlm: {event.message}; retrying in {event.delay:.1f} s (retry {self._retries})")
            case JobStarted():
                self._jobs[event.job] = _Job(event.new_items)
                if self._verbose:
                    cost = "" if event.cost is None else f" and {dollars(event.cost)}"
                    new = f"{event.new_items:,} of {plural(event.items, 'item')} to judge"
                    note(f"── {event.function}: {new}, about {plural(event.tokens, 'token')}{cost}")
            case Judged(cached=False) if event.job in self._jobs:
                self._jobs[event.job].done += len(event.values)
            case JobEnded():
                self._jobs.pop(event.job, None)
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
