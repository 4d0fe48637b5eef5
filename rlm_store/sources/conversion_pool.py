"""The processes that run readers: one for each core at most, started on demand and ended once idle."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from rlm_store.sources.conversion_worker import OUT_OF_MEMORY
from rlm_store.sources.formats import Format
from rlm_store.sources.omissions import damaged
from rlm_store.sources.readers.limits import MAX_MEMORY_BYTES, OverLimit

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
IDLE_SECONDS = 3.0

# Not multiprocessing, which would import the user's main module again.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from rlm_store.sources.conversion_worker import serve; serve(int(sys.argv[1]))"
)


class _Worker:
    def __init__(self) -> None:
        self.idle_timer: threading.Timer | None = None
        self.process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, str(os.getpid()), *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                key: value for key, value in os.environ.items() if key.startswith(("PYTHON", "LD_", "DYLD_"))
            },
        )

    def ask(self, format: Format, data: bytes, name: str) -> bytes:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        with suppress(BrokenPipeError):
            requests.writelines([json.dumps([format.name, name, len(data)]).encode(), b"\n", data])
            requests.flush()
        if (reply := replies.readline()).endswith(b"\n"):
            return reply
        status = self.process.wait()
        if status == -signal.SIGVTALRM:
            raise OverLimit("takes far longer to read than a real document of its size").refusal(name)
        if status == OUT_OF_MEMORY:
            raise OverLimit(f"needs over {MAX_MEMORY_BYTES >> 30} GB of memory to read").refusal(name)
        raise damaged(name, format.name, f"its reader stopped with status {status}")

    def end(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class _Pool:
    def __init__(self) -> None:
        self.forget_workers()

    def forget_workers(self) -> None:
        self._lock = threading.Lock()
        self._places = threading.Semaphore(CORES)
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []

    def ask(self, format: Format, data: bytes, name: str) -> bytes:
        with self._places:
            worker = self._take()
            try:
                reply = worker.ask(format, data, name)
            except BaseException:
                self._end(worker)
                raise
            with self._lock:
                self._idle.append(worker)
                worker.idle_timer = threading.Timer(IDLE_SECONDS, self._retire, [worker])
                worker.idle_timer.daemon = True
                worker.idle_timer.start()
            return reply

    def kill_workers(self) -> None:
        for worker in list(self._workers):
            worker.process.kill()
            worker.process.wait()

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.idle_timer:
                    worker.idle_timer.cancel()
                if worker.process.poll() is None:
                    return worker
                self._end(worker)
            self._workers.add(worker := _Worker())
            return worker

    def _retire(self, worker: _Worker) -> None:
        with self._lock:
            if worker in self._idle:
                self._idle.remove(worker)
                self._end(worker)

    def _end(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.end()


POOL = _Pool()
atexit.register(POOL.kill_workers)
os.register_at_fork(after_in_child=POOL.forget_workers)
