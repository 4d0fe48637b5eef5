"""Times the MCP tools as an agent meets them: through the SDK's client, over a real server's stdio."""

import asyncio
import os
import time
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

from benchmarks.common import RLM, SCRATCH


def time_tool_calls(folder: str | Path, calls: list[tuple[str, dict[str, Any]]]) -> tuple[float, list[float]]:
    """Start `rlm mcp FOLDER` and make the calls in order.

    Gives the seconds until the tools are listed, and those of each call. A tool's error is raised.
    The server keeps a file open between calls only if it was last changed over 2 seconds before.
    """
    start_up, seconds, errors = asyncio.run(_time(folder, calls))
    if errors:
        raise RuntimeError(errors[0])
    return start_up, seconds


async def _time(
    folder: str | Path, calls: list[tuple[str, dict[str, Any]]]
) -> tuple[float, list[float], list[str]]:
    environment = {**os.environ, "RLM_HOME": str(SCRATCH / "home")}
    server = StdioServerParameters(command=RLM, args=["mcp", str(folder)], env=environment)
    seconds, errors = [], []
    start = time.perf_counter()
    async with Client(server) as client:
        await client.list_tools()
        start_up = time.perf_counter() - start
        for name, arguments in calls:
            start = time.perf_counter()
            result = await client.call_tool(name, arguments)
            seconds.append(time.perf_counter() - start)
            if result.is_error:
                errors.append(f"{name} failed: {result.content[0].text}")
    return start_up, seconds, errors
