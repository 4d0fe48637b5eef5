"""What one run, with all its children, may spend."""

import math
from dataclasses import dataclass, fields

from rlm_common.errors import InputError

DEFAULT_MAX_COST = 2.0
_MAY_BE_ZERO = ("max_depth", "max_subcalls")


@dataclass(frozen=True, kw_only=True)
class Limits:
    """`max_cost` is in dollars: left at None it is 2 where the price is known, and if it is set
    the price must be known. `concurrency` left at None is the provider's own, and
    `batch_size`, the items in one call of a bulk job, follows from their length."""

    max_iterations: int = 20
    max_depth: int = 5
    max_output_chars: int = 15_000
    code_timeout: float = 60
    tool_timeout: float = 60
    max_subcalls: int = 500
    max_tokens: int = 2_000_000
    # Every call in flight reserves a whole reply, so a larger value lets fewer overlap.
    max_reply_tokens: int = 4096
    max_cost: float | None = None
    timeout: float | None = None
    concurrency: int | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            whole = field.type in (int, int | None)
            if isinstance(value, bool) or not isinstance(value, int if whole else int | float):
                raise InputError(f"{field.name} must be a {'whole ' * whole}number, not {value!r}")
            if field.name in _MAY_BE_ZERO and value == 0:
                continue
            if not 0 < value < math.inf:
                least = "0 or more" if field.name in _MAY_BE_ZERO else "above 0"
                raise InputError(f"{field.name} must be {least}, not {value!r}")
