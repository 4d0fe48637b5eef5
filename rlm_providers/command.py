"""Any program as the model: the prompt on its stdin, the reply on its stdout."""

import asyncio
import contextlib
import os
import re
import signal
from collections.abc import Sequence
from typing import cast

from rlm_providers.base import DEFAULT_TIMEOUT, Message, Reply, Request, Tokens
from rlm_providers.errors import CallFailed, ModelNotConfigured, PromptTooLong, ProviderError, TransientError
from rlm_providers.failures import OVERFLOW, SEND_LESS
from rlm_providers.redaction import quotable, without_keys
from rlm_providers.replies import finished
from rlm_providers.tokens import estimate_tokens

_MOST_STDOUT = 16 << 20
_KEPT_STDERR = 64 << 10
_CANNOT_RUN = (126, 127)  # The shell's statuses for a program that it cannot find or start.
_BUSY = re.compile(r"rate.?limit|too many requests|overloaded", re.IGNORECASE)


class CommandProvider:
    """Runs `command` once a call: a string through the shell, or a list of arguments as it is."""

    model = "command"  # The command itself may hold a key, so it is never shown.
    concurrency = 4

    def __init__(self, command: str | Sequence[str], *, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not "".join(command).strip():
            raise ModelNotConfigured("the model command is empty; give --llm-cmd a program to run")
        self._arguments = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        self._timeout = timeout

    @property
    def identity(self) -> str:
        # The folder decides what `./model` or `python -m model` runs.
        return without_keys(repr((self._arguments, os.getcwd())))

    async def complete(self, request: Request) -> Reply:
        prompt = _render(request.messages)
        process = await self._run(prompt.encode("utf-8", "replace"))
        if len(process.stdout) > _MOST_STDOUT:
            raise ProviderError(f"the model command printed over {_MOST_STDOUT >> 20} MB, which is no reply")
        text = process.stdout.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
        if status := process.transport.get_returncode():
            # Some programs print their errors on stdout.
            raise _failure(status, quotable(f"{process.complaint} {text}"))
        return finished(Reply(without_keys(text), Tokens(input=estimate_tokens(prompt))), request)

    async def aclose(self) -> None:
        pass

    async def _run(self, stdin: bytes) -> "_Process":
        process = _Process(stdin)
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: process, *self._arguments, start_new_session=True
            )
        except OSError as error:
            raise ProviderError(
                f"cannot start the model command {self._arguments[0]}: {error.strerror}"
            ) from None
        try:
            await asyncio.wait_for(process.closed.wait(), self._timeout)
        except TimeoutError:
            said = f" (it said: {quotable(process.complaint)})" if process.complaint else ""
            raise CallFailed(
                f"the model command timed out after {self._timeout:g} s; "
                f"check that it reads the prompt from stdin and then exits{said}",
                billed=True,
            ) from None
        finally:
            await process.stop()
        return process


class _Process(asyncio.SubprocessProtocol):
    """One run of the command, in a process group of its own that does not outlive it."""

    def __init__(self, stdin: bytes) -> None:
        self._stdin = stdin
        self._stderr = bytearray()
        self._exited = asyncio.Event()
        self.stdout = bytearray()
        self.closed = asyncio.Event()

    @property
    def complaint(self) -> str:
        return self._stderr.decode("utf-8", "replace").strip()

    async def stop(self) -> None:
        try:
            if not self._exited.is_set():
                self._kill_group()
                await self._exited.wait()
        finally:
            self.transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)
        pipe = cast(asyncio.WriteTransport, self.transport.get_pipe_transport(0))
        pipe.write(self._stdin)
        pipe.write_eof()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr += data
            del self._stderr[:-_KEPT_STDERR]
        elif len(self.stdout) <= _MOST_STDOUT:
            self.stdout += data
        else:
            self.closed.set()

    def process_exited(self) -> None:
        self._kill_group()  # What it left running would hold the pipes open.
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def _kill_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.transport.get_pid(), signal.SIGKILL)


def _failure(status: int, said: str) -> ProviderError:
    ending = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
    message = f"the model command {ending}: {said or 'it printed nothing; try it by hand'}"
    if OVERFLOW.search(said):
        return PromptTooLong(f"the prompt is too long; {SEND_LESS} ({message})")
    if _BUSY.search(said):
        return TransientError(message, rate_limited=True)
    return ProviderError(message) if status in _CANNOT_RUN else CallFailed(message)


def _render(messages: Sequence[Message]) -> str:
    if len(messages) == 1 and messages[0].role == "user":
        return messages[0].content
    # The rule is longer than any in the messages, so that their text cannot pose as a turn.
    longest = max(
        (len(run) for m in messages for run in re.findall(r"^=+(?= \w+ =)", m.content, re.M)), default=0
    )
    rule = "=" * max(3, longest + 1)
    turns = "".join(f"{rule} {m.role} {rule}\n{m.content}\n\n" for m in messages)
    return (
        "You are the assistant in the conversation below. Write the assistant's next turn and nothing else: "
        f"no heading, and no turn for the user.\n\n{turns}{rule} assistant {rule}\n"
    )
