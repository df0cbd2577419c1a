"""A page's characters, gathered into words that know their place and direction."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator
from ctypes import c_double
from typing import Any

import pypdfium2.raw as raw

from structgen.documents.formats.lines import visible
from structgen.documents.printed import UNSPACED, Placed

_LINE_END_HYPHEN = "\x02"  # PDFium's mark for it
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# Fonts give a drawn hyphen as a soft one, and Symbol and Wingdings have their bullets at odd codes.
_SPELLING = _LIGATURES | str.maketrans("\x02\xad\u2010\uf0b7\uf0a7\uf0d8", "---•••")
_ACCENTS = dict(zip("¨ˆ˜ˇ´", "\u0308\u0302\u0303\u030c\u0301", strict=True))
_LOOSE_ACCENT = re.compile("([¨ˆ˜ˇ]|´(?=[aeiouıAEIOU]))([A-Za-zı])")  # as TeX draws them


def placed_words(text_page: Any) -> Iterator[Placed]:
    count = raw.FPDFText_CountChars(text_page)
    text = "".join(
        [chr(min(raw.FPDFText_GetUnicode(text_page, i), 0x10FFFF)) for i in range(count)]
    )
    order = 0
    for run in re.finditer(r"[^ \t\r\n\xa0\u2000-\u200a\u202f\u3000]+", text):
        start = run.start()
        while start < run.end():
            word, start = _word(text_page, text, start, run.end(), order)
            if word.text and math.isfinite(word.x + word.y + word.width + word.size + word.angle):
                order += 1
                yield word


def _word(text_page: Any, text: str, start: int, stop: int, order: int) -> tuple[Placed, int]:
    """The word that begins at `start`, and where it ends: at `stop`, or at a wide gap before it."""
    x, y, size, angle = _setting(text_page, text, start)
    cos, sin = math.cos(angle), math.sin(angle)
    box, get_box = raw.FS_RECTF(), raw.FPDFText_GetLooseCharBox
    first = last = level = tallest = 0.0
    letters, index = "", start
    while index < stop:
        get_box(text_page, index, box)
        left, top, right, bottom = box.left - x, box.top - y, box.right - x, box.bottom - y
        along = ((left + right) * cos + (top + bottom) * sin) / 2
        across = ((top + bottom) * cos - (left + right) * sin) / 2
        half = (abs((right - left) * cos) + abs((top - bottom) * sin)) / 2
        height = abs((right - left) * sin) + abs((top - bottom) * cos)
        if index == start:
            first, last, level, tallest = along - half, along + half, across, height
            if not height / 3 < size < 12 * height:  # bitmap fonts state no true size
                size = max(height, 1.0)
        elif max(along - half - last, first - along - half, abs(across - level)) > 0.7 * size:
            break
        elif height < 0.8 * tallest and across > level + size / 10 and text[index].isdigit():
            letters += "^" * letters[-1].isdigit()  # or 10 with a raised 2 would read as 102
            tallest = height
        first, last = min(first, along - half), max(last, along + half)
        letters += text[index]
        index += 1
    x, y = x + first * cos, y + first * sin
    return Placed(_spelt(letters), x, y, last - first, size, angle, order), index


def _setting(text_page: Any, text: str, index: int) -> tuple[float, float, float, float]:
    """A character's origin, size and direction."""
    matrix, x, y = raw.FS_MATRIX(), c_double(), c_double()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    raw.FPDFText_GetCharOrigin(text_page, index, x, y)
    scale = raw.FPDFText_GetFontSize(text_page, index)
    size = abs(scale) * math.hypot(matrix.c, matrix.d)
    angle = math.atan2(scale * matrix.b, scale * matrix.a)
    if UNSPACED.match(text, index):  # Chinese and Japanese may run downwards in upright letters
        near_x, near_y = c_double(), c_double()
        for step in (1, -1):
            if UNSPACED.match(text, max(index + step, 0)) and abs(angle) < 0.1:
                raw.FPDFText_GetCharOrigin(text_page, index + step, near_x, near_y)
                drop = step * (y.value - near_y.value)
                if abs(near_x.value - x.value) < size / 4 and size / 2 < drop < 1.3 * size:
                    angle = -math.pi / 2
    return x.value, y.value, size, angle


def _spelt(letters: str) -> str:
    if letters.isascii() and letters.isprintable():
        return letters
    letters = letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    letters = letters[:-1].replace(_LINE_END_HYPHEN, "\0") + letters[-1]
    letters = re.sub("[\x00-\x1f\x80-\x9f\ufffe]", "\ufffd", letters.translate(_SPELLING))
    letters = _LOOSE_ACCENT.sub(lambda m: m[2].replace("ı", "i") + _ACCENTS[m[1]], letters)
    letters = re.sub("[\ufb50-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]", _plain_form, letters)
    return "".join(visible(unicodedata.normalize("NFC", letters)).split())


def _plain_form(glyph: re.Match[str]) -> str:
    """Arabic letters come in their joined shapes, and some Chinese ones as radicals."""
    return unicodedata.normalize("NFKC", glyph[0])
