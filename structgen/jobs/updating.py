"""An output that is brought up to date: only what is new, changed or to be retried is extracted.

The new records wait in a journal. When all are there, the whole output is drafted beside the old
one and takes its place, so at no moment is an earlier record missing.
"""

from __future__ import annotations

import os
import pickle
import tempfile
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO

from structgen.documents import Document
from structgen.documents.writers import Layout
from structgen.documents.writers.json import Record
from structgen.documents.writers.spooled import temporary_space
from structgen.errors import OptionError
from structgen.jobs.destination import Changes, Start
from structgen.jobs.files import JobFiles, remove, size_of
from structgen.jobs.framing import framing_of
from structgen.jobs.identity import Description, Identity
from structgen.jobs.journal import Journal
from structgen.jobs.ledger import Entry, state_lines
from structgen.jobs.planning import Earlier, Plan, Slot
from structgen.jobs.recovering import records_in
from structgen.jobs.resumable import ResumableFile
from structgen.jobs.stateless import stateless_records
from structgen.jobs.tally import Tally


@dataclass(frozen=True)
class Update:
    takes_changes: bool  # or else the inputs must be the same
    retries_failed: bool
    drops_gone: bool

    @property
    def flag(self) -> str:
        return "--update" if self.takes_changes else "--retry-failed"


class UpdatedFile(ResumableFile):
    """With no earlier records, it is written as any other."""

    def __init__(self, files: JobFiles, update: Update, *, overwrite: bool) -> None:
        super().__init__(files, overwrite=overwrite, resume=True)
        self.go_on_with = update.flag
        self._update = update
        self._plan: Plan | None = None
        self._cleanup = ExitStack()

    def __exit__(self, *_: object) -> None:
        # Closing a temporary file on a full disk fails once more, and would hide the message.
        with suppress(OSError), self._cleanup:
            super().__exit__()

    @property
    def can_resume(self) -> bool:
        return self._plan is not None or super().can_resume

    @property
    def own_files(self) -> list[str]:
        return self.files if self._is_stateless else super().own_files

    def start(self, layout: Layout, job: Description, documents: Iterator[Document]) -> Start:
        if layout.format == "value":
            raise OptionError(
                f"{self.go_on_with} needs records, not a bare value. Write a .jsonl file."
            )
        if self._begun is None and not self._is_stateless:
            return super().start(layout, job, documents)
        self._take_form(layout, identity := job.identity(), self._begun)
        if self._begun is not None:
            self._check_fits(self._begun, job)
        if layout.format in ("json", "jsonl"):  # these have no columns to keep
            self._take_form(layout, identity, None)
        self._framing = framing_of(self._layout.format, partial(self._spelt, begun=True))
        earlier = self._earlier(job)
        if not earlier:  # a run was killed within its first record
            self._begun, self._overwrite = None, True
            return super().start(layout, job, documents)
        with self._writing():
            self._journal = Journal(self._files.fresh, self._identity.settings)
            self._cleanup.callback(self._journal.close)
        with temporary_space():
            self._aside = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            return self._sort(earlier, documents)

    def write(self, record: Record, document: Document) -> None:
        if self._plan is None:
            return super().write(record, document)
        with self._writing():
            self._waiting.popleft().fresh = self._journal.add(Entry.of(record, document), record)
        return None

    def finish(self) -> None:
        if self._plan is not None:
            with self._writing():
                if self._differs(self._plan):
                    self._swap(self._plan)
                remove(self._files.fresh)
        super().finish()

    @property
    def _is_stateless(self) -> bool:
        """JSON Lines say enough of their documents, so their state may have been deleted."""
        is_records = not self._files.is_converted and size_of(self._files.target)
        return bool(self._begun is None and is_records and not self._overwrite)

    def _has_output(self) -> bool:
        return super()._has_output() or bool(size_of(self._files.kept))

    def _check_vacant(self) -> None:
        if not self._is_stateless:
            super()._check_vacant()

    def _check_fits(self, begun: Identity, job: Description) -> None:
        now = self._identity
        if begun.settings["format"] != now.settings["format"]:
            raise self._refusal(f"it was begun with another --format, {begun.settings['format']}")
        if not now.has_schema_of(begun, job.schema):
            raise self._refusal("it was begun with another --schema")
        if not self._update.takes_changes and (difference := now.other_inputs(begun)):
            raise self._other_inputs(difference)

    def _earlier(self, job: Description) -> list[Earlier]:
        files = self._files
        if files.is_converted and size_of(files.target):
            self._is_converted_already()
        path = files.log if size_of(files.log) or not files.is_converted else files.kept
        if files.is_converted and not size_of(path):
            records = self._recovered()
        else:
            self._old = self._cleanup.enter_context(self._read(path))
            if self._begun is None and self._format != "jsonl":
                super()._check_vacant()
            records = (
                self._whole_records(self._old)
                if self._begun is not None
                else stateless_records(self._old, files.name, job.schema)
            )
        earlier, offset = [], 0
        with closing(records):
            for entry, data in records:
                try:
                    label = self._framing.label(self._framing.body(data, is_first=not offset))
                except (ValueError, KeyError, TypeError):
                    raise self._refusal("it holds something other than records") from None
                earlier.append(Earlier(entry, label, offset))
                offset += len(data)
        return earlier

    def _recovered(self) -> Generator[tuple[Entry, bytes], None, None]:
        """The records that a Parquet file was made from, if they were not kept."""
        files = self._files
        if not (self._is_complete and self._format == "parquet"):
            raise self._refusal(f"its records, which would be in {files.kept}, are gone")
        records = records_in(files.target, self._table)
        with temporary_space(), closing(self._ledger.entries()) as entries:
            self._old = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            for entry, record in zip(entries, records, strict=True):
                self._old.write(data := self._spelt(record, begun=True))
                yield entry.sized(data), data
            self._old.flush()

    def _sort(self, earlier: list[Earlier], documents: Iterator[Document]) -> Start:
        plan, tally = Plan(earlier), Tally()
        sound = {e.label.source: e for e in earlier if e.entry.status != "failed"}
        for document in documents:
            plan.add(slot := Slot.of(document, Entry.about(document)))
            if slot.earlier is None and slot.is_unread and self._is_same_file(slot.label.source):
                plan.keep(slot, sound)
            if slot.earlier is None or self._is_retried(slot):
                slot.set_aside = self._aside.tell()
                pickle.dump(document, self._aside)
            else:
                tally.add_earlier(slot.earlier.entry, document)
        self._aside.flush()
        plan.settle()
        if not self._update.takes_changes:
            self._check_same_documents(plan)
        self._plan, self._waiting = plan, deque[Slot]()
        for slot in (each for each in plan.slots if each.set_aside is not None):
            if slot.earlier is not None and not self._is_retried(slot):
                tally.add_earlier(slot.earlier.entry, self._document(slot))
            elif (fresh := self._journal.by_document.get(slot.digests)) is not None:
                slot.fresh = fresh
                tally.add_earlier(self._journal.at(fresh)[0], self._document(slot))
            else:
                self._waiting.append(slot)
        changes = Changes(
            kept=tally.count,
            new=sum(slot.earlier is None for slot in self._waiting),
            retried=sum(slot.earlier is not None for slot in self._waiting),
            replaced=len(plan.replaced),
            gone=[each.label.source for each in plan.gone],
            unreadable=[each.label.source for each in plan.unreadable],
            other_settings=self._identity.other_settings(
                self._begun or self._identity, but="schema"
            ),
        )
        return Start(
            map(self._document, list(self._waiting)), tally, self._identity.inputs, changes
        )

    def _is_retried(self, slot: Slot) -> bool:
        has_failed = slot.earlier is not None and slot.earlier.entry.status == "failed"
        return has_failed and self._update.retries_failed

    def _is_same_file(self, source: str) -> bool:
        """Whether a file that cannot be read now may be the one that could."""
        now = self._identity.inputs.get(source)
        return now is None or (self._begun is not None and self._begun.inputs.get(source) == now)

    def _check_same_documents(self, plan: Plan) -> None:
        """A pipe has no digest, and a job without a state has none of any input."""
        if self._begun is None or not self._begun.knows_inputs:
            for each in (*plan.replaced, *plan.gone):
                if each.entry.status != "failed" and not each.entry.is_gone:
                    raise self._other_inputs(f"another input: {each.label.source} differs")

    def _other_inputs(self, difference: str) -> OptionError:
        return OptionError(
            f"{self._files.name} was begun with {difference}. Add --update to take that in."
        )

    def _document(self, slot: Slot) -> Document:
        assert slot.set_aside is not None
        self._aside.seek(slot.set_aside)
        document: Document = pickle.load(self._aside)
        return document

    def _differs(self, plan: Plan) -> bool:
        if self._begun is None or not self._is_complete or self._identity.other_inputs(self._begun):
            return True
        offsets = [slot.earlier.offset for slot in plan.slots if slot.earlier]
        return (
            offsets != sorted(offsets)
            or bool(plan.replaced)
            or any(self._update.drops_gone or not each.entry.is_gone for each in plan.gone)
            or any(not each.entry.is_gone for each in plan.unreached)
            or any(slot.earlier and slot.earlier.entry.is_gone for slot in plan.slots)
            or any(slot.set_aside is not None for slot in plan.slots)
        )

    def _swap(self, plan: Plan) -> None:
        files = self._files
        try:
            with files.drafting() as log, open(files.next_state, "wb") as state:
                entries = self._drafted(plan, log)
                state.writelines(state_lines(self._identity, entries, not files.is_converted))
                log.write(self._ending())
                state.flush()
                os.fsync(state.fileno())
            self._check_untouched()
        except BaseException:
            remove(files.next_state, files.draft)
            raise
        self._old.close()
        os.replace(files.draft, files.log)
        self._settle_swap()
        self._begun, self._is_complete = self._identity, not files.is_converted

    def _drafted(self, plan: Plan, log: IO[bytes]) -> Iterator[Entry]:
        for each in plan.in_order(with_gone=not self._update.drops_gone):
            if isinstance(each, Earlier):
                entry, body = each.entry._replace(is_gone=True), self._body(each)
            elif each.fresh is not None:
                entry, record = self._journal.at(each.fresh)
                body = self._framing.body(self._spelt(record, begun=True), is_first=False)
            else:
                assert each.earlier is not None
                entry, body = each.earlier.entry._replace(is_gone=False), self._body(each.earlier)
                if each.has_moved:
                    body = self._framing.moved(body, self._document(each))
                if each.label.text_digest or entry.status == "failed":
                    place, content = each.digests
                    entry = entry._replace(
                        place=place, content=content, text_digest=each.label.text_digest
                    )
            data = self._framing.framed(body, is_first=not self._log.end)
            log.write(data)
            self._log.count_in(data)
            yield entry.sized(data)

    def _body(self, earlier: Earlier) -> bytes:
        self._old.seek(earlier.offset)
        if zlib.crc32(data := self._old.read(earlier.entry.size)) != earlier.entry.crc:
            raise self._files.changed()
        return self._framing.body(data, is_first=not earlier.offset)

    def _refusal(self, reason: str) -> OptionError:
        return OptionError(
            f"{self._files.name} cannot be updated: {reason}. Name another file, or extract all "
            "again with --overwrite alone."
        )
