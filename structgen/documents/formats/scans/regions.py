"""The rectangle around one line, in pixels. Angles run clockwise, as `y` grows downwards."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from structgen.documents.formats.scans.marks import dark_marks, opened, paper_of
from structgen.documents.formats.scans.models import STRIP_HEIGHT, Pixels, find_lines
from structgen.documents.printed import Point

_TALLEST_LINE = 5 * STRIP_HEIGHT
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

    def shares(self, point: Point) -> Point:
        """The inverse of `point`."""
        x, y, cos, sin = (
            point[0] - self.x,
            point[1] - self.y,
            math.cos(self.angle),
            math.sin(self.angle),
        )
        return (x * cos + y * sin) / self.length + 0.5, (y * cos - x * sin) / self.height + 0.5

    def holds(self, point: Point) -> bool:
        along, down = self.shares(point)
        return 0 <= along <= 1 and 0 <= down <= 1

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
    for corners in _lines(pixels):
        along = (corners[1] - corners[0] + corners[2] - corners[3]) / 2
        down = (corners[3] - corners[0] + corners[2] - corners[1]) / 2
        x, y = map(float, corners.mean(axis=0))
        sides = math.hypot(*along), math.hypot(*down)
        region = Region(x, y, *sides, math.atan2(along[1], along[0]))
        if min(sides) >= 1:
            found.append(region if region.length >= region.height else region.turned(1))
    return found


def area_of(regions: list[Region], pixels: Pixels) -> Pixels:
    """1 where the picture has one of them."""
    area = np.zeros(pixels.shape[:2], np.uint8)
    for each in regions:
        corners = [each.point(*corner) for corner in ((0, 0), (1, 0), (1, 1), (0, 1))]
        cv2.fillConvexPoly(area, np.array(corners, np.int32), 1)
    return area


def _lines(pixels: Pixels) -> Pixels:
    if not len(lines := find_lines(pixels)):
        return _lines_of_the_ink(pixels)
    height = np.median(np.linalg.norm(lines[:, 1:3] - lines[:, :2], axis=2).min(axis=1))
    if height < _TALLEST_LINE:
        return lines
    # The model takes the letters of a close-up for lines of their own.
    scale = float(STRIP_HEIGHT / height)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return find_lines(small) / scale


def _lines_of_the_ink(pixels: Pixels) -> Pixels:
    """The model sees nothing on a page that is nearly blank, or in a crop that has no margin."""
    left, top, width, height = cv2.boundingRect(opened(dark_marks(pixels), 1, 3))
    if not width:
        return np.zeros((0, 4, 2))
    part, margin = pixels[top : top + height, left : left + width], STRIP_HEIGHT // 2
    paper = paper_of(pixels)
    part = cv2.copyMakeBorder(
        part, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=paper
    )
    return np.add(find_lines(part), (left - margin, top - margin))
