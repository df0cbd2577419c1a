"""Words and ruled lines in a frame where the text runs to the right and `y` grows downwards."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from structgen.documents.printed import Placed

UNORDERED = -2  # the `order` of words that the page does not draw: typed in, or recognised
RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
LIST_MARKER = re.compile(r"[^\w\s$€£¥]|o|\(?(\d{1,2}(\.\d{1,2})*|[A-Za-z]|[ivx]{2,4})[.)]")


class Word(NamedTuple):
    text: str
    left: float
    right: float
    base: float
    size: float
    order: int  # when the page draws it, which is often, but not always, the reading order
    placed: Placed


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class Line:
    """Words that share a baseline, from left to right."""

    words: list[Word]
    base: float
    size: float

    @property
    def left(self) -> float:
        return self.words[0].left

    @cached_property
    def right(self) -> float:
        return max(word.right for word in self.words)

    @cached_property
    def gaps(self) -> list[float]:
        return [after.left - before.right for before, after in pairwise(self.words)]

    @cached_property
    def text(self) -> str:
        return text_of(self.words)


class Rules:
    """The straight lines drawn on a page, such as the borders of a table."""

    def __init__(self, strokes: Iterable[Box]) -> None:
        boxes = set(strokes)
        self._level = [box for box in boxes if box.right - box.left > box.bottom - box.top]
        self._upright = [box for box in boxes if box.right - box.left < box.bottom - box.top]

    def heights(self, x: float, top: float, bottom: float) -> list[float]:
        """The heights of the horizontal rules that cross `x` between `top` and `bottom`."""
        return [y for left, y, right, _ in self._level if top < y < bottom and left <= x <= right]

    def walls(self, line: Line) -> list[float]:
        """The `x` of each vertical rule that crosses `line`."""
        middle = line.base - line.size / 3
        return [box.left for box in self._upright if box.top < middle < box.bottom]


def lines_of(words: Iterable[Word]) -> list[Line]:
    lines: list[Line] = []
    for word in sorted(words, key=attrgetter("base")):
        if lines and word.base - lines[-1].base < 0.55 * min(word.size, lines[-1].size):
            lines[-1].words.append(word)
            if word.size > 1.1 * lines[-1].size:  # the line began with a superscript
                lines[-1].base, lines[-1].size = word.base, word.size
        else:
            lines.append(Line([word], word.base, word.size))
    for line in lines:
        line.words.sort(key=attrgetter("left"))
    return lines


def runs_leftwards(words: Sequence[Word]) -> bool:
    text = "".join(word.text for word in words)
    found = len(RIGHT_TO_LEFT.findall(text))
    return found > 0 and 2 * found > sum(map(str.isalpha, text))


def text_of(words: Sequence[Word]) -> str:
    return " ".join([word.text for word in as_read(words)])


def as_read(words: Sequence[Word]) -> Sequence[Word]:
    """Words that are sorted from left to right, with right-to-left phrases reversed."""
    if not RIGHT_TO_LEFT.search("".join([word.text for word in words])):
        return words
    leftwards = runs_leftwards(words)
    ordered: list[Word] = []
    phrase: list[Word] = []  # in the other direction than the line's
    for word in reversed(words) if leftwards else words:
        if any(map(str.isalpha, word.text)) and bool(RIGHT_TO_LEFT.search(word.text)) != leftwards:
            phrase.insert(0, word)
        else:
            ordered += [*phrase, word]
            phrase = []
    return ordered + phrase
