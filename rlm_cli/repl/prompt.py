"""The line editor: history, completion and entries of several lines."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from rlm_cli.repl.commands import COMMANDS, MODEL_FLAGS, PROVIDERS
from rlm_cli.repl.entries import goes_on, split_command
from rlm_cli.terminal import note
from rlm_core.host import LIBRARIES
from rlm_core.lang import STANDARD
from rlm_providers.redaction import may_hold_credential, without_keys

# A longer entry is pasted data rather than something to type again.
_LONGEST_KEPT_ENTRY = 10_000
_LAST_WORD = re.compile(r"(?:\\ |\S)*\Z")
_LAST_NAME = re.compile(r"\w*\Z")


class Prompt:
    """Drawn on stderr, so that stdout can be sent to a file of answers."""

    def __init__(self, history_file: Path | None, awaits_context: Callable[[], bool]) -> None:
        self._awaits_context = awaits_context
        self._session: PromptSession[str] = PromptSession(
            history=_history(history_file),
            completer=_Completer(awaits_context),
            complete_while_typing=False,
            auto_suggest=AutoSuggestFromHistory(),
            multiline=True,
            prompt_continuation=lambda width, *_: [("ansibrightblack", "... ".rjust(width))],
            key_bindings=_key_bindings(),
            output=create_output(sys.stderr),
        )

    def read(self) -> str:
        """Raises EOFError at Ctrl-D, and KeyboardInterrupt at Ctrl-C."""
        name = "context" if self._awaits_context() else "rlm"
        # Its own handler for signals would swallow a request to terminate.
        return self._session.prompt([("bold ansicyan", f"{name}> ")], handle_sigint=False)


def _key_bindings() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def submit_or_go_on(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif goes_on(buffer.text):
            if buffer.text.endswith("\\"):
                buffer.document = Document(buffer.text[:-1])
            buffer.newline(copy_margin=False)
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline(copy_margin=False)

    return keys


class _PrivateHistory(FileHistory):
    def store_string(self, string: str) -> None:
        name, _ = split_command(string) or ("", "")
        is_risky = (name == "model" or "://" in string) and may_hold_credential(string)
        if not is_risky and len(string) <= _LONGEST_KEPT_ENTRY:
            # An entry that cannot be kept still runs.
            with suppress(OSError):
                _make_private(Path(os.fsdecode(self.filename)))
                super().store_string(without_keys(string))


def _make_private(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.touch(mode=0o600)
    path.chmod(0o600)


def _history(path: Path | None) -> History:
    if path:
        try:
            _make_private(path)
            return _PrivateHistory(path)
        except OSError as error:
            note(f"rlm: entries will not be kept in {path}: {error.strerror}")
    return InMemoryHistory()


class _Completer(Completer):
    def __init__(self, awaits_context: Callable[[], bool]) -> None:
        self._awaits_context = awaits_context

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor.lstrip()
        word = _ending(_LAST_WORD, typed)
        name, argument = split_command(typed) or (None, "")
        if typed == word and typed.startswith("/"):
            yield from _choices(word, {f"/{name} ": command.help for name, command in COMMANDS.items()})
        elif name == "model":
            yield from _choices(word, {f"{choice} ": "" for choice in PROVIDERS + MODEL_FLAGS})
        elif name == "run" and (start := _ending(_LAST_NAME, word)):
            functions = {
                f"{each.name}(": each.signature for table in (STANDARD, *LIBRARIES) for each in table
            }
            yield from _choices(start, dict(sorted(functions.items())))
        takes_path = name in ("load", "store", "trace") or (name == "run" and argument == word)
        if (takes_path and typed != word) or (
            name not in COMMANDS and typed != "/" and self._awaits_context()
        ):
            yield from _paths(word, complete_event)


def _ending(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text[-500:])
    return found[0] if found else ""


def _choices(word: str, helps: dict[str, str]) -> Iterator[Completion]:
    for choice, help in helps.items():
        if choice.startswith(word):
            yield Completion(choice, -len(word), display=choice.rstrip(" ("), display_meta=help)


def _paths(word: str, event: CompleteEvent) -> Iterator[Completion]:
    for found in PathCompleter(expanduser=True).get_completions(Document(word.replace("\\ ", " ")), event):
        if not found.display_text.startswith(".") or os.path.basename(word).startswith("."):
            slash = "/" if found.display_text.endswith("/") else ""
            yield Completion(found.text.replace(" ", "\\ ") + slash, display=found.display_text)
