"""Which of a job's earlier records belongs to which of today's documents."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from structgen.documents import Document
from structgen.documents.labelled.named_files import file_in
from structgen.jobs.framing import Label
from structgen.jobs.ledger import Entry
from structgen.jobs.naming import Names


@dataclass(slots=True, eq=False)
class Earlier:
    entry: Entry
    label: Label
    offset: int  # in the log
    is_taken: bool = False

    @property
    def knows_text(self) -> bool:
        return (self.label.text_digest, self.entry.text_digest) != (None, None)

    @property
    def digest(self) -> str:
        """Of its text; or of its id and text together, which is all that old tables kept."""
        known = (self.label.text_digest, self.entry.text_digest, self.entry.content)
        return next(each for each in known if each is not None)


@dataclass(slots=True, eq=False)
class Slot:
    """The place of one of today's documents in the output."""

    label: Label
    digests: tuple[str, str]  # its place and its content
    has_loose_id: bool  # its id is a path or may be a position, and so changes when it moves
    earlier: Earlier | None = None
    set_aside: int | None = None  # where the document itself is, if it may yet be needed
    fresh: int | None = None  # where its new record is

    @classmethod
    def of(cls, document: Document, entry: Entry) -> Slot:
        label = Label.of(document.id, document.source, entry.text_digest)
        is_loose = isinstance(document.id, int) or document.id == document.source
        return cls(label, (entry.place, entry.content), is_loose)

    @property
    def is_unread(self) -> bool:
        return self.label.is_whole and not self.label.text_digest

    @property
    def has_moved(self) -> bool:
        return self.earlier is not None and self.earlier.label[:2] != self.label[:2]


class Plan:
    def __init__(self, earlier: list[Earlier]) -> None:
        self.slots: list[Slot] = []
        self.replaced: list[Earlier] = []  # their documents have changed
        self.gone: list[Earlier] = []
        self.unreached: list[Earlier] = []  # in a table or a folder that cannot be read now
        self._earlier = earlier
        self._in_place = _Index(earlier, lambda label: label[:2])
        self._names = Names()

    @property
    def unreadable(self) -> list[Earlier]:
        """The records that are kept though their documents cannot be read now."""
        kept = (slot.earlier for slot in self.slots if slot.is_unread)
        return [each for each in kept if each and each.entry.status != "failed"] + self.unreached

    def add(self, slot: Slot) -> None:
        """Gives it the record of the same text in the same place, if there is one."""
        self.slots.append(slot)
        self._in_place.match(slot)

    def keep(self, slot: Slot, by_source: dict[str, Earlier]) -> None:
        """Gives it the record that its source had, whatever its text is now."""
        if (earlier := by_source.get(slot.label.source)) and not earlier.is_taken:
            slot.earlier, earlier.is_taken = earlier, True

    def settle(self) -> None:
        """Finds the documents that have moved, and sorts the records that are left."""
        read = {whole for slot in self.slots for whole in self._names.wholes(slot.label)}
        unread = {self._names.path(slot.label.source) for slot in self.slots if slot.is_unread}
        # A file that is still there and was not named has not moved, whoever shares its text.
        left = [each for each in self._earlier if not each.is_taken]
        self._find_moved([each for each in left if not self._is_elsewhere(each.label, read)])
        replaced = self._find_replaced()
        for each in (each for each in left if not each.is_taken):
            own, *around = self._names.wholes(each.label)
            # A table that could not be opened had one record, in the name of the file.
            was_unread = each.label.is_whole and each.entry.status == "failed"
            if each in replaced or (was_unread and own in read):
                self.replaced.append(each)
            else:
                (self.gone if unread.isdisjoint(around) else self.unreached).append(each)

    def in_order(self, *, with_gone: bool) -> Iterator[Slot | Earlier]:
        """In the order of the input. A record that is gone follows the one that it did."""
        gone = {*self.unreached, *(self.gone if with_gone else ())}
        kept = {slot.earlier for slot in self.slots}
        following: dict[Earlier | None, list[Earlier]] = defaultdict(list)
        last = None
        for each in self._earlier:
            if each in gone:
                following[last].append(each)
            elif each in kept:
                last = each
        yield from following.pop(None, ())
        for slot in self.slots:
            yield slot
            yield from following.pop(slot.earlier, ())

    def _is_elsewhere(self, label: Label, read: set[str]) -> bool:
        file = file_in(label.source)
        return file is not None and self._names.path(file) not in read

    def _find_moved(self, records: list[Earlier]) -> None:
        slots = [slot for slot in self.slots if slot.earlier is None and slot.label.text_digest]
        loose = [slot for slot in slots if slot.has_loose_id]
        for key, seekers in (
            (self._names.of, slots),
            (lambda label: self._names.of(label).path, loose),
            (lambda label: label.id, slots),
            (lambda label: None, loose),
        ):
            index = _Index(records, key)
            for slot in seekers:
                index.match(slot)

    def _find_replaced(self) -> set[Earlier]:
        """A changed document replaces one record: that of its name, or else of its place."""
        name = self._names.of
        current = [each for each in self._earlier if not each.entry.is_gone]
        numbered = self._names.numbered(each.label for each in current)
        numbered &= self._names.numbered(slot.label for slot in self.slots if slot.has_loose_id)
        # Without its text's digest, a row that has moved is not found, and so marks no place.
        numbered -= {name(each.label).path for each in current if not each.knows_text}
        others = numbered - self._same_tables(current)
        now = self._places(((slot.label, slot.earlier) for slot in self.slots), numbered)
        changed = Counter(
            place
            for slot, place in zip(self.slots, now, strict=True)
            if slot.earlier is None or (slot.label.is_whole and slot.has_moved)
        )
        then = self._places(((each.label, each) for each in current), numbered)
        gone = ((each, name(each.label)) for each in self._earlier if each.entry.is_gone)
        replaced = set()
        for each, place in chain(zip(current, then, strict=True), gone):
            if each.is_taken or not changed[place]:
                continue
            if each.entry.status == "failed" or name(each.label).path not in others:
                changed[place] -= 1
                replaced.add(each)
        return replaced

    def _same_tables(self, current: list[Earlier]) -> set[str]:
        """One with none of its earlier rows, such as next week's, is another of the same name."""
        name = self._names.of
        sizes = Counter(name(each.label).path for each in current if not each.label.is_whole)
        of_one_row = {table for table, size in sizes.items() if size == 1 and file_in(table)}
        return of_one_row | {
            table
            for slot in self.slots
            if slot.earlier is not None and slot.label.text_digest
            if (table := name(slot.label).path) == name(slot.earlier.label).path
        }

    def _places(
        self, rows: Iterable[tuple[Label, Earlier | None]], numbered: set[str]
    ) -> Iterator[Hashable]:
        """Numbers shift, so a row without an id is known by the nearest kept text above it."""
        above: dict[str, str] = {}
        for label, record in rows:
            table, own_id = name = self._names.of(label)
            if record is not None and record.is_taken and record.digest:
                above[table] = record.digest
            is_nameless = own_id == "" or (own_id is not None and table in numbered)
            yield ("below", table, above.get(table)) if is_nameless else name


class _Index:
    """The records that are not taken yet, by their text and by what `key` takes from a label."""

    def __init__(self, earlier: Iterable[Earlier], key: Callable[[Label], Hashable]) -> None:
        self._key = key
        self._waiting: dict[Hashable, list[Earlier]] = {}
        for each in reversed([each for each in earlier if not each.is_taken]):
            self._waiting.setdefault((key(each.label), each.digest), []).append(each)

    def match(self, slot: Slot) -> None:
        for digest in (slot.label.text_digest, slot.digests[1]):
            waiting = self._waiting.get((self._key(slot.label), digest), [])
            while waiting and slot.earlier is None:
                if not (found := waiting.pop()).is_taken:
                    slot.earlier, found.is_taken = found, True
