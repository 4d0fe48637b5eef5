"""Built-ins for strings. Positions count characters."""

from ..builtins import Changes
from ..display import display, join_text
from ..meter import paced, reserve
from ..operators import multiply
from ..values import Char, Value, text_bytes
from .spans import span_of, start_of
from .table import Section

builtin = Section("Strings")

_PIECE_BYTES = 90  # a short string and its place in a list


def _copied(text: str, pieces: int = 0) -> str:
    """`text`, once there is room for a copy of it in this many pieces."""
    reserve(text_bytes(text) + _PIECE_BYTES * pieces)
    return text


@builtin("split(text: string, separator: string, pieces?: int) -> array", "The pieces between separators.")
def split(text: str, separator: str, pieces: int | None = None) -> list[str]:
    cuts = len(text) + 1 if pieces is None else max(pieces - 1, 0)
    if separator == "\n" and not text:
        return []
    if separator:
        return _copied(text, min(cuts, text.count(separator))).split(separator, cuts)
    head = ["", *_copied(text, len(text))][:cuts]
    return [*head, text[max(cuts - 1, 0) :]]


@builtin("split(text: string) -> array", "The words between white space.")
def split_words(text: str) -> list[str]:
    return _copied(text, len(text) // 2 if len(text) < 65536 else sum(map(text.count, " \t\n\r"))).split()


@builtin("split_rev(text: string, separator: string, pieces?: int) -> array", "The pieces, from the last.")
def split_rev(text: str, separator: str, pieces: int | None = None) -> list[str]:
    return [piece[::-1] for piece in paced(split(_copied(text)[::-1], _copied(separator)[::-1], pieces))]


@builtin("lines(text: string) -> array", "The lines, without their ends.")
def lines(text: str) -> list[str]:
    found = split(replace(text, "\r\n", "\n"), "\n")
    if text.endswith("\n"):
        found.pop()
    return found


@builtin("to_chars(text: string) -> array", "The characters.")
def to_chars(text: str) -> list[Char]:
    return list(paced(map(Char, text)))


@builtin("bytes(text: string) -> int", "The length in bytes of UTF-8.")
def bytes_(text: str) -> int:
    return len(text if text.isascii() else _copied(text).encode(errors="surrogatepass"))


@builtin("sub_string(text: string, start: int|range, length?: int) -> string", "A part, by start and length.")
@builtin("crop(text: string, start: int|range, length?: int) -> string", "Keep a part.", Changes.AS_STATEMENT)
def sub_string(text: str, start: int | range, length: int | None = None) -> str:
    span = span_of(len(text), start, length)
    reserve((span.stop - span.start) * (1 if text.isascii() else 4))
    return text[span]


@builtin("substring(text: string, start: int, end?: int) -> string", "A part, by start and end.")
@builtin("slice(text: string, start: int, end?: int) -> string", "A part, by start and end.")
def substring(text: str, start: int, end: int | None = None) -> str:
    return sub_string(text, range(*slice(start, end).indices(len(text))))


@builtin("truncate(text: string, length: int) -> string", "Keep the start.", Changes.AS_STATEMENT)
def truncate(text: str, length: int) -> str:
    return sub_string(text, 0, length)


@builtin("index_of(text: string, part: string, start?: int) -> int", "Where the part first is, or -1.")
def index_of(text: str, part: str, start: int = 0) -> int:
    return text.find(part, start_of(len(text), start))


builtin("starts_with(text: string, part: string) -> bool", "Whether it starts so.")(str.startswith)
builtin("ends_with(text: string, part: string) -> bool", "Whether it ends so.")(str.endswith)
builtin("repeat(text: string, times: int) -> string", "The text, so many times over.")(multiply)


@builtin("get(text: string, index: int) -> char", "The character there, or ().")
def get(text: str, index: int) -> Char | None:
    return Char(text[index]) if -len(text) <= index < len(text) else None


@builtin("trim(text: string) -> string", "Without white space at either end.", Changes.AS_STATEMENT)
def trim(text: str) -> str:
    return _copied(text).strip()


@builtin(
    "replace(text: string, old: string, new: string) -> string", "Replace every `old`.", Changes.AS_STATEMENT
)
def replace(text: str, old: str, new: str) -> str:
    size = len(text) + text.count(old) * len(new)
    reserve(size if text.isascii() and new.isascii() else 4 * size)
    return text.replace(old, new)


@builtin(
    "pad(text: string, length: int, fill: string) -> string", "Fill out on the right.", Changes.AS_STATEMENT
)
def pad(text: str, length: int, fill: str) -> str:
    times, rest = divmod(max(length - len(text), 0), max(len(fill), 1))
    return join_text([text, multiply(fill, times), fill[:rest]])


@builtin("reverse(text: string) -> string", "Back to front.", Changes.AS_STATEMENT)
def reverse(text: str) -> str:
    return _copied(text)[::-1]


def _same_kind(text: str, changed: str) -> str:
    if type(text) is Char:
        return Char(changed) if len(changed) == 1 else text
    return changed


@builtin("to_upper(text: string|char) -> string", "In upper case.")
def to_upper(text: str) -> str:
    reserve(len(text) if text.isascii() else 16 * len(text))
    return _same_kind(text, text.upper())


@builtin("to_lower(text: string|char) -> string", "In lower case.")
def to_lower(text: str) -> str:
    reserve(len(text) if text.isascii() else 16 * len(text))
    return _same_kind(text, text.lower())


@builtin("make_upper(text: string|char)", "Change to upper case.", Changes.ALWAYS)
def make_upper(text: str) -> tuple[str, None]:
    return to_upper(text), None


@builtin("make_lower(text: string|char)", "Change to lower case.", Changes.ALWAYS)
def make_lower(text: str) -> tuple[str, None]:
    return to_lower(text), None


@builtin("append(text: string, value: any)", "Add to the end.", Changes.ALWAYS)
@builtin("push(text: string, value: string)", "Add to the end.", Changes.ALWAYS)
def append(text: str, value: Value) -> tuple[str, None]:
    return join_text([text, display(value)]), None


@builtin("set(text: string, index: int, new: char)", "Change one character.", Changes.ALWAYS)
def set_(text: str, index: int, new: Char) -> tuple[str, None]:
    if get(text, index) is None:
        return text, None
    return join_text([_copied(text)[:index], new, text[index % len(text) + 1 :]]), None


@builtin("remove(text: string, part: string)", "Remove every `part`.", Changes.ALWAYS)
def remove(text: str, part: str) -> tuple[str, None]:
    return replace(text, part, ""), None


@builtin("pop(text: string, count?: int) -> string", "Remove and give the last character(s).", Changes.ALWAYS)
def pop(text: str, count: int | None = None) -> tuple[str, str | None]:
    if count is None:
        return _copied(text)[:-1], get(text, -1)
    cut = max(len(text) - max(count, 0), 0)
    return _copied(text)[:cut], text[cut:]


@builtin("clear(text: string)", "Make it empty.", Changes.ALWAYS)
def clear(text: str) -> tuple[str, None]:
    return "", None
