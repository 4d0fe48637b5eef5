"""Hands what was read to a script: whole or as a stream, and noted for the placing of quotes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from rlm_core.context import Context, Room, TooMuchText
from rlm_core.host.host import Host, Step
from rlm_core.host.reading import Read
from rlm_core.lang import (
    LimitFault,
    Stream,
    bytes_left,
    when_used,
)

Batches = Callable[[Room], Iterable[list[Any]]]


def note(host: Host, read: Read) -> None:
    """Record a read for the placing of quotes, unless it was made ahead of time and is never used."""
    when_used(lambda: host.evidence.reads.note(read))


@contextmanager
def noted_read(host: Host, step: Step, read: Read, advice: str = "") -> Iterator[Context]:
    """Make a read and note it. `advice` says what to do instead if it gives too much text."""
    with host.reading(step) as workspace:
        try:
            yield workspace.context
        except TooMuchText as error:
            raise LimitFault(f"{error}; {advice}") from error
    note(host, read)


def array_of(host: Host, batches: Batches) -> Stream | list[Any]:
    """All the items at once if the script can hold them, and else a stream of them."""
    with suppress(TooMuchText):
        return list(chain.from_iterable(batches(Room(bytes_left()))))
    return stream_of(host, batches)


def stream_of(host: Host, batches: Batches) -> Stream:
    def read() -> Iterator[list[Any]]:
        with host.reading():
            try:
                for batch in batches(room := Room(bytes_left())):
                    yield batch
                    room.empty()
            except TooMuchText as error:
                raise LimitFault(f"{error}, in a single step; walk it with ctx_split(bytes)") from error

    return Stream(read)
