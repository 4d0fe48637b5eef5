"""Type inference: the one type that a variable ever has, if there is one. It saves tests at run time."""

from collections.abc import Iterable, Iterator, Sequence

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.steps import Constant, Step, Variable
from rlm_core.lang.runtime.declare import Effect
from rlm_core.lang.runtime.meter import paced
from rlm_core.lang.runtime.overloads import Overloads
from rlm_core.lang.runtime.places import add_to
from rlm_core.lang.runtime.values import Char, Closure
from rlm_core.lang.runtime.walks import walk, walk_numbered, walk_pairs


class Number:
    """The kind of a value that is an int or a float."""


NUMERIC = (int, float, Number)
MAX_ROUNDS = 12
_DECLARED = {
    "bool": bool, "int": int, "float": float, "number": Number, "string": str, "array": list, "map": dict,
    "range": range,
}  # fmt: skip
_ALWAYS = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", "within", "within ..=", "is case"), bool),
    **dict.fromkeys(("truth", "either", "unary !"), bool),
    "template": str,
    "type": str,
    "..": range,
    "..=": range,
    "array": list,
    "unpack": list,
    "map": dict,
}


def infer_kinds(program: Sequence[Step], given: Iterable[Variable]) -> dict[Variable, type]:
    """Start from no kinds, and widen each variable's to a fixpoint. `object` stands for any type."""
    kinds: dict[Variable, type] = dict.fromkeys(given, object)
    for _ in range(MAX_ROUNDS):
        before = kinds.copy()
        for step in paced(program):
            for variable, kind in _assigned(step, kinds):
                kinds[variable] = _either({kinds.get(variable, kind), kind})
        if kinds == before:
            return kinds
    return {}


def operator_kind(name: str, kinds: Sequence[type] = ()) -> type:
    """The type of an operator's result, if it does not fail."""
    if name in _ALWAYS:
        return _ALWAYS[name]
    numeric = [kind in NUMERIC for kind in kinds]
    if (
        name in ("/", "exact /", "%", "**", "unary -", "unary +")
        or (name == "-" and any(numeric))
        or (name == "*" and (any(numeric[:1]) or float in kinds))
        or (name in ("+", "&", "|", "^", "<<", ">>") and all(numeric))
    ):
        return float if float in kinds else int if set(kinds) == {int} else Number
    if (name == "+" and str in kinds) or (name == "slice" and str in kinds[:1]):
        return str
    return Char if name == "index" and tuple(kinds) == (str, int) else object


def _either(kinds: set[type]) -> type:
    return kinds.pop() if len(kinds) == 1 else Number if kinds and kinds.issubset(NUMERIC) else object


def _assigned(step: Step, kinds: dict[Variable, type]) -> Iterator[tuple[Variable, type]]:
    """The variables that `step` gives a value, with its type; nothing until its inputs' types are known."""
    inputs = [step.variable] if isinstance(step, steps.Update) and not step.replaces else []
    atoms = [*inputs, *step.operands]
    if isinstance(step, steps.Declare) or not all(isinstance(a, Constant) or a in kinds for a in atoms):
        return
    known = [type(atom.value) if isinstance(atom, Constant) else kinds[atom] for atom in atoms]
    result: type = object
    if isinstance(step, steps.Update):
        yield step.variable, _after(step, known)
    elif isinstance(step, steps.For):
        yield from zip(step.bound, _visited(step, known[0]), strict=False)
    elif step.builtin and step.builtin.effect is Effect.PURE:
        result = _builtin_kind(step.builtin, known)
    elif isinstance(step, steps.Compute):
        result = operator_kind(step.name, known)
    elif isinstance(step, steps.Let | steps.MakeClosure):
        result = known[0] if known else Closure
    if step.target:
        yield step.target, result


def _builtin_kind(builtin: Overloads, kinds: Sequence[type]) -> type:
    return _either(
        {
            _DECLARED.get(name, object)
            for each in builtin.builtins
            if each.may_take(kinds)
            for name in each.gives or ["()"]
        }
    )


def _after(step: steps.Update, known: Sequence[type]) -> type:
    if step.replaces or (known[0] in (list, dict) and (step.depth or step.builtin)):
        return known[0]
    if step.name != "+=" or step.depth:
        return object
    if step.change is add_to and known[0] in (*NUMERIC, list):
        return list if known[0] is list else operator_kind("-", known)  # a number stays a number
    return operator_kind("+", known) if len(known) == 2 or known[0] is str else object


def _visited(step: steps.For, items: type) -> tuple[type, type]:
    item = int if items is range else Char if items is str else object
    if step.walk is walk_pairs and items in (range, str, list):
        return item, int
    return (item if step.walk is walk else int if step.walk is walk_numbered else object), object
