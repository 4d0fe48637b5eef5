"""Builds the syntax tree as the parser reduces: a method for each rule of grammar.lark.

Spellings borrowed from other languages become plainer nodes here.
"""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from lark import Transformer, v_args

from rlm_core.lang.errors import Fault, shorten
from rlm_core.lang.syntax import nodes as s
from rlm_core.lang.syntax.scan import Token, check_collected
from rlm_core.lang.syntax.switch import Arm, range_test, switch_as_if

_SPELLINGS = {"===": "==", "!==": "!=", "and": "&&", "or": "||", "not": "!"}
_SHORT_CIRCUITS = ("&&", "||", "??")
_CASTS = {
    **dict.fromkeys(("i32", "i64", "u32", "u64", "usize", "isize", "int"), "to_int"),
    **dict.fromkeys(("f32", "f64", "float"), "to_float"),
}
_MODULE = re.compile(r"^(global|std(::cmp|::collections)?)::")
_PLACEHOLDER = re.compile(r"\{\{|\{([^\W\d]\w*)(?=[:}])")
_PLAIN_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{[^\W\d]\w*(:[^{}]*)?\}")
# Variables that no script can name.
_SUBJECT, _GATHERED = "the subject of the test", "the items so far"


def _is_optional(link: Token, base: s.Node) -> bool:
    return link.kind.startswith("?") or (isinstance(base, s.Index | s.Call) and base.optional)


def _formatted(at: int, text: str, values: list[s.Node]) -> s.Node:
    """Rust's `format!`, in which `{name}` reads a variable: each becomes one more numbered argument."""

    def numbered(placeholder: re.Match[str]) -> str:
        if not placeholder[1]:
            return placeholder[0]
        values.append(s.Name(at, placeholder[1]))
        return f"{{{len(values) - 1}"

    template = s.Literal(at, _PLACEHOLDER.sub(numbered, text))
    return s.Call(at, "format", [template, *values], method=True)


def _branches(at: int, arms: list[tuple[s.Node, s.Node]], otherwise: s.Node | None) -> s.Node:
    """An `if`, in which the test of an `if let` is a `Let`."""
    for index, (test, body) in enumerate(arms):
        if isinstance(test, s.Let):
            subject = s.Name(test.at, _SUBJECT)
            present = s.Operation(test.at, "!=", [subject, s.Literal(test.at, None)])
            bound = s.Block(body.at, [test._replace(value=subject), body])
            rest = _branches(at, [(present, bound), *arms[index + 1 :]], otherwise)
            otherwise = s.Block(test.at, [test._replace(pattern=subject), rest])
            return s.If(at, arms[:index], otherwise) if index else otherwise
    return s.If(at, arms, otherwise)


def _spread(arguments: list[s.Node]) -> list[s.Node]:
    """Arguments such as `0, ...a` become the one argument `...[0, ...a]`."""
    at = next((each.at for each in arguments if isinstance(each, s.Spread)), None)
    return arguments if at is None else [s.Spread(at, _array(at, arguments))]


def _array(at: int, items: Sequence[s.Node]) -> s.Node:
    if not any(isinstance(item, s.Spread) for item in items):
        return s.Operation(at, "array", list(items))
    parts = [
        s.Call(item.at, "collect", [item.items], True) if isinstance(item, s.Spread) else _array(at, [item])
        for item in items
    ]
    return reduce(lambda left, right: s.Operation(at, "+", [left, right]), parts)


@v_args(inline=True)
class TreeBuilder(Transformer[Any, s.Node]):
    def statements(self, *children: Any) -> list[Any]:
        return list(children)

    arguments = parameters = cases = entry = arm = statements

    def start(self, statements: list[s.Node]) -> s.Node:
        return s.Block(0, statements)

    def block(self, brace: Token, statements: list[s.Node]) -> s.Node:
        return s.Block(brace.at, statements)

    def ended(self, statement: s.Node) -> s.Node:
        return s.Ended(statement.at, statement)

    def let(self, word: Token, pattern: s.Pattern, type_name: str | None, value: s.Node | None) -> s.Node:
        if type_name and isinstance(value, s.Call) and value.name == "collect":
            check_collected(type_name, value.at)
        return s.Let(word.at, pattern, value or s.Literal(word.at, None), word.value == "const")

    def function(self, _: Token, name: Token, parameters: list[Any], *rest: s.Node) -> s.Node:
        return s.Function(name.at, name.value, parameters[1:], rest[-1])

    def closure(self, bar: Token, *parts: Any) -> s.Node:
        return s.Closure(bar.at, list(parts[:-1]), parts[-1])

    def binding(self, pattern: s.Pattern, _type: object = None) -> s.Pattern:
        return pattern

    def type(self, first: Token, *parts: object) -> str:
        """An annotation is not checked, so only the word that it starts with is kept."""
        return str(first.value)

    def borrowed(self, _: Token, operand: s.Node) -> s.Node:
        return operand

    def unpack(self, bracket: Token, *parts: s.Pattern) -> s.Pattern:
        is_round = bracket.kind == "("
        return parts[0] if is_round and len(parts) == 1 else s.Unpack(bracket.at, list(parts), is_round)

    def fields(self, brace: Token, *names: Token) -> s.Pattern:
        return s.Fields(brace.at, [s.Name(name.at, name.value) for name in names])

    def if_(self, word: Token, *parts: Any) -> s.Node:
        return _branches(word.at, list(zip(parts[:-1:2], parts[1::2], strict=True)), parts[-1])

    def some(self, bracket: Token, pattern: s.Pattern, value: s.Node) -> s.Node:
        return s.Let(bracket.at, pattern, value, constant=False)

    def choice(self, condition: s.Node, mark: Token, then: s.Node, otherwise: s.Node) -> s.Node:
        return s.If(mark.at, [(condition, then)], otherwise)

    def switch(self, word: Token, subject: s.Node, *arms: Arm) -> s.Node:
        return switch_as_if(word.at, subject, arms)

    def while_(self, word: Token, condition: s.Node, body: s.Node) -> s.Node:
        if isinstance(condition, s.Let):
            return s.Loop(word.at, None, _branches(word.at, [(condition, body)], s.Jump(word.at, "break")))
        return s.Loop(word.at, condition, body)

    def loop(self, word: Token, body: s.Node) -> s.Node:
        return s.Loop(word.at, None, body)

    def do(self, word: Token, body: s.Node, test: Token, condition: s.Node) -> s.Node:
        if test.value == "until":
            condition = s.Operation(test.at, "unary !", [condition])
        return s.Loop(word.at, condition, body, body_first=True)

    def for_(self, word: Token, pattern: s.Pattern, _: Token, items: s.Node, body: s.Node) -> s.Node:
        return s.For(word.at, pattern, items, body)

    def try_(self, word: Token, body: s.Node, error: s.Pattern | None, handler: s.Node) -> s.Node:
        return s.Try(word.at, body, error, handler)

    def jump(self, word: Token, value: s.Node | None = None) -> s.Node:
        return s.Jump(word.at, word.value, value)

    def assign(self, place: s.Node, mark: Token, value: s.Node) -> s.Node:
        operator = mark.kind[:-1]
        if operator in _SHORT_CIRCUITS:
            return s.Assign(mark.at, place, "", s.ShortCircuit(mark.at, operator, place, value))
        return s.Assign(mark.at, place, operator, value)

    def step(self, place: s.Node, mark: Token) -> s.Node:
        return s.Assign(mark.at, place, mark.kind[0], s.Literal(mark.at, 1))

    def binary(self, left: s.Node, mark: Token, right: s.Node) -> s.Node:
        operator = _SPELLINGS.get(mark.value, mark.value)
        if operator in _SHORT_CIRCUITS:
            return s.ShortCircuit(mark.at, operator, left, right)
        if operator == "%" and isinstance(left, s.Literal) and "%" in str(left.value):
            values = [right]
            if isinstance(right, s.Operation) and right.operator == "array":
                values = right.operands
            return s.Call(mark.at, "format", [left, *values], method=True)
        if operator in ("in", "!in"):
            test = s.Operation(mark.at, range_test(right) or "in", [left, right])
            return test if operator == "in" else s.Operation(mark.at, "unary !", [test])
        return s.Operation(mark.at, operator, [left, right])

    def unary(self, mark: Token, operand: s.Node) -> s.Node:
        if mark.kind == "-" and isinstance(operand, s.Literal) and type(operand.value) in (int, float):
            return s.Literal(mark.at, -operand.value)
        return s.Operation(mark.at, f"unary {_SPELLINGS.get(mark.value, mark.value)}", [operand])

    def span(self, start: s.Node | None, dots: Token, end: s.Node | None) -> s.Node:
        bounds = [start or s.Literal(dots.at, 0), *([end] if end else [])]
        return s.Operation(dots.at, dots.kind if end else "..", bounds)

    def cast(self, operand: s.Node, name: Token) -> s.Node:
        if name.value not in _CASTS:
            raise Fault(f"cannot cast to `{shorten(name.value)}`; use to_int, to_float or to_string", name.at)
        return s.Call(name.at, _CASTS[name.value], [operand], method=True)

    def field(self, base: s.Node, dot: Token, name: Token) -> s.Node:
        return s.Index(name.at, base, s.Literal(name.at, name.value), True, _is_optional(dot, base))

    def index(self, base: s.Node, mark: Token, key: s.Node | Token) -> s.Node:
        if isinstance(key, Token):
            key = self.literal(key)
        return s.Index(mark.at, base, key, False, _is_optional(mark, base))

    def method(self, base: s.Node, dot: Token, name: Token, arguments: list[Any]) -> s.Node:
        return s.Call(name.at, name.value, [base, *_spread(arguments[1:])], True, _is_optional(dot, base))

    def call(self, callee: s.Node, arguments: list[Any]) -> s.Node:
        match callee, arguments[1:]:
            case s.Name(name="format!"), [s.Literal(value=str(text)), *values]:
                return _formatted(callee.at, text, values)
            case s.Name(name="println!" | "print!"), [s.Literal(value=str(text)), *values]:
                return s.Call(callee.at, "print", [_formatted(callee.at, text, values)], method=True)
            case s.Name(name=name), values:
                return s.Call(callee.at, name.removesuffix("!"), _spread(values))
        return s.Call(arguments[0].at, "call", [callee, *arguments[1:]], method=True)

    def literal(self, token: Token) -> s.Node:
        return s.Literal(token.at, token.value)

    def f_string(self, token: Token) -> s.Node:
        text = str(token.value)
        if "{" in _PLAIN_PLACEHOLDER.sub("", text):
            raise Fault('f"…" takes only names; write `text ${a + b}` between backticks', token.at)
        return _formatted(token.at, text, [])

    def name(self, token: Token) -> s.Node:
        return s.Name(token.at, _MODULE.sub("", token.value))

    def group(self, bracket: Token, *items: s.Node) -> s.Node:
        if len(items) > 1:
            return self.array(bracket, *items)
        return items[0] if items else s.Literal(bracket.at, None)

    def array(self, bracket: Token, *items: s.Node) -> s.Node:
        return _array(bracket.at, items)

    def spread(self, dots: Token, items: s.Node) -> s.Node:
        return s.Spread(dots.at, items)

    def comprehension(
        self, bracket: Token, item: s.Node, pattern: s.Pattern, _: Token, items: s.Node, test: s.Node | None
    ) -> s.Node:
        at, gathered = bracket.at, s.Name(bracket.at, _GATHERED)
        if isinstance(pattern, s.Unpack):
            pattern = pattern._replace(round=False)  # the parts of a pair, not an item and its index
        keep = s.Call(at, "push", [gathered, item], method=True)
        loop = s.For(at, pattern, items, s.If(at, [(test, keep)], None) if test else keep)
        return s.Block(at, [s.Let(at, gathered, _array(at, []), constant=False), loop, gathered])

    def filled(self, bracket: Token, item: s.Node, count: s.Node) -> s.Node:
        return s.Operation(bracket.at, "*", [self.array(bracket, item), count])

    def map(self, brace: Token, *entries: tuple[Token, s.Node | None]) -> s.Node:
        parts: dict[str, list[s.Node]] = {}
        for key, value in entries:
            name = str(key.value)
            if name in parts:
                raise Fault(f"the key `{shorten(name)}` is given twice; remove one", key.at)
            parts[name] = [s.Literal(key.at, name), value or s.Name(key.at, name)]
        return s.Operation(brace.at, "map", [part for pair in parts.values() for part in pair])

    def template(self, backtick: Token, *parts: Any) -> s.Node:
        if len(parts) == 2:
            return self.literal(parts[0])
        pieces = [self.literal(part) if isinstance(part, Token) else part for part in parts[:-1]]
        return s.Operation(backtick.at, "template", [p for p in pieces if p != s.Literal(p.at, "")])
