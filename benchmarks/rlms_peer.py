"""Runs one question through `rlm query` and through PyPI's `rlms`, against the same scripted model."""

import compileall
import subprocess
import sys
from functools import cache

from benchmarks.common import RLM, ROOT, SCRATCH, Finished, run_process
from tests.model_server import ModelServer
from tests.support import served, stand_in

PEER = "rlms==0.1.3"
PEER_PROGRAM = """
import sys
from rlm import RLM
url, path = sys.argv[1:]
rlm = RLM(backend="openai", backend_kwargs={"model_name": "m", "base_url": url, "api_key": "none"})
print(rlm.completion(open(path, encoding="utf-8").read(), root_prompt="?").response)
"""


@cache
def _peer_python() -> str:
    """The peer's own environment; pip compiles its bytecode, and ours is compiled here."""
    folder = SCRATCH / "rlms"
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "-qq", PEER], check=True)
    for package in ROOT.glob("rlm_*"):
        compileall.compile_dir(package, quiet=1)
    return str(folder / "bin" / "python")


def ours(script: str, path: object, *options: object, latency: float = 0.0, runs: int = 3) -> Finished:
    with ModelServer(served(script), latency=latency) as server:
        return run_process(
            [RLM, "query", "?", "--context-file", path, "--base-url", server.url, *options], runs
        )


def theirs(code: str, path: object, *, latency: float = 0.0, runs: int = 3) -> Finished:
    """`code` leaves its answer in `result`."""
    turn = f'```repl\n{code}\nanswer["content"] = str(result)\nanswer["ready"] = True\n```'

    def reply(messages: list[dict]) -> str:
        return turn if len(messages) > 1 else stand_in(messages[0]["content"])

    python = _peer_python()
    with ModelServer(reply, latency=latency) as server:
        return run_process([python, "-c", PEER_PROGRAM, server.url, path], runs)


def check_agreement(work: str, mine: Finished, peer: Finished) -> None:
    if mine.stdout != peer.stdout or not mine.stdout.strip():
        raise RuntimeError(f"{work}: we answered {mine.stdout!r}, and rlms {peer.stdout!r}")
