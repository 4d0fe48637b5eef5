"""Between scanning and parsing: runs of tokens that mean one thing are put in the grammar's own terms."""

from collections.abc import Iterable

from rlm_core.lang.syntax.scan import Token

_WORD_LITERALS = {"true": True, "false": False, "True": True, "False": False}
_OPENERS = ("(", "[", "?[", "{", "#{", "${")
_CLOSERS = (")", "]", "}")


def respelled(tokens: Iterable[Token]) -> list[Token]:
    return _without_arrows(_join_words(tokens))


def _join_words(tokens: Iterable[Token]) -> list[Token]:
    """Make one token of `else if`, of `not in` and of `f"…"`, and literals of `true` and `false`."""
    joined: list[Token] = []
    for token in tokens:
        word = token.value if token.kind == "NAME" else None
        before = joined[-1].value if joined and joined[-1].kind == "NAME" else None
        if (before, word) == ("else", "if"):
            joined[-1] = token._replace(value="else if")
        elif (before, word) == ("not", "in"):
            joined[-1] = token._replace(kind="!in", value="!in")
        elif before == "f" and token.kind == "LITERAL" and joined[-1].end == token.at:
            joined[-1] = token._replace(kind="FORMAT")
        elif word in _WORD_LITERALS and not (joined and joined[-1].kind == "."):
            joined.append(token._replace(kind="LITERAL", value=_WORD_LITERALS[word]))
        else:
            joined.append(token)
    return joined


def _without_arrows(tokens: list[Token]) -> list[Token]:
    """Respell `x =>` as `|x|` and `(a, b) =>` as `|a, b|`, wherever they cannot be a case of a `switch`."""
    done: list[Token] = []
    opened: list[int] = []  # where in `done` each open bracket is
    head = 0  # where the last name or bracketed group begins
    for token in tokens:
        if token.kind == "=>" and head and done[-1].kind in ("NAME", ")"):
            in_list = bool(opened) and done[opened[-1]].kind in ("(", "[", "#{")
            before = done[head - 1]
            if in_list or before.kind in ("=", "=>") or before[:2] == ("NAME", "return"):
                parameters = done[head + 1 : -1] if done[-1].kind == ")" else done[head:]
                bar = token._replace(kind="|", value="|")
                done[head:] = [bar, *parameters, bar]
                continue
        head = opened.pop() if token.kind in _CLOSERS and opened else len(done)
        if token.kind in _OPENERS:
            opened.append(len(done))
        done.append(token)
    return done
