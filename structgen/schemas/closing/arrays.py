"""The ways to finish an array, or to write a whole one."""

from __future__ import annotations

import itertools
import json
from collections.abc import Hashable, Iterator

from structgen.schemas.closing.equality import Seen, fingerprint
from structgen.schemas.closing.layout import compared, item_shape
from structgen.schemas.closing.progress import Progress
from structgen.schemas.closing.streams import (
    HERE,
    MAX_FILL,
    Fill,
    FillSource,
    Stream,
    combinations,
    product,
)
from structgen.schemas.shape import Array

# Distinct values for the positions of a tuple are found by search, which must stop somewhere.
_MAX_DEAD_ENDS = 2000


def array_endings(
    shape: Array,
    source: FillSource,
    progress: Progress,
    head: Stream[Fill] | None = None,
    written: bytes = b"",
) -> Iterator[Fill]:
    """The ways to end the array after its finished items, bracket included, shortest first.

    `head` finishes an item that has begun. In a set, `written` is that item's text so far.
    """
    heads = [head] if head else []
    first = progress.length + len(heads)
    for count in itertools.count(max(shape.min_items - progress.distinct - len(heads), 0)):
        length = first + count
        if count > MAX_FILL or (length and item_shape(shape, length - 1) is None):
            return
        positions = shape.prefix[first:length]
        slots = heads + [source.fills(position) for position in positions]
        repeats = count - len(positions)
        items = Stream[Fill](tuple)
        if repeats and shape.items is not None:
            if repeats * source.size(shape.items) > MAX_FILL:
                return
            items = source.fills(shape.items)
        if shape.unique:
            choices = _Distinct(shape, items, repeats).choices(slots, written, progress.taken)
        else:
            choices = product(slots + [items] * repeats)
        lead = b", " if progress.length and count and not head else b""
        forced = HERE if not length or item_shape(shape, length) is not None else ()
        picks = None
        for picks in choices:
            numbered = enumerate(picks, progress.length)
            cut = tuple([f"/{index}{inner}" for index, pick in numbered for inner in pick.cut])
            yield Fill(lead + b", ".join([pick.text for pick in picks]) + b"]", cut + forced)
        if picks is None:
            return


class _Distinct:
    """Chooses a value for each slot and then `count` of `items`, all different."""

    def __init__(self, shape: Array, items: Stream[Fill], count: int) -> None:
        self._shapes = compared(shape)
        self._items = items
        self._count = count
        self._dead_ends = 0

    def choices(
        self, slots: list[Stream[Fill]], written: bytes, taken: Seen, *chosen: Hashable
    ) -> Iterator[list[Fill]]:
        if not slots:
            pool = Stream(lambda: (fill for _, fill in self._new(self._items, b"", taken, chosen)))
            yield from combinations(pool, self._count)
            return
        # Later slots can clash with at most one value each, so this many tries are enough.
        tries = len(slots) + self._count
        for mark, fill in self._new(slots[0], written, taken, chosen):
            rest = None
            for rest in self.choices(slots[1:], b"", taken, *chosen, mark):
                yield [fill, *rest]
            if rest is None:
                tries -= 1
                self._dead_ends += 1
                if not tries or self._dead_ends > _MAX_DEAD_ENDS:
                    return

    def _new(
        self, fills: Stream[Fill], written: bytes, taken: Seen, chosen: tuple[Hashable, ...]
    ) -> Iterator[tuple[Hashable, Fill]]:
        marks = set(chosen)
        for fill in fills:
            mark = fingerprint(self._shapes, json.loads(written + fill.text))
            if mark not in marks and mark not in taken:
                marks.add(mark)
                yield mark, fill
