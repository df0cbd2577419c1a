"""Find a string as whole words, whatever its letter case, spacing or normal form."""

from __future__ import annotations

import functools
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from structgen.extraction.evidence.spans.place import Place
from structgen.schemas.quoting import chunks
from structgen.schemas.tidying import PLAIN_MARKS, own_spellings

_TYPOGRAPHY = PLAIN_MARKS | str.maketrans(
    {"ʼ": "'", "⁄": "/"}
    | dict.fromkeys("\u00ad\u200b\u0307\ufeff", "")  # U+0307 is what folding leaves of İ's dot
)
_UNFOLDED = re.compile(r"\s{2,}|[^\S ]|[^\x00-\x7f][\u0300-\u036f]*")
_JOINED_WORDS = re.compile(r"[^\W\d_][^\W_]*(?:[ _-][^\W_]+)*")
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

# Each matches at the edge of a place that is only part of a longer number or word.
_INSIDE_NUMBER = re.compile(r"(?<=\d[.,:/⁄])\d|(?<=\d)[.,:/⁄]\d")
_AFTER_MODIFIER = re.compile(r"(?<=(?<!\w)[-−])\d|(?<=\b[Nn]on-)\w")
_INSIDE_WORD = re.compile(
    r"(?<=\w[_@])\w|(?<=\w)(?:[_@]\w|\+\+|#(?!\w)|['’]t\b)|(?<=\w['’])(?:[stdm]|re|ll|ve)\b"
)
_INSIDE_COMPOUND = re.compile(r"(?<=\w[-./])\w|(?<=\w)[-./]\w")


def quote_places(document: str, quote: str) -> list[Place]:
    return [
        Place(
            start, end, 3.0 if _is_fragment(document, start, end) else _doubt(document, start, end)
        )
        for start, end in own_spellings(document, quote)
    ]


class FoldedText:
    """A document with case, spacing and typography normalised, and a map back to its offsets."""

    def __init__(self, document: str) -> None:
        self._document = document
        # Folding changes lengths. From each of `_marks` on, an offset is shifted by `_shifts`,
        # or lies inside what one character became (None).
        self._marks = [0]
        self._shifts: list[int | None] = [0]
        shift = 0

        def replace(match: re.Match[str]) -> str:
            nonlocal shift
            folded = _fold_piece(match[0])
            if len(folded) != len(match[0]) or len(folded) > 1:
                start = match.start() - shift
                shift += len(match[0]) - len(folded)
                self._marks += [start + min(1, len(folded)), start + len(folded)]
                self._shifts += [None, shift]
            return folded

        self._folded = _UNFOLDED.sub(replace, document).lower()

    def places(self, value: str, *, is_choice: bool) -> list[Place]:
        document = self._document
        value = value.strip()
        found = {}
        for needle in _needles(value, is_choice):
            for start, end in self._find(needle):
                if _is_fragment(document, start, end):
                    continue
                text = document[start:end]
                doubt = _doubt(document, start, end) + (text != value)
                # "US" is not "us", nor the grade "A" the article.
                other_word = len(value) <= 2 and text != value and text.islower() != value.islower()
                found[start] = Place(start, end, doubt, other_word and not text.isupper())
        return [found[start] for start in sorted(found)]

    def _find(self, needle: str) -> Iterator[tuple[int, int]]:
        at = -1
        while needle and (at := self._folded.find(needle, at + 1)) >= 0:
            start, end = self._offset(at), self._offset(at + len(needle))
            if (
                start is not None
                and end is not None
                and self._is_edge(start)
                and self._is_edge(end)
            ):
                yield start, end

    def _offset(self, folded: int) -> int | None:
        shift = self._shifts[bisect_right(self._marks, folded) - 1]
        return None if shift is None else folded + shift

    def _is_edge(self, offset: int) -> bool:
        if offset in (0, len(self._document)):
            return True
        pair = self._document[offset - 1 : offset + 1]
        if pair.isascii():
            return not pair.isalnum()
        start = max(0, offset - 8)
        return offset - start in accumulate(map(len, chunks(self._document[start : offset + 8])))


@functools.lru_cache(maxsize=1024)  # choices recur
def _needles(value: str, is_choice: bool) -> set[str]:
    needles = {_fold(value)}
    if _JOINED_WORDS.fullmatch(value):
        words = re.split("[ _-]", _fold(CAMEL_HUMP.sub(" ", value) if is_choice else value))
        needles.update(joint.join(words) for joint in " _-")
    return needles


def _fold(text: str) -> str:
    return _UNFOLDED.sub(lambda match: _fold_piece(match[0]), text).lower()


@functools.lru_cache(maxsize=8192)
def _fold_piece(piece: str) -> str:
    if piece.isspace():
        return " "
    # Compatibility forms are spelled out, but 10² is not 102.
    if piece in "⁰¹²³⁴⁵⁶⁷⁸⁹":
        return piece
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", piece).casefold())
    return folded.translate(_TYPOGRAPHY)


def _is_fragment(document: str, start: int, end: int) -> bool:
    return bool(_AFTER_MODIFIER.match(document, start)) or any(
        _INSIDE_NUMBER.match(document, edge) or _INSIDE_WORD.match(document, edge)
        for edge in (start, end)
    )


def _doubt(document: str, start: int, end: int) -> float:
    joined = _INSIDE_COMPOUND.match(document, start) or _INSIDE_COMPOUND.match(document, end)
    return 1.5 if joined else 0.0
