"""Stage 3: the syntax tree to steps. Every check that needs no running is made here."""

from collections.abc import Mapping, Sequence

from ..builtins import Library
from ..steps import Program
from ..syntax import Block
from ..values import Value
from . import calls, changes, control, expressions  # noqa: F401 (each registers its nodes with `visit`)
from .emit import Emitter
from .resolve import Names


def lower(script: Block, libraries: Sequence[Library], constants: Mapping[str, Value]) -> Program:
    out = Emitter(Names(libraries))
    given = {}
    for name, value in constants.items():
        variable = out.names.new_variable()
        out.names.bind(name, variable, constant=True)
        given[variable] = value
    main = out.names.new_function("the script")
    out.define(main, [], script, closure=False)
    return Program(main, out.functions, out.closures, given)
