"""Headers below the first one, as in files that were joined and in paged reports."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator

from structgen.documents.formats.rows.fields import listed, plain_name
from structgen.documents.formats.rows.grid import Line, are_names, filled, has_text_name

_LONGEST_NAME = 200

_log = logging.getLogger("structgen")


class Headers:
    def __init__(self, table: str, unit: str, first: Line, text: int, id_name: str) -> None:
        """`text` is the index of the column that holds or names the documents."""
        self._table, self._unit, self._first, self._text_column = table, unit, first, text
        names = _names(first)
        self._text, self._id = plain_name(first.cell(text) or ""), plain_name(id_name)
        self._known = set(filter(None, names))
        spellings = {*map(str, filled(first.cells)), *self._known, id_name}
        self._spellings = {each.strip().casefold() for each in spellings}
        self._has_doubted = False

    def rows(self, lines: Iterable[Line]) -> Iterator[tuple[Line, Line]]:
        """Each line that holds data, after the header that it stands under."""
        header, follows_header = self._first, True
        for line in lines:
            if not line.error and not filled(line.cells):
                continue
            if follows_header and self._text_column in line.merged:  # a header of two rows
                continue
            follows_header = not line.error and (
                line.cells == header.cells or self._is_header(line)
            )
            if not follows_header:
                yield header, line
            elif _names(line) != _names(header):
                header = line
                message = "%s has another header in %s %d, by which the rows below it are read: %s."
                _log.warning(message, self._table, self._unit, line.number, listed(line.cells))

    def _is_header(self, line: Line) -> bool:
        """A name alone proves little, as "text" is also a type of message."""
        short = (cell for cell in line.cells if isinstance(cell, str) and len(cell) < _LONGEST_NAME)
        if self._spellings.isdisjoint(cell.strip().casefold() for cell in short):
            return False  # as nearly every row, so this is kept cheap
        names = set(filter(None, _names(line)))
        shared = names & self._known
        if len(shared) > 1 and shared == names:
            return True
        if not are_names([cell for cell in line.cells if plain_name(cell) not in shared]):
            return False
        if self._id in names and (self._text in names or has_text_name(line.cells)):
            return True
        if shared.isdisjoint((self._text, self._id)):
            return False
        as_text = plain_name(line.cell(self._text_column) or "")
        is_prose = " " in as_text and as_text not in shared
        if len(shared) > 1 and (shared == self._known or not is_prose):
            return True
        if not is_prose and len(names) > 1 and not self._has_doubted:
            self._has_doubted = True
            _log.warning(
                "%s, %s %d is read as a row, but may be another header: %s. If it is one, save "
                "the rows from there on as a file of their own.",
                *(self._table, self._unit, line.number, listed(line.cells)),
            )
        return False


def _names(line: Line) -> list[str]:
    names = ["" if cell is None else plain_name(cell) for cell in line.cells]
    while names and not names[-1]:
        names.pop()
    return names
