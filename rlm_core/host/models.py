"""Delegating to models."""

import json
from concurrent.futures import Future
from typing import Any

from rlm_core.host.host import Host
from rlm_core.lang import Effect, Fault, Library, Shown, display
from rlm_core.lang.runtime.values import plain

MODELS = Library()
REPORTING = Library()

_CONFIDENCE = ("high", "medium", "low")


@MODELS.function(
    "llm(prompt: string) -> string", "one model call, which sees only the prompt", effect=Effect.CALL
)
def llm(host: Host, prompt: str, *, occurrence: int) -> Future[str]:
    host.steps.add("ANALYZE")
    return host.calls.llm(prompt, occurrence)


@MODELS.function(
    "rlm_call(query: string, text: string|array) -> string",
    "a child run like this one over `text`; dearer than llm",
    effect=Effect.CALL,
)
def rlm_call(host: Host, query: str, text: str | list[Any], *, occurrence: int) -> Future[str]:
    host.steps.add("ANALYZE")
    if not isinstance(text, str):
        # Maps become JSON Lines, which the child has as a table.
        text = "\n".join(
            json.dumps(plain(each), ensure_ascii=False) if isinstance(each, dict) else display(each)
            for each in text
        )
    return host.calls.child(query, text, occurrence)


@MODELS.function(
    "budget() -> map",
    "what is left: #{subcalls, tokens, cost, seconds, turns, depth}",
    effect=Effect.BARRIER,
    varies=True,
    shown=Shown.NAMED,
)
def budget(host: Host) -> dict[str, Any]:
    return host.calls.budget()


@REPORTING.function(
    "confidence(level: string)", 'for a report: "high", "medium" or "low"', effect=Effect.WRITE
)
def confidence(host: Host, level: str) -> None:
    if level.lower() not in _CONFIDENCE:
        raise Fault('confidence takes "high", "medium" or "low"')
    host.confidence = level.lower()
