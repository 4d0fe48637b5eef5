"""A page's words. This loop runs for every character, so it asks PDFium for as little as it can."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from typing import Any

import pypdfium2.raw as pdfium

from rlm_store.sources.readers.pdf.geometry import Frame, Word
from rlm_store.sources.readers.symbols import in_font

_FRAMES = (Frame(1, 0), Frame(0, 1), Frame(-1, 0), Frame(0, -1))
_LINE_END_HYPHEN = 2
# TeX draws an accent and then the letter under it.
_ACCENTS = dict(
    zip(
        "´`¨ˆ˜ˇ˚˘˙˝¸¯",
        "\u0301\u0300\u0308\u0302\u0303\u030c\u030a\u0306\u0307\u030b\u0327\u0304",
        strict=True,
    )
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def frame_of(text_page: Any) -> Frame:
    count = pdfium.FPDFText_CountChars(text_page)
    matrix = pdfium.FS_MATRIX()
    turns: Counter[int] = Counter()
    for index in range(0, count, 1 + count // 50):
        if not pdfium.FPDFText_IsGenerated(text_page, index):
            pdfium.FPDFText_GetMatrix(text_page, index, matrix)
            turns[round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4] += 1
    return _FRAMES[turns.most_common(1)[0][0] if turns else 0]


def words_of(text_page: Any, frame: Frame) -> list[Word]:
    get_code, get_box = pdfium.FPDFText_GetUnicode, pdfium.FPDFText_GetLooseCharBox
    rectangle = pdfium.FS_RECTF()
    pointer, is_upright = ctypes.byref(rectangle), frame == _FRAMES[0]
    words: list[Word] = []
    word, last_top, last_bottom, last_left = None, math.nan, math.nan, 0.0
    baseline = size = 0.0
    is_turned = follows_space = False
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        code = get_code(text_page, index)
        char = "-" if code == _LINE_END_HYPHEN else chr(code) if 0 < code < 0x110000 else "\ufffd"
        if char.isspace():
            word, follows_space = None, char not in "\r\n"
            continue
        if 0xF020 < code <= 0xF0FF:
            char = in_font(char, _symbol_font(text_page, index))
        get_box(text_page, index, pointer)
        if is_upright:
            left, top, right, bottom = rectangle.left, rectangle.top, rectangle.right, rectangle.bottom
        else:
            left, top, right, bottom = frame.box(
                rectangle.left, rectangle.bottom, rectangle.right, rectangle.top
            )
        if top != last_top or bottom != last_bottom:
            last_top, last_bottom = top, bottom
            baseline, size, is_turned = _setting(text_page, index, frame)
            if word and not (is_turned and word.is_turned) and abs(baseline - word.baseline) > 0.08 * size:
                word = None
        if word and (is_turned or (left - word.right < 0.15 * size and word.left - right < 0.15 * size)):
            if word.text[-1] in _ACCENTS and char.isalpha() and left < (last_left + word.right) / 2:
                char = unicodedata.normalize("NFC", char.replace("ı", "i") + _ACCENTS[word.text[-1]])
                word.text = word.text[:-1]
            word.text += char
            if right > word.right:
                word.right = right
            if left < word.left:
                word.left = left
        else:
            words.append(
                word := Word(char, left, right, baseline, size, len(words), follows_space, False, is_turned)
            )
            follows_space = False
        last_left = left
    for word in words:
        if not word.text.isascii() and _SURROGATE.search(word.text):
            word.text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # Some programs make bold type by drawing each word twice.
    return list(
        {(w.text, round(w.left / w.size * 4), round(w.baseline / w.size * 2)): w for w in words}.values()
    )


def _symbol_font(text_page: Any, index: int) -> str:
    name = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetFontInfo(text_page, index, name, len(name), None)
    found = re.search(rb"Wingdings(?: ?\d)?|Symbol", name.value)
    return re.sub(r" ?(\d)", r" \1", found[0].decode()) if found else ""


def _setting(text_page: Any, index: int, frame: Frame) -> tuple[float, float, bool]:
    """A character's baseline and size, and whether it runs in another direction than the page."""
    matrix, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
    along, across = frame.point(matrix.a, matrix.b)
    size = abs(pdfium.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.c, matrix.d)
    return frame.point(x.value, y.value)[1], max(size, 0.5), abs(across) > 0.2 * along
