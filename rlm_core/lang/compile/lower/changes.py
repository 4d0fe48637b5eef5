"""Assignment, and the places that assignments and mutating built-ins change."""

from typing import NamedTuple

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.lower.emit import Emitter, visit
from rlm_core.lang.compile.lower.expressions import is_joined_text
from rlm_core.lang.compile.steps import UNIT, Atom, Constant, Variable
from rlm_core.lang.errors import Fault, shorten
from rlm_core.lang.runtime.places import Change, add_to, assign, assign_sum
from rlm_core.lang.syntax import nodes as s


class Place(NamedTuple):
    variable: Variable
    path: list[Atom]

    def read(self, at: int, out: Emitter) -> Atom:
        atom = self.variable
        for key in self.path:
            atom = out.compute(at, "index", atom, key)
        return atom

    def update(self, at: int, out: Emitter, name: str, change: Change, arguments: list[Atom]) -> steps.Step:
        # Holding the variable's own value makes it shared, so `a.push(a)` pushes what `a` was.
        held = [out.result_of(steps.Let(at, [atom])) if atom is self.variable else atom for atom in arguments]
        step = steps.Update(at, self.variable, len(self.path), name, change, [*self.path, *held])
        self.variable.writes += 1
        out.result_of(step)
        return step


class Entry(NamedTuple):
    """Rust's `map.entry(key).or_insert(default)`, or Python's `map.setdefault(key, default)`."""

    map: s.Node
    key: s.Node
    default: s.Node


def as_entry(node: s.Node) -> Entry | None:
    match node:
        case s.Call(name="setdefault", method=True, arguments=[map, key, default]):
            return Entry(map, key, default)
        case s.Call(
            name="or_insert", method=True, arguments=[s.Call(name="entry", arguments=[map, key]), default]
        ):
            return Entry(map, key, default)
        case s.Call(
            name="or_insert_with", method=True, arguments=[s.Call(name="entry", arguments=[map, key]), maker]
        ):
            made = s.Call(maker.at, maker.name, []) if isinstance(maker, s.Name) else None
            return Entry(map, key, made or s.Call(maker.at, "call", [maker], method=True))
    return None


def is_place(node: s.Node) -> bool:
    if isinstance(node, s.Index):
        return is_place(node.base)
    return isinstance(node, s.Name) or bool(as_entry(node))


def _filled(at: int, entry: Entry, out: Emitter) -> Place:
    """The entry's place, given its default if it had no value."""
    holder, [key] = place_of(entry.map, [entry.key], out)
    place = Place(holder.variable, [out.hold_alive(at, atom) for atom in (*holder.path, key)])
    with out.when(at, out.compute(at, "==", place.read(at, out), UNIT)):
        place.update(at, out, "=", assign, [out.value(entry.default)])
    return place


def place_of(node: s.Node, arguments: list[s.Node], out: Emitter) -> tuple[Place, list[Atom]]:
    """The place that `node` names, and the values of `arguments`."""
    keys: list[s.Node] = []
    while isinstance(node, s.Index):
        keys.insert(0, node.key)
        node = node.base
    root = _filled(node.at, entry, out) if (entry := as_entry(node)) else Place(_changeable(node, out), [])
    atoms = out.values([*keys, *arguments])
    return Place(root.variable, root.path + atoms[: len(keys)]), atoms[len(keys) :]


def _changeable(node: s.Node, out: Emitter) -> Variable:
    if not isinstance(node, s.Name):
        out.value(node)  # an unknown name in it has a better message
        raise Fault("only a variable, or an item or field of one, can be assigned to", node.at)
    variable = out.names.value(node.name, node.at)
    if isinstance(variable, Constant) or variable.constant:
        raise Fault(f"`{shorten(node.name)}` is a constant; declare it with `let` to change it", node.at)
    return variable


@visit.register
def _assign(node: s.Assign, out: Emitter, used: bool) -> Atom:
    at = node.at
    # Where a variable's own text is being built up, a number is joined to it even if it has only digits.
    variable = out.names.visible(node.place.name) if isinstance(node.place, s.Name) else None
    joins = bool(variable and variable.builds_text)
    terms = [] if node.operator else _terms_of_sum(node.value)
    has_text = any(isinstance(term, s.Literal) and type(term.value) is str for term in terms)
    if len(terms) > 1 and _is_same_name(terms[0], node.place) and (len(terms) == 2 or has_text or joins):
        place, [value, *rest] = place_of(node.place, terms, out)
        rest = [out.compute(at, "template", *rest)] if joins else rest
        if value is place.variable:  # so `x = x + y` need not copy `x`
            place.update(at, out, "+=", assign_sum, rest)
            return UNIT
        for term in rest:
            value = out.compute(at, "+", value, term)
    elif joins and len(terms) == 2 and _is_same_name(terms[1], node.place):
        place, [value] = place_of(node.place, [s.Operation(at, "template", terms)], out)
    else:
        place, [value] = place_of(node.place, [node.value], out)
        if node.operator == "+":
            place.update(at, out, "+=", add_to, [out.compute(at, "template", value) if joins else value])
            return UNIT
        if node.operator:
            value = out.compute(at, node.operator, place.read(at, out), value)
        place.variable.builds_text &= is_joined_text(node.value)
    place.update(at, out, "=", assign, [value])
    return UNIT


def _terms_of_sum(node: s.Node) -> list[s.Node]:
    if isinstance(node, s.Operation) and node.operator == "+":
        return [*_terms_of_sum(node.operands[0]), node.operands[1]]
    return [node]


def _is_same_name(one: s.Node, other: s.Node) -> bool:
    return isinstance(one, s.Name) and isinstance(other, s.Name) and one.name == other.name
