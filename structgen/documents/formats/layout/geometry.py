"""Words and ruled lines in a frame where the text runs to the right and `y` grows downwards."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from structgen.documents.printed import Placed

UNORDERED = -2  # the `order` of words that the page does not draw: typed in, or recognised
RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
LIST_MARKER = re.compile(r"[^\w\s$€£¥]|o|\(?(\d{1,2}(\.\d{1,2})*|[A-Za-z]|[ivx]{2,4})[.)]")

_STRAY = 0.1  # ems, by which the edge of a recognised word may be off


class Word(NamedTuple):
    text: str
    left: float
    right: float
    base: float
    size: float
    order: int  # when the page draws it, which is often, but not always, the reading order
    placed: Placed
    parts: tuple[Placed, ...] = ()  # if it stands for all the words of a turned heading


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Line:
    """Words that share a baseline, from left to right."""

    __slots__ = ("base", "gaps", "left", "right", "size", "walls", "words")

    def __init__(self, words: list[Word], base: float, size: float) -> None:
        words.sort(key=attrgetter("left"))
        self.words, self.base, self.size = words, base, size
        self.left, self.right = words[0].left, max([word.right for word in words])
        self.gaps = [after.left - before.right for before, after in pairwise(words)]
        self.walls: list[float] = []  # set when it is cut into cells

    @property
    def text(self) -> str:
        return text_of(self.words)


class Rules:
    """The straight lines drawn on a page, such as the borders of a table."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        level = (box for box in boxes if box.right - box.left > box.bottom - box.top)
        self._level = sorted(level, key=attrgetter("top"))
        self._heights = [box.top for box in self._level]
        self._upright = sorted(box for box in boxes if box.right - box.left < box.bottom - box.top)

    def heights(self, x: float, top: float, bottom: float) -> list[float]:
        """The heights of the horizontal rules that cross `x` between `top` and `bottom`."""
        near = self._level[bisect_right(self._heights, top) : bisect_left(self._heights, bottom)]
        return [y for left, y, right, _ in near if left <= x <= right]

    def walls(self, line: Line) -> list[float]:
        """The `x` of each vertical rule that crosses `line`, from left to right."""
        middle = line.base - line.size / 3
        return [x for x, top, _, bottom in self._upright if top < middle < bottom]


def lines_of(words: Iterable[Word]) -> list[Line]:
    lines: list[Line] = []
    line: list[Word] = []
    base = size = 0.0
    for word in sorted(words, key=attrgetter("base")):
        least = word.size if word.size < size else size
        if line and word.base - base < 0.55 * least and word.base - line[0].base < 0.9 * size:
            line.append(word)
            if word.size > 1.1 * size:  # the line began with a superscript
                base, size = word.base, word.size
        else:
            if line:
                lines.append(Line(line, base, size))
            line, base, size = [word], word.base, word.size
    return [*lines, Line(line, base, size)] if line else []


def spans_of(words: list[Word], gap: float) -> list[list[float]]:
    """What the words cover from left to right, with narrower gaps closed."""
    spans: list[list[float]] = []
    end = -math.inf
    for word in sorted(words, key=attrgetter("left")):
        if word.left - end >= gap:
            spans.append([word.left, end := word.right])
        elif word.right > end:
            spans[-1][1] = end = word.right
    return spans


def slack(word: Word, points: float) -> float:
    """A tolerance for the place of `word`, which is wider if that was measured in a picture."""
    return points + _STRAY * word.size if word.order == UNORDERED else points


def median(values: Iterable[float]) -> float:
    """`statistics` takes longer to import than a page to read."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def runs_leftwards(words: Sequence[Word]) -> bool:
    text = "".join([word.text for word in words])
    return not text.isascii() and is_mostly_leftward(text)


def is_mostly_leftward(text: str) -> bool:
    counts = Counter(text).items()
    found = sum(count for letter, count in counts if RIGHT_TO_LEFT.match(letter))
    return found > 0 and 2 * found > sum(count for letter, count in counts if letter.isalpha())


def text_of(words: Sequence[Word]) -> str:
    return " ".join([word.text for word in as_read(words)])


def as_read(words: Sequence[Word]) -> Sequence[Word]:
    """Words that are sorted from left to right, with right-to-left phrases reversed."""
    if len(words) == 1:
        return words
    text = "".join([word.text for word in words])
    if text.isascii() or not RIGHT_TO_LEFT.search(text):
        return words
    kinds = "".join([_kind(word.text) for word in words])
    leftwards = any(word.placed.is_in_leftward_line for word in words) or runs_leftwards(words)
    ordered = list(words)
    # A number goes with the Latin word before it, and with the Arabic ones around it.
    for phrase in re.finditer("L(?:[^R]*[LN])?" if leftwards else "R(?:[^L]*R)?", kinds):
        ordered[slice(*phrase.span())] = ordered[slice(*phrase.span())][::-1]
    return ordered[::-1] if leftwards else ordered


@lru_cache(maxsize=4096)
def _kind(word: str) -> str:
    """R or L for the direction of its letters, N for a European number, and O for others."""
    if any(map(str.isalpha, word)):
        return "R" if RIGHT_TO_LEFT.search(word) else "L"
    return "N" if re.search("[0-9]", word) else "O"
