"""What a job needs of the place that its records go to, and the plainest such place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from structgen.documents import Document
from structgen.documents.writers import Layout
from structgen.documents.writers.json import Record, Send, Writer
from structgen.jobs.identity import Description
from structgen.jobs.tally import Tally


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What an update has found."""

    kept: int
    new: int  # or changed
    retried: int
    replaced: int
    gone: Sequence[str]  # their sources
    unreadable: Sequence[str]  # the sources of records that are kept for that reason
    other_settings: str | None


class Start(NamedTuple):
    documents: Iterator[Document]  # those that are still to be extracted
    earlier: Tally  # the results of the others
    digests: Mapping[str, str | None]  # of the input files, if they were needed
    changes: Changes | None = None


class Destination(Protocol):
    go_on_with: str  # the option that takes up an interrupted run

    @property
    def files(self) -> list[str]:
        """All that it may write, none of which may be an input."""

    @property
    def own_files(self) -> list[str]:
        """Those of `files` that hold none of the user's data. Folders and globs skip them."""

    @property
    def can_resume(self) -> bool:
        """Whether this run has written something that a later one could go on from."""

    def start(self, layout: Layout, job: Description, documents: Iterator[Document]) -> Start: ...

    def write(self, record: Record, document: Document) -> None: ...

    def finish(self) -> None:
        """Every document has its record."""


class Stream:
    can_resume = False
    go_on_with = ""

    def __init__(self, send: Send) -> None:
        self.files: list[str] = []
        self.own_files: list[str] = []
        self._send = send
        self._writer: Writer | None = None

    def start(self, layout: Layout, job: Description, documents: Iterator[Document]) -> Start:
        self._writer = layout.writer(self._send)
        return Start(documents, Tally(), {})

    def write(self, record: Record, document: Document) -> None:
        assert self._writer is not None
        self._writer.write(record)

    def finish(self) -> None:
        self.close()

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()
