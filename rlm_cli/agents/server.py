"""Serves the tools by MCP over stdin and stdout."""

import asyncio
import gc
import logging
import signal
import sys
import time
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import Any

from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError

from rlm_cli.agents.tools import Tool, Toolbox, ToolOutput
from rlm_cli.terminal import note, printable
from rlm_common.wording import clip
from rlm_core import RlmError
from rlm_store import clean_text

# Some clients give up on a call unless they hear of its progress.
_HEARTBEAT_SECONDS = 2
_WIND_DOWN_SECONDS = 1.5
_SWEEP_SECONDS = 1
_ERROR_CHARS = 2000

_log = logging.getLogger("rlm.mcp")


def serve(toolbox: Toolbox) -> None:
    """Serve until the client closes stdin."""
    if sys.stdin.isatty():
        note("rlm mcp is waiting for an MCP client. To add it to Claude Code: claude mcp add rlm -- rlm mcp")
    gc.freeze()  # so that a sweep need not visit the SDK
    # After a signal, asyncio.run would wait for the SDK's thread, which is blocked on stdin.
    session, loop = _Session(toolbox), asyncio.new_event_loop()
    interrupted = asyncio.Event()
    signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(interrupted.set))
    serving, waiting = loop.create_task(session.serve()), loop.create_task(interrupted.wait())
    loop.run_until_complete(asyncio.wait([serving, waiting], return_when=asyncio.FIRST_COMPLETED))
    loop.run_until_complete(session.wind_down())
    if interrupted.is_set():
        raise KeyboardInterrupt
    waiting.cancel()
    serving.result()


class _Session:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._places = {name: asyncio.Semaphore(tool.at_once) for name, tool in toolbox.tools.items()}
        self._calls: set[asyncio.Task[ToolOutput]] = set()
        self._next_sweep = 0.0

    async def wind_down(self) -> None:
        """Stop the calls under way, so that no model command outlives the server."""
        if self._calls:
            for call in self._calls:
                _cancel_once(call)
            await asyncio.wait(self._calls, timeout=_WIND_DOWN_SECONDS)

    async def serve(self) -> None:
        server = Server(
            "rlm",
            version=version("pyrslm"),
            instructions=self._toolbox.instructions,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        # The SDK points descriptor 1 at stderr only while it serves, and a buffered print would outlast that.
        async with stdio_server() as (incoming, outgoing):
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(*entry) for entry in self._toolbox.tools.items()])

    async def _call_tool(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in self._toolbox.tools:
            known = ", ".join(self._toolbox.tools)
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {clip(params.name, 100)!r}; use {known}")
        # A task of its own, since the SDK cancels a handler again at every await.
        call, start = asyncio.create_task(self._reply(params.name, params.arguments or {})), time.monotonic()
        self._calls.add(call)
        call.add_done_callback(self._forget)
        try:
            while not (await asyncio.wait([call], timeout=_HEARTBEAT_SECONDS))[0]:
                await request.session.report_progress(time.monotonic() - start)
        finally:
            _cancel_once(call)
        reply = call.result()
        if self._toolbox.verbose:
            note(f"{params.name} {params.arguments} in {time.monotonic() - start:.2f} s:\n{reply.text}")
        text = types.TextContent(type="text", text=printable(clean_text(reply.text)))
        return types.CallToolResult(content=[text], is_error=reply.failed)

    def _forget(self, call: asyncio.Task[ToolOutput]) -> None:
        """A finished run leaves too few objects to rouse the collector, yet they hold megabytes of text."""
        self._calls.discard(call)
        loop = call.get_loop()
        if loop.time() >= self._next_sweep:
            self._next_sweep = loop.time() + _SWEEP_SECONDS
            loop.call_at(self._next_sweep, gc.collect)

    async def _reply(self, name: str, given: dict[str, Any]) -> ToolOutput:
        """Whatever goes wrong is the tool's error, which the agent sees, and not the protocol's."""
        tool = self._toolbox.tools[name]
        try:
            arguments = tool.arguments.model_validate(given)
            async with self._places[name]:
                return await tool.run(arguments)
        except ValidationError as error:
            faults = "; ".join(f"`{each['loc'][0]}`: {each['msg']}" for each in error.errors())
            problem = f"{name} takes {', '.join(tool.arguments.model_fields)}. {faults}"
        except (ValueError, OSError, RlmError) as error:
            problem = str(error)
        except Exception as error:
            _log.debug("%s failed", name, exc_info=True)
            problem = f"internal error: {error!r}. With RLM_LOG=debug the server logs the details."
        return ToolOutput(clip(problem, _ERROR_CHARS), failed=True)


def _cancel_once(call: asyncio.Task[ToolOutput]) -> None:
    """A second time would cut its clean-up short."""
    if not call.cancelling():
        call.cancel()


def _described(name: str, tool: Tool) -> types.Tool:
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=tool.arguments.model_json_schema(),
        # A call that may spend money is one that a client should ask about.
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.calls_model, destructive_hint=False, open_world_hint=tool.calls_model
        ),
    )
