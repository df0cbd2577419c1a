"""An output file that a later run can go on with, wherever this one stops.

Records are appended to a log: the output itself or, for Parquet and Excel, JSON Lines beside it. A
run that resumes keeps the records that match their entries in the ledger, and cuts both files
there. It changes nothing until it has checked everything.
"""

from __future__ import annotations

import io
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import IO, Self

from structgen.documents import Document
from structgen.documents.io.files import stamp_of
from structgen.documents.writers import FORMATS, Layout
from structgen.documents.writers.columns import Table
from structgen.documents.writers.json import Record
from structgen.errors import OptionError
from structgen.jobs import digests
from structgen.jobs.destination import Start
from structgen.jobs.files import JobFiles, remove, size_of
from structgen.jobs.identity import Description, Identity
from structgen.jobs.ledger import Entry, Ledger
from structgen.jobs.log import Log
from structgen.jobs.output import unwritable
from structgen.jobs.tally import Tally

_LOOK_AHEAD = 2**16


class ResumableFile:
    go_on_with = "--resume"

    def __init__(self, files: JobFiles, *, overwrite: bool, resume: bool) -> None:
        self._files = files
        self._overwrite, self._resume = overwrite, resume
        self._ledger = Ledger(files.state, files.name)
        self._begun: Identity | None = None  # of the job that this run goes on with
        self._log = Log(files.log, files.name + ".partial" * files.is_converted)
        self._is_complete = False
        self._stamp = stamp_of(files.target)

    def __enter__(self) -> Self:
        try:
            self._settle_swap()
            if self._resume and (begun := self._ledger.identity()) and self._has_output():
                self._begun = begun
            else:
                self._check_vacant()
        except BaseException:
            self._ledger.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._ledger):
            if self._log.is_open:
                self._log.abandon(self._ending())

    @property
    def can_resume(self) -> bool:
        return self._log.is_open

    @property
    def files(self) -> list[str]:
        return self._files.all

    @property
    def own_files(self) -> list[str]:
        return [path for path in self.files if self._ledger.size or not size_of(path)]

    def start(self, layout: Layout, job: Description, documents: Iterator[Document]) -> Start:
        self._take_form(layout, job.identity(), self._begun)
        # A job is finished in the form in which it was begun.
        self._has_read_with = self._begun is None or self._ledger.version > 3
        earlier = Tally()
        if self._begun is not None:
            self._catch_up(self._begun, documents, earlier)
        return Start(documents, earlier, self._identity.inputs)

    def write(self, record: Record, document: Document) -> None:
        if not self._has_read_with:
            record = {key: value for key, value in record.items() if key != "read_with"}
        data = self._spelt(record, begun=bool(self._log.end))
        if not data:  # a single failed document has no value to write
            return
        with self._writing():
            self._open_log().check()
            self._ledger.add(Entry.of(record, document).sized(data))
            self._log.add(data)

    def finish(self) -> None:
        files = self._files
        with self._writing():
            if self._log.end and not self._is_complete:
                self._open_log().finish(self._ending())
                if files.is_converted:
                    self._convert()
                else:
                    self._ledger.finish()
                self._is_complete = True
            if self._is_complete and files.is_converted and os.path.exists(files.log):
                os.replace(files.log, files.kept)

    def _has_output(self) -> bool:
        return bool(size_of(self._files.target) or size_of(self._files.log))

    def _settle_swap(self) -> None:
        """An update replaces the log and then the state, and may have been killed in between."""
        files = self._files
        if os.path.exists(files.next_state):
            if not os.path.exists(files.draft):
                self._ledger.replace_with(files.next_state)
            remove(files.next_state, files.draft)

    def _take_form(self, layout: Layout, identity: Identity, begun: Identity | None) -> None:
        """A job keeps the columns that it began with."""
        self._identity = identity if begun is None else replace(identity, columns=begun.columns)
        columns, self._format = self._identity.columns, layout.format
        self._table = Table(layout.table.flat.kind, reviewed=columns["needs_review"])
        if not columns["doubts"]:
            self._table = self._table.without_doubts()
        self._layout = Layout("jsonl" if self._files.is_converted else layout.format, self._table)
        self._pieces: list[bytes] = []
        self._later = self._layout.writer(self._pieces.append, begun=True)

    def _spelt(self, record: Record, *, begun: bool) -> bytes:
        if self._identity.columns["needs_review"] and "needs_review" not in record:
            record = {**record, "needs_review": False}
        if not self._identity.columns["doubts"]:
            record = _without_doubts(record, self._table)
        self._pieces.clear()
        (self._later if begun else self._layout.writer(self._pieces.append)).write(record)
        return b"".join(self._pieces)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fix = f"Check the free space, then run the same command with {self.go_on_with}."
            raise unwritable(self._files.name, error, fix) from None

    def _check_vacant(self) -> None:
        if self._overwrite:
            return
        files = self._files
        for path, name in ((files.target, files.name), (files.log, f"{files.name}.partial")):
            if self._resume and size_of(path):
                raise OptionError(
                    f"{name} cannot be resumed: it has no resume state, which would be in "
                    f"{files.state}. Name another file, or pass --overwrite."
                )
            if not self._resume and os.path.exists(path):
                go_on = "--resume to go on with its job, --update to add what is new, or "
                raise OptionError(
                    f"{name} exists already. Name another file, or pass "
                    f"{go_on if self._ledger.size else ''}--overwrite."
                )

    def _catch_up(self, begun: Identity, documents: Iterator[Document], earlier: Tally) -> None:
        if difference := self._identity.difference(begun):
            raise self._refusal(f"it was begun with {difference}")
        # If the files are known to be the same, a text differs only because reading it once
        # failed, for instance by a time-out. That is no reason to refuse.
        same_files = begun.knows_inputs and self._identity.knows_inputs
        with closing(self._finished_entries()) as entries:
            for entry in entries:
                if entry.is_gone:
                    continue
                if (document := next(documents, None)) is None:
                    raise self._refusal("it was begun with another input, a longer one")
                place, content = digests.of_document(document)
                if place != entry.place or (content != entry.content and not same_files):
                    where = document.source
                    raise self._refusal(f"it was begun with another input: {where} differs")
                earlier.add_earlier(entry, document)
        if self._is_complete and next(documents, None) is not None:
            raise self._refusal("it was finished on another input, a shorter one")

    def _finished_entries(self) -> Generator[Entry, None, None]:
        if self._is_converted_already():
            yield from self._ledger.entries()
            return
        with self._read(self._files.log) as log, closing(self._whole_records(log)) as records:
            for entry, data in records:
                self._log.count_in(data)
                yield entry

    def _is_converted_already(self) -> bool:
        if self._files.is_converted and (finished := self._ledger.ending()):
            self._is_complete = finished.get("digest") == digests.of_file(self._files.target)
            if not (self._is_complete or size_of(self._files.log)):
                raise self._files.changed()
        if not self._is_complete and self._files.is_edited_mid_update:
            raise self._files.changed()
        return self._is_complete

    def _whole_records(self, log: IO[bytes]) -> Generator[tuple[Entry, bytes], None, None]:
        finished = self._ledger.ending()
        with closing(self._ledger.entries()) as entries:
            for entry in entries:
                data = log.read(entry.size)
                if zlib.crc32(data) != entry.crc:
                    # A killed process leaves a record short, and a dead machine may leave zeros.
                    is_torn = len(data) < entry.size or b"\0" in data
                    if not is_torn and b"\n" in data + log.read(_LOOK_AHEAD):
                        raise self._files.changed()
                    return
                yield entry, data
        if finished and not self._files.is_converted:
            rest, ending = log.read(_LOOK_AHEAD), self._ending()
            if not ending.startswith(rest) and b"\n" in rest.removeprefix(ending):
                raise self._files.changed()
            self._is_complete = rest == ending

    def _read(self, path: str) -> IO[bytes]:
        try:
            return open(path, "rb")
        except FileNotFoundError:
            return io.BytesIO()
        except OSError as error:
            raise self._refusal(f"it cannot be read ({error.strerror})") from None

    def _open_log(self) -> Log:
        if not self._log.is_open:
            if self._begun is None:
                self._check_vacant()  # again: a model may have taken minutes to load
                remove(self._files.kept, self._files.fresh)
                self._ledger.begin(self._identity)
            else:
                self._check_untouched()
                self._ledger.drop_unkept()
            self._log.open()
        return self._log

    def _check_untouched(self) -> None:
        if stamp_of(self._files.target) not in (self._stamp, None):
            raise OptionError(
                f"{self._files.name} was changed or replaced during the run, and is left as it is. "
                f"Move it away or put it back as it was, and run the same command with "
                f"{self.go_on_with}."
            )

    def _ending(self) -> bytes:
        pieces: list[bytes] = []
        self._layout.writer(pieces.append, begun=True).close()
        return b"".join(pieces)

    def _convert(self) -> None:
        """The ledger gets the file's digest first, and so can tell if the rename took place."""
        files, convert = self._files, FORMATS[self._format].convert
        assert convert is not None
        try:
            with files.drafting() as sink, open(files.log, "rb") as lines:
                convert(lines, files.log, self._table, sink)
            self._check_untouched()
            self._ledger.finish(digests.of_file(files.draft))
            os.replace(files.draft, files.target)
        finally:
            remove(files.draft)

    def _refusal(self, reason: str) -> OptionError:
        return OptionError(
            f"{self._files.name} cannot be resumed: {reason}. Repeat the first command, pass "
            "--update to keep its records, or start again with --overwrite alone."
        )


def _without_doubts(record: Record, table: Table) -> Record:
    fields = {
        pointer: {key: value for key, value in evidence.items() if key not in ("doubt", "boxes")}
        for pointer, evidence in record["fields"].items()
        if "attempt" not in record
    }
    new = {"attempt"} if "needs_review" in table.columns else {"attempt", "needs_review"}
    kept = (key for key in record if key not in new)
    return {key: record[key] for key in kept} | {"fields": fields}
