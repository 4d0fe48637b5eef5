"""Where the look of a script shows what is meant, and Rhai would fail or give what nobody wants."""

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.steps import Atom, Variable
from rlm_core.lang.syntax import nodes as s

_FAIL_ON_UNIT = ("-", "*", "/", "%", "<", "<=", ">", ">=", "index", "field", "len", "max", "min")
_CHARACTER_NAMES = ("c", "ch", "chr", "char", "character")


def starts_from_first_item(operands: list[Atom]) -> bool:
    """Whether a `reduce` with no start has a closure, like `|a, b| a + b`, with no use for Rhai's ()."""
    made = operands[-1]
    closure = made.closure if isinstance(made, Variable) and made.temporary else None
    if len(operands) != 2 or not closure or len(closure.parameters) != 2:
        return False
    total, item = closure.parameters
    use = next((step for step in steps.every_step(closure.body) if total in step.operands), None)
    if not isinstance(use, steps.Compute) or use not in closure.body:
        return False
    return use.name in _FAIL_ON_UNIT or (use.name == "+" and item in use.operands)


def with_exact_division(node: s.Node) -> s.Node:
    """Arithmetic whose decimals are to be shown, in which a `/` that would drop them is an error."""
    if not isinstance(node, s.Operation) or node.operator not in ("*", "/"):
        return node
    operator = "exact /" if node.operator == "/" else node.operator
    return s.Operation(node.at, operator, list(map(with_exact_division, node.operands)))


def wants_lines(pattern: s.Pattern, items: Atom) -> bool:
    """Whether a `for` goes over what `ctx_grep` gave, and does not say that it wants characters."""
    is_grep = isinstance(items, Variable) and items.given_by == "ctx_grep" and not items.writes
    return is_grep and not (isinstance(pattern, s.Name) and pattern.name in _CHARACTER_NAMES)
