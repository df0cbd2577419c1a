"""Closing a sequence by walking back to the last token after which an ending fits the budget."""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from structgen.filters.constraints.checks import Repeat
from structgen.filters.constraints.endings import Endings
from structgen.filters.constraints.plan import Plan
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial

_NEAR = 32  # tokens that a walk back tries one by one, at its start and where it lands


@dataclass(frozen=True)
class Output:
    """A valid text: the `pieces` kept from the model's tokens, then an `ending` that closes them.

    `tokens` counts both. `cut` has the pointers of the values that were cut short or filled in.
    """

    pieces: list[bytes]
    ending: bytes
    tokens: int
    cut: tuple[str, ...]
    truncated: bool

    @property
    def text(self) -> bytes:
        return b"".join(self.pieces) + self.ending


def clip(pieces: Sequence[bytes], size: int) -> list[bytes]:
    """As many pieces as before, emptied of all but the first `size` bytes."""
    starts = itertools.accumulate(map(len, pieces), initial=0)
    return [piece[: max(size - start, 0)] for piece, start in zip(pieces, starts, strict=False)]


class Closing:
    """Finds where to cut one sequence, so that a valid ending fits its token budget."""

    def __init__(
        self, plan: Plan, endings: Endings, vocabulary: Vocabulary, max_tokens: int
    ) -> None:
        self._plan = plan
        self._vocabulary = vocabulary
        self._max_tokens = max_tokens
        self._endings = endings
        # Of the first `_examined` tokens, the most after which an ending fits.
        self._examined = self._settled = 0

    def walk_back(self, pieces: list[bytes], size: int | None, lost: Iterable[Repeat]) -> Output:
        """Close the text of `pieces`, keeping no more than `size` bytes of it."""
        if size is not None:
            pieces = clip(pieces, size)
        floor = max(self._settled - 1, 0)
        count, ending = self._last_fit(pieces, floor) or (0, self._plan.shortest)
        text = b"".join(pieces[:count])
        cut = [repeat.lost or "" for repeat in lost if repeat.start <= len(text)]
        cut += self._cut(text, ending)
        tokens = count + len(self._vocabulary.encode(ending))
        return Output(pieces[:count], ending, tokens, tuple(dict.fromkeys(cut)), truncated=True)

    def settled(self, pieces: list[bytes], size: int) -> int:
        """How many of the first `size` bytes will be kept, however far closing has to walk back."""
        ends = list(itertools.accumulate(map(len, pieces), initial=0))
        count = bisect.bisect_right(ends, size) - 1
        if count > self._examined:
            if fit := self._last_fit(pieces[:count], self._examined):
                self._settled = fit[0]
            self._examined = count
        return ends[self._settled]

    def forget(self, count: int) -> None:
        """Call this after a rollback to the first `count` tokens."""
        if count < self._examined:
            self._examined = self._settled = 0

    def _last_fit(self, pieces: list[bytes], floor: int) -> tuple[int, bytes] | None:
        """The most tokens, above `floor`, after which an ending fits; and that ending."""
        pieces = pieces[: self._max_tokens]
        text = b"".join(pieces)
        ends = list(itertools.accumulate(map(len, pieces), initial=0))
        counts = [count for count in range(len(pieces), floor, -1) if pieces[count - 1]]

        @functools.cache
        def fit(count: int) -> tuple[int, bytes] | None:
            ending = self._endings.within(text[: ends[count]], self._max_tokens - count)
            return None if ending is None else (count, ending)

        if len(counts) > _NEAR and not any(map(fit, counts[:_NEAR])):
            # Far back, endings are long and too slow to build for every token, so bisect. Fitting
            # flips back and forth only inside a key or value, so the last fit is near the result.
            at = bisect.bisect_left(counts, True, _NEAR, key=lambda count: bool(fit(count)))
            counts = counts[at - _NEAR :]
        return next(filter(None, map(fit, counts)), None)

    def _cut(self, text: bytes, ending: bytes) -> Sequence[str]:
        if not self._plan.schemas:
            return ()
        own = self._endings.of_schema(self._plan.schemas[0], text)
        if own and own.text == ending:
            return own.cut or ("",)
        # Another filter changed the ending, so the schema's own list of cuts does not apply.
        spans = Partial().feed(text + ending).spans()
        return [pointer for pointer, (_, end) in spans.items() if end > len(text)] or ("",)
