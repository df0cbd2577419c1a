"""An output file that a later run can go on with, wherever this one stops.

Records are appended to a log: the output itself or, for Parquet, JSON Lines beside it. A run that
resumes keeps the records that match their entries in the ledger, and cuts both files there. It
changes nothing until it has checked everything.
"""

from __future__ import annotations

import io
import os
import shutil
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import IO, Self

from structgen.documents import Document
from structgen.documents.writers import Layout
from structgen.documents.writers.columns import Table
from structgen.documents.writers.json import Record
from structgen.documents.writers.parquet import write_parquet
from structgen.errors import OptionError
from structgen.extraction.result import Result
from structgen.jobs import digests
from structgen.jobs.identity import Description, Identity
from structgen.jobs.ledger import Entry, Ledger, state_path, write_all
from structgen.jobs.output import unwritable
from structgen.jobs.tally import Tally

_LOOK_AHEAD = 2**16
_AFTER_A_FAULT = "Check the free space, then run the same command with --resume."


class ResumableFile:
    def __init__(self, path: str, *, is_parquet: bool, overwrite: bool, resume: bool) -> None:
        self._name = path
        self._target = os.path.realpath(path)
        folder, name = os.path.split(self._target)
        self._is_parquet = is_parquet
        self._log_path = f"{self._target}.partial" if is_parquet else self._target
        self._draft = os.path.join(folder, f".{name}.draft")
        self._overwrite, self._resume = overwrite, resume
        self._ledger = Ledger(state_path(self._target), path)
        self._begun: Identity | None = None  # of the job that this run goes on with
        self._log: io.FileIO | None = None
        self._end = 0  # of the log's last whole record
        self._is_complete = False

    def __enter__(self) -> Self:
        try:
            if self._resume:
                begun = self._ledger.identity()
                self._begun = begun if _size(self._target) or _size(self._log_path) else None
            if self._begun is None:
                self._check_vacant()
        except BaseException:
            self._ledger.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._ledger):
            if self._log is None:
                return
            with suppress(OSError), closing(self._log):
                if not self._is_complete:  # leave a file that can be read
                    self._log.truncate(self._end)
                    write_all(self._log, self._ending() if self._end else b"")

    @property
    def can_resume(self) -> bool:
        return self._log is not None

    @property
    def files(self) -> list[str]:
        besides = [self._log_path, self._draft] if self._is_parquet else []
        return [self._target, self._ledger.path, *besides]

    @property
    def own_files(self) -> list[str]:
        return [path for path in self.files if self._ledger.size or not _size(path)]

    def start(self, layout: Layout, job: Description, documents: Iterator[Document]) -> Tally:
        # A job is finished in the form in which it was begun, and version 1 knew no doubts.
        self._has_doubts = self._begun is None or self._ledger.version > 1
        self._has_read_with = self._begun is None or self._ledger.version > 3
        if not self._has_doubts:
            layout = replace(layout, table=layout.table.without_doubts())
        self._table = layout.table
        self._layout = replace(layout, format="jsonl") if self._is_parquet else layout
        earlier = Tally()
        self._identity = job.identity()
        if self._begun is not None:
            self._catch_up(self._begun, documents, earlier)
        self._pieces: list[bytes] = []
        self._writer = self._layout.writer(self._pieces.append, begun=bool(self._end))
        return earlier

    def write(self, record: Record, document: Document) -> None:
        if not self._has_doubts:
            record = _without_doubts(record, self._table)
        if not self._has_read_with:
            record = {key: value for key, value in record.items() if key != "read_with"}
        self._pieces.clear()
        self._writer.write(record)
        data = b"".join(self._pieces)
        if not data:  # a single failed document has no value to write
            return
        doubts = sorted({each.get("doubt") for each in record.get("fields", {}).values()} - {None})
        outcome = record["status"], record.get("needs_review", False), record["error"]
        try:
            log = self._open_log()
            entry = Entry(len(data), zlib.crc32(data), *digests.of_document(document), *outcome)
            self._ledger.add(entry._replace(doubts=doubts))
            write_all(log, data)
        except OSError as error:
            raise unwritable(self._name, error, _AFTER_A_FAULT) from None
        self._end += len(data)

    def finish(self) -> None:
        try:
            if self._end and not self._is_complete:
                log = self._open_log()
                write_all(log, self._ending())
                os.fsync(log.fileno())
                if self._is_parquet:
                    self._convert()
                else:
                    self._ledger.finish()
                self._is_complete = True
            if self._is_complete and self._is_parquet and os.path.exists(self._log_path):
                if self._log is not None:
                    self._log.close()
                os.unlink(self._log_path)
        except OSError as error:
            raise unwritable(self._name, error, _AFTER_A_FAULT) from None

    def _check_vacant(self) -> None:
        if self._overwrite:
            return
        for path, name in ((self._target, self._name), (self._log_path, f"{self._name}.partial")):
            if self._resume and _size(path):
                raise OptionError(
                    f"{name} cannot be resumed: it has no resume state, which would be in "
                    f"{self._ledger.path}. Name another file, or pass --overwrite."
                )
            if not self._resume and os.path.exists(path):
                go_on = "--resume to go on with its job, or " if self._ledger.size else ""
                raise OptionError(
                    f"{name} exists already. Name another file, or pass {go_on}--overwrite."
                )

    def _catch_up(self, begun: Identity, documents: Iterator[Document], earlier: Tally) -> None:
        if difference := self._identity.difference(begun):
            raise self._refusal(f"it was begun with {difference}")
        # If the files are known to be the same, a text differs only because reading it once
        # failed, for instance by a time-out. That is no reason to refuse.
        same_files = begun.knows_inputs and self._identity.knows_inputs
        with closing(self._whole_entries()) as entries:
            for entry in entries:
                if (document := next(documents, None)) is None:
                    raise self._refusal("it was begun with another input, a longer one")
                place, content = digests.of_document(document)
                if place != entry.place or (content != entry.content and not same_files):
                    where = document.source
                    raise self._refusal(f"it was begun with another input: {where} differs")
                result = Result[None](document=document, status=entry.status, error=entry.error)
                earlier.add(result, entry.needs_review, entry.doubts)
        if self._is_complete and next(documents, None) is not None:
            raise self._refusal("it was finished on another input, a shorter one")

    def _whole_entries(self) -> Generator[Entry, None, None]:
        finished = self._ledger.ending()
        if self._is_parquet and finished:
            if finished.get("digest") == digests.of_file(self._target):
                self._is_complete = True
                yield from self._ledger.entries()
                return
            if not _size(self._log_path):
                raise self._changed()
        with self._read_log() as log, closing(self._ledger.entries()) as entries:
            for entry in entries:
                data = log.read(entry.size)
                if zlib.crc32(data) != entry.crc:
                    # A killed process leaves a record short, and a dead machine may leave zeros.
                    is_torn = len(data) < entry.size or b"\0" in data
                    if not is_torn and b"\n" in data + log.read(_LOOK_AHEAD):
                        raise self._changed()
                    return
                self._end += entry.size
                yield entry
            if finished and not self._is_parquet:
                rest, ending = log.read(_LOOK_AHEAD), self._ending()
                if not ending.startswith(rest) and b"\n" in rest.removeprefix(ending):
                    raise self._changed()
                self._is_complete = rest == ending

    def _read_log(self) -> IO[bytes]:
        try:
            return open(self._log_path, "rb")
        except FileNotFoundError:
            return io.BytesIO()
        except OSError as error:
            raise self._refusal(f"it cannot be read ({error.strerror})") from None

    def _open_log(self) -> io.FileIO:
        if self._log is None:
            if self._begun is None:
                self._check_vacant()  # again: a model may have taken minutes to load
                self._ledger.begin(self._identity)
            else:
                self._ledger.drop_unkept()
            self._log = io.FileIO(self._log_path, "a")
            self._log.truncate(self._end)
        return self._log

    def _ending(self) -> bytes:
        pieces: list[bytes] = []
        self._layout.writer(pieces.append, begun=True).close()
        return b"".join(pieces)

    def _convert(self) -> None:
        """The ledger gets the file's digest first, and so can tell if the rename took place."""
        try:
            with open(self._draft, "wb") as sink:
                with open(self._log_path, "rb") as lines:
                    write_parquet(lines, self._log_path, self._table, sink)
                sink.flush()
                os.fsync(sink.fileno())
            with suppress(OSError):
                shutil.copymode(self._target, self._draft)
            self._ledger.finish(digests.of_file(self._draft))
            os.replace(self._draft, self._target)
        finally:
            with suppress(OSError):
                os.unlink(self._draft)

    def _changed(self) -> OptionError:
        return OptionError(
            f"{self._name} cannot be resumed: it has been changed since it was written. Put it "
            "back as it was, or start again with --overwrite in place of --resume."
        )

    def _refusal(self, reason: str) -> OptionError:
        return OptionError(
            f"{self._name} cannot be resumed: {reason}. Repeat the first command, or start again "
            "with --overwrite in place of --resume."
        )


def _without_doubts(record: Record, table: Table) -> Record:
    fields = {
        pointer: {key: value for key, value in evidence.items() if key != "doubt"}
        for pointer, evidence in record["fields"].items()
        if "attempt" not in record
    }
    new = {"attempt"} if "needs_review" in table.columns else {"attempt", "needs_review"}
    kept = (key for key in record if key not in new)
    return {key: record[key] for key in kept} | {"fields": fields}


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
