"""Decides what a `for` visits where Rhai's reading is not the only one.

Rhai visits a text's characters, but a loop over what `ctx_grep` gave means its lines. Rhai's `for (a, b)`
binds an item and its index, but over what `entries` gave it means the parts of a pair. A loop over such a
result itself takes the second reading. One over a value that may have been made from it is an error.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.steps import Function, Step, Variable, every_step, reachable
from rlm_core.lang.library.splitting import lines
from rlm_core.lang.runtime.declare import Effect, Trait
from rlm_core.lang.runtime.values import Value
from rlm_core.lang.runtime.walks import refuse_pairs, refuse_text, walk_pairs

Holder = Variable | Function  # a function stands for its result


def resolve_loops(functions: Sequence[Function]) -> None:
    everything = [(function, step) for function in functions for step in every_step(function.body)]
    texts, pairs = (
        {step.target for _, step in everything if trait in step.traits and step.target}
        for trait in (Trait.LINES, Trait.PAIRS)
    )
    if not texts and not pairs:
        return
    exact = {variable for variable in texts | pairs if not variable.writes}
    flows: defaultdict[Holder, list[Holder]] = defaultdict(list)
    for function, step in everything:
        looped = step.operands[0] if isinstance(step, steps.For) else None
        if not (isinstance(looped, Variable) and looped in exact):
            for source, sinks in _flows(function, step):
                flows[source] += sinks
    from_texts, from_pairs = reachable(texts, flows), reachable(pairs, flows)
    for _, step in everything:
        if isinstance(step, steps.For) and isinstance(items := step.operands[0], Variable):
            if step.walk is walk_pairs and items in from_pairs:
                step.walk = iter if items in exact & pairs else _after(refuse_pairs, step.walk)
            if items in from_texts:
                step.walk = _after(lines if items in exact & texts else refuse_text, step.walk)


def _after(first: Callable[[Value], Value], walk: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda items: walk(first(items))


def _flows(function: Function, step: Step) -> Iterator[tuple[Holder, Iterable[Holder]]]:
    """Where the step may pass values, whole or in part."""
    sinks: list[Holder] = [*step.bound, *filter(None, [step.target])]
    callees = [atom.closure for atom in step.callbacks if isinstance(atom, Variable) and atom.closure]
    if isinstance(step, steps.Call) and isinstance(step.callee, Function):
        callees.append(step.callee)
    yield from ((callee, sinks.copy()) for callee in callees)
    if _gives_something_new(step) or (callees and not step.builtin):
        sinks = []
    sinks += [parameter for callee in callees for parameter in callee.parameters]
    if isinstance(step, steps.Update | steps.Return):
        sinks.append(step.variable if isinstance(step, steps.Update) else function)
    yield from ((atom, sinks) for atom in step.operands if isinstance(atom, Variable))


def _gives_something_new(step: Step) -> bool:
    """Whether it is a host's built-in, or gives a number, or cuts a text into pieces."""
    return any(
        each.effect is not Effect.PURE
        or each.gives in (["int"], ["float"], ["number"], ["bool"])
        or ("array" in each.gives and [parameter.types for parameter in each.parameters[:1]] == [["string"]])
        for each in (step.builtin.builtins if step.builtin else ())
    )
