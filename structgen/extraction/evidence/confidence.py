"""How far a field can be trusted: the model's probability before any mask, weighed by the text.

The figures are round numbers, chosen by measurement (docs/accuracy.md). They act on odds, so a
certain value stays certain, and one that the grammar forced stays near 0.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from structgen.extraction.evidence.fields import Leaf
from structgen.extraction.evidence.spans.cues import name_of
from structgen.extraction.evidence.spans.place import Place
from structgen.schemas.partial import Path
from structgen.schemas.shape import Json

NAMED = 10.0  # a choice that the document spells out
UNSTATED = 0.04  # a value that is not found in it, unless it is a choice or a boolean
SPRAWLING = 0.1  # a value whose span contains another field's, or most of the document
MISPLACED = 0.02  # a value that a later field of its record has too: a model fills the first one
SHIFTED = 0.2  # any other value of such a record
CUED = 30.0  # a value right beside its field's name; less, the farther away it stands
# For a quote's further words, two at most. Capitals show where a name ends, so those are exempt.
PER_WORD = 0.2
FIRST_ITEM_WEIGHT = 0.75  # later items take after the first: if that is wrong, they often are too
# Below this, an item gains nothing from its list's first, and a first item harms no further.
_FORCED = 0.01


def confidences(
    leaves: Sequence[Leaf],
    probabilities: Sequence[float],
    spans: Mapping[str, tuple[int, int]],
    document: str,
) -> list[float]:
    enclosing = _enclosing(spans)
    misplaced = _misplaced(leaves, spans)
    firsts: dict[Path, float] = {}
    found = []
    for leaf, own in zip(leaves, probabilities, strict=True):
        if leaf.is_empty:
            found.append(own)
            continue
        first = max(firsts.setdefault(leaf.field, own), _FORCED)
        chance = own if own <= _FORCED else min(own * (first / own) ** FIRST_ITEM_WEIGHT, 1.0)
        span = spans.get(leaf.pointer)
        if leaf.is_choice:
            factor = NAMED if span else 1.0
        elif span is None:
            factor = UNSTATED
        else:
            sprawls = leaf.pointer in enclosing or is_most_of(document, span[1] - span[0])
            factor = SPRAWLING if sprawls else 1.0
            if own > _FORCED:
                factor *= CUED ** min(name_of(leaf.field).cue(document, Place(*span)), 1.0)
        if leaf.is_quote:
            factor *= PER_WORD ** min(sum(map(str.islower, str(leaf.value).split()[1:])), 2)
        if leaf.path[:-1] in misplaced:
            factor *= MISPLACED if leaf.path[-1] in misplaced[leaf.path[:-1]] else SHIFTED
        found.append(chance * factor / (chance * factor + (1 - chance)))
    return found


def is_most_of(document: str, length: int) -> bool:
    """A value that copies most of a document is no better for it, unless the document is tiny."""
    return 2 * length > len(document) > 20


def _misplaced(
    leaves: Sequence[Leaf], spans: Mapping[str, tuple[int, int]]
) -> dict[Path, set[str]]:
    """By record, the fields whose value a later field repeats without a place of its own."""
    holders: dict[tuple[Path, Json], Leaf] = {}
    found: dict[Path, set[str]] = defaultdict(set)
    for leaf in leaves:
        if leaf.is_empty or leaf.is_choice or not (leaf.path and isinstance(leaf.path[-1], str)):
            continue
        earlier = holders.setdefault((leaf.path[:-1], leaf.value), leaf)
        span = spans.get(earlier.pointer)
        if earlier is not leaf and span and spans.get(leaf.pointer, span) == span:
            found[leaf.path[:-1]].add(str(earlier.path[-1]))
    return found


def _enclosing(spans: Mapping[str, tuple[int, int]]) -> set[str]:
    """The fields whose span contains or equals that of another field."""
    counts = Counter(spans.values())
    holders = {span for span, count in counts.items() if count > 1}
    nearest_end = math.inf
    for start, end in sorted(counts, key=lambda span: (-span[0], span[1])):
        if nearest_end <= end:
            holders.add((start, end))
        nearest_end = min(nearest_end, end)
    return {pointer for pointer, span in spans.items() if span in holders}
