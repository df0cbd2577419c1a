"""Where the ink of one line lies. The model tells that only roughly, and only of what it reads."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from structgen.documents.formats.scans.marks import opened, patches_of
from structgen.documents.formats.scans.models import STRIP_HEIGHT, Pixels

_CAPITAL_HEIGHT, _IDEOGRAPH_HEIGHT = 0.72, 0.9  # ems
_SHORTEST_RULE = STRIP_HEIGHT
_USUAL_SIZE = 0.8 * STRIP_HEIGHT


class Blot(NamedTuple):
    """Ink between two blank columns: mostly one letter, but also several that touch."""

    left: int
    right: int
    height: int

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


class Ink(NamedTuple):
    blots: list[Blot]  # from left to right
    base: float
    size: float  # of an em


def ink_of(strip: Pixels, *, is_ideographic: bool = False) -> Ink:
    ink = _letters(strip).astype(bool)
    ink[:, ink.mean(axis=0) > 0.93] = False  # a table's rules
    if ink.shape[1] > 2 * STRIP_HEIGHT:
        ink &= ~opened(ink.astype(np.uint8), _SHORTEST_RULE, 1).astype(bool)
    rows = ink.sum(axis=1)
    # The tallest band is this line's; others belong to its neighbours.
    bands = _runs(rows > 0.06 * rows.max())
    top, bottom = max(bands, key=lambda band: band[1] - band[0], default=(0, 0))
    if bottom - top < STRIP_HEIGHT / 4:  # a dash, or a row of dots
        top, bottom, base, size = 0, STRIP_HEIGHT, 0.75 * STRIP_HEIGHT, _USUAL_SIZE
    else:
        own = rows[top:bottom]
        dense = int(np.flatnonzero(own > 0.5 * np.median(own))[-1]) + 1
        size = dense / (_IDEOGRAPH_HEIGHT if is_ideographic else _CAPITAL_HEIGHT)
        base, size = top + dense, max(size, STRIP_HEIGHT / 2)
    band = ink[top:bottom]
    blots = [
        Blot(left, right, int(band[:, left:right].any(axis=1).sum()))
        for left, right in _runs(band.sum(axis=0) > 1)
    ]
    return Ink(blots, base, size)


def _letters(strip: Pixels) -> Pixels:
    """1 where it has the letters' shade. The ground is the shade with the largest patch."""
    grey = cv2.cvtColor(strip, cv2.COLOR_BGR2GRAY)
    dark = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    light = 1 - dark
    areas = [max((patch.area for patch in patches_of(each)), default=0) for each in (dark, light)]
    if areas[0] < areas[1]:
        return dark
    _, labels, stats, _ = cv2.connectedComponentsWithStats(light)
    is_paper = (stats[:, cv2.CC_STAT_HEIGHT] == STRIP_HEIGHT) | (
        stats[:, cv2.CC_STAT_WIDTH] == strip.shape[1]
    )
    light[is_paper[labels]] = 0  # around a dark band
    return light


def _runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
