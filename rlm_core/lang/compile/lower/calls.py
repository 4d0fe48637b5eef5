"""Calls: of the script's functions, of closures and of built-ins."""

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.lower.changes import Place, as_entry, is_place, place_of
from rlm_core.lang.compile.lower.emit import Emitter, visit
from rlm_core.lang.compile.lower.expressions import closure_calling, simple_place, unless_unit
from rlm_core.lang.compile.steps import UNIT, Atom, Constant
from rlm_core.lang.errors import Fault
from rlm_core.lang.runtime.declare import Effect, Trait
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.places import assign, mutation
from rlm_core.lang.runtime.values import Char
from rlm_core.lang.syntax import hints
from rlm_core.lang.syntax import nodes as s

_NAMESPACES = ("Math", "Object", "JSON", "console")  # as in JavaScript's `Math.max(a, b)`


@visit.register
def _ended(node: s.Ended, out: Emitter, used: bool) -> Atom:
    if isinstance(node.statement, s.Call):
        return _call(node.statement, out, used, statement=True)
    return visit(node.statement, out, used)


@visit.register(s.Call)
def _call(node: s.Call, out: Emitter, used: bool, statement: bool = False) -> Atom:
    at, name, arguments, names = node.at, node.name, node.arguments, out.names
    for argument in arguments:
        if isinstance(argument, s.Assign) and isinstance(argument.place, s.Name) and not argument.operator:
            raise Fault(hints.NAMED_ARGUMENTS, argument.at)
    if as_entry(node):
        return place_of(node, [], out)[0].read(at, out)
    match node:
        case s.Call(method=True, arguments=[s.Name(name=namespace), *rest]) if (
            namespace in _NAMESPACES and not names.visible(namespace)
        ):
            qualified = f"{namespace}.{name}"  # an alias, where the function has another name here
            node = s.Call(at, qualified if names.declared(qualified) else name, rest)
            return _call_builtin(node, out, statement=False)
        case s.Call(optional=True):

            def link(base: s.Node) -> s.Node:
                call = node._replace(arguments=[base, *arguments[1:]], optional=False)
                return s.Ended(at, call) if statement else call

            return unless_unit(arguments[0], link, out, used)
    function = names.functions.get(name, {}).get(len(arguments))
    builtin = names.builtin(name, len(arguments))
    variable = None if node.method or node.declared else names.visible(name)
    if variable:
        held = s.Call(at, "call", [s.Name(at, name), *arguments], method=True)
        if variable.closure or not (function or builtin):
            return out.value(held)
        other = node._replace(declared=True)
        return _by_type(s.Name(at, name), "Fn", held, s.Ended(at, other) if statement else other, out, used)
    if name == "call" and arguments and (node.method or not function):
        return out.result_of(steps.Call(at, None, out.values(arguments)))
    if function and not (node.method and builtin):
        return out.result_of(steps.Call(at, function, out.values(arguments)))
    match node:
        case s.Call(name="Fn", arguments=[s.Literal(value=str(named))]) if named in names.functions:
            return out.value(closure_calling(s.Name(at, named), min(names.functions[named])))
        case s.Call(name="Fn", arguments=[s.Literal(value=str(named))]):
            return out.value(closure_calling(s.Name(at, named), 1))
        case s.Call(method=True) if not builtin and name in out.closure_keys:
            closure = s.Index(at, arguments[0], s.Literal(at, name), dotted=True, optional=False)
            return out.result_of(steps.Call(at, None, out.values([closure, *arguments[1:]])))
    if builtin and (in_place := _in_place(node, builtin, out)):
        return _by_type(arguments[0], "array", in_place, node._replace(declared=True), out, used)
    if not used and _changes_only_a_result(node, out):
        raise Fault(
            f"`{name}` would change only a result here; assign the chain, as in `a = a.sort().reverse()`", at
        )
    return _call_builtin(node, out, statement=statement or not used)


def _changes_only_a_result(node: s.Call, out: Emitter) -> bool:
    """Whether it is like `a.sort().reverse();` or `a.first().sort();`, which leave `a` as it was."""
    inner = node.arguments[0] if node.arguments else None
    if not isinstance(inner, s.Call) or not inner.method:
        return False
    last, first = (out.names.builtin(call.name, len(call.arguments)) for call in (node, inner))
    return bool(last and first and Trait.STORED in last.traits and first.traits & (Trait.STORED | Trait.PART))


def _by_type(subject: s.Node, kind: str, then: s.Node, otherwise: s.Node, out: Emitter, used: bool) -> Atom:
    """For a call whose meaning depends on a type that only the run can tell."""
    at = subject.at
    test = s.Operation(at, "==", [s.Operation(at, "type", [subject]), s.Literal(at, kind)])
    return visit(s.If(at, [(test, then)], otherwise), out, used)


def _in_place(node: s.Call, builtin: Overloads, out: Emitter) -> s.Call | None:
    """The call that is meant instead if the receiver is a variable's array, where that may be."""
    kinds = [type(each.value) if isinstance(each, s.Literal) else object for each in node.arguments]
    name = next((each.in_place for each in builtin.builtins if each.in_place and each.may_take(kinds)), None)
    root = simple_place(node.arguments[0]) if name and not node.declared else None
    while isinstance(root, s.Index):
        root = root.base
    variable = out.names.visible(root.name) if isinstance(root, s.Name) else None
    return node._replace(name=name, method=True) if name and variable and not variable.constant else None


def _call_builtin(node: s.Call, out: Emitter, *, statement: bool) -> Atom:
    at, arguments = node.at, list(node.arguments)
    builtin = out.names.builtin(node.name, len(arguments), method=node.method)
    if not builtin:
        raise out.names.unknown_call(node.name, len(arguments), at, method=node.method)
    out.names.used.add(builtin.name)
    if Trait.SPREADS in builtin.traits and isinstance(arguments[0], s.Spread):
        arguments[0] = arguments[0].items
    literals = [each.value if isinstance(each, s.Literal) else None for each in arguments]
    for position in {n for each in builtin.builtins if each.rounds for n in each.rounds(*literals)}:
        arguments[position] = _with_exact_division(arguments[position])
    for position in builtin.callback_positions:
        arguments[position] = _as_callback(arguments[position], out)
    if Trait.CHANGES in builtin.traits:
        return _mutate(at, builtin, arguments, out)
    if Trait.STORED in builtin.traits and statement and is_place(arguments[0]):
        place, rest = place_of(arguments[0], arguments[1:], out)
        result = _apply(at, builtin, [place.read(at, out), *rest], out)
        place.update(at, out, "=", assign, [result])
        return result
    operands = out.values(arguments)
    if node.method and Trait.SWAPPED in builtin.traits:
        operands[:2] = operands[1::-1]
    return _apply(at, builtin, operands, out)


def _with_exact_division(node: s.Node) -> s.Node:
    """Arithmetic whose result is to be rounded, in which a `/` that would drop them is an error."""
    if not isinstance(node, s.Operation) or node.operator not in ("*", "/"):
        return node
    operator = "exact /" if node.operator == "/" else node.operator
    return s.Operation(node.at, operator, list(map(_with_exact_division, node.operands)))


def _as_callback(node: s.Node, out: Emitter) -> s.Node:
    """A built-in's name stands for a closure that calls it, as in `cells.map(parse_int)`."""
    if not isinstance(node, s.Name) or out.names.visible(node.name) or node.name in out.names.functions:
        return node
    return closure_calling(node, 1) if out.names.builtin(node.name, 1) else node


def _apply(at: int, builtin: Overloads, operands: list[Atom], out: Emitter) -> Atom:
    for index, atom in enumerate(operands):  # `split(',')` is to be as quick as `split(",")`
        if isinstance(atom, Constant) and type(atom.value) is Char and builtin.takes_only_string(index):
            operands[index] = Constant(str(atom.value))
    if builtin.effect is Effect.PURE and not builtin.callback_positions:
        return out.result_of(steps.Compute(at, builtin.name, builtin, operands))
    return out.result_of(steps.Call(at, builtin, operands))


def _mutate(at: int, builtin: Overloads, arguments: list[s.Node], out: Emitter) -> Atom:
    if is_place(arguments[0]):
        place, rest = place_of(arguments[0], arguments[1:], out)
    else:
        receiver, *rest = out.values(arguments)
        place = Place(out.hold_alive(at, receiver), [])
    step = place.update(at, out, builtin.name, mutation(builtin), rest)
    step.builtin, step.callbacks = builtin, [rest[position - 1] for position in builtin.callback_positions]
    return step.target or UNIT
