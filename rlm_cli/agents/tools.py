"""The four tools. The model, the limits and the filter are the user's, and no argument changes them."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rlm_cli.agents import arguments
from rlm_cli.agents.confinement import Confinement
from rlm_cli.agents.memory import Memory
from rlm_cli.agents.open_files import OpenFiles, to_the_end
from rlm_cli.outcome import as_object, has_begun
from rlm_cli.settings import Settings
from rlm_cli.stores import DEFAULT_STORE, viewing
from rlm_cli.wiring import build_rlm, input_options
from rlm_common.masking import Masker
from rlm_common.wording import clip
from rlm_core import Caveat, IncompleteAnswer, InputError, NoModel, Result, RlmError, Workspace
from rlm_core.loop.prompt import describe
from rlm_core.private_keys import masker_for, private_keys_of
from rlm_core.threads import in_thread
from rlm_core.workspace import applicable
from rlm_store import Hit, ReadOptions

_SHOWN_CITATIONS, _QUOTE_CHARS = 20, 200
_MASKED = Caveat("masked_secrets", "credentials are shown as [secret]; the user can pass --allow-secrets")
_NO_MODEL = """\
{cause}
The user gives these to `rlm mcp` in the client's settings, and restarts it. Until then size_up, search, \
and run_script without sub-calls all work."""


class ToolOutput(NamedTuple):
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Tool:
    """No more than `at_once` calls run together; the others wait."""

    description: str
    arguments: type[arguments.Arguments]
    run: Callable[[Any], Awaitable[ToolOutput]]
    at_once: int
    calls_model: bool = False


class Toolbox:
    def __init__(self, confinement: Confinement, settings: Settings, condition: str | None) -> None:
        self._confinement = confinement
        self._settings = settings
        self._condition = condition
        self._files = OpenFiles()
        self._memory = Memory()
        self._salt = os.urandom(16).hex()
        self._masks: dict[str, str] = {}  # They outlive a workspace, as the agent may quote one at any time.
        self._rlm = rlm = build_rlm(settings, needs_model=False)
        has_model = not isinstance(rlm.provider, NoModel)
        self._most_chars = rlm.limits.max_output_chars
        self.verbose = bool(settings.verbose)
        self.instructions = arguments.INSTRUCTIONS.format(folders=confinement)
        scripting = arguments.RUN_SCRIPT + (arguments.WITH_MODEL if has_model else arguments.WITHOUT_MODEL)
        self.tools = {
            "size_up": Tool(arguments.SIZE_UP, arguments.Inputs, self._size_up, 4),
            "run_script": Tool(scripting, arguments.Script, self._run_script, 4, has_model),
            "search": Tool(arguments.SEARCH_TEXT, arguments.Search, self._search, 4),
            "query": Tool(arguments.QUERY, arguments.Question, self._query, 2, has_model),
        }

    async def _size_up(self, call: arguments.Inputs) -> ToolOutput:
        async with self._opened(call) as workspace:
            return ToolOutput(await self._shown(await in_thread(lambda: describe(workspace)), workspace))

    async def _run_script(self, call: arguments.Script) -> ToolOutput:
        async with self._opened(call) as workspace:
            # So that a line can be cited, or searched for, as the agent was shown it.
            masker = workspace.derived(self._masker)
            script, before = masker.unmask(call.script), self._memory.as_result()
            result, error = await _ended(self._rlm.arun_script(script, workspace, after=before))
            cell, losses = result.last_cell, self._memory.update(before, result)
            assert cell
            problem = None if isinstance(error, IncompleteAnswer) else error
            shown = _lines(
                cell.text,
                *(f"Note: {note}" for note in (cell.note, *losses) if note),
                clip(cell.answer or "", self._most_chars),
                *(f"[{n}] {each['place']}: {each['quote']}" for n, each in enumerate(_cited(result), 1)),
                f"Error: {clip(str(problem), self._most_chars)}" if problem else "",
            )
            caveats = [f"Caveat ({caveat.kind}): {caveat.message}" for caveat in result.caveats]
            status = f"This result is partial ({result.stop_reason})." * (result.status == "partial")
            text = _lines(shown or "The script printed nothing.", *caveats, status)
            return ToolOutput(
                masker.mask_again(await self._shown(text, workspace), of=call.script), bool(problem)
            )

    async def _query(self, call: arguments.Question) -> ToolOutput:
        if isinstance(self._rlm.provider, NoModel):
            return ToolOutput(_NO_MODEL.format(cause=self._rlm.provider.reason), failed=True)
        async with self._opened(call) as workspace:
            result, error = await _ended(self._rlm.arun(call.question, workspace))
            bounded = {
                "answer": clip(result.answer, self._most_chars),
                "error": clip(str(error), self._most_chars) if error else None,
                "citations": _cited(result),
            }
            text = await self._shown(as_object(result, error) | bounded, workspace)
        return ToolOutput(text, result.status == "failed")

    async def _search(self, call: arguments.Search) -> ToolOutput:
        has_default_store = self._confinement.has(DEFAULT_STORE)
        if call.is_about_files or not (
            call.store or call.doc_id or self._settings.store or has_default_store
        ):
            async with self._opened(call) as workspace:
                hits = await to_the_end(
                    in_thread(lambda: workspace.search(call.query, call.limit, "keyword"))
                )
                return ToolOutput(await self._shown(self._passages(hits, workspace.notice), workspace))

        def search_store() -> ToolOutput:
            with viewing(self._settings, self._condition, self._store(call.store)) as store:
                doc_id = store.get(call.doc_id).id if call.doc_id else None
                hits = store.search(call.query, call.limit, call.mode, doc_id=doc_id)
                reply = self._passages(hits, None if call.mode == "keyword" else store.vector_warning())
                # A passage may start in the middle of a private key, whose header is in its document.
                documents = ((id, store.read(id)) for id in {hit.doc_id for hit in hits})
                masker = Masker(self._salt, lambda: private_keys_of(documents), self._masks)
                return ToolOutput(_as_text(reply, None if self._settings.allow_secrets else masker))

        return await to_the_end(in_thread(search_store))

    def _passages(self, hits: list[Hit], note: str | None) -> dict[str, Any]:
        passages = [_passage(hit, self._most_chars // len(hits)) for hit in hits]
        return {"hits": passages, **({"note": note} if note else {})}

    async def _shown(self, reply: str | dict[str, Any], workspace: Workspace) -> str:
        masker = None if self._settings.allow_secrets else workspace.derived(self._masker)
        return await to_the_end(in_thread(lambda: _as_text(reply, masker)))

    def _masker(self, workspace: Workspace) -> Masker:
        return masker_for(workspace, self._salt, self._masks)

    @asynccontextmanager
    async def _opened(self, call: arguments.Inputs) -> AsyncIterator[Workspace]:
        settings = self._settings
        if call.paths and (call.store or call.doc_id):
            raise InputError("give `paths` or a store, not both; `rlm ingest` adds files to a store")
        if call.store or call.doc_id or (settings.store and not call.paths):
            if call.is_about_files:
                raise InputError("`include`, `exclude` and `encoding` are for `paths`, and not for a store")
            # A store is not kept open, as that would break a user who deletes it and ingests afresh.
            options = input_options(settings, None, call.doc_id or None, self._condition, for_many=True)
            options["store"] = await in_thread(lambda: self._store(call.store))
            with ExitStack() as stack:
                opening = partial(Workspace.open, **applicable(None, options))
                yield await to_the_end(in_thread(lambda: stack.enter_context(opening())))
            return
        secrets = bool(settings.allow_secrets)
        paths = await in_thread(lambda: [self._confinement.text(path, secrets) for path in call.paths])
        reading = ReadOptions(
            call.encoding or settings.encoding,
            call.include or settings.include,
            (*call.exclude, *(settings.exclude or ())),
            secrets,
            settings.uses_cache,
        )
        async with self._files.workspace(paths or self._confinement.folders, reading) as workspace:
            yield workspace

    def _store(self, name: str | None) -> Path:
        if not name and self._settings.store:
            return Path(self._settings.store)
        return self._confinement.store(name or DEFAULT_STORE)


async def _ended(run: Awaitable[Result]) -> tuple[Result, RlmError | None]:
    try:
        return await run, None
    except RlmError as error:
        if not has_begun(error):
            raise
        return error.partial, error


def _cited(result: Result) -> list[dict[str, str]]:
    shown = result.citations[:_SHOWN_CITATIONS]
    return [{"place": each.place, "quote": clip(each.quote, _QUOTE_CHARS)} for each in shown]


def _passage(hit: Hit, most_chars: int) -> dict[str, object]:
    place = {"pages": hit.pages} if hit.pages else {"lines": [hit.first_line, hit.last_line]}
    headings = {"headings": clip(" > ".join(hit.headings), _QUOTE_CHARS)} if hit.headings else {}
    score, text = round(hit.score, 4), clip(hit.text, most_chars)
    return {"doc_id": hit.doc_id, **place, **headings, "score": score, "text": text}


def _as_text(reply: str | dict[str, Any], masker: Masker | None) -> str:
    """The reply as the agent gets it. The agent is a model too, so credentials are masked."""
    masked = _masked(reply, masker) if masker else reply
    if isinstance(masked, str):
        return masked if masked == reply else f"{masked}\nCaveat ({_MASKED.kind}): {_MASKED.message}"
    if masked != reply:
        masked["caveats"] = [*masked.get("caveats", []), asdict(_MASKED)]
    return json.dumps(masked, ensure_ascii=False)


def _masked(value: Any, masker: Masker) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, masker) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, masker) for item in value]
    return masker.mask(value) if isinstance(value, str) else value


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
