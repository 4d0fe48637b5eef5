"""What stderr shows while an evaluation goes on."""

import sys

from rlm_cli.eval_report import verdict
from rlm_cli.progress import Watcher
from rlm_cli.terminal import note
from rlm_common.wording import dollars, plural
from rlm_core import ProviderError
from rlm_core.trace import Event, Started
from rlm_harness import Attempt, Evaluation, Plan, Report

_NAMED_FILES = 10


class EvalWatcher:
    def __init__(self, *, verbose: bool, resumable: bool) -> None:
        self._runs = Watcher(verbose=verbose)
        self._shows_attempts = verbose or sys.stderr.isatty()
        self._resumable = resumable
        self._done = self._errors = self._total = 0

    def run(self, evaluation: Evaluation, *, name_files: bool) -> Report:
        contexts = [case.context for case in evaluation.cases if isinstance(case.context, tuple)]
        files = list(dict.fromkeys(str(entry) for context in contexts for entry in context))
        if files and name_files and not evaluation.scripted:
            more = f" and {len(files) - _NAMED_FILES:,} more" if len(files) > _NAMED_FILES else ""
            note(f"rlm: the cases read {', '.join(files[:_NAMED_FILES])}{more}")
        try:
            return evaluation.run()
        except (KeyboardInterrupt, ProviderError):
            if kept := self._done - self._errors:
                advice = "; the same command goes on from here" if self._resumable else ""
                note(f"rlm: stopped with {kept:,} of {plural(self._total, 'attempt')} done{advice}")
            raise

    def on_start(self, plan: Plan) -> None:
        self._done, self._total = plan.done, plan.attempts
        for caveat in plan.caveats:
            note(f"rlm: {caveat.message}")
        if any(caveat.kind == "unread_input" for caveat in plan.caveats):
            note("rlm: an answer that lacks a file is partial, and so cannot pass")
        if not plan.budget:
            return
        budget, spent = (
            plural(amount.tokens, "token") + (f" and {dollars(amount.cost)}" if plan.is_priced else "")
            for amount in (plan.budget, plan.spent)
        )
        note(
            f"rlm: {plural(plan.attempts, 'attempt')} at {plural(plan.cases, 'case')}, "
            f"{plural(plan.concurrency, 'call')} at a time. The budget for them all is {budget}"
            + ("" if plan.is_priced else " (no price is known)")
        )
        if plan.done or plan.spent.tokens:
            note(f"rlm: resuming with {plan.done:,} done and {spent} spent; --fresh starts again")

    def on_attempt(self, attempt: Attempt) -> None:
        self._done += 1
        self._errors += attempt.status == "error"
        if self._shows_attempts:
            note(f"[{self._done}/{self._total}] {attempt.id} ({attempt.arm}): {verdict(attempt)}")

    def on_event(self, event: Event) -> None:
        # What the inputs left out is said once, at the start.
        if not isinstance(event, Started):
            self._runs.show(event)
