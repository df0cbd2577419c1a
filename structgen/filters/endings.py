"""Finding a way to end a text that satisfies several filters at once."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from structgen.errors import FilterError
from structgen.filters.base import Filter
from structgen.filters.track import Track
from structgen.filters.vocabulary import Vocabulary

_COMPARED = 16  # whole texts, of which the one with the fewest tokens is the shortest
_SEARCHED = 5_000  # prefixes, before the filters count as contradictory
_PLAIN_FIRST = sorted(range(256), key=lambda byte: (not bytes([byte]).isalnum(), byte < 32, byte))


def distance(filters: Sequence[Filter], text: bytes) -> int:
    """How many bytes the filters still ask for, counted for each on its own."""
    return sum(len(next(iter(each.endings(text)), b"")) for each in filters)


class Endings:
    """Tries the filters' proposals on matchers of its own, so no sequence is disturbed.

    `confirms` has the last word on a whole text, for what no matcher checks.
    """

    def __init__(
        self, filters: Sequence[Filter], vocabulary: Vocabulary, confirms: Callable[[bytes], bool]
    ) -> None:
        self._filters = filters
        self._vocabulary = vocabulary
        self._confirms = confirms

    @cached_property
    def track(self) -> Track:
        return Track(self._filters, self._vocabulary)

    def within(self, text: bytes, budget: int) -> bytes | None:
        """An ending of `text` in at most `budget` tokens."""
        return next(self._endings(text, b"", self._filters, budget), None)

    def shortest(self) -> bytes | None:
        """A short whole text; None if there seems to be none at all."""
        texts = itertools.islice(self._endings(b"", b"", self._filters, math.inf), _COMPARED)
        best = min(texts, key=lambda text: len(self._vocabulary.encode(text)), default=None)
        return self._search() if best is None else best

    def _endings(
        self, text: bytes, ending: bytes, unasked: Sequence[Filter], budget: float
    ) -> Iterator[bytes]:
        """One filter's ending may leave another unsatisfied, so each may add to it once."""
        whole = text + ending
        if not self._fits(ending, budget) or not self.track.seek(whole):
            return
        if self.track.complete and self._confirms(whole):
            yield ending
            return
        for index, asked in enumerate(unasked):
            others = [*unasked[:index], *unasked[index + 1 :]]
            for more in filter(None, asked.endings(whole)):
                yield from self._endings(text, ending + more, others, budget)

    def _fits(self, ending: bytes, budget: float) -> bool:
        try:
            return len(self._vocabulary.encode(ending)) <= budget
        except FilterError:  # the vocabulary cannot write it
            return False

    def _search(self) -> bytes | None:
        """Best first, a byte at a time, towards texts that the filters find nearly complete."""
        order = itertools.count()
        queue = [(0, 0, next(order), b"")]
        while queue and next(order) < _SEARCHED:
            text = heapq.heappop(queue)[-1]
            if (
                ending := next(self._endings(text, b"", self._filters, math.inf), None)
            ) is not None:
                return text + ending
            for byte in _PLAIN_FIRST:
                longer = text + bytes([byte])
                if not self.track.seek(longer):
                    continue
                if self.track.complete and self._confirms(longer):
                    return longer
                rank = distance(self._filters, longer)
                heapq.heappush(queue, (rank, -len(longer), next(order), longer))
        return None
