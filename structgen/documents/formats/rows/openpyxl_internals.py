"""All that is used of openpyxl's private parts. pyproject.toml stops at the last tested version.

The public `iter_rows` will not do: it keeps something of every row in memory, sets no limit on the
XML, and cannot tell an empty cell from a formula that has no result.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import IO, Any
from xml.etree.ElementTree import Element

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from structgen.documents.formats.rows.number_formats.sections import has_digits

# openpyxl has 44 without its semicolons, and lacks the formats of East Asia and Thailand.
_LOCAL_DATES = frozenset((*range(27, 37), *range(50, 59), *range(71, 79), 80, 81))
_THAI_NUMBERS = {59: 1, 60: 2, 61: 3, 62: 4, 67: 9, 68: 10, 69: 12, 70: 13}
_BUILT_IN = {
    **BUILTIN_FORMATS,
    44: BUILTIN_FORMATS[43].replace("* ", '"$"* '),
    **{thai: BUILTIN_FORMATS[usual] for thai, usual in _THAI_NUMBERS.items()},
}


def load_workbook(file: IO[bytes]) -> Any:
    """openpyxl deletes each "x005F_" from shared texts, after which "_x0041_" would be an "A"."""
    reader = ExcelReader(file, read_only=True, keep_links=False)

    def read_strings() -> None:
        if (part := reader.package.find(SHARED_STRINGS)) is not None:
            with reader.archive.open(part.PartName[1:]) as xml:
                for _, element in iterparse(xml):
                    if element.tag == f"{{{SHEET_MAIN_NS}}}si":
                        reader.shared_strings.append(Text.from_tree(element).content)
                        element.clear()

    reader.read_strings = read_strings
    reader.read()
    return reader.wb


def sheet_xml(sheet: Any) -> IO[bytes]:
    xml: IO[bytes] = sheet._get_source()
    return xml


def workbook_xml(book: Any) -> bytes:
    part = "xl/workbook.xml"
    return bytes(book._archive.read(part)) if part in book._archive.namelist() else b""


def number_formats(book: Any) -> dict[int, str]:
    """By a cell's `style_id`."""
    codes = _BUILT_IN | dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    return {at: codes.get(style.numFmtId, "General") for at, style in enumerate(book._cell_styles)}


def row_parser(sheet: Any) -> Callable[[Element], tuple[int, list[dict[str, Any]]]]:
    """It turns a `row` element into its number and, for each cell, its column, value and style."""
    book = sheet.parent
    codes = number_formats(book)
    # openpyxl takes the letters of `0.00 USD` for those of a date.
    dates = {at for at in book._date_formats if not has_digits(codes[at])}
    dates.update(at for at, style in enumerate(book._cell_styles) if style.numFmtId in _LOCAL_DATES)
    parser = WorkSheetParser(
        None,
        sheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=dates,
        timedelta_formats=book._timedelta_formats,
    )

    def parse(row: Element) -> tuple[int, list[dict[str, Any]]]:
        number, cells = parser.parse_row(row)
        parser.row_dimensions.clear()  # it would grow with every row
        return number, cells

    return parse
