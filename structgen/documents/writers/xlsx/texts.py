"""Texts in cells. One that a cell cannot keep is shown as well as can be, and stored elsewhere."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structgen.documents.records import text_digest
from structgen.documents.writers.json import encode_json

EXACT_SHEET = "exact texts"
EXACT_COLUMNS = ("id", "record", "column", "part", "json")
CUT_MARK = f'… [whole in the sheet "{EXACT_SHEET}"'

_MOST_UNITS = 32_767  # of UTF-16 in a cell
_PIECE = _MOST_UNITS // 8  # so many characters fit, however each is escaped

_NOT_XML = "\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff"
# A workbook spells a character as _x0001_, and LibreOffice reads fewer digits too. An underscore
# that would open such a spelling is itself spelt so.
_OPENING = f"_(?=x[0-9A-Fa-f]{{1,4}}[_{_NOT_XML}])"
_ESCAPED = re.compile(f"[{_NOT_XML}]|{_OPENING}")
# LibreOffice loses half a surrogate pair, and spellings that share an underscore.
_LOST = re.compile(f"[\ud800-\udfff]|_(?=x[0-9A-Fa-f]{{4}}([{_NOT_XML}]|{_OPENING}))")


def escaped(text: str) -> str:
    """As a workbook's XML holds it."""
    return _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def in_cell(text: str) -> str:
    """The text itself, or the nearest that a cell can hold."""
    shown = _LOST.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    if _fits(shown):
        return shown
    mark, length = f"{CUT_MARK}, {text_digest(text)}]", _MOST_UNITS - 100
    while not _fits(shown[:length] + mark):
        length //= 2
    return shown[:length] + mark


def needs_exact_copy(text: str, shown: str) -> bool:
    # LibreOffice turns every line end into a line feed, once a cell has one.
    return shown != text or ("\r" in text and "\n" in text)


def exact_pieces(text: str) -> Iterator[str]:
    """JSON strings that each fit in a cell, and that no spreadsheet changes."""
    for start in range(0, len(text), _PIECE):
        piece = encode_json(text[start : start + _PIECE]).decode()
        yield _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", piece)


def _fits(text: str) -> bool:
    """Measured with its escapes, because openpyxl cuts what it is given."""
    return len(text) <= _PIECE or len(escaped(text).encode("utf-16-le")) <= 2 * _MOST_UNITS
