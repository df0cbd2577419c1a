"""A table holds no text of its own: its rows and cells are ranges of the document's."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from structgen.documents.checksums import checksum

Range: TypeAlias = tuple[int, int]


class Row(NamedTuple):
    start: int
    end: int
    # By column, with None for an empty cell. A cell that is merged with the one above it, or that
    # reaches into the next column of a PDF, has the same range in both places.
    cells: tuple[Range | None, ...]
    is_header: bool = False  # where the format says so
    wraps: bool = False  # its cells go on with those of the row above

    def moved(self, place: Callable[[int], int]) -> Row:
        cells = tuple(cell and (place(cell[0]), place(cell[1])) for cell in self.cells)
        return self._replace(start=place(self.start), end=place(self.end), cells=cells)


@dataclass(frozen=True)
class Table:
    """Text between two rows, such as a page's footer or a nested table, is no part of it."""

    rows: tuple[Row, ...]
    checksum: int  # of its text, since `replace(document, text=...)` keeps the tables
    escape: str = ""  # two characters that stand for the second one, as "" does in CSV
    number_locale: str | None = None  # if a reader spelt its numbers, and not the author

    @classmethod
    def of(
        cls, text: str, rows: Iterable[Row], escape: str = "", number_locale: str | None = None
    ) -> Table:
        kept = tuple(rows)
        return cls(kept, _checksum(text, kept), escape, number_locale)

    @property
    def start(self) -> int:
        return self.rows[0].start

    @property
    def end(self) -> int:
        return self.rows[-1].end

    def stands_in(self, text: str) -> bool:
        return _checksum(text, self.rows) == self.checksum

    def shifted(self, offset: int) -> Table:
        return replace(self, rows=tuple(row.moved(offset.__add__) for row in self.rows))


def _checksum(text: str, rows: tuple[Row, ...]) -> int:
    return checksum(text[rows[0].start : rows[-1].end])
