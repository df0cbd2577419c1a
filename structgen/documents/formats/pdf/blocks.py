"""A block's lines as text: paragraphs set apart, and table rows with their empty cells."""

from __future__ import annotations

from itertools import groupby, pairwise
from statistics import median

from structgen.documents.formats.lines import row_lines
from structgen.documents.formats.pdf.geometry import Line, Rules, runs_leftwards
from structgen.documents.formats.pdf.tables import Cell, Row, table_rows

_PARAGRAPH_PITCH = 1.5  # ems


def block_lines(lines: list[Line], rules: Rules) -> list[str]:
    pitches = [line.base - above.base for above, line in pairwise(lines)]
    usual = min(median(pitches or [0]), 2.4 * lines[0].size)  # at most double spacing
    texts: list[str] = []
    above = lines[0]
    for is_table, group in groupby(table_rows(lines, rules), lambda row: len(row.cells) > 1):
        run = list(group)
        spelt = _table(run) if is_table else [row.cells[0].text for row in run]
        for index, (row, text) in enumerate(zip(run, spelt, strict=True)):
            apart = row.first.base - above.base > max(_PARAGRAPH_PITCH * above.size, 1.2 * usual)
            texts += ["", text] if apart and not (is_table and index) else [text]
            above = row.last
    return texts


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
