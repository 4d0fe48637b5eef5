"""The syntax tree to steps. Every check that needs no running is made here."""

from collections.abc import Mapping, Sequence

from rlm_core.lang.compile.lower import calls, changes, control, expressions  # noqa: F401 (each registers its nodes with `visit`)
from rlm_core.lang.compile.lower.emit import Emitter
from rlm_core.lang.compile.lower.loops import resolve_loops
from rlm_core.lang.compile.lower.resolve import Names
from rlm_core.lang.compile.steps import Program
from rlm_core.lang.runtime.declare import Library
from rlm_core.lang.runtime.values import Value
from rlm_core.lang.syntax.nodes import Block


def lower(script: Block, libraries: Sequence[Library], constants: Mapping[str, Value]) -> Program:
    out = Emitter(Names(libraries))
    given = {}
    for name, value in constants.items():
        variable = out.names.new_variable()
        out.names.bind(name, variable, constant=True)
        given[variable] = value
    main = out.names.new_function("the script")
    out.define(main, [], script, closure=False)
    resolve_loops(out.functions)
    return Program(main, out.functions, out.closures, given, frozenset(out.names.used))
