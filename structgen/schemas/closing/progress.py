"""Checking an open container's finished children against a shape, and counting them."""

from __future__ import annotations

from typing import NamedTuple

from structgen.schemas.closing import scalars
from structgen.schemas.closing.equality import Seen, fingerprint
from structgen.schemas.closing.layout import compared, item_shape, layout, options, spelled
from structgen.schemas.partial import Value
from structgen.schemas.shape import Array, Enum, Json, Number, Object, Shape, String
from structgen.schemas.spelling import identity

MAX_DEPTH = 100  # Pydantic's parser stops at 200 levels, and a fill may add some


class Progress(NamedTuple):
    length: int = 0
    distinct: int = 0  # how many children remain once Python has merged the equal ones
    rank: int = 0  # of the first property that may still come
    taken: Seen = Seen()  # fingerprints of a set's items or a map's keys
    written: Seen = Seen()  # the same items or keys, by JSON Schema's equality


START = Progress()


class Checker:
    """Caches its results on the scanned values, so each is checked once against each shape."""

    def __init__(self, document: str | None) -> None:
        self._document = document

    def fits(self, shape: Shape, value: Value) -> bool:
        for option in options(shape):
            if isinstance(option, Array | Object):
                if isinstance(value.data, list if isinstance(option, Array) else dict):
                    progress = self.progress(option, value.last)
                    if progress and _may_end(option, progress):
                        return True
            elif scalars.fits(option, value.data, value.raw, self._document):
                return True
        return False

    def progress(self, shape: Array | Object, last: Value | None) -> Progress | None:
        """The progress after the children up to `last`. None if one of them does not fit."""
        note = (self, shape)
        unchecked = []
        progress: Progress | None = START
        while last and last.frame:
            if last.frame.depth > MAX_DEPTH:
                return None
            if last.notes and note in last.notes:
                progress = last.notes[note]
                break
            unchecked.append(last)
            last = last.frame.last
        for child in reversed(unchecked):
            if progress and isinstance(shape, Array):
                progress = self._after_item(shape, progress, child)
            elif progress and isinstance(shape, Object):
                progress = self._after_member(shape, progress, child)
            child.notes = child.notes or {}
            child.notes[note] = progress
        return progress

    def value_shapes(self, shape: Object, progress: Progress, key: str) -> list[Shape]:
        """What may stand under `key` as the next member. Empty if that key cannot come now."""
        fields = layout(shape)
        reach = fields.reach[progress.rank]
        if (rank := fields.ranks.get(key)) is not None:
            return [fields.members[rank].shape] if progress.rank <= rank <= reach else []
        if reach < len(fields.members) or key in progress.written:
            return []
        return [entries.value for entries in shape.entries if self._is_key(entries.key, key)]

    def _is_key(self, shape: Shape, key: str) -> bool:
        return any(
            scalars.fits(option, key, spelled(key), self._document)
            for option in options(shape)
            if isinstance(option, Enum | String | Number)
        )

    def _after_item(self, shape: Array, progress: Progress, item: Value) -> Progress | None:
        expected = item_shape(shape, progress.length)
        if expected is None or not self.fits(expected, item):
            return None
        if not shape.unique:
            return Progress(progress.length + 1, progress.distinct + 1)
        if identity(item.data) in progress.written:
            return None
        return _after_distinct(shape, progress, item.data, 0)

    def _after_member(self, shape: Object, progress: Progress, member: Value) -> Progress | None:
        key = member.key or ""
        for expected in self.value_shapes(shape, progress, key):
            if self.fits(expected, member):
                return after_key(shape, progress, key)
        return None


def after_key(shape: Object, progress: Progress, key: str) -> Progress:
    if (rank := layout(shape).ranks.get(key)) is not None:
        return Progress(progress.length + 1, progress.distinct + 1, rank + 1)
    return _after_distinct(shape, progress, key, len(shape.properties))


def _after_distinct(shape: Array | Object, progress: Progress, data: Json, rank: int) -> Progress:
    mark = fingerprint(compared(shape), data)
    return Progress(
        progress.length + 1,
        progress.distinct + (mark not in progress.taken),
        rank,
        progress.taken.including(mark),
        progress.written.including(identity(data)),
    )


def _may_end(shape: Array | Object, progress: Progress) -> bool:
    if isinstance(shape, Array):
        return progress.distinct >= shape.min_items
    return (
        layout(shape).reach[progress.rank] == len(shape.properties)
        and progress.distinct >= shape.min_members
        and (shape.max_members is None or progress.length <= shape.max_members)
    )
