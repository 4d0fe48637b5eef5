"""The lists under a turn, for both the terminal and the page: children, llm calls, batches and tool calls."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rlm_cli.views.phrases import duration, one_line, problem_of, spending
from rlm_common.masking import Masker
from rlm_common.wording import clip, plural
from rlm_core.trace import Call, ToolCalled
from rlm_core.trace.nodes import AgentNode, JobNode, TurnNode

# Prompts with this much in common are taken to come from one template.
_TEMPLATE_CHARS = 16
_LONGEST_WORD = 24
_CUT_OUT = re.compile(r"… \[[\d,]+ more characters\] …")
_TALLIED = 5
_RESULT_CHARS = 4000


@dataclass(frozen=True)
class Entry:
    """One row of a list. `shared` is the opening that its text has in common with others, `own` the rest."""

    item: Call | ToolCalled | AgentNode
    shared: str
    own: str
    outcome: str
    failed: bool
    facts: list[str]


@dataclass(frozen=True)
class Listing:
    """A turn's rows of one kind. `tally` has their commonest outcomes, and `error` is a job's."""

    kind: Literal["child", "llm", "batch", "tool"]
    title: str
    entries: list[Entry]
    facts: list[str]
    tally: list[str] = field(default_factory=list)
    error: str | None = None

    @property
    def failed(self) -> int:
        return sum(entry.failed for entry in self.entries)

    def at_most(self, count: int) -> list[Entry]:
        """All of them in order, or else the first few, with those that failed in front of the rest."""
        if len(self.entries) <= count:
            return self.entries
        return sorted(self.entries, key=lambda entry: not entry.failed)[:count]


def listings(turn: TurnNode) -> Iterator[Listing]:
    if children := turn.children:
        facts = spending(charge for child in children for charge in child.charges())
        yield _listing("child", plural(len(children), "child run"), _child_entries(children), facts)
    if calls := turn.llm_calls:
        yield _listing("llm", plural(len(calls), "llm call"), _call_entries(calls), spending(calls))
    yield from map(_job_listing, turn.jobs)
    if tools := turn.tool_calls:
        yield _listing("tool", plural(len(tools), "tool call"), list(map(_tool_entry, tools)), [])


def _listing(
    kind: Literal["child", "llm", "tool"], title: str, entries: list[Entry], facts: list[str]
) -> Listing:
    outcomes = Counter(one_line(entry.outcome, 200) for entry in entries if not entry.failed)
    repeats = len(entries) > _TALLIED and 2 * len(outcomes) <= outcomes.total()
    return Listing(kind, title, entries, facts, _tally(outcomes) if repeats else [])


def _tally(counts: Counter[str]) -> list[str]:
    tally = [f"{count:,} × {one_line(text, 40)}" for text, count in counts.most_common(_TALLIED)]
    return tally + ([plural(len(counts) - _TALLIED, "other")] if len(counts) > _TALLIED else [])


def _job_listing(job: JobNode) -> Listing:
    started, count = job.started, len(job.batches)
    facts = [f"{job.judged:,} judged", *([f"{job.cached:,} from the cache"] if job.cached else [])]
    facts += [f"{count:,} {'batch' if count == 1 else 'batches'}", *spending(job.batches)]
    return Listing(
        "batch",
        f"{started.function} of {plural(started.items, 'item')}",
        _call_entries(job.batches),
        facts,
        _tally(Counter(job.labels or {})),
        job.ended.error if job.ended else "the job did not finish",
    )


def _call_entries(calls: Sequence[Call]) -> list[Entry]:
    entries = []
    for call, parts in zip(calls, told_apart([call.prompt for call in calls]), strict=True):
        problem, facts = problem_of(call), [duration(call.end - call.start), *spending([call])]
        entries.append(Entry(call, *parts, problem or call.reply, bool(problem), facts))
    return entries


def _child_entries(children: Sequence[AgentNode]) -> list[Entry]:
    entries = []
    for child, parts in zip(children, told_apart([child.question for child in children]), strict=True):
        outcome = child.error or ("did not finish" if child.answer is None else child.answer)
        facts = [duration(child.end - child.start), *spending(child.charges())]
        entries.append(Entry(child, *parts, outcome, child.answer is None, facts))
    return entries


def _tool_entry(call: ToolCalled) -> Entry:
    """A resume needs what a tool gave as it was, but a page may be passed on, so credentials are masked."""
    outcome = Masker().mask(clip(call.error or json.dumps(call.value, ensure_ascii=False), _RESULT_CHARS))
    facts = [duration(call.end - call.start)]
    return Entry(call, "", Masker().mask(f"{call.name}({call.arguments})"), outcome, bool(call.error), facts)


def told_apart(texts: Sequence[str]) -> list[tuple[str, str]]:
    """Each text, split where it starts to differ from the others of its template."""
    texts = [_CUT_OUT.sub("…", text) for text in texts]
    splits = dict.fromkeys(texts, 0)
    unsettled = [(list(splits), 0)]
    while unsettled:
        alike, at = unsettled.pop()
        templates = defaultdict(list)
        for text in alike:
            templates[text[at : at + _TEMPLATE_CHARS]].append(text)
        for group in templates.values():
            # Past the first template, a few texts that begin alike do so by chance.
            if len(group) > 1 and (not at or 4 * len(group) > len(alike) > 8):
                opening = os.path.commonprefix(group)  # noqa: RUF071
                splits |= dict.fromkeys(group, _start_of_last_word(opening))
                unsettled.append((group, len(opening)))
    return [(text[: splits[text]], text[splits[text] :]) for text in texts]


def _start_of_last_word(text: str) -> int:
    start = max(text.rfind(" "), text.rfind("\n")) + 1
    if len(text) - start > _LONGEST_WORD:
        return len(text) - _LONGEST_WORD // 2
    return start if start >= _TEMPLATE_CHARS // 2 else 0
