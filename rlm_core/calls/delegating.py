"""The work of one `llm`, `rlm_call` or tool call, on the event loop. Each fails with a script's error."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from rlm_common.wording import byte_size, clip
from rlm_core.calls.orders import Order, Origin
from rlm_core.calls.run_state import RunState, SubAnswer
from rlm_core.digest import digest
from rlm_core.errors import MaxDepthExceeded, MaxIterationsExceeded, ScriptError, stop_reason
from rlm_core.lang import Fault, LimitFault
from rlm_core.trace import ChildEnded, ChildStarted, ToolCalled
from rlm_core.workspace import Workspace
from rlm_providers import CallFailed, Message, PromptTooLong, Reply, Request, RlmError, most_tokens

# Runs a child: (where it stands, its question, its workspace) to its answer.
RunChild = Callable[[Origin, str, Workspace], Awaitable[SubAnswer]]

_TRACED_ARGUMENT_CHARS = 4000


class OutOfSubcalls(LimitFault):
    """The run has used its sub-calls."""


class UselessReply(Fault):
    """A model answered, but to no purpose. The same call must not get the same reply again."""


async def ask(state: RunState, origin: Origin, key: str, prompt: str) -> SubAnswer:
    messages = (Message("user", prompt),)
    request = Request(messages, state.limits.max_reply_tokens, key=key)
    try:
        reply = await state.caller.call(Order(request, "llm", origin, state.sub_model, most_tokens(messages)))
    except PromptTooLong as error:
        raise Fault(
            f"llm: a prompt of {byte_size(len(prompt))} is too long ({error}). Send smaller pieces, "
            "such as those of ctx_split(bytes), or give the text to rlm_call(query, text)"
        ) from error
    except CallFailed as error:
        raise Fault(f"llm failed: {error}") from error
    if reply.finish == "stop" and reply.text.strip():
        return SubAnswer(reply.text)
    raise UselessReply(f"llm: the reply {_defect_of(reply, request)}" + _carrying(reply.text))


def _defect_of(reply: Reply, request: Request) -> str:
    if reply.used_up_by_reasoning:
        return "was cut short, as the model spent its tokens on reasoning; the user can set --sub-effort low"
    return {
        "length": f"was cut short at {request.max_output_tokens:,} tokens; ask for less in each call",
        "refusal": "was a refusal",
        "stop": "was empty; ask for a word such as NONE where there is nothing to say",
    }[reply.finish]


async def recurse(
    state: RunState, parent: Origin, child: Origin, query: str, workspace: Workspace, run_child: RunChild
) -> SubAnswer:
    with workspace:
        state.emit(
            ChildStarted(
                agent=child.agent,
                parent=parent.agent,
                turn=parent.turn,
                depth=child.depth,
                question=query,
                context_bytes=workspace.context.size,
                start=state.clock(),
            )
        )
        try:
            answer = await run_child(child, query, workspace)
        except RlmError as error:
            answer = SubAnswer("", error=error)
    problem = answer.error or (
        answer.ran_out and "the run's sub-calls were used up, so its answer is partial"
    )
    if not problem:
        state.emit(ChildEnded(agent=child.agent, answer=answer.text, end=state.clock()))
        if answer.failures:
            state.memo.forget(child.agent)  # A script that is sent again has the failed calls tried again.
        return answer
    stalled = isinstance(answer.error, ScriptError)
    state.emit(ChildEnded(agent=child.agent, error=str(problem), stalled=stalled, end=state.clock()))
    if isinstance(answer.error, MaxIterationsExceeded | MaxDepthExceeded):
        limit = stop_reason(answer.error)
        state.needed_limits[limit] = 2 * getattr(state.limits, limit)
    is_useless = isinstance(answer.error, ScriptError | MaxIterationsExceeded | MaxDepthExceeded)
    if answer.error and not is_useless and not isinstance(answer.error, CallFailed):
        raise answer.error
    kind = OutOfSubcalls if answer.ran_out else UselessReply if is_useless else Fault
    raise kind(f"rlm_call: the child did not finish: {problem}" + _carrying(answer.text)) from answer.error


async def call_tool(
    state: RunState,
    origin: Origin,
    name: str,
    arguments: Sequence[Any],
    occurrence: int,
    run: Callable[[], Awaitable[Any]],
) -> Any:
    spelled = json.dumps(list(arguments), ensure_ascii=False, sort_keys=True)
    key = digest("tool", origin.agent, state.caller.present_turn.get(origin.agent), name, spelled, occurrence)
    if key in state.trace.tool_values:
        return state.trace.tool_values[key]
    if key in state.trace.tool_errors:
        raise Fault(state.trace.tool_errors[key])
    shown, start = clip(spelled[1:-1], _TRACED_ARGUMENT_CHARS), state.clock()
    event = ToolCalled(
        key=key, agent=origin.agent, turn=origin.turn, name=name, arguments=shown, start=start, end=start
    )
    try:
        value = await run()
    except (Fault, LimitFault) as fault:
        state.emit(replace(event, error=str(fault), end=state.clock()))
        raise
    state.emit(replace(event, value=value, end=state.clock()))
    return value


def _carrying(text: str) -> str:
    return f". Its text so far: {clip(text, 2000)}" if text else ""
