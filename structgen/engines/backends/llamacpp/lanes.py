"""Keeps llama.cpp's cache in step with the scheduler's.

llama.cpp places tokens itself, and tags each with the sequence ids that may read it. A *lane* is
one such id, together with the scheduler's cache slots for its tokens. A lane is kept after its
sequence ends, for as long as the scheduler keeps those slots, so that a later sequence with the
same beginning can share its tokens.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from structgen.engines.decoding.backend import Extent, Feed

_NONE: NDArray[np.int64] = np.zeros(0, np.int64)


class Memory(Protocol):
    def share(self, source: int, target: int, length: int) -> None: ...

    def cut(self, lane: int, length: int) -> None:
        """Keep the first `length` tokens."""


class Lanes:
    def __init__(self, memory: Memory, count: int) -> None:
        self._memory = memory
        self._count = count
        self._slots: dict[int, NDArray[np.int64]] = {}
        self._owned: dict[Hashable, int] = {}

    def prepare(self, feed: Feed) -> tuple[int, int]:
        """The feed's lane, and how many of the feed's tokens it holds: `feed.cached`, or 0."""
        wanted = _slots(feed)[: feed.cached]
        if feed.owner not in self._owned:
            if len(self._slots) == self._count:
                for idle in self._slots.keys() - self._owned.values():
                    self._drop_if_needless(idle)
            source = self._holder(wanted)
            self._owned[feed.owner] = lane = self._free_lane(keep=source)
            self._slots[lane] = _NONE if source is None else wanted
            if source is not None:
                self._memory.share(source, lane, feed.cached)
        lane = self._owned[feed.owner]
        self._cut(lane, feed.cached if len(self._slots[lane]) >= feed.cached else 0)
        return lane, len(self._slots[lane])

    def written(self, feed: Feed) -> None:
        self._slots[self._owned[feed.owner]] = _slots(feed)

    def undo(self, feed: Feed) -> None:
        """Take out what a failed pass may have left."""
        lane = self._owned[feed.owner]
        self._memory.cut(lane, len(self._slots[lane]))

    def can_resume(self, slot: int) -> bool:
        return True

    def release(self, owner: Hashable) -> None:
        if (lane := self._owned.pop(owner, None)) is not None:
            self._drop_if_needless(lane)

    def evict(self, extent: Extent) -> None:
        for lane, slots in list(self._slots.items()):
            inside = (slots >= extent.start) & (slots < extent.start + extent.length)
            if inside.any():
                self._cut(lane, int(inside.argmax()))
                if lane not in self._owned.values():
                    self._drop_if_needless(lane)

    def _holder(self, slots: NDArray[np.int64], other_than: int | None = None) -> int | None:
        """A lane that begins with `slots`. Slots form a tree, so only the last is compared."""
        for lane, held in self._slots.items() if len(slots) else ():
            if lane != other_than and len(held) >= len(slots) and held[len(slots) - 1] == slots[-1]:
                return lane
        return None

    def _drop_if_needless(self, lane: int) -> None:
        slots = self._slots[lane]
        # The other holder may still be running, but a sequence never rolls back shared tokens.
        if not len(slots) or self._holder(slots, other_than=lane) is not None:
            # Cut even a lane with no slots: its first pass may have written tokens before a fork.
            self._memory.cut(lane, 0)
            del self._slots[lane]

    def _free_lane(self, keep: int | None) -> int:
        if len(self._slots) == self._count:
            # Whoever wants its tokens later on will find no holder, and compute them again.
            idle = self._slots.keys() - {*self._owned.values(), keep}
            self._cut(lane := min(idle, key=lambda lane: len(self._slots[lane])), 0)
            return lane
        return next(lane for lane in range(self._count) if lane not in self._slots)

    def _cut(self, lane: int, length: int) -> None:
        if length < len(self._slots[lane]):
            self._memory.cut(lane, length)
            self._slots[lane] = self._slots[lane][:length]


def _slots(feed: Feed) -> NDArray[np.int64]:
    return np.concatenate([np.arange(start, start + length) for start, length in feed.context])
