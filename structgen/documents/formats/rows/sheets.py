"""The cells of one Excel sheet, as the person who saved it saw them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.escape import unescape

from structgen.documents.formats.rows.columns import BadCell
from structgen.documents.formats.rows.openpyxl_internals import row_parser, sheet_xml, workbook_xml
from structgen.documents.formats.rows.table import Line
from structgen.documents.io import limits
from structgen.documents.io.archives import corrupt
from structgen.errors import InputError

_NAMESPACE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_DATA_TAG, _ROW_TAG, _FORMULA_TAG = (_NAMESPACE + name for name in ("sheetData", "row", "f"))
_MOST_TAGS_IN_A_ROW = 250_000  # Excel has 16,384 columns
_NO_RESULT = BadCell(
    "is a formula whose result was never saved. Open the file in a spreadsheet and save it."
)
# The parts of a number format that add no text to a positive number: a locale, the padding at the
# end, and the sections for negative numbers.
_NOT_SHOWN = re.compile(r"^\[\$-\w+\]|(_.)?(;.*)?$")
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([-/ ()])|(0)|(.)')


def sheet_lines(sheet: Any, name: str) -> Iterator[Line]:
    parse_row = row_parser(sheet)
    try:
        # Not openpyxl's `calculation.fullCalcOnLoad`, which is true if the file does not say.
        is_uncalculated = b'fullCalcOnLoad="1"' in workbook_xml(sheet.parent)
        with sheet_xml(sheet) as xml:
            for row in _row_elements(xml, name):
                number, cells = parse_row(row)
                values: dict[int, object] = {}
                for cell, element in zip(cells, row, strict=True):
                    # A formula that gives "" is a string; XlsxWriter stores 0 for every result.
                    is_blank = cell["value"] is None and element.get("t") != "str"
                    has_no_result = is_blank or (is_uncalculated and cell["value"] == 0)
                    if has_no_result and element.find(_FORMULA_TAG) is not None:
                        values[cell["column"]] = _NO_RESULT
                    elif cell["value"] is not None:
                        values[cell["column"]] = _value(ReadOnlyCell(sheet, **cell))
                yield Line(number, [values.get(i + 1) for i in range(max(values, default=0))])
    except InputError:
        raise
    except Exception:  # a parser of XML, numbers and dates fails in many ways
        raise corrupt(name) from None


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
        if element.tag == _DATA_TAG:
            return
        if element.tag == _ROW_TAG:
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
        spare = len(digits) - (len(layout) - 1)  # digits beyond those of the format go first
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
