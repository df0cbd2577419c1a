"""A line is cut into cells at its rules and its wide gaps. Distances are in ems."""

from __future__ import annotations

import re
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple, TypeAlias
from unicodedata import category

from structgen.documents.formats.layout import WRAP
from structgen.documents.formats.layout.geometry import (
    LIST_MARKER,
    Line,
    Rules,
    Word,
    as_read,
    median,
    slack,
)
from structgen.documents.formats.layout.seams import seams_of
from structgen.documents.formats.lines import STRUCK

_NARROWEST_GAP = 0.7
_PLAIN_SPACE = 0.65  # in the widest fonts
_WIDEST_SPACE = 2.0
_WIDEST_INDENT = 4.0
_WIDEST_STRETCH = 8.0
_LINES_NEARBY = 4
_STRIKE_GOES_ON = rf"(?<=[^\s~]){STRUCK}([ {WRAP}]){STRUCK}(?=[^\s~])"

_Gapped: TypeAlias = tuple[Line, list[tuple[float, float]]]  # with its wide gaps


class Cell:
    __slots__ = ("left", "lines", "right", "text", "words")

    def __init__(self, lines: tuple[list[Word], ...], left: float, right: float) -> None:
        self.lines, self.left, self.right = lines, left, right
        read = list(map(as_read, lines))
        self.words = read[0] if len(read) == 1 else [word for line in read for word in line]
        text = WRAP.join([" ".join([word.text for word in line]) for line in read])
        self.text = re.sub(_STRIKE_GOES_ON, r"\1", text) if STRUCK in text else text

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_a_currency(self) -> bool:
        return len(self.text) == 1 and category(self.text) == "Sc"

    def overlap(self, left: float, right: float) -> float:
        return min(self.right, right) - max(self.left, left)

    def with_next(self, below: Cell) -> Cell:
        left, right = min(self.left, below.left), max(self.right, below.right)
        return Cell(self.lines + below.lines, left, right)


class Row(NamedTuple):
    cells: list[Cell]
    first: Line
    last: Line

    def over(self, cell: Cell) -> list[Cell]:
        left, right = cell.left, cell.right
        return [each for each in self.cells if each.left < right and left < each.right]


def cut_lines(lines: list[Line], rules: Rules) -> list[Row]:
    """A row for each line. A line of prose has one cell."""
    gaps = [_wide_gaps(line, lines, at) for at, line in enumerate(lines)]
    seams = seams_of([row for row in zip(lines, gaps, strict=True) if row[1]])
    rows = []
    for at, line in enumerate(lines):
        line.walls = rules.walls(line)
        if gaps[at] or line.walls or any(word.parts for word in line.words):
            nearby = [(lines[n], gaps[n]) for n in _around(lines, at) if gaps[n]]
            cells = _cells(line, bool(gaps[at]), nearby, seams)
        else:
            cells = [Cell((line.words,), line.left, line.right)]
        rows.append(Row(cells, line, line))
    return rows


def _around(lines: list[Line], at: int) -> list[int]:
    near = range(max(at - _LINES_NEARBY, 0), min(at + _LINES_NEARBY + 1, len(lines)))
    return [each for each in near if each != at]


def _wide_gaps(line: Line, lines: list[Line], at: int) -> list[tuple[float, float]]:
    """Where a cell may end, and the next one start."""
    least = _narrowest(line)
    if max(line.gaps, default=0) <= least:
        return []
    if _is_justified(line, [lines[each] for each in _around(lines, at)]):
        return []
    return [
        (one.right, other.left)
        for one, other in pairwise(line.words)
        if other.left - one.right > least
    ]


def _narrowest(line: Line) -> float:
    """Of the gaps between cells. In a picture a space is wider, as only the ink is measured."""
    return _NARROWEST_GAP * line.size + 2 * slack(line.words[0], 0)


def _is_even(line: Line) -> bool:
    if not (gaps := line.gaps):
        return False
    most = median(gaps) + line.size / 5 + 2 * slack(line.words[0], 0)
    return max(gaps) < min(most, _WIDEST_STRETCH * line.size)


def _is_justified(line: Line, nearby: list[Line]) -> bool:
    """Whether the line's wide gaps come from justified text, and not from a table's columns.

    Its gaps are even, and a nearby line with even gaps, but more or fewer words, ends as it does.
    In a table, the gaps line up too.
    """
    reach = slack(line.words[-1], 1)
    return (
        _is_even(line)
        and any(
            abs(other.right - line.right) < reach
            and len(other.words) != len(line.words)
            and _is_even(other)
            for other in nearby
        )
        and sum(_has_its_gaps(other, line) for other in nearby if not _is_even(other)) < 2
    )


def _has_its_gaps(other: Line, line: Line) -> bool:
    """Whether each gap of `line` starts or ends as a wide one of `other` does."""
    reach, least = slack(line.words[0], 0.3), _narrowest(other)
    gaps = [(a.right, b.left) for a, b in pairwise(other.words) if b.left - a.right > least]
    return all(
        any(min(abs(one.right - start), abs(word.left - end)) < reach for start, end in gaps)
        for one, word in pairwise(line.words)
    )


def _cells(
    line: Line, has_gaps: bool, nearby: list[_Gapped], seams: set[tuple[Line, float]]
) -> list[Cell]:
    """A cell ends at a rule, or at a gap that is wide, stands out, or lines up with others."""
    walls, gaps, least = line.walls, line.gaps, _narrowest(line)
    space = min(gaps) if len(gaps) > 1 else 0
    if space > least and not _is_even(line):
        space = 0  # none of its gaps is one
    groups = [[line.words[0]]]
    for gap, (before, word) in zip(gaps, pairwise(line.words), strict=True):
        ems = gap / max(before.size, word.size)
        is_wide = has_gaps and (
            ems > _WIDEST_SPACE
            or (line, word.left) in seams
            or (ems * line.size > least and gap > 2.2 * space and before.text[-1] not in ".,:;?!")
            or _lines_up(groups[-1], word, nearby, len(walls) > 2)
        )
        if is_wide and before is line.words[0] and ems < _WIDEST_INDENT:
            is_wide = not LIST_MARKER.fullmatch(before.text)
        is_walled = walls and bisect_left(walls, before.right - 1) < bisect_left(
            walls, word.left + 1
        )
        if is_wide or is_walled or word.parts or before.parts:
            groups.append([])
        groups[-1].append(word)
    return [Cell((words,), words[0].left, max([word.right for word in words])) for words in groups]


def _lines_up(before: list[Word], word: Word, nearby: list[_Gapped], is_walled: bool) -> bool:
    """Whether other rows start a cell there. They may by chance, if the gap is a plain space."""
    reach, gap = slack(word, 0.3), word.left - before[-1].right
    ends = [end for _, gaps in nearby for end, start in gaps if -reach < start - word.left < reach]
    if not ends or gap > _PLAIN_SPACE * word.size + 3 * slack(word, 0):
        return bool(ends)
    x = word.left - gap / 2
    crossing = sum(each.left < x < each.right for line, _ in nearby for each in line.words)
    count = sum(end > before[0].left for end in ends)  # with a cell under the words before it
    return not is_walled and count >= min(2, len(nearby)) and count > 2 * crossing
