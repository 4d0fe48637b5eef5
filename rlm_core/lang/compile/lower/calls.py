"""Calls: of the script's functions, of closures and of built-ins."""

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.lower import intents
from rlm_core.lang.compile.lower.changes import Place, as_entry, is_place, place_of
from rlm_core.lang.compile.lower.emit import Emitter, visit
from rlm_core.lang.compile.lower.expressions import closure_calling, simple_place, unless_unit
from rlm_core.lang.compile.steps import UNIT, Atom
from rlm_core.lang.errors import Fault
from rlm_core.lang.library import PATTERN_FIRST
from rlm_core.lang.runtime.declare import Changes, Effect, Overloads
from rlm_core.lang.runtime.places import assign, mutation
from rlm_core.lang.runtime.values import type_name
from rlm_core.lang.syntax import hints
from rlm_core.lang.syntax import nodes as s


@visit.register
def _ended(node: s.Ended, out: Emitter, used: bool) -> Atom:
    if isinstance(node.statement, s.Call):
        return _call(node.statement, out, used, statement=True)
    return visit(node.statement, out, used)


@visit.register(s.Call)
def _call(node: s.Call, out: Emitter, used: bool, statement: bool = False) -> Atom:
    at, name, arguments = node.at, node.name, node.arguments
    for argument in arguments:
        if isinstance(argument, s.Assign) and isinstance(argument.place, s.Name) and not argument.operator:
            raise Fault(hints.NAMED_ARGUMENTS, argument.at)
    if as_entry(node):
        return place_of(node, [], out)[0].read(at, out)
    if node.optional:

        def link(base: s.Node) -> s.Node:
            call = node._replace(arguments=[base, *arguments[1:]], optional=False)
            return s.Ended(at, call) if statement else call

        return unless_unit(arguments[0], link, out, used)
    function = out.names.functions.get(name, {}).get(len(arguments))
    builtin = out.names.builtin(name, len(arguments))
    variable = None if node.method else out.names.visible(name)
    if function and not (node.method and builtin):
        return out.result_of(steps.Call(at, function, out.values(arguments)))
    if variable and (variable.closure or not builtin):
        return out.result_of(steps.Call(at, None, out.values([s.Name(at, name), *arguments])))
    if name == "call" and arguments:
        return out.result_of(steps.Call(at, None, out.values(arguments)))
    if node.method and not builtin and name in out.closure_keys:
        closure = s.Index(at, arguments[0], s.Literal(at, name), dotted=True, optional=False)
        return out.result_of(steps.Call(at, None, out.values([closure, *arguments[1:]])))
    if not builtin:
        raise out.names.unknown_call(name, len(arguments), at, method=node.method)
    if _may_split_an_array(node, out) and (in_place := out.names.builtin("split_off", 2)):
        return _split(node, builtin, in_place, out)
    return _call_builtin(node, builtin, out, statement=statement or not used)


def _may_split_an_array(node: s.Call, out: Emitter) -> bool:
    match node:
        case s.Call(name="split", arguments=[_, s.Literal(value=str())]):
            return False
        case s.Call(name="split", arguments=[receiver, _]):
            root = simple_place(receiver)
            while isinstance(root, s.Index):
                root = root.base
            variable = out.names.visible(root.name) if isinstance(root, s.Name) else None
            return bool(variable and not variable.constant)
    return False


def _split(node: s.Call, of_text: Overloads, of_array: Overloads, out: Emitter) -> Atom:
    """`split` changes an array but not a string, and only the run can tell which it is given."""
    at = node.at
    result = out.hold(at, UNIT)
    kind = out.result_of(steps.Compute(at, "type_of", type_name, [out.value(node.arguments[0])]))
    is_array = out.lasting(at, out.compute(at, "==", kind, steps.Constant("array")))
    for builtin in (of_array, of_text):
        with out.when(at, is_array, holds=builtin is of_array):
            out.store(at, result, _call_builtin(node, builtin, out, statement=False))
    return result


def _call_builtin(node: s.Call, builtin: Overloads, out: Emitter, *, statement: bool) -> Atom:
    at, arguments = node.at, list(node.arguments)
    out.names.used.add(builtin.name)
    if builtin.name == "to_fixed":
        arguments[0] = intents.with_exact_division(arguments[0])
    for position in builtin.callback_positions:
        arguments[position] = _as_callback(arguments[position], out)
    if builtin.changes is Changes.ALWAYS:
        return _mutate(at, builtin, arguments, out)
    if builtin.changes is Changes.AS_STATEMENT and statement and is_place(arguments[0]):
        place, rest = place_of(arguments[0], arguments[1:], out)
        result = _apply(at, builtin, [place.read(at, out), *rest], out)
        place.update(at, out, "=", assign, [result])
        return result
    operands = out.values(arguments)
    if node.method and node.name in PATTERN_FIRST:
        operands[:2] = operands[1::-1]  # as a method, a regex function has the text for its receiver
    if builtin.name == "reduce" and intents.starts_from_first_item(operands):
        builtin = out.names.builtin("fold_first", 2) or builtin
    result = _apply(at, builtin, operands, out)
    if node.name == "int" and not node.method:  # Python's, which gives an integer; Rhai's `x.int()` does not
        return _apply(at, out.names.builtin("to_int", 1) or builtin, [result], out)
    return result


def _as_callback(node: s.Node, out: Emitter) -> s.Node:
    """A built-in's name stands for a closure that calls it, as in `cells.map(parse_int)`."""
    if not isinstance(node, s.Name) or out.names.visible(node.name) or node.name in out.names.functions:
        return node
    return closure_calling(node, 1) if out.names.builtin(node.name, 1) else node


def _apply(at: int, builtin: Overloads, operands: list[Atom], out: Emitter) -> Atom:
    if builtin.effect is Effect.PURE and not builtin.callback_positions:
        return out.result_of(steps.Compute(at, builtin.name, builtin, operands))
    result = out.result_of(steps.Call(at, builtin, operands))
    result.given_by = builtin.name
    return result


def _mutate(at: int, builtin: Overloads, arguments: list[s.Node], out: Emitter) -> Atom:
    if is_place(arguments[0]):
        place, rest = place_of(arguments[0], arguments[1:], out)
    else:
        receiver, *rest = out.values(arguments)
        place = Place(out.lasting(at, receiver), [])
    step = place.update(at, out, builtin.name, mutation(builtin.name, builtin), rest)
    step.callbacks = [rest[position - 1] for position in builtin.callback_positions]
    return step.target or UNIT
