"""How sure the model was of each field, from its probabilities before any mask."""

from __future__ import annotations

import math
from bisect import bisect_right

from structgen.engines.request import Score


def confidence(scores: tuple[Score, ...], start: int, end: int) -> float:
    """The probability of the value in bytes `start` to `end`: that of all its tokens together."""
    probabilities = []
    for score in scores[bisect_right(scores, start, key=lambda score: score.end) :]:
        if score.start >= end:
            break
        probabilities.append(score.probability)
    return math.prod(probabilities)
