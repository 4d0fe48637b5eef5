"""What a run's scripts can read: a context and, if one is attached, a store."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar, Unpack, cast

from rlm_core.context import Context
from rlm_core.digest import digest
from rlm_core.named_texts import as_files, is_data_frame
from rlm_core.omissions import caveats_of
from rlm_core.results import Caveat
from rlm_core.trace import Started
from rlm_providers.redaction import may_hold_credential
from rlm_store import InputError, ReadOptions
from rlm_store.sources import Document, Found

if TYPE_CHECKING:
    from rlm_store import Hit, MemoryIndex, Mode, Store

T = TypeVar("T")
ContextLike = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, Any] | None
# A text, paths, or named texts.
_Inputs = str | list[str | Path] | dict[str, str] | None

# A longer text is not copied into a trace.
_SMALL_TEXT = 256 * 1024
_FOR_FILES = ("encoding", "include", "exclude")
_FOR_AN_EMBEDDER = ("embed_model", "embed_base_url")
_FOR_A_STORE = ("doc_id", "filter", "documents", *_FOR_AN_EMBEDDER)
# What a trace keeps of the inputs. A store remembers its embedder, so a trace never names a server.
RECIPE = ("context", *_FOR_FILES, "allow_secrets", "store", "doc_id", "filter", "documents", "embed")


class InputOptions(TypedDict, total=False):
    """How to read the context, and which store to attach. The guide to Python describes each."""

    encoding: str | None
    include: Sequence[str]
    exclude: Sequence[str]
    allow_secrets: bool
    cache: bool
    store: "str | os.PathLike[str] | Store | None"
    doc_id: str | None
    filter: str | None
    documents: Sequence[str]
    embed: bool
    embed_model: str | None
    embed_base_url: str | None


def applicable(context: ContextLike, options: InputOptions) -> InputOptions:
    """Of options that serve many contexts, those that have an effect on this one."""
    has_files = not (context is None or isinstance(context, str | Mapping))
    idle = [*([] if has_files else _FOR_FILES), *([] if options.get("store") else _FOR_AN_EMBEDDER)]
    return cast(InputOptions, {name: value for name, value in options.items() if name not in idle})


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(
        **{each.name: options[each.name] for each in fields(ReadOptions) if each.name in options}
    )


def check_option_names(options: Mapping[str, object]) -> None:
    if unknown := options.keys() - InputOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


@dataclass
class Workspace:
    """Open one yourself to ask several questions of inputs that are read only once."""

    context: Context
    store: "Store | None" = None
    doc_id: str = ""
    documents: list[dict[str, Any]] = field(default_factory=list)
    # What the inputs held besides the context: the files left out, unread or repaired.
    found: Found = field(default_factory=Found, repr=False)
    reading: ReadOptions = field(default_factory=ReadOptions)
    # The arguments of `open` as JSON, with which a resumed run opens the same inputs; and `unread`.
    recipe: dict[str, Any] = field(default_factory=dict)
    # For a child, the workspace of the run's root.
    root: "Workspace | None" = field(default=None, repr=False)
    _store_warning: str = ""
    _owned: ExitStack = field(default_factory=ExitStack, repr=False)
    _derived: dict[object, Any] = field(default_factory=dict, repr=False)
    _deriving: threading.RLock = field(default_factory=threading.RLock, repr=False)

    @classmethod
    def open(
        cls,
        context: ContextLike = None,
        as_of: Started | None = None,
        **options: Unpack[InputOptions],
    ) -> "Workspace":
        """With `as_of`, the start of a past run, new files are passed over and grown ones are cut back."""
        inputs = _as_inputs(context)
        _check_options(inputs, options)
        reading = read_options(options)
        with ExitStack() as owned:
            store = options.get("store")
            if store is None:
                workspace = cls._without_store(inputs, reading, as_of)
            else:
                from rlm_store import Store, choose_embedder

                if not isinstance(store, Store):
                    embedder = choose_embedder(
                        options.get("embed_model"),
                        options.get("embed_base_url"),
                        allow_secrets=reading.allow_secrets,
                    )
                    store = owned.enter_context(
                        Store.open(store, create=inputs is not None, embedder=embedder)
                    )
                workspace = cls._with_store(store, inputs, reading, options, _names_met(as_of))
            owned.callback(workspace.context.close)
            workspace.reading = reading
            workspace.recipe = _recipe(inputs, options, workspace.store)
            if isinstance(inputs, list):
                workspace.recipe["unread"] = sorted({entry.name for entry in workspace.found.unread})
            workspace._owned = owned.pop_all()
        return workspace

    @classmethod
    def _without_store(cls, inputs: _Inputs, reading: ReadOptions, as_of: Started | None) -> "Workspace":
        if isinstance(inputs, list):
            context = Context.open(inputs, reading, as_of.fingerprints if as_of else None, _names_met(as_of))
            return cls(context, found=context.found)
        if isinstance(inputs, dict):
            return cls(Context.from_documents((name, Document(text, name)) for name, text in inputs.items()))
        return cls(Context.from_text(inputs or ""))

    @classmethod
    def _with_store(
        cls,
        store: "Store",
        inputs: _Inputs,
        reading: ReadOptions,
        options: InputOptions,
        only: set[str] | None,
    ) -> "Workspace":
        doc_id, embed, found = options.get("doc_id"), options.get("embed", True), None
        condition = options.get("filter")
        visible = store if condition is None else store.filtered(condition)
        if isinstance(inputs, list):
            ingested = store.ingest(inputs, reading, doc_id=doc_id, embed=embed)
            ids = [id for id in ingested.doc_ids if visible.find(id)]
            found = Found([], ingested.skipped, ingested.unread, ingested.repaired)
            if only is not None:
                ids = [id for id in ids if id in only] or ids
                found.unread = [entry for entry in found.unread if entry.name in only]
        elif inputs is not None:
            texts = inputs if isinstance(inputs, dict) else {doc_id or f"text-{digest(inputs)[:8]}": inputs}
            for id, text in texts.items():
                store.add(id, text, embed=embed)
            ids = [id for id in texts if visible.find(id)]
        elif doc_id:
            ids = [visible.get(doc_id).id]
        else:
            ids = [document.id for document in visible.documents()]
        if not ids:
            raise InputError("no document passes the filter" if condition else "the store has no documents")
        refs = options.get("documents") or ()
        documents = [_preload(visible, ref) for ref in ([refs] if isinstance(refs, str) else refs)]
        context = Context.from_documents((id, visible.read(id)) for id in ids)
        current, found = ids[0] if len(ids) == 1 else "", found or visible.omissions(ids)
        return cls(context, visible, current, documents, found, _store_warning=visible.vector_warning() or "")

    def caveats(self) -> list[Caveat]:
        """What no answer about these inputs can cover."""
        warnings = [Caveat("missing_vectors", self._store_warning)] if self._store_warning else []
        is_stored = self.store is not None and not isinstance(self.recipe.get("context"), list)
        return [*caveats_of(self.found, "--filter" if is_stored else "--exclude"), *warnings]

    @property
    def notice(self) -> str:
        """The caveats on one line."""
        return "; ".join(caveat.message for caveat in self.caveats())

    def child(self, text: str) -> "Workspace":
        """A child's workspace. A large text goes to disk, so a fan-out does not hold every slice at once."""
        context = Context.from_text(text)
        workspace = Workspace(context, self.store, self.doc_id, self.documents, root=self.root or self)
        workspace._owned.callback(context.close)
        return workspace

    def search(self, query: str, k: int, mode: "Mode", doc_id: str | None = None) -> "list[Hit]":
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


def _names_met(started: Started | None) -> set[str] | None:
    """The files that a run read or failed to read, if its trace says."""
    if started and isinstance(unread := started.inputs.get("unread"), list):
        return {*started.fingerprints, *map(str, unread)}
    return None


def _keyword_index(workspace: Workspace) -> "MemoryIndex":
    from rlm_store import MemoryIndex

    MemoryIndex.check_size(workspace.context.size)
    return MemoryIndex(workspace.context.documents())


def _as_inputs(context: ContextLike) -> _Inputs:
    if context is None or isinstance(context, str):
        return context
    if isinstance(context, Mapping):
        return as_files(context)
    if isinstance(context, bytes | bytearray):
        raise TypeError("a context is a str, a Path, a list of paths or a mapping, not bytes")
    paths: list[Any] = (
        [context] if isinstance(context, os.PathLike) or is_data_frame(context) else list(context)
    )
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError('rows and DataFrames need a name, which their table takes: give {"sales": rows}')
    return [path if isinstance(path, str) else Path(path) for path in paths]


def _check_options(inputs: _Inputs, options: Mapping[str, Any]) -> None:
    """Refuse an option that would have no effect."""
    check_option_names(options)
    for name in filter(options.get, options):
        flag = "--document" if name == "documents" else f"--{name.replace('_', '-')}"
        if name in _FOR_A_STORE and options.get("store") is None:
            raise InputError(f"{flag} needs a store: add --store")
        if name in _FOR_FILES and not isinstance(inputs, list):
            raise InputError(f"{flag} applies to files and folders, and this context has none")
    if isinstance(inputs, dict) and options.get("doc_id"):
        raise InputError("the names of a mapping are its documents' ids; leave out --doc-id")


def _preload(store: "Store", ref: str) -> dict[str, Any]:
    info = store.get(ref)
    return {"id": info.id, "title": info.title, "uri": info.uri, "content": store.read(info.id).text}


def _recipe(inputs: _Inputs, options: InputOptions, store: "Store | None") -> dict[str, Any]:
    recipe: dict[str, Any] = {
        name: value for name, value in options.items() if name in RECIPE and value is not None
    }
    if store:
        recipe |= {"store": str(store.path), "filter": store.condition}
    if isinstance(inputs, list):
        urls = [path for path in inputs if isinstance(path, str) and "://" in path]
        if not any(map(may_hold_credential, urls)):
            recipe["context"] = [path if path in ("-", *urls) else os.path.abspath(path) for path in inputs]
    elif sum(map(len, inputs.values() if isinstance(inputs, dict) else [inputs or ""])) <= _SMALL_TEXT:
        recipe["context"] = inputs
    return recipe
