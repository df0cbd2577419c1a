"""What the model makes of a script that it does not know must not pass for the page's text."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, TypeAlias

import regex

from structgen.documents.formats.scans.words import UNKNOWN, Word

Legible: TypeAlias = list[Word]

ILLEGIBLE = "[illegible]"

_FOREIGN = regex.compile(rf"[\p{{Greek}}--[μΩπΔ]]|{UNKNOWN}", regex.VERSION1)
_WORTH_KEEPING = regex.compile(r"\P{L}*\d\P{L}*|\p{Latin}{4,}\W?")
_LEAST_CHANCE_A_LETTER = 0.6
_FOREIGN_IN_A_LINE = 0.25
_FOREIGN_IN_A_PAGE = 0.04
_LEFT_OF_A_PAGE = 0.25
_SURE = 0.9
_FEWEST_LOST = 6  # letters; fewer are a logo or a smudge


class _Count(NamedTuple):
    letters: int  # without digits and marks, which all scripts share
    foreign: int
    is_noise: bool


def judge(lines: list[list[Word]]) -> tuple[list[Legible], Literal["illegible"] | None]:
    """What to keep of each line, and whether that leaves text out."""
    counts = list(map(_count, lines))
    letters, rest = sum(each.letters for each in counts), [n for n in counts if not n.is_noise]
    left, foreign = sum(each.letters for each in rest), sum(each.foreign for each in rest)
    # Cyrillic capitals, say, are read as the Latin ones that they look like. So if the better
    # lines are few, or have gaps too, none is safe.
    if left < _LEFT_OF_A_PAGE * letters or foreign > max(_FOREIGN_IN_A_PAGE * left, 2):
        return [[] for _ in lines], "illegible" if letters >= _FEWEST_LOST else None
    kept = [
        _sure_words(line) if n.is_noise else line for line, n in zip(lines, counts, strict=True)
    ]
    lost = sum(each.letters if each.is_noise else each.foreign for each in counts)
    return kept, "illegible" if lost >= _FEWEST_LOST else None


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
    return _Count(letters, foreign, is_foreign or (letters > 0 and chance < _LEAST_CHANCE_A_LETTER))


def _sure_words(words: list[Word]) -> Legible:
    """Those of a bad line that can be trusted, and a mark for each run of the rest."""
    kept: Legible = []
    for word in words:
        if word.legibility > _SURE and _WORTH_KEEPING.fullmatch(word.text):
            kept.append(word)
        elif kept and kept[-1].text == ILLEGIBLE:
            kept[-1] = kept[-1]._replace(right=word.right)
        else:
            kept.append(Word(ILLEGIBLE, word.left, word.right, 0.0))
    return kept
