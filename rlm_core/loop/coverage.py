"""What an answer does not cover, and whether that makes it partial."""

from rlm_common.wording import clip, plural
from rlm_core.errors import IncompleteAnswer
from rlm_core.host import Host
from rlm_core.results import Caveat
from rlm_core.workspace import Workspace

# The kinds of caveat that leave an answer partial, each of which is then its stop reason.
_SHORTFALLS = ("max_subcalls", "failed_calls", "unread_input")
_MOST_OF_A_KIND = 20


class Coverage:
    """Gathers one agent's caveats over its turns."""

    def __init__(self, workspace: Workspace, max_subcalls: int) -> None:
        self.ran_out = False
        self.failures: list[str] = []  # of the calls of the latest script
        self._workspace = workspace
        self._max_subcalls = max_subcalls
        self._from_scripts: dict[Caveat, None] = {}
        self._failed_earlier = 0

    def add_script(self, host: Host, *, has_failed: bool) -> list[Caveat]:
        """Take in what a script met, and give the caveats that are new."""
        self.ran_out |= host.calls.ran_out
        self._failed_earlier += len(self.failures)
        self.failures = host.calls.failures
        # An error that ended the script is no gap in an answer, but one that it caught may be.
        if not has_failed and not any(caveat.kind == "estimate" for caveat in host.caveats):
            self.failures = [*self.failures, *host.calls.refusals]
        if caught := host.calls.tool_failures[: -1 if has_failed else None]:
            failed, first = plural(len(caught), "tool call"), clip(caught[0], 300)
            host.caveat("failed_tools", f"a script went on after {failed} failed. The first: {first}")
        new = []
        for caveat in [*host.caveats, *host.calls.caveats]:
            alike = sum(known.kind == caveat.kind for known in self._from_scripts)
            if caveat not in self._from_scripts and alike < _MOST_OF_A_KIND:
                self._from_scripts[caveat] = None
                new.append(caveat)
        if self.failures:
            new.append(self._failed_calls())
        return new

    def caveats(self) -> list[Caveat]:
        found = []
        if self.ran_out:
            used = plural(self._max_subcalls, "sub-call")
            found.append(Caveat("max_subcalls", f"the run used all its {used}, so some calls were not made"))
        if self.failures:
            found.append(self._failed_calls())
        return [*found, *self._workspace.caveats(), *self.of_scripts()]

    def of_scripts(self) -> list[Caveat]:
        """The caveats that a child hands to its parent as they are."""
        failed = f"{plural(self._failed_earlier, 'model call')} failed in an earlier script"
        return [Caveat("earlier_failed_calls", failed)] * bool(self._failed_earlier) + list(
            self._from_scripts
        )

    def shortfall(self) -> IncompleteAnswer | None:
        grave = (caveat for caveat in self.caveats() if caveat.kind in _SHORTFALLS)
        return next((IncompleteAnswer(caveat.message, caveat.kind) for caveat in grave), None)

    def _failed_calls(self) -> Caveat:
        failed, first = plural(len(self.failures), "model call"), clip(self.failures[0], 300)
        return Caveat("failed_calls", f"{failed} failed in the last script. The first: {first}")
