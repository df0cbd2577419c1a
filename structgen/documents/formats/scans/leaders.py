"""A row of dots that leads to a value. The model reads some of them into it. Sizes are in ems."""

from __future__ import annotations

import cv2
import numpy as np

from structgen.documents.formats.scans.marks import closed, patches_of
from structgen.documents.formats.scans.models import Pixels

_LARGEST_DOT = 0.25
_WIDEST_GAP = 0.58  # less than a digit takes, so that no decimal point is one of them
_SHORTEST = 2.0
_ROOM = 0.35  # above and below, where the letters of a dot-matrix printer have further dots


def erase_leaders(pixels: Pixels, marks: Pixels, size: float) -> bool:
    """Whether there were any."""
    dots, largest = np.zeros_like(marks), max(_LARGEST_DOT * size, 3)
    for patch in patches_of(marks & _cores(pixels, size)):
        if patch.height <= largest and patch.width <= min(2 * patch.height, largest + 1):
            patch.of(dots)[:] = 1
    leaders = [
        row
        for row in patches_of(closed(dots, _WIDEST_GAP * size + 1, 1))
        if row.width > _SHORTEST * size
        and row.height <= 1.5 * largest
        and row.of(marks, 0, _ROOM * size).sum() < 1.5 * row.of(marks).sum()
    ]
    for row in leaders:
        part = row.of(pixels, 1, 2)
        part[:] = np.percentile(part, 75, axis=(0, 1))
        row.of(marks)[:] = 0
    return bool(leaders)


def _cores(pixels: Pixels, size: float) -> Pixels:
    """The darker half of each mark, since a coarse scan runs dots together."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    depth = closed(grey, size / 2, size / 2) - grey
    return depth > cv2.dilate(depth, np.ones((3, 3), np.uint8)) // 2
