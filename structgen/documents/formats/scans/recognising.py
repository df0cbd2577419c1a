"""A picture becomes words with their places, as a PDF's text layer has them."""

from __future__ import annotations

import math
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from structgen.documents.formats.layout.geometry import UNORDERED
from structgen.documents.formats.layout.page import Fault, Stroke
from structgen.documents.formats.scans.ink import Ink, ink_of
from structgen.documents.formats.scans.leaders import erase_leaders
from structgen.documents.formats.scans.legibility import Legible, judge
from structgen.documents.formats.scans.marks import dark_marks, is_blank
from structgen.documents.formats.scans.missed import missed_regions
from structgen.documents.formats.scans.models import STRIP_HEIGHT, Letter, Pixels, read_strips
from structgen.documents.formats.scans.recognition import Recognition
from structgen.documents.formats.scans.regions import Region, find_regions
from structgen.documents.formats.scans.rules import lift_rules
from structgen.documents.formats.scans.ticks import TickBox, tick_boxes
from structgen.documents.formats.scans.upright import (
    SAME_DIRECTION,
    axis_distance,
    is_upside_down,
    upright,
)
from structgen.documents.formats.scans.words import UNKNOWN, spaces_of, with_unknown, words_of
from structgen.documents.printed import UNSPACED, Placed

_SAME_SIZE = 1.35  # the ink tells a line's size no better than by this factor
_CLEAR, _SURE = 0.8, 0.9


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

    @property
    def sure(self) -> int:
        return sum(letter.chance > _SURE for letter in self.letters)

    @property
    def unknown(self) -> int:
        return sum(letter.text == UNKNOWN for letter in self.letters)

    def is_in(self, box: TickBox, x: float) -> bool:
        """Whether that place of its strip is."""
        (left, top, width, height, _), region = box.patch, self.region
        x, y = region.point(x / region.strip_width, 0.5)
        return left <= x <= left + width and top <= y <= top + height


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
    size = median(_Line(each, [], ink_of(each.strip(pixels))).size for each in regions)
    if erase_leaders(pixels, marks, size):
        regions = list(_directed(find_regions(pixels), pixels))
    boxes = list(tick_boxes(marks, size))
    strokes = lift_rules(pixels, marks, regions, size)
    lines = [_line(region, pixels) for region in regions]
    again = (_read(region, pixels) for region in missed_regions(pixels, regions, size))
    lines += [line for line in again if line.clarity > _SURE]
    boxes = [box for box in boxes if not any(_shows_a_letter(box, line) for line in lines)]
    lines = [_parted(_without(boxes, line), strokes) for line in lines]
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


def _line(region: Region, pixels: Pixels) -> _Line:
    line = _read(region, pixels)
    if line.sure and line.unknown > 2:
        again = _word_by_word(line, pixels)
        line = again if again.sure > line.sure and again.unknown else line
    if region.is_long and line.clarity < _CLEAR:  # it may be stamped on upside down
        other = _read(region.turned(2), pixels)
        return other if other.clarity > (1 + _CLEAR) / 2 else line
    return line


def _read(region: Region, pixels: Pixels) -> _Line:
    (letters,) = read_strips([strip := region.strip(pixels)])
    ink = ink_of(strip, is_ideographic=any(UNSPACED.match(letter.text) for letter in letters))
    return _Line(region, with_unknown(letters, ink), ink)


def _word_by_word(line: _Line, pixels: Pixels) -> _Line:
    """Beside words of another script, the model loses letters that it would read alone."""
    strip, letters = line.region.strip(pixels), []
    for left, right in pairwise([0, *spaces_of(line.ink), strip.shape[1]]):
        (word,) = read_strips([strip[:, left:right]])
        letters += [letter._replace(x=letter.x + left) for letter in word]
    return line._replace(letters=with_unknown(letters, line.ink))


def _shows_a_letter(box: TickBox, line: _Line) -> bool:
    if not line.region.holds(box.patch.middle):
        return False
    text = "".join(letter.text for letter in line.letters)
    return any(line.is_in(box, each.x) and box.is_letter(each, text) for each in line.letters)


def _without(boxes: list[TickBox], line: _Line) -> _Line:
    near = [box for box in boxes if abs(line.region.shares(box.patch.middle)[1] - 0.5) < 1]

    def is_free(x: float) -> bool:
        return not any(line.is_in(box, x) for box in near)

    ink = line.ink._replace(blots=[blot for blot in line.ink.blots if is_free(blot.middle)])
    return _Line(line.region, [letter for letter in line.letters if is_free(letter.x)], ink)


def _parted(line: _Line, strokes: list[Stroke]) -> _Line:
    """A word ends at a rule that crosses its line."""
    letters, region = list(line.letters), line.region
    for start, end in strokes:
        (along, one), (_, other) = region.shares(start), region.shares(end)
        if min(one, other) < 0.3 and max(one, other) > 0.7:
            at = bisect_left(letters, along * region.strip_width, key=lambda letter: letter.x)
            letters[at : at + 1] = [
                each._replace(starts_word=True) for each in letters[at : at + 1]
            ]
    return line._replace(letters=letters)


def _placed_box(box: TickBox, size: float) -> Placed:
    base = box.patch.middle[1] + size / 3
    return Placed(box.text, box.patch.left, base, box.patch.width, size, 0, UNORDERED)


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
