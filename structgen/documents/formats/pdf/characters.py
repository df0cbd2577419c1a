"""A page's characters in PDFium's order, with the spaces and line ends that it puts in."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Sequence
from ctypes import c_double, c_uint, c_ushort, c_void_p
from itertools import repeat
from typing import Any

import pypdfium2.raw as raw

from structgen.documents.formats.pdf.calls import address_of, at_index

RUN = re.compile(r"[^ \t\r\n\xa0\u2000-\u200a\u202f\u3000]+")

_unicode = at_index(raw.FPDFText_GetUnicode, c_uint)
_box = at_index(raw.FPDFText_GetLooseCharBox, outputs=1)
_matrix = at_index(raw.FPDFText_GetMatrix, outputs=1)
_origin = at_index(raw.FPDFText_GetCharOrigin, outputs=2)
_font_size = at_index(raw.FPDFText_GetFontSize, c_double)
_text_object = at_index(raw.FPDFText_GetTextObject, c_void_p)


class Characters:
    """The text and the boxes are fetched for all at once; the rest only for those that need it."""

    def __init__(self, text_page: Any) -> None:
        self._page = address_of(text_page)
        count = max(raw.FPDFText_CountChars(text_page), 0)
        self._indexes: Sequence[int] = range(count)
        self.text = self._text(text_page, count)
        boxes = array("f", bytes(16 * count))
        first = boxes.buffer_info()[0]
        list(map(_box, repeat(self._page), self._indexes, range(first, first + 16 * count, 16)))
        self.lefts, self.tops, self.rights, self.bottoms = (boxes[n::4].tolist() for n in range(4))
        self._six, self._two = array("f", [0] * 6), array("d", [0] * 2)
        self._settings: dict[int, tuple[float, float]] = {}

    def _text(self, text_page: Any, count: int) -> str:
        """PDFium's text of the page is quick to get, but may leave out or replace odd codes."""
        units = (c_ushort * (2 * count + 1))()
        size = raw.FPDFText_GetText(text_page, 0, count, units) - 1 if count else 0
        text = bytes(units)[: 2 * size].decode("utf-16-le", "surrogatepass")

        def letter(at: int) -> str:
            return chr(min(_unicode(self._page, at), 0x10FFFF))

        if len(text) != count:
            return "".join(map(letter, range(count)))
        return re.sub("[\0\ufffe]", lambda odd: letter(odd.start()), text)

    def keep(self, kept: Sequence[int], text: str) -> None:
        self.text = text
        self._indexes = [self._indexes[at] for at in kept]
        for edges in (self.lefts, self.tops, self.rights, self.bottoms):
            edges[:] = [edges[at] for at in kept]

    def origin(self, at: int) -> tuple[float, float]:
        address = self._two.buffer_info()[0]
        _origin(self._page, self._indexes[at], address, address + 8)
        return self._two[0], self._two[1]

    def origins(self) -> tuple[list[float], list[float]]:
        """Those of all characters: their `x`, and their `y`."""
        points = array("d", bytes(16 * len(self.text)))
        first = points.buffer_info()[0]
        xs, ys = (range(at, at + 16 * len(self.text), 16) for at in (first, first + 8))
        list(map(_origin, repeat(self._page), self._indexes, xs, ys))
        return points[::2].tolist(), points[1::2].tolist()

    def text_object(self, at: int) -> int:
        return _text_object(self._page, self._indexes[at]) or 0

    def setting(self, at: int) -> tuple[float, float]:
        """Its size and direction."""
        if (setting := self._settings.get(drawn_by := self.text_object(at))) is None:
            _matrix(self._page, self._indexes[at], self._six.buffer_info()[0])
            a, b, c, d, _, _ = self._six
            scale = _font_size(self._page, self._indexes[at])
            setting = abs(scale) * math.hypot(c, d), math.atan2(scale * b, scale * a)
            self._settings[drawn_by] = setting
        return setting

    def jumps(self) -> list[int]:
        """Where a letter does not simply stand to the right of the one before it."""
        text, bottoms = self.text, self.bottoms
        steps = zip(range(1, len(text)), self.rights, self.lefts[1:], bottoms, bottoms[1:])  # noqa: B905
        return [
            at
            for at, right, left, before, bottom in steps
            if not (-0.9 < left - right < 1.5 and -0.9 < bottom - before < 0.9)
            and text[at] not in " \r\n"
            and text[at - 1] not in " \n"
        ]
