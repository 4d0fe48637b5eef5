"""Plays a case's scripted turns in place of a model."""

from collections.abc import Iterable

from rlm_common.wording import plural
from rlm_core.trace import CellRan
from rlm_harness.cases import Case
from rlm_providers import ProviderError, Request, ScriptedProvider


def player(case: Case) -> ScriptedProvider:
    """Each call takes the next response, a child's too. Given labels, `llm` labels its prompt's lines."""
    responses = iter(case.responses)

    def respond(request: Request) -> str:
        if request.turn is None and case.labels:
            lines = request.messages[0].content.split("\n")
            return "\n".join(case.labels[line] for line in lines if line in case.labels)
        if (response := next(responses, None)) is None:
            raise ProviderError(f"no answer after the {plural(len(case.responses), 'scripted turn')}")
        return response

    return ScriptedProvider(respond)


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
