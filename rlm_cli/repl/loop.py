"""Read, act, repeat: on a terminal, or from a pipe."""

import io
import re
import signal
import sys
import threading
from contextlib import suppress
from types import FrameType

from rlm_cli.main import report_error
from rlm_cli.repl.commands import Quit, act_on, show_context
from rlm_cli.repl.conversation import Conversation
from rlm_cli.repl.entries import piped_entries
from rlm_cli.terminal import note
from rlm_core import InputError
from rlm_core.trace import History

# Bytes that did not decode, and the zeros of UTF-16.
_NOT_TEXT = re.compile(r"[\x00\udc80-\udcff]")


def converse_from_pipe(conversation: Conversation) -> int:
    """Give the exit status of the worst entry: failed, then bad input, then partial."""
    if notice := conversation.inputs.workspace.notice:
        note(f"rlm: {notice}")
    statuses = set()
    lines = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="surrogateescape")
    with suppress(Quit):
        for entry in piped_entries(lines):
            statuses.add(_attempt(conversation, entry))
    return min(statuses - {0}, default=0)


def converse_on_terminal(conversation: Conversation) -> None:
    from rlm_cli.repl.prompt import Prompt

    history_file = None if conversation.settings.history is False else History().home / "repl_history"
    prompt = Prompt(history_file, lambda: conversation.inputs.is_empty)
    terminated = _note_termination()
    _greet(conversation)
    with suppress(Quit, EOFError):
        while True:
            try:
                if (entry := prompt.read()).strip():
                    _attempt(conversation, entry)
                    note("")
            except KeyboardInterrupt:
                if terminated.is_set():
                    raise
                note("(cancelled; Ctrl-D leaves)\n")


def _greet(conversation: Conversation) -> None:
    note(f"Model:   {conversation.describe_model()}")
    if conversation.inputs.is_empty:
        note("What is the context? Name a file, folder or URL, or paste lines. /help lists commands.\n")
    else:
        show_context(conversation)
        note("Ask a question. /help lists commands, and Ctrl-D leaves.\n")


def _attempt(conversation: Conversation, entry: str) -> int:
    try:
        if _NOT_TEXT.search(entry):
            raise InputError("an entry is not UTF-8 text; convert the input, for example with iconv")
        return act_on(conversation, entry) if entry.strip() else 0
    except (Quit, BrokenPipeError):
        raise
    except Exception as error:
        return report_error(error)


def _note_termination() -> threading.Event:
    """SIGTERM and SIGHUP arrive as interrupts, but unlike Ctrl-C they must end the REPL."""
    terminated = threading.Event()
    handlers = {ending: signal.getsignal(ending) for ending in (signal.SIGTERM, signal.SIGHUP)}

    def on_signal(number: int, frame: FrameType | None) -> None:
        terminated.set()
        if callable(handler := handlers[signal.Signals(number)]):
            handler(number, frame)

    for ending, handler in handlers.items():
        if callable(handler):
            signal.signal(ending, on_signal)
    return terminated
