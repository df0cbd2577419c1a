"""Text that is drawn several times in nearly one place, to look bold or to cast a shadow."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from structgen.documents.formats.pdf.characters import Characters

_FARTHEST_COPY = 0.2  # ems
_NARROWEST_SPACE = 0.15
_REACH, _STRIP = 4, 24  # points
_MOST_COMPARED = 400


def drop_copies(characters: Characters, starts: list[int], jumps: list[int]) -> bool:
    """Whether there were any. All letters are compared only if a likely one is a copy.

    Those are the `starts` of words, and `jumps` back to the start or to the letter before.
    """
    text, likely = characters.text, set(starts)
    for at in jumps:
        if text[at] == text[at - 1]:
            likely.update((at - 1, at))
        elif text[at] == text[starts[bisect_right(starts, at) - 1]]:
            likely.add(at)
    if not any(_copies(characters, sorted(likely))):
        return False
    letters = [at for at, letter in enumerate(text) if not letter.isspace()]
    # The copy of a narrow letter may be as far off as its neighbour. Wide ones show the offset.
    offsets = {offset for _, _, offset in _copies(characters, letters)}
    pairs = {at: other for at, other, _ in _copies(characters, letters, offsets)}
    # Where two different texts collide, a letter may meet its like by chance.
    repeated = {*pairs, *pairs.values()}
    copies = {at for at in pairs if not _is_a_loner(text, at, repeated)}
    originals = [at for at in letters if at not in copies]
    kept = [(at, text[at]) for at in originals[:1]]
    for before, at in pairwise(originals):
        between = range(before + 1, at)
        if copies.isdisjoint(between):
            kept += [(each, text[each]) for each in between]
        elif not _touch(characters, before, at):  # copies mislead PDFium about spaces
            kept += [(at - 1, each) for each in ("\r\n" if "\n" in text[before:at] else " ")]
        kept.append((at, text[at]))
    characters.keep([at for at, _ in kept], "".join([letter for _, letter in kept]))
    return True


def _is_a_loner(text: str, at: int, repeated: set[int]) -> bool:
    beside = [each for each in (at - 1, at + 1) if text[max(each, 0) : each + 1].isalnum()]
    return bool(beside) and repeated.isdisjoint((at - 1, at + 1))


def _copies(
    characters: Characters, letters: Iterable[int], offsets: Collection[tuple[int, int]] = ()
) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """Each letter that repeats an earlier one, that one, and how far off, in tenths of a point."""
    text, lefts, bottoms = characters.text, characters.lefts, characters.bottoms
    seen: dict[tuple[str, float], list[int]] = defaultdict(list)  # by upright strip of the page
    for at in letters:
        letter, x, y = text[at], lefts[at], bottoms[at]
        near = seen[letter, (strip := x // _STRIP)]
        for other in near if len(near) < _MOST_COMPARED else near[-_MOST_COMPARED:]:
            if -_REACH < y - bottoms[other] < _REACH and abs(x - lefts[other]) < _REACH:
                offset = round(10 * (x - lefts[other])), round(10 * (y - bottoms[other]))
                if _is_copy(characters, at, other, offset, offsets):
                    yield at, other, offset
                    break
        else:
            near.append(at)
            if not _REACH < (within := x % _STRIP) < _STRIP - _REACH:
                seen[letter, strip + (-1 if within <= _REACH else 1)].append(at)


def _is_copy(
    characters: Characters,
    at: int,
    other: int,
    offset: tuple[int, int],
    offsets: Collection[tuple[int, int]],
) -> bool:
    if offset == (0, 0) and characters.text_object(at) == characters.text_object(other):
        return False  # two letters of one glyph, as in "ff"
    (size, angle), (other_size, other_angle) = characters.setting(at), characters.setting(other)
    if abs(size - other_size) > size / 10 or abs(angle - other_angle) > 0.02:
        return False
    width = characters.rights[at] - characters.lefts[at]
    if abs(characters.rights[other] - characters.lefts[other] - width) > width / 8:
        return False
    right, up = offset
    if any((right + x, up + y) in offsets for x in (-1, 0, 1) for y in (-1, 0, 1)):
        return True
    cos, sin = math.cos(angle), math.sin(angle)
    height = characters.tops[at] - characters.bottoms[at]
    if not max(width, height) / 3 < size:  # bitmap fonts state no true size
        size = max(width, height)
    # The box of a slanting letter does not tell its width.
    advance = width if abs(sin) < 0.05 else height if abs(cos) < 0.05 else size / 5
    along, across = abs(right * cos + up * sin) / 10, abs(up * cos - right * sin) / 10
    is_no_neighbour = along < 0.6 * advance or across > 0.04 * size
    return is_no_neighbour and max(along, across) < _FARTHEST_COPY * size


def _touch(characters: Characters, one: int, other: int) -> bool:
    size, angle = characters.setting(one)
    (x, y), (next_x, next_y) = characters.origin(one), characters.origin(other)
    if abs((next_y - y) * math.cos(angle) - (next_x - x) * math.sin(angle)) > size / 3:
        return False
    lows, highs = (characters.lefts, characters.bottoms), (characters.rights, characters.tops)
    return all(
        max(low[one], low[other]) - min(high[one], high[other]) < _NARROWEST_SPACE * size
        for low, high in zip(lows, highs, strict=True)
    )
