"""The REPL's commands, each declared once for dispatch, help and completion. Only results go to stdout."""

import glob
import os
import shlex
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from rlm_cli.commands.sql import run_query, say_rows
from rlm_cli.main import PARTIAL
from rlm_cli.repl.conversation import Conversation
from rlm_cli.repl.entries import split_command
from rlm_cli.repl.inputs import Given, Inputs
from rlm_cli.terminal import note
from rlm_cli.views.stats import totals_lines
from rlm_cli.wiring import read_text
from rlm_common.wording import clip
from rlm_core import InputError, Limits
from rlm_core.trace.summary import Totals
from rlm_providers import SERVICES

# Gives an exit status, or None for success.
Action = Callable[[Conversation, str], int | None]

PROVIDERS = tuple(SERVICES)
MODEL_FLAGS = (
    "--provider",
    "--model",
    "--sub-model",
    "--base-url",
    "--llm-cmd",
    "--replay",
    "--price",
    "--sub-price",
    "--effort",
    "--sub-effort",
)
_ALIASES = {"exit": "quit", "q": "quit", "?": "help", "": "help", "clear": "new"}
_KEYS = """
Anything else is a question. Tab completes, and Up and Ctrl-R search earlier entries.
Alt-Enter or a final \\ starts a new line. Ctrl-C cancels a question, and Ctrl-D leaves."""


class Quit(Exception):
    pass


@dataclass(frozen=True)
class Command:
    usage: str
    help: str
    action: Action


COMMANDS: dict[str, Command] = {}


def act_on(conversation: Conversation, entry: str) -> int:
    """Carry out one entry, and give the exit status that it calls for."""
    awaits_context = conversation.inputs.is_empty
    name, argument = split_command(entry) or (None, "")
    if name is not None and (command := COMMANDS.get(_ALIASES.get(name, name))):
        if argument and " " not in command.usage:
            raise InputError(f"{command.usage} takes nothing after it")
        return command.action(conversation, argument) or 0
    if name is not None and not os.path.exists(entry.split()[0]):
        nearest = get_close_matches(name, COMMANDS, 1)
        hint = f"did you mean /{nearest[0]}?" if nearest else "/help lists them"
        raise InputError(f"there is no command /{clip(name, 40)}; {hint}")
    if not awaits_context:
        return conversation.ask(entry.strip())
    _take_as_context(conversation, entry)
    return 0


def _take_as_context(conversation: Conversation, entry: str) -> None:
    if "\n" in entry.strip():
        _use(conversation, entry)
    elif all(os.path.exists(path) or "://" in path for path in _paths(entry.strip())):
        _load(conversation, entry.strip())
    else:
        raise InputError(
            f"there is no context yet, and {clip(entry.strip(), 60)!r} is no file, folder or URL. "
            "Name one first, or use /text TEXT or /store DB"
        )


def _command(usage: str, help: str) -> Callable[[Action], Action]:
    def declare(action: Action) -> Action:
        COMMANDS[usage.split()[0].removeprefix("/")] = Command(usage, help, action)
        return action

    return declare


def _required(name: str, argument: str) -> str:
    if not argument:
        raise InputError(f"write {COMMANDS[name].usage}")
    return argument


def _words(argument: str) -> list[str]:
    """As a shell would read them, though one path needs no quotes around its spaces."""
    whole = os.path.expanduser(argument)
    if not os.path.exists(whole):
        with suppress(ValueError):
            return [os.path.expanduser(word) for word in shlex.split(argument)]
    return [whole]


def _path(argument: str) -> str:
    words = _words(argument)
    return words[0] if len(words) == 1 else os.path.expanduser(argument)


def _paths(argument: str) -> list[str]:
    paths = []
    for word in _words(argument):
        paths += [word] if os.path.exists(word) else sorted(glob.glob(word)) or [word]
    return paths


def _use(conversation: Conversation, given: Given) -> None:
    options = conversation.inputs.options.copy()
    # The id named the context before this one, which must not be overwritten in the store.
    options["doc_id"] = None
    conversation.use(Inputs(given, options))
    show_context(conversation)


def show_context(conversation: Conversation) -> None:
    note(f"Context: {conversation.inputs.describe()}")
    if notice := conversation.inputs.workspace.notice:
        note(f"         {notice}")


@_command("/load PATH...", "Use these files, folders or URLs as the context.")
def _load(conversation: Conversation, argument: str) -> None:
    _use(conversation, _paths(_required("load", argument)))


@_command("/text TEXT", "Use this text as the context.")
def _text(conversation: Conversation, argument: str) -> None:
    _use(conversation, _required("text", argument))


@_command("/store DB|off", "Use a store's documents as the context; /load then adds to it.")
def _store(conversation: Conversation, argument: str) -> None:
    inputs = conversation.inputs
    options = inputs.options.copy()
    options.update({"doc_id": None, "documents": ()})
    if _required("store", argument) == "off":
        options.update({"store": None, "filter": None})
        conversation.use(inputs.with_options(options))
    else:
        options["store"] = _path(argument)
        conversation.use(Inputs(None, options))
    show_context(conversation)


@_command("/context", "Show what is loaded.")
def _context(conversation: Conversation, _: str) -> None:
    show_context(conversation)


@_command("/run SCRIPT|FILE", "Run a script by hand. Alone, it reads lines up to an empty one.")
def _run(conversation: Conversation, argument: str) -> int:
    path = _path(_required("run", argument))
    names_file = os.path.isfile(path) or (path.endswith(".rhai") and len(argument.split()) == 1)
    return conversation.run_script(read_text(path) if names_file else argument)


@_command("/sql QUERY", "Query the tables and logs. It needs no model.")
def _sql(conversation: Conversation, argument: str) -> int:
    query, seconds = (
        _required("sql", argument),
        Limits(**conversation.settings.given("code_timeout")).code_timeout,
    )
    workspace = conversation.current_workspace()
    rows = run_query(workspace, query, seconds)
    for remark in rows.notes:
        note(f"rlm: {remark.message}")
    say_rows(rows)
    return PARTIAL if workspace.found.unread or any(remark.loses_rows for remark in rows.notes) else 0


@_command("/model [PROVIDER] [NAME]", "Show or change the model. It takes options too, such as --base-url.")
def _model(conversation: Conversation, argument: str) -> None:
    if argument:
        conversation.change_model(_model_options(argument))
    note(f"Model: {conversation.describe_model()}")


def _model_options(argument: str) -> dict[str, str]:
    options: dict[str, str] = {}
    words = iter(shlex.split(argument))
    for word in words:
        flag, _, value = word.partition("=")
        if flag in MODEL_FLAGS and (value := value or next(words, "")):
            is_off = value == "off" and flag in ("--base-url", "--sub-model")
            options[flag.removeprefix("--").replace("-", "_")] = "" if is_off else value
        elif word.lower() in PROVIDERS and not options:
            options["provider"] = word.lower()
        elif not word.startswith("-") and "model" not in options:
            options["model"] = word
        else:
            raise InputError(f"write {COMMANDS['model'].usage}, or a value after {', '.join(MODEL_FLAGS)}")
    return options


@_command("/cost", "Show what this conversation has spent.")
def _cost(conversation: Conversation, _: str) -> None:
    totals = Totals.of([usage for _, usage in conversation.spent])
    note("\n".join(totals_lines(totals, Counter(state for state, _ in conversation.spent))))


@_command("/trace [--full|FILE.html]", "Show the last run, or write it as a page.")
def _trace(conversation: Conversation, argument: str) -> None:
    from rlm_cli.views.page import write_page
    from rlm_cli.views.text import show_run

    if not conversation.last_run:
        raise InputError("nothing has run yet; ask a question first")
    if argument in ("", "--full"):
        show_run(conversation.last_run, full=bool(argument), stderr=True)
        return
    path = Path(_path(argument.removeprefix("--html ")))
    if path.suffix.lower() != ".html":
        raise InputError(f"write {COMMANDS['trace'].usage}; `rlm trace RUN` shows an earlier run")
    write_page(conversation.last_run, path)
    note(f"Wrote {path}")


@_command("/verbose", "Turn the live display of scripts on or off.")
def _verbose(conversation: Conversation, _: str) -> None:
    conversation.verbose = not conversation.verbose
    note(f"Scripts are {'shown' if conversation.verbose else 'hidden'}.")


@_command("/new", "Forget earlier answers and remembered values.")
def _new(conversation: Conversation, _: str) -> None:
    conversation.forget()
    note("Earlier answers and remembered values are forgotten.")


@_command("/help", "Show this.")
def _help(conversation: Conversation, _: str) -> None:
    width = max(len(command.usage) for command in COMMANDS.values())
    note("\n".join([*(f"{each.usage:{width}}  {each.help}" for each in COMMANDS.values()), _KEYS]))


@_command("/quit", "Leave.")
def _quit(conversation: Conversation, _: str) -> None:
    raise Quit
