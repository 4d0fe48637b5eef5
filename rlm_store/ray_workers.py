"""Converting and embedding on a Ray cluster. Bytes go out and results come back, so no disk is shared."""

import logging
import os
import re
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar
from unittest.mock import patch

from rlm_store.embedders import Embedder, RemoteEmbedder
from rlm_store.errors import StoreError
from rlm_store.sources import Document, InputError, Source
from rlm_store.sources.copies import Copies
from rlm_store.sources.formats import FORMATS
from rlm_store.workers import Workers

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Result = TypeVar("Result")

_RETRIES = 5  # of a task whose worker or node has died
_MOST_TASKS = 512
_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.2
_HOST_AND_PORT = re.compile(r"([\w.-]+):(\d+)")
_PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def ray_workers(address: str) -> Iterator[Workers]:
    """`address` is a cluster's, or "local" to start one. A connection that the program has made is used."""
    if not address.strip():
        raise StoreError('The address of a Ray cluster is empty. Give one, or "local".')
    try:
        import ray
    except ImportError:
        raise StoreError('Ingesting with Ray needs `pip install "pyrslm[ray]"`.') from None
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            _connect(ray, address)
        yield stack.enter_context(closing(RayWorkers(ray)))


def _connect(ray: Any, address: str) -> None:
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            with private_ray():
                ray.init(address, include_dashboard=False, **quiet)
            return
        if head := _HOST_AND_PORT.fullmatch(address):  # Ray would try a wrong one for many minutes
            socket.create_connection((head[1], int(head[2])), _CONNECT_SECONDS).close()
        ray.init(address, **quiet)
    except Exception as error:  # Ray has no one class for these
        raise StoreError(
            f"Cannot use Ray at {address!r}: {_last_line(error)} "
            'Give the address that `ray start --head` printed, or "local".'
        ) from error


@contextmanager
def private_ray() -> Iterator[None]:
    """A Ray that is started inside this listens on loopback only, and contacts nobody.

    Ray has no option for either. Its API server asks the clouds' metadata services where it is running,
    even with the dashboard and the usage statistics off, and nothing here needs that server.
    """
    with (
        patch.dict(os.environ, _PRIVATE),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


class RayWorkers(Workers):
    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._task = ray.remote(max_retries=_RETRIES)(_attempt)
        self._places = threading.Semaphore(_MOST_TASKS)
        self._is_closed = False

    def close(self) -> None:
        """Wait until no thread is inside Ray: one that called it after its shutdown would start a new one."""
        self._is_closed = True
        for _ in range(_MOST_TASKS):
            self._places.acquire()
        self._places.release(_MOST_TASKS)

    def conversions_at_once(self) -> int:
        # Two tasks a core, so that the next is there when one ends.
        return min(2 * max(1, int(self._ray.cluster_resources().get("CPU", 0))), _MOST_TASKS)

    def batches_at_once(self, embedder: Embedder) -> int:
        return 1 if isinstance(embedder, RemoteEmbedder) else self.conversions_at_once()

    def convert(self, source: Source) -> Document:
        format, data = source.format, source.data()
        # No text is left in a cache on another machine.
        sent = replace(source, file="", known_format=None, options=replace(source.options, cache=False))
        document, read = self._run(_convert, sent, data, format.name, format.version)
        source.skipped, source.unread, source.repaired = read.skipped, read.unread, read.repaired
        return document

    def embed(self, embedder: Embedder, texts: Sequence[str]) -> "ArrayLike":
        if isinstance(embedder, RemoteEmbedder):  # its server does the work, and its key stays here
            return embedder.embed(texts)
        return self._run(embedder.embed, texts)

    def _run(self, work: Callable[..., Result], *arguments: object) -> Result:
        try:
            with self._places:
                outcome: Result | InputError = self._wait_for(work, arguments)
        except self._ray.exceptions.RayError as error:
            raise StoreError(
                f"A Ray worker failed: {_last_line(error)} Every node needs the same pyrslm installed. "
                "What was stored is kept, and the same command carries on from there."
            ) from error
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    def _wait_for(self, work: Callable[..., object], arguments: tuple[object, ...]) -> Any:
        if not self._is_closed:
            task = self._task.remote(work, *arguments)
            while not self._is_closed:
                if self._ray.wait([task], timeout=_POLL_SECONDS)[0]:
                    return self._ray.get(task)
            self._ray.cancel(task)
        raise StoreError("The ingest has ended.")


def _attempt(work: Callable[..., Result], *arguments: object) -> Result | InputError:
    """Our own errors come back as values, since Ray would put a traceback into their messages."""
    try:
        return work(*arguments)
    except InputError as error:
        return error


def _convert(source: Source, data: bytes, format_name: str, version: int) -> tuple[Document, Source]:
    formats = [format for format in FORMATS if (format.name, format.version) == (format_name, version)]
    if not formats:
        raise StoreError(f"A Ray worker has another reader for {source.name}. Install the same pyrslm there.")
    source = replace(source, file=Copies().add([data]), known_format=formats[0])
    return Workers().convert(source), replace(source, file="")


def _last_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1].rstrip(".") + "."
