"""A text as an encoder sees it: tokens in windows, and the words that a span is made of."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from structgen.filters.tokenizers_internals import keep_no_words
from structgen.schemas.quoting import chunks

Indexes: TypeAlias = NDArray[np.int64]

# Most tokenizers drop letter case or line breaks, so the network is told of them apart. Each mark
# is a row of one table: a case, the gap before, the gap after, and how far into the text it is.
_CASE, _BEFORE, _AFTER, _DEPTH, _INSIDE, MARKS = accumulate((0, 6, 4, 4, 12, 4))
SPELLINGS = 4096  # buckets for a word's own letters, which tell apart the words within one token
_OVERLAP = 1 / 8  # of a window, on each side
_SURROGATE = re.compile("[\ud800-\udfff]")


class Window(NamedTuple):
    """A range of tokens that is read at once, and the part of it whose states are kept."""

    start: int
    end: int
    kept_start: int
    kept_end: int


@dataclass(frozen=True, eq=False)
class Passage:
    """A word is what a quote may begin or end with: also a sign, or a Chinese character."""

    text: str
    tokens: Indexes
    token_marks: Indexes
    windows: list[Window]
    starts: Indexes  # of each word, in characters
    ends: Indexes
    first_tokens: Indexes
    last_tokens: Indexes
    word_marks: Indexes
    spellings: Indexes
    lines: Indexes

    def words_at(self, start: int, end: int) -> tuple[int, int]:
        """The first and the last word that a range of characters touches."""
        first = int(self.ends.searchsorted(start, "right"))
        return first, int(self.starts.searchsorted(end, "left")) - 1


class Splitter:
    def __init__(self, tokenizer: Tokenizer, window: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        keep_no_words(tokenizer)
        tokenizer.encode_special_tokens = True  # "[SEP]" in a document stays text
        self.tokenizer = tokenizer
        self.window = window
        framed = tokenizer.encode("a")
        inner = [n for n, special in enumerate(framed.special_tokens_mask) if not special]
        self.opening: list[int] = framed.ids[: inner[0]]
        self.closing: list[int] = framed.ids[inner[-1] + 1 :]
        if window <= len(self.opening) + len(self.closing):
            raise ValueError(f"a window of {window} tokens has no room for text")

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False))

    def passage(self, text: str, depth: int = 0) -> Passage:
        """`depth` is how many characters of its document come before the text."""
        encoded = self.tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False)
        offsets = _table(encoded.offsets, 2)
        pieces = chunks(text)
        words = [
            (end - len(piece), end)
            for piece, end in zip(pieces, accumulate(map(len, pieces)), strict=True)
            if not piece.isspace()
        ]
        if not (words and len(offsets)):
            words, offsets = [], offsets[:0]
        starts, ends = _table(words, 2).T
        gaps = [text[a:b] for a, b in zip([0, *ends], [*starts, len(text)], strict=True)]
        widths = np.array([3, *map(_width, gaps[1:-1]), 3][: len(gaps)])
        last_token = len(offsets) - 1
        first = offsets[:, 1].searchsorted(starts, "right").clip(0, last_token)
        last = (offsets[:, 0].searchsorted(ends, "left") - 1).clip(first, last_token)
        word_marks = np.stack(
            [
                _CASE + _table([_case(text[a:b]) for a, b in words], 1)[:, 0],
                _BEFORE + widths[:-1],
                _AFTER + widths[1:],
                _DEPTH + np.log2(1 + (depth + starts) / 32).astype(np.int64).clip(0, 11),
                _INSIDE + _shares(first, last),
            ],
            axis=1,
        )
        word_of_token = ends.searchsorted(offsets[:, 0], "right").clip(0, len(words) - 1)
        return Passage(
            text,
            np.array(encoded.ids[: len(offsets)], np.int64),
            word_marks[word_of_token, :-1],
            self._windows(len(offsets)),
            starts,
            ends,
            first,
            last,
            word_marks,
            _table([_bucket(text[a:b]) for a, b in words], 1)[:, 0],
            np.cumsum(widths[:-1] == 3),
        )

    def _windows(self, count: int) -> list[Window]:
        size = self.window - len(self.opening) - len(self.closing)
        margin = int(size * _OVERLAP)
        windows: list[Window] = []
        start = 0
        while start + size < count:
            windows.append(
                Window(start, start + size, start and start + margin, start + size - margin)
            )
            start += size - 2 * margin
        return [*windows, Window(start, count, start and start + margin, count)]


def _table(rows: object, columns: int) -> Indexes:
    return np.array(rows, np.int64).reshape(-1, columns)


def _width(gap: str) -> int:
    return 3 if "\n" in gap or "\r" in gap else 2 if "\t" in gap else min(len(gap), 2)


def _case(word: str) -> int:
    if word.isalpha():
        return 2 if word.isupper() and len(word) > 1 else int(word[0].isupper())
    return 3 if word.isdigit() else 4 if word.isalnum() else 5


def _shares(first: Indexes, last: Indexes) -> Indexes:
    """Whether each word shares a token with the one before (1), the one after (2), or both."""
    shares = np.zeros_like(first)
    shares[1:] += first[1:] == last[:-1]
    shares[:-1] += 2 * (first[1:] == last[:-1])
    return shares


def _bucket(word: str) -> int:
    return crc32(word.casefold().encode(errors="replace")) % SPELLINGS
