"""A workbook as one text, for one that is attached: its rows belong to the message."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from structgen.documents.document import Document
from structgen.documents.formats.lines import RowPlace, TableRow, joined, row_lines, tables_of
from structgen.documents.formats.rows.columns import NO_RESULT, BadCell, written
from structgen.documents.formats.rows.excel import open_workbook
from structgen.documents.formats.rows.fields import listed, shown
from structgen.documents.formats.rows.grid import Line, filled
from structgen.documents.io import limits
from structgen.documents.io.files import File

if TYPE_CHECKING:
    from structgen.documents.formats.rows.sheets import Sheet

_UNCALCULATED = "formulas whose results were never saved", "Open it in a spreadsheet and save it."
_BLANKED = "cells that their number format hides", "Give them another format to have them read."


def whole_workbook(file: File) -> Document:
    transcriber, lines = _Transcriber(file.name), []
    with open_workbook(file) as book:
        from structgen.documents.formats.rows.sheets import Sheet  # needs the extra

        hidden = [sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"]
        for sheet in book.worksheets:
            if sheet.title not in hidden:
                lines += transcriber.sheet(Sheet(sheet, file.name), sheet.title)
    gaps = list(transcriber.gaps.values())
    if hidden:
        fix = "Unhide them to have them read."
        gaps.append(f"{file.name} has hidden sheets, which are not read: {listed(hidden)}. {fix}")
    text = joined(lines)
    return Document(text, not_read=tuple(gaps), tables=tables_of(lines, text, number_locale="en"))


class _Transcriber:
    """Hidden rows and columns are read, as in a workbook on its own, but the text marks them."""

    def __init__(self, name: str) -> None:
        self.gaps: dict[tuple[str, str], str] = {}  # a sentence for each kind
        self._name = name
        self._size = 0

    def sheet(self, sheet: Sheet, title: str) -> list[str]:
        lines: list[str] = []
        firsts: dict[int, str] = {}  # by column, its first cell
        for is_hidden, run in groupby(self._rows(sheet, title, firsts), lambda row: row[0]):
            rows = [line for _, line in run]
            if is_hidden:
                count = f"{len(rows)} rows are" if len(rows) > 1 else "row is"
                lines.append(f"[The next {count} hidden]")
            lines += rows
        marks = [
            f"[Column {at + 1}, which begins with {shown(first)}, is hidden]"
            for at, first in sorted(firsts.items())
            if any(at in columns for columns in sheet.hidden_columns)
        ]
        return [f"\n[Sheet: {title}]", *marks, *lines]

    def _rows(self, sheet: Sheet, title: str, firsts: dict[int, str]) -> Iterator[tuple[bool, str]]:
        follows_row = False
        for line in sheet.lines():
            cells = [self._cell(line, at, title) for at in range(len(line.cells))]
            self._size += sum(len(cell) + 3 for cell in cells)
            if self._size > limits.MAX_TEXT_BYTES:
                raise limits.too_large(self._name, limits.MAX_TEXT_BYTES)
            for at, cell in enumerate(cells):
                if cell and at not in firsts:
                    firsts[at] = cell
            # A merged cell's text stands once, unless its own row was no row of the table.
            merged = line.merged if follows_row else ()
            texts = [[] if at in merged else [cell] for at, cell in enumerate(cells)]
            for text in row_lines(texts, RowPlace(title, merged=merged)):
                follows_row = isinstance(text, TableRow)
                yield line.is_hidden, text

    def _cell(self, line: Line, at: int, title: str) -> str:
        value, cell = line.cells[at], line.shown(at)
        if value is NO_RESULT or (cell == "" and value and filled([value])):
            what, fix = gap = _UNCALCULATED if value is NO_RESULT else _BLANKED
            where = f"row {line.number} of the sheet {shown(title)}"
            self.gaps.setdefault(gap, f"{self._name} has {what}, the first in {where}. {fix}")
        return cell.sign if isinstance(cell, BadCell) else "" if cell is None else written(cell)
