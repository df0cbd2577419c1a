"""What a page draws besides text: the rules of its tables, and pictures that may be scans."""

from __future__ import annotations

import math
from array import array
from ctypes import c_int, c_void_p, cast
from itertools import pairwise, repeat
from typing import Any, TypeAlias

import pypdfium2.raw as raw

from structgen.documents.formats.pdf.calls import address_of, at_index, quick
from structgen.documents.printed import Point

_Matrix: TypeAlias = tuple[float, ...]

_MOST_PATHS = 5000  # a page with more is a map or a chart, not a table
_MOST_SEGMENTS = 1000


def _getter(function: Any, outputs: int = 0) -> Any:
    return quick(function, c_int, *[c_void_p] * (1 + outputs))


_OF_A_PAGE = _getter(raw.FPDFPage_CountObjects), at_index(raw.FPDFPage_GetObject, c_void_p)
_OF_A_FORM = _getter(raw.FPDFFormObj_CountObjects), at_index(raw.FPDFFormObj_GetObject, c_void_p)
_kind = _getter(raw.FPDFPageObj_GetType)
_bounds = _getter(raw.FPDFPageObj_GetBounds, 4)
_pixel_size = _getter(raw.FPDFImageObj_GetImagePixelSize, 2)
_own_matrix = _getter(raw.FPDFPageObj_GetMatrix, 1)
_draw_mode = _getter(raw.FPDFPath_GetDrawMode, 2)
_segment_count = _getter(raw.FPDFPath_CountSegments)
_segment = at_index(raw.FPDFPath_GetPathSegment, c_void_p)
_segment_point = _getter(raw.FPDFPathSegment_GetPoint, 2)
_segment_kind = _getter(raw.FPDFPathSegment_GetType)


class Drawings:
    def __init__(self) -> None:
        self.strokes: list[tuple[Point, Point]] = []
        self.pictures: list[tuple[int, float]] = []  # the address and the area of each
        self.curves = 0
        self.has_lost_text = False

    @property
    def picture_area(self) -> float:
        return sum(area for _, area in self.pictures)

    @property
    def finest_density(self) -> float:
        """In pixels for each square point."""
        size = array("I", [0, 0])
        at = size.buffer_info()[0]
        known = (area for item, area in self.pictures if area and _pixel_size(item, at, at + 4))
        return max((size[0] * size[1] / area for area in known), default=math.inf)

    def has_broken_picture(self) -> bool:
        """PDFium draws nothing for one, and does not say so."""
        for item, _ in self.pictures:
            if not (bitmap := raw.FPDFImageObj_GetBitmap(cast(item, raw.FPDF_PAGEOBJECT))):
                return True
            raw.FPDFBitmap_Destroy(bitmap)
        return False


def drawings_of(page: Any) -> Drawings:
    found, paths = Drawings(), 0
    box = array("f", [0] * 4)
    left, bottom, right, top = (box.buffer_info()[0] + 4 * at for at in range(4))
    parents: list[tuple[int, Any, _Matrix]] = [(address_of(page.raw), _OF_A_PAGE, ())]
    for parent, (count, get), outer in parents:
        items = list(map(get, repeat(parent), range(count(parent))))
        for item, kind in zip(items, map(_kind, items), strict=True):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                # PDFium passes over text that has no width, as in a vertical font that is missing.
                _bounds(item, left, bottom, right, top)
                if box[0] == box[2] and box[3] - box[1] > 20:
                    found.has_lost_text = True
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                parents.append((item, _OF_A_FORM, _matrix(item, outer)))
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                a, b, c, d, _, _ = _matrix(item, outer)
                found.pictures.append((item, abs(a * d - b * c)))
            elif kind == raw.FPDF_PAGEOBJ_PATH and (paths := paths + 1) <= _MOST_PATHS:
                _add_path(item, _matrix(item, outer), found)
    return found


def _matrix(item: int, outer: _Matrix) -> _Matrix:
    own = array("f", bytes(24))
    _own_matrix(item, own.buffer_info()[0])
    if not outer:
        return tuple(own)
    a, b, c, d, e, f = outer
    rows = (own[0], own[1], 0), (own[2], own[3], 0), (own[4], own[5], 1)
    return tuple(n for x, y, z in rows for n in (a * x + c * y + e * z, b * x + d * y + f * z))


def _add_path(path: int, matrix: _Matrix, found: Drawings) -> None:
    a, b, c, d, e, f = matrix
    point, modes = array("f", bytes(8)), array("i", bytes(8))
    at_point, at_modes = point.buffer_info()[0], modes.buffer_info()[0]
    _draw_mode(path, at_modes, at_modes + 4)
    figures: list[list[Point]] = [[]]
    for index in range(min(_segment_count(path), _MOST_SEGMENTS)):
        _segment_point(segment := _segment(path, index), at_point, at_point + 4)
        if (kind := _segment_kind(segment)) != raw.FPDF_SEGMENT_LINETO:
            found.curves += kind == raw.FPDF_SEGMENT_BEZIERTO
            figures.append([])
        x, y = point
        figures[-1].append((a * x + c * y + e, b * x + d * y + f))
    for points in figures:
        if len(points) > 1 and modes[1]:  # it is stroked
            found.strokes += pairwise(points)
        elif len(points) > 3:  # Word and browsers draw a rule as a thin filled box
            xs, ys = zip(*points, strict=True)
            found.strokes.append(((min(xs), min(ys)), (max(xs), max(ys))))
