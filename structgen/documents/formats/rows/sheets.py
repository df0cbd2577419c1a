"""The cells of one Excel sheet, as the person who saved it saw them.

This drives openpyxl's row parser itself. Its `iter_rows` trusts the size that a sheet declares,
keeps something of every row, and cannot tell an empty cell from a formula without a result.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import DATA_TAG, FORMULA_TAG, ROW_TAG, WorkSheetParser

from structgen.documents.formats.rows.columns import BadCell
from structgen.documents.formats.rows.table import Line
from structgen.documents.io import limits
from structgen.documents.io.archives import corrupt
from structgen.errors import InputError

_MOST_TAGS_IN_A_ROW = 250_000  # Excel has 16,384 columns
_NO_RESULT = BadCell(
    "is a formula whose result was never saved. Open the file in a spreadsheet and save it."
)
# A locale, the padding at the end, and the sections for negative numbers.
_NOT_SHOWN = re.compile(r"^\[\$-\w+\]|(_.)?(;.*)?$")
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([-/ ()])|(0)|(.)')


def sheet_lines(sheet: Any, name: str) -> Iterator[Line]:
    book = sheet.parent
    parser = WorkSheetParser(
        None,
        sheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=book._date_formats,
        timedelta_formats=book._timedelta_formats,
    )
    try:
        is_uncalculated = _is_uncalculated(book)
        with sheet._get_source() as xml:
            for row in _row_elements(xml, name):
                number, cells = parser.parse_row(row)
                parser.row_dimensions.clear()
                values: dict[int, object] = {}
                for cell, element in zip(cells, row, strict=True):
                    # A formula that gives "" is a string; XlsxWriter stores 0 for every result.
                    is_blank = cell["value"] is None and element.get("t") != "str"
                    has_no_result = is_blank or (is_uncalculated and cell["value"] == 0)
                    if has_no_result and element.find(FORMULA_TAG) is not None:
                        values[cell["column"]] = _NO_RESULT
                    elif cell["value"] is not None:
                        values[cell["column"]] = _value(ReadOnlyCell(sheet, **cell))
                yield Line(number, [values.get(i + 1) for i in range(max(values, default=0))])
    except InputError:
        raise
    except Exception:  # a parser of XML, numbers and dates fails in many ways
        raise corrupt(name) from None


def _is_uncalculated(book: Any) -> bool:
    """openpyxl's own `calculation` says so of any workbook that does not deny it."""
    archive, part = book._archive, "xl/workbook.xml"
    return part in archive.NameToInfo and b'fullCalcOnLoad="1"' in archive.read(part)


def _row_elements(xml: IO[bytes], name: str) -> Iterator[Element]:
    parents: list[Element] = []
    tags = 0
    for event, element in iterparse(xml, ("start", "end")):
        if event == "start":
            parents.append(element)
            tags += 1
            if len(parents) > limits.MAX_NESTING:
                raise limits.too_deep(name, limits.MAX_NESTING)
            if tags > _MOST_TAGS_IN_A_ROW:
                raise limits.too_many(name, _MOST_TAGS_IN_A_ROW, "tags in a row")
            continue
        parents.pop()
        if element.tag == DATA_TAG:
            return
        if element.tag == ROW_TAG:
            yield element
            parents[-1].remove(element)
            tags = 0


def _value(cell: Any) -> object:
    value = cell.value
    if cell.data_type == "e":
        return BadCell(f"holds the error {value}. Correct the cell.")
    if isinstance(value, str):
        return re.sub("\r\n?", "\n", unescape(value))
    is_whole = cell.data_type == "n" and value >= 0 and float(value).is_integer()
    if is_whole and (layout := _digit_layout(cell.number_format)):
        digits = f"{int(value):0{len(layout) - 1}}"
        spare = len(digits) - (len(layout) - 1)  # these go before the first place
        places = ["", digits[: spare + 1], *digits[spare + 1 :]]
        return "".join(place + text for place, text in zip(places, layout, strict=True))
    return value


@lru_cache(maxsize=256)
def _digit_layout(number_format: str) -> list[str] | None:
    """The text around each digit of a format for codes, such as 00000, 000-00 or "A"000."""
    layout = [""]
    for part in _FORMAT_PART.finditer(_NOT_SHOWN.sub("", number_format)):
        if part[5] is not None:
            return None
        if part[4] is not None:
            layout.append("")
        else:
            layout[-1] += part[1] or part[2] or part[3] or ""
    is_plain = len(layout) == 2 and not "".join(layout).strip()
    return None if len(layout) == 1 or is_plain else layout
