"""Which of a job's earlier records belongs to which of today's documents."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

from structgen.documents import Document
from structgen.jobs.framing import Label
from structgen.jobs.ledger import Entry


@dataclass(slots=True, eq=False)
class Earlier:
    entry: Entry
    label: Label
    offset: int  # in the log
    is_taken: bool = False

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
    def has_moved(self) -> bool:
        return self.earlier is not None and self.earlier.label[:2] != self.label[:2]


class Plan:
    def __init__(self, earlier: list[Earlier]) -> None:
        self.slots: list[Slot] = []
        self.replaced: list[Earlier] = []  # their documents have changed
        self.gone: list[Earlier] = []
        self._earlier = earlier
        self._in_place = _Index(earlier, lambda label: label[:2])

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
        loose = [slot for slot in self.slots if slot.earlier is None and slot.label.text_digest]
        by_id = _Index(self._earlier, lambda label: label.id)
        for slot in loose:
            by_id.match(slot)
        by_text = _Index(self._earlier, lambda label: None)
        for slot in loose:
            if slot.earlier is None and slot.has_loose_id:
                by_text.match(slot)
        present = {_name(slot.label) for slot in self.slots}
        files = {slot.label.source.rsplit(":", cuts)[0] for slot in self.slots for cuts in (1, 2)}
        for each in self._earlier:
            if not each.is_taken:
                # A table that could not be opened had one record, in the name of the file.
                was_unread = each.label.id == each.label.source and each.entry.status == "failed"
                is_there = _name(each.label) in present or (
                    was_unread and each.label.source in files
                )
                (self.replaced if is_there else self.gone).append(each)

    def in_order(self, *, with_gone: bool) -> Iterator[Slot | Earlier]:
        """In the order of the input. A record that is gone follows the one that it did."""
        gone = set(self.gone if with_gone else ())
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


def _file(label: Label) -> str:
    return label.source.rpartition(":")[0]


def _name(label: Label) -> tuple[str, str]:
    """What stays the same when a document is edited: its path, or its table and its id."""
    is_row = label.id and label.id != label.source
    return (_file(label), label.id) if is_row else (label.source, "")
