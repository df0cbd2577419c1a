"""A block's lines as text: paragraphs set apart, and table rows with their empty cells."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from structgen.documents.formats.layout.cells import Cell, Row
from structgen.documents.formats.layout.geometry import (
    RIGHT_TO_LEFT,
    Line,
    Rules,
    Word,
    median,
    runs_leftwards,
)
from structgen.documents.formats.layout.strips import add_empty_columns, strips_of
from structgen.documents.formats.layout.tables import table_rows
from structgen.documents.formats.lines import CELL_BREAK
from structgen.documents.tables import Range
from structgen.documents.tables.aligned import Aligned, aligned_tables, share_an_edge

_PARAGRAPH_PITCH = 1.5  # ems
_WIDEST_SPACE = 0.65  # ems


class Block(NamedTuple):
    text: str
    tables: list[Aligned]  # as ranges of its text
    words: list[Word]  # in the order of its text


def block_of(lines: list[Line], rules: Rules) -> Block:
    """The tables are found in a draft without empty cells, and then tell where those are."""
    rows = table_rows(lines, rules)
    leftwards = runs_leftwards([word for line in lines for word in line.words])
    slots: list[list[list[Cell]]] = [[[cell] for cell in row.cells] for row in rows]
    if all(len(row.cells) == 1 for row in rows):
        text, _ = _spelt(slots, _breaks(lines, rows, slots))
        return Block(text, [], _words(slots))
    slots = [each[::-1] for each in slots] if leftwards else slots
    draft, old = _spelt(slots, ["\n"] * len(rows))
    strips = strips_of(draft, rows, old, rules, leftwards)
    tables = aligned_tables(draft, strips)
    numbers = {strip.start: number for number, strip in enumerate(strips)}
    for index, table in enumerate(tables):
        own = [numbers[row.start] for row in table.rows]
        add_empty_columns(table, [rows[at] for at in own], rules, leftwards)
        is_flipped = _runs_against([rows[at] for at in own], leftwards)
        if is_flipped:
            table = tables[index] = _flipped(table)
        for at, found in zip(own, table.rows, strict=True):
            cells = rows[at].cells[:: -1 if leftwards != is_flipped else 1]
            if len(cells) > 1 or _is_a_value(rows[at], found.wraps, table, leftwards != is_flipped):
                slots[at] = _in_columns(cells, found.cells, old)
    text, new = _spelt(slots, _breaks(lines, rows, slots))
    for table in tables:
        for index, found in enumerate(table.rows):
            cells = rows[numbers[found.start]].cells
            ranges = tuple(_moved(each, cells, old, new) for each in found.cells)
            start, end = min(new[cell][0] for cell in cells), max(new[cell][1] for cell in cells)
            start = text.rfind("\n", 0, start) + 1
            table.rows[index] = found._replace(start=start, end=end, cells=ranges)
    return Block(text, tables, _words(slots))


def _spelt(slots: list[list[list[Cell]]], breaks: list[str]) -> tuple[str, dict[Cell, Range]]:
    """`slots` has each row's columns, and the cells in each. `breaks` come before the rows."""
    parts: list[str] = []
    ranges, at = {}, 0
    for index, columns in enumerate(slots):
        mark = breaks[index] if index else ""
        for number, cells in enumerate(columns):
            if number:
                mark += CELL_BREAK.lstrip() if number == 1 and not columns[0] else CELL_BREAK
            for cell in cells:
                start = at + len(mark)
                ranges[cell] = start, (at := start + len(cell.text))
                parts += mark, cell.text
                mark = " " if cell is not cells[-1] else ""
    return "".join(parts), ranges


def _breaks(lines: list[Line], rows: list[Row], slots: list[list[list[Cell]]]) -> list[str]:
    pitches = [line.base - above.base for above, line in pairwise(lines)]
    usual = min(median(pitches or [0]), 2.4 * lines[0].size)  # at most double spacing
    breaks = [""]
    for (above, row), columns in zip(pairwise(rows), pairwise(slots), strict=True):
        least = max(_PARAGRAPH_PITCH * above.last.size, 1.2 * usual)
        is_apart = row.first.base - above.last.base > least and min(map(len, columns)) == 1
        breaks.append("\n\n" if is_apart else "\n")
    return breaks


def _words(slots: list[list[list[Cell]]]) -> list[Word]:
    cells = (cell for columns in slots for cells in columns for cell in cells)
    return [word for cell in cells for word in cell.words]


def _runs_against(rows: list[Row], leftwards: bool) -> bool:
    """Whether a table runs the other way than the text around it."""
    texts = [cell.text for row in rows for cell in row.cells]
    if leftwards:
        return not any(map(RIGHT_TO_LEFT.search, texts)) and any(map(str.isalpha, "".join(texts)))
    return runs_leftwards([word for row in rows for word in row.first.words])


def _flipped(table: Aligned) -> Aligned:
    columns = [(-right, -left) for left, right in reversed(table.columns)]
    rows = [row._replace(cells=row.cells[::-1]) for row in table.rows]
    return table._replace(columns=columns, rows=rows)


def _is_a_value(row: Row, wraps: bool, table: Aligned, leftwards: bool) -> bool:
    """Whether the only cell of a row keeps to a column, unlike a heading or a line of prose."""
    (cell,) = row.cells
    left, right = (-cell.right, -cell.left) if leftwards else (cell.left, cell.right)
    touched = [column for column in table.columns if column[0] < right and left < column[1]]
    if wraps or len(touched) != 1 or len(table.rows) < 3:
        return False
    return len(row.first.walls) > 2 or share_an_edge((left, right), touched[0], table.size)


def _in_columns(
    cells: list[Cell], found: tuple[Range | None, ...], ranges: dict[Cell, Range]
) -> list[list[Cell]]:
    columns: list[list[Cell]] = []
    rest = list(cells)
    for span in found:
        inside = [cell for cell in rest if span and span[0] <= ranges[cell][0] < span[1]]
        count = rest.index(inside[-1]) + 1 if inside else 0
        columns += _apart(rest[:count]) if count > 1 else [rest[:count]]
        del rest[:count]
    while columns and not columns[-1]:
        columns.pop()
    return columns + [[cell] for cell in rest]


def _apart(cells: list[Cell]) -> Iterator[list[Cell]]:
    """Cells that share a column stay apart, unless only a space or a currency's sign parts them."""
    group = [cells[0]]
    for before, cell in pairwise(cells):
        is_near = -cell.overlap(before.left, before.right) < _WIDEST_SPACE * cell.lines[0][0].size
        if not (is_near or before.is_a_currency):
            yield group
            group = []
        group.append(cell)
    yield group


def _moved(
    span: Range | None, cells: list[Cell], old: dict[Cell, Range], new: dict[Cell, Range]
) -> Range | None:
    inside = [new[cell] for cell in cells if span[0] <= old[cell][0] < span[1]] if span else ()
    return (min(inside)[0], max(inside)[1]) if inside else None
