"""Puts the first message together, sharing its room fairly.

Each table, log or group of files offers ever fuller descriptions of itself. All start with their briefest,
and in rotation move up to the next wherever it fits.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from rlm_common.wording import plural
from rlm_core.context import Context
from rlm_core.loop.overview.contents import Contents
from rlm_core.loop.overview.forms import HEADING, LEGEND
from rlm_core.loop.overview.groups import MOST_GROUPS, Group, measures, short, top_folder_of
from rlm_core.loop.overview.logs import describe_logs
from rlm_core.loop.overview.tables import ALL_ROWS, describe_tables
from rlm_core.loop.overview.texts import describe_text, start_of
from rlm_core.workspace import Workspace

ROOM = 2500
# What covers every line or row has more, as it costs far less than the turn of looking that it saves.
_ROOM_FOR_COMPLETE = 2000
# Beside a text that is shown whole, tables need little describing, unless their files are not text.
_ROOM_BESIDE_WHOLE = 800
_MOST_SHOWN_APART = 40


def overview(workspace: Workspace) -> str:
    context = workspace.context
    files = context.files
    title = Group(files).title if len(files) == 1 else f"{plural(len(files), 'file')}: {measures(files)}"
    if not context.size:
        return f"{title}\nIt is empty."
    contents = workspace.derived(Contents)
    sections = [*describe_tables(workspace, contents.catalog), _log_table(contents)]
    sections += describe_logs(context, contents.logs)
    if context.shown_whole:
        room = ROOM if contents.catalog.table_bytes > context.size else _ROOM_BESIDE_WHOLE
        return "\n".join([title, *_fitted(sections, room), *_whole(context)])
    sections += [describe_text(context, group) for group in contents.texts]
    if len(files) > MOST_GROUPS:
        sections = [_folders(context), *sections, _readme(context)]
    if contents.others:
        sections.insert(
            1, iter([f"Besides those below: {plural(len(contents.others), 'file')} of other types."])
        )
    shown = "\n".join([title, *_fitted(sections, ROOM - len(title))])
    return shown + f"\n{LEGEND}" * (HEADING in shown)


def _fitted(sections: list[Iterator[str]], room: int) -> list[str]:
    shown: dict[int, str] = {}
    spare = _ROOM_FOR_COMPLETE
    for offers in zip_longest(*sections):
        for place, fuller in enumerate(offers):
            if fuller:
                growth = len(fuller) - len(shown.setdefault(place, "")) + (not shown[place])
                granted = min(spare, growth) if HEADING in fuller or ALL_ROWS in fuller else 0
                if growth - granted <= room:
                    shown[place], room, spare = fuller, room - growth + granted, spare - granted
    texts = [shown[place] for place in sorted(shown) if shown[place]]
    unshown = len(shown) - len(texts)
    return texts + [f"… and {unshown} more; ctx_files() lists the files."] * bool(unshown)


def _log_table(contents: Contents) -> Iterator[str]:
    if contents.logs:
        rows = "each record of a log" + ", and each line of other text" * bool(contents.texts)
        yield f"Table log (file, line, time, level, pattern, text) has a row for {rows}."
    elif contents.tables and contents.texts:
        yield "Table log (file, line, text) has a row for each line of the other files."


def _folders(context: Context) -> Iterator[str]:
    counts = Counter(map(top_folder_of(context.files), (file.path for file in context.files)))
    for most in (4, 4, 10, 20) if len(counts) > 1 else ():
        named = ", ".join(f"{short(name)} ({count:,})" for name, count in counts.most_common(most))
        yield f"Files by folder: {named}" + (
            f" and {len(counts) - most:,} more" if len(counts) > most else ""
        )


def _readme(context: Context) -> Iterator[str]:
    readmes = [file for file in context.files if file.path.rpartition("/")[2][:6].lower() == "readme"]
    if readmes:
        file = min(readmes, key=lambda each: each.path.count("/"))
        for length in (150, 150, 400):
            yield f"{short(file.path)} starts:\n{start_of(context, file, length)}"


def _whole(context: Context) -> Iterator[str]:
    texts = {
        file.path: context.peek(file.path, 0, file.bytes).decode().removesuffix("\n")
        for file in context.files
    }
    if 1 < len(texts) <= _MOST_SHOWN_APART:
        yield from (f"\nThe whole of {short(path)}:\n{text}" for path, text in texts.items())
    else:
        yield from ["\nThe whole text:", *filter(None, texts.values())]
