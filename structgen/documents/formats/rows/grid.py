"""A row of a grid of cells, and the signs by which one is known for a header."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from structgen.documents.formats.rows.columns import LETTER, TEXT_NAMES
from structgen.documents.formats.rows.fields import plain_name
from structgen.documents.formats.rows.number_formats import as_shown

_MOST_WORDS_IN_A_NAME = 4
_SENTENCE_END = re.compile(r"(?i)([!。]|(?<!\bn[or])(?<!\b(ref|qty))\.)\s*$")


class Line(NamedTuple):
    number: int
    cells: Sequence[object]
    error: str | None = None  # the rest of a message that begins with the file and line
    # The rest is known only of a sheet's rows.
    formats: Sequence[str] = ()  # the number format of each cell
    merged: Collection[int] = ()  # the columns that have the value of a merged cell above
    is_hidden: bool = False

    def cell(self, index: int | None) -> object:
        return self.cells[index] if index is not None and index < len(self.cells) else None

    def shown(self, index: int) -> object:
        """A cell as a model should see it. Ids and labels are made from `cells`."""
        cell = self.cell(index)
        return as_shown(cell, self.formats[index]) if index < len(self.formats) else cell


def has_name(cells: Sequence[object], name: str) -> bool:
    plain = plain_name(name)
    return any(isinstance(cell, str) and plain_name(cell) == plain for cell in cells)


def has_text_name(cells: Sequence[object]) -> bool:
    """Whether a cell is a usual name for a text column, such as "body" or "comment"."""
    return any(isinstance(cell, str) and TEXT_NAMES.fullmatch(plain_name(cell)) for cell in cells)


def filled(cells: Sequence[object]) -> list[object]:
    return [cell for cell in cells if (cell.strip() if isinstance(cell, str) else cell is not None)]


def are_names(cells: Sequence[object]) -> bool:
    """Whether a row could be a header: a few words in each cell, or a form's question."""
    return all(
        isinstance(cell, str)
        and (LETTER.search(cell) or cell.strip() == "#")
        and not _SENTENCE_END.search(cell)
        and (len(cell.split()) <= _MOST_WORDS_IN_A_NAME or cell.rstrip().endswith(("?", ":")))
        for cell in filled(cells)
    )
