"""Finding a way to end a text that satisfies several filters at once."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from structgen.errors import FilterError
from structgen.filters.base import Filter
from structgen.filters.constraints.track import Track
from structgen.filters.schema import SchemaFilter
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing import Ending
from structgen.schemas.partial import Partial, Scans

_COMPARED = 16  # candidate texts, of which `shortest` takes the one with the fewest tokens
_SEARCHED = 5_000  # prefixes, before the filters count as contradictory
_PLAIN_FIRST = sorted(range(256), key=lambda byte: (not bytes([byte]).isalnum(), byte < 32, byte))


class Endings:
    """Tries the filters' proposals on matchers of its own, so no sequence is disturbed.

    With `is_checked`, a schema demands more than its matcher enforces.
    """

    def __init__(self, filters: Sequence[Filter], vocabulary: Vocabulary, is_checked: bool) -> None:
        self._filters = filters
        self._vocabulary = vocabulary
        self._is_checked = is_checked
        self._scans = Scans()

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

    def distance(self, text: bytes) -> int:
        """The sum of the lengths of each filter's own shortest ending for `text`."""
        return sum(len(next(iter(self._proposals(each, text)), b"")) for each in self._filters)

    def confirms(self, text: bytes | Partial) -> bool:
        """Whether a text that the matchers find complete also passes the rules in `checks`."""
        schemas = (each for each in self._filters if isinstance(each, SchemaFilter))
        endings = (self.of_schema(each, text) for each in schemas)
        return not self._is_checked or all(ending and not ending.text for ending in endings)

    def of_schema(self, schema: SchemaFilter, text: bytes | Partial) -> Ending | None:
        return schema.closer.ending(text if isinstance(text, Partial) else self._scans.of(text))

    def _proposals(self, asked: Filter, text: bytes) -> Iterable[bytes]:
        if not isinstance(asked, SchemaFilter):
            return asked.endings(text)
        ending = self.of_schema(asked, text)
        return [ending.text] if ending else []

    def _endings(
        self, text: bytes, ending: bytes, unasked: Sequence[Filter], budget: float
    ) -> Iterator[bytes]:
        """One filter's ending may leave another unsatisfied, so each may add to it once."""
        whole = text + ending
        if not self._fits(ending, budget) or not self.track.seek(whole):
            return
        if self.track.complete and self.confirms(whole):
            yield ending
            return
        for index, asked in enumerate(unasked):
            others = [*unasked[:index], *unasked[index + 1 :]]
            for more in filter(None, self._proposals(asked, whole)):
                yield from self._endings(text, ending + more, others, budget)

    def _fits(self, ending: bytes, budget: float) -> bool:
        try:
            return len(self._vocabulary.encode(ending)) <= budget
        except FilterError:  # the vocabulary cannot write it
            return False

    def _search(self) -> bytes | None:
        """Searches for a valid text byte by byte, trying first the prefixes nearest to complete."""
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
                if self.track.complete and self.confirms(longer):
                    return longer
                rank = self.distance(longer)
                heapq.heappush(queue, (rank, -len(longer), next(order), longer))
        return None
