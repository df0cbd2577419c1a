"""What the model makes of a script that it does not know must not pass for the page's text."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import compress, groupby
from typing import Literal, NamedTuple, TypeAlias

import regex

from structgen.documents.formats.scans.words import UNKNOWN, Word

Legible: TypeAlias = list[Word]

ILLEGIBLE = "[illegible]"

_FOREIGN = regex.compile(rf"[\p{{Greek}}--[μΩπΔ]]|{UNKNOWN}", regex.VERSION1)
_NUMBER = regex.compile(r"\P{L}*\d\P{L}*")
# A word with a letter that neither Cyrillic nor Greek has one like.
_PLAINLY_LATIN = regex.compile(r"(?=.*[dfhijlqsvwzDFGJLQRSUVW])\W?[A-Za-z]{4,}\W?")
_LEAST_CHANCE_A_LETTER = 0.6
_FOREIGN_IN_A_LINE = 0.25
_FOREIGN_IN_A_PAGE = 0.04
_LOST_OF_A_MIXED_PAGE = 0.2
_LEFT_OF_A_PAGE = 0.25
_SURE = 0.85
_FEWEST_LOST = 6  # letters; fewer are a logo or a smudge


class _Count(NamedTuple):
    letters: int  # without digits and marks, which all scripts share
    foreign: int
    is_noise: bool
    is_flawless: bool


def judge(lines: list[list[Word]]) -> tuple[list[Legible], Literal["illegible"] | None]:
    """What to keep of each line, and whether that leaves text out."""
    counts = list(map(_count, lines))
    letters, rest = sum(each.letters for each in counts), [n for n in counts if not n.is_noise]
    lost = sum(each.letters if each.is_noise else each.foreign for each in counts)
    foreign, left = sum(each.foreign for each in rest), sum(each.letters for each in rest)
    has_gaps = foreign > max(_FOREIGN_IN_A_PAGE * left, 2)
    is_mixed = has_gaps or lost > max(_LOST_OF_A_MIXED_PAGE * letters, _FEWEST_LOST)
    are_good = [each.is_flawless if is_mixed else not each.is_noise for each in counts]
    # Cyrillic capitals, say, are read as the Latin ones that they look like. So if the good lines
    # are few, or the rest have gaps too, none is safe, unless much of the page is plainly Latin.
    good = sum(each.letters for each in compress(counts, are_good))
    runs = (run for line in lines for is_sure, run in _runs(line) if is_sure and _is_latin(run))
    latin = sum(_count(run).letters for run in runs)
    if max(latin, 0 if has_gaps else good) < _LEFT_OF_A_PAGE * letters:
        return [[] for _ in lines], "illegible" if letters >= _FEWEST_LOST else None
    kept = [line if ok else _sure_words(line) for line, ok in zip(lines, are_good, strict=True)]
    return kept, "illegible" if is_mixed or lost >= _FEWEST_LOST else None


def _count(words: list[Word]) -> _Count:
    text = "".join(word.text for word in words)
    letters = sum(map(str.isalpha, text)) + text.count(UNKNOWN)
    foreign = len(_FOREIGN.findall(text))
    known = [word for word in words if UNKNOWN not in word.text]
    length = sum(len(word.text) for word in known) or 1
    chance = math.prod(word.legibility ** (1 / length) for word in known)
    is_foreign = foreign > max(_FOREIGN_IN_A_LINE * letters, 1) or (
        not known and foreign == len(text)
    )
    # A lone letter in doubt is still the best guess, and its doubt goes with it.
    is_noise = is_foreign or (letters > 1 and chance < _LEAST_CHANCE_A_LETTER)
    return _Count(letters, foreign, is_noise, not foreign and (chance > _SURE or not letters))


def _runs(words: list[Word]) -> Iterator[tuple[bool, list[Word]]]:
    """Of words that are sure, and of others."""
    groups = groupby(words, lambda word: word.legibility > _SURE and not _FOREIGN.search(word.text))
    return ((is_sure, list(run)) for is_sure, run in groups)


def _is_latin(run: list[Word]) -> bool:
    return any(_PLAINLY_LATIN.fullmatch(word.text) for word in run)


def _sure_words(words: list[Word]) -> Legible:
    """Those of a bad line that can be trusted, and a mark for each run of the rest."""
    kept: Legible = []
    for is_sure, run in _runs(words):
        is_latin = _is_latin(run)
        for word in run:
            if is_sure and (is_latin or _NUMBER.fullmatch(word.text)):
                kept.append(word)
            elif kept and kept[-1].text == ILLEGIBLE:
                kept[-1] = kept[-1]._replace(right=word.right)
            else:
                kept.append(Word(ILLEGIBLE, word.left, word.right, 0.0))
    return kept
