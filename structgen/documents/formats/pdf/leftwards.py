"""Lines with Arabic or Hebrew in them, read from where their glyphs stand.

PDFium's order of such letters depends on how a program happened to draw them. Distances are in ems.
"""

from __future__ import annotations

import ctypes
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from operator import attrgetter, mul
from unicodedata import combining, normalize

import pypdfium2.raw as raw

from structgen.documents.formats.layout.geometry import RIGHT_TO_LEFT, is_mostly_leftward
from structgen.documents.formats.pdf.bidi import as_typed, class_of, is_leftward
from structgen.documents.formats.pdf.characters import RUN, Characters
from structgen.documents.formats.pdf.spelling import spelt
from structgen.documents.printed import Placed

_LINE = re.compile(r"[^\r\n]+")
_ONE_DIRECTION = re.compile("[\u05d0-\u05ea]+|[\u0621-\u064a\u0671-\u06d3]+|[A-Za-z]+|[0-9]+")
_LAM_ALEF = {f"ل{alef}" for alef in "اأإآ"}
_SAME_LINE, _TOUCHING, _SPACE, _CELL_GAP = 0.25, 0.09, 0.2, 0.7


@dataclass(slots=True)
class _Glyph:
    text: str
    left: float
    right: float
    base: float
    size: float
    index: int
    run: int  # PDFium has no space between the glyphs of a run
    is_piece: bool = False  # it has several letters, in an order that is yet to be found
    is_mark: bool = False  # a vowel sign


def leftward_words(characters: Characters) -> tuple[list[Placed], str]:
    """The words, with their first character's index as order, and the text without them."""
    text, rest = characters.text, list(characters.text)
    by_angle: dict[float, list[_Glyph]] = defaultdict(list)
    (xs, ys), marks = characters.origins(), set(filter(combining, set(text)))
    for line in _LINE.finditer(text):
        if RIGHT_TO_LEFT.search(line[0]):
            rest[line.start() : line.end()] = " " * len(line[0])
            has_marks = not marks.isdisjoint(line[0])
            for run in RUN.finditer(text, *line.span()):
                size, angle = characters.setting(run.start())
                size, angle = max(size, 1.0), round(angle, 2)
                if angle == 0 and not has_marks and (word := _whole(characters, run, xs, ys, size)):
                    by_angle[0].append(word)
                elif math.isfinite(angle):
                    by_angle[angle] += _glyphs(characters, run, xs, ys, size, angle)
    page_is_leftward = is_mostly_leftward(text)
    words: list[Placed] = []
    for angle, glyphs in by_angle.items():
        _order_ligatures([glyph for glyph in glyphs if glyph.is_piece])
        for phrase in _phrases(glyphs):
            words += _words(phrase, angle, page_is_leftward)
    return words, "".join(rest)


def _whole(
    characters: Characters, run: re.Match[str], xs: list[float], ys: list[float], size: float
) -> _Glyph | None:
    """A word that has one glyph for each letter is taken as one glyph, which saves time."""
    (start, stop), text = run.span(), run[0]
    own = xs[start:stop]
    if not _ONE_DIRECTION.fullmatch(text) or len(set(ys[start:stop])) > 1:
        return None
    ordered = sorted(set(own))
    if (own != ordered and own != ordered[::-1]) or ordered[-1] - ordered[0] > len(own) * size:
        return None
    if (own == ordered) != text.isascii():
        text = text[::-1]
    right = max(characters.rights[start:stop])
    is_finite = math.isfinite(ordered[0] + right + ys[start] + size)
    return _Glyph(text, ordered[0], right, -ys[start], size, start, start) if is_finite else None


def _glyphs(
    characters: Characters,
    run: re.Match[str],
    xs: list[float],
    ys: list[float],
    size: float,
    angle: float,
) -> Iterator[_Glyph]:
    text, lefts, rights = characters.text, characters.lefts, characters.rights
    tops, bottoms = characters.tops, characters.bottoms
    cos, sin = math.cos(angle), math.sin(angle)
    far_xs, far_ys = rights if cos > 0 else lefts, tops if sin > 0 else bottoms
    slant = abs(sin * cos) * size
    by_origin: dict[tuple[float, float], _Glyph] = {}
    for at in range(*run.span()):
        x, y, right = xs[at], ys[at], far_xs[at] * cos + far_ys[at] * sin - slant
        if glyph := by_origin.get((x, y)):
            glyph.text, glyph.right = glyph.text + text[at], max(glyph.right, right)
        elif math.isfinite(x + y + right + size):
            left, base = x * cos + y * sin, x * sin - y * cos
            by_origin[x, y] = _Glyph(text[at], left, right, base, size, at, run.start())
    for glyph in by_origin.values():
        at = glyph.index
        if len(glyph.text) > 1:
            stated = _stated_text(characters.text_object(at))
            if sorted(stated) == sorted(glyph.text):
                glyph.text = stated
                if any(map(combining, stated)):  # PDFium may have measured only the mark
                    glyph.right = max(glyph.right, glyph.left + 0.45 * size)
            elif glyph.text not in stated:
                glyph.is_piece = True
        if combining(glyph.text[0]) and all(map(combining, glyph.text)):
            # Its origin may be anywhere, but its ink is in place.
            glyph.is_mark = True
            middle = (lefts[at] + rights[at]) * cos + (tops[at] + bottoms[at]) * sin
            glyph.left = glyph.right = middle / 2
        yield glyph


def _stated_text(address: int) -> str:
    """What the file says that a text object stands for, which is in the order of typing."""
    item = ctypes.cast(address, raw.FPDF_PAGEOBJECT)
    buffer, size = ctypes.create_string_buffer(1024), ctypes.c_ulong()
    output = ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ubyte))
    for index in range(raw.FPDFPageObj_CountMarks(item)):
        mark = raw.FPDFPageObj_GetMark(item, index)
        if raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", output, len(buffer), size):
            stated = buffer.raw[: size.value]
            coding = "utf-16" if stated.startswith((b"\xfe\xff", b"\xff\xfe")) else "utf-8-sig"
            return normalize("NFKC", stated.decode(coding, "replace"))
    return ""


def _order_ligatures(glyphs: list[_Glyph]) -> None:
    """PDFium reverses the letters that a font gives for a glyph, but not those of a ligature that
    has a code of its own. It does not tell which it did, but a lam-alef on the page does."""
    given = {glyph.text for glyph in glyphs}
    are_coded = not given.isdisjoint(_LAM_ALEF)
    are_spelt = any(text[::-1] in _LAM_ALEF for text in given)
    for glyph in glyphs:
        marks = "".join(filter(combining, glyph.text))
        letters = "".join(letter for letter in glyph.text if not combining(letter))
        if len(letters) > 1 and class_of(letters[0]) in "RA":
            is_coded = letters in _coded_ligatures()
            if is_coded and letters not in _LAM_ALEF and not are_coded:
                is_coded = not are_spelt and letters[::-1] not in _coded_ligatures()
            letters = letters if is_coded else letters[::-1]
        glyph.text = letters + marks


@cache
def _coded_ligatures() -> set[str]:
    return {
        normalize("NFKC", chr(code)) for code in (*range(0xFB1D, 0xFDFD), *range(0xFEF5, 0xFEFD))
    }


def _phrases(glyphs: list[_Glyph]) -> Iterator[list[_Glyph]]:
    """Glyphs that stand close together on a line, from left to right, with their vowel marks."""
    lines: list[list[_Glyph]] = []
    marks = []
    for glyph in sorted(glyphs, key=attrgetter("base")):
        if glyph.is_mark:
            marks.append(glyph)
        elif lines and glyph.base - lines[-1][-1].base < _SAME_LINE * glyph.size:
            lines[-1].append(glyph)
        else:
            lines.append([glyph])
    bases = [line[len(line) // 2].base for line in lines]
    for line in lines:
        line.sort(key=attrgetter("left"))
    if marks and not lines:
        yield marks
    for mark in marks if lines else ():
        below = bisect_right(bases, mark.base)
        near = []
        for line in lines[max(below - 2, 0) : below + 2]:
            at = bisect_right(line, mark.left, key=attrgetter("left"))
            near += line[max(at - 1, 0) : at + 1]
        min(near, key=lambda glyph: _distance(mark, glyph)).text += mark.text
    for line in lines:
        start = 0
        for at, (before, glyph) in enumerate(pairwise(line), 1):
            if glyph.left - before.right > _CELL_GAP * glyph.size:
                yield line[start:at]
                start = at
        yield line[start:]


def _distance(mark: _Glyph, glyph: _Glyph) -> float:
    return max(glyph.left - mark.left, mark.left - glyph.right, 0) + abs(mark.base - glyph.base)


def _words(phrase: list[_Glyph], angle: float, page_is_leftward: bool) -> Iterator[Placed]:
    glyphs, texts = phrase[:1], [phrase[0].text]
    for before, glyph in pairwise(phrase):
        gap = (glyph.left - before.right) / glyph.size
        if gap > _TOUCHING and (
            before.run != glyph.run or (gap > _SPACE and not (before.text + glyph.text).isalnum())
        ):
            glyphs.append(glyph)
            texts.append(" ")
        glyphs.append(glyph)
        texts.append(glyph.text)
    classes = "".join([class_of(text[0]) for text in texts])
    leftward = is_leftward("".join(map(mul, classes, map(len, texts))), page_is_leftward)
    typed = (
        as_typed(texts, classes, leftward) if "R" in classes or "A" in classes else enumerate(texts)
    )
    cos, sin = math.cos(angle), math.sin(angle)
    places, letters = [], ""
    for at, letter in (*typed, (0, " ")):
        if letter != " ":
            places.append(at)
            letters += letter
            continue
        if letters and (text := spelt(letters)):
            low, high = min(places), max(places)
            if high - low >= len(places):  # a full stop stands at the far end of a Latin phrase
                places = [each for each in places if classes[each] in "RALEN"] or places
                low, high = min(places), max(places)
            first, width = glyphs[low], glyphs[high].right - glyphs[low].left
            x, y = first.left * cos + first.base * sin, first.left * sin - first.base * cos
            yield Placed(text, x, y, width, first.size, angle, first.index, 1.0, (), leftward)
        places, letters = [], ""
