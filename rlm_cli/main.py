"""The entry point: picks the command, and turns whatever goes wrong into one message and a status."""

import contextlib
import gc
import importlib
import io
import os
import signal
import sys
from types import FrameType
from typing import Annotated, NoReturn

import typer

from rlm_cli.terminal import note, say
from rlm_common.option_names import name_flags

COMMANDS = (
    "query",
    "run",
    "sql",
    "interactive",
    "ingest",
    "search",
    "docs",
    "resume",
    "trace",
    "stats",
    "eval",
    "mcp",
    "hook",
)

FAILED, BAD_INPUT, PARTIAL, INTERRUPTED = 1, 2, 3, 130


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"rlm {version('pyrslm')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Ask questions of text far larger than a model's window."""


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        commands: typer.Typer = importlib.import_module(f"rlm_cli.commands.{name}").app
        if len(commands.registered_commands) == 1 and not commands.registered_callback:
            commands.registered_commands[0].name = name
            app.add_typer(commands)
        else:
            app.add_typer(commands, name=name)
    return app


def _start_logging(level: str) -> None:
    import logging

    levels = logging.getLevelNamesMapping()
    if level.upper() not in levels:
        note(f"rlm: ignoring RLM_LOG={level!r}; use debug, info, warning or error")
        return
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # Ours alone: at debug level the HTTP libraries log whole requests.
    logging.getLogger("rlm").setLevel(levels[level.upper()])


def _run(arguments: list[str]) -> int:
    try:
        if level := os.environ.get("RLM_LOG"):
            _start_logging(level)
        # Importing only the command in hand keeps start-up short.
        chosen = tuple(name for name in COMMANDS if arguments[:1] == [name])
        build_app(chosen or COMMANDS)(arguments, prog_name="rlm")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("RLM_LOG", "").lower() == "debug":
            sys.excepthook(type(error), error, error.__traceback__)
        return report_error(error)
    return 0


def report_error(error: Exception) -> int:
    """Print the error as one message, and give the exit status that it calls for."""
    from rlm_common.errors import RlmError

    if isinstance(error, ValueError | OSError | RlmError):
        note(f"rlm: {error}")
    else:
        note(f"rlm: internal error: {error!r}. Run again with RLM_LOG=debug for the details.")
    bad_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
    return BAD_INPUT if isinstance(error, ValueError | bad_path) else FAILED


def _interrupt(number: int, frame: FrameType | None) -> None:
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


def main() -> NoReturn:
    if sys.getfilesystemencoding() == "ascii" and not "".join(sys.argv).isascii():
        # Under a C locale with UTF-8 mode turned off, the arguments arrive undecoded.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Imports make many objects and little garbage, so the first collection comes after them.
    gc.set_threshold(300_000)
    if sys.stderr is None:
        # Opened at once, or the first file that we open would take its descriptor and its messages.
        sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A command that serves as the model has its own process group, and only a clean stop ends it.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, _interrupt)
    name_flags()
    status = _run(sys.argv[1:])
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    # Tearing down every module and object would only keep the user waiting.
    os._exit(status)
