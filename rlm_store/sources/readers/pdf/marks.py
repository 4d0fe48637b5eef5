"""What a page holds besides its text: ruled lines, pictures, form fields and comments."""

import ctypes
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from rlm_store.sources.readers.inline import checkbox
from rlm_store.sources.readers.pdf.geometry import Box, Frame, Word

THICKEST_RULE = 3.0
_MAX_SEGMENTS = 5000
_MAX_FORM_DEPTH = 15
_BOXES = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_LISTS = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_NOT_COMMENTS = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)


@dataclass
class Marks:
    rules: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    curves: int = 0
    """How many shapes are intricate enough to be letters."""
    entries: list[Word] = field(default_factory=list)
    """What the form's fields hold."""
    comments: list[str] = field(default_factory=list)


def marks_of(page: Any, form: Any, frame: Frame) -> Marks:
    marks = Marks()
    shapes = (pdfium.FPDFPage_GetObject(page, at) for at in range(pdfium.FPDFPage_CountObjects(page)))
    _add_shapes(marks, shapes, PdfMatrix(), frame, 0)
    for at in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, at)
        if not pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN:
            _add_annotation(marks, annotation, form, frame)
        pdfium.FPDFPage_CloseAnnot(annotation)
    return marks


def strike(words: list[Word], rules: list[Box]) -> None:
    """Mark the words that a line runs through, unless it goes on far beyond them, as in a chart."""
    ordered = sorted(words, key=lambda word: word.middle)
    middles = [word.middle for word in ordered]
    for left, top, right, bottom in rules:
        if right - left <= bottom - top:
            continue
        y = (top + bottom) / 2
        crossed = [
            word
            for word in ordered[bisect_left(middles, y - 5) : bisect_left(middles, y + 5)]
            if abs(word.middle - y) < 0.17 * word.size
            and min(right, word.right) - max(left, word.left) > 0.55 * (word.right - word.left)
        ]
        if sum(word.right - word.left + 0.3 * word.size for word in crossed) > 0.7 * (right - left):
            for word in crossed:
                word.is_struck = not word.is_turned


def _add_shapes(marks: Marks, shapes: Iterator[Any], outer: PdfMatrix, frame: Frame, depth: int) -> None:
    sides = [ctypes.c_float() for _ in range(4)]
    for shape in shapes:
        kind = pdfium.FPDFPageObj_GetType(shape)
        if kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
            count = pdfium.FPDFFormObj_CountObjects(shape)
            inner = map(pdfium.FPDFFormObj_GetObject, [shape] * count, range(count))
            _add_shapes(marks, inner, _matrix(shape).multiply(outer), frame, depth + 1)
        elif kind in (pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE):
            pdfium.FPDFPageObj_GetBounds(shape, *sides)
            bounds = [side.value for side in sides]
            box = frame.box(*(outer.on_rect(*bounds) if depth else bounds))
            segments = pdfium.FPDFPath_CountSegments(shape)
            if _is_rule(box) and segments <= 5:
                marks.rules.append(box)
            elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                marks.pictures.append(box)
            else:
                marks.curves += segments // 12
                if segments <= _MAX_SEGMENTS:
                    marks.rules += filter(_is_rule, _strokes(shape, segments, outer, frame))


def _is_rule(box: Box) -> bool:
    thickness, length = sorted((box.right - box.left, box.bottom - box.top))
    return thickness <= THICKEST_RULE < length


def _strokes(path: Any, segments: int, outer: PdfMatrix, frame: Frame) -> Iterator[Box]:
    """The box around each straight piece of an outline, or around each part of a filled shape."""
    fill, is_stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    pdfium.FPDFPath_GetDrawMode(path, fill, is_stroked)
    if not is_stroked.value and segments <= 5:
        return
    matrix = _matrix(path).multiply(outer)
    parts: list[list[tuple[float, float]]] = []
    for at in range(segments):
        segment = pdfium.FPDFPath_GetPathSegment(path, at)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        if not parts or pdfium.FPDFPathSegment_GetType(segment) != pdfium.FPDF_SEGMENT_LINETO:
            parts.append([])
        parts[-1].append(matrix.on_point(x.value, y.value))
    for part in parts:
        for points in pairwise(part) if is_stroked.value else [part] * (len(part) > 3):
            xs, ys = zip(*points, strict=True)
            yield frame.box(min(xs), min(ys), max(xs), max(ys))


def _matrix(shape: Any) -> PdfMatrix:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(shape, matrix)
    return PdfMatrix.from_raw(matrix)


def _add_annotation(marks: Marks, annotation: Any, form: Any, frame: Frame) -> None:
    kind, rectangle = pdfium.FPDFAnnot_GetSubtype(annotation), pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, rectangle)
    box = frame.box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
    if kind == pdfium.FPDF_ANNOT_WIDGET:
        if form and (entry := " ".join(_entry(annotation, form).split())):
            middle = min((box.top + box.bottom) / 2, box.top + 12)
            right = min(box.right, box.left + 5 * len(entry))
            marks.entries.append(Word(entry, box.left, right, middle + 3, 10, 1 << 30, follows_space=True))
        return
    if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
        corners = pdfium.FS_QUADPOINTSF()
        for at in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
            pdfium.FPDFAnnot_GetAttachmentPoints(annotation, at, corners)
            xs, ys = (corners.x1, corners.x2, corners.x3), (corners.y1, corners.y2, corners.y3)
            left, top, right, bottom = frame.box(min(xs), min(ys), max(xs), max(ys))
            marks.rules.append(Box(left, (top + bottom) / 2, right, (top + bottom) / 2))
    if kind not in _NOT_COMMENTS and (
        text := _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
    ):
        marks.comments.append(f"[Comment: {' '.join(text.split())}]")


def _entry(annotation: Any, form: Any) -> str:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in _BOXES:
        return checkbox(pdfium.FPDFAnnot_IsChecked(form, annotation))
    # The value of a list is a code for export, which may differ from what it shows.
    labels = [
        _string(pdfium.FPDFAnnot_GetOptionLabel, form, annotation, at)
        for at in range(pdfium.FPDFAnnot_GetOptionCount(form, annotation) if kind in _LISTS else 0)
        if pdfium.FPDFAnnot_IsOptionSelected(form, annotation, at)
    ]
    return ", ".join(labels) or _string(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(get: Callable[..., int], *arguments: Any) -> str:
    buffer = (ctypes.c_ushort * (get(*arguments, None, 0) // 2))()
    get(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
