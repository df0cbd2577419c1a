"""Lines become rows of cells. A row whose cells wrap takes several lines. Distances are in ems.

The order of drawing shows best which lines make a cell. Rules, the spacing of the lines and the
room left on them decide the rest, and all of it in a scan.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, pairwise, product

from structgen.documents.formats.layout.cells import Cell, Row, cut_lines
from structgen.documents.formats.layout.geometry import UNORDERED, Line, Rules, slack, text_of

_CENTRED_PITCH = 0.9
_WRAPPED_PITCH = 1.45
_WIDEST_WRAPPED_PITCH = 2.2
_LEAST_PADDING = 0.1
_LINES_NEARBY = 12
_NUMBER = re.compile(r"\W*\d[\W\d]*")


def table_rows(lines: list[Line], rules: Rules) -> list[Row]:
    """A line of prose is a row of one cell."""
    single = cut_lines(lines, rules)
    if all(len(row.cells) == 1 for row in single):
        return single
    rows: list[Row] = []
    around = _Surroundings(single, rules)
    for group in _drawn_together(single):
        for row in _as_one_row(group, rules) or group:
            while rows and _continues(rows[-1], row, around):
                row = _joined(rows.pop(), row)
            rows.append(row)
    return rows


class _Surroundings:
    """What the other lines of a block tell of a seam between two."""

    def __init__(self, single: list[Row], rules: Rules) -> None:
        self.rules, self._single = rules, single
        self.edge = max(row.first.right for row in single)
        self._bases = [row.first.base for row in single]

    @cached_property
    def _numbers(self) -> list[list[Cell]]:
        return [[c for c in row.cells if _NUMBER.fullmatch(c.text)] for row in self._single]

    def _are_two_rows(self, one: int, other: int) -> bool:
        """Whether these lines have numbers in the same column, since none wraps."""
        pairs = product(self._numbers[one], self._numbers[other])
        return any(above.left < cell.right and cell.left < above.right for above, cell in pairs)

    def _near(self, line: Line) -> range:
        at = bisect_left(self._bases, line.base)
        return range(max(at - _LINES_NEARBY, 0), min(at + _LINES_NEARBY, len(self._bases)))

    def rows_like(self, row: Row) -> list[Row]:
        """The nearby lines of several cells, none of which reaches over two cells of `row`."""
        near = (self._single[at] for at in self._near(row.last))
        return [
            each
            for each in near
            if len(each.cells) > 1
            and all(len(row.over(cell)) < 2 for cell in each.cells)
            and all(len(each.over(cell)) < 2 for cell in row.cells)
            and (each.first.words[0].order != UNORDERED or _columns_shared(row, each) > 1)
        ]

    def row_pitch(self, row: Row) -> float:
        """The least distance at which rows like `row` surely follow each other, or 0."""
        like = {id(each) for each in self.rows_like(row)}
        pitches = (
            self._bases[at] - self._bases[at - 1]
            for at in self._near(row.last)
            if at and id(self._single[at]) in like and self._are_two_rows(at - 1, at)
        )
        return min(pitches, default=0)

    def rules_around(self, row: Row, x: float) -> int:
        """How many rules are near, if `row` lies between two that hold no other row; or else 0."""
        size = row.first.size
        top, bottom = row.first.base, row.last.base
        heights = self.rules.heights(
            x, top - 2 * _LINES_NEARBY * size, bottom + 2 * _LINES_NEARBY * size
        )
        at = bisect_left(heights, top)
        if not 0 < at < len(heights) or heights[at] - heights[at - 1] > _LINES_NEARBY * size:
            return 0
        inside = range(*(bisect_left(self._bases, y) for y in heights[at - 1 : at + 1]))
        if any(self._are_two_rows(*pair) for pair in combinations(inside, 2)):
            return 0
        return 1 + sum(after - before > size for before, after in pairwise(heights))


def _columns_shared(row: Row, other: Row) -> int:
    """In a scan, nothing else tells a table's rows from other lines that have a gap."""
    reach = row.first.size
    return sum(
        min(abs(a.left - b.left), abs(a.right - b.right), abs(a.middle - b.middle)) < reach
        for a in row.cells
        for b in other.over(a)
    )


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
    pairs: list[tuple[Cell, Cell]] = []
    for cell in below.cells:
        if over := row.over(cell):
            if len(over) > 1 or (pairs and pairs[-1][0] is over[0]) or not _follows(over[0], cell):
                return None
            pairs.append((over[0], cell))
    top, bottom = row.last.base, below.first.base - below.first.size / 2
    return None if rules.heights(below.cells[0].middle, top, bottom) else pairs


def _follows(over: Cell, cell: Cell) -> bool:
    """Programs draw a cell's lines one after the other, and a number does not wrap."""
    seam = above, line = over.lines[-1], cell.lines[0]
    last, first = max([word.order for word in above]), min([word.order for word in line])
    if first != last + 1 and not first == last == UNORDERED:
        return False
    return not all(_NUMBER.fullmatch(text_of(each)) for each in seam)


def _continues(row: Row, below: Row, around: _Surroundings) -> bool:
    size = max(row.last.size, below.first.size)
    distance = below.first.base - row.last.base
    pitch, most = distance / size, max(len(row.cells), len(below.cells))
    is_prose = most == 1 and pitch > _CENTRED_PITCH and row.over(below.cells[0])
    if is_prose or pitch > _WIDEST_WRAPPED_PITCH:
        return False
    if (pairs := _stacked(row, below, around.rules)) is None:
        return False
    if not pairs and pitch < _CENTRED_PITCH:  # cells that are centred in the row's height
        return True
    whole, word = _joined(row, below), below.first.words[0]
    rules = around.rules_around(whole, (pairs[0][1] if pairs else below.cells[0]).middle)
    if rules > 3:  # more than a frame and a header have, so each row is ruled off
        return True
    is_tight = distance < around.row_pitch(whole) - slack(word, _LEAST_PADDING * size)
    if not pairs:
        return is_tight and (word.order != UNORDERED or pitch < 1)
    is_ordered, is_partial = word.order != UNORDERED, len(pairs) < most
    is_boxed = rules > 0 or (is_ordered and bool(row.last.walls and below.first.walls))
    if is_ordered and is_partial and (is_boxed or is_tight):
        return True
    goes_on = [cell.text[0].islower() for _, cell in pairs]
    # A receipt has a code on one line, and its item's name on the next.
    is_wordy = is_ordered or all(goes_on) or all(len(over.lines[-1]) > 1 for over, _ in pairs)
    if not is_ordered and all(_NUMBER.fullmatch(each.cells[-1].text) for each in (row, below)):
        return False  # each line has its own amount, though they are not aligned
    if (is_tight and is_wordy) or (is_partial and all(goes_on)):
        like = around.rows_like(whole)
        if len(like) > 1 and all(_fills(*pair, like) for pair in pairs):
            return True
    lefts = [cell.left for cell in row.cells + below.cells]
    wraps = all(_wraps(*pair, lefts, around.edge) for pair in pairs)
    is_close = is_boxed or is_tight or pitch <= _WRAPPED_PITCH
    return wraps and is_close and (any(goes_on) or (is_partial and is_ordered))


def _fills(over: Cell, cell: Cell, rows: list[Row]) -> bool:
    """Whether the line above, with the first word of `cell`, would be the widest in its column."""
    line, word = over.lines[-1], cell.lines[0][0]
    needed = line[-1].right - line[0].left + word.right - word.left + word.size / 2
    return all(each.right - each.left < needed for row in rows for each in row.over(over))


def _wraps(over: Cell, cell: Cell, lefts: list[float], edge: float) -> bool:
    """Whether the first word of `cell` had no room on the line above, or goes on with a phrase."""
    last, word = over.lines[-1][-1], cell.lines[0][0]
    limit = min((left for left in lefts if left > last.right), default=edge)
    no_room = last.right + word.right - word.left + 1.5 * word.size > limit
    return no_room or (len(over.lines[-1]) > 2 and word.text[0].islower())


def _joined(row: Row, below: Row) -> Row:
    cells = {cell: cell for cell in row.cells}
    for cell in below.cells:
        if over := row.over(cell):
            cells[over[0]] = over[0].with_next(cell)
        else:
            cells[cell] = cell
    return Row(sorted(cells.values(), key=lambda cell: cell.left), row.first, below.last)
