"""`rlm resume`: go on with a run that was cut short."""

from typing import Annotated

import typer

from rlm_cli.options import LIMITS, MODEL, RUN, ContextFiles, ContextText, Json
from rlm_cli.outcome import finish, show_answer, show_script_result, watch
from rlm_cli.settings import Settings, with_settings
from rlm_cli.wiring import build_rlm
from rlm_core import InputError
from rlm_core.trace import History, Trace
from rlm_core.trace.report import result_of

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
    trace = Trace.read(path)
    started, verbose = trace.started, bool(settings.verbose)
    same_limits = all(
        started.limits[name] == value for name, value in settings.explicit.items() if name in started.limits
    )
    if trace.ended and trace.ended.status == "answered" and started.script is None and same_limits:
        show_answer(result_of(trace, trace.ended), None, as_json=as_json, report=started.wants_confidence)
        return

    if path.resolve().parent == history.folder.resolve():
        withheld = started.settings.get("withheld")
        if withheld and not settings.explicit.keys() & {"provider", "base_url", "llm_cmd", "replay"}:
            flag = f"--{withheld.replace('_', '-')}"
            raise InputError(f"this run's {flag} was not kept, as it may hold a key; give {flag} again")
        settings = settings.with_recorded(started.settings | started.limits)
    elif not (context_files or context_text is not None):
        # Anyone could have written this file, so it picks no command, server or file to send.
        raise InputError(f"{path} is not in your history; name its context with --context-file to resume it")

    rlm = build_rlm(settings, needs_model=started.script is None)
    result, error = watch(rlm, lambda: rlm.resume(path, context_files or context_text), verbose=verbose)
    if started.script is None:
        show_answer(result, error, as_json=as_json, report=started.wants_confidence)
    else:
        show_script_result(result, error, as_json=as_json)
    finish(rlm, result, verbose=verbose)
