"""Where the words of a document stand on its pages, and how well each could be read."""

from __future__ import annotations

import math
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from structgen.documents.checksums import checksum

Point: TypeAlias = tuple[float, float]

UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u9fff\uff00-\uffef]")  # scripts that have no spaces
_ASCENT, _DESCENT = 0.85, 0.25  # ems


@dataclass(frozen=True)
class Box:
    """A word's place, in shares of the page as a viewer shows it, from its top left corner."""

    page: int
    left: float
    top: float
    right: float
    bottom: float
    attachment: str | None = None  # the name of the attached file that has the page


class Placed(NamedTuple):
    """A word in the page's own coordinates, where `y` grows upwards."""

    text: str
    x: float  # where its baseline starts
    y: float
    width: float
    size: float
    angle: float
    order: int  # when the page draws it
    legibility: float = 1.0  # the chance that it was recognised right
    edges: Sequence[float] = ()  # where each letter starts along the baseline, from any origin
    is_in_leftward_line: bool = False


class View(NamedTuple):
    """The matrix that takes a page's coordinates to those of a `Box`."""

    a: float = 1
    b: float = 0
    c: float = 0
    d: float = 1
    e: float = 0
    f: float = 0

    def point(self, x: float, y: float) -> Point:
        return self.a * x + self.c * y + self.e, self.b * x + self.d * y + self.f

    def inverse(self) -> View:
        area = self.a * self.d - self.b * self.c
        linear = View(self.d / area, -self.b / area, -self.c / area, self.a / area)
        e, f = linear.point(-self.e, -self.f)
        return linear._replace(e=e, f=f)


class Words(NamedTuple):
    """A page's words in the order of its text, packed, as a long file has millions."""

    starts: array[int]
    ends: array[int]
    places: array[float]  # for each word, what `pack` takes from it

    @classmethod
    def pack(cls, words: Iterable[tuple[int, Placed]]) -> Words:
        """Each word comes with its offset in the page's text."""
        packed = cls(array("i"), array("i"), array("f"))
        for start, (text, x, y, width, size, angle, _, legibility, *_) in words:
            packed.starts.append(start)
            packed.ends.append(start + len(text))
            packed.places.extend((x, y, width, size, angle, legibility))
        return packed

    def moved(self, place: Callable[[int], int]) -> Words:
        starts, ends = (array("i", map(place, each)) for each in (self.starts, self.ends))
        return Words(starts, ends, self.places)

    def touching(self, start: int, end: int) -> Iterator[tuple[int, int, array[float]]]:
        for at in range(bisect_right(self.ends, start), bisect_left(self.starts, end)):
            yield self.starts[at], self.ends[at], self.places[6 * at : 6 * at + 6]


@dataclass(frozen=True, kw_only=True)
class PrintedPage:
    number: int
    start: int  # of its text within the document's
    length: int
    checksum: int  # of its text, since `replace(document, text=...)` keeps the pages
    words: Words
    view: View
    is_recognised: bool = False
    turn: int = 0  # how many quarters clockwise would set its text upright
    attachment: str | None = None
    # Draws the page as a JPEG. It holds the whole file, so it is set only if `ReadOptions` asks.
    picture: Callable[[], bytes] | None = field(default=None, compare=False)

    def shifted(self, offset: int, attachment: str | None) -> PrintedPage:
        return replace(self, start=self.start + offset, attachment=self.attachment or attachment)

    def words_in(self, text: str, start: int, end: int) -> Iterator[tuple[Box, float]]:
        """The box and the legibility of each word that `text[start:end]` touches."""
        own = text[self.start : self.start + self.length]
        if checksum(own) != self.checksum:
            return
        start, end = start - self.start, end - self.start
        for first, last, (x, y, width, size, angle, legibility) in self.words.touching(start, end):
            along = [0.0, width]
            if UNSPACED.search(own, first, last):  # a whole line may be one word
                cut = max(first, start), min(last, end)
                along = [width * (at - first) / (last - first) for at in cut]
            cos, sin = math.cos(angle), math.sin(angle)
            corners = (
                self.view.point(x + right * cos - up * sin, y + right * sin + up * cos)
                for right in along
                for up in (_ASCENT * size, -_DESCENT * size)
            )
            xs, ys = zip(*corners, strict=True)
            left, top, right, bottom = map(_share, (min(xs), min(ys), max(xs), max(ys)))
            yield Box(self.number, left, top, right, bottom, self.attachment), legibility


def _share(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 4)
