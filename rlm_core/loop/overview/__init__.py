"""The shape of a context, for the first message: short and quick to make, however large the context is."""

from rlm_core.loop.overview.contents import Contents
from rlm_core.loop.overview.message import overview

__all__ = ["Contents", "overview"]
