"""What is printed in a picture, apart from the light that falls on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from structgen.documents.formats.scans.models import Pixels

CONTRAST = 15  # of 255


class Patch(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    area: int  # of the marks in it

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    def of(self, pixels: Pixels, across: float = 0, down: float = 0) -> Pixels:
        """A view of its part of `pixels`, with these margins."""
        left, top = self.left - round(across), self.top - round(down)
        right, bottom = left + self.width + 2 * round(across), top + self.height + 2 * round(down)
        return pixels[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]


def dark_marks(pixels: Pixels) -> Pixels:
    """1 where the picture is darker than its surroundings."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    way = cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV
    return cv2.adaptiveThreshold(grey, 1, *way, 31, CONTRAST)


def paper_of(pixels: Pixels) -> list[float]:
    """Its colour."""
    step = min(pixels.shape[:2]) // 64 + 1
    return list(map(float, np.median(pixels[::step, ::step], axis=(0, 1))))


def is_blank(pixels: Pixels) -> bool:
    """Apart from specks and its edges, like the back of a sheet."""
    coarse = cv2.resize(pixels, (100, 100), interpolation=cv2.INTER_AREA)[8:-8, 8:-8]
    return bool((np.abs(coarse - np.array(paper_of(coarse))) > CONTRAST).mean() < 0.005)


def patches_of(marks: Pixels) -> Iterator[Patch]:
    """Of the marks that touch each other."""
    return map(Patch._make, cv2.connectedComponentsWithStats(marks)[2][1:].tolist())


def opened(marks: Pixels, width: float, height: float) -> Pixels:
    """Only the bright parts that a rectangle of this size fits into."""
    return cv2.morphologyEx(marks, cv2.MORPH_OPEN, _rectangle(width, height))


def closed(marks: Pixels, width: float, height: float) -> Pixels:
    """Without the dark parts that a rectangle of this size does not fit into."""
    return cv2.morphologyEx(marks, cv2.MORPH_CLOSE, _rectangle(width, height))


def _rectangle(width: float, height: float) -> Pixels:
    return np.ones((int(height) | 1, int(width) | 1), np.uint8)
