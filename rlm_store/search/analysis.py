"""The one analyser: text to search terms, for the keyword index and for ranking in memory alike.

`prepare` does what tantivy cannot (identifiers, accents in any script, CJK). `analyser` does the rest.
"""

import functools
import re
import unicodedata
from string import ascii_lowercase, ascii_uppercase, digits
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tantivy

# Left out of a query that has other words. They are indexed, so "to be or not to be" is still found.
_FUNCTION_WORDS = """
    a about am an and any are as at be been being but by can could did do does for from had has have he her
    him his how i if in into is it its me my of on or our s shall she should so some such than that the their
    them then there these they this those to us was we were what when where which who whom whose why will with
    would you your
"""

# Each starts with a character class, which `re` scans for quickly.
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]+?[A-Z][A-Za-z0-9]*")
# As JSON writes them. After a break both readings are kept, for the sake of `C:\new`.
_ESCAPED_LETTERS, _ESCAPED_BREAK = re.compile(r"(?:\\u[0-9a-fA-F]{4})++"), re.compile(r"\\[nrt](\w+)")
_SHAPES = bytes.maketrans((ascii_uppercase + ascii_lowercase + digits).encode(), b"A" * 26 + b"a" * 36)
_BEYOND_ENGLISH = re.compile(r"[^\0-\x7f\u2010-\u201f]")  # ASCII, dashes and curly quotes
# Accents, Hebrew and Arabic vowel points, Thai and Lao tones, and the soft hyphen.
_MARKS = r"[\u00ad\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0e47-\u0e4c\u0ec8-\u0ecc]+"
# Letters that Unicode does not take apart.
_LETTERS = str.maketrans("øłđðħŧı", "olddhti") | str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"})
# Thai, Lao, kana, Han and Hangul: scripts whose words are not set apart by spaces.
_UNSPACED = r"[\u0e01-\u0edf\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af]+"


@functools.cache
def analyser() -> "tantivy.TextAnalyzer":
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    # Each filter is paid for on every word, so what only some texts need is left to `prepare`.
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
    return builder.filter(Filter.stemmer("english")).build()


def prepare(text: str, *, query: bool = False) -> str:
    """Spell out what `analyser` would miss: `parseHeader` becomes `parseHeader parse Header`."""
    if "\x1b" in text:  # a colour code in a log would stick to the word after it
        text = re.sub(r"\x1b\[[0-9;]*m", " ", text)
    if "\\" in text:
        text = _ESCAPED_BREAK.sub(r"\g<0> \1", _ESCAPED_LETTERS.sub(_unescaped, text))
    plain = text.isascii() or not _BEYOND_ENGLISH.search(text)
    if not plain:
        text = unicodedata.normalize("NFC", re.sub(_MARKS, "", unicodedata.normalize("NFKD", text)))
    if _may_have_hump(text):
        text = _IDENTIFIER.sub(lambda word: _with_parts(word[0]), text)
    if plain:
        return text
    return re.sub(_UNSPACED, lambda run: _bigrams(run[0], query), text.casefold().translate(_LETTERS))


def terms(text: str) -> list[str]:
    return analyser().analyze(prepare(text))


def query_terms(query: str) -> list[str]:
    """The terms of a query, which is plain text: nothing in it is syntax."""
    words = prepare(query, query=True)
    telling = re.sub(r"[^\W_]+", lambda word: "" if _is_function_word(word[0]) else word[0], words)
    return analyser().analyze(telling) or analyser().analyze(words)


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "replace")


def _may_have_hump(text: str) -> bool:
    """Quicker than a search for `_HUMP`, and most chunks of prose have none."""
    shape = text.encode(errors="replace").translate(_SHAPES)
    return b"A" in shape and (b"aA" in shape or b"AAaa" in shape)


def _is_function_word(word: str) -> bool:
    is_acronym = len(word) > 1 and word.isupper()  # WHO, IT, US
    return not is_acronym and word.lower() in _function_words()


@functools.cache
def _function_words() -> frozenset[str]:
    return frozenset(_FUNCTION_WORDS.split())


@functools.lru_cache(maxsize=8192)
def _with_parts(word: str) -> str:
    parts = _HUMP.sub(r" \g<0>", word)
    return word if parts == word else f"{word} {parts}"


def _bigrams(run: str, query: bool) -> str:
    pairs = [run[at : at + 2] for at in range(len(run) - 1)]
    # Single characters are indexed too, for the query that is only one character long.
    singles = [] if query and pairs else list(run)
    return f" {' '.join(pairs + singles)} "
