"""A file that records are added to. It notices if someone else deletes or rewrites it."""

from __future__ import annotations

import io
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from structgen.errors import OptionError
from structgen.jobs.ledger import write_all
from structgen.jobs.locking import leads_to

_BLOCK = 2**20


class Log:
    def __init__(self, path: str, name: str) -> None:
        self.end = 0  # of the last whole record
        self._path, self._name = path, name
        self._checksum = 0
        self._file: io.FileIO | None = None
        self._is_ours = True

    @property
    def is_open(self) -> bool:
        return self._file is not None

    def count_in(self, data: bytes) -> None:
        """A record that the file has already."""
        self.end += len(data)
        self._checksum = zlib.crc32(data, self._checksum)

    def open(self) -> None:
        """Cuts off whatever follows the records that were counted in."""
        self._file = io.FileIO(self._path, "a+")
        self._file.truncate(self.end)

    def add(self, data: bytes) -> None:
        assert self._file is not None
        write_all(self._file, data)
        self.count_in(data)

    def check(self, *, reading: bool = False) -> None:
        """Raises unless the path still leads to our records. `reading` compares their bytes too."""
        assert self._file is not None
        own, checksum = os.fstat(self._file.fileno()), 0
        for block in self._blocks() if reading else ():
            checksum = zlib.crc32(block, checksum)
        if own.st_size != self.end or (reading and checksum != self._checksum):
            self._is_ours = False
            raise OptionError(
                f"{self._name} was changed by another program during the run. Leave it alone "
                "while a job writes it, and start again with --overwrite."
            )
        if leads_to(self._path, self._file.fileno()):
            return
        self._is_ours = False
        raise OptionError(
            f"{self._name} was deleted, moved or replaced during the run. {self._rescue()}"
        )

    def finish(self, ending: bytes) -> None:
        assert self._file is not None
        self.check(reading=True)
        write_all(self._file, ending)
        os.fsync(self._file.fileno())
        self._file.close()
        self._file = None

    def abandon(self, ending: bytes) -> None:
        """Leaves a file that can be read."""
        if self._file is not None:
            with suppress(OSError), self._file as file:
                if self._is_ours:
                    file.truncate(self.end)
                    write_all(file, ending if self.end else b"")

    def _blocks(self) -> Iterator[bytes]:
        assert self._file is not None
        self._file.seek(0)
        while block := self._file.read(_BLOCK):
            yield block

    def _rescue(self) -> str:
        """The open file still has the records, though it may have no name."""
        endings = (f".rescued{number or ''}" for number in count())
        ending = next(each for each in endings if not os.path.lexists(self._path + each))
        try:
            with open(self._path + ending, "xb") as copy:
                copy.writelines(self._blocks())
        except OSError:
            return "Start again with --overwrite."
        return (
            f"The records so far are in {self._name}{ending}. Rename that to {self._name}, and run "
            "the same command with --resume."
        )
