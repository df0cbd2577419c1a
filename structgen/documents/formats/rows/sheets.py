"""The cells of one Excel sheet, as the person who saved it saw them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.utils.escape import unescape

from structgen.documents.formats.numerals import whole_number
from structgen.documents.formats.rows.columns import NO_RESULT, BadCell
from structgen.documents.formats.rows.grid import Line
from structgen.documents.formats.rows.merges import Merges
from structgen.documents.formats.rows.number_formats import as_shown
from structgen.documents.formats.rows.number_formats.sections import has_digits
from structgen.documents.formats.rows.openpyxl_internals import (
    number_formats,
    row_parser,
    sheet_xml,
    workbook_xml,
)
from structgen.documents.io import limits
from structgen.documents.io.archives import corrupt
from structgen.errors import InputError

_NAMESPACE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_DATA_TAG, _ROW_TAG, _FORMULA_TAG = (_NAMESPACE + name for name in ("sheetData", "row", "f"))
_COLUMN_TAG = f"{_NAMESPACE}col"
_MOST_TAGS_IN_A_ROW = 250_000  # Excel has 16,384 columns
# The parts of a number format that add no text to a positive number: a locale, the padding at the
# end, and the sections for negative numbers.
_NOT_SHOWN = re.compile(r"^\[\$-\w+\]|(_.)?(;.*)?$")
_CODE_PART = re.compile(r'"[^"]*"|\\.|[-/ ()0]')
_GENERAL = "General"
_EMPTY = (None, _GENERAL)


class Sheet:
    def __init__(self, sheet: Any, name: str) -> None:
        """`name` is the workbook's, for messages."""
        self.hidden_columns: list[range] = []  # counted from 0; known once a line has been read
        self._sheet = sheet
        self._name = name

    def lines(self) -> Iterator[Line]:
        try:
            yield from self._lines()
        except InputError:
            raise
        except Exception:  # a parser of XML, numbers and dates fails in many ways
            raise corrupt(self._name) from None

    def _lines(self) -> Iterator[Line]:
        book = self._sheet.parent
        parse_row, formats = row_parser(self._sheet), number_formats(book)
        # Not openpyxl's `calculation.fullCalcOnLoad`, which is true if the file does not say.
        is_uncalculated = b'fullCalcOnLoad="1"' in workbook_xml(book)
        with sheet_xml(self._sheet) as xml:
            merges = Merges[tuple[object, str]](xml, self._name)
        with sheet_xml(self._sheet) as xml:
            for row in self._row_elements(xml):
                number, cells = parse_row(row)
                own: dict[int, tuple[object, str]] = {}
                for cell, element in zip(cells, row, strict=True):
                    # A formula that gives "" is a string; XlsxWriter stores 0 for every result.
                    is_blank = cell["value"] is None and element.get("t") != "str"
                    has_no_result = is_blank or (is_uncalculated and cell["value"] == 0)
                    if has_no_result and element.find(_FORMULA_TAG) is not None:
                        own[cell["column"] - 1] = (NO_RESULT, _GENERAL)
                    elif cell["value"] is not None:
                        own[cell["column"] - 1] = _value(cell, formats.get(cell["style_id"], ""))
                above = merges.reaching(number, own)
                if own.keys() <= above.keys():  # it only makes the row above it taller
                    own, above = {}, {}
                own |= {at: cell or _EMPTY for at, cell in above.items()}
                found = [own.get(at, _EMPTY) for at in range(max(own, default=-1) + 1)]
                values, codes = [value for value, _ in found], [code for _, code in found]
                yield Line(number, values, None, codes, tuple(above), _is_hidden(row))
        if merges.is_damaged:
            raise corrupt(self._name)

    def _row_elements(self, xml: IO[bytes]) -> Iterator[Element]:
        parents: list[Element] = []
        tags = 0
        for event, element in iterparse(xml, ("start", "end")):
            if event == "start":
                parents.append(element)
                tags += 1
                if len(parents) > limits.MAX_NESTING:
                    raise limits.too_deep(self._name, limits.MAX_NESTING)
                if tags > _MOST_TAGS_IN_A_ROW:
                    raise limits.too_many(self._name, _MOST_TAGS_IN_A_ROW, "tags in a row")
                continue
            parents.pop()
            if element.tag == _DATA_TAG:
                return
            if element.tag == _COLUMN_TAG and _is_hidden(element):
                first, last = (whole_number(element.get(end), 1) for end in ("min", "max"))
                self.hidden_columns.append(range(first - 1, last))
            if element.tag == _ROW_TAG:
                yield element
                parents[-1].remove(element)
                tags = 0


def _is_hidden(element: Element) -> bool:
    return element.get("hidden") in ("1", "true")


def _value(cell: dict[str, Any], code: str) -> tuple[object, str]:
    """What an id or a label is made from, and the format that it has yet to be shown in."""
    value = cell["value"]
    if cell["data_type"] == "e":
        return BadCell(f"holds the error {value}. Correct the cell.", value), code
    if isinstance(value, str):
        return re.sub("\r\n?", "\n", unescape(value)), code
    is_whole = cell["data_type"] == "n" and value >= 0 and float(value).is_integer()
    if is_whole and (layout := _code_layout(code)):
        return as_shown(int(value), layout), _GENERAL
    return value, code


@lru_cache(maxsize=256)
def _code_layout(number_format: str) -> str | None:
    """Of a format that makes codes of whole numbers, such as 00000, 000-00 or "A"000."""
    layout = _NOT_SHOWN.sub("", number_format)
    if _CODE_PART.sub("", layout) or not has_digits(layout):
        return None
    return None if as_shown(1, layout) == "1" else layout
