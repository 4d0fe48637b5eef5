"""`rlm resume`: go on with a run that was cut short."""

from contextlib import ExitStack
from typing import Annotated, Any

import typer

from rlm_cli.options import LIMITS, MODEL, RUN, ContextFiles, ContextText, Json, OutputFile
from rlm_cli.outcome import finish, show_answer, show_script_result, watch
from rlm_cli.settings import Settings, with_settings
from rlm_cli.settings_layers import merge
from rlm_cli.terminal import note
from rlm_cli.wiring import (
    build_rlm,
    exporter,
    has_piped_input,
    input_options,
    modified,
    named_context,
    output_file,
)
from rlm_core import InputError, NoModel, Workspace
from rlm_core.trace import History, Started, Trace
from rlm_core.workspace import ContextLike

app = typer.Typer()

_NAMING_A_SERVER = ("provider", "base_url", "llm_cmd", "replay")


@app.command()
@with_settings(MODEL, LIMITS, RUN)
def resume(
    run: Annotated[str | None, typer.Argument(help="A run's id or trace; the latest by default.")] = None,
    context_files: ContextFiles = None,
    context_text: ContextText = None,
    output: OutputFile = None,
    as_json: Json = False,
    *,
    settings: Settings,
) -> None:
    """Go on with a run, repeating no finished call. It keeps its model and limits unless you give others."""
    history = History()
    path = history.find(run)
    trace = Trace.read(path)
    started, verbose = trace.started, bool(settings.verbose)
    given = named_context(context_files, context_text)
    with ExitStack() as stack:
        context: ContextLike | Workspace = given
        if path.resolve().parent == history.folder.resolve():
            settings = settings.with_recorded(_recorded(started, settings))
            _check_nothing_is_missing(started, settings, given)
            output = output or _untouched_output(started)
        elif given is None:
            raise InputError(
                f"{path} is not in your history; name its context with --context-file to resume it"
            )
        else:
            # Anyone could have written this file, so it picks no command, server, store or file.
            context = stack.enter_context(Workspace.open(given, started, **input_options(settings, given)))
        rlm = build_rlm(settings, needs_model=started.script is None)
        _check_model_is_meant(started, settings, rlm.provider.model)
        recorded = started.inputs.get("context")
        files = next((each for each in (given, recorded) if isinstance(each, list)), [])
        read = [*files, str(path), started.inputs.get("store")]
        file = stack.enter_context(output_file(output, rlm, settings, read))
        export = exporter(file, has_schema=started.schema is not None)
        result, error = watch(rlm, lambda: rlm.resume(trace, context, export=export), verbose=verbose)
        if started.script is None:
            show_answer(result, error, as_json=as_json, report=started.wants_confidence, output=file)
        else:
            show_script_result(result, error, as_json=as_json, output=file)
    finish(result, verbose=verbose)


def _recorded(started: Started, settings: Settings) -> dict[str, Any]:
    """The run's settings, less the price of a default model or server in whose place one is now named."""
    recorded = started.settings | started.limits
    named_then = {*recorded, *recorded.get("withheld", "").split(",")}
    is_replaced = settings.explicit.keys() & ({"provider", "model", "base_url"} - named_then)
    return recorded | {"price": None} if is_replaced else recorded


def _untouched_output(started: Started) -> str | None:
    """The run's `--output`, unless it has been written since the run began and so may hold edits."""
    path: str | None = started.settings.get("output")
    if path and modified(path) not in (None, started.settings.get("output_modified")):
        note(f"rlm: {path} was written after this run began, so it is kept; give --output to replace it")
        return None
    return path


def _check_nothing_is_missing(started: Started, settings: Settings, context: ContextLike) -> None:
    for name in filter(None, started.settings.get("withheld", "").split(",")):
        is_given = settings.explicit.keys() & {name, *_NAMING_A_SERVER}
        is_needed = name in merge(started.settings | {name: "withheld"}, settings.explicit)
        if is_needed and not is_given and not (name in ("header", "option") and getattr(settings, name)):
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"this run's {flag} was not kept, as it may hold a key; give {flag} again")
    if context is None and started.inputs.get("context") == ["-"] and not has_piped_input():
        raise InputError("this run read its context from stdin; pipe the same text into `rlm resume`")


def _check_model_is_meant(started: Started, settings: Settings, model: str) -> None:
    """A run made from Python records no server, and its text must not go to whichever has a key set."""
    is_named = (started.settings.keys() | settings.explicit.keys()) & {"model", *_NAMING_A_SERVER}
    # Traces of format 1 may have used a default model that has since been replaced.
    if not is_named and started.version > 1 and started.model not in (model, NoModel.model):
        raise InputError(
            f"this run used the model {started.model}, and its trace does not say where; "
            "name it with --model or --base-url"
        )
