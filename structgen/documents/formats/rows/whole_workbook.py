"""A workbook as one text, for one that is attached: its rows belong to the message."""

from __future__ import annotations

from collections.abc import Iterator

from structgen.documents.document import Document
from structgen.documents.formats.lines import RowPlace, joined, row_lines, tables_of
from structgen.documents.formats.rows.columns import BadCell
from structgen.documents.formats.rows.excel import open_workbook
from structgen.documents.io import limits
from structgen.documents.io.files import File


def whole_workbook(file: File) -> Document:
    text = joined(lines := list(_workbook_lines(file)))
    return Document(text, tables=tables_of(lines, text, number_locale="en"))


def _workbook_lines(file: File) -> Iterator[str]:
    size = 0
    with open_workbook(file) as book:
        from structgen.documents.formats.rows.sheets import sheet_lines  # needs the extra

        for sheet in book.worksheets:
            yield f"\n[Sheet: {sheet.title}]"
            for line in sheet_lines(sheet, file.name):
                cells = [_cell_text(cell) for cell in line.cells]
                if (size := size + sum(len(cell) + 3 for cell in cells)) > limits.MAX_TEXT_BYTES:
                    raise limits.too_large(file.name, limits.MAX_TEXT_BYTES)
                yield from row_lines([[cell] for cell in cells], RowPlace(sheet.title))


def _cell_text(cell: object) -> str:
    return "#N/A" if isinstance(cell, BadCell) else "" if cell is None else str(cell)
