"""A finished run's result, with the report of how it was reached, all read from its trace."""

import re

from rlm_common.wording import byte_size, plural
from rlm_core.results import Result
from rlm_core.trace.events import ROOT, Ended
from rlm_core.trace.record import Trace
from rlm_core.trace.resuming import resume_command

_STEPS = ("METADATA", "PEEK", "SEARCH", "ANALYZE", "SYNTHESIZE")
_FRAME_LIKE = re.compile(r"^(?=\s*=== (RLM SUBMIT|END) ===)", re.MULTILINE)


def result_of(trace: Trace, ended: Ended) -> Result:
    return Result(
        ended.answer,
        ended.status,
        ended.stop_reason,
        ended.citations,
        ended.usage,
        trace.started.run_id,
        caveats=ended.caveats,
        resume_command=resume_command(trace),
        report=_report(trace, ended),
    )


def _report(trace: Trace, ended: Ended) -> str:
    usage = ended.usage
    steps = {"METADATA", *(step for cell in trace.cells.values() for step in cell.steps)}
    if ended.answer:
        steps.add("SYNTHESIZE")
    sources = [f'- {citation.place}: "{citation.quote}"' for citation in ended.citations]
    caveats = [f"- {caveat.message}" for caveat in ended.caveats]
    parts = [ended.answer, _section("Caveats:", caveats), _section("Sources:", sources)]
    body = "\n\n".join(filter(None, parts))
    context = f"{byte_size(usage.context_bytes)} in {plural(trace.started.context_files, 'file')}"
    return "\n".join(
        [
            "=== RLM SUBMIT ===",
            f"Query: {' '.join(trace.started.question.split())}",
            f"Confidence: {_confidence(trace, ended)}",
            f"Protocol: {' -> '.join(step for step in _STEPS if step in steps)}",
            f"Sub-queries: {usage.subcalls}",
            f"Data processed: {context}, {byte_size(ended.bytes_read)} read by scripts",
            f"Context used: {byte_size(usage.bytes_sent)} sent to models ({usage.share_sent:.2%})",
            "",
            # An answer cannot close the frame.
            _FRAME_LIKE.sub("> ", body),
            "=== END ===",
        ]
    )


def _section(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *(line.replace("\n", "\n  ") for line in lines)]) if lines else ""


def _confidence(trace: Trace, ended: Ended) -> str:
    if ended.status != "answered":
        return "low"
    cells = trace.cells.values()
    stated = [cell.confidence for cell in cells if cell.agent == ROOT and cell.confidence]
    if not stated:
        return "medium (the model stated none)"
    if stated[-1] == "high" and any(cell.failed_subcalls for cell in cells):
        return "medium"
    return stated[-1]
