"""An attached file as one text. A table is given whole, as its rows belong to the message."""

from __future__ import annotations

from collections.abc import Iterator

from structgen.documents.document import Document
from structgen.documents.formats.lines import RowPlace, joined, row_lines, tables_of
from structgen.documents.formats.rows.columns import BadCell
from structgen.documents.formats.rows.excel import open_workbook
from structgen.documents.formats.table import FORMATS, detect_format
from structgen.documents.io import limits
from structgen.documents.io.files import File, in_memory
from structgen.documents.options import ReadOptions
from structgen.errors import InputError


def read_attachment(name: str, data: bytes, encoding: str | None) -> Document:
    file = in_memory(name, data, encoding)
    found = detect_format(file, None)
    if not FORMATS[found].has_rows and found != "mail":  # `Transcriber` follows attached mail
        return next(FORMATS[found].read(file, ReadOptions(encoding=encoding)))
    if found == "excel":
        text = joined(lines := list(_workbook_lines(file)))
        return Document(text, tables=tables_of(lines, text, number_locale="en"))
    if not FORMATS[found].is_text:
        raise InputError(f"{name} is {FORMATS[found].kind}. Save it as a file of its own.")
    return Document(file.read())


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
