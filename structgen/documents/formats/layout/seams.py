"""A column that is set right and one that is set left may have no more than a space between them.

They show by their edges: straight on both sides of the gap, and ragged away from it. The words of
one column, as in "12 kg", would have a straight outer edge.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from structgen.documents.formats.layout.geometry import Line

_FEWEST_ROWS = 3


class _Gap(NamedTuple):
    row: int
    start: float
    end: float
    left: float  # of the words around it, as far as the next wide gap
    right: float


def seams_of(rows: list[tuple[Line, list[tuple[float, float]]]]) -> set[tuple[Line, float]]:
    """Where a cell starts after such a gap. The `rows` come with their wide gaps."""
    by_end: dict[float, list[_Gap]] = defaultdict(list)
    for row, (line, wide) in enumerate(rows):
        left, passed = line.left, 0
        for before, word in pairwise(line.words):
            if passed < len(wide) and word.left == wide[passed][1]:
                left, passed = word.left, passed + 1
            else:
                right = wide[passed][0] if passed < len(wide) else line.right
                by_end[round(word.left, 1)].append(_Gap(row, before.right, word.left, left, right))
    return {
        (rows[gap.row][0], gap.end)
        for gaps in by_end.values()
        if len(gaps) >= _FEWEST_ROWS and _is_a_seam(gaps, rows)
        for gap in gaps
    }


def _is_a_seam(gaps: list[_Gap], rows: list[tuple[Line, list[tuple[float, float]]]]) -> bool:
    lines = [line for line, _ in rows[gaps[0].row : gaps[-1].row + 1]]
    _, starts, _, lefts, rights = (max(each) - min(each) for each in zip(*gaps, strict=True))
    if starts > 1 or min(lefts, rights) < lines[0].size / 3 or 3 * len(gaps) < len(lines):
        return False
    x = (gaps[0].start + gaps[0].end) / 2
    return not any(word.left < x < word.right for line in lines for word in line.words)
