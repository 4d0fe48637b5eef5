"""Describes documents, code and other plain text by excerpts."""

import re
from collections.abc import Iterator
from itertools import islice

from rlm_common.masking import SECRET_REACH, slice_outside_secrets
from rlm_core.context import Context, FileInfo
from rlm_core.lang.errors import shorten
from rlm_core.loop.overview.forms import describe_forms
from rlm_core.loop.overview.groups import MOST_GROUPS, Group, short

_LONGEST_LINE = 240
_STEPS_OF_A_GROUP = 6
_SEARCHED_FOR_HEADINGS = 200_000
_HEADING = re.compile(rb"\n#{1,3} +([^\n]{1,70})")
_MARKDOWN = ("md", "markdown", "pdf", "docx", "pptx", "html", "htm", "epub")


def describe_text(context: Context, group: Group) -> Iterator[str]:
    title = [] if len(context.files) == 1 else [group.title]
    file = group.largest[0]
    yield "\n".join(title)
    if not file.bytes:
        return
    is_minor = len(context.files) > MOST_GROUPS and group.size < context.size // 100
    if is_minor:
        # Among many files, a small one gets only the room that the others leave.
        yield from ["\n".join(title)] * _STEPS_OF_A_GROUP
    if len(group.files) == 1:
        yield from _describe_one(context, group, title, is_minor)
    elif not is_minor:
        yield from _describe_several(context, group)


def _describe_one(context: Context, group: Group, title: list[str], is_minor: bool) -> Iterator[str]:
    [file] = group.files
    for length in (150,) if is_minor else (60, 150):
        yield "\n".join([*title, f"  Starts: {_flat(start_of(context, file, length))}"])
    if lines := group.in_full(context):
        yield "\n  ".join([f"{group.title}, in full:", *lines])
    elif not is_minor:
        forms = describe_forms(context, group)
        excerpts = islice(_of_one(context, file), 2 if forms else None)
        yield from ("\n".join([*title, *lines, *forms]) for lines in excerpts)


def _describe_several(context: Context, group: Group) -> Iterator[str]:
    excerpts, file = _of_several(context, group), group.largest[0]
    yield from islice(excerpts, 2)
    if not (forms := describe_forms(context, group)):
        yield from excerpts
        return
    for length in (150, 400):
        start = f"{short(file.path)} starts:\n{start_of(context, file, length)}"
        yield "\n".join([group.title, *group.names, *forms, start])


def _of_several(context: Context, group: Group) -> Iterator[str]:
    file = group.largest[0]
    for names, length in ((2, 0), (3, 80), (5, 120), (5, 200), (5, 400)):
        listed = ", ".join(short(each.path) for each in group.largest[:names])
        lines = [group.title, f"  Largest first: {listed}" + ", …" * (len(group.files) > names)]
        yield "\n".join(
            lines + [f"  The first starts: {_flat(start_of(context, file, length))}"] * bool(length)
        )
    start, middle = start_of(context, file, 500), _excerpt(context, file, file.bytes // 2, 400)
    yield "\n".join([*lines, "The first starts:", start, *["Its middle:", middle] * (file.bytes > 1500)])


def _of_one(context: Context, file: FileInfo) -> Iterator[list[str]]:
    headings = _headings(context, file)
    for length, most in ((200, 5), (400, 10), (800, 20)):
        lines = ["Start:", start_of(context, file, length)]
        if length > 200 and file.bytes > 3 * length:
            lines += ["Middle:", _excerpt(context, file, file.bytes // 2, length // 2)]
            lines += ["End:", _excerpt(context, file, file.bytes - length // 2, length // 2)]
        if len(headings) > 1:
            is_all = len(headings) <= most and file.bytes <= _SEARCHED_FOR_HEADINGS
            lines.insert(0, "Headings: " + " | ".join(headings[:most]) + " | …" * (not is_all))
        yield lines


def start_of(context: Context, file: FileInfo, length: int) -> str:
    return _excerpt(context, file, 0, length)


def _flat(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ⏎ ", text.strip())


def _excerpt(context: Context, file: FileInfo, start: int, length: int) -> str:
    """The whole lines in a range or, where that would leave little, part of a line with … at the cut."""
    before = min(start, SECRET_REACH)
    # In Latin-1, offsets stay those of the bytes.
    around = context.peek(file.path, start - before, before + length + SECRET_REACH).decode("latin-1")
    text = slice_outside_secrets(around, before, before + length).encode("latin-1").decode(errors="ignore")
    if start:
        head, _, rest = text.partition("\n")
        text = rest if len(rest.strip()) > len(head) // 2 else "…" + text
    if start + length < file.bytes:
        rest, _, tail = text.rpartition("\n")
        text = rest if len(rest.strip()) > len(tail) // 2 else text + "…"
    lines = text.strip("\n").split("\n")
    return "\n".join(line if len(lines) == 1 else shorten(line, _LONGEST_LINE) for line in lines)


def _headings(context: Context, file: FileInfo) -> list[str]:
    if not (file.pages or file.path.rpartition(".")[2].lower() in _MARKDOWN):
        return []
    outside_code = context.peek(file.path, 0, _SEARCHED_FOR_HEADINGS).split(b"\n```")[::2]
    return [found.decode(errors="ignore") for found in _HEADING.findall(b"\n".join([b"", *outside_code]))]
