"""Takes the root agent from the first event of its trace to the last."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from rlm_common.option_names import with_option_names
from rlm_common.wording import clip, plural
from rlm_core.calls.run_state import RunState
from rlm_core.errors import ScriptError, status_of, stop_reason
from rlm_core.limits import Limits
from rlm_core.loop.agent import Agent
from rlm_core.loop.task import Task
from rlm_core.results import Caveat, Earlier, Result
from rlm_core.trace import Ended, Started
from rlm_core.trace.history import new_run_id
from rlm_core.trace.report import result_of
from rlm_core.workspace import Workspace

# How long calls that nobody waits for may take to land when a run ends normally.
_GRACE_SECONDS = 2.0
_MOST_TRACED_MEMORY_CHARS = 1_000_000
# Opens an earlier answer that lacked evidence, for the model and the caveats of a follow-up.
_PARTIAL = "[This answer was partial: "


def first_event(
    task: Task, workspace: Workspace, models: tuple[str, str], limits: Limits, settings: Mapping[str, Any]
) -> Started:
    memory = task.earlier.memory
    return Started(
        run_id=new_run_id(),
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        question=task.question,
        script=task.script,
        schema=task.schema.definition if task.schema else None,
        wants_confidence=task.wants_confidence,
        exchanges=[list(exchange) for exchange in task.earlier.exchanges],
        memory=memory if len(json.dumps(memory)) <= _MOST_TRACED_MEMORY_CHARS else None,
        inputs=workspace.recipe,
        notice=workspace.notice,
        context_bytes=workspace.context.size,
        context_files=len(workspace.context.files),
        fingerprints=workspace.context.fingerprints(),
        model=models[0],
        sub_model=models[1],
        limits=asdict(limits),
        settings=dict(settings),
    )


async def run_root(state: RunState, workspace: Workspace, task: Task) -> tuple[Result, BaseException | None]:
    """Run to the end, whichever that is. Give the result, and what kept it from being a full answer."""
    agent, read_before = Agent(state, workspace, task), workspace.context.bytes_read
    findings = agent.findings
    failure: BaseException | None = None
    try:
        await (agent.solve() if task.script is None else agent.run_by_hand(task.script))
    except BaseException as error:
        failure = error
    await state.close(_GRACE_SECONDS if failure is None or isinstance(failure, ScriptError) else 0)

    failure = failure or findings.coverage.shortfall()
    caveats = [
        *findings.coverage.caveats(),
        *_earlier_caveats(task),
        *_masking_caveats(state),
        *state.caveats(),
    ]
    ended = Ended(
        answer=findings.answer.text,
        status=status_of(failure),
        stop_reason=stop_reason(failure) if failure else "final_answer",
        error=str(failure) if isinstance(failure, Exception) else None,
        citations=findings.citations,
        caveats=[replace(caveat, message=with_option_names(caveat.message)) for caveat in caveats],
        needed_limits=state.needed_limits,
        usage=replace(state.trace.usage, seconds=state.clock()),
        bytes_read=workspace.context.bytes_read - read_before,
    )
    state.emit(ended)
    earlier = replace(task.earlier, memory=findings.memory)
    # A failed run's last output is no answer for a follow-up to build on.
    if task.script is None and ended.status != "failed":
        answer = f"{_PARTIAL}{failure}]\n{ended.answer}" if failure else ended.answer
        exchanges = (*earlier.exchanges, (task.question, answer))
        earlier = Earlier(exchanges, findings.memory, state.trace.started.fingerprints)
    result = result_of(state.trace, ended)
    return replace(
        result, value=findings.answer.value, last_cell=findings.last_cell, earlier=earlier
    ), failure


def _earlier_caveats(task: Task) -> list[Caveat]:
    partial = [asked for asked, answer in task.earlier.exchanges if answer.startswith(_PARTIAL)]
    return [
        Caveat("earlier_partial", f"this may build on the partial answer to {clip(asked, 100)!r}")
        for asked in partial[-1:]
    ]


def _masking_caveats(state: RunState) -> list[Caveat]:
    if not (state.masker and state.masker.count):
        return []
    masked = plural(state.masker.count, "credential")
    message = f"the models saw {masked} as [secret], and may have written that; --allow-secrets shows them"
    return [Caveat("masked_secrets", message)]
