"""One page's text. Each direction of writing is laid out on its own, the commonest first."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any, TypeAlias

from structgen.documents.formats.lines import joined, link_lines, starts_of
from structgen.documents.formats.pdf.annotations import Annotations, annotations_of
from structgen.documents.formats.pdf.blocks import block_lines
from structgen.documents.formats.pdf.columns import reading_order
from structgen.documents.formats.pdf.drawings import Drawings, Point, drawings_of, is_rule
from structgen.documents.formats.pdf.geometry import ANNOTATION, Box, Rules, Word
from structgen.documents.formats.pdf.process import Page
from structgen.documents.formats.pdf.words import Placed, placed_words
from structgen.documents.tables.aligned import Aligned, Strip, aligned_tables

_Block: TypeAlias = list[tuple[str, Strip | None]]

_DIRECTIONS = 24
_FIELD_SIZE = 10.0
_LONGEST_STAMP = 60  # characters, on a page that is otherwise a picture
_CURVES_OF_OUTLINED_TEXT = 300
_NO_LETTER = re.compile("[\ufffd\ue000-\uf8ff]")


def read_page(page: Any, form: Any) -> Page:
    with closing(page.get_textpage()) as text_page:
        placed = list(placed_words(text_page.raw))
    drawings, annotations = drawings_of(page), annotations_of(page, form)
    letters = "".join(word.text for word in placed)
    is_garbled = len(_NO_LETTER.findall(letters)) > len(letters) / 3
    words = [] if is_garbled else placed
    blocks = list(_blocks(words, drawings, annotations, page.get_rotation()))
    lines = [line for block in blocks for line, _ in block]
    text = joined([*lines, *annotations.comments, *link_lines(annotations.links, "\n".join(lines))])
    tables = list(_tables(text, blocks, starts_of(lines, text)))
    if is_garbled or drawings.has_lost_text:
        return Page(text, "font", tables)
    if letters:
        covered = drawings.picture_area > math.prod(page.get_size()) / 2
        return Page(text, "scan" if covered and len(letters) < _LONGEST_STAMP else None, tables)
    is_drawn = drawings.picture_area > 0 or drawings.curves > _CURVES_OF_OUTLINED_TEXT
    return Page(text, "scan" if is_drawn else None, tables)


def _blocks(
    placed: list[Placed], drawings: Drawings, annotations: Annotations, rotation: int
) -> Iterator[_Block]:
    by_direction: dict[int, list[Placed]] = defaultdict(list)
    for word in placed:
        by_direction[round(word.angle / math.tau * _DIRECTIONS) % _DIRECTIONS].append(word)
    for index, group in enumerate(sorted(by_direction.values(), key=len, reverse=True) or [[]]):
        # The median angle, not the rounded one, as the text layer of a scan is a little askew.
        angles = sorted(word.angle for word in group) or [math.radians(rotation)]
        frame = _Frame(angles[len(angles) // 2])
        words = [frame.word(word) for word in group]
        if index == 0:
            words += [frame.entry(text, *corners) for text, corners in annotations.entries]
        boxes = (frame.box(*stroke) for stroke in drawings.strokes)
        rules = Rules(box for box in boxes if is_rule(box.right - box.left, box.bottom - box.top))
        for block in reading_order(words, rules):
            yield [*block_lines(block, rules), ("", None)]


def _tables(text: str, blocks: list[_Block], starts: Iterator[int]) -> Iterator[Aligned]:
    for block in blocks:
        placed = zip(block, starts, strict=False)
        strips = [strip.shifted(at) for (_, strip), at in placed if strip and strip.pieces]
        yield from aligned_tables(text, strips)


class _Frame:
    """Turns the page so that text at `angle` runs to the right."""

    def __init__(self, angle: float) -> None:
        self._cos, self._sin = math.cos(angle), math.sin(angle)

    def point(self, x: float, y: float) -> Point:
        return x * self._cos + y * self._sin, x * self._sin - y * self._cos

    def box(self, corner: Point, opposite: Point) -> Box:
        xs, ys = zip(self.point(*corner), self.point(*opposite), strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))

    def word(self, word: Placed) -> Word:
        left, base = self.point(word.x, word.y)
        return Word(word.text, left, left + word.width, base, word.size, word.order)

    def entry(self, text: str, left: float, top: float, right: float, bottom: float) -> Word:
        """A field's value, on the line where its label would be."""
        box = self.box((left, top), (right, bottom))
        base = box.top + min((box.bottom - box.top) / 2, 1.2 * _FIELD_SIZE) + _FIELD_SIZE / 3
        right = min(box.right, box.left + len(text) * _FIELD_SIZE / 2)
        return Word(text, box.left, right, base, _FIELD_SIZE, ANNOTATION)
