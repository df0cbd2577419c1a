"""A long row as the pieces in which it will be read, each labelled with what it states."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress

from structgen.extraction.evidence.fields import leaves
from structgen.extraction.evidence.spans import find_spans
from structgen.extraction.examples import Example
from structgen.extraction.long.passages import opening
from structgen.extraction.long.splitting import split
from structgen.schemas.loosening import loosen
from structgen.schemas.partial import Path
from structgen.schemas.shape import Json, Shape, Union, alternatives
from structgen.schemas.spelling import Unspellable, admits, shapes_at, spell


def excerpts(
    row: Example, shape: Shape, size: int, count: Callable[[str], int]
) -> tuple[list[Example], bool]:
    """Their answers fit `loosen(shape)`. With them comes whether they teach all of the row's.

    A value that no piece spells out, such as a class, is taken to hold for each of them.
    """
    ranges = list(split(row.text, size, count))
    texts = [row.text[a:b] for first in ranges[:1] for a, b in (*opening(row.text, first), *ranges)]
    value, loose = json.loads(row.answer), loosen(shape)
    filled = [leaf for leaf in leaves(shape, value) if not leaf.is_empty]
    spans = [find_spans(text, filled) for text in texts]
    placed = [leaf for leaf in filled if leaf.is_quote or any(leaf.pointer in s for s in spans)]

    pieces, untaught = [], {leaf.path for leaf in filled}
    for text, here in zip(texts, spans, strict=True):
        absent = {leaf.path for leaf in placed if leaf.pointer not in here}
        # An item of a list is kept whole or not at all.
        absent = {_item_of(path) for path in absent}
        with suppress(Unspellable):
            pieces.append(Example(text, spell(loose, _without(loose, value, absent)), row.traits))
            untaught = {path for path in untaught if _item_of(path) in absent}
    return pieces, bool(pieces) and not untaught


def _item_of(path: Path) -> Path:
    """The outermost item of a list on `path`, or else `path` itself."""
    return next((path[: n + 1] for n, step in enumerate(path) if isinstance(step, int)), path)


def _without(shape: Shape, value: Json, absent: set[Path], path: Path = ()) -> Json:
    if path in absent:
        return None
    if isinstance(value, list):
        return [item for index, item in enumerate(value) if (*path, index) not in absent]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, member in value.items():
        inner = Union(tuple(s for option in alternatives(shape) for s in shapes_at(option, key)))
        if admits(inner, part := _without(inner, member, absent, (*path, key))):
            kept[key] = part
    return kept
