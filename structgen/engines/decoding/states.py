"""What a model remembers of a text outside the KV cache. It cannot be cut back to fewer tokens.

So a state is kept wherever a sequence may go on from: at its end, at an open fork, and at the end
of each page, which others may share. It is found by the cache slot of the last token that it holds.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from structgen.engines.decoding.backend import Extent, Feed

S = TypeVar("S")


class States(Generic[S]):
    def __init__(self, on_drop: Callable[[S], object] = lambda state: None) -> None:
        self._on_drop = on_drop
        self._by_slot: dict[int, S] = {}  # the least recently used first
        self._forks: dict[Hashable, int] = {}
        self._ends: dict[Hashable, int] = {}

    def __contains__(self, slot: int) -> bool:
        return slot in self._by_slot

    def __len__(self) -> int:
        return len(self._by_slot)

    def before(self, feed: Feed) -> S | None:
        if (state := self.take_before(feed)) is not None:
            self._by_slot[_slot_before(feed)] = state
        return state

    def take_before(self, feed: Feed) -> S | None:
        """For a caller that will change it."""
        return self._by_slot.pop(_slot_before(feed), None)

    def is_needed_again(self, feed: Feed) -> bool:
        """Whether the state before `feed` must outlast it."""
        return _starts_a_page(feed) or feed.settled == feed.cached

    def prune(self, feed: Feed) -> None:
        """Drop the states to which the sequence can no longer return."""
        slot = _slot_before(feed)
        if feed.settled >= feed.cached and self._forks.get(feed.owner) != slot:
            self._drop(self._forks.pop(feed.owner, -1))
        if self._ends.get(feed.owner) != slot:  # it has gone back, and given up that branch
            self._drop(self._ends.pop(feed.owner, -1))

    def advance(self, feed: Feed, state: S) -> None:
        """`feed` has been computed, and has led to `state`."""
        self.prune(feed)
        if not self.is_needed_again(feed):
            self._drop(_slot_before(feed))
        elif not _starts_a_page(feed):
            self._forks[feed.owner] = _slot_before(feed)
        self._ends[feed.owner] = end = sum(feed.context[-1]) - 1
        self._drop(end)
        self._by_slot[end] = state

    def release(self, owner: Hashable) -> None:
        self._drop(self._forks.pop(owner, -1))
        self._ends.pop(owner, None)  # that state stays with its page, for a chat's next turn

    def evict(self, slots: Extent) -> None:
        for slot in [at for at in self._by_slot if 0 <= at - slots.start < slots.length]:
            self._drop(slot)

    def drop_least_used(self) -> None:
        self._drop(next(iter(self._by_slot)))

    def _drop(self, slot: int) -> None:
        if slot in self._by_slot:
            self._on_drop(self._by_slot.pop(slot))


def _starts_a_page(feed: Feed) -> bool:
    return feed.context[-1].length == len(feed.tokens) - feed.cached


def _slot_before(feed: Feed) -> int:
    if not _starts_a_page(feed):
        return sum(feed.context[-1]) - (len(feed.tokens) - feed.cached) - 1
    return sum(feed.context[-2]) - 1 if feed.cached else -1
