"""Options that a flag, the environment or a settings file can give, each declared once."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from rlm_cli.options import EMBEDDER, INPUT, LIMITS, MODEL, RUN, STORE
from rlm_cli.settings_files import read_settings_files
from rlm_cli.settings_layers import merge

_ENVIRONMENT = {"provider": ("RLM_PROVIDER", "RSLM_PROVIDER"), "model": ("RLM_MODEL", "RSLM_MODEL")}


def _flag(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True)
class Settings:
    """None means not given. `flags` holds what the flags gave, and `explicit` that with `--config`."""

    provider: Annotated[
        str | None,
        _flag(
            MODEL,
            "openai, anthropic, ollama, azure, bedrock, gemini, openrouter, groq or deepseek.",
            "--provider",
            "--backend",
            metavar="NAME",
        ),
    ] = None
    model: Annotated[
        str | None, _flag(MODEL, "The root model, alone or as PROVIDER:NAME.", metavar="NAME")
    ] = None
    sub_model: Annotated[
        str | None, _flag(MODEL, "The model for every call below the root.", metavar="NAME")
    ] = None
    base_url: Annotated[str | None, _flag(MODEL, "A compatible server; needs no key.", metavar="URL")] = None
    llm_cmd: Annotated[
        str | None, _flag(MODEL, "A command that reads a prompt and prints a reply.", metavar="COMMAND")
    ] = None
    replay: Annotated[str | None, _flag(MODEL, "Play back the replies in a trace.", metavar="FILE")] = None
    price: Annotated[
        str | None, _flag(MODEL, "Dollars per million tokens, such as 3,15.", metavar="IN,OUT")
    ] = None
    sub_price: Annotated[str | None, _flag(MODEL, "The same for --sub-model.", metavar="IN,OUT")] = None
    effort: Annotated[
        str | None, _flag(MODEL, "How hard the root model reasons, such as low or high.", metavar="LEVEL")
    ] = None
    sub_effort: Annotated[str | None, _flag(MODEL, "The same below the root (low).", metavar="LEVEL")] = None
    option: Annotated[
        list[str] | None, _flag(MODEL, "Another field for each request; repeatable.", metavar="KEY=VALUE")
    ] = None
    header: Annotated[
        list[str] | None, _flag(MODEL, "An HTTP header for each request; repeatable.", metavar="NAME:VALUE")
    ] = None
    instructions: Annotated[
        str | None, _flag(MODEL, "Standing instructions for the root model.", metavar="TEXT")
    ] = None

    max_iterations: Annotated[int | None, _flag(LIMITS, "Turns for the root and for each child (20).")] = None
    max_depth: Annotated[int | None, _flag(LIMITS, "Levels of recursion, the root included (5).")] = None
    max_output_chars: Annotated[int | None, _flag(LIMITS, "Output kept from one script (15000).")] = None
    code_timeout: Annotated[float | None, _flag(LIMITS, "Seconds of computing for one script (60).")] = None
    max_subcalls: Annotated[int | None, _flag(LIMITS, "llm calls and child runs in all (500).")] = None
    max_tokens: Annotated[int | None, _flag(LIMITS, "Tokens in all (2000000).")] = None
    max_reply_tokens: Annotated[int | None, _flag(LIMITS, "Tokens in one reply below the root (4096).")] = (
        None
    )
    max_cost: Annotated[float | None, _flag(LIMITS, "Dollars in all (2, where the price is known).")] = None
    timeout: Annotated[float | None, _flag(LIMITS, "Seconds for the whole run (none).")] = None
    concurrency: Annotated[int | None, _flag(LIMITS, "Calls at once (32; 4 for a command or Ollama).")] = None
    batch_size: Annotated[int | None, _flag(LIMITS, "Items in one call of a bulk job (by length).")] = None

    encoding: Annotated[str | None, _flag(INPUT, "The files' encoding; detected by default.")] = None
    include: Annotated[
        list[str] | None, _flag(INPUT, "In a folder, read only such files.", metavar="GLOB")
    ] = None
    exclude: Annotated[
        list[str] | None, _flag(INPUT, "In a folder, leave out such files.", metavar="GLOB")
    ] = None
    allow_secrets: Annotated[
        bool | None, _flag(INPUT, "Read files of credentials, and mask nothing.", "--allow-secrets")
    ] = None

    store: Annotated[
        str | None,
        _flag(STORE, "The store's file; for ingest, search and docs, ./rlm.db by default.", metavar="DB"),
    ] = None

    embed: Annotated[
        bool | None,
        _flag(EMBEDDER, "Make vectors; without them, search is by keyword.", "--embed/--no-embed"),
    ] = None
    embed_model: Annotated[
        str | None,
        _flag(
            EMBEDDER,
            "Send text to this model for its vectors; by default the store's, or a local one.",
            metavar="NAME",
        ),
    ] = None
    embed_base_url: Annotated[
        str | None, _flag(EMBEDDER, "A compatible embedding server.", metavar="URL")
    ] = None

    verbose: Annotated[bool | None, _flag(RUN, "Show each script and its output.", "--verbose", "-v")] = None
    history: Annotated[bool | None, _flag(RUN, "Keep the run's trace (yes).", "--history/--no-history")] = (
        None
    )
    cache: Annotated[
        bool | None, _flag(RUN, "Reuse judged items and converted documents (yes).", "--cache/--no-cache")
    ] = None

    flags: Mapping[str, Any] = field(default_factory=dict, repr=False)
    explicit: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, flags: Mapping[str, Any], config: Path | None = None) -> "Settings":
        """Flags win over the environment, then `--config`, then ./rlm.yaml, then the user's file."""
        *found, named = read_settings_files(config, _TYPES)
        environment = {
            key: next(filter(None, map(os.environ.get, names)), None) for key, names in _ENVIRONMENT.items()
        }
        merged = merge(*found, named, environment, flags)
        explicit = {name: merged[name] for name in merge(named, flags) if name in merged}
        return cls(**merged, flags=merge(flags), explicit=explicit)

    @property
    def uses_cache(self) -> bool:
        return self.cache is not False and self.history is not False

    def given(self, *panels: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _names(*panels) if getattr(self, name) is not None}

    def with_recorded(self, recorded: Mapping[str, Any]) -> "Settings":
        """Take a past run's settings, except where the user now says otherwise."""
        known = {name: value for name, value in recorded.items() if name in _TYPES}
        return Settings(**merge(self.given(), known, self.explicit), flags=self.flags, explicit=self.explicit)


_ANNOTATIONS: dict[str, Any] = {each.name: each.type for each in fields(Settings) if each.repr}
_TYPES = {name: get_args(get_args(annotated)[0])[0] for name, annotated in _ANNOTATIONS.items()}
_CONFIG = Annotated[Path | None, _flag(RUN, "A YAML settings file.", "--config", metavar="FILE")]


def _names(*panels: str) -> list[str]:
    """The settings of these help panels, or of these names; all of them if none is given."""
    return [
        name
        for name, annotated in _ANNOTATIONS.items()
        if not panels or name in panels or get_args(annotated)[1].rich_help_panel in panels
    ]


def with_settings(*panels: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of these panels and `--config`, merged into its `settings` parameter."""
    added = {name: _ANNOTATIONS[name] for name in _names(*panels)} | {"config": _CONFIG}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in added}
            config = flags.pop("config")
            command(**arguments, settings=Settings.load(flags, config))

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "settings"]
        parameters = own + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in added.items()
        ]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate
