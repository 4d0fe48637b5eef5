"""A line's shape: its text with a 0 for each word that holds a digit, and /0 for each path.

Millions of lines have only thousands of shapes, and all that is slow is done once for each shape.
"""

import re
import string

DIGITS = string.digits.encode()
WORD = (string.ascii_letters + "_/-").encode() + DIGITS
VARIABLE_WORD = re.compile(rb"(?<![\w/-])(?!/)[A-Za-z_/-]*+\d[\w/-]*|(?<=/)(?<![\w/-]/)[\w/-]+")


def shape_of(text: bytes) -> bytes:
    return VARIABLE_WORD.sub(b"0", text)
