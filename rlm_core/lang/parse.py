"""Stage 2: tokens to a syntax tree, by the LALR parser of grammar.lark."""

from __future__ import annotations

import re
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import Fault, shorten
from .scan import Token, scan
from .syntax import Block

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
    "LITERAL": "LITERAL", "TEXT": "TEXT", "END": "$END",
}  # fmt: skip
_KEYWORDS = {
    "let": "LET _LET", "var": "LET _LET", "const": "CONST _LET", "fn": "FN",
    "if": "_GUARD LEAD_IF IF", "else": "_ELSE",
    "else if": "_ELSE_IF", "switch": "LEAD_SWITCH SWITCH", "while": "LEAD_WHILE WHILE", "do": "DO",
    "loop": "LEAD_LOOP LOOP", "for": "LEAD_FOR FOR", "in": "IN", "try": "LEAD_TRY TRY", "catch": "_CATCH",
    "break": "BREAK", "continue": "CONTINUE", "return": "RETURN", "throw": "THROW",
}  # fmt: skip
# These are keywords only where a name would not do.
_SOFT_KEYWORDS = {"until": "UNTIL", "as": "_AS", "and": "AND", "or": "OR", "of": "IN", "elif": "_ELSE_IF"}
# These are keywords only before an operand.
_PREFIXES = {"mut": "_MUT", "match": "LEAD_SWITCH SWITCH", "not": "NOT", "function": "FN"}
_WORD_LITERALS = {"true": True, "false": False, "True": True, "False": False}

# What to write instead, by the look of a line that does not parse.
_HINTS = {
    r"^\s*(import|from|use)\s": "there are no modules; every function is built in",
    r"^\s*def\s": "write `fn name(a, b) { … }`",
    r"\blambda\b|\(\s*\(?[\w, ]*\)?\s*=>|=\s*\([\w, ]*\)\s*=>": "write a closure as `|x| x + 1`",
    r"\b(if|while)\s+let\b": "write `let x = …; if x != () { … }`",
    r"\bfor\s*\(.*;": "write `for i in 0..n { … }`",
    r"\bf[\"']": "write `text ${value}` between backticks",
    r"\$\{[^}]*:[^}]*\}": "`${…}` takes no format; use `x.to_fixed(2)`",
    r"\[[^\]]*\bfor\b.*\bin\b": "write `items.filter(|x| …).map(|x| …)`",
    r"\w\[[^\]\"]*:[^\]]*\]": "write a slice as `x[start..end]`",
    r"[(,=]\s*/.+/": 'write a regex as a string, such as "\\d+"',
    r"^\s*(if|else|for|while|try)\b[^{]*$": "put the body between `{` and `}`",
    r"\)\?": "errors rise by themselves, so leave the `?` out",
    r"\.\.\.": "join arrays or maps with `+`",
}
_CLOSERS = {"_RPAR": ")", "_RBRACKET": "]", "_RBRACE": "}"}
_building = threading.Lock()


def parse(source: str) -> Block:
    if len(source) > MAX_SOURCE_CHARS:
        raise Fault(f"the script has over {MAX_SOURCE_CHARS:,} characters; write a shorter one")
    with _building:
        parser = _Parser(_grammar())
    tokens = _join_words(list(scan(source)))
    for index, token in enumerate(tokens):
        previous = tokens[max(index - 1, 0)]
        terminals = _terminals(previous, token, tokens[index + 1 : index + 4])
        if parser.feed(terminals, token):
            continue
        on_new_line = "\n" in source[previous.end : token.at] or previous.kind == "}"
        if not (on_new_line and parser.feed(["_SEMICOLON"], token) and parser.feed(terminals, token)):
            raise _unexpected(source, previous, token, parser)
    return parser.result


def check_syntax(source: str) -> bool:
    """Whether `source` parses as a script."""
    try:
        parse(source)
    except Fault:
        return False
    return True


@cache
def _grammar() -> Lark:
    from lark import Lark

    from .tree import TreeBuilder

    here = Path(__file__).parent
    # The tables are a pickle, so they lie with our bytecode: whoever can write there already runs code as us.
    tables = here / "__pycache__" / f"grammar.{sys.implementation.cache_tag}.lalr"
    with suppress(OSError):
        tables.parent.mkdir(exist_ok=True)
    grammar = (here / "grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", transformer=TreeBuilder(), cache=str(tables), lexer="basic")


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


def _join_words(tokens: list[Token]) -> list[Token]:
    """Make one token of `else if` and of `not in`, and literals of `true` and `false`."""
    joined: list[Token] = []
    for token in tokens:
        word = token.value if token.kind == "NAME" else None
        before = joined[-1].value if joined and joined[-1].kind == "NAME" else None
        if (before, word) == ("else", "if"):
            joined[-1] = token._replace(value="else if")
        elif (before, word) == ("not", "in"):
            joined[-1] = token._replace(kind="!in", value="!in")
        elif before == "move" and token.kind in ("|", "||"):
            joined[-1] = token
        elif word in _WORD_LITERALS and not (joined and joined[-1].kind == "."):
            joined.append(token._replace(kind="LITERAL", value=_WORD_LITERALS[word]))
        else:
            joined.append(token)
    return joined


def _terminals(previous: Token, token: Token, ahead: list[Token]) -> list[str]:
    kinds = [following.kind for following in ahead]
    if token.kind == "{" and kinds[1:2] == [":"]:
        return ["MAP", "LBRACE"]
    if token.kind == "{" and kinds[0] == "}":
        return ["LEAD_BRACE", "_OPEN_ARMS", "MAP", "LBRACE"]
    if token.kind == "(" and any(each.kind == "NAME" and each.value in ("in", "of") for each in ahead[1:]):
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


def _unexpected(source: str, previous: Token, token: Token, parser: _Parser) -> Fault:
    found = "end of script" if token.kind == "END" else f"`{shorten(source[token.at : token.end], 30)}`"
    lines = source[source.rfind("\n", 0, previous.at) + 1 : token.end + 200].split("\n")
    line = lines[0][:1000]
    hint = next((hint for look, hint in _HINTS.items() if re.search(look, line)), None)
    return Fault(f"syntax error: unexpected {found}; {hint or _expected(token, parser)}", token.at)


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
