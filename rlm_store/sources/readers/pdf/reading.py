"""A PDF, page by page."""

import re
import threading
from contextlib import closing
from itertools import groupby
from typing import Any

import pypdfium2

from rlm_store.sources.document import Document
from rlm_store.sources.formats import has_ocr
from rlm_store.sources.omissions import Unreadable
from rlm_store.sources.readers.pdf import ocr
from rlm_store.sources.readers.pdf.alignment import parts_of
from rlm_store.sources.readers.pdf.budget import Budget
from rlm_store.sources.readers.pdf.columns import in_reading_order
from rlm_store.sources.readers.pdf.geometry import Grid, Passage, Word
from rlm_store.sources.readers.pdf.grids import ruled_tables
from rlm_store.sources.readers.pdf.marks import Marks, marks_of, strike
from rlm_store.sources.readers.pdf.pages import Page
from rlm_store.sources.readers.pdf.stitching import stitched
from rlm_store.sources.readers.pdf.words import frame_of, words_of
from rlm_store.sources.readers.writing import document_of

_UNMAPPED = re.compile("[\0-\x1f\ue000-\uf8ff\ufffd]")
_INSTALL_OCR = 'run `pip install "pyrslm[ocr]"` to read scans'
_SLIDE_SHAPES = (4 / 3, 16 / 10, 16 / 9)
_BORDER_STROKES = 6
_INK = bytes(grey < 170 for grey in range(256))

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


def read(data: bytes, name: str) -> Document:
    with _pdfium_lock, closing(pypdfium2.PdfDocument(data)) as pdf:
        budget = Budget(len(data), len(pdf))
        reader = _Reader(pdf, budget)
        pages = [reader.page(index) for index in range(len(pdf))]
        unread = ["its attached files were not read; save them by themselves"] * bool(pdf.count_attachments())
        if pdf.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
            unread.append("it is an XFA form, whose fields were not read; print it to a new PDF")
    remedy = "OCR found none either" if has_ocr() else _INSTALL_OCR
    if not reader.has_text:
        raise Unreadable(f"{name} has no text; {remedy}", "with no text")
    if reader.unread:
        unread.append(f"no text could be read on {_pages(reader.unread)}; {remedy}")
    if reader.doubtful:
        unread.append(f"OCR could not make out much of {_pages(reader.doubtful)}; get a clearer copy")
    budget.start_stitching()
    return document_of(stitched(pages), name, unread)


class _Reader:
    def __init__(self, pdf: Any, budget: Budget) -> None:
        self.unread: list[int] = []
        self.doubtful: list[int] = []
        self.has_text = False
        self._pdf, self._budget = pdf, budget
        pdf.init_forms()

    def page(self, index: int) -> Page:
        self._budget.start_page()
        with closing(self._pdf[index]) as source, closing(source.get_textpage()) as text:
            self._budget.count_text(text.count_chars())
            frame = frame_of(text.raw)
            marks = marks_of(source.raw, self._pdf.formenv and self._pdf.formenv.raw, frame)
            words = words_of(text.raw, frame)
            page = Page(index + 1, frame.box(*source.get_bbox()), [], marks.comments, len(marks.pictures))
            is_garbled = _is_garbled(words)
            if is_garbled or _is_scan(source, page, words, marks):
                words = self._scanned(source, page, [] if is_garbled else words)
                marks.rules.clear()
            else:
                page.sizes.update([round(word.size) for word in words])
        self.has_text |= bool(words or marks.entries)
        strike(words, marks.rules)
        grids, words = ruled_tables(words + marks.entries, marks.rules)
        if turned := [word.text for word in words if word.is_turned]:
            page.asides.insert(0, " ".join(turned))
        for part in in_reading_order([word for word in words if not word.is_turned], grids):
            page.parts += [part] if isinstance(part, Grid) else parts_of(part)
        return page

    def _scanned(self, source: Any, page: Page, words: list[Word]) -> list[Word]:
        """The words that OCR finds or else, with a note, the few that the page has."""
        if has_ocr():
            self._budget.start_ocr()
            if (scan := ocr.recognised(source)).words:
                doubt = "" if scan.is_sure else ", which was unsure of much of it"
                page.asides.insert(0, f"[Page {page.number} was read by OCR{doubt}]")
                page.box = scan.box
                self.doubtful += [page.number] * (not scan.is_sure)
                return scan.words
        self.unread.append(page.number)
        middle = (page.box.top + page.box.bottom) / 2
        note = f"[Page {page.number} is a scan or a picture, with no text that could be read]"
        page.parts.append(Passage([note], middle, middle, 0))
        return words


def _is_garbled(words: list[Word]) -> bool:
    """A font may not say which letters its shapes are."""
    text = "".join([word.text for word in words])
    return len(_UNMAPPED.findall(text)) > 0.3 * len(text)


def _is_scan(source: Any, page: Page, words: list[Word], marks: Marks) -> bool:
    """A page that shows something but has no text, or only a stamp or a signature. A blank page is none."""
    if not (words or marks.entries):
        return bool(marks.pictures) or marks.curves > 10
    left, top, right, bottom = page.box
    area = (right - left) * (bottom - top)
    covered = sum((box.right - box.left) * (box.bottom - box.top) for box in marks.pictures)
    if len(words) >= 40 or covered <= 0.5 * area:
        return False
    is_in_margin = all(word.is_turned or not 0.13 < page.depth(word.middle) < 0.87 for word in words)
    return is_in_margin or (covered > 0.75 * area and _shows_more_print(source, words))


def _shows_more_print(source: Any, words: list[Word]) -> bool:
    """Whether a page looks like paper, with far more strokes on it than its own words have."""
    width, height = source.get_size()
    if any(abs(width - shape * height) < 0.01 * width for shape in _SLIDE_SHAPES):
        return False
    scale = 1000 / max(width, height, 1)
    picture = source.render(scale=scale, grayscale=True, may_draw_forms=False)
    ink, step = bytes(picture.buffer).translate(_INK), picture.stride
    strokes = [ink.count(b"\0\1", start, start + step) for start in range(0, len(ink), step)]
    spare_letters = 200 if width > height else 10  # a wide page may be a printed slide, with a logo
    # Rows of pixels enter a letter's strokes about as many times as the letter is high.
    letters = sum(len(word.text) * word.size for word in words) + spare_letters * 11
    in_print = sum(count for count in strokes if count > _BORDER_STROKES)
    return ink.count(1) < 0.15 * len(ink) and in_print > 2 * scale * letters


def _pages(numbers: list[int]) -> str:
    """Such as "pages 2-4, 9"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"page{'s' * (len(numbers) > 1)} {listed}"
