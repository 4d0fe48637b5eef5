"""What a run's scripts can read: a context and, if one is attached, a store."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar, Unpack, cast

from rlm_core.context import Context
from rlm_core.digest import digest
from rlm_providers.redaction import may_hold_credential
from rlm_store import Hit, InputError, MemoryIndex, Mode, ReadOptions, Store, choose_embedder
from rlm_store.sources import Found

T = TypeVar("T")
ContextLike = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None

# A longer text is not copied into a trace.
_SMALL_TEXT = 256 * 1024
# What a trace keeps of the inputs. A store remembers its embedder, so a trace never names a server.
RECIPE = ("context", "encoding", "include", "exclude", "store", "doc_id", "filter", "documents", "embed")


class InputOptions(TypedDict, total=False):
    """How to read the context, and which store to attach. The guide to Python describes each."""

    encoding: str | None
    include: Sequence[str]
    exclude: Sequence[str]
    store: str | os.PathLike[str] | Store | None
    doc_id: str | None
    filter: str | None
    documents: Sequence[str]
    embed: bool
    embed_model: str | None
    embed_base_url: str | None


@dataclass
class Workspace:
    """Open one yourself to ask several questions of inputs that are read only once."""

    context: Context
    store: Store | None = None
    doc_id: str = ""
    documents: list[dict[str, Any]] = field(default_factory=list)
    # What was left out of the inputs, for the user.
    notice: str = ""
    # The arguments of `open` as JSON, with which a resumed run opens the same inputs.
    recipe: dict[str, Any] = field(default_factory=dict)
    # For a child, the workspace of the run's root.
    root: "Workspace | None" = field(default=None, repr=False)
    _owned: ExitStack = field(default_factory=ExitStack, repr=False)
    _derived: dict[object, Any] = field(default_factory=dict, repr=False)
    _deriving: threading.RLock = field(default_factory=threading.RLock, repr=False)

    @classmethod
    def open(cls, context: ContextLike = None, **options: Unpack[InputOptions]) -> "Workspace":
        if unknown := options.keys() - InputOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        inputs = _as_inputs(context)
        reading = ReadOptions(
            options.get("encoding"), _as_tuple(options.get("include")), _as_tuple(options.get("exclude"))
        )
        with ExitStack() as owned:
            store = options.get("store")
            if store is None:
                workspace = cls._without_store(inputs, reading, options)
            else:
                if not isinstance(store, Store):
                    embedder = choose_embedder(options.get("embed_model"), options.get("embed_base_url"))
                    store = owned.enter_context(
                        Store.open(store, create=inputs is not None, embedder=embedder)
                    )
                workspace = cls._with_store(store, inputs, reading, options)
            owned.callback(workspace.context.close)
            workspace.recipe = _recipe(inputs, options, workspace.store)
            workspace._owned = owned.pop_all()
        return workspace

    @classmethod
    def _without_store(
        cls, inputs: str | list[str | Path] | None, reading: ReadOptions, options: InputOptions
    ) -> "Workspace":
        for name, flag in (("doc_id", "--doc-id"), ("filter", "--filter"), ("documents", "--document")):
            if options.get(name):
                raise InputError(f"{flag} needs a store: add --store")
        if not isinstance(inputs, list):
            return cls(Context.from_text(inputs or ""))
        context = Context.open(inputs, reading)
        return cls(context, notice=context.summary())

    @classmethod
    def _with_store(
        cls, store: Store, inputs: str | list[str | Path] | None, reading: ReadOptions, options: InputOptions
    ) -> "Workspace":
        doc_id, embed, notice = options.get("doc_id"), options.get("embed", True), ""
        condition = options.get("filter")
        visible = store if condition is None else store.filtered(condition)
        if isinstance(inputs, list):
            ingested = store.ingest(inputs, reading, doc_id=doc_id, embed=embed)
            ids, notice = (
                [id for id in ingested.doc_ids if visible.find(id)],
                Found(skipped=ingested.skipped).summary(),
            )
        elif inputs is not None:
            doc_id = doc_id or f"text-{digest(inputs)[:8]}"
            store.add(doc_id, inputs, embed=embed)
            ids = [doc_id] if visible.find(doc_id) else []
        elif doc_id:
            ids = [visible.get(doc_id).id]
        else:
            ids = [document.id for document in visible.documents()]
        if not ids:
            raise InputError("no document passes the filter" if condition else "the store has no documents")
        documents = [_preload(visible, ref) for ref in _as_tuple(options.get("documents"))]
        context = Context.from_documents((id, visible.read(id)) for id in ids)
        notice = "; ".join(filter(None, [notice, visible.vector_warning()]))
        return cls(context, visible, ids[0] if len(ids) == 1 else "", documents, notice)

    def child(self, text: str) -> "Workspace":
        """A child's workspace. A large text goes to disk, so a fan-out does not hold every slice at once."""
        context = Context.from_text(text)
        workspace = Workspace(context, self.store, self.doc_id, self.documents, root=self.root or self)
        workspace._owned.callback(context.close)
        return workspace

    def search(self, query: str, k: int, mode: Mode, doc_id: str | None = None) -> list[Hit]:
        """Search the store or, without one, rank the context's own chunks by keyword."""
        if self.store:
            return self.store.search(query, k, mode, doc_id=doc_id)
        return self.derived(_keyword_index).search(query, k)

    def derived(self, make: Callable[["Workspace"], T]) -> T:
        """What `make` builds from this workspace: built on first use, and closed with it if it can be."""
        with self._deriving:
            if make not in self._derived:
                self._derived[make] = made = make(self)
                if close := getattr(made, "close", None):
                    self._owned.callback(close)
            return cast(T, self._derived[make])

    def close(self) -> None:
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _keyword_index(workspace: Workspace) -> MemoryIndex:
    MemoryIndex.check_size(workspace.context.size)
    return MemoryIndex(workspace.context.documents())


def _as_inputs(context: ContextLike) -> str | list[str | Path] | None:
    if context is None or isinstance(context, str):
        return context
    if isinstance(context, bytes | bytearray):
        raise TypeError("a context is a str, a Path or a list of paths, not bytes")
    paths = [context] if isinstance(context, os.PathLike) else context
    return [path if isinstance(path, str) else Path(path) for path in paths]


def _as_tuple(values: Sequence[str] | None) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values or ())


def _preload(store: Store, ref: str) -> dict[str, Any]:
    info = store.get(ref)
    return {"id": info.id, "title": info.title, "uri": info.uri, "content": store.read(info.id).text}


def _recipe(
    inputs: str | list[str | Path] | None, options: InputOptions, store: Store | None
) -> dict[str, Any]:
    recipe: dict[str, Any] = {
        name: value for name, value in options.items() if name in RECIPE and value is not None
    }
    if store:
        recipe |= {"store": str(store.path), "filter": store.condition}
    if isinstance(inputs, list):
        urls = [path for path in inputs if isinstance(path, str) and "://" in path]
        if not any(map(may_hold_credential, urls)):
            recipe["context"] = [path if path in ("-", *urls) else os.path.abspath(path) for path in inputs]
    elif inputs is None or len(inputs) <= _SMALL_TEXT:
        recipe["context"] = inputs
    return recipe
