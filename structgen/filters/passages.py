"""What may be quoted of one document, as the bytes and tokens of a JSON string."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from structgen.filters.strings import shared_start
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.quoting import quotes_of
from structgen.schemas.shape import String
from structgen.schemas.spelling import spell_string

# The quotes that begin at one byte: that byte, the end of the shortest, and that of the longest.
Run: TypeAlias = tuple[int, int, int]


class Progress(NamedTuple):
    """A quote that is being written: the runs that it still fits, and its bytes so far."""

    runs: Sequence[Run]
    size: int


class Passages:
    def __init__(self, document: str, vocabulary: Vocabulary) -> None:
        self._quotes = quotes_of(document)
        self._vocabulary = vocabulary
        self._text = text = _spelt(document)
        is_as_it_was = len(text) == len(document)
        sizes = map(len, map(_spelt_character, document))
        self._offsets = range(len(text) + 1) if is_as_it_was else [0, *accumulate(sizes)]
        self._ends = {self._offsets[end] for end in self._quotes.all_ends()}
        self._openings: dict[tuple[int, int | None], Progress] = {}
        self._begun: dict[tuple[int, bytes], Progress] = {}
        self._first_tokens: dict[int, list[int]] = {}

    def opening(self, quote: String) -> Progress:
        """Before a quote's first byte. It has no runs if the document has no such quote."""
        if (limits := (quote.min_length, quote.max_length)) not in self._openings:
            at = self._offsets
            reaches = self._quotes.reaches(*limits)
            self._openings[limits] = Progress([(at[a], at[b], at[c]) for a, b, c in reaches], 0)
        return self._openings[limits]

    def after(self, progress: Progress, data: bytes) -> Progress:
        if not data:
            return progress
        runs, size = progress
        if size or (key := (id(runs), data)) not in self._begun:  # an opening is kept
            has = self._text.startswith
            fitting = [run for run in runs if has(data, run[0] + size, run[2])]
            if size:
                return Progress(fitting, size + len(data))
            self._begun[key] = Progress(fitting, len(data))
        return self._begun[key]

    def may_end(self, progress: Progress) -> bool:
        runs, size = progress
        return any(start + size >= least and start + size in self._ends for start, least, _ in runs)

    def forced(self, progress: Progress, most: int) -> bytes:
        """Up to `most` bytes that must come before the quote can end."""
        if self.may_end(progress):
            return b""
        data = shared_start(self._ahead(progress, most))
        runs, size = progress
        ends = (n for n in range(1, len(data)) if self.may_end(Progress(runs, size + n)))
        return data[: next(ends, None)]

    def next_tokens(self, progress: Progress) -> list[int]:
        """Those that go on with the quote, and do not close it."""
        key = id(progress.runs)  # of an opening, which is kept
        if progress.size or key not in self._first_tokens:
            beginning = self._vocabulary.cached(_Beginnings).of
            texts = self._ahead(progress, self._vocabulary.longest_token)
            tokens = [token for text in texts for token in beginning(text)]
            if progress.size:
                return tokens
            self._first_tokens[key] = tokens
        return list(self._first_tokens[key])

    def next_bytes(self, progress: Progress) -> set[bytes]:
        """Each byte that may come next, and no byte."""
        return {b"", *self._ahead(progress, 1)}

    @cached_property
    def all_bytes(self) -> set[bytes]:
        return {b"", *(bytes([byte]) for byte in set(self._text))}

    def _ahead(self, progress: Progress, most: int) -> set[bytes]:
        runs, size = progress
        text = self._text
        return {text[start + size : min(start + size + most, end)] for start, _, end in runs}


class _Beginnings:
    """Finds the tokens with which a text begins."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._tokens: dict[bytes, tuple[int, ...]] = {}  # a byte may have two
        for token, piece in enumerate(vocabulary.token_bytes):
            if piece:
                self._tokens[piece] = (*self._tokens.get(piece, ()), token)
        self._sorted = [b"", *sorted(self._tokens)]
        self._known: dict[bytes, list[tuple[bytes, int]]] = {}

    def of(self, text: bytes) -> list[int]:
        # Whatever begins the text also begins the last piece that sorts before it.
        piece = self._sorted[bisect_right(self._sorted, text) - 1]
        if (heads := self._known.get(piece)) is None:
            starts = (piece[:end] for end in range(1, len(piece) + 1))
            heads = [(head, token) for head in starts for token in self._tokens.get(head, ())]
            self._known[piece] = heads
        return [token for head, token in heads if text.startswith(head)]


def _spelt(text: str) -> bytes:
    return spell_string(text)[1:-1].encode(errors="surrogatepass")


_spelt_character = lru_cache(maxsize=8192)(_spelt)
