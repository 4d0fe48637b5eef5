"""What the real run and the scout share: the calls that have been started, and the reads already done."""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from .builtins import Builtin
from .display import pieces
from .errors import ScriptFailure
from .values import Value

_PIECE = 1 << 20


class Request(NamedTuple):
    """A host function with its arguments, which are known only by a digest so that they can be freed."""

    name: str
    digest: bytes

    @classmethod
    def of(cls, builtin: Builtin, arguments: Sequence[Value]) -> "Request":
        digest = hashlib.sha256()
        for argument in arguments:
            is_text = isinstance(argument, str)
            digest.update(b"\xff" if is_text else b"\xfe")  # neither occurs in UTF-8
            starts = range(0, len(argument), _PIECE) if is_text else ()
            for piece in (argument[at : at + _PIECE] for at in starts) if is_text else pieces(argument):
                digest.update(piece.encode(errors="surrogatepass"))
        return cls(builtin.name, digest.digest())


class Calls:
    def __init__(self, waker: threading.Event) -> None:
        self.made: Counter[Request] = Counter()  # by the real run, so far
        self.reads: dict[Request, Value | ScriptFailure] = {}  # by the scout, until the real run gets there
        self.unfinished: set[Future[str]] = set()
        self.finished = 0
        self._started: dict[tuple[Request, int], Future[str]] = {}
        self._waker = waker

    def find(self, request: Request, occurrence: int) -> Future[str] | None:
        return self._started.get((request, occurrence))

    def start(self, request: Request, occurrence: int, begin: Callable[..., Future[str]]) -> Future[str]:
        future = self._started[request, occurrence] = begin(occurrence=occurrence)
        self.unfinished.add(future)
        future.add_done_callback(self._finish)
        return future

    def take(self, request: Request, begin: Callable[..., Future[str]]) -> Future[str]:
        """The real run's next call of this kind, started now unless the scout has done so."""
        occurrence = self.made[request]
        self.made[request] += 1
        future = self.find(request, occurrence) or self.start(request, occurrence, begin)
        del self._started[request, occurrence]
        return future

    def _finish(self, future: Future[str]) -> None:
        self.unfinished.discard(future)
        self.finished += 1
        self._waker.set()
