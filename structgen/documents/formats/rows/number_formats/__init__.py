"""A cell's value as its number format shows it, with a decimal point and commas for thousands.

A workbook does not say which separators its author saw: those come from the reader's system.
"""

from __future__ import annotations

import datetime
import math
import re
from decimal import Decimal

from structgen.documents.formats.rows.number_formats.digits import general, spelt
from structgen.documents.formats.rows.number_formats.sections import Section, parse

_DASH = re.compile("[-–—]")
_EXCEL_DIGITS = 15
_DAY = datetime.timedelta(days=1)


def as_shown(value: object, code: str) -> object:
    """A text, for all but dates and clock times, whose formats are often ambiguous."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        section = parse(code).text
        return value if section is None else section.around(value)
    if isinstance(value, datetime.timedelta):
        value = value / _DAY
    if isinstance(value, int):
        return _number(Decimal(value), code)
    if isinstance(value, float) and math.isfinite(value):
        # Not the float's exact value, by which 2.675 would be rounded down.
        return _number(Decimal(f"{value:.{_EXCEL_DIGITS}g}"), code)
    return value


def _number(number: Decimal, code: str) -> str:
    layout, size = parse(code), number.copy_abs()
    if (section := layout.section_for(number)) is None:
        return "-" * (number < 0) + general(size)
    text = spelt(size, section.parts).strip()
    if not number and _DASH.search(text) and not any(map(str.isdigit, text)):
        # An accountant's dash for zero would pass for a cell without an amount.
        return spelt(number, layout.numbers[0].parts).strip()
    if number >= 0 or not text or _tells_the_sign(section, layout.section_for(size)):
        return text
    is_rounded_away = text == spelt(Decimal(0), section.parts).strip()
    return text if is_rounded_away else f"-{text}"


def _tells_the_sign(section: Section, positive: Section | None) -> bool:
    """Text has no colours, so a number that is only red for being negative keeps its minus."""
    is_only_coloured = positive is not None and (
        section.marks == positive.marks and section.colour != positive.colour
    )
    return section.is_for_negatives and not is_only_coloured
