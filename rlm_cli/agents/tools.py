"""The four tools. The model, the limits and the filter are the user's, and no argument changes them."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rlm_cli.agents import arguments
from rlm_cli.agents.confinement import Confinement
from rlm_cli.agents.open_files import OpenFiles, to_the_end
from rlm_cli.outcome import as_object, has_begun
from rlm_cli.settings import Settings
from rlm_cli.stores import DEFAULT_STORE, viewing
from rlm_cli.wiring import build_rlm, input_options
from rlm_common.wording import clip
from rlm_core import InputError, NoModel, Result, Rlm, RlmError, Workspace
from rlm_core.loop.prompt import describe
from rlm_core.threads import in_thread
from rlm_store import Hit, ReadOptions

_SHOWN_CITATIONS, _QUOTE_CHARS = 20, 200
_NO_MODEL = """\
{cause}
The user gives these to `rlm mcp` in the client's settings, and restarts it. Until then size_up, search, \
and run_script without sub-calls all work."""


class ToolOutput(NamedTuple):
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Tool:
    """No more than `at_once` calls run together, which bounds memory; the others wait."""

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
        rlm = self._new_rlm()
        has_model = not isinstance(rlm.provider, NoModel)
        self._most_chars = rlm.limits.max_output_chars
        self.verbose = bool(settings.verbose)
        self.instructions = arguments.INSTRUCTIONS.format(folders=confinement)
        scripting = arguments.RUN_SCRIPT + (arguments.WITH_MODEL if has_model else arguments.WITHOUT_MODEL)
        self.tools = {
            "size_up": Tool(arguments.SIZE_UP, arguments.Inputs, self._size_up, 4),
            "run_script": Tool(scripting, arguments.Script, self._run_script, 4, has_model),
            "search": Tool(arguments.SEARCH_STORE, arguments.Search, self._search, 4),
            "query": Tool(arguments.QUERY, arguments.Question, self._query, 2, has_model),
        }

    async def _size_up(self, call: arguments.Inputs) -> ToolOutput:
        async with self._opened(call) as workspace:
            return ToolOutput(_lines(await in_thread(lambda: describe(workspace))))

    async def _run_script(self, call: arguments.Script) -> ToolOutput:
        async with self._opened(call) as workspace:
            result, error = await _ended(self._new_rlm().arun_script(call.script, workspace))
        cell = result.last_cell
        assert cell
        shown = _lines(
            cell.text,
            f"Note: {cell.note}" if cell.note else "",
            clip(cell.answer or "", self._most_chars),
            *(f"[{n}] {each['place']}: {each['quote']}" for n, each in enumerate(_cited(result), 1)),
            f"Error: {clip(str(error), self._most_chars)}" if error else "",
        )
        return ToolOutput(_lines(shown or "The script printed nothing.", _notice(workspace)), bool(error))

    async def _query(self, call: arguments.Question) -> ToolOutput:
        rlm = self._new_rlm()
        if isinstance(rlm.provider, NoModel):
            return ToolOutput(_NO_MODEL.format(cause=rlm.provider.reason), failed=True)
        async with self._opened(call) as workspace:
            result, error = await _ended(rlm.arun(call.question, workspace))
        bounded = {
            "answer": clip(result.answer, self._most_chars),
            "error": clip(str(error), self._most_chars) if error else None,
            "citations": _cited(result),
        }
        return ToolOutput(_json(as_object(result, error) | bounded), result.status == "failed")

    async def _search(self, call: arguments.Search) -> ToolOutput:
        def search() -> ToolOutput:
            with viewing(self._settings, self._condition, self._store(call.store)) as store:
                doc_id = store.get(call.doc_id).id if call.doc_id else None
                hits = store.search(call.query, call.limit, call.mode, doc_id=doc_id)
                warning = None if call.mode == "keyword" else store.vector_warning()
            passages = [_passage(hit, self._most_chars // len(hits)) for hit in hits]
            return ToolOutput(_json({"hits": passages} | ({"note": warning} if warning else {})))

        return await to_the_end(in_thread(search))

    def _new_rlm(self) -> Rlm:
        """One for each call, since an `Rlm` keeps its latest run."""
        return build_rlm(self._settings, needs_model=False)

    @asynccontextmanager
    async def _opened(self, call: arguments.Inputs) -> AsyncIterator[Workspace]:
        settings = self._settings
        if call.paths and (call.store or call.doc_id):
            raise InputError("give `paths` or a store, not both; `rlm ingest` adds files to a store")
        if call.store or call.doc_id or (settings.store and not call.paths):
            # A store is not kept open, as that would break a user who deletes it and ingests afresh.
            options = input_options(settings, None, call.doc_id or None, self._condition)
            options["store"] = await in_thread(lambda: self._store(call.store))
            with ExitStack() as stack:
                yield await to_the_end(in_thread(lambda: stack.enter_context(Workspace.open(**options))))
            return
        paths = await in_thread(lambda: list(map(self._confinement.text, call.paths)))
        reading = ReadOptions(
            call.encoding or settings.encoding,
            tuple(call.include or settings.include or ()),
            (*call.exclude, *(settings.exclude or ())),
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


def _notice(workspace: Workspace) -> str:
    return f"[{workspace.notice}]" if workspace.notice else ""


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
