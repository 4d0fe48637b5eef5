"""What one script's built-ins act on, and what they leave behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from rlm_core.calls.subcalls import ScriptCalls
from rlm_core.context import ContextChanged, ContextError, TooMuchText
from rlm_core.host.citing import Evidence
from rlm_core.lang import Fault, LimitFault
from rlm_core.lang.runtime.pattern import PatternError
from rlm_core.results import Caveat, Citation
from rlm_core.workspace import Workspace
from rlm_store import InputError

Step = Literal["PEEK", "SEARCH", "ANALYZE"]


@dataclass
class Host:
    workspace: Workspace
    calls: ScriptCalls
    evidence: Evidence
    steps: set[Step] = field(default_factory=set)
    citations: list[Citation] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)
    confidence: str | None = None

    def caveat(self, kind: str, message: str) -> None:
        """Say what this script's findings do not cover. Both the model and the user are told."""
        if (caveat := Caveat(kind, message)) not in self.caveats:
            self.caveats.append(caveat)

    @contextmanager
    def reading(self, step: Step | None = None) -> Iterator[Workspace]:
        """Read the workspace, with its errors turned into the script's. `step` counts as having read it."""
        try:
            yield self.workspace
        except ContextChanged as error:
            self.calls.stop = error
            raise LimitFault(str(error)) from error
        except TooMuchText as error:
            raise LimitFault(str(error)) from error
        except TimeoutError as error:
            raise LimitFault("the script ran out of time in this search; use a simpler pattern") from error
        except (ContextError, PatternError, InputError) as error:
            raise Fault(str(error)) from error
        if step:
            self.steps.add(step)
