"""A page, turned so that the text at one angle runs to the right."""

from __future__ import annotations

import math
from collections.abc import Iterable

from structgen.documents.formats.layout.geometry import UNORDERED, Box, Word
from structgen.documents.printed import Placed, Point

_FIELD_SIZE = 10.0
_THICKEST_RULE = 3


class Frame:
    def __init__(self, angle: float) -> None:
        self.angle = angle
        self._cos, self._sin = math.cos(angle), math.sin(angle)

    @classmethod
    def of(cls, words: list[Placed], default: float) -> Frame:
        """At the median angle, not the rounded one, as a scan is a little askew."""
        angles = sorted([word.angle for word in words]) or [default]
        return cls(angles[len(angles) // 2])

    def sine_to(self, other: Frame) -> float:
        return math.sin(self.angle - other.angle)

    def point(self, x: float, y: float) -> Point:
        """It is its own inverse."""
        return x * self._cos + y * self._sin, x * self._sin - y * self._cos

    def box(self, corner: Point, opposite: Point) -> Box:
        (left, top), (right, bottom) = self.point(*corner), self.point(*opposite)
        if left > right:
            left, right = right, left
        return Box(left, top, right, bottom) if top < bottom else Box(left, bottom, right, top)

    def rules(self, strokes: Iterable[tuple[Point, Point]]) -> list[Box]:
        return [
            box
            for box in {self.box(*stroke) for stroke in strokes}
            if (box.right - box.left > _THICKEST_RULE) != (box.bottom - box.top > _THICKEST_RULE)
        ]

    def words(self, placed: Iterable[Placed]) -> list[Word]:
        cos, sin, words = self._cos, self._sin, []
        for word in placed:
            text, x, y, width, size, _, order = word[:7]
            left = x * cos + y * sin
            words.append(Word(text, left, left + width, x * sin - y * cos, size, order, word))
        return words

    def entry(self, text: str, left: float, top: float, right: float, bottom: float) -> Placed:
        """A field's value, on the line where its label would be."""
        box = self.box((left, top), (right, bottom))
        base = box.top + min((box.bottom - box.top) / 2, 1.2 * _FIELD_SIZE) + _FIELD_SIZE / 3
        width = min(box.right - box.left, len(text) * _FIELD_SIZE / 2)
        return Placed(text, *self.point(box.left, base), width, _FIELD_SIZE, self.angle, UNORDERED)
