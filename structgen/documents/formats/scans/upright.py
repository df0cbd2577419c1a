"""Which way a picture's text runs, and the picture turned so that it runs to the right."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from structgen.documents.formats.scans.marks import dark_marks, paper_of
from structgen.documents.formats.scans.models import STRIP_HEIGHT, Pixels, read_strips
from structgen.documents.formats.scans.regions import Region, area_of, find_regions
from structgen.documents.io import limits
from structgen.documents.printed import View

SAME_DIRECTION = math.radians(12)

_LINES_TRIED = 4
_LENGTH_TRIED = 10 * STRIP_HEIGHT
_SKEWS_TRIED = np.radians(np.linspace(-1.5, 1.5, 61))
_INK_SAMPLED = 30_000
_FOUND_AGAIN_FROM = math.radians(3)  # lines are found best where they are level


class Upright(NamedTuple):
    pixels: Pixels
    regions: list[Region]
    back: View  # from `pixels` to the picture as it was given


def upright(pixels: Pixels) -> Upright:
    regions = find_regions(pixels)
    long = [region for region in regions if region.is_long]
    if not long:
        return Upright(pixels, regions, View())
    angle = _commonest_axis(long)
    along = [
        each.facing(angle) for each in long if axis_distance(each.angle, angle) < SAME_DIRECTION
    ]
    angle += _skew(pixels, regions, angle) + math.pi * is_upside_down(along, pixels)
    angle = math.remainder(angle, math.tau)
    is_level = abs(angle) < _SKEWS_TRIED[1] - _SKEWS_TRIED[0]
    if is_level or math.prod(_size_turned(pixels, angle)) > limits.MAX_PICTURE_PIXELS:
        return Upright(pixels, regions, View())
    turned, forth = _turned(pixels, angle)
    if abs(angle) > _FOUND_AGAIN_FROM:
        return Upright(turned, find_regions(turned), forth.inverse())
    moved = [
        Region(*forth.point(each.x, each.y), each.length, each.height, each.angle - angle)
        for each in regions
    ]
    return Upright(turned, moved, forth.inverse())


def axis_distance(angle: float, other: float) -> float:
    return abs(math.remainder(angle - other, math.pi))


def is_upside_down(regions: Sequence[Region], pixels: Pixels) -> bool:
    """Whether the longest of them read better the other way round."""
    tried = sorted(regions, key=lambda each: each.height / each.length)[:_LINES_TRIED]
    strips = [region.strip(pixels)[:, :_LENGTH_TRIED] for region in tried]

    def clarity(strips: list[Pixels]) -> float:
        return sum(letter.chance**4 for line in read_strips(strips) for letter in line)

    return clarity([cv2.rotate(strip, cv2.ROTATE_180) for strip in strips]) > 1.1 * clarity(strips)


def _commonest_axis(regions: list[Region]) -> float:
    angles = np.array([region.angle for region in regions])
    lengths = np.array([region.length for region in regions])
    offsets = (angles[None] - angles[:, None] + math.pi / 2) % math.pi - math.pi / 2
    weights = (np.abs(offsets) < SAME_DIRECTION / 2) * lengths
    best = int(weights.sum(axis=1).argmax())
    # The longer a line, the more exact is its angle.
    mean = angles[best] + np.average(offsets[best], weights=weights[best] ** 2)
    return math.remainder(mean, math.pi)


def _skew(pixels: Pixels, regions: list[Region], angle: float) -> float:
    """The small turn that packs the text's ink into the fewest rows, so that far cells line up."""
    ink = np.argwhere(dark_marks(pixels) & area_of(regions, pixels))
    if not len(ink):
        return 0.0
    chance = np.random.default_rng(0)
    # Jittered, or the grid of pixels itself would favour no turn at all.
    ys, xs = (chance.choice(ink, _INK_SAMPLED) + chance.random((_INK_SAMPLED, 2))).T
    row_height = float(np.median([each.height for each in regions])) / 12

    def packing(skew: float) -> float:
        rows = (ys * math.cos(angle + skew) - xs * math.sin(angle + skew)) / row_height
        return float(np.square(np.bincount((rows - rows.min()).astype(int))).sum())

    return float(max(_SKEWS_TRIED, key=packing))


def _size_turned(pixels: Pixels, angle: float) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    return round(width * cos + height * sin), round(width * sin + height * cos)


def _turned(pixels: Pixels, angle: float) -> tuple[Pixels, View]:
    (height, width), size = pixels.shape[:2], _size_turned(pixels, angle)
    forth = cv2.getRotationMatrix2D((width / 2, height / 2), math.degrees(angle), 1)
    forth[:, 2] += (size[0] - width) / 2, (size[1] - height) / 2
    turned = cv2.warpAffine(
        pixels, forth, size, flags=cv2.INTER_CUBIC, borderValue=paper_of(pixels)
    )
    return turned, View(*forth.T.ravel().tolist())
