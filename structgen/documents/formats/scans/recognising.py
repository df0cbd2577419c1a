"""A picture becomes words with their places, as a PDF's text layer has them."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterator
from statistics import median

import numpy as np
from PIL.Image import Image

from structgen.documents.formats.layout.geometry import UNORDERED
from structgen.documents.formats.layout.page import Fault, Stroke
from structgen.documents.formats.scans.ink import ink_of
from structgen.documents.formats.scans.leaders import erase_leaders
from structgen.documents.formats.scans.legibility import Legible, judge
from structgen.documents.formats.scans.lines import SURE, Line, parted, read_line
from structgen.documents.formats.scans.marks import dark_marks, is_blank
from structgen.documents.formats.scans.missed import missed_regions
from structgen.documents.formats.scans.models import STRIP_HEIGHT, Pixels
from structgen.documents.formats.scans.recognition import Recognition
from structgen.documents.formats.scans.regions import Region, find_regions
from structgen.documents.formats.scans.rules import lift_rules
from structgen.documents.formats.scans.ticks import (
    TickBox,
    shows_a_letter,
    tick_boxes,
    without_boxes,
)
from structgen.documents.formats.scans.upright import (
    SAME_DIRECTION,
    axis_distance,
    is_upside_down,
    upright,
)
from structgen.documents.formats.scans.words import words_of
from structgen.documents.printed import Placed

_SAME_SIZE = 1.35  # the ink tells a line's size no better than by this factor


def recognise(picture: Image) -> Recognition:
    pixels, regions, back = upright(np.asarray(picture)[:, :, ::-1].copy())
    words, strokes, fault = _content(pixels, regions) if regions else ([], [], None)
    if not (words or fault or is_blank(pixels)):
        fault = "wordless"
    return Recognition(*picture.size, words, strokes, fault).through(back)


def _content(
    pixels: Pixels, regions: list[Region]
) -> tuple[list[Placed], list[Stroke], Fault | None]:
    regions, marks = list(_directed(regions, pixels)), dark_marks(pixels)
    size = median(Line(each, [], ink_of(each.strip(pixels))).size for each in regions)
    if erase_leaders(pixels, marks, size):
        regions = list(_directed(find_regions(pixels), pixels))
    boxes = list(tick_boxes(marks, size))
    strokes = lift_rules(pixels, marks, regions, size)
    lines = [read_line(region, pixels) for region in regions]
    for region in missed_regions(pixels, regions, size):
        if not any(region.holds(box.patch.middle) for box in boxes):
            line = read_line(region, pixels)
            lines += [line] if line.clarity > SURE else []
    boxes = [box for box in boxes if not any(shows_a_letter(box, line) for line in lines)]
    lines = [parted(without_boxes(boxes, line), strokes) for line in lines]
    lines = [line for line in lines if line.letters]
    usual = median([line.size for line in lines] or [size])
    kept, fault = judge([list(words_of(line.letters, line.ink)) for line in lines])
    words = [word for pair in zip(lines, kept, strict=True) for word in _placed(*pair, usual)]
    words += [_placed_box(box, usual) for box in boxes if words]
    return words, strokes, fault


def _directed(regions: list[Region], pixels: Pixels) -> Iterator[Region]:
    """Most lines run to the right. Another, such as a turned heading, is tried both ways."""
    usual = median([each.height for each in regions if each.is_long] or [math.inf])
    for region in regions:
        is_turned = axis_distance(region.angle, 0) > SAME_DIRECTION
        # A lone digit is taller than wide too, but no taller than the lines around it.
        if is_turned and region.length > 1.5 * max(region.height, min(usual, 2 * region.height)):
            yield region.turned(2 * is_upside_down([region], pixels))
        else:
            yield region.facing(0)


def _placed_box(box: TickBox, size: float) -> Placed:
    base = box.patch.middle[1] + size / 3
    return Placed(box.text, box.patch.left, base, box.patch.width, size, 0, UNORDERED)


def _placed(line: Line, words: Legible, usual: float) -> Iterator[Placed]:
    region, base = line.region, line.ink.base / STRIP_HEIGHT
    size = usual if 1 / _SAME_SIZE < line.size / usual < _SAME_SIZE else line.size
    width = region.strip_width
    # Lines that are nearly parallel get one angle, so that they are laid out together.
    quarter = round(region.angle / math.tau * 4) * math.tau / 4
    angle = quarter if abs(region.angle - quarter) < SAME_DIRECTION else region.angle
    for text, left, right, legibility in words:
        x, y = region.point(left / width, base)
        length = (right - left) / width * region.length
        spelt = unicodedata.normalize("NFC", text)
        yield Placed(spelt, x, y, length, size, angle, UNORDERED, legibility)
