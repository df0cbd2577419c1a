"""What a page draws besides text: the rules of its tables, and pictures that may be scans."""

from __future__ import annotations

from collections.abc import Iterator
from ctypes import c_float, c_int
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from structgen.documents.printed import Point

_MOST_PATHS = 5000  # a page with more is a map or a chart, not a table
_MOST_SEGMENTS = 1000


@dataclass
class Drawings:
    strokes: list[tuple[Point, Point]] = field(default_factory=list)
    picture_area: float = 0
    curves: int = 0
    has_lost_text: bool = False


def drawings_of(page: Any) -> Drawings:
    found, paths = Drawings(), 0
    left, bottom, right, top = (c_float() for _ in range(4))
    for kind, item, outer in _items(page, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject):
        paths += kind == raw.FPDF_PAGEOBJ_PATH
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            a, b, c, d, _, _ = _matrix(item, outer).get()
            found.picture_area += abs(a * d - b * c)
        elif kind == raw.FPDF_PAGEOBJ_TEXT:
            # PDFium passes over text that has no width, as in a vertical font that is missing.
            raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
            found.has_lost_text |= left.value == right.value and top.value - bottom.value > 20
        elif paths <= _MOST_PATHS:
            _add_path(item, _matrix(item, outer), found)
    return found


def _items(parent: Any, count: Any, get: Any, outer: Any = None) -> Iterator[tuple[int, Any, Any]]:
    """Each path, image and text: its kind, itself, and the matrix of the forms that it lies in."""
    for index in range(count(parent)):
        kind = raw.FPDFPageObj_GetType(item := get(parent, index))
        if kind == raw.FPDF_PAGEOBJ_FORM:
            inner = _matrix(item, outer)
            yield from _items(item, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner)
        elif kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_TEXT):
            yield kind, item, outer


def _matrix(item: Any, outer: Any) -> Any:
    raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX())
    matrix = pdfium.PdfMatrix.from_raw(own)
    return matrix if outer is None else matrix.multiply(outer)


def _add_path(path: Any, matrix: Any, found: Drawings) -> None:
    x, y, stroked = c_float(), c_float(), c_int()
    raw.FPDFPath_GetDrawMode(path, c_int(), stroked)
    figures: list[list[Point]] = [[]]
    for index in range(min(raw.FPDFPath_CountSegments(path), _MOST_SEGMENTS)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if (kind := raw.FPDFPathSegment_GetType(segment)) != raw.FPDF_SEGMENT_LINETO:
            found.curves += kind == raw.FPDF_SEGMENT_BEZIERTO
            figures.append([])
        figures[-1].append(matrix.on_point(x.value, y.value))
    for points in figures:
        if len(points) > 1 and stroked.value:
            found.strokes += pairwise(points)
        elif len(points) > 3:  # Word and browsers draw a rule as a thin filled box
            xs, ys = zip(*points, strict=True)
            found.strokes.append(((min(xs), min(ys)), (max(xs), max(ys))))
