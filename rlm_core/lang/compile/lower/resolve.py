"""What each name means. Names resolve through these scopes and tables, and nowhere else."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count

from rlm_common.wording import plural
from rlm_core.lang.compile.steps import Constant, Function, Variable
from rlm_core.lang.errors import Fault, did_you_mean, shorten
from rlm_core.lang.runtime.declare import Builtin, Effect, Library, Trait
from rlm_core.lang.runtime.overloads import Overloads, usage
from rlm_core.lang.runtime.values import MAX_INT, MIN_INT
from rlm_core.lang.syntax import hints

_WELL_KNOWN = {
    **dict.fromkeys(("null", "nil", "None", "undefined")),
    "PI": math.pi,
    "Infinity": math.inf,
    "f64::INFINITY": math.inf,
    "f64::NEG_INFINITY": -math.inf,
    "f64::MAX": sys.float_info.max,
    "f64::MIN": -sys.float_info.max,
    "i64::MAX": MAX_INT,
    "i64::MIN": MIN_INT,
    "usize::MAX": MAX_INT,
    "Ordering::Less": -1,
    "Ordering::Equal": 0,
    "Ordering::Greater": 1,
}

_overloads = lru_cache(maxsize=1024)(Overloads)
# The scopes that are open at the top level: the host's constants, the script as a function, and its block.
_TOP_LEVEL = 3


class Names:
    """The resolver: it holds the scopes that are open, the script's functions and the run's built-ins."""

    def __init__(self, libraries: Sequence[Library]) -> None:
        self.functions: dict[str, dict[int, Function]] = {}
        self.nesting: list[Function] = []  # the function being lowered, after those that enclose it
        self.used: set[str] = set()  # the built-ins and the host's constants that names have resolved to
        self._libraries = libraries
        self._scopes: list[dict[str, Variable]] = [{}]
        self._serial = count()
        self._named_at = 0  # variables of the functions before this one in `nesting` are out of reach

    def new_function(self, name: str) -> Function:
        return Function(name, f"f{next(self._serial)}")

    def new_variable(self, *, temporary: bool = False) -> Variable:
        owner = self.nesting[-1] if self.nesting else None
        return Variable(f"v{next(self._serial)}", owner, temporary)

    def bind(self, name: str, variable: Variable, *, constant: bool = False) -> None:
        variable.temporary, variable.constant = False, constant
        if constant and len(self.nesting) == 1 and len(self._scopes) == _TOP_LEVEL:
            variable.owner = None  # so every function can read it
        self._scopes[-1][name] = variable

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append({})
        yield
        self._scopes.pop()

    @contextmanager
    def inside(self, function: Function, *, closure: bool) -> Iterator[None]:
        outer = self._named_at
        if not closure:
            self._named_at = len(self.nesting)
        self.nesting.append(function)
        with self.scope():
            yield
        self.nesting.pop()
        self._named_at = outer

    def visible(self, name: str) -> Variable | None:
        owners = [None, *self.nesting[self._named_at :]]
        declared = (scope[name] for scope in reversed(self._scopes) if name in scope)
        return next((variable for variable in declared if variable.owner in owners), None)

    def value(self, name: str, at: int) -> Variable | Constant:
        """The variable of that name, which every closure between here and its owner now captures."""
        variable = self.visible(name)
        if variable is None:
            if name in _WELL_KNOWN:
                return Constant(_WELL_KNOWN[name])
            raise self._unknown_variable(name, at)
        if variable is self._scopes[0].get(name):
            self.used.add(name)
        if variable.owner:
            for closure in self.nesting[self.nesting.index(variable.owner) + 1 :]:
                variable.captured = True
                if variable not in closure.captures:
                    closure.captures.append(variable)
        return variable

    def declared(self, name: str) -> list[Builtin]:
        return [each for library in self._libraries for each in library.named(name)]

    def builtin(self, name: str, arity: int, *, method: bool = False) -> Overloads | None:
        for library in self._libraries:
            fitting = [each for each in library.named(name) if each.parameters_for(arity) is not None]
            methods = [each for each in fitting if Trait.METHOD in each.traits]
            functions = [each for each in fitting if each not in methods]
            if meant := methods if method and methods else functions:
                return _overloads(tuple(meant), arity)
        return None

    def getter(self, name: str) -> Overloads | None:
        """The built-in that `value.name` means on anything but a map."""
        found = self.builtin(name, 1, method=True)
        harmless = found and found.effect is Effect.PURE and Trait.CHANGES not in found.traits
        return found if found and harmless and not found.callback_positions else None

    def unknown_call(self, name: str, arity: int, at: int, *, method: bool) -> Fault:
        given = plural(arity, "argument") + (", counting the receiver" if method else "")
        if name in self.functions:
            takes = " or ".join(map(str, self.functions[name]))
            return Fault(f"`{shorten(name)}` is given {given}, but takes {takes}", at)
        if builtins := self.declared(name):
            return Fault(f"`{name}` cannot take {given}; {usage(builtins)}", at)
        known = [name for table in self._libraries for each in table for name in (each.name, *each.aliases)]
        advice = hints.for_function(name)
        hint = f"; {advice}" if advice else did_you_mean(name, [*known, *self.functions])
        return Fault(f"no {'method' if method else 'function'} `{shorten(name)}`{hint}", at)

    def _unknown_variable(self, name: str, at: int) -> Fault:
        shown = shorten(name)
        if any(name in scope for scope in self._scopes):
            return Fault(f"a `fn` cannot see the outer variable `{shown}`; pass it in, or use a closure", at)
        hint = did_you_mean(name, [known for scope in self._scopes for known in scope if self.visible(known)])
        hint = hint or "; declare it with `let` (variables do not outlive a script: see `remember`)"
        return Fault(f"unknown variable `{shown}`{hint}", at)
