"""`rlm resume`: go on with a run that was cut short."""

from contextlib import ExitStack
from typing import Annotated

import typer

from rlm_cli.options import INPUT, LIMITS, MODEL, RUN, ContextFiles, ContextText, Json
from rlm_cli.outcome import finish, show_answer, show_script_result, watch
from rlm_cli.settings import Settings, with_settings
from rlm_cli.wiring import build_rlm, has_piped_input, named_context
from rlm_core import InputError, Workspace
from rlm_core.trace import History, Started, Trace
from rlm_core.workspace import ContextLike

app = typer.Typer()


@app.command()
@with_settings(MODEL, LIMITS, RUN)
def resume(
    run: Annotated[str | None, typer.Argument(help="A run's id or trace; the latest by default.")] = None,
    context_files: ContextFiles = None,
    context_text: ContextText = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Go on with a run, repeating no finished call. It keeps its model and limits unless you give others."""
    history = History()
    path = history.find(run)
    started, verbose = Trace.read(path).started, bool(settings.verbose)
    given = named_context(context_files, context_text)
    with ExitStack() as stack:
        context: ContextLike | Workspace = given
        if path.resolve().parent == history.folder.resolve():
            _check_nothing_is_missing(started, settings, given)
            settings = settings.with_recorded(started.settings | started.limits)
        elif given is None:
            raise InputError(
                f"{path} is not in your history; name its context with --context-file to resume it"
            )
        else:
            # Anyone could have written this file, so it picks no command, server, store or file.
            context = stack.enter_context(Workspace.open(given, **settings.given(INPUT)))
        rlm = build_rlm(settings, needs_model=started.script is None)
        result, error = watch(rlm, lambda: rlm.resume(path, context), verbose=verbose)
    if started.script is None:
        show_answer(result, error, as_json=as_json, report=started.wants_confidence)
    else:
        show_script_result(result, error, as_json=as_json)
    finish(rlm, result, verbose=verbose)


def _check_nothing_is_missing(started: Started, settings: Settings, context: ContextLike) -> None:
    withheld = started.settings.get("withheld")
    if withheld and not settings.explicit.keys() & {"provider", "base_url", "llm_cmd", "replay"}:
        flag = f"--{withheld.replace('_', '-')}"
        raise InputError(f"this run's {flag} was not kept, as it may hold a key; give {flag} again")
    if context is None and started.inputs.get("context") == ["-"] and not has_piped_input():
        raise InputError("this run read its context from stdin; pipe the same text into `rlm resume`")
