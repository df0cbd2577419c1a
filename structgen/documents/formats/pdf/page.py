"""One page of a PDF: its words, and whether they are all that it says."""

from __future__ import annotations

import math
import re
from contextlib import closing
from typing import Any

from structgen.documents.formats.layout.page import Page, lay_out
from structgen.documents.formats.pdf.annotations import annotations_of
from structgen.documents.formats.pdf.drawings import drawings_of
from structgen.documents.formats.pdf.words import placed_words
from structgen.documents.printed import View

_LONGEST_STAMP = 60  # characters, on a page that is otherwise a picture
_CURVES_OF_OUTLINED_TEXT = 300
_NO_LETTER = re.compile("[\ufffd\ue000-\uf8ff]")


def read_page(page: Any, form: Any) -> Page:
    with closing(page.get_textpage()) as text_page:
        placed = list(placed_words(text_page.raw))
    drawings, annotations = drawings_of(page), annotations_of(page, form)
    letters = "".join(word.text for word in placed)
    is_garbled = len(_NO_LETTER.findall(letters)) > len(letters) / 3
    words = [] if is_garbled else placed
    laid = lay_out(words, drawings.strokes, annotations, _view(page), page.get_rotation())
    if is_garbled or drawings.has_lost_text:
        return laid._replace(fault="font")
    if letters:
        covered = drawings.picture_area > math.prod(page.get_size()) / 2
        return laid._replace(fault="scan" if covered and len(letters) < _LONGEST_STAMP else None)
    is_drawn = drawings.picture_area > 0 or drawings.curves > _CURVES_OF_OUTLINED_TEXT
    return laid._replace(fault="scan" if is_drawn else None)


def _view(page: Any) -> View:
    left, bottom, right, top = page.get_bbox()
    width, height = (right - left) or 1, (top - bottom) or 1
    view = View(1 / width, 0, 0, -1 / height, -left / width, top / height)
    for _ in range(page.get_rotation() // 90):
        view = View(-view.b, view.a, -view.d, view.c, 1 - view.f, view.e)
    return view
