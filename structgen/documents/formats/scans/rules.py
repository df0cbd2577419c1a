"""The straight lines of an upright picture: a table's borders, and strokes through words."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from structgen.documents.formats.layout.page import Stroke
from structgen.documents.formats.scans.models import Pixels
from structgen.documents.formats.scans.upright import dark_marks

# In ems.
_SHORTEST_LEVEL, _SHORTEST_UPRIGHT = 2.0, 1.6
_THICKEST = 0.22
_MOST_RULES = 2000  # more are a drawing or a texture


def rules_of(pixels: Pixels, size: float) -> list[Stroke]:
    marks = dark_marks(pixels)
    level = _level(marks, _SHORTEST_LEVEL * size, size)
    upright = _level(np.ascontiguousarray(marks.T), _SHORTEST_UPRIGHT * size, size)
    found = [*level, *(((y, x), (to_y, to_x)) for (x, y), (to_x, to_y) in upright)]
    return found if len(found) <= _MOST_RULES else []


def _level(marks: Pixels, shortest: float, size: float) -> Iterator[Stroke]:
    long = cv2.morphologyEx(marks, cv2.MORPH_OPEN, np.ones((1, int(shortest) | 1), np.uint8))
    for left, top, width, height, area in cv2.connectedComponentsWithStats(long)[2][1:].tolist():
        if area / width < max(_THICKEST * size, 3):
            yield (left, top + height / 2), (left + width, top + height / 2)
