"""CSV in which nothing is a formula to a spreadsheet."""

from __future__ import annotations

import re
from collections.abc import Iterable

from structgen.documents.writers.columns import Table
from structgen.documents.writers.json import Record, Send, encode_json
from structgen.documents.writers.kinds import Exact

# Text that a spreadsheet might run as a formula, even after blanks or with a full-width sign. It
# gets an apostrophe in front. So does such text that has apostrophes in front already, so that a
# reader can always get the text back by removing one.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|[\s\x00-\x1f\u200b\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20])")
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
# More than the csv module quotes: an import may split at semicolons and tabs too, and `""` tells
# an empty text from null.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\s|\s\Z|\A\Z')


class CsvWriter:
    def __init__(self, send: Send, table: Table, begun: bool = False) -> None:
        self._send = send
        self._table = table
        self._header = b"" if begun else _line(_cell(name, False) for name in table.columns)
        self._spells_numbers = [
            kind == "mixed" or isinstance(kind, Exact) for kind in table.columns.values()
        ]

    def write(self, record: Record) -> None:
        self._send(self._header + _line(map(_cell, self._table.row(record), self._spells_numbers)))
        self._header = b""

    def close(self) -> None:
        pass


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that keeps it from being a formula."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _line(cells: Iterable[str]) -> bytes:
    return ",".join(cells).encode(errors="backslashreplace") + b"\n"


def _cell(value: object, spells_numbers: bool) -> str:
    if value is None:
        return ""
    if type(value) in (int, float):
        return repr(value)
    text = value if isinstance(value, str) else encode_json(value).decode()
    if _FORMULA.match(text) and not (spells_numbers and _NUMBER.fullmatch(text)):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
