"""What lasts from one entry to the next: the inputs, the model, earlier answers and what was spent."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rlm_cli.options import MODEL
from rlm_cli.outcome import EXIT_STATUS, show_answer, show_script_result, watch
from rlm_cli.progress import totals
from rlm_cli.repl.inputs import Inputs
from rlm_cli.settings import Settings
from rlm_cli.terminal import note
from rlm_cli.wiring import build_rlm
from rlm_core import InputError, NoModel, Result, Rlm, RlmError, Usage, Workspace
from rlm_core.trace import CellRan, Event, Started
from rlm_core.trace.outline import Outline
from rlm_core.trace.summary import State
from rlm_providers.redaction import may_hold_credential


class Conversation:
    """`ask` and `run_script` give the exit status that their run calls for."""

    def __init__(self, settings: Settings, inputs: Inputs, *, on_terminal: bool) -> None:
        self.settings = settings
        self.inputs = inputs
        self.verbose = on_terminal if settings.verbose is None else settings.verbose
        self.last_run: Outline | None = None
        self.spent: list[tuple[State, Usage]] = []
        self._on_terminal = on_terminal
        self._rlm = build_rlm(settings, needs_model=False)
        self._previous: Result | None = None

    def ask(self, question: str) -> int:
        if isinstance(self._rlm.provider, NoModel):
            raise InputError(
                f"{self._rlm.provider.reason}\n/model takes these options, and /run needs no model."
            )
        result, error = self._run(self._rlm.run, question, verbose=self.verbose)
        if self.verbose:
            note("")
        show_answer(result, error)
        return self._finish(result)

    def run_script(self, script: str) -> int:
        result, error = self._run(self._rlm.run_script, script, verbose=False)
        show_script_result(result, error)
        return self._finish(result)

    def use(self, inputs: Inputs) -> None:
        self.inputs.close()
        self.inputs = inputs

    def forget(self) -> None:
        self._previous = None

    def change_model(self, options: dict[str, str]) -> None:
        old = self.settings
        if options.keys() - {"sub_model", "sub_price", "price"}:
            old = replace(old, price=None)
        if "sub_model" in options:
            old = replace(old, sub_price=None)
        others = {
            name: value for name, value in old.explicit.items() if name not in self.settings.given(MODEL)
        }
        settings = replace(old, explicit=others | options).with_recorded({})
        rlm = build_rlm(settings)
        # Settings that name no model do not say whose the headers are, but the model in use does.
        if _server_of(self._rlm) not in ("", _server_of(rlm)):
            settings = replace(settings, header=None, option=None)
            rlm = build_rlm(settings)
        self._rlm, self.settings = rlm, settings

    def describe_model(self) -> str:
        rlm, url = self._rlm, self.settings.base_url
        if isinstance(rlm.provider, NoModel):
            return "none; /run works without one, and /model chooses one"
        server = f" at {url}" if url and not may_hold_credential(url) else ""
        below = f", with {rlm.sub_provider.model} below the root" if rlm.sub_provider else ""
        return rlm.provider.model + server + below

    def current_workspace(self) -> Workspace:
        if self.inputs.refresh():
            note(f"The context has changed, and was read again: {self.inputs.describe()}")
        return self.inputs.workspace

    def _run(self, run: Callable[..., Result], text: str, *, verbose: bool) -> tuple[Result, RlmError | None]:
        workspace = self.current_workspace()
        events: list[Event] = []

        def keep(event: Event) -> Event:
            events.append(event)
            return _without_repeats(event)

        try:
            work = partial(run, text, workspace, after=self._previous)
            return watch(self._rlm, work, verbose=verbose, through=keep)
        finally:
            # From the events, so that a cancelled run counts too, with or without a history.
            if events and isinstance(events[0], Started):
                self.last_run = Outline(events[0], events[1:])
                self.spent.append((self.last_run.state, self.last_run.usage))

    def _finish(self, result: Result) -> int:
        self._previous = result
        if (self._on_terminal or self.verbose) and result.usage.calls:
            note(totals(result.usage))
        return EXIT_STATUS[result.status]


def _server_of(rlm: Rlm) -> str:
    return str(getattr(rlm.provider, "endpoint", ""))


def _without_repeats(event: Event) -> Event:
    """The root's answer is about to be shown."""
    if isinstance(event, CellRan) and not event.depth and not event.refusal:
        return replace(event, cell=replace(event.cell, answer=None))
    return event
