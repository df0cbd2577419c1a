"""A workbook, made from JSON Lines records once they are all there."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from structgen.documents.records import read_records
from structgen.documents.writers.columns import Table
from structgen.documents.writers.kinds import Choice
from structgen.documents.writers.xlsx import texts
from structgen.documents.writers.xlsx.cells import TEXT, Cell, cell
from structgen.documents.writers.xlsx.sheets import ID, OTHERS, Row, Sheet, Sheets
from structgen.documents.writers.xlsx.survey import MOST_ROWS, Survey, check_size
from structgen.errors import OptionError
from structgen.extras import import_extra

_HEADER, _DOUBT, _FAILURE = "FFDDE5F0", "FFFFF2CC", "FFF8D7DA"
_MARGIN = 2
_EXACT_WIDTHS = (16, 10, 24, 8, 100)


def import_openpyxl() -> Any:
    return import_extra("openpyxl", "excel", "Writing a workbook", OptionError)


def write_workbook(lines: IO[bytes], name: str, table: Table, sink: IO[bytes]) -> None:
    """Reads `lines` twice: for the sizes of the sheets, and for their cells."""
    from lxml.etree import LxmlError

    sheets = Sheets(table)

    def rows() -> Iterator[tuple[int, Row]]:
        lines.seek(0)
        for number, record in enumerate(read_records(lines, name), 1):
            yield from ((number, row) for row in sheets.rows(record, number))

    surveys = {sheet: Survey(sheet) for sheet in sheets.documents.all()}
    for _, row in rows():
        surveys[row.sheet].see(row.cells)
    openpyxl = import_openpyxl()
    book = openpyxl.Workbook(write_only=True)
    try:
        _fill(book, sheets.table, surveys, rows())
        with ZipFile(sink, "w", ZIP_DEFLATED) as archive:  # `save` leaves it open after a fault
            openpyxl.writer.excel.ExcelWriter(book, archive).save()
    except LxmlError as error:  # openpyxl keeps each sheet in a temporary file
        raise OSError(errno.EIO, f"a sheet has no room in the temporary folder ({error})") from None
    finally:
        for worksheet in book.worksheets:
            with suppress(Exception):  # after a fault, or its destructor would try and complain
                worksheet.close()
    for survey in surveys.values():
        survey.warn()


def _fill(
    book: Any, table: Table, surveys: dict[Sheet, Survey], rows: Iterable[tuple[int, Row]]
) -> None:
    pages = {sheet: _page(book, sheet, survey, table) for sheet, survey in surveys.items()}
    exact = None
    for number, (sheet, values, doubtful) in rows:
        cells: list[Cell | None] = []
        tints = dict.fromkeys(doubtful, _DOUBT)
        if not sheet.positions and values["status"] == "failed":
            tints["status"] = _FAILURE
        for name, kind in sheet.columns.items():
            if (value := values[name]) is None:
                cells.append(None)
            elif name == "min_confidence" and not sheet.positions:
                cells.append(Cell(round(value, 12), "0.00"))
            else:
                cells.append(made := cell(value, kind))
                text = made.content
                if isinstance(text, str) and texts.needs_exact_copy(text, texts.in_cell(text)):
                    exact = exact or _exact_page(book)
                    for part, piece in enumerate(texts.exact_pieces(text), 1):
                        place = (values[ID], number, f"{sheet.title}: {name}", part, piece)
                        exact.append([None if v is None else cell(v, "text") for v in place])
        pages[sheet].append(cells, [tints.get(name) for name in sheet.columns] if tints else ())


def _page(book: Any, sheet: Sheet, survey: Survey, table: Table) -> _Page:
    page = _Page(book, sheet.title, survey.widths)
    rare = {OTHERS, "error", "not_read", "min_confidence", table.later.get("attempt")}
    hidden = (survey.empty & rare | {table.later["text_digest"]}) - sheet.flat.columns.keys()
    for name, kind in sheet.columns.items():
        page.columns[name].hidden = name in hidden
        if kind == "text" or isinstance(kind, Choice):
            page.columns[name].number_format = TEXT  # so that 007 stays 007 when it is typed
    page.begin(survey.rows)
    return page


def _exact_page(book: Any) -> _Page:
    page = _Page(
        book, texts.EXACT_SHEET, dict(zip(texts.EXACT_COLUMNS, _EXACT_WIDTHS, strict=True))
    )
    page.begin(None)
    return page


class _Page:
    """One worksheet. Each row goes to a temporary file at once."""

    def __init__(self, book: Any, title: str, widths: dict[str, int]) -> None:
        from openpyxl.utils import get_column_letter

        self._sheet = book.create_sheet(title)
        self._rows = 0
        self._styled: dict[tuple[int, str, str | None], Any] = {}
        self.columns = {}
        for number, (name, width) in enumerate(widths.items(), 1):
            self._last = get_column_letter(number)
            self.columns[name] = self._sheet.column_dimensions[self._last]
            self.columns[name].width = width + _MARGIN

    def begin(self, rows_to_filter: int | None) -> None:
        self._sheet.freeze_panes = "B2"
        if rows_to_filter:
            self._sheet.auto_filter.ref = f"A1:{self._last}{rows_to_filter}"
        self.append([Cell(name, TEXT) for name in self.columns], [_HEADER] * len(self.columns))

    def append(self, cells: Sequence[Cell | None], tints: Sequence[str | None] = ()) -> None:
        self._rows += 1
        check_size(self._sheet.title, self._rows, MOST_ROWS, "rows")
        pairs = zip(cells, tints or [None] * len(cells), strict=True)
        self._sheet.append([self._cell(index, *pair) for index, pair in enumerate(pairs)])

    def _cell(self, index: int, given: Cell | None, tint: str | None) -> Any:
        if given is None and tint is None:
            return None
        content, number_format = given or Cell(None, self._format_of_column(index))
        key = index, number_format, tint
        if key not in self._styled:  # styling costs more than writing, so a cell is used again
            self._styled[key] = self._new_cell(number_format, tint)
        made = self._styled[key]
        if isinstance(content, str):
            made.value = texts.escaped(texts.in_cell(content))
            made.data_type = "s"  # openpyxl takes "=1" for a formula, and "#N/A" for an error
        else:
            made.value = content
        return made

    def _format_of_column(self, index: int) -> str:
        return str(list(self.columns.values())[index].number_format)

    def _new_cell(self, number_format: str, tint: str | None) -> Any:
        from openpyxl.cell import WriteOnlyCell
        from openpyxl.styles import Alignment, Font, PatternFill

        made = WriteOnlyCell(self._sheet)
        made.number_format, made.alignment = number_format, Alignment(vertical="top")
        if tint is not None:
            made.fill = PatternFill("solid", fgColor=tint)
        if tint == _HEADER:
            made.font = Font(name=made.font.name, size=made.font.size, bold=True)
        return made
