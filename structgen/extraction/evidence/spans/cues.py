"""How strongly the text around a place points to a field."""

from __future__ import annotations

import functools
import re
from bisect import bisect_left
from itertools import islice

from structgen.extraction.evidence.spans.place import Place
from structgen.schemas.partial import Path

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_FILLERS = frozenset("a an and at by for has in is of on or per the to".split())  # noqa: SIM905
_STEM = 5  # letters; enough to take "inspected" for "inspection"
_BEFORE, _AFTER = 120, 30  # characters
_IN_THE_SENTENCE = 0.2  # the least that a name's word counts for within the same sentence
_WORD = re.compile(r"\w+")
_PAUSE = re.compile(r"[,;|，、]|\band\b")
_STOP = re.compile(r"(?<![:\n])\n|(?<!\b[Nn]o)[.!?](?=\s)|。")
NEAR_CUE = 0.45  # at most two words away
_FAR = 200
_FEW = 16


class Name:
    """The words of a field's name, and at half the weight those of the field that holds it."""

    def __init__(self, field: Path) -> None:
        self._weights: dict[str, float] = {}
        self._own = _stems(str(field[-1])) if field else []
        for key, weight in reversed(list(zip(reversed(field), (1.0, 0.5), strict=False))):
            self._weights |= dict.fromkeys(_stems(str(key)), weight)
        if self._weights.keys() & {"numbe", "no", "num", "id"}:
            self._weights["#"] = 1.0

    def has(self, word: str) -> bool:
        return any(stem in self._own for stem in _stems(word))

    def ends_with(self, word: str) -> bool:
        """A name's last word is its subject: `person_name` is a name, and not a person."""
        return bool(self._own) and self._own[-1:] == _stems(word)

    def may_mean(self, document: str, place: Place) -> bool:
        """Not the 0 of "13:00", unless it is named for minutes; nor a digit of a far-off code."""
        if place.role is not None:
            return self.has(place.role)
        return not place.needs_cue or self.cue(document, place) >= NEAR_CUE

    def patterns(self) -> list[re.Pattern[str]]:
        """One for each of its own words, in any letter case."""
        return [re.compile(_pattern(stem).pattern, re.I) for stem in dict.fromkeys(self._own)]

    def near(self, lowered: str, places: list[Place]) -> list[Place]:
        """A few places near the rarest word of the name, for when there are too many to score."""
        counts = {stem: count for stem in self._own if (count := lowered.count(stem))}
        if not counts:
            return places[:_FEW]
        indices: set[int] = set()
        for hit in islice(_pattern(min(counts, key=counts.__getitem__)).finditer(lowered), _FEW):
            at = bisect_left(places, hit.start(), key=lambda place: place.start)
            indices.update(range(max(0, at - 2), min(len(places), at + 2)))
        return [places[index] for index in sorted(indices)] or places[:_FEW]

    def cue(self, document: str, place: Place) -> float:
        """1 for each word that stands right beside the place, falling off with distance."""
        return self.cue_between(*surroundings(document, place))

    def cue_between(self, before: str, after: str) -> float:
        total = 0.0
        for stem, weight in self._weights.items():
            if stem not in before and stem not in after:
                continue
            worths = [0.0]
            if stem in before and (found := list(_pattern(stem).finditer(before))):
                worths.append(_worth(before[found[-1].end() :]))
            if stem in after and (first := _pattern(stem).search(after)):
                labels_the_next = after[first.end() :].lstrip().startswith((":", "="))
                worths.append(_worth(after[: first.start()]) / (3 if labels_the_next else 1))
            total += weight * max(worths)
        return total


@functools.lru_cache(maxsize=1024)
def name_of(field: Path) -> Name:
    return Name(field)


def surroundings(document: str, place: Place) -> tuple[str, str]:
    before = document[max(0, place.start - _BEFORE) : place.start]
    return before.casefold(), document[place.end : place.end + _AFTER].casefold()


def distance(document: str, one: Place, other: Place) -> int:
    """In characters, plus a penalty for each clause, sentence or line that ends in between."""
    start, end = min(one.end, other.end), max(one.start, other.start)
    if end - start > _FAR:
        return 2 * (end - start)
    gap = document[start : end + 1] if start < end else ""
    return min(2 * _FAR, len(gap) + 15 * len(_PAUSE.findall(gap)) + 50 * len(_STOP.findall(gap)))


def _stems(name: str) -> list[str]:
    words = (word.casefold() for word in _NAME_WORD.findall(name))
    return [
        word.removesuffix("s")[:_STEM] if len(word) > 3 and word.isalpha() else word
        for word in words
        if word not in _FILLERS
    ]


@functools.lru_cache(maxsize=1024)
def _pattern(stem: str) -> re.Pattern[str]:
    if stem.isdecimal():
        return re.compile(rf"{stem}(?<!\d{stem})(?!\d)")
    if stem.lower() == stem.upper():
        return re.compile(re.escape(stem))
    ending = r"[^\W\d_]*" if len(stem) > 3 else "[sd]?" if len(stem) > 1 else ""
    # With the letters first, `re` can skip ahead to them.
    return re.compile(rf"{stem}(?<![^\W\d_]{stem}){ending}(?![^\W\d_])")


def _worth(gap: str) -> float:
    stops = len(_STOP.findall(gap))
    steps = len(_WORD.findall(gap)) + 2 * len(_PAUSE.findall(gap)) + 8 * stops
    return max(2 / (2 + steps), 0.0 if stops else _IN_THE_SENTENCE)
