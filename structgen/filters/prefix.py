"""`PrefixFilter`. Its matcher needs no parser, and costs nothing once the prefix is written."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from structgen.filters.base import Matcher
from structgen.filters.llguidance.matcher import load_tokenizer
from structgen.filters.masks import Mask, pack
from structgen.filters.strings import StringsFilter, shared_start
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.shape import Array, Object, Shape, alternatives

_Remainders = tuple[bytes, ...]


class PrefixFilter(StringsFilter):
    """The text begins with one of `strings`. Anything may follow."""

    def matcher(self, vocabulary: Vocabulary) -> Matcher:
        return _PrefixMatcher(vocabulary, self.encoded)


@lru_cache(maxsize=128)
def opening(shape: Shape) -> PrefixFilter | None:
    """A filter for the opening bracket, if every value of `shape` begins with the same one."""
    kinds = {type(option) for option in alternatives(shape)}
    bracket = "{" if kinds == {Object} else "[" if kinds == {Array} else None
    return None if bracket is None else PrefixFilter([bracket, f" {bracket}"])


class _PrefixMatcher(Matcher):
    def __init__(self, vocabulary: Vocabulary, prefixes: _Remainders) -> None:
        super().__init__(vocabulary)
        # What is left to write of each prefix that still fits; None once one has been written.
        self._left: _Remainders | None = _after(prefixes, b"")
        self._history: list[_Remainders | None] = []

    def accepts(self, tokens: Sequence[int]) -> int:
        left = self._left
        for index, token in enumerate(tokens):
            if left is None:
                break
            if (left := _after(left, self.vocabulary.token_bytes[token])) == ():
                return index
        return len(tokens)

    def advance(self, token: int) -> None:
        self._history.append(self._left)
        if self._left is not None:
            self._left = _after(self._left, self.vocabulary.token_bytes[token])

    def rollback(self, count: int) -> None:
        for _ in range(count):
            self._left = self._history.pop()

    def mask(self) -> Mask:
        if self._left is None:
            return self.vocabulary.text_mask
        return self.vocabulary.cached(_first_tokens, self._left)

    def forced(self) -> list[int]:
        if not self._left or not (shared := shared_start(self._left)):
            return []
        tokens, _held_back = self.vocabulary.cached(load_tokenizer).tokenize_partial(shared)
        return tokens

    @property
    def complete(self) -> bool:
        return self._left is None

    @property
    def exhausted(self) -> bool:
        return False


def _after(left: _Remainders, piece: bytes) -> _Remainders | None:
    if piece.startswith(left):
        return None
    return tuple(rest[len(piece) :] for rest in left if rest.startswith(piece))


def _first_tokens(vocabulary: Vocabulary, left: _Remainders) -> Mask:
    heads = {rest[:end] for rest in left for end in range(1, len(rest))}
    pieces = enumerate(vocabulary.token_bytes)
    fitting = [token for token, piece in pieces if piece in heads or piece.startswith(left)]
    return pack(fitting, vocabulary.size)
