"""The interface between a rule about text and the tokens of one sequence."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from structgen.filters.masks import Mask, pack
from structgen.filters.vocabulary import Vocabulary


class Filter(ABC):
    """An immutable description of the texts that a sequence may become."""

    @abstractmethod
    def matcher(self, vocabulary: Vocabulary) -> Matcher:
        """A new matcher at the start of the text. May be called from several threads at once."""

    def endings(self, text: bytes) -> Iterable[bytes]:
        """Short ways to complete `text`, best first, for closing within a budget.

        They are proposals, checked by the matchers before use. Without any, a sequence is closed
        at the last point where it was complete, or else replaced by a text found by search.
        """
        return ()


class Matcher(ABC):
    """Follows one sequence through one filter.

    Its answers depend on the bytes alone, not on how they were split into tokens. It is never
    given a control token, and those bits of its mask, EOS among them, are ignored.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    @abstractmethod
    def accepts(self, tokens: Sequence[int]) -> int:
        """How many of `tokens` could come next, in a row. The matcher stays where it is."""

    @abstractmethod
    def advance(self, token: int) -> None:
        """Move past a token that it accepts."""

    @abstractmethod
    def rollback(self, count: int) -> None:
        """Undo the last `count` advances."""

    @property
    @abstractmethod
    def complete(self) -> bool:
        """Whether the text may end here."""

    def mask(self) -> Mask:
        """The tokens that may come next. Callers leave the array as it is, so it may be shared.

        This version asks `accepts` about every token; override it for speed.
        """
        pieces = enumerate(self.vocabulary.token_bytes)
        allowed = [token for token, piece in pieces if piece and self.accepts([token])]
        return pack(allowed, self.vocabulary.size)

    def forced(self) -> list[int]:
        """Tokens that must come next, except last ones that a longer token could replace."""
        return []

    @property
    def exhausted(self) -> bool:
        """Whether nothing more can be added. Asked only of a complete text."""
        return not (self.mask() & self.vocabulary.text_mask).any()

    @property
    def failed(self) -> bool:
        """Whether it hit an error, such as a parser's limit. A failed matcher is replaced."""
        return False
