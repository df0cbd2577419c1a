"""One line of a picture, read into letters."""

from __future__ import annotations

from bisect import bisect_left
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from structgen.documents.formats.layout.page import Stroke
from structgen.documents.formats.scans.ink import Ink, ink_of
from structgen.documents.formats.scans.models import STRIP_HEIGHT, Letter, Pixels, read_strips
from structgen.documents.formats.scans.regions import Region
from structgen.documents.formats.scans.words import UNKNOWN, spaces_of, with_unknown
from structgen.documents.printed import UNSPACED

SURE = 0.9
_CLEAR = 0.8


class Line(NamedTuple):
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
        return sum(letter.chance > SURE for letter in self.letters)

    @property
    def unknown(self) -> int:
        return sum(letter.text == UNKNOWN for letter in self.letters)


def read_line(region: Region, pixels: Pixels) -> Line:
    line = _read(region, pixels)
    if line.sure and line.unknown > 2:
        again = _word_by_word(line, pixels)
        line = again if again.sure > line.sure and again.unknown else line
    if region.is_long and line.clarity < _CLEAR:  # it may be stamped on upside down
        other = _read(region.turned(2), pixels)
        return other if other.clarity > (1 + _CLEAR) / 2 else line
    return line


def _read(region: Region, pixels: Pixels) -> Line:
    (letters,) = read_strips([strip := region.strip(pixels)])
    ink = ink_of(strip, is_ideographic=any(UNSPACED.match(letter.text) for letter in letters))
    return Line(region, with_unknown(letters, ink), ink)


def _word_by_word(line: Line, pixels: Pixels) -> Line:
    """Beside words of another script, the model loses letters that it would read alone."""
    strip, letters = line.region.strip(pixels), []
    for left, right in pairwise([0, *spaces_of(line.ink), strip.shape[1]]):
        (word,) = read_strips([strip[:, left:right]])
        letters += [letter._replace(x=letter.x + left) for letter in word]
    return line._replace(letters=with_unknown(letters, line.ink))


def parted(line: Line, strokes: list[Stroke]) -> Line:
    """A word ends at an upright rule that crosses its line."""
    letters, region = list(line.letters), line.region
    for start, end in strokes:
        one, other = region.shares(start)[1], region.shares(end)[1]
        if start[0] == end[0] and min(one, other) < 0.3 and max(one, other) > 0.7:
            along = region.shares((start[0], region.y))[0]
            at = bisect_left(letters, along * region.strip_width, key=lambda letter: letter.x)
            letters[at : at + 1] = [
                each._replace(starts_word=True) for each in letters[at : at + 1]
            ]
    return line._replace(letters=letters)
