"""A long row as the pieces in which it will be read, each labelled with what it states."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress

from structgen.extraction.evidence.fields import Leaf, leaves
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
    """Their answers fit `loosen(shape)`. With them comes whether they teach all of the row's."""
    ranges = list(split(row.text, size, count))
    ranges[:0] = opening(row.text, ranges[0]) if ranges else []
    value, loose = json.loads(row.answer), loosen(shape)
    filled = [leaf for leaf in leaves(shape, value) if not leaf.is_empty]
    listed = [leaf for leaf in filled if any(isinstance(step, int) for step in leaf.path)]
    spans = find_spans(row.text, filled)

    pieces, untaught = [], {_item_of(leaf.path) for leaf in filled}
    for start, end in ranges:
        text = row.text[start:end]
        # A single value belongs where its evidence is: "Ohio" in an address is no governing law.
        # A list's items are merged from all pieces, so any piece that names one may give it.
        here = {pointer for pointer, span in spans.items() if start <= span[0] and span[1] <= end}
        here |= find_spans(text, listed).keys()
        # An item is kept whole or not at all.
        absent = {
            _item_of(leaf.path)
            for leaf in filled
            if leaf.pointer not in here
            and (leaf.pointer in spans or not _is_implied(leaf, is_first=start == ranges[0][0]))
        }
        with suppress(Unspellable):
            pieces.append(Example(text, spell(loose, _without(loose, value, absent)), row.traits))
            untaught &= absent
    return pieces, bool(pieces) and not untaught


def _is_implied(leaf: Leaf, *, is_first: bool) -> bool:
    """Whether a piece should give a value that the text spells out nowhere.

    A class holds for every piece, and an item's part goes with the rest of it. Anything else is
    left to the first piece, which is the one that is asked for a whole value.
    """
    return not leaf.is_quote and (leaf.is_choice or is_first or _item_of(leaf.path) != leaf.path)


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
