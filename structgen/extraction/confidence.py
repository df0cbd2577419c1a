"""How far a field can be trusted: the model's probability before any mask, weighed by the text.

The figures are round numbers, chosen by measurement (docs/accuracy.md). They act on odds, so a
certain value stays certain, and one that the grammar forced stays near 0.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence

from structgen.engines.request import Score
from structgen.extraction.fields import Leaf
from structgen.schemas.partial import Path

UNSTATED = 0.1  # the document has no place for the value
CONTESTED = 0.2  # another field's evidence overlaps its own


def probability(scores: Sequence[Score], start: int, end: int) -> float:
    """That of the value in bytes `start` to `end`: of all its tokens together."""
    found = 1.0
    for index in range(bisect_right(scores, start, key=lambda score: score.end), len(scores)):
        if scores[index].start >= end:
            break
        found *= scores[index].probability
    return found


def confidences(
    leaves: Sequence[Leaf], probabilities: Sequence[float], spans: Mapping[str, tuple[int, int]]
) -> list[float]:
    contested = _overlapping(spans)
    firsts: dict[Path, float] = {}
    found = []
    for leaf, chance in zip(leaves, probabilities, strict=True):
        if not leaf.is_empty:
            # A model that has begun a list goes on in the same vein, be that right or wrong.
            first = firsts.setdefault(leaf.field, chance)
            chance = min(chance, math.sqrt(chance * max(first, 0.01)))
            if leaf.pointer in contested:
                chance = _with_odds(chance, CONTESTED)
            elif leaf.pointer not in spans and not isinstance(leaf.value, bool):
                chance = _with_odds(chance, UNSTATED)
        found.append(chance)
    return found


def _with_odds(chance: float, factor: float) -> float:
    return chance * factor / (chance * factor + 1 - chance)


def _overlapping(spans: Mapping[str, tuple[int, int]]) -> set[str]:
    found = set()
    reach, reacher = 0, ""
    for pointer, (start, end) in sorted(spans.items(), key=lambda item: item[1]):
        if start < reach:
            found |= {pointer, reacher}
        if end > reach:
            reach, reacher = end, pointer
    return found
