"""Blocks, declarations, branches, loops and jumps."""

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.lower.emit import Emitter, visit
from rlm_core.lang.compile.lower.expressions import is_joined_text
from rlm_core.lang.compile.steps import UNIT, Atom, Constant, Function, Step, Variable
from rlm_core.lang.errors import Fault, shorten
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.walks import walk, walk_numbered, walk_pairs
from rlm_core.lang.syntax import nodes as s

_NESTED_ARMS = 4


@visit.register
def _block(node: s.Block, out: Emitter, used: bool) -> Atom:
    statements = [each for each in node.statements if not isinstance(each, s.Function)]
    functions = [(each, _declare(each, out)) for each in node.statements if isinstance(each, s.Function)]
    result: Atom = UNIT
    with out.names.scope():
        for statement in statements:
            result = visit(statement, out, used and statement is statements[-1])
        for each, function in functions:
            out.define(function, each.parameters, each.body, closure=False)
    return result


def _declare(node: s.Function, out: Emitter) -> Function:
    by_arity = out.names.functions.setdefault(node.name, {})
    if len(node.parameters) in by_arity:
        raise Fault(f"`{shorten(node.name)}` is defined twice; rename one", node.at)
    names = [each.name for each in node.parameters if isinstance(each, s.Name) and each.name != "_"]
    if len(set(names)) < len(names):
        raise Fault(f"two parameters of `{shorten(node.name)}` have one name; rename one", node.at)
    return by_arity.setdefault(len(node.parameters), out.names.new_function(node.name))


@visit.register
def _misplaced_function(node: s.Function, out: Emitter, used: bool) -> Atom:
    raise Fault("a `fn` cannot be a value; move it to the top level, or write a closure", node.at)


@visit.register
def _let(node: s.Let, out: Emitter, used: bool) -> Atom:
    variable = out.hold(node.at, out.value(node.value))
    variable.builds_text = is_joined_text(node.value)
    out.bind(node.pattern, variable, constant=node.constant)
    return UNIT


def _result(node: s.Node, out: Emitter, used: bool) -> Variable | None:
    return out.hold(node.at, UNIT) if used else None


def _condition(node: s.Node, out: Emitter) -> Atom:
    if isinstance(node, s.Assign):
        raise Fault("a condition cannot assign; compare with `==`", node.at)
    return out.condition(node)


def _branch(body: s.Node | None, result: Variable | None, out: Emitter) -> list[Step]:
    with out.nested() as block:
        if body:
            out.store(body.at, result, visit(body, out, result is not None))
    return block


@visit.register
def _if(node: s.If, out: Emitter, used: bool) -> Atom:
    always_assigns = used and node.otherwise
    result = out.result_of(steps.Declare(node.at, [UNIT])) if always_assigns else _result(node, out, used)
    if len(node.arms) <= _NESTED_ARMS:
        out.block += _nested(node, node.arms, result, out)
        return result or UNIT
    # A flag keeps a long chain of arms flat.
    undecided = out.hold_alive(node.at, Constant(True))
    for test, body in node.arms:
        with out.when(test.at, undecided), out.when(test.at, _condition(test, out)):
            out.store(test.at, undecided, Constant(False))
            out.block += _branch(body, result, out)
    out.emit(steps.If(node.at, undecided, _branch(node.otherwise, result, out), []))
    return result or UNIT


def _nested(
    node: s.If, arms: list[tuple[s.Node, s.Node]], result: Variable | None, out: Emitter
) -> list[Step]:
    if not arms:
        return _branch(node.otherwise, result, out)
    with out.nested() as block:
        condition, then = _condition(arms[0][0], out), _branch(arms[0][1], result, out)
        out.emit(steps.If(node.at, condition, then, _nested(node, arms[1:], result, out)))
    return block


@visit.register
def _loop(node: s.Loop, out: Emitter, used: bool) -> Atom:
    result = _result(node, out, used)
    first = out.hold_alive(node.at, Constant(True)) if node.body_first else None
    out.loops.append(result)
    with out.nested() as body:
        if node.condition:
            with out.nested() as test, out.when(node.at, _condition(node.condition, out), holds=False):
                out.emit(steps.Break(node.at))
            out.block += [steps.If(node.at, first, [], test)] if first else test
            out.store(node.at, first, Constant(False))
        visit(node.body, out, False)
    out.loops.pop()
    out.emit(steps.Loop(node.at, body))
    return result or UNIT


@visit.register
def _for(node: s.For, out: Emitter, used: bool) -> Atom:
    result = _result(node, out, used)
    items = out.value(node.items)
    loop = steps.For(node.items.at, [items])
    patterns, loop.walk = [node.pattern], walk
    if isinstance(node.pattern, s.Unpack) and node.pattern.round and len(node.pattern.parts) == 2:
        patterns, loop.walk = node.pattern.parts, walk_pairs
        if isinstance(node.items, s.Call) and Trait.NUMBERED in out.block[-1].traits:
            loop.operands, loop.walk = out.block.pop().operands, walk_numbered
    bound = [out.names.new_variable() for _ in patterns]
    out.loops.append(result)
    with out.names.scope(), out.nested() as body:
        for pattern, variable in zip(patterns, bound, strict=True):
            out.bind(pattern, variable)
        visit(node.body, out, False)
    out.loops.pop()
    loop.bound, loop.blocks, loop.cursor = bound, [body], out.names.new_variable()
    out.emit(loop)
    return result or UNIT


@visit.register
def _try(node: s.Try, out: Emitter, used: bool) -> Atom:
    result = _result(node, out, used)
    body = _branch(node.body, result, out)
    out.caught.append(out.names.new_variable(temporary=True))
    with out.names.scope(), out.nested() as handler:
        if node.error:
            out.bind(node.error, out.caught[-1])
        out.block += _branch(node.handler, result, out)
    out.emit(steps.Try(node.at, body, out.caught.pop(), handler))
    return result or UNIT


@visit.register
def _jump(node: s.Jump, out: Emitter, used: bool) -> Atom:
    value = out.value(node.value) if node.value else UNIT
    if node.word == "return":
        out.emit(steps.Return(node.at, [value]))
    elif node.word == "throw":
        out.emit(steps.Throw(node.at, [out.caught[-1] if out.caught and not node.value else value]))
    elif not out.loops:
        raise Fault(f"`{node.word}` must be inside a loop; in a function or closure use `return`", node.at)
    elif node.word == "break":
        out.store(node.at, out.loops[-1], value)
        out.emit(steps.Break(node.at))
    else:
        out.emit(steps.Continue(node.at))
    return UNIT
