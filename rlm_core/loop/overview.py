"""The shape of a context, for the first message."""

from rlm_core.workspace import Workspace


def overview(workspace: Workspace) -> str:
    return workspace.context.manifest()
