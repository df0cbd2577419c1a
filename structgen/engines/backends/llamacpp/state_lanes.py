"""Lanes for recurrent and hybrid models, whose lanes llama.cpp can copy but not cut short.

Each state that a sequence may go on from has a lane of its own. A copy shares the tokens of its
attention layers, and gets its own recurrent state when it is first written to.
"""

from __future__ import annotations

from collections.abc import Hashable

from structgen.engines.backends.llamacpp.lanes import Memory
from structgen.engines.decoding.backend import Extent, Feed
from structgen.engines.decoding.states import States


class StateLanes:
    def __init__(self, memory: Memory, count: int) -> None:
        """`count` must exceed the sequences of a pass."""
        self._memory = memory
        self._free = set(range(count))
        self._states = States[int](self._clear)
        self._in_pass: dict[Hashable, int] = {}

    def prepare(self, feed: Feed) -> tuple[int, int]:
        """The feed's lane, and how many of the feed's tokens it holds: `feed.cached`, or 0."""
        states = self._states
        states.prune(feed)
        lane = source = states.before(feed)
        if lane is None or states.is_needed_again(feed):
            if not self._free:
                states.drop_least_used()
            self._free.remove(lane := min(self._free))
            if source is not None:
                self._memory.share(source, lane, feed.cached)
        else:
            states.take_before(feed)
        self._in_pass[feed.owner] = lane
        return lane, 0 if source is None else feed.cached

    def written(self, feed: Feed) -> None:
        self._states.advance(feed, self._in_pass.pop(feed.owner))

    def undo(self, feed: Feed) -> None:
        self._clear(self._in_pass.pop(feed.owner))

    def can_resume(self, slot: int) -> bool:
        return slot in self._states

    def release(self, owner: Hashable) -> None:
        if owner in self._in_pass:  # the process was forked in the middle of a pass
            self._clear(self._in_pass.pop(owner))
        self._states.release(owner)

    def evict(self, extent: Extent) -> None:
        self._states.evict(extent)

    def _clear(self, lane: int) -> None:
        self._memory.cut(lane, 0)
        self._free.add(lane)
