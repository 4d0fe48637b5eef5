"""A `switch` as a chain of `if`."""

from collections.abc import Sequence
from functools import reduce

from rlm_core.lang.errors import Fault
from rlm_core.lang.syntax import nodes as s

Arm = tuple[list[s.Node], s.Node | None, s.Node]  # its cases, its guard and its result
_SUBJECT = "the subject of the switch"  # a variable that no script can name


def switch_as_if(at: int, subject: s.Node, arms: Sequence[Arm]) -> s.Node:
    tested, otherwise = list[tuple[s.Node, s.Node]](), None
    for cases, guard, result in arms:
        test = reduce(lambda left, right: s.ShortCircuit(left.at, "||", left, right), map(_matches, cases))
        if otherwise:
            raise Fault("this case comes after `_`, which matches everything; put `_` last", test.at)
        if not guard and any(map(_is_default, cases)):
            otherwise = result
        else:
            tested.append((s.ShortCircuit(guard.at, "&&", test, guard) if guard else test, result))
    every = [case for cases, _, _ in arms for case in cases if not _is_default(case)]
    _check_order(every)
    values = s.Operation(at, "array", [case for case in every if isinstance(case, s.Literal | s.Name)])
    check = s.Operation(at, "nearly a case", [s.Name(at, _SUBJECT), values])
    otherwise = s.Block(at, [check, otherwise or s.Literal(at, None)])
    held = s.Let(at, s.Name(at, _SUBJECT), subject, constant=False)
    return s.Block(at, [held, s.If(at, tested, otherwise)])


def _matches(case: s.Node) -> s.Node:
    subject = s.Name(case.at, _SUBJECT)
    if _is_default(case):
        return s.Literal(case.at, True)
    return s.Operation(case.at, range_test(case) or "is case", [subject, case])


def range_test(node: s.Node) -> str | None:
    """3.5 is in `1..4` but not in `1..=3`, though the two are one value."""
    return {"..": "within", "..=": "within ..="}.get(node.operator) if isinstance(node, s.Operation) else None


def _is_default(case: s.Node) -> bool:
    return isinstance(case, s.Name) and case.name == "_"


def _check_order(cases: list[s.Node]) -> None:
    """Rhai tries single values before ranges, and Rust tries them in order."""
    ranges = []
    for case in cases:
        match case:
            case s.Operation(
                operator=".." | "..=", operands=[s.Literal(_, int(low)), s.Literal(_, int(high))]
            ):
                ranges.append(range(low, high + (case.operator == "..=")))
            case s.Literal(value=int(value)) if any(value in each for each in ranges):
                raise Fault("a range above also holds this case; put the case before it", case.at)
