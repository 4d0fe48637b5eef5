"""Built-ins for strings. Positions count characters."""

from collections.abc import Callable

from rlm_core.lang.errors import Fault
from rlm_core.lang.library.spans import span_of, start_of
from rlm_core.lang.library.table import GROWS, Section
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.display import display, join_text, preview
from rlm_core.lang.runtime.inline import SHORT, inline
from rlm_core.lang.runtime.meter import reserve, tick
from rlm_core.lang.runtime.operators import repeat
from rlm_core.lang.runtime.values import GAP, Char, Value, text_bytes

builtin = Section("Strings")

_PIECE_BYTES = 90  # a short string and its place in a list
_MAX_TRIMMED_SET = 200


def copied(text: str, pieces: int = 0) -> str:
    """`text`, once there is room for a copy of it in this many pieces."""
    reserve(text_bytes(text) + _PIECE_BYTES * pieces)
    return text


@builtin("bytes(text: string) -> int", "The length in bytes of UTF-8.")
def bytes_(text: str) -> int:
    return len(text if text.isascii() else copied(text).encode(errors="surrogatepass"))


@builtin("sub_string(text: string, start: int|range, length?: int) -> string", "A part, by start and length.")
@builtin("crop(text: string, start: int|range, length?: int) -> string", "Keep a part.", Trait.STORED)
@inline((str, int, int), "{0}[{1} : {1} + {2}]", "{1} >= 0 and 0 <= {2} < 16384")
@inline((str, int), "{0}[{1} :]", SHORT)
def sub_string(text: str, start: int | range, length: int | None = None) -> str:
    span = span_of(len(text), start, length)
    reserve((span.stop - span.start) * (1 if text.isascii() else 4))
    return text[span]


@builtin("slice(text: string, start: int, end?: int) -> string", "A part, by start and end.")
@inline((str, int, int), "{0}[{1} : {2}]", SHORT)
def slice_(text: str, start: int, end: int | None = None) -> str:
    return sub_string(text, range(*slice(start, end).indices(len(text))))


@builtin("substring(text: string, start: int, end?: int) -> string", "`slice`, with no negative position.")
@inline((str, int, int), "{0}[{1} : {2}]", "0 <= {1} <= {2} < 16384")
@inline((str, int), "{0}[{1} :]", "{1} >= 0 and " + SHORT)
def substring(text: str, start: int, end: int | None = None) -> str:
    if start < 0 or (end is not None and end < min(start, len(text))):
        raise Fault(
            "`substring` needs 0 <= start <= end; `slice` counts from the end, `sub_string` takes a length"
        )
    return slice_(text, start, end)


@builtin("skip(text: string, count: int) -> string", "All but the start.")
def skip(text: str, count: int) -> str:
    return sub_string(text, max(count, 0))


@builtin("chop(text: string, length: int) -> string", "Keep the end.", Trait.STORED)
def chop(text: str, length: int) -> str:
    return sub_string(text, -length) if length > 0 else ""


@builtin("take(text: string, length: int) -> string", "The start.")
@builtin("truncate(text: string, length: int) -> string", "Keep the start.", Trait.STORED)
@inline((str, int), "{0}[: {1}]", "0 <= {1} < 16384")
def truncate(text: str, length: int) -> str:
    return sub_string(text, 0, length)


@builtin("index_of(text: string, part: string, start?: int) -> int", "Where the part first is, or -1.")
@inline((str, str), "{0}.find({1})", "{1}", tries=True, untested=True)
@inline((str, str, int), "{0}.find({1}, {2})", "{1}", tries=True, untested=True)
def index_of(text: str, part: str, start: int = 0) -> int:
    start = start_of(len(text), start)
    return text.find(part, start) if start < len(text) else -1


@builtin("last_index_of(text: string, part: string) -> int", "Where the part last is, or -1.")
@inline((str, str), "{0}.rfind({1})", "len({0}) < 1000")
def last_index_of(text: str, part: str) -> int:
    # Python's rfind can take quadratic time; its find cannot.
    from_end = reverse(text).find(reverse(part))
    return -1 if from_end < 0 else len(text) - from_end - len(part)


def _declare_find(name: str, search: Callable[[str, str], int]) -> None:
    # For a part that is absent Python gives -1 and Rust None, and a test for the wrong one would pass unseen.
    @builtin(
        f"{name}(text: string, part: string) -> int", f"`{search.__name__}`, but an error if it is absent."
    )
    def find(text: str, part: str) -> int:
        if (index := search(text, part)) < 0:
            raise Fault(f"{preview(part)} is not in the text; write `{search.__name__}`, which then gives -1")
        return index


_declare_find("find", index_of)
_declare_find("rfind", last_index_of)


builtin("count(text: string, part: string) -> int", "How often the part occurs, without overlap.")(str.count)
builtin("starts_with(text: string, part: string) -> bool", "Whether it starts so.")(str.startswith)
builtin("ends_with(text: string, part: string) -> bool", "Whether it ends so.")(str.endswith)
builtin("repeat(text: string, times: int) -> string", "The text, so many times over.")(repeat)


@builtin("get(text: string, index: int) -> char|()", "The character there, or ().")
def get(text: str, index: int) -> Char | None:
    return Char(text[index]) if -len(text) <= index < len(text) else None


def _declare_trim(name: str, strip: Callable[[str, str | None], str], where: str) -> None:
    def outline(text: str, characters: str | None = None) -> str:
        if GAP in (characters or ""):
            return GAP
        return GAP.join(trim(part, characters) for part in text.split(GAP))

    @builtin(
        f"{name}(text: string, characters?: string) -> string",
        f"Without white space, or any of these characters, at {where}.",
        Trait.STORED,
        outline=outline,
    )
    @inline((str,), f"{{0}}.{strip.__name__}()", SHORT, tries=True, untested=True)
    def trim(text: str, characters: str | None = None) -> str:
        if characters and len(characters) > _MAX_TRIMMED_SET:
            raise Fault(f"`{name}` takes at most {_MAX_TRIMMED_SET} characters to remove")
        return strip(copied(text), characters)


_declare_trim("trim", str.strip, "either end")
_declare_trim("trim_start", str.lstrip, "the start")
_declare_trim("trim_end", str.rstrip, "the end")


@builtin("trim_start_matches(text: string, part: string) -> string", "Without every `part` at the start.")
def trim_start_matches(text: str, part: str) -> str:
    start = 0
    while part and text.startswith(part, start):
        tick()
        start += len(part)
    return sub_string(text, start)


@builtin("trim_end_matches(text: string, part: string) -> string", "Without every `part` at the end.")
def trim_end_matches(text: str, part: str) -> str:
    return reverse(trim_start_matches(reverse(text), reverse(part)))


@builtin("trim_matches(text: string, part: string) -> string", "Without every `part` at either end.")
@inline((str, str), "{0}.strip({1})", "len({1}) == 1 and " + SHORT)
def trim_matches(text: str, part: str) -> str:
    return trim_end_matches(trim_start_matches(text, part), part)


@builtin("remove_prefix(text: string, part: string) -> string", "Without this start, if it has it.")
def remove_prefix(text: str, part: str) -> str:
    return copied(text).removeprefix(part)


@builtin("remove_suffix(text: string, part: string) -> string", "Without this end, if it has it.")
def remove_suffix(text: str, part: str) -> str:
    return copied(text).removesuffix(part)


@builtin("strip_prefix(text: string, part: string) -> string|()", "What follows this start, or ().")
def strip_prefix(text: str, part: str) -> str | None:
    return remove_prefix(text, part) if text.startswith(part) else None


@builtin("strip_suffix(text: string, part: string) -> string|()", "What comes before this end, or ().")
def strip_suffix(text: str, part: str) -> str | None:
    return remove_suffix(text, part) if text.endswith(part) else None


def _outline_of_replace(text: str, old: str, new: str, times: int = -1) -> str:
    if not old or GAP in old:
        return GAP
    if GAP not in text:
        return replace(text, old, new, times)
    # `old` may lie across a gap, so only the text before its first character is sure to stay.
    return text.partition(GAP)[0].partition(old[0])[0] + GAP


@builtin("replacen(text: string, old: string, new: string, times: int) -> string", "Replace the first few.")
@builtin(
    "replace(text: string, old: string, new: string, times?: int) -> string",
    "Replace every `old`, or the first few.",
    Trait.STORED,
    outline=_outline_of_replace,
)
@inline((str, str, str), "{0}.replace({1}, {2})", "len({0}) * len({2}) < 16384 > len({0})")
def replace(text: str, old: str, new: str, times: int = -1) -> str:
    size = len(text) + len(new) * (text.count(old) if times < 0 else min(times, text.count(old)))
    reserve(size if text.isascii() and new.isascii() else 4 * size)
    return text.replace(old, new, times)


def _filling(text: str, length: int, fill: str) -> list[str]:
    times, rest = divmod(max(length - len(text), 0), max(len(fill), 1))
    return [repeat(fill, times), fill[:rest]]


@builtin("pad_end(text: string|number, length: int, fill?: string) -> string", "Fill out on the right.")
@builtin("pad(text: string, length: int, fill?: string) -> string", "Fill out on the right.", Trait.STORED)
@inline((str, int), "{0}.ljust({1})", "{1} < 16384")
def pad(text: Value, length: int, fill: str = " ") -> str:
    return join_text([display(text), *_filling(display(text), length, fill)])


@builtin("pad_start(text: string|number, length: int, fill?: string) -> string", "Fill out on the left.")
@inline((str, int, str), "{0}.rjust({1}, {2})", "{1} < 16384 and len({2}) == 1")
@inline((str, int), "{0}.rjust({1})", "{1} < 16384")
def pad_start(text: Value, length: int, fill: str = " ") -> str:
    return join_text([*_filling(display(text), length, fill), display(text)])


@builtin("center(text: string|number, length: int, fill?: string) -> string", "Fill out on both sides.")
def center(text: Value, length: int, fill: str = " ") -> str:
    return pad(pad_start(text, (length + len(display(text))) // 2, fill), length, fill)


@builtin("zfill(text: string|number, length: int) -> string", "Fill out with zeros, after any sign.")
def zfill(text: Value, length: int) -> str:
    reserve(4 * max(length, 0))
    return display(text).zfill(length)


@builtin("reversed(text: string) -> string", "The same as `reverse`, but changes no variable.")
@builtin("reverse(text: string) -> string", "Back to front.", Trait.STORED)
def reverse(text: str) -> str:
    return copied(text)[::-1]


@builtin("append(text: string, value: any)", "Add to the end.", GROWS)
@builtin("push(text: string, value: string)", "Add to the end.", GROWS)
def append(text: str, value: Value) -> tuple[str, None]:
    return join_text([text, display(value)]), None


@builtin("set(text: string, index: int, new: char)", "Change one character.", Trait.CHANGES)
def set_(text: str, index: int, new: Char) -> tuple[str, None]:
    if get(text, index) is None:
        return text, None
    return join_text([copied(text)[:index], new, text[index % len(text) + 1 :]]), None


@builtin("remove(text: string, part: string)", "Remove every `part`.", Trait.CHANGES)
def remove(text: str, part: str) -> tuple[str, None]:
    return replace(text, part, ""), None


@builtin("pop(text: string, count?: int) -> string|char|()", "Remove and give the end.", Trait.CHANGES)
def pop(text: str, count: int | None = None) -> tuple[str, str | None]:
    if count is None:
        return copied(text)[:-1], get(text, -1)
    cut = max(len(text) - max(count, 0), 0)
    return copied(text)[:cut], text[cut:]


@builtin("clear(text: string)", "Make it empty.", Trait.CHANGES)
def clear(text: str) -> tuple[str, None]:
    return "", None
