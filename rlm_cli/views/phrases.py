"""What the terminal and the page both say about a run and its turns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice

from rlm_common.wording import byte_size, dollars, plural
from rlm_core.trace import AttemptFailed, Call, Started
from rlm_core.trace.nodes import TurnNode
from rlm_core.trace.outline import Outline
from rlm_core.trace.resuming import resume_command
from rlm_core.trace.spending import Spending

_NAMED_FILES = 3
# A run's own error may be advice to the model, so the reader is told these instead.
_ENDINGS = {
    "running": "This run is still going. Calls in flight are counted at their worst case.",
    "killed": "This run was killed before it could end.",
    "interrupted": "This run was interrupted.",
    "max_iterations": "The model used all its turns (--max-iterations), so the answer may be incomplete.",
    "max_subcalls": "The run used all its sub-calls (--max-subcalls), so the answer is incomplete.",
    "max_tokens": "The run met its limit on tokens (--max-tokens), so the answer may be incomplete.",
    "max_cost": "The run met its limit on cost (--max-cost), so the answer may be incomplete.",
    "timeout": "The run met its limit on time (--timeout), so the answer may be incomplete.",
    "max_depth": "The model kept asking for children below the limit on depth (--max-depth).",
    "failed_calls": "Some model calls failed, so the answer leaves out what they would have found.",
    "unread_input": "Some of the input could not be read, so the answer leaves it out.",
    "script_error": "The run ended on a script's error, which is shown with that script.",
}


def one_line(text: str, length: int) -> str:
    line = " ".join(text[: 20 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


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


def spending(charges: Iterable[Call | AttemptFailed]) -> list[str]:
    spent = Spending.of(charges)
    cost = [] if spent.cost is None else [price(spent.cost)]
    return [plural(spent.tokens, "token"), *cost] if spent.tokens else []


def problem_of(call: Call) -> str | None:
    unfinished = {"length": "the reply was cut short", "refusal": "the model refused"}
    return (
        call.error or unfinished.get(call.finish) or (None if call.reply.strip() else "the reply was empty")
    )


def failed_attempts(attempts: Sequence[AttemptFailed]) -> str:
    """What these attempts cost, and the commonest reason that they failed."""
    reasons = Counter(attempt.error for attempt in attempts)
    reason = one_line(reasons.most_common(1)[0][0], 160)
    amount = " and ".join(spending(attempts))
    billed = (
        f"up to {amount} may be billed" if any(each.uncertain for each in attempts) else f"{amount} billed"
    )
    example = "such as " * (len(reasons) > 1)
    return f"{plural(len(attempts), 'attempt')} gave no usable reply; {billed} ({example}{reason})"


def title(started: Started) -> str:
    return started.question if started.script is None else "A script run by hand"


def turn_name(turn: TurnNode, started: Started) -> str:
    if started.script is not None and not turn.calls:
        return "Script"
    name = "Last call, at the limit" if turn.is_last_call else f"Turn {turn.number}"
    return f"{name}, not needed after the resume" if turn.superseded else name


def turn_script(turn: TurnNode, started: Started) -> str:
    return turn.script if turn.ran or turn.calls else started.script or ""


def turn_facts(turn: TurnNode) -> list[str]:
    """Its times, and what it spent together with all that it started."""
    facts = [f"model {duration(sum(call.end - call.start for call in turn.calls))}"] if turn.calls else []
    if turn.ran:
        facts.append("script " * bool(turn.calls) + duration(turn.ran.end - turn.ran.start))
    return facts + spending(turn.charges())


def run_facts(run: Outline) -> list[str]:
    started = run.started
    facts = [started.run_id, local_time(started.time)]
    if started.script is None or run.calls:
        below = "" if started.sub_model == started.model else f", {started.sub_model} below the root"
        facts.append(started.model + below)
    if started.context_bytes:
        names = ", ".join(islice(started.fingerprints, _NAMED_FILES))
        files = names if started.context_files <= _NAMED_FILES else plural(started.context_files, "file")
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
    if not run.ended:
        return _ENDINGS[run.state]
    if run.ended.status == "answered":
        return None
    return _ENDINGS.get(run.ended.stop_reason) or f"The run failed: {run.ended.error}"


def next_step(run: Outline) -> str | None:
    """The command that would go on with the run."""
    return None if run.state == "running" else resume_command(run)


def caveats(run: Outline) -> list[str]:
    """A run that has not ended has only what was known about its input at the start."""
    messages = [caveat.message for caveat in run.ended.caveats] if run.ended else []
    return messages or list(filter(None, [run.started.notice]))


def answer_name(run: Outline) -> str:
    return {"answered": "Answer", "partial": "Partial answer"}.get(run.state, "Last output")


def answer(run: Outline) -> str:
    """A script's output is not its answer, though the trace keeps it as the best that there is."""
    if run.started.script is not None:
        return next((ran.cell.answer or "" for ran in run.cells.values() if not ran.depth), "")
    return run.ended.answer if run.ended else ""
