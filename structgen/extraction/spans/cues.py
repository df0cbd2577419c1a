"""How strongly the text around a place points to a field."""

from __future__ import annotations

import functools
import re

from structgen.extraction.spans.place import Place
from structgen.schemas.partial import Path

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_FILLERS = frozenset("a an and at by for has in is of on or per the to".split())  # noqa: SIM905
_STEM = 5  # letters; enough to take "inspected" for "inspection"
_REACH = 60  # characters
_WORD = re.compile(r"\w+")
_PAUSE = re.compile(r"[,;|，、]|\band\b")
_STOP = re.compile(r"(?<![:\n])\n|(?<!\b[Nn]o)[.!?](?=\s)|。")
_FAR = 200


class Name:
    """The words of a field's name, and at half the weight those of the field that holds it."""

    def __init__(self, field: Path) -> None:
        self._weights: dict[str, float] = {}
        for key, weight in reversed(list(zip(reversed(field), (1.0, 0.5), strict=False))):
            self._weights |= dict.fromkeys(_stems(str(key)), weight)
        if self._weights.keys() & {"numbe", "no", "num", "id"}:
            self._weights["#"] = 1.0

    def has(self, word: str) -> bool:
        return any(self._weights.get(stem) == 1 for stem in _stems(word))

    def cue(self, document: str, place: Place) -> float:
        """1 for each word that stands right beside the place, falling off with distance."""
        before = document[max(0, place.start - _REACH) : place.start].casefold()
        after = document[place.end : place.end + _REACH // 2].casefold()
        total = 0.0
        for stem, weight in self._weights.items():
            gaps = []
            if stem in before and (found := list(_pattern(stem).finditer(before))):
                gaps.append(_steps(before[found[-1].end() :]))
            if stem in after and (first := _pattern(stem).search(after)):
                labels_the_next = after[first.end() :].lstrip().startswith((":", "="))
                gaps.append(_steps(after[: first.start()]) + 4 * labels_the_next)
            if gaps:
                total += weight / (1 + min(gaps) / 2)
        return total


@functools.lru_cache(maxsize=1024)
def name_of(field: Path) -> Name:
    return Name(field)


def distance(document: str, one: Place, other: Place) -> int:
    """In characters, with a toll for each clause, sentence or line that ends in between."""
    start, end = min(one.end, other.end), max(one.start, other.start)
    if end - start > _FAR:
        return 2 * (end - start)
    gap = document[start : end + 1] if start < end else ""
    return min(2 * _FAR, len(gap) + 15 * len(_PAUSE.findall(gap)) + 50 * len(_STOP.findall(gap)))


def _stems(name: str) -> list[str]:
    words = (word.casefold() for word in _NAME_WORD.findall(name))
    return [
        (word.removesuffix("s") if len(word) > 3 else word)[:_STEM]
        for word in words
        if word not in _FILLERS
    ]


@functools.lru_cache(maxsize=1024)
def _pattern(stem: str) -> re.Pattern[str]:
    if not (stem.isalpha() and stem.lower() != stem.upper()):
        return re.compile(re.escape(stem))
    ending = r"[^\W\d_]*" if len(stem) > 3 else "[sd]?" if len(stem) > 1 else ""
    return re.compile(rf"(?<![^\W\d_]){re.escape(stem)}{ending}(?![^\W\d_])")


def _steps(gap: str) -> int:
    return len(_WORD.findall(gap)) + 2 * len(_PAUSE.findall(gap)) + 6 * len(_STOP.findall(gap))
