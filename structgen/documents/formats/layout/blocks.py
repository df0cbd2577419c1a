"""A block's lines as text: paragraphs set apart, and table rows with their empty cells."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple
from unicodedata import category

from structgen.documents.formats.layout.geometry import Line, Rules, Word, as_read, runs_leftwards
from structgen.documents.formats.layout.tables import Cell, Row, table_rows
from structgen.documents.formats.lines import TableRow, row_lines
from structgen.documents.tables.aligned import Piece, Strip

_PARAGRAPH_PITCH = 1.5  # ems
_SPACE = 0.65  # ems, in the widest fonts
_PARTED_THOUSANDS = re.compile(r"\d \| \d{3}\b")


class Spelt(NamedTuple):
    text: str
    strip: Strip | None = None  # where its cells are: on the page, and within the text
    words: Sequence[Word] = ()  # in the order of the text


def block_lines(lines: list[Line], rules: Rules) -> Iterator[Spelt]:
    pitches = [line.base - above.base for above, line in pairwise(lines)]
    usual = min(median(pitches or [0]), 2.4 * lines[0].size)  # at most double spacing
    leftwards = runs_leftwards([word for line in lines for word in line.words])
    above = lines[0]
    for is_table, group in groupby(table_rows(lines, rules), lambda row: len(row.cells) > 1):
        run = list(group)
        spelt = _table(run) if is_table else [row.cells[0].text for row in run]
        for index, (row, text) in enumerate(zip(run, spelt, strict=True)):
            apart = row.first.base - above.base > max(_PARAGRAPH_PITCH * above.size, 1.2 * usual)
            if apart and not (is_table and index):
                yield Spelt("")
            cells = _as_spelt(row, text)
            words = [word for cell in cells for line in cell.lines for word in as_read(line)]
            yield Spelt(text, _strip(row, text, above, rules, leftwards), words)
            above = row.last


def _as_spelt(row: Row, text: str) -> list[Cell]:
    """A table that runs leftwards has its cells reversed."""
    if not isinstance(text, TableRow):
        return row.cells
    start, end = next(filter(None, text.cells))
    return row.cells if text[start:end] == row.cells[0].text else row.cells[::-1]


def _strip(row: Row, text: str, above: Line, rules: Rules, leftwards: bool) -> Strip:
    ranges = list(filter(None, text.cells)) if isinstance(text, TableRow) else [(0, len(text))]
    pieces = [
        Piece(*span, *((-cell.right, -cell.left) if leftwards else (cell.left, cell.right)))
        for span, cell in zip(ranges, _as_spelt(row, text), strict=False)
        # In an accounting format, a currency's sign stands far from its amount.
        if len(row.cells) == 1 or len(cell.text) > 1 or category(cell.text) != "Sc"
    ]
    pieces.sort(key=lambda piece: piece.left)
    top, size = row.first.base, row.first.size
    # A space may have been taken for a gap, where a cell of another row starts after it.
    is_header = len(pieces) > 1 and not any(map(str.isdigit, text)) and not rules.walls(row.first)
    for at in reversed(range(1, len(pieces))):
        before, piece = pieces[at - 1 : at + 1]
        is_near = piece.left - before.right < _SPACE * size
        if is_near and (is_header or _PARTED_THOUSANDS.match(text, before.end - 1)):
            span = min(before.start, piece.start), max(before.end, piece.end)
            pieces[at - 1 : at + 1] = [Piece(*span, before.left, piece.right)]
    x = (row.cells[0].left + row.cells[0].right) / 2
    is_ruled_off = bool(rules.heights(x, above.base, top - size / 2))
    return Strip(0, len(text), tuple(pieces), top, row.last.base, size, is_ruled_off)


def _table(rows: list[Row]) -> list[str]:
    """The fullest rows show where the columns are, so that others keep their empty cells."""
    most = max(len(row.cells) for row in rows)
    columns = [
        (min(cell.left for cell in column), max(cell.right for cell in column))
        for column in zip(*(row.cells for row in rows if len(row.cells) == most), strict=True)
    ]
    step = -1 if runs_leftwards([word for row in rows for word in row.first.words]) else 1
    texts = []
    for row in rows:
        cells = [[cell.text] for cell in row.cells]
        if len(cells) < most:
            places = [_nearest(cell, columns) for cell in row.cells]
            if all(before < after for before, after in pairwise(places)):
                placed = dict(zip(places, cells, strict=True))
                cells = [placed.get(place, []) for place in range(most)]
        texts += row_lines(cells[::step])
    return texts


def _nearest(cell: Cell, columns: list[tuple[float, float]]) -> int:
    return max(range(len(columns)), key=lambda at: cell.overlap(*columns[at]))
