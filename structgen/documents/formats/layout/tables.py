"""Lines become rows of cells. A row whose cells wrap takes several lines. Distances are in ems."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from statistics import median
from typing import TypeVar

from structgen.documents.formats.layout.geometry import (
    LIST_MARKER,
    UNORDERED,
    Line,
    Rules,
    Word,
    text_of,
)
from structgen.documents.formats.layout.hyphens import WRAP

_NARROWEST_CELL_GAP = 0.7
_WIDEST_SPACE = 2.0
_WIDEST_INDENT = 4.0
_WIDEST_STRETCH = 8.0
_LINES_NEARBY = 3
_WRAPPED_PITCH = 1.45
_WRAPPED_PITCH_IN_A_BOX = 2.2
_NUMBER = re.compile(r"\W*\d[\W\d]*")

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Cell:
    lines: tuple[list[Word], ...]
    left: float
    right: float

    def overlap(self, left: float, right: float) -> float:
        return min(self.right, right) - max(self.left, left)

    def with_next(self, below: Cell) -> Cell:
        left, right = min(self.left, below.left), max(self.right, below.right)
        return Cell(self.lines + below.lines, left, right)

    @property
    def text(self) -> str:
        return WRAP.join(map(text_of, self.lines))


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    first: Line
    last: Line

    def over(self, cell: Cell) -> list[Cell]:
        return [each for each in self.cells if each.overlap(cell.left, cell.right) > 0]


def table_rows(lines: list[Line], rules: Rules) -> list[Row]:
    """A line of prose is a row of one cell."""
    starts = [
        [] if _is_justified(line, _around(lines, at)) else _starts(line)
        for at, line in enumerate(lines)
    ]
    single = [
        Row(_cells(line, rules, starts[at], list(chain(*_around(starts, at)))), line, line)
        for at, line in enumerate(lines)
    ]
    rows: list[Row] = []
    edge = max(line.right for line in lines)
    for group in _drawn_together(single):
        for row in _as_one_row(group, rules) or group:
            while rows and _continues(rows[-1], row, rules, edge):
                row = _joined(rows.pop(), row)
            rows.append(row)
    return rows


def _around(items: list[_Item], at: int) -> list[_Item]:
    return items[max(at - _LINES_NEARBY, 0) : at] + items[at + 1 : at + 1 + _LINES_NEARBY]


def _is_even(line: Line) -> bool:
    gaps = line.gaps
    return bool(gaps) and max(gaps) < min(median(gaps) + line.size / 5, _WIDEST_STRETCH * line.size)


def _is_justified(line: Line, nearby: list[Line]) -> bool:
    """Whether the line's wide gaps come from justified text, and not from a table's columns.

    Its gaps are even, and a nearby line with even gaps, but more or fewer words, ends as it does.
    """
    return _is_even(line) and any(
        abs(other.right - line.right) < 1
        and len(other.words) != len(line.words)
        and _is_even(other)
        for other in nearby
    )


def _starts(line: Line) -> list[float]:
    """Where a cell may start, other than the first."""
    least = _NARROWEST_CELL_GAP * line.size
    return [word.left for gap, word in zip(line.gaps, line.words[1:], strict=True) if gap > least]


def _cells(line: Line, rules: Rules, starts: list[float], nearby_starts: list[float]) -> list[Cell]:
    """A cell ends at a rule, or at a gap that is wide, stands out, or lines up with another."""
    walls, gaps = rules.walls(line), line.gaps
    space = min(gaps) if len(gaps) > 1 else 0
    groups = [[line.words[0]]]
    for gap, (before, word) in zip(gaps, pairwise(line.words), strict=True):
        ems = gap / max(before.size, word.size)
        stands_out = gap > 2.2 * space and before.text[-1] not in ".,:;?!"
        is_wide = ems > (_NARROWEST_CELL_GAP if stands_out else _WIDEST_SPACE)
        is_wide = is_wide or any(abs(x - word.left) < 0.3 for x in nearby_starts)
        if before is line.words[0] and ems < _WIDEST_INDENT and LIST_MARKER.fullmatch(before.text):
            is_wide = False
        if (starts and is_wide) or any(before.right - 1 <= x <= word.left + 1 for x in walls):
            groups.append([])
        groups[-1].append(word)
    return [Cell((words,), words[0].left, max(word.right for word in words)) for words in groups]


def _drawn_together(rows: list[Row]) -> Iterator[list[Row]]:
    """Groups of lines whose words are drawn interleaved, as in a row whose cells wrap."""
    groups: list[tuple[int, int, int]] = []  # the first line, and the span of the words' order
    for start, row in enumerate(rows):
        orders = [word.order for word in row.first.words if word.order != UNORDERED] or [-1]
        low, high = min(orders), max(orders)
        while groups and low < groups[-1][2] and high > groups[-1][1]:
            start, other_low, other_high = groups.pop()
            low, high = min(low, other_low), max(high, other_high)
        groups.append((start, low, high))
    for start, stop in pairwise([*(group[0] for group in groups), len(rows)]):
        yield rows[start:stop]


def _as_one_row(group: list[Row], rules: Rules) -> list[Row]:
    """The group's lines joined into one row, or nothing if they do not make one.

    One cell must have a single line: if none has, this may be a table drawn column by column.
    """
    row = group[0]
    for below in group[1:]:
        if _stacked(row, below, rules) is None:
            return []
        row = _joined(row, below)
    return [row] if any(len(cell.lines) == 1 for cell in row.cells) else []


def _stacked(row: Row, below: Row, rules: Rules) -> list[tuple[Cell, Cell]] | None:
    """Pairs of a cell of `row` and the cell of `below` that continues it; None if any conflict."""
    overs = [row.over(cell) for cell in below.cells]
    pairs = [(over[0], cell) for over, cell in zip(overs, below.cells, strict=True) if over]
    if any(len(over) > 1 for over in overs) or len({id(over) for over, _ in pairs}) < len(pairs):
        return None
    x = (below.cells[0].left + below.cells[0].right) / 2
    is_ruled_off = rules.heights(x, row.last.base, below.first.base - below.first.size / 2)
    return pairs if not is_ruled_off and all(_follows(*pair) for pair in pairs) else None


def _follows(over: Cell, cell: Cell) -> bool:
    """Programs draw a cell's lines one after the other, and a number does not wrap."""
    drawn_next = min(w.order for w in cell.lines[0]) - max(w.order for w in over.lines[-1]) == 1
    seam = over.lines[-1], cell.lines[0]
    return drawn_next and not all(_NUMBER.fullmatch(text_of(line)) for line in seam)


def _continues(row: Row, below: Row, rules: Rules, edge: float) -> bool:
    size = max(row.last.size, below.first.size)
    pitch = (below.first.base - row.last.base) / size
    most = max(len(row.cells), len(below.cells))
    if pitch > _WRAPPED_PITCH_IN_A_BOX or (pitch > 0.9 and most == 1):
        return False
    if not (pairs := _stacked(row, below, rules)):
        return pairs is not None and pitch < 0.9  # cells that are centred in the row's height
    x = (pairs[0][1].left + pairs[0][1].right) / 2
    is_boxed = bool(
        (rules.walls(row.last) and rules.walls(below.first))
        or (
            rules.heights(x, row.first.base - 2 * size, row.first.base)
            and rules.heights(x, below.last.base, below.last.base + 6 * size)
        )
    )
    lefts = [cell.left for cell in row.cells + below.cells]
    wraps = (is_boxed or pitch <= _WRAPPED_PITCH) and all(_wraps(*p, lefts, edge) for p in pairs)
    if len(pairs) < most:  # some cells have fewer lines than others
        return is_boxed or wraps
    return wraps and any(cell.text[0].islower() for cell in below.cells)


def _wraps(over: Cell, cell: Cell, lefts: list[float], edge: float) -> bool:
    """Whether the first word of `cell` had no room on the line above, or goes on with a phrase."""
    last, word = over.lines[-1][-1], cell.lines[0][0]
    limit = min((left for left in lefts if left > last.right), default=edge)
    no_room = last.right + word.right - word.left + 1.5 * word.size > limit
    return no_room or (len(over.lines[-1]) > 2 and word.text[0].islower())


def _joined(row: Row, below: Row) -> Row:
    cells = {id(cell): cell for cell in row.cells}
    for cell in below.cells:
        if over := row.over(cell):
            cells[id(over[0])] = over[0].with_next(cell)
        else:
            cells[id(cell)] = cell
    return Row(sorted(cells.values(), key=lambda cell: cell.left), row.first, below.last)
