"""A page's characters, gathered into words that know their place and direction."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from structgen.documents.formats.layout.geometry import RIGHT_TO_LEFT
from structgen.documents.formats.pdf.characters import RUN, Characters
from structgen.documents.formats.pdf.overprints import drop_copies
from structgen.documents.formats.pdf.spelling import spelt
from structgen.documents.printed import UNSPACED, Placed

_EXPONENT = re.compile(r"[-+−–]?\d")
_LEAST_RISE, _WIDEST_KERN, _WIDEST_GAP = 0.15, 0.13, 0.7  # ems


def placed_words(text_page: Any) -> list[Placed]:
    characters = Characters(text_page)
    runs, jumps = _runs(characters.text), characters.jumps()
    if runs and drop_copies(characters, [start for start, _ in runs], jumps):
        runs, jumps = _runs(characters.text), characters.jumps()
    if characters.text.isascii() or not RIGHT_TO_LEFT.search(characters.text):
        return list(_words(characters, runs, jumps))
    from structgen.documents.formats.pdf.leftwards import leftward_words  # few pages need it

    leftward, rest = leftward_words(characters)
    words = [*leftward, *_words(characters, _runs(rest), jumps, by_index=True)]
    words.sort(key=attrgetter("order"))
    return [Placed(*word[:6], order, *word[7:]) for order, word in enumerate(words)]


def _runs(text: str) -> list[tuple[int, int]]:
    return list(map(re.Match.span, RUN.finditer(text)))


def _words(
    characters: Characters, runs: list[tuple[int, int]], jumps: list[int], by_index: bool = False
) -> Iterator[Placed]:
    text, lefts, rights = characters.text, characters.lefts, characters.rights
    tops, bottoms = characters.tops, characters.bottoms
    jumps = [*jumps, len(text)]
    upright: dict[tuple[float, float], tuple[float, float]] = {}  # baseline and size, by box
    is_ascii, order, done = text.isascii(), 0, 0
    for start, stop in runs:
        if start < done:
            continue
        # Most words stand in one piece, and are set like an earlier one on their line.
        known = upright.get((tops[start], bottoms[start]))
        is_whole = jumps[bisect_right(jumps, start)] >= stop
        if is_whole and not known and (is_ascii or not UNSPACED.match(text, start)):
            size, angle = characters.setting(start)
            y, height = characters.origin(start)[1], tops[start] - bottoms[start]
            if angle == 0 and math.isfinite(y + size + height):
                known = upright[tops[start], bottoms[start]] = y, _true_size(size, height)
        letters, x = text[start:stop], lefts[start]
        width = rights[stop - 1] - x
        may_go_on = text[stop : stop + 1] == "\r" or text[stop - 1].isdigit()
        if (
            known
            and is_whole
            and 0 <= width < math.inf
            and not (may_go_on and _next_run(characters, stop, 1, 0, known[1]))
        ):
            if (
                letters := letters
                if letters.isascii() and letters.isprintable()
                else spelt(letters)
            ):
                y, size = known
                place = start if by_index else order
                yield Placed(letters, x, y, width, size, 0.0, place, 1.0, lefts[start:stop])
                order += 1
            continue
        done = start
        while done < stop:
            word, done, stop = _word(characters, done, stop, done if by_index else order)
            if word.text and math.isfinite(word.x + word.y + word.width + word.size + word.angle):
                order += 1
                yield word


def _true_size(size: float, height: float) -> float:
    return size if height / 3 < size < 12 * height else max(height, 1.0)  # bitmap fonts state none


def _next_run(
    characters: Characters, stop: int, cos: float, sin: float, size: float
) -> tuple[int, int] | None:
    """The run that touches the one before `stop`, if PDFium has parted them for a step up or down.

    It ends a line at a superscript, and after each letter that a browser draws turned.
    """
    text = characters.text
    is_line_end = text.startswith("\r\n", stop)
    at = stop + 1 + is_line_end
    if not (is_line_end or _EXPONENT.match(text, at)) or at >= len(text):
        return None
    along, across, half = _extent(characters, stop - 1, cos, sin, size)
    next_along, next_across, next_half = _extent(characters, at, cos, sin, size)
    gap, rise = (next_along - next_half - along - half) / size, (next_across - across) / size
    if not (-0.3 < gap < _WIDEST_KERN and (-0.6 if is_line_end else _LEAST_RISE) < rise < 0.6):
        return None
    is_parallel = abs(characters.setting(at)[1] - characters.setting(stop - 1)[1]) < 0.02
    return run.span() if is_parallel and (run := RUN.match(text, at)) else None


def _extent(
    characters: Characters, at: int, cos: float, sin: float, size: float
) -> tuple[float, float, float]:
    """The middle of a letter, along and across its line, and half its width."""
    left, top = characters.lefts[at], characters.tops[at]
    right, bottom = characters.rights[at], characters.bottoms[at]
    half = (abs((right - left) * cos) + abs((top - bottom) * sin)) / 2
    if slant := abs(sin * cos):  # the box of a slanting letter is wider than the letter
        half = max(half - 1.1 * slant * size, size / 10)
    x, y = (left + right) / 2, (top + bottom) / 2
    return x * cos + y * sin, y * cos - x * sin, half


def _word(characters: Characters, start: int, stop: int, order: int) -> tuple[Placed, int, int]:
    """The word that begins at `start`, where it ends, and where the run that it ends in stops."""
    text, (x, y), (size, angle) = (
        characters.text,
        characters.origin(start),
        characters.setting(start),
    )
    if abs(angle) < 0.1 and _runs_down(characters, start, size):
        angle = -math.pi / 2
    cos, sin = math.cos(angle), math.sin(angle)
    width = characters.rights[start] - characters.lefts[start]
    height = characters.tops[start] - characters.bottoms[start]
    size = _true_size(size, abs(width * sin) + abs(height * cos))
    first = last = level = before = 0.0
    letters, index, edges = "", start, []
    while index < stop:
        along, across, half = _extent(characters, index, cos, sin, size)
        if index == start:
            first, last, level = along - half, along + half, across
        elif (
            max(along - half - last, first - along - half, abs(across - level)) > _WIDEST_GAP * size
        ):
            break
        elif letters[-1].isdigit() and abs(across - before) > 0.03 * size:
            rise = _rise(characters, index, cos, sin) / size
            if rise > _LEAST_RISE and _EXPONENT.match(text, index):
                letters += "^"  # or 10 with a raised 2 would read as 102
                edges.append(along - half)
            elif rise < -_LEAST_RISE and text[index].isdigit():
                break
        first, last, before = min(first, along - half), max(last, along + half), across
        letters += text[index]
        edges.append(along - half)
        index += 1
        if index == stop and (run := _next_run(characters, stop, cos, sin, size)):
            index, stop = run
    base = y * cos - x * sin
    x, y = first * cos - base * sin, first * sin + base * cos
    return Placed(spelt(letters), x, y, last - first, size, angle, order, 1.0, edges), index, stop


def _rise(characters: Characters, index: int, cos: float, sin: float) -> float:
    """Of its baseline, over that of the letter before it."""
    before = index - 1
    while characters.text[before].isspace():
        before -= 1
    (x, y), (next_x, next_y) = characters.origin(before), characters.origin(index)
    return (next_y - y) * cos - (next_x - x) * sin


def _runs_down(characters: Characters, index: int, size: float) -> bool:
    """Chinese and Japanese may run downwards in upright letters."""
    if not UNSPACED.match(characters.text, index):
        return False
    x, y = characters.origin(index)
    for step in (1, -1):
        if UNSPACED.match(characters.text, near := max(index + step, 0)):
            near_x, near_y = characters.origin(near)
            if abs(near_x - x) < size / 4 and size / 2 < step * (y - near_y) < 1.3 * size:
                return True
    return False
