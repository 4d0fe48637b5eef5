"""Sorts a context's files into tables, logs and other text."""

from rlm_core.context import Context, FileInfo
from rlm_core.host.tables import catalog_of
from rlm_core.loop.overview.groups import MOST_GROUPS, Group, grouped
from rlm_core.workspace import Workspace

_HEAD_BYTES = 8000


class Contents:
    """For `workspace.derived`. It reads the first lines of a few files, and does not start DuckDB."""

    def __init__(self, workspace: Workspace) -> None:
        context = workspace.context
        self.catalog = workspace.derived(catalog_of)
        self.tables = list(self.catalog.tables.values())
        self.logs: list[Group] = []
        self.texts: list[Group] = []
        groups = grouped(list(map(context.file, self.catalog.log_paths)))
        for group in groups[:MOST_GROUPS]:
            (self.logs if _is_log(context, group.largest[0]) else self.texts).append(group)
        self.others = [file for group in groups[MOST_GROUPS:] for file in group.files]


def _is_log(context: Context, file: FileInfo) -> bool:
    from rlm_core.tables.logs import is_json_log, is_log

    if file.pages:
        return False
    head = context.peek(file.path, 0, _HEAD_BYTES)
    return is_json_log(context.peek(file.path, 0, 8 * _HEAD_BYTES)) if head[:1] == b"{" else is_log(head)
