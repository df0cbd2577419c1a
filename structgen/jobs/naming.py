"""What a record's id and source say of its document, however its folder is spelt."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from structgen.jobs.framing import Label


class Name(NamedTuple):
    """What stays the same when a document is edited."""

    path: str  # its own, or its table's
    id: str | None  # None for a whole file, and "" for a row whose id is empty


class Names:
    def __init__(self) -> None:
        # Neighbours share their table and their folder.
        self._real = lru_cache(os.path.realpath)
        self.path = lru_cache(self._path)
        self._folders = lru_cache(lambda folder: [folder, *map(str, PurePath(folder).parents)])

    def of(self, label: Label) -> Name:
        if label.is_whole:
            return Name(self.path(label.source), None)
        return Name(self.path(label.source.rpartition(":")[0]), label.id)

    def wholes(self, label: Label) -> Iterator[str]:
        """Its own path, and those of what it may be in: a sheet, a file and folders."""
        path = self.path(label.source)
        yield from dict.fromkeys(path.rsplit(":", cuts)[0] for cuts in range(3))
        yield from self._folders(os.path.dirname(path))

    def numbered(self, labels: Iterable[Label]) -> set[str]:
        """The tables whose ids only count their rows or lines. The count runs on over sheets."""
        tables: dict[str, bool] = {}
        last = 0
        for label in (each for each in labels if not each.is_whole):
            counts = label.id in ("1", str(last + 1), label.source.rpartition(":")[2])
            last = int(label.id) if counts and label.id.isdecimal() else last
            table = self.of(label).path
            tables[table] = tables.get(table, True) and counts
        return {table for table, counts in tables.items() if counts}

    def _path(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.join(self._real(folder), name)
