"""Runs either engine against a model on loopback, and gives what its user would be shown."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.common import RLM, SCRATCH
from benchmarks.rlms_peer import PEER

# The --llm-cmd: it passes the prompt on, so that one model serves and counts both engines.
_RELAY = """
import json, sys, urllib.request
body = {"model": "m", "messages": [{"role": "user", "content": sys.stdin.read()}]}
reply = urllib.request.urlopen(sys.argv[1] + "/chat/completions", json.dumps(body).encode())
print(json.load(reply)["choices"][0]["message"]["content"])
"""


def ours(url: str, folder: Path, question: str, scratch: Path) -> str:
    relay = shlex.join([sys.executable, "-IS", "-c", _RELAY, url])
    command = [RLM, "query", question, "--context-file", ".", "--llm-cmd", relay, "--json"]
    finished = _run(command, folder, RLM_HOME=str(scratch / "home"))
    if not finished.stdout:
        raise RuntimeError(finished.stderr)
    result = json.loads(finished.stdout)
    unread = [caveat["message"] for caveat in result["caveats"] if caveat["kind"] == "unread_input"]
    return "\n".join([result["answer"] or result["error"] or "", *unread])


def theirs(url: str, folder: Path, question: str, scratch: Path) -> str:
    program, answer = Path(__file__).with_name("peer.py"), scratch / "answer"
    finished = _run([_peer_python(), "-I", program, url, folder, question, answer], scratch)
    if not answer.exists():
        raise RuntimeError(finished.stderr)
    return answer.read_text(encoding="utf-8")


ENGINES = {"rlm": ours, "rlms": theirs}


def unrendered(messages: list[dict]) -> list[dict]:
    """The messages that a --llm-cmd was given as one text, so that the wrapping is not counted."""
    text = messages[0]["content"]
    if len(messages) > 1 or not (rule := re.match(r"You are the assistant in .*\n\n(=+) ", text)):
        return messages
    parts = re.split(rf"\n\n{rule[1]} (\w+) {rule[1]}\n", text)[1:-2]
    return [{"role": role, "content": said} for role, said in zip(parts[::2], parts[1::2], strict=True)]


def _peer_python() -> Path:
    folder = Path(os.environ.get("RLM_TRIAL_PEER", SCRATCH / "trial-rlms"))
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin/pip", "install", "-qq", PEER, "pandas", "openpyxl", "pypdf"], check=True
        )
    return folder / "bin/python"


def _run(command: list, folder: Path, **variables: str) -> subprocess.CompletedProcess:
    environment = os.environ | variables
    return subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
