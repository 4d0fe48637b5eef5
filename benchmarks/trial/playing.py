"""Plays one question on one engine, and counts every call."""

import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.trial.engines import ENGINES, unrendered
from benchmarks.trial.question import Question
from benchmarks.trial.stand_in import StandIn
from rlm_providers import estimate_tokens
from tests.model_server import ModelServer


@dataclass
class Model:
    """The player answers the root's turns, and the sub-calls that the stand-in cannot."""

    question: str
    player: list[str]
    stand_in: StandIn
    calls: list[dict] = field(default_factory=list)

    def __call__(self, messages: list[dict]) -> str:
        messages = unrendered(messages)
        texts = [message["content"] for message in messages]
        is_turn = len(texts) > 1 and self.question in texts[1]
        served_by = "root" if is_turn else "stand-in"
        if is_turn or (reply := self.stand_in.reply("\n\n".join(texts))) is None:
            served_by = "root" if is_turn else "player"
            prompt = "".join(f"=== {message['role']} ===\n{message['content']}\n\n" for message in messages)
            played = subprocess.run(
                self.player, input=prompt, capture_output=True, encoding="utf-8", check=True
            )
            reply = played.stdout.strip()
        tokens = {"tokens_in": sum(map(estimate_tokens, texts)), "tokens_out": estimate_tokens(reply)}
        self.calls.append({"by": served_by, **tokens})
        return reply


def play(question: Question, engine: str, player: str, folder: Path) -> dict:
    """The record of one run. `player` is a command, which gets `folder` as its last argument."""
    with tempfile.TemporaryDirectory() as scratch:
        (files := Path(scratch, "files")).mkdir()
        truth = question.generate(files)
        model = Model(question.text, [*shlex.split(player), str(folder)], StandIn(truth.facts))
        with ModelServer(model) as server:
            answer = ENGINES[engine](server.url, files, question.text, Path(scratch))
    return {
        "kind": question.kind,
        "right": truth.accepts(answer),
        "answer": answer,
        "expected": repr(truth.expected),
        "calls": model.calls,
    }
