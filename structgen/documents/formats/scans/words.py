"""The letters of one line, and its ink, become words. Places are in the strip's pixels."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from structgen.documents.formats.scans.ink import Blot, Ink
from structgen.documents.formats.scans.models import Letter
from structgen.documents.printed import UNSPACED

UNKNOWN = "\ufffd"

# In ems.
_REACH, _OWN_REACH, _WIDE_REACH = 0.3, 0.55, 0.8  # how far from a letter's place its ink may lie
_LETTER_WIDTH = 0.6
_NO_SPACE, _SPACE, _CELL_GAP = 0.14, 0.28, 0.9


class Word(NamedTuple):
    text: str
    left: float
    right: float
    legibility: float


def with_unknown(letters: list[Letter], ink: Ink) -> list[Letter]:
    """The model passes over a letter that it does not know, and is sure of the rest."""
    # A narrow letter accounts for one blot only, though its place may be near two.
    middles = [blot.middle for blot in ink.blots]
    owners = [(each, _nearest(ink.blots, middles, each.x)) for each in letters if middles]
    missed = []
    for blot in ink.blots:
        if blot.height > 0.4 * ink.size and blot.right - blot.left > 0.33 * ink.size:
            places = _middles(blot, ink.size)
            bare = [
                x
                for x in places
                if not any(_covers(each, x, ink.size, own is blot) for each, own in owners)
            ]
            # Among letters that touch, as in a ligature, the places are too rough to miss one.
            if len(bare) >= min(len(places), 2):
                missed += [Letter(UNKNOWN, x, 0.0, starts_word=False) for x in bare]
    return sorted([*letters, *missed], key=lambda letter: letter.x)


def words_of(letters: list[Letter], ink: Ink) -> Iterator[Word]:
    if not letters:
        return
    gaps = [_widest_gap(ink.blots, before.x, after.x) for before, after in pairwise(letters)]
    starts = sorted({0, *_written_spaces(letters, gaps, ink), *_missed_spaces(letters, gaps, ink)})
    left, right = _ends(letters, ink)
    lefts, rights = [left, *(gap[1] for gap in gaps)], [*(gap[0] for gap in gaps), right]
    for start, stop in pairwise([*starts, len(letters)]):
        own = letters[start:stop]
        text = "".join(letter.text for letter in own)
        chance = math.prod(letter.chance for letter in own)
        if text != "|":  # a table's rule
            yield Word(text, lefts[start], max(rights[stop - 1], lefts[start] + 1), chance)


def spaces_of(ink: Ink) -> list[int]:
    """The middle of each."""
    pairs, least = pairwise(ink.blots), _SPACE * ink.size
    return [(one.right + other.left) // 2 for one, other in pairs if other.left - one.right > least]


def _nearest(blots: list[Blot], middles: list[float], x: float) -> Blot:
    at = bisect_left(middles, x)
    return min(blots[max(at - 1, 0) : at + 1], key=lambda blot: max(blot.left - x, x - blot.right))


def _covers(letter: Letter, x: float, size: float, is_own_blot: bool) -> bool:
    distance = abs(letter.x - x) / size
    if distance > _WIDE_REACH:
        return False
    is_wide = UNSPACED.match(letter.text) is not None or letter.text in "mwMW%@&"
    return is_wide or distance < (_OWN_REACH if is_own_blot else _REACH)


def _middles(blot: Blot, size: float) -> list[float]:
    """Of the letters that it may hold."""
    width = blot.right - blot.left
    count = max(int(width / (_LETTER_WIDTH * size)), 1)
    return [blot.left + width * (at + 0.5) / count for at in range(count)]


def _widest_gap(blots: list[Blot], start: float, end: float) -> tuple[float, float]:
    """The blank columns between two letters. Of a gap that reaches past them, that part counts."""
    first = max(bisect_left(blots, start, key=lambda blot: blot.right) - 1, 0)
    last = bisect_left(blots, end, key=lambda blot: blot.left) + 1
    gaps = [(before.right, after.left) for before, after in pairwise(blots[first:last])]
    inside = [gap for gap in gaps if start < sum(gap) / 2 < end]
    return max(inside, key=lambda gap: gap[1] - gap[0], default=((start + end) / 2,) * 2)


def _ends(letters: list[Letter], ink: Ink) -> tuple[float, float]:
    first, last, reach = letters[0].x, letters[-1].x, _WIDE_REACH * ink.size
    lefts = (blot.left for blot in ink.blots if abs(blot.left - first) < reach)
    rights = (blot.right for blot in ink.blots if abs(blot.right - last) < reach)
    return min(lefts, default=first - reach / 3), max(rights, default=last + reach / 3)


def _written_spaces(letters: list[Letter], gaps: list[tuple[float, float]], ink: Ink) -> set[int]:
    """The letters that the model says start a word. Now and then it splits a number."""
    return {
        at
        for at, ((before, letter), (left, right)) in enumerate(
            zip(pairwise(letters), gaps, strict=True), 1
        )
        if letter.starts_word
        and not ((before.text + letter.text).isdigit() and 0 < right - left < _NO_SPACE * ink.size)
    }


def _missed_spaces(letters: list[Letter], gaps: list[tuple[float, float]], ink: Ink) -> set[int]:
    """The letters that start a word, though the model does not say so.

    It often runs two numbers together, and knows nothing of the letters that it passed over.
    Digits are evenly spaced, even where a narrow 1 leaves a wide gap.
    """
    ems = {at: (right - left) / ink.size for at, (left, right) in enumerate(gaps, 1)}
    pairs = {at: letters[at - 1].text + letters[at].text for at in ems}
    found = {at for at, gap in ems.items() if gap > (_SPACE if UNKNOWN in pairs[at] else _CELL_GAP)}
    middles = [blot.middle for blot in ink.blots]
    places = [_nearest(ink.blots, middles, each.x).middle for each in letters if middles]
    pitches = {at: places[at] - places[at - 1] for at in ems if ems[at] and pairs[at].isdigit()}
    if len(pitches) > 2:
        usual = median(pitches.values())
        found |= {at for at, each in pitches.items() if each > 1.25 * usual and ems[at] > _SPACE}
    return found
