"""The matchers of several filters, moved together."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.errors import FilterError
from structgen.filters.base import Filter
from structgen.filters.masks import Mask
from structgen.filters.vocabulary import Vocabulary


class Track:
    """`text` is what has been written. The methods run for every token, so they use plain loops."""

    def __init__(self, filters: Sequence[Filter], vocabulary: Vocabulary) -> None:
        self._filters = filters
        self._vocabulary = vocabulary
        self._token_bytes = vocabulary.token_bytes
        self._matchers = [each.matcher(vocabulary) for each in filters]
        self.tokens: list[int] = []
        self.text = bytearray()

    def accepts(self, tokens: Sequence[int]) -> int:
        """How many of `tokens` could come next, in a row."""
        if len(self._matchers) == 1:
            return self._matchers[0].accepts(tokens)
        for matcher in self._matchers:
            tokens = tokens[: matcher.accepts(tokens)]
        return len(tokens)

    def advance(self, token: int) -> None:
        for matcher in self._matchers:
            matcher.advance(token)
        self.tokens.append(token)
        self.text += self._token_bytes[token]

    def rollback(self, count: int) -> None:
        """Undo `count` advances, and replace the matchers if one has failed."""
        kept = len(self.tokens) - count
        del self.text[len(self.text) - len(self._vocabulary.decode(self.tokens[kept:])) :]
        del self.tokens[kept:]
        if self.failed:
            self._matchers = [each.matcher(self._vocabulary) for each in self._filters]
            for matcher in self._matchers:
                for token in self.tokens:
                    matcher.advance(token)
        elif count:
            for matcher in self._matchers:
                matcher.rollback(count)

    def restore(self, tokens: Sequence[int]) -> None:
        """Go back to where it stood after `tokens`."""
        pairs = enumerate(zip(self.tokens, tokens, strict=False))
        shared = next((at for at, (a, b) in pairs if a != b), min(len(self.tokens), len(tokens)))
        self.rollback(len(self.tokens) - shared)
        for token in tokens[shared:]:
            self.advance(token)

    def seek(self, text: bytes) -> bool:
        """Move to `text`. If the filters refuse it, return False and stay at some prefix of it."""
        count, size = 0, len(self.text)
        while not text.startswith(self.text[:size]):
            count += 1
            size -= len(self._token_bytes[self.tokens[-count]])
        self.rollback(count)
        try:
            tokens = self._vocabulary.encode(text[size:])
        except FilterError:
            return False
        if self.accepts(tokens) < len(tokens):
            return False
        for token in tokens:
            self.advance(token)
        return not self.failed

    def mask(self) -> Mask:
        """A new array, without control tokens."""
        everything = allowed = self._vocabulary.text_mask
        for matcher in self._matchers:
            if (mask := matcher.mask()) is not everything:
                allowed = allowed & mask
        return allowed.copy() if allowed is everything else allowed

    def forced(self) -> list[int]:
        """The longest run that one filter forces and the others accept."""
        if len(self._matchers) == 1:
            return self._matchers[0].forced()
        longest: list[int] = []
        for matcher in self._matchers:
            tokens = matcher.forced()
            for other in self._matchers if tokens else ():
                if other is not matcher:
                    tokens = tokens[: other.accepts(tokens)]
            if len(tokens) > len(longest):
                longest = tokens
        return longest

    @property
    def complete(self) -> bool:
        for matcher in self._matchers:
            if not matcher.complete:
                return False
        return not self.failed

    @property
    def exhausted(self) -> bool:
        """Whether nothing can be added to a complete text."""
        return any(matcher.exhausted for matcher in self._matchers) and not self.failed

    @property
    def failed(self) -> bool:
        return any(matcher.failed for matcher in self._matchers)
