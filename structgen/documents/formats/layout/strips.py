"""Rows as `aligned_tables` takes them: where each cell stands on the page and in the text."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from itertools import groupby, pairwise

from structgen.documents.formats.layout.cells import Cell, Row
from structgen.documents.formats.layout.geometry import Rules
from structgen.documents.tables import Range
from structgen.documents.tables.aligned import Aligned, Column, Piece, Strip

_SPACE = 0.65  # ems, in the widest fonts
_WALL = 1.5  # points, by which one rule may stray
_PARTED_THOUSANDS = re.compile(r"\d \| \d{3}\b")


def strips_of(
    text: str, rows: list[Row], ranges: dict[Cell, Range], rules: Rules, leftwards: bool
) -> list[Strip]:
    boxes: dict[Cell, Column] = {}
    for is_walled, group in groupby(rows, lambda row: len(row.first.walls) > 1):
        boxes |= _boxes(list(group)) if is_walled else {}
    strips = []
    for above, row in zip([rows[0], *rows], rows, strict=False):
        pieces = []
        for cell in row.cells:
            left, right = boxes.get(cell, (cell.left, cell.right))
            # In an accounting format, a currency's sign stands far from its amount.
            if len(row.cells) == 1 or not cell.is_a_currency:
                pieces.append(
                    Piece(*ranges[cell], *((-right, -left) if leftwards else (left, right)))
                )
        pieces.sort(key=lambda piece: piece.left)
        first, last = sorted((ranges[row.cells[0]], ranges[row.cells[-1]]))
        pieces = pieces or [Piece(first[0], last[1], row.first.left, row.first.right)]
        top, size = row.first.base, row.first.size
        if len(pieces) > 1 and not row.first.walls:
            _close_spaces(text, pieces, size)
        is_ruled_off = bool(rules.heights(row.cells[0].middle, above.last.base, top - size / 2))
        strips.append(
            Strip(first[0], last[1], tuple(pieces), top, row.last.base, size, is_ruled_off)
        )
    return strips


def add_empty_columns(table: Aligned, rows: list[Row], rules: Rules, leftwards: bool) -> None:
    """A grid may have a column with nothing in it, as on the last page of a long table."""
    walls = [row.first.walls for row in rows if len(row.cells) > 1]
    top, size = rows[0].first.base, table.size
    fewest = min(walls, key=len)
    for left, right in pairwise(fewest):
        column = (_WALL - right, -left - _WALL) if leftwards else (left + _WALL, right - _WALL)
        is_used = any(start < column[1] and column[0] < end for start, end in table.columns)
        if right - left < 2 * size or is_used:
            continue
        if rules.heights((left + right) / 2, top - 3 * size, rows[-1].last.base + 3 * size):
            table.columns.insert(at := bisect_left(table.columns, column), column)
            table.rows[:] = [
                row._replace(cells=(*row.cells[:at], None, *row.cells[at:])) for row in table.rows
            ]


def _boxes(rows: list[Row]) -> dict[Cell, Column]:
    """A cell fills the space between its rules, unless a row has several cells in that space."""
    walls = sorted({x for row in rows for x in row.first.walls})
    boxes: dict[Cell, Column] = {}
    shared: set[Column] = set()
    for row in rows:
        own, before = row.first.walls, None
        for cell in row.cells:
            if 0 < (at := bisect_left(own, cell.middle)) < len(own) and not cell.is_a_currency:
                left, right = box = own[at - 1] + _WALL, own[at] - _WALL
                if box == before:
                    shared.add(box)
                elif bisect_right(walls, left) >= bisect_left(walls, right):
                    boxes[cell] = box
                before = box
    return {
        cell: (left, right)
        for cell, (left, right) in boxes.items()
        if left < right and not any(left < end and start < right for start, end in shared)
    }


def _close_spaces(text: str, pieces: list[Piece], size: float) -> None:
    """A space may have been taken for a gap, where a cell of another row starts after it."""
    for at in reversed(range(1, len(pieces))):
        before, piece = pieces[at - 1 : at + 1]
        if piece.left - before.right < _SPACE * size and _PARTED_THOUSANDS.match(
            text, before.end - 1
        ):
            pieces[at - 1 : at + 1] = [Piece(before.start, piece.end, before.left, piece.right)]
