"""What the model reads in place of the whole document, and the way back from it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from structgen.documents import Document
from structgen.documents.tables import Range
from structgen.extraction.evidence.fields import leaves
from structgen.extraction.result import Result
from structgen.extraction.tables.answers import Said
from structgen.extraction.tables.bodies import Body
from structgen.extraction.tables.listings import Line
from structgen.schemas.shape import Shape

ROWS_SHOWN = 3
_LINE = re.compile(r".+\n*")


class Excerpt:
    def __init__(self, document: str, pieces: Iterable[Range | str]) -> None:
        """A piece is a range of the document, or words of our own."""
        self._document = document
        self._places: list[tuple[int, Range]] = []  # where each range starts in the excerpt
        texts, size = [], 0
        for piece in pieces:
            if not isinstance(piece, str):
                self._places.append((size, piece))
            texts.append(piece if isinstance(piece, str) else document[slice(*piece)])
            size += len(texts[-1])
        self.text = "".join(texts)

    def back(self, result: Result[Any], shape: Shape) -> Said:
        """A quote that runs over a gap is cut down to its longest part."""
        value = json.loads(result.text)
        fields = {
            pointer: replace(each, span=each.span and self._place(*each.span))
            for pointer, each in result.fields.items()
        }
        for leaf in list(leaves(shape, value)):
            if leaf.is_quote and leaf.path and (span := fields[leaf.pointer].span):
                holder = value
                for step in leaf.path[:-1]:
                    holder = holder[step]
                holder[leaf.path[-1]] = self._document[slice(*span)]
        return Said(value, fields, result.error)

    def _place(self, start: int, end: int) -> Range | None:
        parts = (
            (first + max(start - at, 0), min(first + end - at, last))
            for at, (first, last) in self._places
        )
        start, end = max(parts, key=lambda part: part[1] - part[0])
        if end <= start or not (kept := (text := self._document[start:end]).strip()):
            return None
        return (start := start + text.index(kept)), start + len(kept)


def of_rows(document: Document, body: Body, rows: Sequence[Line]) -> Excerpt:
    """Some rows, under their header."""
    lines = [*body.listing.header, *rows]
    return Excerpt(document.text, [piece for line in lines for piece in ("\n", line.span)][1:])


def abridged(document: Document, bodies: Sequence[Body], *, marked: bool) -> Excerpt:
    """Each table keeps its first rows, its notes and its totals. If `marked`, a line says so."""
    text = document.text
    gaps: dict[Range, str] = {}
    for body in bodies:
        if hidden := body.items[ROWS_SHOWN:]:
            gaps |= dict.fromkeys(_gaps(document, body, hidden), "")
            gaps[hidden[0].span] = "[more rows]\n" if marked else ""
    pieces: list[Range | str] = []
    done = 0
    for (start, end), mark in sorted(gaps.items()):
        start = text.rfind("\n", 0, start) + 1
        pieces += [(done, start), mark] if start > done else [mark]
        done = max(done, text.find("\n", end - 1) + 1 or len(text))
    return Excerpt(text, [*pieces, (done, len(text))])


def _gaps(document: Document, body: Body, hidden: Sequence[Line]) -> Iterator[Range]:
    """The rows, and what only each new page adds among them."""
    start, end = hidden[0].start, hidden[-1].end
    repeats = (*body.listing.repeated_headers, *body.carried)
    yield from (line.span for line in (*hidden, *repeats) if start <= line.start < end)
    seen: set[str] = set()
    for line in _LINE.finditer(document.text, 0, end) if len(document.pages) > 1 else ():
        unnumbered = re.sub(rf"\b{document.page_at(line.start())}\b", "", line[0].strip(), count=1)
        if not seen.isdisjoint((line[0].strip(), unnumbered)) and line.start() > start:
            yield line.span()
        seen |= {line[0].strip(), unnumbered}
