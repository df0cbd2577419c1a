"""What may be quoted of one document, as the bytes and tokens of a JSON string."""

from __future__ import annotations

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from structgen.filters.strings import shared_start
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.quoting import quotes_of
from structgen.schemas.shape import String
from structgen.schemas.spelling import spell_string

# The quotes that begin at one byte: that byte, the end of the shortest, and that of the longest.
Run: TypeAlias = tuple[int, int, int]

_BYTES = [bytes([byte]) for byte in range(256)]


class Passages:
    def __init__(self, document: str, vocabulary: Vocabulary) -> None:
        self._quotes = quotes_of(document)
        text = _spelt(document)
        is_as_it_was = len(text) == len(document)
        sizes = map(len, map(_spelt_character, document))
        self._offsets = range(len(text) + 1) if is_as_it_was else [0, *accumulate(sizes)]
        ends = set(map(self._offsets.__getitem__, self._quotes.all_ends()))
        self._source = _Source(text, ends, vocabulary.cached(_Beginnings))
        self._openings: dict[tuple[int, int | None], Progress] = {}
        self.all_bytes = {b"", *map(_BYTES.__getitem__, set(text))}  # and no byte

    def opening(self, quote: String) -> Progress:
        """Before a quote's first byte. It has no runs if the document has no such quote."""
        if (limits := (quote.min_length, quote.max_length)) not in self._openings:
            at = self._offsets
            runs = [(at[a], at[b], at[c]) for a, b, c in self._quotes.reaches(*limits)]
            self._openings[limits] = Progress(self._source, runs, 0)
        return self._openings[limits]


class _Source(NamedTuple):
    text: bytes
    ends: set[int]  # where a quote may end
    beginnings: _Beginnings


class Progress:
    """A quote of `size` bytes so far, and the `runs` that it still fits.

    What is worked out is kept, because all the quotes of a long list begin among the same runs.
    """

    __slots__ = ("_after", "_forced", "_next", "_source", "may_end", "runs", "size")

    def __init__(self, source: _Source, runs: list[Run], size: int) -> None:
        self.runs = runs
        self.size = size
        self._source = source
        self.may_end = size > 0 and self._may_end_at(size)
        self._after: dict[bytes, Progress | None] = {}
        self._next: tuple[list[int], set[bytes]] | None = None
        self._forced: bytes | None = b"" if self.may_end else None

    def after(self, data: bytes) -> Progress | None:
        """None if no quote goes on so."""
        if not data:
            return self
        if data not in self._after:
            size, has = self.size, self._source.text.startswith
            runs = [run for run in self.runs if has(data, run[0] + size, run[2])]
            self._after[data] = Progress(self._source, runs, size + len(data)) if runs else None
        return self._after[data]

    def next(self) -> tuple[list[int], set[bytes]]:
        """The tokens that go on with the quote; and each byte that may, with no byte."""
        if self._next is None:
            beginning, ahead = self._source.beginnings.of, self._ahead()
            tokens = [token for text in ahead for token in beginning(text)]
            self._next = tokens, {b"", *[text[:1] for text in ahead]}
        return self._next

    def forced(self) -> bytes:
        """The bytes that must come before the quote can end, as far as a token can reach."""
        if self._forced is None:
            data = shared_start(self._ahead())
            stops = (count for count in range(1, len(data)) if self._may_end_at(self.size + count))
            self._forced = data[: next(stops, None)]
        return self._forced

    def _may_end_at(self, size: int) -> bool:
        ends = self._source.ends
        for start, least, _ in self.runs:  # noqa: SIM110 (it runs for every token)
            if start + size >= least and start + size in ends:
                return True
        return False

    def _ahead(self) -> set[bytes]:
        text, size = self._source.text, self.size
        far = size + self._source.beginnings.longest
        return {text[at + size : at + far if at + far < end else end] for at, _, end in self.runs}


class _Beginnings:
    """Finds the tokens with which a text begins."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._tokens: dict[bytes, tuple[int, ...]] = {}  # a byte may have two
        for token, piece in enumerate(vocabulary.token_bytes):
            if piece:
                self._tokens[piece] = (*self._tokens.get(piece, ()), token)
        self._sorted = [b"", *sorted(self._tokens)]
        self.longest = max(map(len, self._sorted))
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
