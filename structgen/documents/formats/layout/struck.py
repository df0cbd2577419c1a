"""Text that is crossed out by a line through its letters. Distances are in ems."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise
from operator import attrgetter

from structgen.documents.formats.layout.geometry import RIGHT_TO_LEFT, UNORDERED, Box, Word
from structgen.documents.formats.lines import STRUCK

_LOWEST, _HIGHEST = 0.14, 0.56  # above the baseline
_THICKEST = 0.25
_OVERHANG = 1.0
_CELL_GAP = 1.5


def struck_out(words: list[Word], rules: list[Box]) -> tuple[list[Word], list[Box]]:
    """The words with their marks, and the rules that strike nothing."""
    by_base = sorted(words, key=attrgetter("base"))
    bases = [word.base for word in by_base]
    largest = max((word.size for word in words), default=0)
    strikes: dict[int, list[Box]] = defaultdict(list)
    others = []
    level: dict[tuple[float, float], list[Word]] = {}  # a grid has many rules at each height
    for rule in rules:
        left, top, right, bottom = rule
        crossed = []
        if right - left > bottom - top:
            if (near := level.get((top, bottom))) is None:
                y = (top + bottom) / 2
                near = level[top, bottom] = [
                    word
                    for word in by_base[
                        bisect_left(bases, y) : bisect_right(bases, y + _HIGHEST * largest)
                    ]
                    if _LOWEST * word.size < word.base - y < _HIGHEST * word.size
                    and bottom - top < _THICKEST * word.size
                ]
            crossed = [word for word in near if word.left < right and left < word.right]
        if crossed and _strikes(rule, sorted(crossed, key=attrgetter("left"))):
            for word in crossed:
                strikes[id(word)].append(rule)
        else:
            others.append(rule)
    if strikes:
        words = [
            _marked(word, strikes[id(word)]) if id(word) in strikes else word for word in words
        ]
    return words, others


def _strikes(rule: Box, words: list[Word]) -> bool:
    """It ends with its text, or cancels a whole row. One that passes behind a heading goes on."""
    size = words[0].size
    if max(words[0].left - rule.left, rule.right - words[-1].right) < _OVERHANG * size:
        return True
    return sum(after.left - word.right > _CELL_GAP * size for word, after in pairwise(words)) > 1


def _marked(word: Word, strikes: list[Box]) -> Word:
    text, edges = word.text, word.placed.edges
    if len(edges) == len(text):
        starts = [word.left + edge - edges[0] for edge in edges]
    else:
        starts = [word.left + (word.right - word.left) * at / len(text) for at in range(len(text))]
    middles = [(left + right) / 2 for left, right in pairwise([*starts, word.right])]
    if RIGHT_TO_LEFT.search(text):
        middles.reverse()
    hit = [any(rule.left < x < rule.right for rule in strikes) for x in middles]
    if len(edges) != len(text) and 4 * sum(hit) >= 3 * len(hit):  # the places were guessed
        hit = [True] * len(hit)
    elif word.order == UNORDERED and text.isascii() and not any(map(str.isdigit, text)):
        return word  # in a scan, heavy letters run together
    elif sum(hit) == 1 < len(hit) and not text[hit.index(True)].isdigit():
        return word  # a bar that belongs to the letter
    changes = (before != after for before, after in pairwise([False, *hit, False]))
    marked = "".join(
        STRUCK * is_end + each for is_end, each in zip(changes, [*text, ""], strict=True)
    )
    own = marked[len(STRUCK) * hit[0] : len(marked) - len(STRUCK) * hit[-1]]
    return word._replace(text=marked, placed=word.placed._replace(text=own))
