"""The program that runs readers. A parser that crashes or never ends takes only this process with it.

A request is a line of JSON and then the file's bytes. Its reply is one line of JSON.
"""

import json
import os
import sys
import threading
import time

from rlm_common.errors import InputError
from rlm_store.sources.formats import FORMATS, Format
from rlm_store.sources.omissions import damaged
from rlm_store.sources.readers.limits import (
    MAX_MEMORY_BYTES,
    SECONDS_A_MEGABYTE,
    STEP_SECONDS,
    TIMER,
    OverLimit,
)

OUT_OF_MEMORY = 3


def reply_to(format: Format, data: bytes, name: str) -> bytes:
    """The document, or why the file is refused."""
    try:
        reply = {"document": vars(format.load_reader()(data, name))}
    except Exception as error:  # each format's parser has errors of its own
        if isinstance(error, OverLimit):
            error = error.refusal(name)
        refusal = error if isinstance(error, InputError) else damaged(name, format.name, error)
        reason = getattr(refusal, "reason", "unreadable")
        is_final = not isinstance(error, ImportError | MemoryError | OSError)
        reply = {"refusal": {"message": str(refusal), "reason": reason, "is_final": is_final}}
    return json.dumps({"name": name, **reply}).encode() + b"\n"


def serve(parent: int) -> None:
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    TIMER.is_on = True
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not be taken for a reply
    while line := sys.stdin.buffer.readline():
        format_name, name, size = json.loads(line)
        format = next(format for format in FORMATS if format.name == format_name)
        data = sys.stdin.buffer.read(size)
        TIMER.allow(STEP_SECONDS + SECONDS_A_MEGABYTE * size / 1e6)
        replies.write(reply_to(format, data, name))
        replies.flush()


def _watch(parent: int) -> None:
    import psutil

    process = psutil.Process()
    while os.getppid() == parent:
        if process.memory_info().rss > MAX_MEMORY_BYTES:
            os._exit(OUT_OF_MEMORY)
        time.sleep(0.05)
    os._exit(0)
