"""The rectangle around one line, in pixels. Angles run clockwise, as `y` grows downwards."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from structgen.documents.formats.scans.models import STRIP_HEIGHT, Pixels, find_lines
from structgen.documents.printed import Point

_LONGEST_STRIP = 160 * STRIP_HEIGHT


class Region(NamedTuple):
    x: float  # of its middle
    y: float
    length: float
    height: float
    angle: float

    @property
    def is_long(self) -> bool:
        """Whether its shape tells which way its text runs."""
        return self.length > 2 * self.height

    @property
    def strip_width(self) -> int:
        return min(max(round(self.length * STRIP_HEIGHT / self.height), 1), _LONGEST_STRIP)

    def turned(self, quarters: int) -> Region:
        """The same rectangle, read in another direction."""
        sides = (self.height, self.length) if quarters % 2 else (self.length, self.height)
        return Region(self.x, self.y, *sides, self.angle + quarters * math.pi / 2)

    def facing(self, angle: float) -> Region:
        return self.turned(round((angle - self.angle) / math.tau * 4))

    def point(self, along: float, down: float) -> Point:
        """From shares of its length and height."""
        right, below = (along - 0.5) * self.length, (down - 0.5) * self.height
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return self.x + right * cos - below * sin, self.y + right * sin + below * cos

    def strip(self, pixels: Pixels) -> Pixels:
        """Its content, upright and at the size that the model reads."""
        width, height = max(round(self.length), 1), max(round(self.height), 1)
        corners = np.array([self.point(0, 0), self.point(1, 0), self.point(0, 1)], np.float32)
        upright = np.array([(0, 0), (width, 0), (0, height)], np.float32)
        matrix = cv2.getAffineTransform(corners, upright)
        cut = cv2.warpAffine(
            pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        way = cv2.INTER_AREA if height > STRIP_HEIGHT else cv2.INTER_LINEAR
        return cv2.resize(cut, (self.strip_width, STRIP_HEIGHT), interpolation=way)


def find_regions(pixels: Pixels) -> list[Region]:
    """Each runs along its longer side."""
    found = []
    for corners in find_lines(pixels):
        along = (corners[1] - corners[0] + corners[2] - corners[3]) / 2
        down = (corners[3] - corners[0] + corners[2] - corners[1]) / 2
        x, y = map(float, corners.mean(axis=0))
        sides = math.hypot(*along), math.hypot(*down)
        region = Region(x, y, *sides, math.atan2(along[1], along[0]))
        if min(sides) >= 1:
            found.append(region if region.length >= region.height else region.turned(1))
    return found
