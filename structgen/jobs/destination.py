"""What a job needs of the place that its records go to, and the plainest such place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from structgen.documents import Document
from structgen.documents.writers import Layout
from structgen.documents.writers.json import Record, Send, Writer
from structgen.jobs.identity import Description
from structgen.jobs.tally import Tally


class Destination(Protocol):
    @property
    def files(self) -> list[str]:
        """All that it may write, none of which may be an input."""

    @property
    def own_files(self) -> list[str]:
        """Those of `files` that hold none of the user's data. Folders and globs skip them."""

    @property
    def can_resume(self) -> bool:
        """Whether this run has written something that a later one could go on from."""

    def start(self, layout: Layout, job: Description, documents: Iterator[Document]) -> Tally:
        """Takes from `documents` those that have a record already, and counts their results."""

    def write(self, record: Record, document: Document) -> None: ...

    def finish(self) -> None:
        """Every document has its record."""


class Stream:
    can_resume = False

    def __init__(self, send: Send) -> None:
        self.files: list[str] = []
        self.own_files: list[str] = []
        self._send = send
        self._writer: Writer | None = None

    def start(self, layout: Layout, job: Description, documents: Iterator[Document]) -> Tally:
        self._writer = layout.writer(self._send)
        return Tally()

    def write(self, record: Record, document: Document) -> None:
        assert self._writer is not None
        self._writer.write(record)

    def finish(self) -> None:
        self.close()

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()
