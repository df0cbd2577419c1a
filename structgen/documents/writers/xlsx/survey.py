"""What must be known of a sheet before its first row is written."""

from __future__ import annotations

import logging
from typing import Any

from structgen.documents.writers.xlsx.cells import TEXT, cell, is_typed
from structgen.documents.writers.xlsx.sheets import Sheet
from structgen.errors import OptionError

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384

_ROWS_MEASURED = 500
_WIDEST = 50
_FILTER_BUTTON = 3

_log = logging.getLogger("structgen")


class Survey:
    def __init__(self, sheet: Sheet) -> None:
        self.rows = 1  # with the header
        self.widths = {name: min(len(name) + _FILTER_BUTTON, _WIDEST) for name in sheet.columns}
        self.empty = set(sheet.columns)
        self._sheet = sheet
        self._typed = {name: kind for name, kind in sheet.flat.columns.items() if is_typed(kind)}
        self._misfits: dict[str, str] = {}
        check_size(sheet.title, len(sheet.columns), MOST_COLUMNS, "columns")

    def see(self, cells: dict[str, Any]) -> None:
        self.rows += 1
        check_size(self._sheet.title, self.rows, MOST_ROWS, "rows")
        for name, kind in self._sheet.columns.items():
            if (value := cells[name]) is None:
                continue
            is_measured = self.rows <= _ROWS_MEASURED or name in self.empty or name in self._typed
            self.empty.discard(name)
            if is_measured:  # a number that is too wide would show as ###
                content, number_format = cell(value, kind)
                length = len(str(content if number_format == TEXT else value))
                self.widths[name] = max(self.widths[name], min(length, _WIDEST))
                if number_format == TEXT and name in self._typed:
                    self._misfits.setdefault(name, content)

    def warn(self) -> None:
        message = (
            'The column "%s" of the sheet "%s" has text where a number or a date in Excel would '
            "not be exact, as for %.60s."
        )
        for name, example in self._misfits.items():
            _log.warning(message, name, self._sheet.title, example)


def check_size(title: str, size: int, most: int, unit: str) -> None:
    if size > most:
        raise OptionError(
            f'The sheet "{title}" would have more than the {most:,} {unit} that Excel allows. '
            "Write .csv or .parquet instead."
        )
