"""One page's text. Each direction of writing is laid out on its own, the commonest first."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from structgen.documents.formats.layout.blocks import Spelt, block_lines
from structgen.documents.formats.layout.columns import reading_order
from structgen.documents.formats.layout.geometry import UNORDERED, Box, Rules, Word
from structgen.documents.formats.lines import joined, link_lines, starts_of
from structgen.documents.printed import Placed, Point, View, Words
from structgen.documents.tables.aligned import Aligned, aligned_tables

# Why a page, or a part of it, is missing from its text.
Fault: TypeAlias = Literal["scan", "font", "corrupt", "illegible"]
Stroke: TypeAlias = tuple[Point, Point]

_DIRECTIONS = 24
_FIELD_SIZE = 10.0
_THICKEST_RULE = 3


@dataclass
class Annotations:
    """What lies on top of a page: filled form fields, typed-in text, comments and links."""

    entries: list[tuple[str, tuple[float, float, float, float]]] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    links: list[tuple[str, str]] = field(default_factory=list)


class Page(NamedTuple):
    text: str
    fault: Fault | None = None
    tables: Sequence[Aligned] = ()
    words: Words = Words.pack(())
    view: View = View()
    angle: float = 0.0  # of most of its text
    is_recognised: bool = False


def lay_out(
    placed: Iterable[Placed],
    strokes: Sequence[Stroke],
    annotations: Annotations,
    view: View,
    rotation: int = 0,
) -> Page:
    groups = _by_direction(placed)
    frames = [_Frame.of(group, math.radians(rotation)) for group in groups]
    blocks = []
    for frame, group in zip(frames, groups, strict=True):
        words = [frame.word(word) for word in group]
        if frame is frames[0]:
            words += [frame.entry(text, *corners) for text, corners in annotations.entries]
        rules = frame.rules(strokes)
        blocks += [[*block_lines(block, rules), Spelt("")] for block in reading_order(words, rules)]
    lines = [line.text for block in blocks for line in block]
    text = joined([*lines, *annotations.comments, *link_lines(annotations.links, "\n".join(lines))])
    tables = list(_tables(text, blocks, starts_of(lines, text)))
    return Page(text, None, tables, Words.pack(_found(text, blocks)), view, frames[0].angle)


def _by_direction(placed: Iterable[Placed]) -> list[list[Placed]]:
    groups: dict[int, list[Placed]] = defaultdict(list)
    for word in placed:
        groups[round(word.angle / math.tau * _DIRECTIONS) % _DIRECTIONS].append(word)
    return sorted(groups.values(), key=len, reverse=True) or [[]]


def _tables(text: str, blocks: list[list[Spelt]], starts: Iterator[int]) -> Iterator[Aligned]:
    for block in blocks:
        placed = zip((line.strip for line in block), starts, strict=False)
        strips = [strip.shifted(at) for strip, at in placed if strip and strip.pieces]
        yield from aligned_tables(text, strips)


def _found(text: str, blocks: list[list[Spelt]]) -> Iterator[tuple[int, Placed]]:
    at = 0
    for word in (word for block in blocks for line in block for word in line.words):
        if (start := text.find(word.placed.text, at)) >= 0:
            at = start + len(word.placed.text)
            yield start, word.placed


class _Frame:
    """Turns the page so that text at `angle` runs to the right."""

    def __init__(self, angle: float) -> None:
        self.angle = angle
        self._cos, self._sin = math.cos(angle), math.sin(angle)

    @classmethod
    def of(cls, words: list[Placed], default: float) -> _Frame:
        """At the median angle, not the rounded one, as a scan is a little askew."""
        angles = sorted(word.angle for word in words) or [default]
        return cls(angles[len(angles) // 2])

    def point(self, x: float, y: float) -> Point:
        """It is its own inverse."""
        return x * self._cos + y * self._sin, x * self._sin - y * self._cos

    def box(self, corner: Point, opposite: Point) -> Box:
        xs, ys = zip(self.point(*corner), self.point(*opposite), strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))

    def rules(self, strokes: Iterable[Stroke]) -> Rules:
        boxes = (self.box(*stroke) for stroke in strokes)
        return Rules(box for box in boxes if _is_rule(box.right - box.left, box.bottom - box.top))

    def word(self, word: Placed) -> Word:
        left, base = self.point(word.x, word.y)
        return Word(word.text, left, left + word.width, base, word.size, word.order, word)

    def entry(self, text: str, left: float, top: float, right: float, bottom: float) -> Word:
        """A field's value, on the line where its label would be."""
        box = self.box((left, top), (right, bottom))
        base = box.top + min((box.bottom - box.top) / 2, 1.2 * _FIELD_SIZE) + _FIELD_SIZE / 3
        width = min(box.right - box.left, len(text) * _FIELD_SIZE / 2)
        origin = self.point(box.left, base)
        return self.word(Placed(text, *origin, width, _FIELD_SIZE, self.angle, UNORDERED))


def _is_rule(width: float, height: float) -> bool:
    return min(width, height) <= _THICKEST_RULE < max(width, height)
