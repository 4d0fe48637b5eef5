"""Reading very many small files in a second process, as their system calls are half of the work.

A thread would not help, since it would wait for the interpreter's lock after each call.
"""

import marshal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from subprocess import DEVNULL, PIPE, Popen

from rlm_store.sources.source import SMALL_BYTES, Source

_PIPE_BYTES = 1 << 20

# Whatever this cannot read, the caller tries for itself, and so learns what is wrong.
_PROGRAM = f"""
import marshal, os, sys

def read(path):
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            data = os.read(descriptor, {SMALL_BYTES})
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return data if len(data) < {SMALL_BYTES} else None

paths = marshal.loads(sys.stdin.buffer.read())
for at in range(0, len(paths), 100):
    batch = [read(path) for path in paths[at : at + 100]]
    marshal.dump(marshal.dumps(batch), sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


def prefetched(sources: Sequence[Source]) -> Iterator[Source]:
    """The `sources`, in order. A small file has its `early_bytes` until the next is asked for."""
    paths = [source.file if isinstance(source.file, str) else "" for source in sources]
    for source, data in zip(sources, chain(_contents(paths), repeat(None)), strict=False):
        source.early_bytes = data
        yield source
        source.early_bytes = None


def _contents(paths: list[str]) -> Iterator[bytes | None]:
    """It ends early if the process does."""
    command = [sys.executable, "-IS", "-c", _PROGRAM]
    with (
        suppress(OSError, EOFError),
        Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, pipesize=_PIPE_BYTES) as reader,
    ):
        assert reader.stdin and reader.stdout
        with reader.stdin:
            marshal.dump(paths, reader.stdin)
        while True:
            yield from marshal.loads(marshal.load(reader.stdout))
