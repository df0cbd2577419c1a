"""The cells of a sheet that are merged downwards, for a reader that goes row by row."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import IO, Generic, TypeVar

import numpy as np
from openpyxl.utils.cell import column_index_from_string

from structgen.documents.io import limits
from structgen.documents.io.archives import ZIP_FAULTS

Cell = TypeVar("Cell")

_MOST_MERGES = 10_000_000
_RANGE = re.compile(
    rb"""<(?:\w{1,30}:)?mergeCell\s[^<>]{0,99}?ref\s?=\s?["']"""
    rb"\$?([A-Z]{1,3})\$?(\d{1,7}):\$?[A-Z]{1,3}\$?(\d{1,7})"
)
_LONGEST_TAG = 1000
_RECORD = np.dtype([("top", "i4"), ("bottom", "i4"), ("column", "i4")])


class Merges(Generic[Cell]):
    """A sheet lists its merges after its rows, so they need a pass of their own.

    That one only unpacks and searches the bytes, at a small share of the cost of parsing them.
    """

    def __init__(self, xml: IO[bytes], name: str) -> None:
        self.is_damaged = False
        ranges = np.fromiter(islice(self._ranges(xml), _MOST_MERGES + 1), _RECORD)
        if len(ranges) > _MOST_MERGES:
            raise limits.too_many(name, _MOST_MERGES, "merged cells in a sheet")
        order = np.argsort(ranges["top"], kind="stable")
        self._waiting: Iterator[tuple[int, int, int]] = (ranges[at].item() for at in order)
        self._next = next(self._waiting, None)
        self._open: dict[int, tuple[int, Cell | None]] = {}  # by column: last row and first cell

    def reaching(self, row: int, cells: Mapping[int, Cell]) -> dict[int, Cell | None]:
        """By column, the cells above that cover a place in this row. Call it for each, in order."""
        self._open = {at: merge for at, merge in self._open.items() if merge[0] >= row}
        above = {at: cell for at, (_, cell) in self._open.items()}
        while self._next is not None and self._next[0] <= row:
            top, bottom, column = self._next
            if top == row:
                self._open[column] = (bottom, cells.get(column))
            self._next = next(self._waiting, None)
        return above

    def _ranges(self, xml: IO[bytes]) -> Iterator[tuple[int, int, int]]:
        rest = b""
        try:
            while block := xml.read(limits.MIB):
                whole, mark, rest = (rest + block).rpartition(b"<")
                rest = mark + rest[:_LONGEST_TAG]
                for left, top, bottom in _RANGE.findall(whole) if b"mergeCell" in whole else ():
                    if int(bottom) > int(top):
                        yield int(top), int(bottom), column_index_from_string(left.decode()) - 1
        except ZIP_FAULTS:  # the rows before the damage can still be read
            self.is_damaged = True
