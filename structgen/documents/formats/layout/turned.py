"""Headings that are turned to fit narrow columns become the cells of their table's first row.

A note in the margin stands over no column, and a watermark is large or crosses the text. Distances
are in ems.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from structgen.documents.formats.layout.frame import Frame
from structgen.documents.formats.layout.geometry import (
    UNORDERED,
    Box,
    Line,
    Rules,
    Word,
    as_read,
    lines_of,
    median,
    spans_of,
    text_of,
)
from structgen.documents.printed import Point

_LEAST_TURN = 0.45  # as a sine
_LARGEST = 1.7
_CELL_GAP = 0.7
_LINE_PITCH = 1.7
_FARTHEST_ROW = 3.5
_ROWS_COMPARED = 8


class _Phrase(NamedTuple):
    """A line of turned words."""

    words: list[Word]  # in their own frame
    box: Box  # the rest is in the table's frame
    foot: float  # the `x` of its lower end
    middle: float


def with_headings(
    words: list[Word], frame: Frame, rules: Rules, turned: list[Word], own: Frame
) -> tuple[list[Word], list[Word]]:
    """`words` with the headings among `turned`, and the turned words that are left."""
    if not words or abs(own.sine_to(frame)) < _LEAST_TURN:
        return words, turned
    taken: set[int] = set()
    for band in _bands(list(_phrases(turned, own, frame))):
        top, bottom = min(each.box.top for each in band), max(each.box.bottom for each in band)
        rows = _rows_below(words, bottom)
        if not rows or not (over := _over_columns(band, rows, words)):
            continue
        # The upright headings move down with the turned ones, to just above the first row.
        beside = [word for word in words if top < word.base < bottom + 0.3 * word.size]
        pitch = rows[1].base - rows[0].base if len(rows) > 1 else 0
        base = min(bottom, rows[0].base - pitch)  # or the first row would seem to be part of it
        drop = base - max((word.base for word in beside), default=base)
        moved = {id(word): word._replace(base=word.base + drop) for word in beside}
        words = [moved.get(id(word), word) for word in words]
        words += _headings(over, rows, rules, base, abs(own.sine_to(frame)))
        taken.update(id(word) for each in over for word in each.words)
    return words, [word for word in turned if id(word) not in taken]


def _phrases(turned: list[Word], own: Frame, frame: Frame) -> Iterator[_Phrase]:
    for line in lines_of(turned):
        for left, right in spans_of(line.words, 1.5 * line.size):
            words = [word for word in line.words if left <= word.left <= right]
            ends = (frame.point(*own.point(x, line.base - line.size / 3)) for x in (left, right))
            (head, top), (foot, bottom) = sorted(ends, key=lambda point: point[1])
            box = Box(min(head, foot), top, max(head, foot), bottom)
            yield _Phrase(words, box, foot, (head + foot) / 2)


def _bands(phrases: list[_Phrase]) -> list[list[_Phrase]]:
    """Those that stand side by side, and end at about one height unless they start at one."""
    bands: list[list[_Phrase]] = []
    for phrase in sorted(phrases, key=lambda each: each.box.bottom - each.box.top):
        near = 1.5 * phrase.words[0].size
        for band in bands:
            top, bottom = phrase.box.top - band[0].box.top, phrase.box.bottom - band[0].box.bottom
            is_level = min(abs(top), abs(bottom), abs(top + bottom) / 2) < near
            if (
                is_level
                and phrase.box.top < band[-1].box.bottom > band[-1].box.top < phrase.box.bottom
            ):
                band.append(phrase)
                break
        else:
            bands.append([phrase])
    return bands


def _rows_below(words: list[Word], bottom: float) -> list[Line]:
    rows: list[Line] = []
    for line in lines_of(word for word in words if word.base > bottom + 0.3 * word.size):
        if line.base - bottom > _FARTHEST_ROW * line.size or len(rows) == _ROWS_COMPARED:
            break
        bottom = line.base
        if max(line.gaps, default=0) > _CELL_GAP * line.size:
            rows.append(line)
        elif rows and len(line.words) > 6:
            break
    return rows


def _over_columns(band: list[_Phrase], rows: list[Line], words: list[Word]) -> list[_Phrase]:
    em = median(row.size for row in rows)
    left, right = min(row.left for row in rows), max(row.right for row in rows)
    clear = [
        each for each in band if each.words[0].size < _LARGEST * em and not _crosses(each, words)
    ]
    clear.sort(key=lambda each: each.foot)
    over: list[_Phrase] = []
    for each in clear:
        # A column may have a heading and no value.
        step = max((each.foot - left) / 2, 3 * em)
        is_next = len(over) > 1 and each.foot - over[-1].foot < min(step, 8 * em)
        if each.box.right > left - em / 2 and (each.box.left < right + 2 * em or is_next):
            over.append(each)
    return over


def _crosses(phrase: _Phrase, words: list[Word]) -> bool:
    left, top, right, bottom = phrase.box
    slope = (phrase.middle - phrase.foot) * 2 / ((bottom - top) or 1)
    return any(
        word.left < phrase.foot + slope * (bottom - y) < word.right
        for word in words
        if word.left < right
        and left < word.right
        and top < (y := word.base - word.size / 3) < bottom
    )


def _headings(
    phrases: list[_Phrase], rows: list[Line], rules: Rules, base: float, sine: float
) -> Iterator[Word]:
    em = median(row.size for row in rows)
    columns = spans_of([word for row in rows for word in row.words], _CELL_GAP * em)
    walls = rules.walls(rows[0])

    def nearest(x: float) -> tuple[float, list[float]]:
        return min((max(left - x, x - right, 0), [left, right]) for left, right in columns)

    def cost(points: list[Point]) -> float:
        level = median(y for _, y in points)
        return sum(min(nearest(x)[0], em) + abs(y - level) for x, y in points)

    # Slanting headings rise from their columns, or are turned about their middles.
    feet = [(each.foot, each.box.bottom) for each in phrases]
    middles = [(each.middle, (each.box.top + each.box.bottom) / 2) for each in phrases]
    xs = [x for x, _ in min(feet, middles, key=cost)]
    placed = sorted(zip(xs, phrases, strict=True), key=lambda each: each[0])
    numbers = [0]
    for (before, _), (x, phrase) in pairwise(placed):
        is_over = nearest((before + x) / 2)[0] < em / 4
        is_close = (x - before) * (sine if is_over else 1) < _LINE_PITCH * phrase.words[0].size
        is_apart = any(before < wall < x for wall in walls) or nearest(before)[1] != nearest(x)[1]
        numbers.append(numbers[-1] + (is_apart or not is_close))
    for _, group in groupby(zip(numbers, placed, strict=True), lambda each: each[0]):
        places, lines = zip(*(each for _, each in group), strict=True)
        lines = tuple(sorted(lines, key=lambda line: line.words[0].base))
        x, text = sum(places) / len(places), " ".join(text_of(line.words) for line in lines)
        words = [word for line in lines for word in as_read(line.words)]
        parts = tuple(part for word in words for part in word.parts or (word.placed,))
        distance, (left, right) = nearest(x)
        if distance < em:  # it touches its column, and no other
            x = min(max(x, left), right)
        yield Word(text, x - em / 4, x + em / 4, base, em, UNORDERED, parts[0], parts)
