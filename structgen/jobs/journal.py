"""The records that an update has extracted, kept until they are in the output."""

from __future__ import annotations

import io
import json
from contextlib import suppress

from structgen.documents.writers.json import Record
from structgen.jobs.ledger import Entry, parsed, write_all


class Journal:
    """A line for the settings, and one for each record. With other settings it starts anew."""

    def __init__(self, path: str, settings: object) -> None:
        self.by_document: dict[tuple[str, str], int] = {}  # where an earlier run's records are
        self._path = path
        self._header = json.dumps(settings).encode() + b"\n"
        self._file: io.FileIO | None = None
        self._end = 0
        with suppress(FileNotFoundError), open(path, "rb") as lines:
            if lines.readline() == self._header:
                self._end = len(self._header)
                while isinstance(pair := parsed(line := lines.readline()), list):
                    if (entry := Entry(*pair[0])).status != "failed":
                        self.by_document[entry.place, entry.content] = self._end
                    self._end += len(line)

    def add(self, entry: Entry, record: Record) -> int:
        """Returns where it is."""
        line = json.dumps([entry, record]).encode() + b"\n"
        if self._file is None:
            self._file = io.FileIO(self._path, "a+")
            self._file.truncate(self._end)
        if not self._end:
            write_all(self._file, self._header)
            self._end = len(self._header)
        write_all(self._file, line)
        self._end += len(line)
        return self._end - len(line)

    def at(self, offset: int) -> tuple[Entry, Record]:
        with open(
            self._file.fileno() if self._file else self._path, "rb", closefd=not self._file
        ) as lines:
            lines.seek(offset)
            entry, record = json.loads(lines.readline())
        return Entry(*entry), record

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
