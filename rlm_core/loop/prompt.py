"""What the engine says to the model after the system prompt: the first message, and each script's outcome."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rlm_common.masking import slice_outside_secrets
from rlm_common.wording import clip, plural
from rlm_core.lang import check_syntax
from rlm_core.loop.overview import overview
from rlm_core.loop.task import Task
from rlm_core.replies import Script
from rlm_core.results import Caveat, Cell
from rlm_core.workspace import Workspace
from rlm_providers import Reply

CHANGED = "The context has changed: your earlier answers and remembered values may be out of date."
NO_CHILDREN = "rlm_call is not available in this run."
_ASK_CONFIDENCE = 'Before final_answer, call confidence("high"), "medium" or "low" to say how sure you are.'
_ASK_TABLE = "The answer is saved as a table: give final_answer an array of maps, one a row, however many."

_SHOWN_EXCHANGES, _SHOWN_NAMES = 10, 20
_SHOWN_REPLIES, _TALLY_CHARS = 100, 4000
_WARN_AT_TURNS_LEFT = 2
_PROMPT_END_CHARS = 2000


def fenced(text: str) -> str:
    """Frame text with a fence longer than any in it, so that it cannot end its own frame."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"


def describe(workspace: Workspace) -> str:
    """The shape of the context, and what is missing from it."""
    missing = [f"Note: {caveat.message}." for caveat in workspace.caveats()]
    missing += (
        ["ctx_left_out() lists such files."] if workspace.found.skipped or workspace.found.unread else []
    )
    return "\n".join([overview(workspace), *([""] if missing else []), *missing])


def opening(task: Task, workspace: Workspace, notes: Iterable[str]) -> str:
    earlier = task.earlier
    parts = [f"Context:\n{fenced(describe(workspace))}"]
    if workspace.doc_id:
        parts.append(f"doc_id() is {workspace.doc_id!r}.")
    if workspace.documents:
        parts.append(f"`documents` holds: {_names(document['id'] for document in workspace.documents)}")
    for asked, answered in earlier.exchanges[-_SHOWN_EXCHANGES:]:
        parts.append(f"Earlier question: {clip(asked, 2000)}\nYour answer:\n{fenced(clip(answered, 4000))}")
    if earlier.memory:
        parts.append(f"You can recall: {_names(earlier.memory)}")
    if task.schema:
        definition = json.dumps(task.schema.definition, ensure_ascii=False)
        parts.append(
            f"Give final_answer a value (map, array, number...) that fits this JSON Schema:\n{definition}"
        )
    if task.export:
        parts.append(_ASK_TABLE)
    if task.wants_confidence:
        parts.append(_ASK_CONFIDENCE)
    return "\n\n".join([*parts, *notes, f"Question: {task.question}"])


def split_prompt(text: str) -> tuple[str, str]:
    """A question and a context for a prompt that comes as one piece, however long."""
    if len(text) <= 3 * _PROMPT_END_CHARS:
        return text, ""
    start = slice_outside_secrets(text, 0, _PROMPT_END_CHARS)
    end = slice_outside_secrets(text, len(text) - _PROMPT_END_CHARS, len(text))
    question = (
        "The context is a long prompt. Give the reply that it asks for. "
        f"It begins:\n{fenced(start)}\nand ends:\n{fenced(end)}"
    )
    return question, text


def _names(names: Iterable[str]) -> str:
    listed = [repr(clip(name, 100)) for name in names]
    return ", ".join(listed[:_SHOWN_NAMES]) + (", ..." if len(listed) > _SHOWN_NAMES else "")


def unusable(reply: Reply, script: Script) -> str | None:
    """Why a reply holds nothing to run, if so."""
    if reply.finish == "length" and not script.closed:
        return (
            "the reply was cut off at the output limit, so nothing ran. Think less and write a shorter script"
        )
    if not script.source.strip():
        return "the reply was empty. Reply with a script"
    return None


def tally(replies: Counter[str]) -> str:
    listed = "\n".join(
        f"{count} × {clip(reply, 300)}" for reply, count in replies.most_common(_SHOWN_REPLIES)
    )
    return (
        f"Replies of the {plural(replies.total(), 'sub-call')} that finished:\n{clip(listed, _TALLY_CHARS)}"
    )


def findings(cell: Cell | None, salvage: str) -> str:
    shown = "\n".join(filter(None, [cell.text if cell else "", salvage]))
    return f"Output:\n{fenced(shown)}" if shown.strip() else ""


def feedback(
    cell: Cell, script: Script, salvage: str, caveats: Sequence[Caveat], refusal: str | None, turns_left: int
) -> str:
    parts = [shown] if (shown := findings(cell, salvage)) else []
    if cell.error:
        parts.append(f"Error:\n{fenced(cell.error)}")
        if script.source and not script.fenced and not check_syntax(script.source):
            parts.append(
                "Reply with a script in a ```rhai block. Only final_answer(...) in a script answers."
            )
    if notes := "\n".join(filter(None, [cell.note, *(caveat.message for caveat in caveats)])):
        parts.append(f"Note:\n{fenced(notes)}")
    if refusal:
        parts.append(f"Your answer was refused: {refusal}.")
    if not parts:
        parts.append("The output was empty." if cell.output else "The script printed nothing.")
    if 0 < turns_left <= _WARN_AT_TURNS_LEFT:
        parts.append(f"You have {plural(turns_left, 'turn')} left.")
    return "\n\n".join(parts)


def last_call(unsent: str, limit: Exception) -> str:
    request = (
        f"The run must stop: {limit}. This is your last reply, and no sub-call can be made. "
        "Call final_answer with the best answer that what you have seen supports, and say what is missing."
    )
    return f"{unsent}\n\n{request}".lstrip()
