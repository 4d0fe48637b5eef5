"""Private copies of inputs that can be read only once: pipes and URLs."""

import time
from collections.abc import Iterable
from functools import partial
from typing import IO
from urllib.parse import unquote, urlsplit

from rlm_common.errors import InputError
from rlm_store.sources.content import BLOCK_BYTES
from rlm_store.sources.copies import Copies, Copy
from rlm_store.sources.formats import by_media_type, by_suffix, suffix_of
from rlm_store.sources.omissions import printable
from rlm_store.sources.options import ReadOptions
from rlm_store.sources.source import Source

MAX_PIPE_BYTES = 32 << 30
MAX_URL_BYTES = 1 << 30
URL_SECONDS = 300
URL_SILENCE_SECONDS = 30


def copy_pipe(pipe: IO[bytes], name: str) -> Copy:
    return copy_stream(iter(partial(pipe.read, BLOCK_BYTES), b""), name, MAX_PIPE_BYTES)


def download(url: str, options: ReadOptions) -> Source:
    import httpx2

    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError(f"an input is not a valid URL ({error}); check its spelling") from None
    # A password stays out of every name and message, and a query string, which may hold a token, out of most.
    parts = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="")
    shown = parts._replace(query="").geturl()
    deadline = time.monotonic() + URL_SECONDS

    def in_time(chunks: Iterable[bytes]) -> Iterable[bytes]:
        for chunk in chunks:
            if time.monotonic() > deadline:
                raise InputError(f"{shown} took over {URL_SECONDS} s; download it and pass the file")
            yield chunk

    try:
        with httpx2.stream("GET", url, follow_redirects=True, timeout=URL_SILENCE_SECONDS) as response:
            if not response.is_success:
                status = f"{response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
                raise InputError(
                    f"{shown} answered {status}; check the URL, or download it and pass the file"
                )
            declared = response.headers.get("content-length", "")
            _check_size(int(declared) if declared.isdecimal() else 0, shown, MAX_URL_BYTES)
            file = copy_stream(in_time(response.iter_bytes()), shown, MAX_URL_BYTES)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise InputError(f"cannot fetch {shown}: {error}; check the URL and the network") from None
    name = printable(unquote(parts.path.rstrip("/").rpartition("/")[2])) or parts.netloc
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    format, suffix = by_media_type(media_type), suffix_of(name)
    if format or (media_type == "text/plain" and by_suffix(suffix).is_markup):
        suffix = format.suffixes[0] if format else ""
    return Source(name, parts.geturl(), True, file, suffix, options)


def copy_stream(chunks: Iterable[bytes], name: str, limit: int) -> Copy:
    def limited() -> Iterable[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            _check_size(size, name, limit)
            yield chunk

    return Copies().add(limited())


def _check_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} is over the limit of {limit >> 20:,} MB; save it and pass the file")
