"""Text that is not plain UTF-8: which encoding it has, and whether it is text at all."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rlm_store.sources.omissions import Unreadable

HEAD_BYTES = 8192
_SAMPLE_WORDS = 20_000
_WORD = re.compile(rb"[@-\xff]{1,200}")
_SURE = 0.08
WESTERN = "cp1252"
# chardet scores a few letters almost alike in every encoding, and Windows-1252 is by far the commonest.
_WESTERN_HEAD_START = 0.008
_CLEAR_LEAD = 4
_ASCII = bytes(range(128))
_CONTROL = re.compile(rb"[\x01-\x06\x0e-\x1a]")
_ZEROS = re.compile(rb"\0+")
_DECLARED_CHARSET = re.compile(
    rb"<(?:meta[^>]{0,200}charset|\?xml[^>]{0,50}encoding)=[\"']?([\w-]+)", re.IGNORECASE
)
_DEFAULT_CHARSETS = ("utf-8", "utf-16", "utf-32", "ascii", "iso8859-1", "cp1252")
WIDE_LINE_END = re.compile(rb"\0[ -~]\0(?:\r\0)?\n")
"""The end of a line in UTF-16, of either byte order."""


class Guess(NamedTuple):
    encoding: str
    is_sure: bool


def is_text(head: bytes, zeros_allowed: bool) -> bool:
    """Whether a file that starts with `head` is text, perhaps with a little damage."""
    if 0 not in head and (len(head) == HEAD_BYTES or is_utf8(head)):
        return True
    if not head.strip(b"\0"):
        return False
    oddities = len(_CONTROL.findall(head))
    if not (zeros_allowed or WIDE_LINE_END.search(head)):
        oddities += len(_ZEROS.findall(head))
    return oddities <= 2 + len(head) // 500 or wide_encoding(head) is not None


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, if a file that starts with `head` is in one of them."""
    head = head[:HEAD_BYTES]
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if 0 not in head or len(_ZEROS.findall(head)) <= 2 + len(head) // 500:
        return None
    encoding = next(iter(_scores(head)), "")
    if not encoding.startswith("utf-16"):
        return None
    # chardet goes by where the zeros fall, and so takes a table of small numbers for text.
    text = head.decode(encoding, "ignore").encode()
    return None if 0 in text or _CONTROL.search(text) else encoding


def guess_encoding(blocks: Iterable[bytes], name: str) -> Guess:
    """The encoding of the lines that are not UTF-8. It is "utf-8" if they only look damaged."""
    # chardet reads only the start of what it is given, and a log's English would outweigh its few names.
    words = dict.fromkeys(islice(_foreign_words(blocks), _SAMPLE_WORDS))
    if not words:
        return Guess("utf-8", False)
    # It takes a word of one letter, such as "è", for Russian.
    sample = b" ".join(word for word in words if len(word) > 1) + b"\n"
    scores = _scores(sample) or {WESTERN: 0}
    best = next(iter(scores))
    has_evidence = len(set(sample.translate(None, _ASCII))) > 2
    if sample.decode(best, "replace") == sample.decode(WESTERN, "ignore"):
        return Guess(WESTERN, has_evidence)
    western = scores.get(WESTERN, 0)
    is_clear = scores[best] >= western * _CLEAR_LEAD
    if scores[best] < western + _WESTERN_HEAD_START or not (is_clear or has_evidence):
        return Guess(WESTERN, False)
    if not is_clear:
        raise Unreadable(
            f"{name} is not UTF-8, and its encoding is unclear; name it with --encoding "
            f"(perhaps {best} or {WESTERN})",
            "in an unknown encoding",
        )
    return Guess(best, scores[best] > _SURE) if has_evidence else Guess("utf-8", False)


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def is_mostly_utf8(line: bytes) -> bool:
    """Whether a line is UTF-8, but for damage such as a character that was cut in two."""
    valid = line.decode(errors="ignore").encode()
    return len(valid.translate(None, _ASCII)) >= 2 * (len(line) - len(valid))


def _foreign_words(blocks: Iterable[bytes]) -> Iterator[bytes]:
    for block in blocks:
        for line in () if is_utf8(block) else block.split(b"\n"):
            if not (line.isascii() or is_mostly_utf8(line)):
                yield from (word for word in _WORD.findall(line) if not word.isascii())


def _scores(sample: bytes) -> dict[str, float]:
    """The possible encodings with their confidence, the likeliest first."""
    import chardet

    scores: dict[str, float] = {}
    for guess in chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    ):
        if guess["encoding"]:
            scores.setdefault(guess["encoding"], guess["confidence"])
    return scores


def in_declared_charset(page: bytes) -> bytes | None:
    """A web page that is not UTF-8, in UTF-8, if it names its charset."""
    declared = _DECLARED_CHARSET.search(page, 0, HEAD_BYTES)
    if not declared or is_mostly_utf8(page):
        return None
    try:
        charset = codecs.lookup(declared[1].decode()).name
        # Editors leave these in place whatever they save.
        return None if charset in _DEFAULT_CHARSETS else page.decode(charset).encode()
    except (LookupError, ValueError):
        return None
