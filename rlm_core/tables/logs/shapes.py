"""A line's shape: its text with a 0 for each word that holds a digit.

Millions of lines have a few thousand shapes, so this is the only part of finding patterns that reads every byte.
"""

import re

_DIGITS = b"0123456789"
_WORD = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_/-" + _DIGITS
_VARIABLE = re.compile(rb"(?<![\w/-])[A-Za-z_/-]*+\d[\w/-]*")
_CLASSES = bytes((byte in _WORD) + (byte in _DIGITS) for byte in range(256))
_FE_TO_ZERO = bytes.maketrans(b"\xfe", b"0")
# Below this, importing numpy takes longer than the work.
BULK_BYTES = 200_000


def shapes_of(text: bytes) -> bytes:
    return _VARIABLE.sub(b"0", text) if len(text) < BULK_BYTES else _in_bulk(text)


def _in_bulk(text: bytes) -> bytes:
    """The same, ten times as fast. With a bit for each byte, adding a digit's bit carries to its word's end."""
    import numpy as np

    classes = np.frombuffer(text.translate(_CLASSES), np.uint8)
    digits, marked = classes > 1, np.zeros(len(text), np.bool_)
    # One order of the bits carries forwards, and the other backwards.
    for order in ("little", "big"):
        word, digit = (int.from_bytes(np.packbits(bits, bitorder=order), order) for bits in (classes, digits))
        spread = (((word + digit) ^ word) & word | digit).to_bytes((len(text) + 7) // 8, order)
        marked |= np.unpackbits(np.frombuffer(spread, np.uint8), count=len(text), bitorder=order).view(
            np.bool_
        )
    # UTF-8 never holds FF or FE, so they can mark what goes and what becomes the 0.
    result = np.frombuffer(text, np.uint8) | -marked.view(np.uint8)
    result[0] -= marked[0]
    result[1:] -= marked[1:] > marked[:-1]
    return result.tobytes().translate(_FE_TO_ZERO, b"\xff")
