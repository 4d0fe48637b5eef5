"""Plays a case's scripted turns in place of a model."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from rlm_common.wording import plural
from rlm_core.judge.lines import read_line, unescaped
from rlm_core.trace import CellRan
from rlm_harness.cases import Case
from rlm_providers import ProviderError, Request, ScriptedProvider


def player(case: Case) -> ScriptedProvider:
    """Each call takes the next response, a child's too. Given labels, they answer a script's own calls."""
    responses = iter(case.responses)

    def respond(request: Request) -> str:
        if request.turn is None and case.labels:
            lines = request.messages[-1].content.split("\n")
            if request.messages[0].role == "system":
                return _judge_batch(lines, case.labels, request.schema)
            return "\n".join(case.labels[line] for line in lines if line in case.labels)
        if (response := next(responses, None)) is None:
            raise ProviderError(f"no answer after the {plural(len(case.responses), 'scripted turn')}")
        return response

    return ScriptedProvider(respond)


def _judge_batch(lines: list[str], labels: Mapping[str, str], schema: Mapping[str, Any] | None) -> str:
    """An item gets the label of the text that it is, or else of the first that it holds."""
    items = [unescaped(item) for _, item in filter(None, map(read_line, lines))]
    texts = [item if item in labels else next((t for t in labels if t in item), None) for item in items]
    if not schema:
        return "\n".join(f"{number}: {labels.get(text or '', '')}" for number, text in enumerate(texts, 1))
    fields = schema["properties"] if len(items) == 1 else schema["properties"]["items"]["items"]["properties"]
    rows = [
        {name: text if name.endswith("_quote") else labels.get(text or "") for name in fields}
        for text in texts
    ]
    return json.dumps(rows[0] if len(items) == 1 else [row | {"n": n} for n, row in enumerate(rows, 1)])


def derailment(cells: Iterable[CellRan]) -> str | None:
    """The first thing that scripted turns did not foresee. They cannot react, so the rest is noise."""
    for event in cells:
        turn = f"{'a child' if event.depth else 'the root'}'s turn {event.turn}"
        if event.refusal:
            return (
                f'the grounding rule refused the answer of {turn} ("{event.refusal}"). '
                "Compute the answer in the script, or print the evidence in an earlier turn"
            )
        if event.cell.error:
            return f"the script of {turn} failed: {event.cell.error}"
    return None
