"""Tokens to a syntax tree, by the LALR parser of grammar.lark."""

from __future__ import annotations

import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlm_core.lang.errors import Fault, shorten
from rlm_core.lang.runtime.meter import paced
from rlm_core.lang.syntax import hints
from rlm_core.lang.syntax.nodes import Block
from rlm_core.lang.syntax.respell import respelled
from rlm_core.lang.syntax.scan import Token, scan

if TYPE_CHECKING:
    from lark import Lark

MAX_SOURCE_CHARS = 200_000
MAX_PARSER_DEPTH = 300
TOO_DEEP = "the script is nested too deeply; split it into steps with `let` and functions"

# The terminals that a mark or word can be, in order of preference.
_MARKS = {
    ";": "_SEMICOLON", ",": "_COMMA", ":": "_COLON", "=>": "_ARROW", "->": "_THIN_ARROW", "`": "BACKTICK",
    "(": "LPAR", ")": "_RPAR", "[": "LBRACKET", "?[": "MAYBE_BRACKET", "]": "_RBRACKET", "#{": "MAP",
    "{": "LEAD_BRACE _OPEN_ARMS LBRACE", "${": "HOLE", "}": "_RBRACE", ".": "DOT", "?.": "DOT",
    "..": "DOTS", "..=": "DOTS", "?": "QUESTION", "??": "COALESCE", "=": "_ASSIGN ASSIGN",
    "++": "STEP", "--": "STEP", "||": "OR", "|": "_BAR BAR", "^": "CARET", "&&": "AND", "&": "AMPERSAND",
    "==": "EQUALS", "!=": "EQUALS", "===": "EQUALS", "!==": "EQUALS", "!in": "NOT_IN", "!": "BANG",
    "<": "LESS", ">": "GREATER", "<=": "OR_EQUAL", ">=": "OR_EQUAL", "<<": "SHIFT", ">>": "SHIFT",
    "+": "PLUS", "-": "MINUS", "*": "STAR", "/": "DIVIDE", "%": "DIVIDE", "**": "POWER",
    "...": "ELLIPSIS", "LITERAL": "LITERAL", "FORMAT": "FORMAT", "TEXT": "TEXT", "END": "$END",
}  # fmt: skip
_KEYWORDS = {
    "let": "LET _LET", "var": "LET _LET", "const": "CONST _LET", "fn": "FN",
    "if": "_GUARD LEAD_IF IF", "else": "_ELSE", "try": "LEAD_TRY TRY", "catch": "_CATCH",
    "else if": "_ELSE_IF", "switch": "LEAD_SWITCH SWITCH", "while": "LEAD_WHILE WHILE", "do": "DO",
    "loop": "LEAD_LOOP LOOP", "for": "_EACH LEAD_FOR FOR", "in": "IN",
    "break": "BREAK", "continue": "CONTINUE", "return": "RETURN", "throw": "THROW",
}  # fmt: skip
# These are keywords only where a name would not do.
_SOFT_KEYWORDS = {
    "until": "UNTIL", "as": "_AS", "and": "AND", "or": "OR", "of": "IN", "elif": "_ELSE_IF",
    "Some": "_SOME",
}  # fmt: skip
# These are keywords only before an operand.
_PREFIXES = {"mut": "_MUT", "match": "LEAD_SWITCH SWITCH", "not": "NOT", "function": "FN"}
_CLOSERS = {"_RPAR": ")", "_RBRACKET": "]", "_RBRACE": "}"}
_building = threading.Lock()


def parse(source: str) -> Block:
    if len(source) > MAX_SOURCE_CHARS:
        raise Fault(f"the script has over {MAX_SOURCE_CHARS:,} characters; write a shorter one")
    parser = _Parser(grammar())
    tokens = respelled(paced(scan(source)))
    for index, token in enumerate(paced(tokens)):
        previous = tokens[max(index - 1, 0)]
        terminals = _terminals(previous, token, tokens[index + 1 : index + 4])
        if parser.feed(terminals, token):
            continue
        rest_of_line, line_end, _ = source[previous.end : token.at].partition("\n")
        if "//" in rest_of_line and previous.kind != "}" and parser.accepts("_SEMICOLON"):
            # `n // 2` may have been meant as Python's division.
            raise Fault("`//` starts a comment, so put a `;` before it; `/` divides integers", previous.end)
        on_new_line = line_end or previous.kind == "}"
        if not (on_new_line and parser.feed(["_SEMICOLON"], token) and parser.feed(terminals, token)):
            raise _unexpected(source, tokens, previous, token, parser)
    return parser.result


def check_syntax(source: str) -> bool:
    """Whether `source` parses as a script."""
    try:
        parse(source)
    except Fault:
        return False
    return True


def grammar() -> Lark:
    with _building:
        return _built_grammar()


@cache
def _built_grammar() -> Lark:
    from lark import Lark

    from rlm_core.lang.syntax.build import TreeBuilder

    here = Path(__file__).parent
    # The tables are a pickle, so they lie with our bytecode: whoever can write there already runs code as us.
    tables = here / "__pycache__" / f"grammar.{sys.implementation.cache_tag}.lalr"
    with suppress(OSError):
        tables.parent.mkdir(exist_ok=True)
    rules = (here / "grammar.lark").read_text(encoding="utf-8")
    return Lark(rules, parser="lalr", transformer=TreeBuilder(), cache=str(tables), lexer="basic")


class _Parser:
    """Lark's parser, fed by hand so that a token's terminal can depend on what fits."""

    result: Block

    def __init__(self, grammar: Lark) -> None:
        from lark import Token as Terminal

        self._terminal = Terminal
        self._state: Any = grammar.parse_interactive("").parser_state

    def feed(self, terminals: list[str], token: Token) -> bool:
        """Feed `token` as the first of `terminals` that fits, if any does."""
        terminal = next(filter(self.accepts, terminals), None)
        if terminal is None:
            return False
        if len(self._state.state_stack) > MAX_PARSER_DEPTH:
            raise Fault(TOO_DEEP, token.at)
        self.result = self._state.feed_token(self._terminal(terminal, ""), is_end=terminal == "$END")
        if terminal != "$END":
            self._state.value_stack[-1] = token
        return True

    def accepts(self, terminal: str) -> bool:
        """An LALR table may reduce before it refuses a terminal, so play the reductions on a copy."""
        table = self._state.parse_conf
        stack = list(self._state.state_stack)
        while action := table.states[stack[-1]].get(terminal):
            rule = action[1]
            if isinstance(rule, int):
                return True
            del stack[len(stack) - len(rule.expansion) :]
            stack.append(table.states[stack[-1]][rule.origin.name][1])
            if terminal == "$END" and stack[-1] == table.end_state:
                return True
        return False


def _terminals(previous: Token, token: Token, ahead: list[Token]) -> list[str]:
    kinds = [following.kind for following in ahead]
    if token.kind == "{" and kinds[1:2] == [":"]:
        return ["MAP", "LBRACE"]
    if token.kind == "{" and kinds[0] == "}":
        return ["LEAD_BRACE", "_OPEN_ARMS", "MAP", "LBRACE"]
    if token.kind == "(" and _is_loop_header(ahead):
        return ["_HEADER", "LPAR"]
    if token.kind != "NAME":
        return _MARKS.get(token.kind, "UPDATE").split()
    if previous.kind in (".", "?.") or kinds[0] == ":":
        return ["NAME"]
    if token.value in _KEYWORDS:
        return _KEYWORDS[token.value].split()
    if token.value in _PREFIXES and kinds[0] in ("NAME", "LITERAL", "(") and ahead[0].value != "in":
        return [*_PREFIXES[token.value].split(), "NAME"]
    return [*_SOFT_KEYWORDS.get(token.value, "").split(), "NAME"]


def _is_loop_header(ahead: list[Token]) -> bool:
    """Whether these follow the bracket of `for (x of xs)`, and not that of `for (a, b) in xs`."""
    first, *rest = (token.value if token.kind == "NAME" else None for token in ahead)
    return first in ("let", "const", "var") or "in" in rest[:1] or "of" in rest[:1]


def _unexpected(source: str, tokens: list[Token], previous: Token, token: Token, parser: _Parser) -> Fault:
    found = "end of script" if token.kind == "END" else f"`{shorten(source[token.at : token.end], 30)}`"
    start, end = source.rfind("\n", 0, previous.at) + 1, f"{source}\n".find("\n", previous.end)
    line = [each for each in tokens if max(start, previous.at - 300) <= each.at < min(end, previous.at + 300)]
    hint = hints.for_line("".join(map(_outline, line, [token, *line])))
    return Fault(f"syntax error: unexpected {found}; {hint or _expected(token, parser)}", token.at)


def _outline(token: Token, previous: Token) -> str:
    is_text = token.kind in ("TEXT", "FORMAT") or (token.kind == "LITERAL" and isinstance(token.value, str))
    return " " * (token.at > previous.end) + ('""' if is_text else str(token.value))


def _expected(token: Token, parser: _Parser) -> str:
    if token.kind == "NAME" and token.value in _KEYWORDS and parser.accepts("NAME"):
        return "it is a keyword, so it cannot be a name or stand here"
    closers = [f"`{mark}`" for terminal, mark in _CLOSERS.items() if parser.accepts(terminal)]
    if closers and token.kind in ("END", ";", *_CLOSERS.values()):
        return f"a closing {closers[0]} is missing"
    if parser.accepts("LEAD_IF"):
        return "expected a statement"
    if parser.accepts("BACKTICK"):
        return "expected a value"
    if parser.accepts("NAME"):
        return "expected a name"
    marks = [
        mark
        for mark in (";", ",", "{", "=>", ":", "=", "(")
        if any(map(parser.accepts, _MARKS[mark].split()))
    ]
    words = [word for word in ("in", "catch", "while") if parser.accepts(_KEYWORDS[word].split()[-1])]
    return "expected " + " or ".join([f"`{mark}`" for mark in marks or words][:2] + closers)
