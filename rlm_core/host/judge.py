"""Judging many items with a model."""

from concurrent.futures import Future
from typing import Any

from rlm_common.wording import plural
from rlm_core.digest import digest
from rlm_core.host.host import Host
from rlm_core.judge import shares
from rlm_core.judge.fields import Fields, QuotedFields
from rlm_core.judge.forms import Form, Labels, Text
from rlm_core.judge.items import Items
from rlm_core.judge.job import Job
from rlm_core.judge.single import ask_for_fields
from rlm_core.lang import Effect, Fault, Library, Shown, Stream, Value, bytes_left, display
from rlm_core.threads import in_thread

JUDGE = Library()

_MARGIN = 0.02
_INSTEAD = "For counts, llm_estimate(items, question, labels) judges only a sample; or take fewer items"


@JUDGE.function(
    "llm(prompt: string, fields: map) -> map",
    "the same, giving one checked map; fields are as for llm_map",
    effect=Effect.CALL,
    shown=Shown.NAMED,
)
def llm_with_fields(host: Host, prompt: str, fields: dict[str, Value], *, occurrence: int) -> Future[Value]:
    host.steps.add("ANALYZE")
    calls, form = host.calls, Fields(prompt, fields)
    name = digest("fields", calls.origin.lineage, form.key, occurrence)
    return calls.job(name, lambda: ask_for_fields(form, name, calls.state, calls.origin))


@JUDGE.function(
    "llm_label(items: array, question: string, labels: array) -> array",
    "a label for each text or row, in order; it batches and checks",
    effect=Effect.JOB,
    streams=True,
)
def llm_label(
    host: Host, items: Stream | list[Value], question: str, labels: Stream | list[Value], *, occurrence: int
) -> Future[list[Value]]:
    return _judge_all(host, "llm_label", Labels(question, list(labels)), items)


@JUDGE.function(
    "llm_map(items: array, task: string, fields?: map) -> array",
    'likewise a text each, or a map of fields like #{a: "string", n: "int", k: ["x", "y"]}',
    effect=Effect.JOB,
    streams=True,
)
def llm_map(
    host: Host,
    items: Stream | list[Value],
    task: str,
    fields: dict[str, Value] | None = None,
    *,
    occurrence: int,
) -> Future[list[Value]]:
    return _judge_all(host, "llm_map", Text(task) if fields is None else Fields(task, fields), items)


@JUDGE.function(
    "llm_estimate(items: array, question: string, labels: array, margin?: float) -> map",
    "#{label: #{count, low, high}}, in items, from a sample; margin 0.02 is ±2% of all",
    effect=Effect.JOB,
    streams=True,
)
def llm_estimate(
    host: Host,
    items: Stream | list[Value],
    question: str,
    labels: Stream | list[Value],
    margin: float = _MARGIN,
    *,
    occurrence: int,
) -> Future[dict[str, Any]]:
    if not 1e-6 <= margin < 1:
        raise Fault(f"llm_estimate takes a margin between 0 and 1, such as 0.05 for 5%, not {margin:g}")
    form = Labels(question, list(labels))
    total, drawn = shares.draw(items, shares.largest_sample(margin))
    sample = Items(form, (item for _, item in drawn), [f"items[{index}]" for index, _ in drawn])
    job = _job(host, "llm_estimate", sample)

    async def labels_of_first(count: int) -> list[str]:
        return list(map(display, await job.values(count)))

    async def run() -> dict[str, Any]:
        async with job.admitted(f"A wider margin than {margin:g}, as a fourth argument, needs fewer items"):
            found, size = await shares.estimate(labels_of_first, form.choices.by_name, total, margin)
        if size < total:
            host.caveat(
                "estimate",
                f"counts for {question!r:.200} are estimates from a random sample of {size:,} of "
                f"{plural(total, 'item')}, each within {max(each.error for each in found.values()):,} at 95% "
                "confidence; that does not cover the model's own mistakes",
            )
        return {
            name: {"count": count, "low": low, "high": high} for name, (count, low, high) in found.items()
        }

    return host.calls.job(job.name, run, items=job.size)


@JUDGE.function(
    "llm_extract(files: string|array, task: string, fields: map) -> array",
    "sends each whole file of a glob; a row each: file, and per field x also x_page, x_line, x_quote",
    effect=Effect.JOB,
)
def llm_extract(
    host: Host, files: str | list[Value], task: str, fields: dict[str, Value], *, occurrence: int
) -> Future[list[dict[str, Value]]]:
    form, masker = QuotedFields(task, fields), host.calls.masker
    with host.reading("PEEK") as workspace:
        context = workspace.context
        chosen = context.select(files) if isinstance(files, str) else [context.file(_path(f)) for f in files]
        paths = [file.path for file in chosen]
        texts = (context.read(path, max_bytes=bytes_left()) for path in paths)
        # A quote is checked against the text as the model saw it.
        job = _job(host, "llm_extract", Items(form, map(masker.mask, texts) if masker else texts, paths))
    has_pages = any(file.pages for file in chosen)

    def evidence(path: str, name: str, quote: str | None) -> dict[str, Value]:
        page = line = None
        if quote is not None:
            with host.reading():
                cited = host.evidence.cite_quote(quote, path, host.calls.state.limits.code_timeout)
            page, line, quote = cited.page, cited.line, cited.quote
        return ({f"{name}_page": page} if has_pages else {}) | {f"{name}_line": line, f"{name}_quote": quote}

    def row(path: str, values: dict[str, Value]) -> dict[str, Value]:
        found = {"file": path}
        for name in fields:
            found |= {name: values[name]} | evidence(path, name, values[f"{name}_quote"])
        return found

    async def run() -> list[dict[str, Value]]:
        async with job.admitted("Take fewer files"):
            values = await job.values()
        return await in_thread(lambda: list(map(row, paths, values)))

    return host.calls.job(job.name, run, items=job.size)


def _path(file: Value) -> str:
    path = file.get("path", file.get("file")) if isinstance(file, dict) else file
    if not isinstance(path, str) or "\n" in path:
        raise Fault('llm_extract takes a glob such as "*.pdf", or paths; for texts, use llm_map')
    return path


def _judge_all(host: Host, function: str, form: Form, items: Stream | list[Value]) -> Future[list[Value]]:
    job = _job(host, function, Items(form, items))

    async def run() -> list[Value]:
        async with job.admitted(_INSTEAD):
            return await job.values()

    return host.calls.job(job.name, run, items=job.size)


def _job(host: Host, function: str, items: Items) -> Job:
    host.steps.add("ANALYZE")
    return Job(function, items, host.calls.state, host.calls.origin)
