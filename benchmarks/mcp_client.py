"""Times the MCP tools as an agent meets them: through the SDK's client, over a real server's stdio."""

import asyncio
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

from benchmarks.common import RLM, SCRATCH

Call = tuple[str, dict[str, Any]]


def time_tool_calls(
    folder: Path, calls: list[Call], options: Sequence[str] = ()
) -> tuple[float, list[tuple[float, str]]]:
    """Start `rlm mcp FOLDER` and make the calls in order.

    Gives the seconds until the tools are listed, and those of each call with its reply. A tool's error is
    raised. The server keeps a file open between calls only if it was last changed over 2 seconds before.
    """
    start_up, results = asyncio.run(_time(["mcp", str(folder), *options], calls))
    for (name, _), (_, result) in zip(calls, results, strict=True):
        if result.is_error:
            raise RuntimeError(f"{name} failed: {result.content[0].text}")
    return start_up, [(seconds, result.content[0].text) for seconds, result in results]


async def _time(command: list[str], calls: list[Call]) -> tuple[float, list[tuple[float, Any]]]:
    environment = {**os.environ, "RLM_HOME": str(SCRATCH / "home")}
    results = []
    start = time.perf_counter()
    async with Client(StdioServerParameters(command=RLM, args=command, env=environment)) as client:
        await client.list_tools()
        start_up = time.perf_counter() - start
        for name, arguments in calls:
            start = time.perf_counter()
            result = await client.call_tool(name, arguments)
            results.append((time.perf_counter() - start, result))
    return start_up, results
