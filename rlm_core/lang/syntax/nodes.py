"""The syntax tree. Everything is an expression; `at` is a node's offset in the source."""

from typing import Any, NamedTuple, TypeAlias


class Literal(NamedTuple):
    at: int
    value: Any


class Name(NamedTuple):
    at: int
    name: str


class Unpack(NamedTuple):
    """A pattern such as `(a, b)` or `[a, b]`."""

    at: int
    parts: "list[Pattern]"
    round: bool


class Fields(NamedTuple):
    """A pattern such as `{key, count}`."""

    at: int
    names: list[Name]


class Spread(NamedTuple):
    """`...items`, which only an array and a few built-ins can take."""

    at: int
    items: "Node"


class Operation(NamedTuple):
    """An operator that evaluates all its operands; array, map and template literals are such too."""

    at: int
    operator: str
    operands: "list[Node]"


class ShortCircuit(NamedTuple):
    at: int
    operator: str
    left: "Node"
    right: "Node"


class Index(NamedTuple):
    """`base[key]`, or `base.key` if `dotted`. It is `optional` at and after a `?.` or `?[`."""

    at: int
    base: "Node"
    key: "Node"
    dotted: bool
    optional: bool


class Call(NamedTuple):
    """A call by name. A method's receiver is its first argument."""

    at: int
    name: str
    arguments: "list[Node]"
    method: bool = False
    optional: bool = False
    declared: bool = False  # it means the function or built-in as declared, whatever a variable holds


class Closure(NamedTuple):
    at: int
    parameters: "list[Pattern]"
    body: "Node"


class Function(NamedTuple):
    at: int
    name: str
    parameters: "list[Pattern]"
    body: "Node"


class Let(NamedTuple):
    at: int
    pattern: "Pattern"
    value: "Node"
    constant: bool


class Assign(NamedTuple):
    """`operator` is "+" for `+=`, and empty for `=`."""

    at: int
    place: "Node"
    operator: str
    value: "Node"


class Ended(NamedTuple):
    """A statement that is followed by `;`."""

    at: int
    statement: "Node"


class Block(NamedTuple):
    at: int
    statements: "list[Node]"


class If(NamedTuple):
    at: int
    arms: "list[tuple[Node, Node]]"
    otherwise: "Node | None"


class Loop(NamedTuple):
    """`loop`, `while`, and `do`, which skips its condition the first time."""

    at: int
    condition: "Node | None"
    body: "Node"
    body_first: bool = False


class For(NamedTuple):
    at: int
    pattern: "Pattern"
    items: "Node"
    body: "Node"


class Try(NamedTuple):
    at: int
    body: "Node"
    error: "Pattern | None"
    handler: "Node"


class Jump(NamedTuple):
    at: int
    word: str
    value: "Node | None" = None


Pattern: TypeAlias = Name | Unpack | Fields
Node: TypeAlias = (
    Literal | Name | Operation | ShortCircuit | Index | Call | Closure | Function | Let | Assign
    | Ended | Block | If | Loop | For | Try | Jump | Spread
)  # fmt: skip
