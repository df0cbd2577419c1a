"""One page's text, with the places of its words and tables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from structgen.documents.formats.lines import joined, link_lines
from structgen.documents.printed import Placed, Point, View, Words
from structgen.documents.tables.aligned import Aligned

# Why a page, or a part of it, is missing from its text.
Fault: TypeAlias = Literal["scan", "font", "corrupt", "illegible", "wordless"]
Stroke: TypeAlias = tuple[Point, Point]


class Annotations:
    """What lies on top of a page: filled form fields, typed-in text, comments, links, strikes."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, tuple[float, float, float, float]]] = []
        self.comments: list[str] = []
        self.links: list[tuple[str, str]] = []
        self.strikes: list[Stroke] = []


class Page(NamedTuple):
    text: str
    fault: Fault | None = None
    tables: Sequence[Aligned] = ()
    words: Words = Words.pack(())
    view: View = View()
    angle: float = 0.0  # of most of its text
    is_recognised: bool = False


def lay_out(
    placed: Iterable[Placed],
    strokes: Sequence[Stroke],
    annotations: Annotations,
    view: View,
    rotation: int = 0,
) -> Page:
    # Only the child process lays pages out, so the one that receives them need not load all that.
    from structgen.documents.formats.layout.directions import laid_out

    text, tables, words, angle = laid_out(
        placed, [*strokes, *annotations.strikes], annotations.entries, math.radians(rotation)
    )
    links = link_lines(annotations.links, text) if annotations.links else []
    if notes := joined([*annotations.comments, *links]):
        text = f"{text}\n\n{notes}" if text else notes
    return Page(text, None, tables, words, view, angle)
