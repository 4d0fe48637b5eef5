"""The command that would take a run to its end."""

import math
import shlex

from rlm_core.limits import DEFAULT_MAX_COST, Limits
from rlm_core.trace.history import History
from rlm_core.trace.record import Trace

# Stop reasons that are fields of `Limits`, and those that need only another try.
_LIMITS = ("max_iterations", "max_depth", "max_subcalls", "max_tokens", "max_cost", "timeout")
_PASSING = ("provider_error", "failed_calls", "interrupted")
_NOT_LIVE_MODELS = ("replay", "none")


def resume_command(trace: Trace) -> str | None:
    """None for a run that is complete, that has no trace file, or that a resume would not help."""
    limits = _raised_limits(trace)
    if limits is None or not trace.path or trace.started.model in _NOT_LIVE_MODELS:
        return None
    if trace.started.memory is None:
        return None
    if trace.started.settings.get("tools"):
        return None  # Only the program that has them can go on.
    words = ["rlm", "resume"]
    if trace.path.resolve() == History().path_for(trace.started.run_id).resolve():
        words.append(trace.started.run_id)
    else:
        # A trace from outside the history may not choose its own files.
        words.append(str(trace.path))
        inputs = trace.started.inputs.get("context")
        for name in inputs if isinstance(inputs, list) else ():
            words += ["--context-file", str(name)]
    for name, value in limits.items():
        words += [f"--{name.replace('_', '-')}", f"{value:.15g}"]
    return shlex.join(words)


def _raised_limits(trace: Trace) -> dict[str, float] | None:
    ended = trace.ended
    if not ended:
        return {}
    if ended.stop_reason in _LIMITS:
        return _doubled(ended.stop_reason, trace) | ended.needed_limits
    # An answer that did without a job, as an estimate does, can be made exact.
    lacks_job = ended.needed_limits.keys() & {"max_cost", "max_tokens"}
    return ended.needed_limits if lacks_job or ended.stop_reason in _PASSING else None


def _doubled(name: str, trace: Trace) -> dict[str, float]:
    """How much more the run needs is not known."""
    if (limit := trace.started.limits.get(name)) is None:
        name, limit = "max_cost", DEFAULT_MAX_COST
    if not (isinstance(limit, int | float) and limit):
        return {"max_subcalls": Limits.max_subcalls}
    # A yes to a job may have let the run spend more than the limit that it began with.
    spent = {"max_cost": trace.spent.dollars, "max_tokens": trace.spent.tokens}.get(name, 0)
    return {name: 2 * (math.ceil(spent) if spent > limit else limit)}
