"""The Python source that is generated for a script.

No text of the script reaches Python's compiler. The source is made of fixed templates, of numbered names and
of numbers; strings and functions are passed in as globals.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from sys import getrefcount
from types import CodeType
from typing import Any, NamedTuple

from rlm_core.lang.compile import steps
from rlm_core.lang.compile.analyse import Facts
from rlm_core.lang.compile.kinds import Number
from rlm_core.lang.compile.steps import Atom, Constant, Function, Step, Variable, every_step
from rlm_core.lang.errors import Fault, Thrown
from rlm_core.lang.runtime.comparing import spells_number
from rlm_core.lang.runtime.inline import FastPath
from rlm_core.lang.runtime.meter import too_deep
from rlm_core.lang.runtime.operators import callable_value, may_join
from rlm_core.lang.runtime.places import SOLE_HOLDER, update
from rlm_core.lang.runtime.values import CHARS, Char, Closure

MAX_FAST_LINES = 3000  # fast paths are slow to compile, and nothing can interrupt the compiler
_MAX_PATHS = 8
_SIMPLE_GUARD = re.compile(r"(?:\{\d\}|len\(\{\d\}\)|'.'|[-\d <>=])+")
_IMMUTABLE = (bool, int, float, Number, Char, range)
_TYPES = (bool, int, float, str, Char, range, list, dict, Closure)
# All that generated code can name, besides its constants and what each run adds.
_RUNTIME: dict[str, Any] = {
    "__builtins__": {},
    **{each.__name__: each for each in (*_TYPES, Fault, Thrown)},
    **{each.__name__: each for each in (len, round, callable_value, may_join, update, too_deep)},
    "references": getrefcount,
    "spells_number": spells_number,
    "CHARS": CHARS,
    "MISSED": (ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
}


class Operand(NamedTuple):
    code: str
    kind: type = object
    literal: Constant | None = None


class Case(NamedTuple):
    """A fast path in one place: the types that its operands have yet to be tested for, by their code."""

    types: dict[str, type]
    guard: str
    code: str
    tries: bool

    @property
    def test(self) -> str:
        return " and ".join(filter(None, [*starmap(_has_type, self.types.items()), self.guard]))


class Site(NamedTuple):
    """A step, after the steps of its function that enclose it."""

    function: Function
    path: tuple[Step, ...]


class Source:
    """Lines of Python, with the step that each stands for and the globals that they name."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.lines: list[str] = []
        self.sites: list[Site] = []
        self.names = _RUNTIME | {variable.name: value for variable, value in facts.program.constants.items()}
        self.site = Site(facts.program.main, ())
        self.indent = 0
        self._unread = Counter[Variable]()  # how many reads of each temporary are still to be written

    def compiled(self, file_name: str) -> CodeType:
        return compile("\n".join(self.lines), file_name, "exec")

    def write(self, line: str) -> None:
        self.lines.append(" " * self.indent + line)
        self.sites.append(self.site)

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        self.write(header)
        self.indent += 1
        yield
        self.indent -= 1

    def constant(self, value: object) -> str:
        if value is None or type(value) in (bool, int):
            return f"({value!r})"
        name = f"k{len(self.names)}"
        self.names[name] = value
        return name

    def read(self, atom: Atom) -> str:
        if isinstance(atom, Constant):
            return self.constant(atom.value)
        return f"{atom.name}[0]" if self.facts.is_boxed(atom) else atom.name

    def assign(self, variable: Variable, code: str) -> None:
        self.write(f"{self.read(variable)} = {code}")

    def declare(self, target: Variable | None, code: str) -> None:
        if target and self.facts.is_boxed(target):
            self.write(f"{target.name} = [{code}]")
        else:
            self.write(f"{target.name} = {code}" if target and self.is_needed(target) else code)

    def count_reads(self, block: list[Step]) -> None:
        operands = (atom for step in every_step(block) for atom in step.operands)
        self._unread = Counter(atom for atom in operands if isinstance(atom, Variable) and atom.temporary)

    def is_needed(self, target: Variable | None, *, beyond: int = 0) -> bool:
        """Whether it may be read again, after `beyond` more reads."""
        return target is not None and (not target.temporary or self._unread[target] > beyond)

    def last_read_by(self, step: Step) -> list[Variable]:
        """Count the step's reads as written. Give the temporaries that must now let go of their values."""
        read = [atom for atom in step.operands if isinstance(atom, Variable) and atom.temporary]
        self._unread.subtract(read)
        return [each for each in read if not self._unread[each] and self.facts.kind(each) not in _IMMUTABLE]

    def clear(self, temporaries: list[Variable]) -> None:
        """What they hold would otherwise count as shared, and be copied at its next change.

        Outside loops and functions, it would also take memory until the script ends.
        """
        for each in temporaries if self.facts.changed_in_place or not self.is_hot() else ():
            self.write(f"{each.name} = None")

    def operands(self, atoms: Sequence[Atom]) -> list[Operand]:
        return [
            Operand(self.read(atom), self.facts.kind(atom), atom if isinstance(atom, Constant) else None)
            for atom in atoms
        ]

    def is_hot(self) -> bool:
        """Whether the step being written may run often enough to repay compiling its fast paths."""
        in_loop = any(isinstance(step, steps.For | steps.Loop) for step in self.site.path[:-1])
        return len(self.lines) < MAX_FAST_LINES and (
            in_loop or self.site.function is not self.facts.program.main
        )

    def choice(self, paths: Sequence[FastPath], operands: Sequence[Operand], call: str) -> str:
        return first_that_holds(self.usable(paths, operands, call), call)

    def usable(self, paths: Sequence[FastPath], operands: Sequence[Operand], call: str) -> list[Case]:
        """Each path that may apply. Types that are known need no test."""
        found, codes = list[Case](), [each.code for each in operands]
        first = "".join(codes[:1])
        names: dict[str, object] = {"call": call, "all": ", ".join(codes), "is_variable": first != "c"}
        names["holders"] = SOLE_HOLDER if first.endswith("]") else _sole_local() + (first == "c")
        for path in paths if self.is_hot() else ():
            if (types := _untested_types(path, operands)) is not None and len(found) < _MAX_PATHS:
                names["function"] = self.constant(path.function)
                guards = (each for each in path.guard.split(" and ") if not self._is_sure(each, operands))
                guard = " and ".join(guards).format(*codes, **names)
                found.append(Case(types, guard, path.code.format(*codes, **names), path.tries))
                if not (types or guard):
                    break
        return found

    def _is_sure(self, guard: str, operands: Sequence[Operand]) -> bool:
        """Whether a part of a guard tests only literals, and holds. Python would test it every time."""
        if not _SIMPLE_GUARD.fullmatch(guard):
            return False
        if not all(operands[int(index)].literal for index in re.findall(r"\{(\d)\}", guard)):
            return False
        return bool(eval(guard.format(*(each.code for each in operands)), self.names))


def first_that_holds(cases: Sequence[Case], call: str) -> str:
    """An expression that takes the first case that holds, or else makes the call.

    It is a decision tree, so that no operand is tested twice for one type.
    """
    if not cases:
        return call
    types, guard, code, _ = cases[0]
    if not types:
        return f"({code}) if {guard} else {first_that_holds(cases[1:], call)}" if guard else code
    operand, kind = next(iter(types.items()))
    if_so = [
        case._replace(types={other: each for other, each in case.types.items() if other != operand})
        for case in cases
        if case.types.get(operand, kind) is kind
    ]
    if_not = [case for case in cases if case.types.get(operand) is not kind]
    test = _has_type(operand, kind)
    return f"({first_that_holds(if_so, call)}) if {test} else {first_that_holds(if_not, call)}"


def _has_type(operand: str, kind: type) -> str:
    return f"{operand}.__class__ is {kind.__name__}"


def _sole_local() -> int:
    """The references to what only a local variable holds. Python 3.14 does not count the argument."""
    only = list[object]()
    return getrefcount(only)


def _untested_types(path: FastPath, operands: Sequence[Operand]) -> dict[str, type] | None:
    """What has yet to be tested of the operands' types; None if they cannot fit the path."""
    if len(path.kinds) != len(operands):
        return None
    types: dict[str, type] = {}
    for index, (wanted, (code, known, _)) in enumerate(zip(path.kinds, operands, strict=True)):
        if wanted in (known, object) or (path.untested and not index and known is object):
            continue
        if not ((known is object and wanted in _TYPES) or (known is Number and wanted in (int, float))):
            return None
        if types.setdefault(code, wanted) is not wanted:
            return None
    last = operands[-1].literal if path.literal else None
    return None if path.literal and not (last and path.literal(last.value)) else types
