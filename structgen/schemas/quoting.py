"""What counts as a quote from a document.

A quote is a run of whole chunks, so it never starts or stops inside a word or a character as a
reader sees it. It is not empty, and neither begins nor ends with whitespace.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from structgen.schemas.regex.derivatives import after
from structgen.schemas.regex.tree import NOTHING, Regex

if TYPE_CHECKING:
    import regex

_Place: TypeAlias = tuple[int, Regex]  # an offset in the document, and what may follow there

# Scripts that do not space their words: any of their characters may start or end a quote. Korean
# is among them because it joins its particles to the word before.
_UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Javanese}\p{Balinese}"
    r"\p{Line_Break=Complex_Context}\p{Line_Break=Ideographic}"
    r"\p{Line_Break=Conditional_Japanese_Starter}\u3005\u303b\uac00-\ud7a3\uff66-\uff9f"
)
# Hebrew and Arabic join "and", "in", "to" and the like to the next word, each as one letter.
_PREFIXES = r"\u05d1\u05d4\u05d5\u05db\u05dc\u05de\u05e9\u0628\u0641\u0643\u0644\u0648"
_FULL_WIDTH = r"\uff10-\uff19\uff21-\uff3a\uff41-\uff5a"  # ideographic for line breaks, yet words
_ASCII_CHUNK = re.compile(r"[A-Za-z0-9]+|.", re.DOTALL)  # the same, and many times quicker
_SHORT = 2000  # characters


@functools.cache
def _chunk_pattern() -> regex.Pattern[str]:
    import regex

    letter = rf"[[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]{_FULL_WIDTH}]"
    word = rf"{letter}[{letter}\p{{M}}]*+(?:[\u200c\u200d]++[{letter}\p{{M}}]*+)*+"
    # A flag is matched here because \X looks back over every flag before it.
    flag = r"\p{Regional_Indicator}{1,2}\p{M}*+"
    alone = r"[\s\x1c-\x1f\p{Cs}]"
    cluster = r"\p{Grapheme_Cluster_Break=Prepend}|\X\p{M}*+"
    prefix = rf"[{_PREFIXES}]\p{{M}}*+(?=(?:{letter}\p{{M}}*+){{2}})"
    return regex.compile(rf"{prefix}|{word}|{alone}|{flag}|{cluster}", regex.V1)


def chunks(document: str) -> list[str]:
    """The pieces whose contiguous runs are the legal quotes. Joined, they give the document."""
    return (_ASCII_CHUNK if document.isascii() else _chunk_pattern()).findall(document)


def is_quotable(chunk: str) -> bool:
    """A lone surrogate cannot be written as UTF-8, so no quote holds one."""
    return chunk.isascii() or not any("\ud800" <= char <= "\udfff" for char in chunk)


def is_edge(chunk: str) -> bool:
    """Whether a quote may begin or end with this chunk."""
    return not chunk.isspace() and is_quotable(chunk)


def occurrences(document: str, text: str) -> list[tuple[int, int]]:
    """The ranges of code points at which `text` is a legal quote, in order."""
    return list(quotes_of(document).occurrences(text))


def quotes_of(document: str) -> Quotes:
    return (_of_short if len(document) <= _SHORT else _of_long)(document)


class Quotes:
    """The legal quotes of one document."""

    def __init__(self, document: str) -> None:
        self.document = document
        self._starts = bytearray(len(document) + 1)
        self._ends = bytearray(len(document) + 1)
        self._barriers: list[int] = []
        offset = 0
        may_have_barriers = not document.isascii()
        for chunk in chunks(document):
            if may_have_barriers and not is_quotable(chunk):
                self._barriers.append(offset)
            elif not chunk.isspace():
                self._starts[offset] = self._ends[offset + len(chunk)] = 1
            offset += len(chunk)
        self._barriers.append(offset)

    def occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        for start in self.starts(text):
            end = start + len(text)
            if text and self._ends[end] and end <= self.limit(start):
                yield start, end

    def starts(self, prefix: str) -> Iterator[int]:
        """The places where a quote may begin and the document goes on with `prefix`."""
        if not prefix:
            yield from itertools.compress(itertools.count(), self._starts)
            return
        start = -1
        while (start := self.document.find(prefix, start + 1)) >= 0:
            if self._starts[start]:
                yield start

    def limit(self, start: int) -> int:
        """How far a quote that begins at `start` can reach."""
        return self._barriers[bisect_left(self._barriers, start)]

    def ends(self, start: int, min_length: int, max_length: int | None) -> Iterator[int]:
        """Where a quote that begins at `start` may end, nearest first."""
        limit = self.limit(start)
        if max_length is not None:
            limit = min(limit, start + max_length)
        end = start + max(min_length, 1) - 1
        while (end := self._ends.find(1, end + 1, limit + 1)) >= 0:
            yield end

    def all_ends(self) -> Iterator[int]:
        return itertools.compress(itertools.count(), self._ends)

    def reaches(self, min_length: int, max_length: int | None) -> Iterator[tuple[int, int, int]]:
        """Each place where a quote of such a length begins, with its nearest and farthest end."""
        ends, least = self._ends, max(min_length, 1)
        most = len(self.document) if max_length is None else max_length
        barriers = iter(self._barriers)
        barrier = next(barriers)
        for start in self.starts(""):
            while barrier < start:
                barrier = next(barriers)
            limit = (barrier if barrier < start + most else start + most) + 1
            if (nearest := ends.find(1, start + least, limit)) >= 0:
                yield start, nearest, ends.rfind(1, nearest, limit)

    def completions(
        self,
        prefix: str = "",
        min_length: int = 0,
        max_length: int | None = None,
        pattern: Regex | None = None,
    ) -> Iterator[str]:
        """The distinct suffixes that make `prefix` a quote within the limits, shortest first."""
        least = max(min_length, len(prefix))
        search = None if pattern is None else _Search(self, pattern)

        def run(start: int) -> Iterator[tuple[int, int]]:
            for end in (search or self).ends(start, least, max_length):
                yield end - start, start

        runs = heapq.merge(*map(run, self.starts(prefix)))
        for length, group in itertools.groupby(runs, key=lambda found: found[0]):
            seen = set()
            for _, start in group:
                if (suffix := self.document[start + len(prefix) : start + length]) not in seen:
                    seen.add(suffix)
                    yield suffix


# Short documents are kept for as long as a GPU's batches hold them.
_of_short, _of_long = (functools.lru_cache(count)(Quotes) for count in (1024, 64))


class _Search:
    """Finds the quotes that match a pattern.

    Searches from different starts soon reach the same offset in the same state, and share the rest.
    Otherwise a pattern that may match anywhere would take quadratic time.
    """

    def __init__(self, quotes: Quotes, pattern: Regex) -> None:
        self._quotes = quotes
        self._pattern = pattern
        self._next: dict[_Place, _Place | None] = {}

    def ends(self, start: int, min_length: int, max_length: int | None) -> Iterator[int]:
        end = next(self._quotes.ends(start, min_length, max_length), None)
        if end is None:
            return
        place: _Place | None = (end, after(self._pattern, self._quotes.document[start:end]))
        while place and (max_length is None or place[0] - start <= max_length):
            if place[1].nullable:
                yield place[0]
            place = self._next_match(place)

    def _next_match(self, place: _Place) -> _Place | None:
        walked = []
        found = None
        while place not in self._next and place[1] != NOTHING:
            walked.append(place)
            offset, state = place
            if (end := next(self._quotes.ends(offset, 1, None), None)) is None:
                break
            place = (end, after(state, self._quotes.document[offset:end]))
            if place[1].nullable:
                found = place
                break
        else:
            found = self._next.get(place)
        self._next.update(dict.fromkeys(walked, found))
        return found
