"""Literals, names, operators, indexing and closures."""

from collections.abc import Callable

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.lower.emit import Emitter, visit
from rlm_core.lang.compile.steps import UNIT, Atom, Constant, Variable
from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.comparing import as_written, spells_number
from rlm_core.lang.runtime.operators import OPERATORS
from rlm_core.lang.runtime.values import MAX_INT, MIN_INT
from rlm_core.lang.syntax import hints
from rlm_core.lang.syntax import nodes as s


@visit.register
def _literal(node: s.Literal, out: Emitter, used: bool) -> Atom:
    if type(node.value) is int and not MIN_INT <= node.value <= MAX_INT:
        raise Fault("this integer does not fit in 64 bits; write it as a float", node.at)
    return Constant(node.value)


@visit.register
def _name(node: s.Name, out: Emitter, used: bool) -> Atom:
    if node.name in out.names.functions and not out.names.visible(node.name):
        return out.value(closure_calling(node, min(out.names.functions[node.name])))
    return out.names.value(node.name, node.at)


def closure_calling(function: s.Name, arity: int) -> s.Node:
    parameters = [s.Name(function.at, f"argument {index}") for index in range(arity)]
    return s.Closure(
        function.at, [*parameters], s.Call(function.at, function.name, [*parameters], declared=True)
    )


@visit.register
def _closure(node: s.Closure, out: Emitter, used: bool) -> Atom:
    function = out.names.new_function("closure")
    out.define(function, node.parameters, node.body, closure=True)
    out.closures.append(function)
    made = out.result_of(steps.MakeClosure(node.at, function))
    made.closure = function
    return made


@visit.register
def _operation(node: s.Operation, out: Emitter, used: bool) -> Atom:
    if node.operator == "+" and is_joined_text(node):
        return out.compute(node.at, "template", *out.values(_terms(node)))
    operands = out.values(node.operands)
    case = operands[-1] if node.operator == "is case" else None
    if isinstance(case, Variable) and not (case.constant or case.temporary):
        raise Fault("a case cannot be a variable; write `_` for the rest, or use `if`", node.at)
    if node.operator == "map":
        for key, value in zip(operands[::2], operands[1::2], strict=True):
            if isinstance(key, Constant) and isinstance(value, Variable) and value.closure:
                out.closure_keys.add(key.value)
    known = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(known) == len(operands) == 2 and (verdict := as_written(node.operator, *known)) is not None:
        return Constant(verdict)
    is_span = node.operator in ("..", "..=") and all(type(end) is int for end in known)
    if (is_span or node.operator in ("array", "map")) and known and len(known) == len(operands):
        return Constant(OPERATORS[node.operator](*known))
    return out.compute(node.at, node.operator, *operands)


def is_joined_text(node: s.Node) -> bool:
    """Whether it is plainly text, and no unconverted cell: `a + ": "`, or the padding `"0" + n`."""
    match node:
        case s.Literal(value=str(text)):
            return not spells_number(text)
        case s.Operation(operator="+", operands=[s.Literal(value=str(text)), _]) if not text.strip("0"):
            return True
        case s.Operation(operator="+", operands=[left, right]):
            return is_joined_text(right) or is_joined_text(left)
    return False


def _terms(node: s.Node) -> list[s.Node]:
    if isinstance(node, s.Operation) and node.operator == "+" and is_joined_text(node):
        return [*_terms(node.operands[0]), node.operands[1]]
    return [node]


@visit.register
def _misplaced_spread(node: s.Spread, out: Emitter, used: bool) -> Atom:
    raise Fault(hints.SPREAD, node.at)


@visit.register
def _short_circuit(node: s.ShortCircuit, out: Emitter, used: bool) -> Atom:
    if node.operator == "??":
        result = out.hold(node.at, out.value(node.left))
        with out.when(node.at, out.compute(node.at, "==", result, UNIT)):
            out.store(node.at, result, out.value(node.right))
        return result
    result = out.condition(node.left, "either" if node.operator == "||" else "truth")
    with out.when(node.at, result, holds=node.operator == "&&"):
        out.store(node.at, result, out.condition(node.right))
    return result


@visit.register
def _index(node: s.Index, out: Emitter, used: bool) -> Atom:
    if node.optional:
        return unless_unit(node.base, lambda base: node._replace(base=base, optional=False), out, used)
    if isinstance(node.key, s.Operation) and node.key.operator == "..":
        return out.compute(node.at, "slice", *out.values([node.base, *node.key.operands]))
    base, key = out.values([node.base, node.key])
    if not node.dotted or not isinstance(key, Constant):
        return out.compute(node.at, "index", base, key)
    getter = out.names.getter(key.value)
    return out.compute(node.at, "field", base, key, Constant(getter))


def unless_unit(base: s.Node, link: Callable[[s.Node], s.Node], out: Emitter, used: bool) -> Atom:
    """One link of a `?.` chain. A base that is a place stays one, so that the link can change it."""
    at = base.at
    if place := simple_place(base):
        present = s.Operation(at, "!=", [base, s.Literal(at, None)])
        return visit(s.If(at, [(present, link(place))], None), out, used)
    held = s.Name(at, "the base of the chain")
    with out.names.scope():
        out.bind(held, out.hold(at, out.value(base)))
        return unless_unit(held, link, out, used)


def simple_place(node: s.Node) -> s.Node | None:
    """`node` without its `?`s, if it names a place and can be evaluated twice to no effect."""
    if isinstance(node, s.Index) and isinstance(node.key, s.Name | s.Literal):
        base = simple_place(node.base)
        return node._replace(base=base, optional=False) if base else None
    return node if isinstance(node, s.Name) else None
