"""One page of a PDF: the words of its text layer, and those that only its picture shows."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import closing
from typing import Any

from structgen.documents.formats.layout.page import Annotations, Fault, Page, lay_out
from structgen.documents.formats.pdf.annotations import annotations_of
from structgen.documents.formats.pdf.drawings import Drawings, drawings_of
from structgen.documents.formats.pdf.words import placed_words
from structgen.documents.formats.scans.recognition import Recognition
from structgen.documents.printed import Placed, Point, View

_LONGEST_STAMP = 60  # characters, on a page that is otherwise a picture
_MARGIN = 0.08  # of the page. Fax machines, courts and signing services write longer stamps there.
_CURVES_OF_OUTLINED_TEXT = 300
_NO_LETTER = re.compile("[\ufffd\ue000-\uf8ff]")


def read_page(
    page: Any, form: Any, recognise: Callable[[], Recognition | None], *, trusts_layer: bool
) -> Page:
    drawings, annotations, view = drawings_of(page), annotations_of(page, form), _view(page)
    words: list[Placed] = []
    fault: Fault | None = "scan"
    if trusts_layer:
        with closing(page.get_textpage()) as text_page:
            words = list(placed_words(text_page.raw))
        letters = "".join(word.text for word in words)
        if is_garbled := len(_NO_LETTER.findall(letters)) > len(letters) / 3:
            words = []
        if is_garbled or drawings.has_lost_text:
            fault = "font"
        elif not _is_scan(words, drawings, view, math.prod(page.get_size())):
            fault = None
    strokes = drawings.strokes
    if found := fault and recognise():
        found = found.on_page(view)
        new = [word for word in found.words if not _is_known(_middle(word), words, annotations)]
        words, strokes = words + new, strokes + found.strokes
        if not new and drawings.has_broken_picture():
            fault = "corrupt"
        else:
            fault = "illegible" if fault == "font" and not found.words else found.fault
    laid = lay_out(words, strokes, annotations, view, page.get_rotation())
    return laid._replace(fault=fault, is_recognised=bool(found))


def _is_scan(words: list[Placed], drawings: Drawings, view: View, area: float) -> bool:
    is_outlined = drawings.curves > _CURVES_OF_OUTLINED_TEXT
    if not words or not (drawings.picture_area > area / 10 or is_outlined):
        return not words and (drawings.picture_area > 0 or is_outlined)
    body = sum(
        len(word.text)
        for word in words
        if all(_MARGIN < share < 1 - _MARGIN for share in view.point(*_middle(word)))
    )
    return not body or (body < _LONGEST_STAMP and drawings.picture_area > area / 2)


def _middle(word: Placed) -> Point:
    cos, sin, right, up = math.cos(word.angle), math.sin(word.angle), word.width / 2, word.size / 3
    return word.x + right * cos - up * sin, word.y + right * sin + up * cos


def _is_known(point: Point, words: list[Placed], annotations: Annotations) -> bool:
    """Whether the PDF itself says what stands there, which beats recognising it."""
    x, y = point
    for word in words:
        cos, sin = math.cos(word.angle), math.sin(word.angle)
        right, up = (x - word.x) * cos + (y - word.y) * sin, (y - word.y) * cos - (x - word.x) * sin
        if -word.size / 2 < right < word.width + word.size / 2 and 0 < up < word.size * 0.8:
            return True
    boxes = (box for _, box in annotations.entries)
    return any(left <= x <= right and bottom <= y <= top for left, top, right, bottom in boxes)


def _view(page: Any) -> View:
    left, bottom, right, top = page.get_bbox()
    width, height = (right - left) or 1, (top - bottom) or 1
    view = View(1 / width, 0, 0, -1 / height, -left / width, top / height)
    for _ in range(page.get_rotation() // 90):
        view = View(-view.b, view.a, -view.d, view.c, 1 - view.f, view.e)
    return view
