"""The straight lines of an upright picture: a table's borders, underlines and strikes."""

from __future__ import annotations

import cv2
import numpy as np

from structgen.documents.formats.layout.page import Stroke
from structgen.documents.formats.scans.marks import CONTRAST, Patch, closed, opened, patches_of
from structgen.documents.formats.scans.models import Pixels
from structgen.documents.formats.scans.regions import Region

# In ems.
_SHORTEST_LEVEL, _SHORTEST_UPRIGHT = 2.0, 1.6
_THICKEST = 0.22
_NARROWEST_BAND = 0.3
_NEAR = 0.5

_MOST_CROSSED = 0.7  # of its length; if letters cover more, they have just run together
_MOST_RULES = 2000  # more are a drawing or a texture


def lift_rules(pixels: Pixels, marks: Pixels, regions: list[Region], size: float) -> list[Stroke]:
    """What the model would take for a letter, such as `|` or `_`, is erased from `pixels`."""
    thick = opened(marks, 1, max(_THICKEST * size, 4) + 2)
    # A dark band is ground too, or the rules that run into it would pass for thick.
    ground = closed(pixels, side := max(_NARROWEST_BAND * size, 5), side)
    marks = marks & (cv2.cvtColor(cv2.subtract(ground, pixels), cv2.COLOR_BGR2GRAY) > CONTRAST)
    level = opened(marks, _SHORTEST_LEVEL * size, 1)
    upright = opened(marks, 1, _SHORTEST_UPRIGHT * size)
    thin = [
        (patch, long)
        for long in (level, upright)
        for patch in patches_of(long)
        if patch.area / max(patch.width, patch.height) < max(_THICKEST * size, 4)
    ]
    strokes = []
    for patch, long in thin if len(thin) <= _MOST_RULES else []:
        ends = _ends(patch, long is level)
        if any(_is_part_of_a_letter(ends, each) for each in regions):
            continue
        own = patch.of(long, 1, 1)
        if long is level and patch.of(thick, 1, 1)[own > 0].mean() > _MOST_CROSSED:
            continue
        strokes.append(ends)
        if long is level:
            if any(_is_a_dash(patch, each) for each in regions):
                continue
            # Erasing it close to letters would damage them.
            around = patch.of(marks, 1, _NEAR * size) > patch.of(level, 1, _NEAR * size)
            is_blank = around.sum(axis=0, keepdims=True) < 3
            own = own & opened(is_blank.astype(np.uint8), size, 1)
        erased = cv2.dilate(own, np.ones((3, 3), np.uint8)) > 0  # with its blurred edges
        patch.of(pixels, 1, 1)[erased] = patch.of(ground, 1, 1)[erased]
    return strokes


def _ends(patch: Patch, is_level: bool) -> Stroke:
    x, y = patch.middle
    if is_level:
        return (patch.left, y), (patch.left + patch.width, y)
    return (x, patch.top), (x, patch.top + patch.height)


def _is_a_dash(patch: Patch, region: Region) -> bool:
    return region.holds(patch.middle) and abs(region.shares(patch.middle)[1] - 0.5) < 0.15


def _is_part_of_a_letter(ends: Stroke, region: Region) -> bool:
    """In a heading, those are as long as rules elsewhere."""
    (left, top), (right, bottom) = ends
    return right - left + bottom - top < region.height and all(map(region.holds, ends))
