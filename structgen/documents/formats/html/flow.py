"""Where a page's text collects: in lines, and in the cells of tables."""

from __future__ import annotations

import re
from collections.abc import Callable

from structgen.documents.formats.html.seams import settled
from structgen.documents.formats.lines import MOST_COLUMNS_SPANNED, RowPlace, row_lines

_SPACES = re.compile("  +")


class Flow:
    """The lines of a page or of a cell, with white space collapsed as a browser does."""

    def __init__(self) -> None:
        self.label = ""  # of a list item, waiting for its first line
        self._lines: list[str] = []
        self._pieces: list[str] = []
        self._verbatim = 0

    def write(self, text: str) -> None:
        """`text` may have the marks of `seams`."""
        self._pieces.append(text)

    def keep_spacing(self) -> Callable[[], None]:
        """Keep white space as it is, until the returned function is called."""

        def change(step: int) -> None:
            self.end_line()
            self._verbatim += step

        change(1)
        return lambda: change(-1)

    def end_line(self) -> bool:
        """Returns whether the line had any text."""
        text = "".join(self._pieces)
        self._pieces.clear()
        if self._verbatim:
            text = settled(text).strip("\n")
        else:
            text = _SPACES.sub(" ", settled(" ".join(text.split()))).strip()
        if not text.strip():
            return False
        self._lines.append(self.label + text)
        self.label = ""
        return True

    def break_line(self) -> None:
        if not self.end_line():
            self.end_paragraph()

    def end_paragraph(self) -> None:
        self.end_line()
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def end_item(self) -> None:
        self.end_line()
        self.label = ""

    def add(self, lines: list[str]) -> None:
        self.end_line()
        self._lines += lines

    def finish(self) -> list[str]:
        """The lines since the last call."""
        self.end_line()
        lines, self._lines = self._lines, []
        return lines


class Table:
    """Adds each row to `flow` as it ends. A merged cell's text stands once, in its first place."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._cells: list[Flow | None] = []
        self.row = 0
        self._identity = object()
        self._is_header = True  # until the row gets a cell of data
        self._taken_until: dict[int, int] = {}  # by column, the row at which a merged cell ends
        self._begun: set[int] = set()  # the columns in which one begins in this row

    def add_cell(self, columns: int, rows: int, *, is_header: bool) -> Flow:
        self._is_header &= is_header
        while self._taken_until.get(len(self._cells), 0) > self.row:
            self._cells.append(None)
        cell, first = Flow(), len(self._cells)
        last = min(first + columns, MOST_COLUMNS_SPANNED)
        self._cells += [cell, *[None] * (last - first - 1)]
        if rows > 1:
            self._taken_until |= dict.fromkeys(range(first, last), self.row + rows)
            self._begun.update(range(first, last))
        return cell

    def end_cell(self, cell: Flow, row: int) -> None:
        """A row that began inside the cell has ended the cell's own, so the rest goes below."""
        if row != self.row:
            self._flow.add(cell.finish())

    def end_row(self) -> None:
        while self._cells and self._cells[-1] is None:
            self._cells.pop()
        if self._cells:
            merged = [at for at, until in self._taken_until.items() if until > self.row]
            place = RowPlace(self._identity, self._is_header, set(merged) - self._begun)
            cells = [cell.finish() if cell else [] for cell in self._cells]
            self._flow.add(row_lines(cells, place))
            self._cells, self._begun, self._is_header = [], set(), True
            self.row += 1

    def end(self) -> None:
        self.end_row()
        self._flow.end_paragraph()
