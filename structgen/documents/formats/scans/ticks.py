"""Tick boxes, which the model does not read. Sizes are in ems."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from structgen.documents.formats.scans.lines import Line
from structgen.documents.formats.scans.marks import Patch, opened, patches_of
from structgen.documents.formats.scans.models import Letter, Pixels
from structgen.documents.printed import UNSPACED

_SMALLEST, _LARGEST = 0.55, 2.0
_SURE = 0.8
_READ_FOR_A_TICK = "xXvV"
_READ_FOR_A_BOX = "口ロ区凶"


class TickBox(NamedTuple):
    patch: Patch
    is_ticked: bool
    is_in_a_word: bool

    @property
    def text(self) -> str:
        return "[x]" if self.is_ticked else "[ ]"

    def is_letter(self, letter: Letter, line: str) -> bool:
        """Whether the `letter` that was read there is right: a square one, or one in a frame."""
        if UNSPACED.match(letter.text):
            return letter.text not in _READ_FOR_A_BOX or len(UNSPACED.findall(line)) > 1
        is_likely = letter.chance > _SURE or self.is_ticked or self.is_in_a_word
        return is_likely and letter.text.isalnum() and letter.text not in _READ_FOR_A_TICK


def tick_boxes(marks: Pixels, size: float) -> Iterator[TickBox]:
    shortest = _SMALLEST * size
    straight = opened(marks, shortest, 1) | opened(marks, 1, shortest)
    for patch in patches_of(straight):
        small, large = sorted((patch.width, patch.height))
        if small < max(shortest, 8) or large > min(_LARGEST * size, 1.15 * small + 1):
            continue
        wall, own = max(small // 6, 2), patch.of(straight)
        sides = own[:wall], own[-wall:], own.T[:wall], own.T[-wall:]
        if all((~side.any(axis=0)).sum() <= wall for side in sides) and _is_a_frame(patch, marks):
            beside = (patch._replace(left=patch.left + way * (patch.width + 1)) for way in (-1, 1))
            is_in_a_word = all(each.of(marks, -small / 4).any() for each in beside)
            yield TickBox(patch, patch.of(marks, -wall - 1, -wall - 1).mean() > 0.06, is_in_a_word)


def _is_a_frame(patch: Patch, marks: Pixels) -> bool:
    """Unlike a solid square, a QR code's corner, or the dark within a white frame."""
    side = patch.width
    inset = max(side // 8, 2) + 1
    inside, own = patch.of(marks, -inset, -inset), patch.of(marks)
    around = patch.of(marks, side / 4, side / 4)
    if not inside.size or around.sum() - own.sum() > 0.35 * (around.size - own.size):
        return False
    rim = min(inside[[0, -1]].mean(), inside[:, [0, -1]].mean())
    has_core = opened(np.pad(inside, 1), side / 3 + 1, side / 3 + 1).any()
    return bool(rim < 0.9 and (rim > 0.1 or not has_core))


def shows_a_letter(box: TickBox, line: Line) -> bool:
    if not line.region.holds(box.patch.middle):
        return False
    text = "".join(letter.text for letter in line.letters)
    return any(_is_in(box, line, each.x) and box.is_letter(each, text) for each in line.letters)


def without_boxes(boxes: list[TickBox], line: Line) -> Line:
    near = [box for box in boxes if abs(line.region.shares(box.patch.middle)[1] - 0.5) < 1]

    def is_free(x: float) -> bool:
        return not any(_is_in(box, line, x) for box in near)

    ink = line.ink._replace(blots=[blot for blot in line.ink.blots if is_free(blot.middle)])
    return Line(line.region, [letter for letter in line.letters if is_free(letter.x)], ink)


def _is_in(box: TickBox, line: Line, x: float) -> bool:
    """Whether that place of the line's strip is."""
    left, top, width, height, _ = box.patch
    x, y = line.region.point(x / line.region.strip_width, 0.5)
    return left <= x <= left + width and top <= y <= top + height
