"""The case of text, and the classes of its characters."""

import string
from collections.abc import Callable

from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.declare import Trait
from rlm_core.lang.runtime.inline import SHORT, inline
from rlm_core.lang.runtime.meter import reserve
from rlm_core.lang.runtime.values import Char

builtin = Section("Strings")


def _recased(text: str) -> str:
    """`text`, once there is room for it in another case, in which a letter may become several."""
    reserve(len(text) if text.isascii() else 16 * len(text))
    return text


def _same_kind(text: str, changed: str) -> str:
    if type(text) is Char:
        return Char(changed) if len(changed) == 1 else text
    return changed


@builtin("to_upper(text: string|char) -> string|char", "In upper case.")
@inline((str,), "{0}.upper()", SHORT)
def to_upper(text: str) -> str:
    return _same_kind(text, _recased(text).upper())


@builtin("to_lower(text: string|char) -> string|char", "In lower case.")
@inline((str,), "{0}.lower()", SHORT)
@inline((Char,), "CHARS[{0}.lower()]", "{0}.isascii()")
def to_lower(text: str) -> str:
    return _same_kind(text, _recased(text).lower())


builtin("capitalize(text: string) -> string", "In lower case but for the first letter.")(
    lambda text: _recased(text).capitalize()
)
builtin("title(text: string) -> string", "With each word capitalized.")(lambda text: _recased(text).title())


@builtin("eq_ignore_case(text: string, other: string) -> bool", "Whether they differ in case at most.")
def eq_ignore_case(text: str, other: str) -> bool:
    return to_lower(text) == to_lower(other)


def _in_ascii(test: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda text: text.isascii() and test(text)


_CLASSES: dict[str, tuple[Callable[[str], bool], str]] = {
    "is_alphabetic": (str.isalpha, "all letters"),
    "is_alphanumeric": (str.isalnum, "all letters and digits"),
    "is_whitespace": (str.isspace, "all white space"),
    "is_uppercase": (str.isupper, "in upper case"),
    "is_lowercase": (str.islower, "in lower case"),
    "is_numeric": (str.isnumeric, "all digits of any script"),
    "is_digit": (_in_ascii(str.isdigit), "all digits from 0 to 9"),
    "is_ascii_alphabetic": (_in_ascii(str.isalpha), "all ASCII letters"),
    "is_ascii_alphanumeric": (_in_ascii(str.isalnum), "all ASCII letters and digits"),
    "is_ascii_uppercase": (_in_ascii(str.isupper), "ASCII in upper case"),
    "is_ascii_lowercase": (_in_ascii(str.islower), "ASCII in lower case"),
    "is_ascii_punctuation": (
        lambda text: bool(text) and not text.strip(string.punctuation),
        "all ASCII marks",
    ),
}
for _name, (_test, _kind) in _CLASSES.items():
    builtin(f"{_name}(text: string) -> bool", f"Whether it is {_kind}, and not empty.")(_test)
builtin("is_ascii(text: string) -> bool", "Whether it has only ASCII characters.")(str.isascii)


@builtin("make_upper(text: string|char)", "Change to upper case.", Trait.CHANGES)
def make_upper(text: str) -> tuple[str, None]:
    return to_upper(text), None


@builtin("make_lower(text: string|char)", "Change to lower case.", Trait.CHANGES)
def make_lower(text: str) -> tuple[str, None]:
    return to_lower(text), None
