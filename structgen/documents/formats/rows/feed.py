"""Gives lines to `csv.reader`, and takes back those that an open quote has swallowed."""

from __future__ import annotations

import csv
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

from structgen.documents.io import limits
from structgen.documents.io.files import File
from structgen.errors import InputError

_MOST_READINGS = 10  # an open quote makes lines be read again; this bounds how often, on average


def pieces(file: File, longest: int) -> Iterator[str]:
    """The file's lines. A longer one comes in pieces, as its quotes tell where its row ends."""
    lines, length = file.lines(longest), 0
    while (piece := next(lines, None)) is not None:
        yield piece
        length = 0 if piece.endswith("\n") else length + len(piece)
        if length > limits.MAX_FILE_BYTES:  # a pipe may never end it
            raise limits.too_large(f"A line of {file.name}", longest)
        if length:
            lines = file.lines(longest)  # the old one would skip the rest of the line


class Feed:
    def __init__(self, name: str, lines: Iterable[str], longest: int) -> None:
        self.taken: list[str] = []  # for the present row
        self.has_ended = False
        self._name = name
        self._longest = longest
        self._lines = iter(lines)
        self._returned: list[Iterator[str]] = []  # the last of these is read first
        self._number = 1
        self._length = 0
        self._spare = limits.MIB  # characters that may still be read again

    def __iter__(self) -> Feed:
        return self

    def __next__(self) -> str:
        if (line := self._pull()) is None:
            self.has_ended = True
            raise StopIteration
        self.taken.append(line)
        self._length += len(line)
        if self.is_full:
            raise csv.Error
        return line

    @property
    def is_full(self) -> bool:
        return self._length > self._longest

    def begin_row(self) -> int:
        """Start a new row, and return the number of its first line."""
        self._number += len(self.taken)
        self.taken, self._length, self.has_ended = [], 0, False
        return self._number

    def take_back(self) -> None:
        """The lines of the present row will be given again."""
        self._give_again(iter(self.taken), self._length)
        self.taken, self._length, self.has_ended = [], 0, False

    def skip_line(self) -> None:
        """Go on after the first line of the present row."""
        self.take_back()
        while (piece := self._pull()) is not None and not piece.endswith("\n"):
            pass
        self._number += 1

    def skip_row(self, find_end: Callable[[Iterable[str]], bool]) -> bool:
        """Go on after what `find_end` takes, or, if it finds no end, at the start of the row.

        A quote that was left open may have swallowed good rows, so they wait on the disk.
        """
        self.take_back()
        kept = tempfile.TemporaryFile("w+", encoding="utf-8", errors="surrogatepass", newline="\n")  # noqa: SIM115
        count = length = 0

        def keeping() -> Iterator[str]:
            nonlocal count, length
            for piece in iter(self._pull, None):
                count += piece.endswith("\n")
                length += kept.write(piece)
                yield piece

        if is_found := find_end(keeping()):
            kept.close()
            self._number += count
        else:
            self._give_again(self._read_back(kept), length)
        return is_found

    def _read_back(self, kept: IO[str]) -> Iterator[str]:
        with kept:
            kept.seek(0)
            yield from iter(partial(kept.readline, self._longest + 1), "")

    def _pull(self) -> str | None:
        while self._returned:
            if (line := next(self._returned[-1], None)) is not None:
                return line
            self._returned.pop()
        if (line := next(self._lines, None)) is not None:
            self._spare += _MOST_READINGS * len(line)
        return line

    def _give_again(self, lines: Iterator[str], length: int) -> None:
        self._spare -= length
        if self._spare < 0:
            raise InputError(
                f"{self._name} leaves too many quotes open to be read past line {self._number}. "
                "Save it again as CSV."
            )
        self._returned.append(lines)
