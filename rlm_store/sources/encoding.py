"""Which encoding a file has, once it is seen not to be plain UTF-8."""

import codecs
import re
from collections.abc import Iterable

from rlm_store.sources.omissions import Unreadable

SAMPLE_BYTES = 200_000
HEAD_BYTES = 8192
# chardet's confidence is low even when it is right. Below this, it is guessing from a letter or two.
TRUSTED = 0.08
# Windows-1252's é, € and £, which are too little for chardet. Within a word, the last is a Polish Ł.
_PLAINLY_WESTERN = re.compile(rb"\xe9|\x80(?![a-z]{2})|(?<![A-Za-z])\xa3(?![A-Za-z]{3})")
# As the only one in a file, any other byte is likelier to be damage than a character.
_EVERYDAY = "£¥©®°±µ²³½×–—‘’“”…•\xa0ßàáãäåæçèêëìíîïñòóôõöøùúüÄÅÉÖØÜ".encode("cp1252")


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, if a file that starts with `head` is in one of them."""
    head = head[:HEAD_BYTES]
    # chardet would take a short text with one stray zero byte for UTF-16.
    if (
        not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        and head.count(0) <= 1 + len(head) // 20
    ):
        return None
    encoding = next(iter(_detect(head)), "")
    return encoding if encoding.startswith(("utf-16", "utf-32")) else None


def choose_encoding(blocks: Iterable[bytes], name: str) -> str:
    """The encoding of text that is not all valid UTF-8: UTF-8 with damage, or a legacy one.

    chardet cannot tell those two apart, and is blind to what follows megabytes of ASCII.
    So the lines that are not ASCII are sampled from the whole file, and vote.
    """
    lines = _accented_lines(blocks)
    in_utf8 = sum(map(_is_mostly_utf8, lines))
    if in_utf8 * 2 >= len(lines):
        return "utf-8"
    sample = b"\n".join([*lines, b""])
    unclear = _PLAINLY_WESTERN.sub(b"", sample)
    if unclear.isascii():
        return "cp1252"
    guesses = _detect(sample)
    best = next(iter(guesses), "cp1252")
    accented = sample.translate(None, bytes(range(128)))
    if guesses and in_utf8 * 20 < len(lines):
        if len(accented) > 1 and guesses[best] >= max(TRUSTED, 2 * guesses.get("cp1252", 0)):
            return best
        is_damage = len(accented) == 1 and accented not in _EVERYDAY
        if not is_damage and unclear.decode(best, "replace") == unclear.decode("cp1252", "ignore"):
            return "cp1252"
    likely = " or ".join(dict.fromkeys(["cp1252", best]))
    raise Unreadable(
        f"{name} is not valid UTF-8 and its encoding is unclear; name it with --encoding "
        f"(perhaps {likely}), or pass --encoding utf-8 to read past damaged bytes",
        "in an unknown encoding",
    )


def _detect(sample: bytes) -> dict[str, float]:
    """The possible encodings with their confidence, the likeliest first."""
    import chardet

    guesses: dict[str, float] = {}
    for guess in chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    ):
        if guess["encoding"]:
            guesses.setdefault(guess["encoding"], guess["confidence"])
    return guesses


def _accented_lines(blocks: Iterable[bytes]) -> list[bytes]:
    lines: dict[bytes, None] = {}
    room = SAMPLE_BYTES
    for block in blocks:
        for line in () if block.isascii() else block.splitlines():
            if not line.isascii() and line not in lines:
                lines[line] = None
                room -= len(line)
                if room < 0:
                    return list(lines)
    return list(lines)


def _is_mostly_utf8(line: bytes) -> bool:
    valid = line.decode(errors="ignore").encode()
    valid_accented = len(valid) - len(valid.decode("ascii", "ignore"))
    return valid_accented >= 2 * (len(line) - len(valid))
