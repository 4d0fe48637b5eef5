"""Stand-in models and a way to run the command, shared by the tests."""

import json
import os
import subprocess
import sys
from pathlib import Path

from rlm_core import Limits, Rlm
from rlm_providers import ScriptedProvider
from tests.judging import obliging

ROOT = Path(__file__).resolve().parent.parent
RLM = str(Path(sys.executable).with_name("rlm"))
# Too large to be shown whole.
LOG = "".join(f"{n} {'ERROR disk full' if n % 100 == 0 else 'INFO all is well'}\n" for n in range(1, 1001))
COUNT_ERRORS = 'final_answer(ctx_count("ERROR"));'


def cases(name):
    lines = (ROOT / "tests" / "cases" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def stand_in(prompt):
    """The reply that tests/cases/fanout.jsonl assumes."""
    return ["yes", "no", "3", "mammal", "Yes, 1950s"][len(prompt) % 5]


def model(*turns, llm=stand_in, child='final_answer("n=" + ctx_slice(0, ctx_len()).bytes());'):
    """The root says `turns`, then repeats the last. `llm` is given a prompt, and `child` a request."""

    def respond(request):
        if request.turn is None and (request.cache_system or request.schema):
            return obliging(request)
        if request.turn is None:
            return llm(request.messages[0].content)
        if request.turn.depth:
            return child(request) if callable(child) else child
        return turns[min(len(request.messages) // 2, len(turns)) - 1]

    return ScriptedProvider(respond)


def served(*turns, llm=stand_in):
    """The same for `ModelServer`, with no children."""

    def reply(messages):
        if messages[0]["role"] != "system":
            return llm(messages[0]["content"])
        return turns[min(len(messages) // 2, len(turns)) - 1]

    return reply


def ask(provider, context=LOG, *, limits=None, **options):
    return Rlm(provider, limits=Limits(**limits or {})).run("How many errors?", context, **options)


def told(provider, turn):
    """What the root was told at the start of this turn, counted from 1."""
    requests = [request for request in provider.requests if request.turn and not request.turn.depth]
    return requests[turn - 1].messages[-1].content


def prompts(provider):
    return [request.messages[0].content for request in provider.requests if request.turn is None]


def rlm(*arguments, stdin="", cwd=None, env=None):
    return subprocess.run(
        [RLM, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=120,
        check=False,
    )
