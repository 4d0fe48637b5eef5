"""Turning text into vectors: on this machine by default, or through an OpenAI-compatible server."""

import functools
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from rlm_common.errors import RlmError
from rlm_common.home import home_folder
from rlm_common.masking import Masker
from rlm_store.errors import EmbeddingError, StoreError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from rlm_providers.embeddings import EmbeddingServer

Vectors: TypeAlias = "NDArray[np.float32]"

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_WINDOW_TOKENS = 254  # and the two marks around them
_WINDOW_CHARACTERS = 2000  # under the API's 8,192 tokens an input, in any script
_REQUEST_INPUTS = 32  # under its 300,000 tokens a request
# A chunk from the middle of a private key has no other mark, and such a line means nothing to a search.
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{60,}={0,2}")


class Embedder(Protocol):
    """Anything with a name that gives a row of numbers for each text."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> "ArrayLike": ...


class LocalEmbedder:
    """MiniLM, quantised. It is downloaded on first use; after that nothing touches the network."""

    name = LOCAL_MODEL

    def embed(self, texts: Sequence[str]) -> "ArrayLike":
        from concurrent.futures import ThreadPoolExecutor

        _local_model()
        # One text a run needs no padding, and quantisation would make a vector depend on its batch.
        with ThreadPoolExecutor(_thread_count()) as pool:
            return list(pool.map(_embed_locally, texts))


def _thread_count() -> int:
    # Ray, like other schedulers, tells a task its share of the cores in this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min((int(share) if share.isdecimal() else os.cpu_count()) or 1, 16)


def _embed_locally(text: str) -> Vectors:
    """The sum over all tokens, a window at a time: no part of a long text is left out."""
    import numpy as np

    tokenizer, session = _local_model()
    opening, *tokens, closing = tokenizer.encode(text, padding=None, truncation=None).ids
    sums = []
    for window in np.array_split(np.array(tokens, np.int64), -(-len(tokens) // _WINDOW_TOKENS) or 1):
        ids = np.array([[opening, *window, closing]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        sums.append(session.run(None, inputs)[0][0].sum(axis=0))
    return np.asarray(sum(sums), np.float32)


def local_obstacle() -> str | None:
    """Why this machine cannot make vectors, if it cannot: onnxruntime has no wheel for some systems."""
    # Unless this is set before the import, onnxruntime reports its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime  # noqa: F401
    except ImportError:
        return (
            "Local vectors need onnxruntime, which is missing or cannot be loaded. "
            "Install it, or name a server's model with --embed-model"
        )
    return None


@functools.cache
def _local_model() -> tuple[Any, Any]:
    if obstacle := local_obstacle():
        raise EmbeddingError(obstacle)
    import onnxruntime
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tokenizers import Tokenizer

    def fetch(name: str) -> str:
        cached = try_to_load_from_cache(LOCAL_MODEL, name)
        return cached if isinstance(cached, str) else hf_hub_download(LOCAL_MODEL, name, token=False)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        tokenizer = Tokenizer.from_file(fetch("tokenizer.json")).compile()
        weights = fetch("onnx/model_quantized.onnx")
        return tokenizer, onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception as error:  # three libraries, with no base class in common
        raise EmbeddingError(
            f"Cannot load the embedding model {LOCAL_MODEL} (a download from huggingface.co): {error}"
        ) from error


class RemoteEmbedder:
    """A service's embeddings or, with `base_url`, those of a server that gets RLM_API_KEY and no other.

    Credentials in the text are masked before it is sent, unless `allow_secrets`.
    """

    def __init__(self, model: str, *, base_url: str | None = None, allow_secrets: bool = False) -> None:
        if base_url and not base_url.lower().startswith(("http://", "https://")):
            raise StoreError("The embedding server's URL must start with http:// or https://.")
        self.name = model
        self.base_url = base_url or None
        self._allow_secrets = allow_secrets

    def embed(self, texts: Sequence[str]) -> "ArrayLike":
        import numpy as np

        windows = [
            (index, text[start : start + _WINDOW_CHARACTERS])
            for index, text in enumerate(texts if self._allow_secrets else map(_masked, texts))
            for start in range(0, len(text), _WINDOW_CHARACTERS)
        ]
        sums: list[Any] = [0] * len(texts)
        for (index, text), row in zip(windows, self._vectors([text for _, text in windows]), strict=True):
            sums[index] += row * np.float32(len(text))
        return sums

    def _vectors(self, texts: list[str]) -> Vectors:
        import numpy as np

        batches = [texts[first : first + _REQUEST_INPUTS] for first in range(0, len(texts), _REQUEST_INPUTS)]
        try:
            return np.array(self._server.embed(batches), np.float32)
        except RlmError as error:
            raise EmbeddingError(f"Cannot embed with {self.name}: {error}") from error
        except (TypeError, ValueError) as error:
            raise EmbeddingError(f"{self.name} did not give one vector of numbers for each text") from error

    @functools.cached_property
    def _server(self) -> "EmbeddingServer":
        from rlm_providers.embeddings import EmbeddingServer

        return EmbeddingServer(self.name, self.base_url)


def _masked(text: str) -> str:
    return Masker(private_keys=lambda: "\n".join(_KEY_LINE.findall(text))).mask(text)


def choose_embedder(
    model: str | None, base_url: str | None = None, *, allow_secrets: bool = False
) -> Embedder | None:
    """The embedder that `--embed-model` and `--embed-base-url` name. None leaves the choice to the store."""
    if not model:
        if base_url:
            raise StoreError("--embed-base-url needs --embed-model, the name of the model on that server.")
        return None
    if model in ("local", LOCAL_MODEL) and not base_url:
        return LocalEmbedder()
    return RemoteEmbedder(model, base_url=base_url, allow_secrets=allow_secrets)


def approve(store: Path, embedder: RemoteEmbedder) -> None:
    """Note on this machine that its user sends this store's text to that server.

    The store holds only the model's name, so one from a stranger cannot send text anywhere.
    """
    note = _approval(store, embedder.name)
    note.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Renamed into place: a note cut short would read as OpenAI's own server.
    draft = note.with_suffix(f".{os.urandom(4).hex()}")
    draft.write_text(embedder.base_url or "", encoding="utf-8")
    draft.replace(note)


def approved(store: Path, model: str) -> RemoteEmbedder | None:
    note = _approval(store, model)
    return RemoteEmbedder(model, base_url=note.read_text(encoding="utf-8")) if note.exists() else None


def _approval(store: Path, model: str) -> Path:
    return home_folder() / "embedders" / hashlib.sha256(repr((str(store), model)).encode()).hexdigest()
