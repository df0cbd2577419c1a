"""Short passages of a long text that are worth a reading of their own.

A small model overlooks in a page what it finds in a paragraph. So it is asked about one field at a
time in the opening, and in the few places where the words of the field's name stand together.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from structgen.extraction.evidence.spans.cues import name_of
from structgen.extraction.long.splitting import Range, boundary
from structgen.schemas.shape import (
    Enum,
    Number,
    Object,
    Property,
    Shape,
    String,
    Union,
    alternatives,
)

# In characters. A pair is the range in which the best boundary is looked for.
_OPENING = (400, 640)
_TOGETHER = 120
_BEFORE, _AFTER = (100, 20), (160, 320)
_MOST_PASSAGES = 3
_ASKED_OF_THE_OPENING = 8  # fields


def opening(text: str, first_piece: Range) -> list[Range]:
    """The first few hundred characters, as a passage. Empty if the first piece is as short."""
    start, end = first_piece
    return [(0, boundary(text, *_OPENING))] if start == 0 and end > 2 * _OPENING[1] else []


def questions(text: str, shape: Shape, first: list[Range]) -> Iterator[tuple[Range, Property]]:
    """Passages, each with the one field to ask of it. `first` is the `opening`."""
    for index, field in enumerate(_single_fields(shape)):
        found = passages(text, field.name)
        for each in dict.fromkeys(first + found if index < _ASKED_OF_THE_OPENING else found):
            yield each, field


def _single_fields(shape: Shape) -> Iterator[Property]:
    """A record's string and number fields.

    Null is taken away, since a model picks it too readily.
    """
    match alternatives(shape):
        case [Object() as record]:
            for member in record.properties:
                options = alternatives(member.shape)
                stated = tuple(
                    o for o in options if not (isinstance(o, Enum) and o.values == (None,))
                )
                if stated and all(isinstance(option, String | Number) for option in stated):
                    yield replace(member, shape=Union(stated), required=True)


def passages(text: str, field: str) -> list[Range]:
    """Where the words of the field's name stand together. Empty if that is in too many places."""
    found: list[Range] = []
    for start, end in _gatherings(text, field):
        if found and end <= found[-1][1]:
            continue
        if len(found) == _MOST_PASSAGES:
            return []
        first, last = 0, len(text)
        if start > _BEFORE[0]:
            first = boundary(text, *(start - distance for distance in _BEFORE))
        if end + _AFTER[1] < len(text):
            last = boundary(text, *(end + distance for distance in _AFTER))
        found.append((first, last))
    return found


def _gatherings(text: str, field: str) -> Iterator[Range]:
    patterns = name_of((field,)).patterns()
    hits = sorted((m.start(), m.end(), n) for n, p in enumerate(patterns) for m in p.finditer(text))
    latest: dict[int, int] = {}
    for start, end, word in hits:
        latest[word] = start
        if len(latest) == len(patterns) and end - min(latest.values()) <= _TOGETHER:
            yield min(latest.values()), end
