"""What the terminal and the page both say about a run."""

import os
from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from rlm_common.wording import byte_size, dollars, plural
from rlm_core.trace import Call, Started
from rlm_core.trace.outline import Outline, TurnNode
from rlm_core.trace.spending import Spending

_NAMED_FILES = 3
_KEPT_OPENING = 16


def cost_of(calls: Sequence[Call]) -> float | None:
    return Spending.of(calls).cost


def one_line(text: str, length: int) -> str:
    line = " ".join(text[: 20 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def told_apart(calls: Sequence[Call]) -> list[tuple[Call, str]]:
    """Each call with its prompt, less most of an opening that all share: a loop's prompts differ late."""
    prompts = [call.prompt for call in calls]
    opening = os.path.commonprefix(prompts) if len(prompts) > 1 else ""  # noqa: RUF071
    shared = max(opening.rfind(" "), opening.rfind("\n"))
    if shared <= _KEPT_OPENING:
        return [(call, call.prompt) for call in calls]
    return [(call, f"{opening[:_KEPT_OPENING].rstrip()}…{call.prompt[shared:]}") for call in calls]


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def price(cost: float) -> str:
    """Dollars, with digits enough for one small call."""
    return f"${cost:.6f}" if 0 < cost < 0.001 else dollars(cost)


def local_time(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def spending(calls: Sequence[Call]) -> list[str]:
    tokens, cost = sum(call.tokens.total for call in calls), cost_of(calls)
    return [plural(tokens, "token"), *([] if cost is None else [price(cost)])] if tokens else []


def problem_of(call: Call) -> str | None:
    unfinished = {"length": "the reply was cut short", "refusal": "the model refused"}
    return call.error or unfinished.get(call.finish)


def title(started: Started) -> str:
    return started.question if started.script is None else "A script run by hand"


def turn_name(turn: TurnNode, started: Started) -> str:
    if started.script is not None and not turn.calls:
        return "Script"
    return "Last call, at the limit" if turn.is_last_call else f"Turn {turn.number}"


def turn_script(turn: TurnNode, started: Started) -> str:
    return turn.script if turn.ran or turn.calls else started.script or ""


def turn_facts(turn: TurnNode) -> list[str]:
    """Its times, and what it spent together with all that it started."""
    facts = [f"model {duration(sum(call.end - call.start for call in turn.calls))}"] if turn.calls else []
    if turn.ran:
        facts.append("script " * bool(turn.calls) + duration(turn.ran.end - turn.ran.start))
    return facts + spending(turn.all_calls())


def run_facts(run: Outline) -> list[str]:
    started = run.started
    facts = [started.run_id, local_time(started.time)]
    if started.script is None or run.calls:
        below = "" if started.sub_model == started.model else f", {started.sub_model} below the root"
        facts.append(started.model + below)
    if started.context_bytes:
        names = list(islice(started.fingerprints, _NAMED_FILES))
        files = (
            ", ".join(names)
            if started.context_files <= _NAMED_FILES
            else plural(started.context_files, "file")
        )
        facts.append(f"{files} ({byte_size(started.context_bytes)})")
    if started.exchanges:
        facts.append(f"follows {plural(len(started.exchanges), 'earlier question')}")
    if run.resumed_at:
        facts.append(f"resumed {plural(len(run.resumed_at), 'time')}")
    if run.retries:
        facts.append(f"retried {plural(len(run.retries), 'time')}")
    return facts


def ending(run: Outline) -> str | None:
    """Why there is no full answer."""
    go_on = f" To go on: rlm resume {run.started.run_id}" if run.path else ""
    return {
        "running": "This run is still going; calls in flight are not shown.",
        "killed": f"This run was killed before it could end.{go_on}",
        "interrupted": f"This run was interrupted.{go_on}",
    }.get(run.state, run.ended.error if run.ended else None)


def answer_name(run: Outline) -> str:
    return {"answered": "Answer", "partial": "Partial answer"}.get(run.state, "Last output")


def answer(run: Outline) -> str:
    """A script's output is not its answer, though the trace keeps it as the best that there is."""
    if run.started.script is not None:
        return next((ran.cell.answer or "" for ran in run.cells.values() if not ran.depth), "")
    return run.ended.answer if run.ended else ""
