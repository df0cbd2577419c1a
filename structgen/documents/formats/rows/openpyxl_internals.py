"""All that is used of openpyxl's private parts. pyproject.toml stops at the last tested version.

The public `iter_rows` will not do: it keeps something of every row in memory, sets no limit on the
XML, and cannot tell an empty cell from a formula that has no result.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import IO, Any
from xml.etree.ElementTree import Element

from openpyxl.worksheet._reader import WorkSheetParser


def sheet_xml(sheet: Any) -> IO[bytes]:
    xml: IO[bytes] = sheet._get_source()
    return xml


def workbook_xml(book: Any) -> bytes:
    part = "xl/workbook.xml"
    return bytes(book._archive.read(part)) if part in book._archive.namelist() else b""


def row_parser(sheet: Any) -> Callable[[Element], tuple[int, list[dict[str, Any]]]]:
    """It turns a `row` element into its number and, for each cell, `ReadOnlyCell`'s arguments."""
    book = sheet.parent
    parser = WorkSheetParser(
        None,
        sheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=book._date_formats,
        timedelta_formats=book._timedelta_formats,
    )

    def parse(row: Element) -> tuple[int, list[dict[str, Any]]]:
        number, cells = parser.parse_row(row)
        parser.row_dimensions.clear()  # it would grow with every row
        return number, cells

    return parse
