"""Finds changes that are made to a copy and never read, as in `for row in rows { row.n = 5; }`.

Rhai allows them, so they are no error, but their author surely meant to change the original.
"""

from collections.abc import Iterator

from rlm_core.lang.compile.steps import (
    Compute,
    For,
    Function,
    Loop,
    Program,
    Step,
    Update,
    Variable,
    every_step,
)
from rlm_core.lang.errors import Position
from rlm_core.lang.runtime.declare import Trait


def note_on_lost_writes(program: Program, source: str) -> str | None:
    lost = [step.at for function in program.functions for step in _lost_writes(function)]
    if not lost:
        return None
    return (
        f"line {Position.of(source, min(lost)).line} changes only a copy, which is never read; "
        "change the original by its path, as in `rows[i].n = 1` or `m[k].push(x)`"
    )


def _lost_writes(function: Function) -> Iterator[Step]:
    copies: dict[Variable, Step | None] = dict.fromkeys(function.parameters)  # with the loop that makes each
    last_uses: dict[object, tuple[Step, Step | None]] = {}
    rewritten = {step.target for step in every_step(function.body) if Trait.STORED in step.traits}
    for step, loop in _with_loops(function.body, None):
        for atom in [*step.operands, step.variable] if isinstance(step, Update) else step.operands:
            if isinstance(atom, Variable):
                last_uses[atom] = step, loop
        copies |= dict.fromkeys(step.bound, step)
        is_part = Trait.PART in step.traits or (isinstance(step, Compute) and step.name in ("index", "field"))
        if is_part and step.target:
            copies[step.target] = loop
    for copy, made_in in copies.items():
        last, loop = last_uses.get(copy, (None, None))
        # In an inner loop, an earlier step may read the change on the next iteration.
        if isinstance(last, Update) and last.variable is copy and loop is made_in and not copy.captured:
            is_read = last.target in last_uses and last.builtin and last.builtin.gives
            is_inside = last.depth and last.name in ("=", "+=")
            # As by `row.sort();`, whose result may also be the value of its block.
            new = last.operands[0] if last.replaces else None
            is_rewrite = isinstance(new, Variable) and new in rewritten and last_uses[new][0] is last
            if not is_read and (Trait.ADDS in last.traits or is_inside or is_rewrite):
                yield last


def _with_loops(block: list[Step], loop: Step | None) -> Iterator[tuple[Step, Step | None]]:
    """Every step in the script's order, with the innermost loop around it."""
    for step in block:
        yield step, loop
        for inner in step.blocks:
            yield from _with_loops(inner, step if isinstance(step, For | Loop) else loop)
