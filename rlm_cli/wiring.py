"""Turns settings into the engine's arguments."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from rlm_cli.export import Output
from rlm_cli.options import EMBEDDER, INPUT, LIMITS, MODEL, STORE
from rlm_cli.settings import Settings
from rlm_core import InputError, Limits, NoModel, Rlm
from rlm_core.loop.task import Export
from rlm_core.workspace import ContextLike, InputOptions, applicable
from rlm_providers import (
    ModelNotConfigured,
    Price,
    Provider,
    ReplayProvider,
    choose_providers,
    parse_headers,
    parse_options,
)
from rlm_providers.redaction import may_hold_credential

# The limits that decide which calls a run makes.
_REPLAYED_LIMITS = ("max_iterations", "max_depth", "max_subcalls", "max_tokens", "concurrency", "batch_size")


def build_rlm(settings: Settings, *, needs_model: bool = True) -> Rlm:
    """With `needs_model` off, a missing model is an error only for a script that calls one."""
    try:
        provider, sub_provider = _providers(settings)
    except ModelNotConfigured as error:
        if needs_model or settings.flags.keys() & {"price", "sub_price"}:
            raise
        limits = replace(Limits(**settings.given(LIMITS)), max_cost=None)
        return Rlm(
            NoModel(str(error)), limits=limits, trace=settings.history is not False, cache=settings.uses_cache
        )
    if isinstance(provider, ReplayProvider):
        recorded = {name: provider.recorded_limits.get(name) for name in _REPLAYED_LIMITS}
        settings = replace(settings.with_recorded(recorded), cache=False)
    return Rlm(
        provider,
        sub_provider=sub_provider,
        limits=Limits(**settings.given(LIMITS)),
        instructions=settings.instructions or "",
        price=_price(settings.price),
        sub_price=_price(settings.sub_price),
        trace=settings.history is not False,
        cache=settings.uses_cache,
        settings=_to_record(settings),
    )


def _providers(settings: Settings) -> tuple[Provider, Provider | None]:
    if not settings.replay:
        return choose_providers(
            **settings.given("provider", "model", "sub_model", "base_url", "effort", "sub_effort"),
            command=settings.llm_cmd,
            options=parse_options(settings.option or []),
            headers=parse_headers(settings.header or []),
        )
    if settings.llm_cmd or settings.base_url:
        raise ModelNotConfigured("--replay stands in for the model; leave out --llm-cmd and --base-url")
    provider = ReplayProvider(settings.replay)
    return provider, provider if settings.sub_model else None


def _price(text: str | None) -> Price | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*\$?(\d*\.?\d+)\s*[,/]\s*\$?(\d*\.?\d+)\s*", text)):
        raise InputError(f"a price is IN,OUT in dollars per million tokens, such as 3,15; not {text!r}")
    return Price.per_million(float(found[1]), float(found[2]))


def _to_record(settings: Settings) -> dict[str, Any]:
    """The options that `rlm resume` keeps, less any that could carry a key."""
    given = settings.given(MODEL)
    if settings.cache is False:
        given["cache"] = False
    if settings.replay:
        given["replay"] = os.path.abspath(settings.replay)
    withheld = [name for name in ("base_url", "llm_cmd") if may_hold_credential(given.get(name, ""))]
    if withheld := withheld + [name for name in ("option", "header") if name in given]:
        given = {name: given[name] for name in given if name not in withheld} | {
            "withheld": ",".join(withheld)
        }
    if "llm_cmd" in given:
        given["llm_cmd"] = f"cd {shlex.quote(os.getcwd())} 2>/dev/null; {given['llm_cmd']}"
    return given


def input_options(
    settings: Settings,
    context: ContextLike,
    doc_id: str | None = None,
    filter: str | None = None,
    documents: Sequence[str] | None = None,
    *,
    for_many: bool = False,
) -> InputOptions:
    """With `for_many`, the options serve later contexts too, and the caller picks the `applicable` ones."""
    given = settings.given(INPUT, STORE, EMBEDDER)
    # A context that meets a store is ingested, and a settings file's store should not fill up unasked.
    if context is not None and not ("store" in settings.flags or doc_id or filter or documents):
        given.pop("store", None)
    given |= {"cache": settings.uses_cache, "doc_id": doc_id, "filter": filter, "documents": documents or ()}
    # A settings file speaks for every run, so what does not apply to this one is no mistake, as a flag is.
    kept = (
        given.keys() if for_many else applicable(context, cast(InputOptions, given)).keys() | settings.flags
    )
    return cast(InputOptions, {name: value for name, value in given.items() if name in kept})


@contextmanager
def output_file(
    path: str | None, rlm: Rlm, settings: Settings, inputs: Iterable[str | None]
) -> Iterator[Output | None]:
    """Check `--output` before anything is spent, and note it in the trace for `rlm resume`."""
    if path is None:
        yield None
        return
    output = Output(path, filter(None, [*inputs, settings.store, settings.replay]))
    rlm.settings = {
        **rlm.settings,
        "output": os.path.abspath(output.path),
        "output_modified": modified(output.path),
    }
    try:
        yield output
    finally:
        output.discard()


def modified(path: str | Path) -> int | None:
    """When a file was last written, or None if there is no such file."""
    return os.stat(path).st_mtime_ns if os.path.exists(path) else None


def exporter(output: Output | None, *, has_schema: bool = False) -> Export | None:
    """A table streams past the engine, unless the engine must check it against a schema."""
    return output.stage if output and output.wants_table and not has_schema else None


def named_context(files: list[str] | None, text: str | None) -> list[str] | str | None:
    if files and text is not None:
        raise InputError("give --context or --context-file, not both")
    if text and os.path.isfile(text):
        raise InputError(f"--context takes the text itself, and {text} is a file; use --context-file {text}")
    return files or text


def choose_context(files: list[str] | None, text: str | None, settings: Settings) -> ContextLike:
    """The context that the options name; failing that, whatever is piped in."""
    named = named_context(files, text)
    return ["-"] if named is None and "store" not in settings.flags and has_piped_input() else named


def has_piped_input() -> bool:
    """Whether stdin is a pipe or file with something in it. Waits for a pipe's first byte."""
    return sys.stdin is not None and not sys.stdin.isatty() and bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def read_text(path: str) -> str:
    """The text of a script, a schema or a prompt, however it was saved; "-" is stdin."""
    from rlm_store.sources import find_sources

    if os.path.isdir(path):
        raise InputError(f"{path} is a folder; name a file")
    return find_sources([path if path == "-" else Path(path)]).sources[0].read().text
