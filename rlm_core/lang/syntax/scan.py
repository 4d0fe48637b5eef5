"""Source text to tokens."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from rlm_core.lang.errors import Fault, shorten
from rlm_core.lang.runtime.values import Char


class Token(NamedTuple):
    """`kind` is NAME, LITERAL, TEXT (of a template), END, or the punctuation itself."""

    kind: str
    value: Any
    at: int
    end: int


_TOKEN = re.compile(
    r"""
      (?P<regex>    (?<=[(,=]) [ ]* / (?![/*]) (?P<pattern> (?: [^/\\\n] | \\. )++ ) / (?P<flags> [a-z]* ) )
    | (?P<skip>     \s+ | //[^\n]* | \#[ ][^\n]* )
    | (?P<comment>  /\* )
    | (?P<raw>      (?: r\#* | \#+ ) " )
    | (?P<quote>    ["'] )
    | (?P<field>    (?<=[\w)\]]\.) \d+ )
    | (?P<number>   (?P<digits> 0x[\da-fA-F_]+ | 0o[0-7_]+ | 0b[01_]+
                              | \d[\d_]* (?P<real> (?: \.\d[\d_]* | \.(?![.\w]) )? (?: [eE][-+]?\d+ )? ) )
                    (?: [iu](?:32|64|size) | (?P<suffix> f32|f64 ) )? )
    | (?P<vec>      vec!(?=\[) )
    | (?P<name>     (?P<path> [^\W\d]\w* (?: ::[^\W\d]\w* )* )
                    (?: ::<(?P<generic> [\w<>,&\ ]* )> | (?P<macro> ! ) (?=\() )? )
    | (?P<mark>     \#\{ | \?\.?\[ | \?\. | \?\?=? | \.\.[.=]? | => | -> | [=!]==? | !in\b
                  | \+\+ | --(?=\s*[;}\n])
                  | (?: \*\* | << | >> | && | \|\| | [-+*/%&|^<>] ) =? | [=!?:;,.(){}\[\]`] )
    """,
    re.VERBOSE,
)
_QUOTED = {
    "'": re.compile(r"(?:[^'\\]|\\.)*+'", re.DOTALL),
    # A doubled quote stands for one, but not at the start, where it is more likely Python's triple quote.
    '"': re.compile(r'"|(?:[^"\\]|\\.|"")*+"', re.DOTALL),
}
_ESCAPE = re.compile(r"\\(?:x(\w{2})|u(\w{4})|U(\w{8})|u\{(\w{1,6})\}|\n[ \t]*|.)|\"\"")
_ESCAPES = {r"\n": "\n", r"\t": "\t", r"\r": "\r", r"\\": "\\", r"\"": '"', r"\'": "'"}
_TEMPLATE_TEXT = re.compile(r"(?:\\[\\`]|\\\$\{|``|[^`$]|\$(?!\{))*+")
_TEMPLATE_ESCAPE = re.compile(r"\\[nt\\`]|\\\$\{|``")
_TEMPLATE_ESCAPES = {**_ESCAPES, r"\`": "`", "``": "`", r"\${": "${"}
_COMMENT_MARK = re.compile(r"/\*|\*/")


def scan(source: str) -> Iterator[Token]:
    at = 0
    braces: list[int | None] = []  # for each open `${`, where its template began; None for a plain brace
    while at < len(source):
        match = _TOKEN.match(source, at)
        if not match:
            raise Fault(f"unexpected character {source[at]!r}", at)
        text, end = match.group(), match.end()
        if match.lastgroup == "regex":
            raise _regex_literal(match)
        if match.lastgroup == "comment":
            end = _comment_end(source, at)
        elif match.lastgroup == "mark":
            yield Token(text.replace("?.[", "?["), text, at, end)
            template = at if text == "`" else None
            if text in ("{", "#{"):
                braces.append(None)
            elif text == "}" and braces:
                template = braces.pop()
            if template is not None:
                piece, closer = _template_piece(source, end, template)
                yield from (piece, closer)
                end = closer.end
                if closer.kind == "${":
                    braces.append(template)
        elif match.lastgroup not in ("skip", "vec"):
            token = _word(source, match)
            yield token
            end = token.end
        at = end
    last = len(source.rstrip())
    yield Token("END", "", last, last)


def _regex_literal(match: re.Match[str]) -> Fault:
    flags = "".join(f"(?{flag})" for flag in "ims" if flag in match["flags"])
    pattern = shorten(match["pattern"], 200).replace('"', r"\"")
    return Fault(
        f'a regex is a string: write "{flags}{pattern}", and give it to `text.regex_split(p)`, '
        "`text.regex_replace(p, new)`, `text.regex_find_all(p)` or `text.regex_match(p)`",
        match.start("pattern") - 1,
    )


def _word(source: str, match: re.Match[str]) -> Token:
    at, end = match.span()
    text = match.group()
    if match.lastgroup == "name":
        name = match["path"] + (match["macro"] or "")
        if name == "parse" and match["generic"]:
            name = "parse_float" if match["generic"].startswith("f") else "parse_int"
        elif name == "collect" and match["generic"] == "String":
            name = "join"
        elif name == "collect" and match["generic"]:
            check_collected(match["generic"].partition("<")[0], at)
        return Token("NAME", name, at, end)
    if match.lastgroup == "raw":
        closer = '"' + "#" * text.count("#")
        close = source.find(closer, end)
        if close < 0:
            raise Fault(f"this string never ends; close it with {closer}", at)
        return Token("LITERAL", source[end:close], at, close + len(closer))
    if match.lastgroup == "quote":
        body = _QUOTED[text].match(source, end)
        if not body:
            raise Fault(f"this string never ends; close it with {text}", at)
        value = _ESCAPE.sub(partial(_unescape, text), body.group()[:-1])
        return Token("LITERAL", Char(value) if text == "'" and len(value) == 1 else value, at, body.end())
    digits = (match["digits"] or text).replace("_", "")
    try:
        if match["real"] or match["suffix"]:
            return Token("LITERAL", float(digits), at, end)
        return Token("LITERAL", int(digits, 10 if digits.isdigit() else 0), at, end)
    except ValueError:
        raise Fault("this is not a valid number", at) from None


def check_collected(type_name: str, at: int) -> None:
    """In Rust, the type that is asked for decides what `collect` makes."""
    if type_name.endswith(("Set", "Map", "String")):
        raise Fault("`collect` always gives an array; write `.unique()`, `.to_map()` or `.join()`", at)


def _unescape(quote: str, escape: re.Match[str]) -> str:
    """An escape that means nothing here keeps its backslash, for it is most likely part of a regex."""
    text = escape.group()
    if text == quote * 2:
        return quote
    if text[1] == "\n":
        return ""
    if escape.lastindex:
        try:
            return chr(int(escape[escape.lastindex], 16)).encode().decode()
        except (ValueError, OverflowError):
            return text
    return _ESCAPES.get(text, text)


def _template_piece(source: str, at: int, template: int) -> tuple[Token, Token]:
    """The text from `at` to the template's next `${` or its end, and that mark."""
    if at == template + 1 and source.startswith("\n", at):
        at += 1
    match = _TEMPLATE_TEXT.match(source, at)
    end = match.end() if match else at
    if end == len(source):
        raise Fault("this string never ends; close it with a backtick", template)
    text = _TEMPLATE_ESCAPE.sub(lambda escape: _TEMPLATE_ESCAPES[escape.group()], source[at:end])
    mark = "`" if source[end] == "`" else "${"
    return Token("TEXT", text, at, end), Token(mark, mark, end, end + len(mark))


def _comment_end(source: str, at: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source, at):
        depth += 1 if mark.group() == "/*" else -1
        if not depth:
            return mark.end()
    raise Fault("this comment never ends; close it with */", at)
