"""Runs every case by every arm, several at a time."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

import rlm_core
from rlm_core import BudgetExceeded, Caveat, InputError, NoModel, ProviderError, Rlm
from rlm_core.calls.ledger import Amount
from rlm_core.digest import digest
from rlm_core.threads import in_thread, run_blocking
from rlm_core.workspace import ContextLike, InputOptions
from rlm_harness.arms import ARMS, ENGINE
from rlm_harness.cases import Case
from rlm_harness.contexts import Contexts
from rlm_harness.journal import Journal
from rlm_harness.metering import Meter
from rlm_harness.report import Attempt, Report, Slot
from rlm_harness.trial import Trial
from rlm_providers import identity_of

DEFAULT_WINDOW = 1_000_000

# Each run may fill a sandbox's memory, and more would only queue for the same calls.
_MOST_RUNS_AT_ONCE = 8
_MOST_ATTEMPTS = 1_000_000
_NO_MODEL = NoModel("the evaluation has no model: give it Rlm(provider), or set scripted=True")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What is about to be done. `done` and `spent` come from an earlier sitting; scripts have no `budget`."""

    cases: int
    attempts: int
    done: int
    caveats: Sequence[Caveat]
    budget: Amount | None = None
    spent: Amount = field(default_factory=Amount)
    is_priced: bool = False
    concurrency: int = 1


@dataclass
class Evaluation:
    """The tokens, dollars and concurrency in `rlm.limits` cover the whole evaluation; the rest, each run.

    `context` serves the cases that name none. With a `checkpoint` name, progress is kept until the end,
    and an evaluation with the same name, cases, data, model and options goes on from it unless `fresh`.
    """

    cases: Sequence[Case]
    rlm: Rlm = field(default_factory=lambda: Rlm(_NO_MODEL))
    _: KW_ONLY
    context: ContextLike = None
    inputs: InputOptions = field(default_factory=InputOptions)
    scripted: bool = False
    arms: Sequence[str] = (ENGINE,)
    repeat: int = 1
    window: int = DEFAULT_WINDOW
    checkpoint: str | None = None
    fresh: bool = False
    on_start: Callable[[Plan], None] = lambda plan: None
    on_attempt: Callable[[Attempt], None] = lambda attempt: None

    def run(self) -> Report:
        """A wrong key or a spent quota raises `ProviderError`. A spent budget gives the report so far."""
        return run_blocking(self.arun())

    async def arun(self) -> Report:
        cases = self._runnable_cases()
        slots = [
            Slot(id, arm, repeat)
            for repeat in range(1, self.repeat + 1)
            for id in cases
            for arm in dict.fromkeys(self.arms)
        ]
        with ExitStack() as stack:
            contexts = stack.enter_context(closing(Contexts(self.context, self.inputs)))
            await in_thread(lambda: contexts.survey(cases.values()))
            journal = stack.enter_context(closing(Journal(self._key(contexts), fresh=self.fresh)))
            meter = None if self.scripted else Meter(self.rlm, journal)
            done = dict(journal.done)
            self.on_start(_plan(len(cases), len(slots), contexts, journal, meter))
            trials = (
                Trial(cases[slot.id], slot, self.rlm, contexts, journal, meter, self.window)
                for slot in slots
                if slot not in done
            )
            stopped = await self._work_through(trials, done, meter)
            attempts = [done[slot] for slot in slots if slot in done]
            if attempts and all(attempt.status == "error" for attempt in attempts):
                raise ProviderError(
                    f"the model failed on every case, so there is no score: {attempts[0].reason}"
                )
            if not stopped:
                journal.discard()
        is_priced = bool(meter and meter.is_priced) and journal.is_priced
        return Report(
            model=self.rlm.provider.model if meter else "scripted",
            scripted=self.scripted,
            attempts=attempts,
            skipped=[case.id for case in self.cases if case.id not in cases],
            unfinished=len(slots) - len(attempts),
            stopped=stopped,
            tokens=journal.spent.tokens if meter else sum(attempt.tokens for attempt in attempts),
            cost=journal.spent.cost if is_priced else None,
            uncertain_tokens=journal.uncertain.tokens,
            uncertain_cost=journal.uncertain.cost if is_priced else None,
        )

    def _runnable_cases(self) -> dict[str, Case]:
        if not self.arms or not set(self.arms) <= set(ARMS):
            raise InputError(f"the arms are {', '.join(ARMS)}; not {', '.join(self.arms) or 'none'}")
        if self.scripted and set(self.arms) != {ENGINE}:
            raise InputError("only the engine has scripted turns; leave out --arms or --scripted")
        if not 0 < self.repeat * len(self.cases) <= _MOST_ATTEMPTS:
            raise InputError(f"the cases times --repeat must be between 1 and {_MOST_ATTEMPTS:,}")
        if len({case.id for case in self.cases}) < len(self.cases):
            raise InputError("two cases have the same id")
        if not isinstance(self.rlm.trace, bool):
            raise InputError("one file cannot hold the traces of an evaluation; use trace=True")
        cases = {case.id: case for case in self.cases if case.responses or not self.scripted}
        if not cases:
            raise InputError("no case has `harness_responses` to play; leave out --scripted to ask a model")
        return cases

    def _key(self, contexts: Contexts) -> str | None:
        """Names all that the results depend on. The budget is not among it, so that it can be raised."""
        if self.checkpoint is None or self.scripted:
            return None
        rlm = self.rlm
        return digest(
            self.checkpoint,
            [(case.id, contexts.fingerprint(case)) for case in self.cases],
            [identity_of(each) for each in (rlm.provider, rlm.sub_provider or rlm.provider)],
            replace(rlm.limits, max_tokens=1, max_cost=None, concurrency=None),
            # The prompts are put together all over the engine, so any change to it counts.
            [file.read_bytes() for file in sorted(Path(rlm_core.__file__).parent.rglob("*.py"))],
            rlm.instructions,
            [(tool.__name__, tool.__doc__) for tool in rlm.tools],
            [self.inputs.get(name) for name in ("embed_model", "allow_secrets")],
            sorted(set(self.arms)),
            self.repeat,
            self.window,
        )

    async def _work_through(
        self, trials: Iterator[Trial], done: dict[Slot, Attempt], meter: Meter | None
    ) -> str | None:
        """Add each trial's attempt to `done`. If the budget runs out, start no more, and say so."""
        stopped = None

        async def work() -> None:
            nonlocal stopped
            while not stopped and (trial := next(trials, None)):
                try:
                    done[trial.slot] = attempt = await trial.run()
                except BudgetExceeded as error:
                    stopped = str(error)
                    return
                # An outage is no result: a later sitting tries that case again.
                if attempt.status != "error":
                    trial.journal.finish(attempt)
                self.on_attempt(attempt)

        if meter:
            await meter.warm_up()
        at_once = min(meter.concurrency, _MOST_RUNS_AT_ONCE) if meter else 1
        workers = [asyncio.create_task(work()) for _ in range(at_once)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            if meter:
                await meter.close()
        return stopped


def _plan(cases: int, attempts: int, contexts: Contexts, journal: Journal, meter: Meter | None) -> Plan:
    plan = Plan(cases=cases, attempts=attempts, done=len(journal.done), caveats=contexts.caveats)
    if not meter:
        return plan
    return replace(
        plan,
        budget=meter.ledger.limit,
        spent=journal.spent,
        is_priced=meter.is_priced,
        concurrency=meter.concurrency,
    )
