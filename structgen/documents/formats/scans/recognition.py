"""What was recognised in one picture."""

from __future__ import annotations

import math
from typing import NamedTuple

from structgen.documents.formats.layout.page import Fault, Stroke
from structgen.documents.printed import Placed, View


class Recognition(NamedTuple):
    """In the picture's pixels, where `y` grows downwards and angles run clockwise."""

    width: int
    height: int
    words: list[Placed]
    strokes: list[Stroke]
    fault: Fault | None

    def through(self, matrix: View) -> Recognition:
        """The `matrix` may turn, scale and mirror."""
        linear, scale = matrix._replace(e=0, f=0), math.hypot(matrix.a, matrix.b)
        words = []
        for word in self.words:
            x, y = matrix.point(word.x, word.y)
            right, up = linear.point(math.cos(word.angle), math.sin(word.angle))
            width, size, angle = word.width * scale, word.size * scale, math.atan2(up, right)
            words.append(word._replace(x=x, y=y, width=width, size=size, angle=angle))
        strokes = [(matrix.point(*start), matrix.point(*end)) for start, end in self.strokes]
        return self._replace(words=words, strokes=strokes)

    def on_page(self, view: View) -> Recognition:
        """In the coordinates of the page that the picture shows."""
        a, b, c, d, e, f = view.inverse()
        return self.through(
            View(a / self.width, b / self.width, c / self.height, d / self.height, e, f)
        )
