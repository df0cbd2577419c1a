"""A writer for the formats that are made from JSON Lines records once they are all there."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TypeAlias

from structgen.documents.writers.columns import Table
from structgen.documents.writers.json import JsonLinesWriter, Record, Send
from structgen.errors import OptionError

# From a seekable file of records and its name for messages, to the finished file.
Convert: TypeAlias = Callable[[IO[bytes], str, Table, IO[bytes]], None]


class SpooledWriter:
    """Records wait in a temporary file, and all is sent on closing."""

    def __init__(self, convert: Convert, send: Send, table: Table, begun: bool = False) -> None:
        self._convert = convert
        self._send = send
        self._table = table
        with temporary_space():
            self._lines = tempfile.TemporaryFile()  # noqa: SIM115
        self._spool = JsonLinesWriter(self._keep)

    def write(self, record: Record) -> None:
        self._spool.write(record)

    def close(self) -> None:
        with temporary_space(), self._lines, tempfile.TemporaryFile() as sink:
            if self._lines.tell():
                self._convert(self._lines, "The temporary file", self._table, sink)
                sink.seek(0)
                while piece := sink.read(2**20):
                    self._send(piece)

    def _keep(self, line: bytes) -> None:
        with temporary_space():
            self._lines.write(line)


@contextmanager
def temporary_space() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OptionError(
            f"A temporary file cannot be written: {str(error.strerror).lower()}. Set TMPDIR to a "
            "folder with room."
        ) from None
