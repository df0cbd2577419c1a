"""The pages of a PDF or a picture, as the review page gets them."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from structgen.documents.printed import UNSPACED, Box, PrintedPage

_GRID = 10_000  # a box's edges are whole numbers of such parts of the page


@dataclass(frozen=True, eq=False)
class Picture:
    data: dict[str, Any]

    @classmethod
    def of(cls, jpeg: bytes, page: PrintedPage, text: str) -> Picture:
        """With the place of every word, so that the page can mark what a reviewer selects too."""
        from PIL import Image

        width, height = Image.open(io.BytesIO(jpeg)).size
        words = [
            number
            for start, end, box in _words(page, text)
            for number in (start, end, *_upright(box, page.turn))
        ]
        content = base64.b64encode(jpeg).decode()
        return cls(
            {"jpeg": content, "width": width, "height": height, "turn": page.turn, "words": words}
        )

    @cached_property
    def size(self) -> int:
        return len(json.dumps(self.data, separators=(",", ":")))


@dataclass(eq=False)
class Sheet:
    """Without a `picture` or a `fault`, it was left out to keep the page small."""

    data: dict[str, Any]
    picture: Picture | None = None
    fault: str | None = None

    @classmethod
    def of(cls, page: PrintedPage) -> Sheet:
        names = {"number": page.number, "attachment": page.attachment}
        return cls(names | {"start": page.start, "isScan": page.is_recognised})


def _words(page: PrintedPage, text: str) -> Iterator[tuple[int, int, Box]]:
    """With offsets in the page's own text. In a script without spaces, each letter is a word."""
    boxes = page.words_in(text, page.start, page.start + page.length)
    for (start, end, _), (box, _) in zip(page.words.touching(0, page.length), boxes, strict=False):
        if not UNSPACED.search(text, page.start + start, page.start + end):
            yield start, end, box
            continue
        for at in range(start, end):
            for part, _ in page.words_in(text, page.start + at, page.start + at + 1):
                yield at, at + 1, part


def _upright(box: Box, turn: int) -> list[int]:
    left, top, right, bottom = box.left, box.top, box.right, box.bottom
    for _ in range(turn):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return [round(edge * _GRID) for edge in (left, top, right, bottom)]
