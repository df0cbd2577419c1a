"""Cut a text into overlapping pieces at its most natural places."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from structgen.schemas.quoting import chunks

Range = tuple[int, int]

_SENTENCE = r"[.!?…؟।][\"'”’)\]]*"
# Best first: a paragraph, a line that ends a sentence, any line, a sentence, a clause, a word.
_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (
        r"\n[ \t]*\n|\f",
        rf"{_SENTENCE}[ \t]*\n",
        r"\n",
        rf"{_SENTENCE}\s|[。！？]",
        r"[;:,]\s|[、，；]",
        r"\s",
    )
]
_EARLIEST_END = 0.7  # of a piece's full length
_OVERLAP = (0.2, 0.06)  # the most and the least of a piece that the next one repeats


def split(text: str, most: int, count: Callable[[str], int]) -> Iterator[Range]:
    """Ranges of at most `most` tokens that leave out nothing but white space."""
    start, length = 0, 4 * most
    while True:
        # Guess the length from the last piece's tokens per character, so that little is recounted.
        window = text[start : start + length]
        length = max(1, min(int(0.97 * len(window) * most / max(count(window), 1)), 8 * most))
        while True:
            end = min(start + length, len(text))
            if end < len(text):
                end = boundary(text, start + int(_EARLIEST_END * length), end)
            if end - start <= 1 or (tokens := count(text[start:end])) <= most:
                break
            length = max(1, int(0.9 * (end - start) * most / tokens))
        if not text[start:end].isspace():
            yield start, end
        if end == len(text):
            return
        start = boundary(text, *(end - int(share * (end - start)) for share in _OVERLAP))


def boundary(text: str, low: int, high: int) -> int:
    """The best kind of boundary after `low` and up to `high`. If there are several, the last."""
    for pattern in _BOUNDARIES:
        if ends := [match.end() for match in pattern.finditer(text, low, high)]:
            return ends[-1]
    *whole, last = chunks(text[low : high + 1]) or [""]
    return high + 1 - len(last) if whole else high
