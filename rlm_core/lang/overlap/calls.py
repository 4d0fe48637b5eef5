"""What the real run and the scout share: the calls that have been started, and the reads already done."""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from typing import NamedTuple

from rlm_core.lang.errors import LimitFault, ScriptFailure
from rlm_core.lang.runtime.declare import Builtin
from rlm_core.lang.runtime.display import pieces
from rlm_core.lang.runtime.values import Value

_PIECE = 1 << 20


class Invocation(NamedTuple):
    """A host function with its arguments, which are known only by a digest so that they can be freed."""

    name: str
    digest: bytes

    @classmethod
    def of(cls, builtin: Builtin, arguments: Sequence[Value]) -> "Invocation":
        digest = hashlib.sha256()
        for argument in arguments:
            digest.update(b"\xff")  # which UTF-8 never has
            for piece in _slices(argument) if isinstance(argument, str) else pieces(argument):
                digest.update(piece.encode(errors="surrogatepass"))
        return cls(builtin.name, digest.digest())


def _slices(text: str) -> Iterator[str]:
    yield "="  # so that the string "1" differs from the number
    for start in range(0, len(text), _PIECE):
        yield text[start : start + _PIECE]


class TrackedCall(Future[Value]):
    """The future of a call whose host must know whether the script really makes it."""

    def reach(self) -> None:
        """The real run has come to this call. A failure raised here is the call's."""


def reply_of(future: Future[Value]) -> Value:
    try:
        return future.result()
    except CancelledError:
        raise LimitFault("the script was cancelled") from None
    except ScriptFailure as failure:
        raise failure.renewed() from None


class Calls:
    """A script's calls, from when either the scout or the real run starts one until the real run takes it."""

    def __init__(self, waker: threading.Event) -> None:
        self.made: Counter[Invocation] = Counter()  # by the real run, so far
        # By the scout, for the real run: each read's result, and what it passed to `when_used`.
        self.reads: dict[Invocation, tuple[Value | ScriptFailure, list[Callable[[], None]]]] = {}
        self.unfinished: set[Future[Value]] = set()
        self.finished = 0
        self.scouted = 0  # how many calls the scout has looked for
        self._started: dict[tuple[Invocation, int], Future[Value]] = {}
        self._waker = waker

    @property
    def early(self) -> int:
        """How many calls have been started that the real run has not come to."""
        return len(self._started)

    def find(self, invocation: Invocation, occurrence: int) -> Future[Value] | None:
        self.scouted += 1
        return self._started.get((invocation, occurrence))

    def start(
        self, invocation: Invocation, occurrence: int, begin: Callable[..., Future[Value]]
    ) -> Future[Value]:
        future = self._started[invocation, occurrence] = begin(occurrence=occurrence)
        self.unfinished.add(future)
        future.add_done_callback(self._finish)
        return future

    def take(self, invocation: Invocation, begin: Callable[..., Future[Value]]) -> Future[Value]:
        """The real run's next call of this kind, started now unless the scout has done so."""
        occurrence = self.made[invocation]
        self.made[invocation] += 1
        future = self._started.get((invocation, occurrence)) or self.start(invocation, occurrence, begin)
        del self._started[invocation, occurrence]
        if isinstance(future, TrackedCall):
            future.reach()
        return future

    def _finish(self, future: Future[Value]) -> None:
        self.unfinished.discard(future)
        self.finished += 1
        self._waker.set()
