"""A picture becomes words with their places, as a PDF's text layer has them."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterator
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from structgen.documents.formats.layout.geometry import UNORDERED
from structgen.documents.formats.scans.ink import Ink, ink_of
from structgen.documents.formats.scans.legibility import Legible, judge
from structgen.documents.formats.scans.models import STRIP_HEIGHT, Letter, Pixels, read_strips
from structgen.documents.formats.scans.recognition import Recognition
from structgen.documents.formats.scans.regions import Region
from structgen.documents.formats.scans.rules import rules_of
from structgen.documents.formats.scans.upright import (
    SAME_DIRECTION,
    axis_distance,
    is_upside_down,
    upright,
)
from structgen.documents.formats.scans.words import with_unknown, words_of
from structgen.documents.printed import UNSPACED, Placed

_SAME_SIZE = 1.35  # the ink tells a line's size no better than by this factor
_CLEAR = 0.8


class _Line(NamedTuple):
    region: Region
    letters: list[Letter]
    ink: Ink

    @property
    def size(self) -> float:
        return self.ink.size * self.region.height / STRIP_HEIGHT

    @property
    def clarity(self) -> float:
        return fmean([letter.chance for letter in self.letters] or [0])


def recognise(picture: Image) -> Recognition:
    pixels, regions, back = upright(np.ascontiguousarray(np.asarray(picture)[:, :, ::-1]))
    lines = [_line(region, pixels) for region in _directed(regions, pixels)]
    lines = [line for line in lines if line.letters]
    if not lines:
        return Recognition(*picture.size, [], [], None)
    usual = median(line.size for line in lines)
    spelt = [list(words_of(line.letters, line.ink)) for line in lines]
    kept, fault = judge(spelt)
    words = [word for pair in zip(lines, kept, strict=True) for word in _placed(*pair, usual)]
    found = Recognition(*picture.size, words, rules_of(pixels, usual), fault)
    return found.through(back)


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


def _line(region: Region, pixels: Pixels) -> _Line:
    line = _read(region, pixels)
    if region.is_long and line.clarity < _CLEAR:  # it may be stamped on upside down
        other = _read(region.turned(2), pixels)
        return other if other.clarity > (1 + _CLEAR) / 2 else line
    return line


def _read(region: Region, pixels: Pixels) -> _Line:
    (letters,) = read_strips([strip := region.strip(pixels)])
    ink = ink_of(strip, is_ideographic=any(UNSPACED.match(letter.text) for letter in letters))
    return _Line(region, with_unknown(letters, ink), ink)


def _placed(line: _Line, words: Legible, usual: float) -> Iterator[Placed]:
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
