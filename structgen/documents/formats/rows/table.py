"""A grid of cells as people lay it out: perhaps a title, then a header, then rows with gaps."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from structgen.documents.document import Document
from structgen.documents.formats.rows.columns import BadCell, Columns, choose_columns
from structgen.documents.formats.rows.fields import ID, TEXT, listed
from structgen.documents.formats.rows.grid import Line, are_names, filled, has_name, has_text_name
from structgen.documents.formats.rows.headers import Headers
from structgen.documents.options import ReadOptions
from structgen.errors import InputError, OptionError

SAMPLE_ROWS = 100  # in which the header, and a column that could be the text, are looked for

_log = logging.getLogger("structgen")


class NoRows(InputError):
    """A table has a header and nothing below it."""


class Table:
    """Building it reads up to the row that names the text column, or `SAMPLE_ROWS` if none does."""

    def __init__(
        self, name: str, lines: Iterable[Line], options: ReadOptions, *, is_sheet: bool = False
    ) -> None:
        self._name = name
        self._lines = iter(lines)
        self._options = options
        self._is_sheet = is_sheet
        self._unit = "row" if is_sheet else "line"
        self._opening: list[Line] = []
        self._after_gaps: set[int] = set()  # the numbers of its lines that follow an empty one
        self.names_the_text = self._read_opening()

    @property
    def width(self) -> int:
        """The most cells that a row of the opening fills."""
        return max((len(filled(line.cells)) for line in self._opening), default=0)

    def documents(self, source: str, numbers: Iterator[int]) -> Iterator[Document]:
        """Rows of a table that has no ids take theirs from `numbers`."""
        start = len(self._opening) - 1 if self.names_the_text else self._header_by_shape()
        header, sample = self._opening[start], self._opening[start + 1 :]
        names = [_name(cell) for cell in header.cells]
        no_rows = NoRows(f"{self._name} has a header but no rows. Check that it was saved.")
        if not (sample or self.names_the_text):
            raise no_rows
        columns = choose_columns(self._name, names, [each.cells for each in sample], self._options)
        if start:
            where = f"{self._unit} {header.number}"
            _log.warning("%s has its header in %s; what is above is not read.", self._name, where)
        is_empty = True
        for document in self._rows(header, columns, chain(sample, self._lines), source, numbers):
            is_empty = False
            yield document
        if is_empty:
            raise no_rows

    def _rows(
        self,
        header: Line,
        first: Columns,
        lines: Iterable[Line],
        source: str,
        numbers: Iterator[int],
    ) -> Iterator[Document]:
        id_name = self._options.id_field or ID if first.id is None else first.names[first.id]
        headers = Headers(self._name, self._unit, header, first.text, id_name)
        columns: Columns | OptionError = first
        has_warned = False
        for current, line in headers.rows(lines):
            if current is not header:
                header, columns = current, self._columns_anew(current, first)
            if line.is_hidden and not has_warned:
                has_warned = True
                message = "%s has hidden rows, which are read too. The first is row %d."
                _log.warning(message, self._name, line.number)
            place, origin = f"{self._name}, {self._unit} {line.number}", f"{source}:{line.number}"
            count = next(numbers)
            number = count if first.id is None else None  # or it could clash with an id
            if isinstance(columns, OptionError):
                yield Document("", id=number, source=origin, error=f"{place}: {columns}")
                continue
            text = line.shown(columns.text) or line.cell(columns.text)  # a format may hide it
            document = columns.document(text, line.cell(columns.id), place, origin, number)
            if error := line.error or self._misfit(line.cells, columns.names, columns.text):
                document = Document("", id=document.id, source=origin, error=f"{place} {error}")
            yield document

    def _columns_anew(self, header: Line, first: Columns) -> Columns | OptionError:
        """Those of a later header: the ones with the first header's names, if it has them."""
        names, options = [_name(cell) for cell in header.cells], self._options
        if (text := first.names[first.text]) and (options.text_field or has_name(names, text)):
            options = replace(options, text_field=text)
        if options.id_field and first.id is not None:
            options = replace(options, id_field=first.names[first.id] or options.id_field)
        try:
            return choose_columns(f"The header in {self._unit} {header.number}", names, [], options)
        except OptionError as error:
            return error

    def _read_opening(self) -> bool:
        """Fill `_opening`, and tell whether its last row is a header that names the text column."""
        stated, follows_gap = self._options.text_field, False
        for line in self._lines:
            if not line.error and not filled(line.cells):
                follows_gap = True
                continue
            self._opening.append(line)
            if follows_gap:
                self._after_gaps.add(line.number)
            is_named = not (stated or "").isdigit() and has_name(line.cells, stated or TEXT)
            if is_named and (stated or not self._is_data(line.cells, follows_gap)):
                return True
            if len(self._opening) == SAMPLE_ROWS:
                break
            follows_gap = False
        return False

    def _is_data(self, cells: Sequence[object], follows_gap: bool) -> bool:
        """Whether a row with a cell "text" is data after all, as in a column of message types."""
        if has_name(cells, self._options.id_field or ID) or (follows_gap and are_names(cells)):
            return False
        width = max(2, len(filled(cells)) - 1)  # a data frame's index column has no name
        above = (line.cells for line in self._opening[:-1])
        return any(len(filled(each)) >= width and are_names(each) for each in above)

    def _header_by_shape(self) -> int:
        """The first row that is as full as most rows are. A title fills fewer cells."""
        if not self._opening:
            raise InputError(f"{self._name} is empty. Check that it was saved.")
        if (first := self._opening[0]).error:
            raise InputError(f"{self._name}, {self._unit} {first.number} {first.error}")
        widths = [len(filled(line.cells)) for line in self._opening]
        counts = Counter(width for width in widths if width > 1)
        usual = max(counts, key=lambda width: (counts[width], width), default=1)
        index = next((i for i, width in enumerate(widths) if width >= usual), 0)
        above = self._opening[index - 1].cells if index else []
        lacks_one_name = 0 < len(filled(above)) == usual - 1 and are_names(above)
        if lacks_one_name and not are_names(self._opening[index].cells):
            index -= 1
        index = max(index, self._header_by_names())
        cells = self._opening[index].cells
        if not are_names(cells) and not (self._options.text_field or "").isdigit():
            raise OptionError(
                f'{self._name} has no "{self._options.text_field or TEXT}" column, and may have '
                f"no header: it begins with {listed(map(_name, filled(cells)))}. Add a row of "
                "column names, or name one of these with --text-field."
            )
        if not are_names(cells):
            _log.warning("%s: %s is read as the header.", self._name, listed(map(_name, cells)))
        return index

    def _header_by_names(self) -> int:
        """The index of a header below notes that are as wide as it is; 0 if no row stands out.

        "ID" and "comment" can be values too. So the row must be the only one with such a name, and
        must either have both kinds of name or follow an empty row.
        """
        id_field = self._options.id_field or ID
        signs = [
            has_name(each.cells, id_field) + has_text_name(each.cells) for each in self._opening
        ]
        found = [index for index, count in enumerate(signs) if count]
        if len(found) != 1 or not are_names((line := self._opening[found[0]]).cells):
            return 0
        is_sure = signs[found[0]] == 2 or line.number in self._after_gaps
        return found[0] if is_sure and line is not self._opening[-1] else 0

    def _misfit(self, cells: Sequence[object], names: Sequence[str], text: int) -> str | None:
        """The error for a CSV row with too many or too few cells, whose columns may be shifted."""
        if self._is_sheet or text < len(cells) <= len(names):
            return None
        named = max((index + 1 for index, name in enumerate(names) if name), default=0)
        if len(cells) > len(names) and not filled(cells[named:]):
            return None
        return (
            f"has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header has {len(names)}. "
            "Put quotes around each cell that holds the delimiter or a line break."
        )


def _name(cell: object) -> str:
    return "" if isinstance(cell, BadCell | None) else str(cell).strip()
