"""From the order in which glyphs stand on a line to the order in which they were typed.

This undoes Unicode's bidirectional algorithm. Each glyph has a letter for its class: R for Hebrew,
A for Arabic, L for other letters, E and N for European and Arabic digits, S for a sign, C for a
separator such as a comma, T for a unit such as %, O for other marks, and itself for a bracket.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from unicodedata import bidirectional

_CLASSES = {"R": "R", "AL": "A", "L": "L", "EN": "E", "AN": "N", "ES": "S", "CS": "C", "ET": "T"}
_OPENING, _CLOSING = "([{«", ")]}»"
_MIRRORED = dict(zip(_OPENING + _CLOSING, _CLOSING + _OPENING, strict=True))
_BRACKET = re.compile("[()]")
_LATIN = r"(?:E+(?:[CS]E+)*)?L(?:[^RAN]*(?:L|ET*))?"
_RIGHTWARD = re.compile(rf"({_LATIN})|(?:(?<![^ (])S)?T*[EN]+(?:[CS][EN]+)*T*")
_ARABIC_NUMBER = re.compile(r"(?:^S)?[EN]+(?:C[EN]+)*")
_LEFTWARD = re.compile("[RA](?:[^L]*[RA])?")
_LETTER = re.compile("[RAL]")


@cache
def class_of(letter: str) -> str:
    if letter == " ":
        return letter
    return "(" if letter in _MIRRORED else _CLASSES.get(bidirectional(letter), "O")


def is_leftward(classes: str, page_is: bool) -> bool:
    """Whether a line starts at its right end."""
    leftward, rightward = classes.count("R") + classes.count("A"), classes.count("L")
    if leftward > rightward:
        return True
    letters = _LETTER.findall(classes)
    return leftward > 0 and letters[-1] != "L" and (page_is or classes[0] == "C")


def as_typed(glyphs: list[str], classes: str, leftward: bool) -> list[tuple[int, str]]:
    """The index and the text of each glyph, in the order of reading."""
    glyphs = list(glyphs)
    if "(" in classes:
        classes = _face_brackets(glyphs, classes)
    if leftward:
        return list(_leftward(glyphs, classes, 0, len(classes)))
    typed, done = [], 0
    for phrase in _LEFTWARD.finditer(classes):
        start, stop = _with_brackets(classes, *phrase.span(), done)
        typed += [*enumerate(glyphs[done:start], done), *_leftward(glyphs, classes, start, stop)]
        done = stop
    return [*typed, *enumerate(glyphs[done:], done)]


def _face_brackets(glyphs: list[str], classes: str) -> str:
    """Turns each towards what it encloses. Programs disagree on the code of a mirrored one."""
    faced, depth = list(classes), 0
    for at in (found.start() for found in _BRACKET.finditer(classes)):
        before = classes[:at].rpartition(" ")[2].strip("(CO")
        after = classes[at + 1 :].partition(" ")[0].strip("(CO")
        opens = bool(after) if bool(before) != bool(after) else not depth
        depth = max(depth + (1 if opens else -1), 0)
        faced[at] = "(" if opens else ")"
        if (glyphs[at][0] in _OPENING) != opens:
            glyphs[at] = _MIRRORED[glyphs[at][0]] + glyphs[at][1:]
    return "".join(faced)


def _with_brackets(classes: str, start: int, stop: int, least: int) -> tuple[int, int]:
    """A phrase takes in the other half of a pair of brackets."""
    inside = "".join(_BRACKET.findall(classes, start, stop))
    if inside.endswith("(") and classes.startswith(")", stop):
        stop += 1
    if inside.startswith(")") and start > least and classes[start - 1] == "(":
        start -= 1
    return start, stop


def _leftward(glyphs: list[str], classes: str, start: int, stop: int) -> Iterator[tuple[int, str]]:
    for first, last in reversed([(start, start), *_rightward(classes, start, stop)]):
        for at in reversed(range(last, stop)):
            yield at, _MIRRORED.get(glyphs[at], glyphs[at])
        yield from enumerate(glyphs[first:last], first)
        stop = first


def _rightward(classes: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The numbers and Latin phrases within text that runs leftwards."""
    for found in _RIGHTWARD.finditer(classes, start, stop):
        first, last = found.span()
        if found[1]:
            first, last = _with_brackets(classes, first, last, start)
            yield first, (start := min(last, stop))
            continue
        first += last == len(classes) and classes[first] == "S"  # "1-" numbers a list
        before = _LETTER.search(classes, last)
        if "N" in found[0] or (before and before[0] == "A"):
            # After Arabic, a hyphen or a unit does not hold a number together.
            for part in _ARABIC_NUMBER.finditer(classes[first:last]):
                yield first + part.start(), first + part.end()
        else:
            yield first, last
        start = last
