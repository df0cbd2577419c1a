"""What a model remembers of a text outside the KV cache. It cannot be cut back to fewer tokens.

So a state is kept wherever a sequence may go on from: at its end, at an open fork, and at the end
of each page, which others may share. It is found by the cache slot of the last token that it holds.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

from structgen.engines.decoding.backend import Extent, Feed

S = TypeVar("S")


class States(Generic[S]):
    def __init__(self) -> None:
        self._by_slot: dict[int, S] = {}
        self._forks: dict[Hashable, int] = {}
        self._ends: dict[Hashable, int] = {}

    def __contains__(self, slot: int) -> bool:
        return slot in self._by_slot

    def __len__(self) -> int:
        return len(self._by_slot)

    def before(self, feed: Feed) -> S | None:
        return self._by_slot.get(_slot_before(feed))

    def is_needed_again(self, feed: Feed) -> bool:
        """Whether the state before `feed` must outlast it."""
        return _starts_a_page(feed) or feed.settled == feed.cached

    def drop_before(self, feed: Feed) -> None:
        self._by_slot.pop(_slot_before(feed), None)

    def advance(self, feed: Feed, state: S) -> None:
        """`feed` has been computed, and has led to `state`."""
        slot, fork = _slot_before(feed), self._forks.get(feed.owner)
        if feed.settled >= feed.cached and fork != slot:
            self._drop(self._forks, feed.owner)
        if self._ends.get(feed.owner) != slot:  # it has gone back, and given up that branch
            self._drop(self._ends, feed.owner)
        if not self.is_needed_again(feed):
            self.drop_before(feed)
        elif not _starts_a_page(feed):
            self._forks[feed.owner] = slot
        self._ends[feed.owner] = end = sum(feed.context[-1]) - 1
        self._by_slot[end] = state

    def release(self, owner: Hashable) -> None:
        self._drop(self._forks, owner)
        self._ends.pop(owner, None)  # that state stays with its page, for a chat's next turn

    def evict(self, slots: Extent) -> None:
        inside = range(slots.start, slots.start + slots.length)
        self._by_slot = {at: state for at, state in self._by_slot.items() if at not in inside}

    def _drop(self, slots: dict[Hashable, int], owner: Hashable) -> None:
        self._by_slot.pop(slots.pop(owner, -1), None)


def _starts_a_page(feed: Feed) -> bool:
    return feed.context[-1].length == len(feed.tokens) - feed.cached


def _slot_before(feed: Feed) -> int:
    if not _starts_a_page(feed):
        return sum(feed.context[-1]) - (len(feed.tokens) - feed.cached) - 1
    return sum(feed.context[-2]) - 1 if feed.cached else -1
